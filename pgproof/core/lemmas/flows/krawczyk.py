"""L13: solutions of Bψ(c − Bᵀu) = b near an approximate one, where ψ inverts a σ-potential's derivative."""

from collections.abc import Callable, Container, Sequence
from functools import cached_property

from flint import arb, arb_mat, ctx, fmpq

from pgproof.core.kernel.conditions import require
from pgproof.core.lemmas.flows.geometry import Constraints
from pgproof.core.numerics.ball_matrices import (
    PreconditionedInverse,
    build_product,
    solve_with_refinement,
    sum_outer_products,
)
from pgproof.core.numerics.balls import Balls, build_column, build_matrix
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.factorization import transpose_rows

MAX_INFLATIONS = 6
"""How many times a box is inflated before it must map into itself."""
MAX_DENSE_PROJECTOR_PAIRS = 600
"""Up to this many pairs, Π may be formed as one matrix."""


def _enclose_monotone(function: Callable[[arb], arb], x: arb) -> arb:
    """Return the range of a monotone `function` on `x`, from its values at the endpoints."""
    if not x.is_finite():
        return arb.nan()
    return function(x) if x.is_exact() else function(x.lower()).union(function(x.upper()))


def _subtract_vectors(left: Balls, right: Balls) -> list[arb]:
    return [x - y for x, y in zip(left, right, strict=True)]


