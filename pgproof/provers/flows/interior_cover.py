"""For σ < 1: a cover of the path by intervals of τ on which it is interior, as far as the boundary."""

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.lemmas.flows.krawczyk import KrawczykOperator
from pgproof.core.model.claims import MAX_TIME
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.flows.positions import InteriorInterval, build_operator, verify_interior_interval
from pgproof.provers.flows.search import FlowSearch
from pgproof.solvers.errors import InsufficientPrecision
from pgproof.solvers.rounding import round_to_decimal_grid

MAX_INTERVAL_ATTEMPTS = 32


def _estimate_zero_distance(operator: KrawczykOperator, direction: list[arb]) -> fmpq | None:
    """Return the increase of τ after which the tangent at the operator's centre first has an entry 0."""
    terms = zip(operator.center, operator.compute_tangent(direction), strict=True)
    return min(((x / -slope).mid().fmpq() for x, slope in terms if slope < 0), default=None)


class InteriorCover:
    """Consecutive `intervals` from τ = 0 to τ = `end`. It stops within about `tolerance` of the boundary."""

    def __init__(self, search: FlowSearch) -> None:
        self.search, self.flow = search, search.flow
        self.end, self.intervals = fmpq(0), list[InteriorInterval]()
        self.tolerance = fmpq(1, 10 ** (search.claim.digits + 1))
        speed = max(self.flow.optimum.max_delta, self.flow.regularization_weight)
        self._time_scale = round_to_decimal_grid([1 / speed], 1)[0]
        self._last_midpoint: tuple[fmpq, KrawczykOperator] | None = None

    @property
    def limit_tau(self) -> fmpq | None:
        """The limit of τ as the time grows, or None if τ is unbounded."""
        return 1 / self.flow.regularization_weight if self.flow.regularization_weight else None

    @property
    def _tau_derivative(self) -> fmpq:
        """dτ/dt at `end`."""
        return 1 - self.flow.regularization_weight * self.end

    def find_dual(self, tau: fmpq, allowed_residual: fmpq = fmpq(0)) -> Vector:
        return self.search.solver.find_dual(self.flow.compute_right_hand_side(tau), allowed_residual)

    def estimate_boundary_distance(self) -> fmpq | None:
        """Estimate the distance in τ from `end` to the boundary, from the last interval if possible.

        For σ < 0 it is the frequency that decreases linearly, so the distance shrinks 1−σ times more slowly.
        """
        if self._last_midpoint:
            middle, operator = self._last_midpoint
            if (distance := _estimate_zero_distance(operator, self.flow.direction)) is not None:
                distance -= (self.end - middle) / max(fmpq(1), 1 - (self.flow.claim.sigma or 0))
                if distance > 0:
                    return distance
        operator = build_operator(self.flow, self.end, self.find_dual(self.end))
        return _estimate_zero_distance(operator, self.flow.direction)

    def _try_interval(self, until: fmpq) -> bool:
        middle = (self.end + until) / 2
        try:
            dual = self.find_dual(middle, (until - self.end) / self._time_scale / 10**4)
            interval = InteriorInterval(until=until, dual=dual)
            self._last_midpoint = middle, verify_interior_interval(self.flow, self.end, interval)
        except Rejected, InsufficientPrecision:
            return False
        self.end = until
        self.intervals.append(interval)
        return True

    def extend_to(self, target: fmpq | None) -> bool:
        """Cover the path up to τ = `target`. Return False if the cover ends first, next to the boundary."""
        fraction = fmpq(1, 2)
        while target is None or self.end < target:
            check_deadline(f"the flow is interior up to τ = {arb(self.end).str(12, radius=False)}")
            distance = self.estimate_boundary_distance()
            if distance is not None and distance * 10 < self.tolerance * min(self.end, self._tau_derivative):
                return False
            bounds = (distance, target and 2 * (target - self.end), self.end + self._time_scale)
            max_length = min(x for x in bounds if x is not None)
            for failure_count in range(MAX_INTERVAL_ATTEMPTS):
                until = self.end + round_to_decimal_grid([max_length * fraction], 2)[0]
                if self._try_interval(until if target is None else min(until, target)):
                    growth = fmpq(21, 20) if fraction > fmpq(1, 4) else fmpq(5, 4)
                    fraction = min(fraction * growth, fmpq(9, 10))
                    break
                fraction *= fmpq(1, 2) if failure_count else fmpq(4, 5)
            else:
                return False
        return True

    def compute_covered_time(self) -> fmpq:
        """Return a time that the intervals cover, as late as possible."""
        if not self._tau_derivative:
            return fmpq(MAX_TIME)
        return (self.flow.compute_time(self.end) * (1 - arb(2) ** (-self.search.bits // 2))).mid().fmpq()
