"""Following one run into a ball on which its field contracts, and deciding the claim from its limit."""

from dataclasses import replace
from math import ceil

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.stationary.contraction import Contraction, ContractionWitness
from pgproof.core.lemmas.stationary.limits import enclose_objective
from pgproof.core.model.claims import LimitClaim, RateClaim, ReachesClaim, RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.balls import Balls, bound_norm, use_precision
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.regularized.finite_limit import (
    FiniteLimitWitness,
    bound_gap_in_ball,
    check_finite_limit,
)
from pgproof.provers.certify import certify_witness
from pgproof.provers.regularized.contraction import ContractionSearch
from pgproof.provers.regularized.landscape import LandscapeSearch
from pgproof.provers.runs.paths import RecordedPath
from pgproof.solvers.errors import InsufficientPrecision, Undecided

ENTRY_FRACTION = fmpq(3, 4)
"""A run is followed until its distance from the center is this fraction of the radius."""
MAX_RATE_DEVIATION = fmpq(1, 1000)
"""For `rate`, the Jacobian may vary over the ball by this fraction of the contraction rate."""


def estimate_bits(digits: int) -> int:
    """Return the precision for enclosures with `digits` digits."""
    return max(128, 64 + ceil(3.5 * digits))


class FiniteLimitSearch:
    """Tests whether points of the run of `claim` are in the ball of a limit that settles it.

    Each method may raise InsufficientPrecision if `bits` is too low.
    """

    def __init__(self, problem: Problem, claim: RunClaim, bits: int, landscape: LandscapeSearch) -> None:
        self.problem, self.claim, self.bits, self._landscape = problem, claim, bits, landscape
        self._search = ContractionSearch(problem, claim, bits)
        self._zero: list[arb] | None = None
        self._ball: Contraction | None = None
        self._witness: FiniteLimitWitness | None = None

    @property
    def radius(self) -> fmpq | None:
        """The radius of the ball that the run approaches, once one is found."""
        return self._ball.radius if self._ball else None

    def _find_better_objective(self, objective: arb) -> arb | None:
        """Return an attainable objective that is certainly above `objective`, or None."""
        landscape = self._landscape
        if not objective < landscape.best_objective:
            landscape.find_supremum(lambda: objective < landscape.best_objective)
        return landscape.best_objective if objective < landscape.best_objective else None

    def _prepare_ball(self, zero: Balls) -> None:
        """Choose the ball about `zero`, and the rest of the witness except the path."""
        claim = self.claim
        objective = enclose_objective(self.problem, claim, zero)
        threshold = claim.gap if isinstance(claim, ReachesClaim) else 0
        self._ball = self._witness = None
        if (basis := self._search.adapt_basis(zero)) is None:
            return
        better = self._find_better_objective(objective + arb(2) ** (16 - self.bits))
        if threshold and not (better is not None and better - objective > threshold):
            return

        def is_small_enough(contraction: Contraction) -> bool:
            if better is not None:
                return bool(2 * bound_gap_in_ball(contraction, better) > better - objective + threshold)
            deviation = bound_norm((contraction.jacobian - contraction.jacobian.mid()).entries())
            return not isinstance(claim, RateClaim) or bool(deviation < contraction.rate * MAX_RATE_DEVIATION)

        ball, self._ball = self._search.find_ball(zero, basis, is_small_enough)
        self._witness = self._complete_witness(ball, better is not None)

    def _complete_witness(self, ball: ContractionWitness, is_suboptimal: bool) -> FiniteLimitWitness:
        witness, landscape = FiniteLimitWitness(path=(), ball=ball), self._landscape
        if is_suboptimal:
            return replace(witness, better=landscape.best_theta)
        if landscape.argument is None:
            return witness
        return replace(witness, landscape=landscape.build_witness(self.bits))

    def _measure_distance(self, theta: Balls) -> arb:
        """Return the distance of `theta` from the center of the ball, in units of its radius."""
        if (ball := self._ball) is None:
            return arb.pos_inf()
        return (
            bound_norm(map(arb.__sub__, ball.field.coordinates.project_point(theta), ball.center))
            / ball.radius
        )

    def contains_point(self, theta: Balls) -> bool:
        """Return whether `theta`, a point of the run, is well inside a ball that settles the claim."""
        with use_precision(self.bits):
            if self._zero is None or not self._search.is_near(theta, self._zero):
                if (zero := self._search.find_zero(theta)) is None:
                    return False
                self._zero = zero
                self._prepare_ball(zero)
            return bool(self._measure_distance(theta) < ENTRY_FRACTION)

    def is_unstable(self, theta: Vector) -> bool:
        """Return whether the field has a zero near `theta` that the step of the claim makes unstable."""
        zero = self._search.find_zero(list(map(arb, theta)))
        return zero is not None and self._search.adapt_basis(zero) is None

    def certify_path(self, claim: RunClaim, recorded: RecordedPath) -> Theorem:
        """Decide `claim` by a path to a point that `contains_point` accepted.

        If only the limit is proved, raise Undecided with its values.
        """
        if self._witness is None:
            raise InsufficientPrecision("the run has entered no ball")
        witness, bits = replace(self._witness, path=recorded.path), max(self.bits, recorded.bits)
        try:
            if witness.better is not None or witness.landscape is not None:
                return certify_witness(check_finite_limit, self.problem, claim, witness, bits)
            failure = self._landscape.get_failure()
        except Rejected as rejection:
            if rejection.condition not in ("limit.optimal", "npg.exact-fit"):
                raise
            failure = Undecided("its objective equals the maximum to within the precision")
        witness = replace(witness, landscape=None)
        limit = certify_witness(check_finite_limit, self.problem, claim.convert_to(LimitClaim), witness, bits)
        reason = (
            f"the run tends to the limit that is enclosed, but whether that is the best θ is open: {failure}"
        )
        raise Undecided(reason, failure.values | dict(limit.values), [limit])