class KrawczykOperator:
    """Lψ(c − Bᵀu) = b, linearised at an exact x̂ ≈ c − Bᵀû: W = diag ψ'(x̂), M = LWBᵀ and Π = BᵀM⁻¹L.

    L keeps the entries of B for which `is_leading(state, pair)` holds. Pairs outside `support` have ψ = 0.
    With `dense_projector`, Π is formed as one matrix, which is slower and tighter than applying its factors.
    """

    def __init__(
        self,
        sigma: fmpq,
        constraints: Constraints,
        right_hand_side: Balls,
        dual: Sequence[fmpq],
        *,
        support: Container[int] | None = None,
        is_leading: Callable[[int, int], bool] = lambda state, pair: True,
        dense_projector: bool = False,
    ) -> None:
        self._is_odd, self._slope, self._dense_projector = sigma < 1, arb(1 - sigma), dense_projector
        self._mass_exponent, self._derivative_exponent = (
            None if sigma == 1 else arb(power / (1 - sigma)) for power in (fmpq(1), sigma)
        )
        self._columns, state_count = constraints.columns, len(dual)
        self._apply_transpose = build_product(self._columns, state_count)
        estimate = _subtract_vectors(right_hand_side, self._apply_transpose([arb(x) for x in dual]))
        self.in_support = [support is None or j in support for j in range(len(estimate))]
        self.center = [x.mid() for x in estimate]
        self.weights = self._map_support(self.enclose_mass_derivative, self.center)
        self._leading_columns = [
            {s: b for s, b in column.items() if is_leading(s, j)}
            for j, column in enumerate(constraints.columns)
        ]
        self._apply_leading = build_product(transpose_rows(self._leading_columns, state_count), len(estimate))
        weighted_columns = [
            {s: b * w for s, b in column.items()}
            for column, w in zip(self._columns, self.weights, strict=True)
        ]
        gram = sum_outer_products(self._leading_columns, weighted_columns, state_count)
        self._apply_gram, self._inverse = build_product(gram, state_count), PreconditionedInverse(gram)
        offsets = _subtract_vectors(estimate, self.center)
        terms = zip(self.enclose_masses(self.center), self.weights, offsets, strict=True)
        net_outflow = self._apply_leading([mass + w * offset for mass, w, offset in terms])
        correction = self.compute_newton_correction(_subtract_vectors(net_outflow, constraints.source))
        self._newton_step = _subtract_vectors(offsets, correction)

    def enclose_mass(self, x: arb) -> arb:
        """Return ψ(x), or NaN if `x` leaves the domain. For σ < 1, ψ extends to x < 0 as an odd function."""
        if self._is_odd and x < 0:
            return -self.enclose_mass(-x)
        return self._enclose_power(x, self._mass_exponent)

    def enclose_mass_derivative(self, x: arb) -> arb:
        """Return ψ'(x) = |ψ(x)|^σ. Unless σ = 1, it is NaN if `x` contains 0."""
        return self._enclose_power(-x if self._is_odd and x < 0 else x, self._derivative_exponent)

    def _enclose_power(self, x: arb, exponent: arb | None) -> arb:
        """Return ((1−σ)x)^exponent, or NaN unless the base is positive. For σ = 1, return exp(x)."""
        if exponent is None:
            return _enclose_monotone(arb.exp, x)
        if not x * self._slope > 0:
            return arb.nan()
        return _enclose_monotone(lambda endpoint: (endpoint * self._slope) ** exponent, x)

    def enclose_masses(self, box: Balls) -> list[arb]:
        """Return ψ on the support, and 0 elsewhere."""
        return self._map_support(self.enclose_mass, box)

    def _map_support(self, function: Callable[[arb], arb], box: Balls) -> list[arb]:
        return [
            function(x) if is_supported else arb(0)
            for x, is_supported in zip(box, self.in_support, strict=True)
        ]

    @cached_property
    def _projector(self) -> arb_mat:
        state_count, pair_count = self._inverse.size, len(self._columns)
        solved = self._inverse.multiply(transpose_rows(self._leading_columns, state_count), pair_count)
        return build_matrix(self._columns, state_count) * solved

    def compute_newton_correction(self, residual: Balls) -> list[arb]:
        """Return BᵀM⁻¹·residual."""
        check_deadline()
        return self._apply_transpose(solve_with_refinement(self._apply_gram, self._inverse, residual))

    def apply_projector(self, vector: Balls) -> list[arb]:
        """Return Π·vector, or all NaN unless `vector` is finite."""
        if not all(x.is_finite() for x in vector):
            return [arb.nan()] * len(vector)
        if self._dense_projector and len(vector) <= MAX_DENSE_PROJECTOR_PAIRS:
            return list((self._projector * build_column(vector)).entries())
        return self.compute_newton_correction(self._apply_leading(vector))

    def compute_tangent(self, direction: Balls) -> list[arb]:
        """Return w − ΠWw: the derivative of x at the centre when c moves along w = `direction`."""
        weighted = [weight * w for weight, w in zip(self.weights, direction, strict=True)]
        return _subtract_vectors(direction, self.apply_projector(weighted))

    def enclose_solution(
        self, displacement: Balls | None = None, perturbation: Callable[[Balls], Balls] | None = None
    ) -> list[arb]:
        """Enclose x = c − Bᵀu at the solution, by a box that Newton's map sends into its own interior.

        `displacement` encloses the tangents of further changes of c. `perturbation(box)` encloses the Newton
        correction of further terms of the equation's left side.
        """
        constant_term = self._newton_step
        if displacement is not None:
            constant_term = [x + y for x, y in zip(constant_term, displacement, strict=True)]
        image = constant_term
        for _ in range(MAX_INFLATIONS):
            offsets = [(y * fmpq(9, 8)).union(arb(0, (1, -ctx.prec))) for y in image]
            box = [x + y for x, y in zip(self.center, offsets, strict=True)]
            weight_changes = _subtract_vectors(
                self._map_support(self.enclose_mass_derivative, box), self.weights
            )
            remainder = [change * y for change, y in zip(weight_changes, offsets, strict=True)]
            image = _subtract_vectors(constant_term, self.apply_projector(remainder))
            if perturbation:
                image = _subtract_vectors(image, perturbation(box))
            outside_count = sum(
                not (x.is_finite() and x.contains_interior(y)) for x, y in zip(offsets, image, strict=True)
            )
            if not outside_count or not all(y.is_finite() for y in image):
                break
        require("point.box", outside_count, "==", 0, "no coordinate of the box leaves it under Newton's map")
        return [x + y for x, y in zip(self.center, image, strict=True)]
