"""The curve of one segment, with the field along it and the expansion rate μ on a tube around it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from flint import arb, arb_mat, arb_poly, fmpq, fmpz_mat

from pgproof.core.errors import InputError
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.runs.expansion import build_dense_expansion_bound, select_expansion_bound
from pgproof.core.lemmas.runs.jacobian_bounds import bound_matrix_expansion
from pgproof.core.lemmas.runs.path import MAX_COEFFICIENTS, CurveSegment, Integers
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.documents import decode_integer, decode_list
from pgproof.core.numerics.balls import bound_norm, enclose_max, make_error_ball
from pgproof.core.numerics.chebyshev import bound_polynomials, build_chebyshev_to_power_matrix
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.eigenvalues import bound_largest_eigenvalue
from pgproof.core.numerics.taylor import HALF_DOMAINS, Taylor
lazy from pgproof.core.lemmas.runs.supplied_evaluation import SuppliedField, bound_coupling_by_response
lazy from pgproof.core.lemmas.runs.supplied_features import SuppliedFeatureField
lazy from pgproof.core.lemmas.runs.tabular_jacobian_bounds import bound_gradient_expansion

MAX_BISECTION_DEPTH = 6


def _validate_shape(rows: Sequence[Integers], row_count: int, size: int, field_path: str) -> list[Any]:
    """Return the entries of `rows` if it has `row_count` rows of `size`."""
    numbered = enumerate(decode_list(rows, field_path, row_count))
    return [x for i, row in numbered for x in decode_list(row, f"{field_path}[{i}]", size)]


def _decode_polynomials(
    rows: Sequence[Integers], row_count: int, size: int, scale: int, field_path: str
) -> list[arb_poly]:
    """Return the polynomial 2^−scale Σ n_k T_k(s) of each row of integers n_k."""
    integers = fmpz_mat(row_count, size, _validate_shape(rows, row_count, size, field_path))
    powers = integers * build_chebyshev_to_power_matrix(size)
    return [arb_poly(row) * arb((1, -scale)) for row in powers.tolist()]


class Curve(ABC):
    """The curve of a segment. `polys` are its coordinates, with `size` coefficients each."""

    tube_factors: tuple[int, ...] = (1024, 16)
    """The radii of the tubes to try, as multiples of the error that the segment would have for μ = 0."""
    max_log_growth = 2
    """A larger product of μ and `weighted_length` is sharpened by bisection."""
    field: Any
    """Computes the gap along the curve, in Taylor models."""

    def __init__(self, claim: RunClaim, segment: CurveSegment, field_path: str) -> None:
        dimension = len(claim.theta or claim.policy or ())
        self.size = size = len(decode_list(segment.curve, f"{field_path}.curve", dimension)[0])
        if not 2 <= size <= MAX_COEFFICIENTS:
            raise InputError(
                f"{field_path}.curve[0]: expected 2 to {MAX_COEFFICIENTS} coefficients, got {size}"
            )
        self.polys = _decode_polynomials(segment.curve, dimension, size, segment.scale, f"{field_path}.curve")
        self._order = decode_integer(segment.order, f"{field_path}.order", 2, size)
        self.weighted_length = arb(segment.length)
        """The L of B9, by which μ and the defect are multiplied."""
        self.durations = segment.length, segment.length
        """Bounds on the time or the number of steps in which the run traverses the curve."""
        self.condition_number = arb(1)
        """μ refers to a norm ‖B⁻¹v‖, and this bounds ‖B‖‖B⁻¹‖."""
        self.auxiliary: list[arb_poly] = []
        """Further functions of s that `bound_piece` needs."""

    @abstractmethod
    def bound_defect(self) -> arb: ...

    @abstractmethod
    def bound_piece(self, theta: Sequence[Taylor], auxiliary: Sequence[Taylor], radius: arb) -> arb:
        """Return μ on a part `theta` of the tube of that `radius`."""

    @abstractmethod
    def enclose_end(self) -> list[arb]: ...

    def restrict_to_arc(self, start: int) -> list[arb_poly] | None:
        """For a retimed segment of steps, return the arc of B36 that begins at s = `start`."""
        return None

    def to_models(self, radius: arb) -> list[Taylor]:
        """Return Taylor models of every function within `radius` of the curve."""
        return [Taylor(c + make_error_ball(radius), 2 * self.size) for c in self.polys]

    def bound_expansion(self, radius: arb) -> arb:
        """Return μ on the points within `radius` of the curve."""
        tube = [c + make_error_ball(radius) for c in self.polys]
        return self._bound_by_bisection(
            tube + self.auxiliary, radius, MAX_BISECTION_DEPTH, 10**6 / self.weighted_length
        )

    def _bound_by_bisection(self, polys: list[arb_poly], radius: arb, depth: int, limit: arb) -> arb:
        """Bisect the domain while μ·length is large and μ < `limit`, or twice if μ is not finite."""
        check_deadline()
        models, dimension = [Taylor(c, self._order).truncate(self._order) for c in polys], len(self.polys)
        bound = self.bound_piece(models[:dimension], models[dimension:], radius).upper()
        if bound.is_finite():
            if not (depth and bound * self.weighted_length > self.max_log_growth and bound < limit):
                return bound
            limit = bound * 3 / 4
        elif depth <= MAX_BISECTION_DEPTH - 2:
            return bound
        halves = ([c(half) for c in polys] for half in HALF_DOMAINS)
        refined = enclose_max(self._bound_by_bisection(half, radius, depth - 1, limit) for half in halves)
        return refined if refined < bound or not bound.is_finite() else bound


class UniformCurve(Curve):
    """Time is affine in s, where [−1, 1] spans the flow's interval or the steps to be taken."""

    def __init__(
        self, problem: Any, claim: RunClaim, segment: CurveSegment, field_path: str, field: Any
    ) -> None:
        super().__init__(claim, segment, field_path)
        self._problem, self._claim, self._length, self.field = problem, claim, segment.length, field
        self._shift = fmpq(0) if claim.step is None else 2 / (segment.length - 1)
        self._is_tabular, self._basis = problem.family == "tabular", None
        if segment.basis is not None and (segment.evaluation is None or not self._is_tabular):
            dimension = len(self.polys)
            entries = _validate_shape(segment.basis, dimension, dimension, f"{field_path}.basis")
            self._basis = basis = arb_mat(dimension, dimension, entries)
            squares = [bound_largest_eigenvalue(M.transpose() * M) for M in (basis, basis.inv())]
            self.condition_number = (squares[0] * squares[1]).upper().sqrt().upper()
        if segment.evaluation is not None:
            self._use_evaluation(segment.evaluation, segment.scale, f"{field_path}.evaluation")
        elif self._basis is None:
            self._bound = select_expansion_bound(problem, claim, field)
        else:
            self._bound = build_dense_expansion_bound(problem, claim, self._basis)

    def _use_evaluation(self, rows: Sequence[Integers], scale: int, field_path: str) -> None:
        problem, claim = self._problem, self._claim
        if claim.method != "pg" or not (self._is_tabular or problem.gamma):
            raise InputError(f"{field_path}: applies only to `pg` on a tabular or a discounted MDP")
        cite_lemmas("F61", "F62" if self._is_tabular else "F63")
        row_count = 2 * self.field.reachable.mdp.S if self._is_tabular else (2 + problem.d) * problem.S
        self.auxiliary = _decode_polynomials(rows, row_count, self.size, scale, field_path)
        field_type = SuppliedField if self._is_tabular else SuppliedFeatureField
        self.field = field_type(problem, claim, [Taylor(c, 2 * self.size) for c in self.auxiliary])
        self.max_log_growth = 6 if self._is_tabular else self.max_log_growth

    def bound_defect(self) -> arb:
        velocity, step = self.field.compute_velocity(self.to_models(arb(0))), self._claim.step
        if step is None:
            increments = [c.derivative() * arb(2 / self._length) for c in self.polys]
        else:
            increments = [c(arb_poly([arb(self._shift), 1])) - c for c in self.polys]
        terms = zip(increments, velocity, strict=True)
        return bound_norm(
            bound_polynomials([(Taylor(x, 2 * self.size) - v * arb(step or 1)).poly for x, v in terms])
        )

    def bound_piece(self, theta: Sequence[Taylor], auxiliary: Sequence[Taylor], radius: arb) -> arb:
        if not auxiliary:
            return self._bound(theta)
        field = type(self.field)(self._problem, self._claim, auxiliary)
        if self._is_tabular:
            return bound_gradient_expansion(field, theta, bound_coupling_by_response)
        return bound_matrix_expansion(field.enclose_hessian(theta, self._basis), self._claim.step)

    def enclose_end(self) -> list[arb]:
        return [c(arb(1 + self._shift)) for c in self.polys]
