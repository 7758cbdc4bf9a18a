"""The search for the face that a run tends to, and for coordinates in which it contracts (F30, F31)."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.arithmetic import BALLS, find_argmax
from pgproof.core.numerics.balls import bound_norm, build_column
from pgproof.core.numerics.linear_maps import reduce_columns
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.asymptotics.drift import find_flat_velocity
from pgproof.core.rules.asymptotics.face_region import FaceRegion, enclose_from_zero
from pgproof.core.rules.asymptotics.monomial_field import MonomialField
from pgproof.provers.traps.domination import round_to_rational
from pgproof.solvers.rounding import round_to_decimal_grid

MAX_SETTLED_CHANGE = 0.02
"""A form that has changed by less since the last test is taken to lie on the face."""
MAX_VANISHING_ODDS = 0.05
"""No lemma is tested while a monomial off the face is larger."""
MAX_NEWTON_ITERATIONS = 20
MAX_NEWTON_STEP = 0.1
MAX_FLAT_RADIUS = 1e-4
"""The run is integrated until its limit on a flat face is known to about the square of this."""
RADIUS_EXPONENT = 0.85
"""The radius is the least possible one to this power, so that the slack grows as the run converges."""


def _select_independent(rows: Sequence[Vector]) -> list[int]:
    """Return the indices of the first maximal independent subset of `rows`."""
    return reduce_columns(fmpq_mat(rows).transpose())[0] if rows else []


class FaceSearch:
    """Proposes regions around successive points of one run."""

    def __init__(self, problem: Problem, claim: RunClaim) -> None:
        self.problem, self.claim = problem, claim
        self.is_limited_by_precision = False
        """Whether the last radius was set by the width of the enclosure of θ."""
        self._get_field = cache(partial(MonomialField, problem, claim.method))
        self._get_gradient_field = cache(partial(MonomialField, problem, "pg"))
        self._previous_logits: list[float] | None = None

    def _select_field(self, logits: Sequence[arb]) -> MonomialField:
        """The anchors are the likeliest actions, and the basis has the deviations of the largest weights."""
        anchors = tuple(find_argmax(logits, block, BALLS) for block in self.problem.of_state)
        if self.claim.method != "kakade":
            return self._get_field(anchors)
        field = self._get_gradient_field(anchors)
        order = sorted(field.deviations, key=lambda k: (logits[field.anchor_of[k]] - logits[k]).mid())
        basis = sorted(order[i] for i in _select_independent([field.rows[k] for k in order]))
        return self._get_field(anchors, tuple(basis))

    def generate_regions(self, theta: Sequence[arb]) -> Iterator[FaceRegion]:
        """Yield the region with no axes, and that of the forms which have stopped changing."""
        logits = LogLinearField(self.problem, self.claim, BALLS).compute_logits(theta)
        field, current = self._select_field(logits), list(map(float, logits))
        previous, self._previous_logits = self._previous_logits, current
        self.is_limited_by_precision = False

        def compute_log_monomial(logits: list[float], k: int, j: int) -> float:
            return logits[k] - logits[field.anchor_of[k]] - logits[j] + logits[field.anchor_of[j]]

        log_values = {(k, j): compute_log_monomial(current, k, j) for k, j in field.monomials}
        log_values = {(k, j): x for (k, j), x in log_values.items() if field.rows[k] != field.rows[j]}
        if all(x < np.log(MAX_VANISHING_ODDS) for x in log_values.values()):
            yield FaceRegion(field, (), (), theta)
        if previous is None:
            return
        converged_forms = [
            m
            for m, x in log_values.items()
            if abs(x - compute_log_monomial(previous, *m)) < MAX_SETTLED_CHANGE
        ]
        converged_forms.sort(key=lambda monomial: abs(log_values[monomial]))
        forms = [tuple(map(fmpq.__sub__, field.rows[k], field.rows[j])) for k, j in converged_forms]
        if not (axes := [forms[i] for i in _select_independent(forms)]):
            return
        region = FaceRegion(field, axes, (fmpq(0),) * len(axes), theta)
        log_odds = max((log_values[monomial] for monomial in region.off_face), default=-np.inf)
        if log_odds < np.log(MAX_VANISHING_ODDS) and (
            adapted := self._adapt_region(region, np.exp(log_odds))
        ):
            yield adapted

    def _transform_region(self, region: FaceRegion, matrix: fmpq_mat, center: Sequence[arb]) -> FaceRegion:
        """Return the region whose coordinates are `matrix` times those of `region`, less `center`."""
        axes = list(map(tuple, (matrix * fmpq_mat(region.axes)).tolist()))
        point = (arb_mat(matrix) * build_column(center)).entries()
        digits = self.claim.digits + 8 + max(int(float(abs(x).upper().max(1).log_base(10))) for x in point)
        rounded = round_to_decimal_grid([x.mid().fmpq() for x in point], digits)
        return FaceRegion(region.field, axes, rounded, region.theta)

    def _find_zero(self, region: FaceRegion) -> tuple[list[arb], arb_mat] | None:
        """Return the zero of h(·, 0) near the run, by Newton's method, with the Jacobian near it."""
        point, zero = [x.mid() for x in region.start_coordinates], region.zero_factors
        for _ in range(MAX_NEWTON_ITERATIONS):
            jacobian = region.enclose_jacobian(point, zero).mid()
            residual = build_column(region.apply_axes(region.compute_velocity(point, zero))).mid()
            step = jacobian.solve(residual, nonstop=True).entries()
            if not (length := bound_norm(step)) < MAX_NEWTON_STEP:
                return None
            point = [(x - change).mid() for x, change in zip(point, step, strict=True)]
            if length * length < arb(10) ** -(self.claim.digits + 8):
                return point, jacobian
        return None

    @np.errstate(all="ignore")
    def _adapt_region(self, region: FaceRegion, largest_odds: float) -> FaceRegion | None:
        """Center `region`, whose axes are forms, on the limit, and turn it to the Jacobian's eigenvectors."""
        coordinates, size = region.start_coordinates, region.dimension
        error = float(bound_norm(x.rad() for x in coordinates))
        if self.claim.method != "pg" and _is_flat(region):
            if not np.sqrt(largest_odds) < MAX_FLAT_RADIUS:
                return None
            scale = round_to_rational(1 / max(np.sqrt(largest_odds), 10 * error, 1e-30), 1)
            return self._transform_region(
                region, fmpq_mat(np.eye(size, dtype=int).tolist()) * scale, coordinates
            )
        if not (zero := self._find_zero(region)):
            return None
        center, unit = zero[0], bound_norm(zero[1].entries())
        eigenvalues, vectors = np.linalg.eig(np.array((zero[1] / unit).tolist(), float))
        if not eigenvalues.real.max() < 0:
            return None
        transform = np.linalg.pinv(np.where(eigenvalues.imag < 0, vectors.imag, vectors.real))
        velocity = region.apply_axes(region.compute_velocity(center, enclose_from_zero(region.start_factors)))
        perturbation = np.array([float(abs(x / unit).upper()) for x in velocity]) / -eigenvalues.real.max()
        distance = np.array([float(abs(x.mid() - c)) for x, c in zip(coordinates, center, strict=True)])
        required = np.linalg.norm(abs(transform) @ (np.maximum(perturbation, distance) + error))
        if not 0 < required < MAX_NEWTON_STEP:
            return None
        self.is_limited_by_precision = max(*perturbation, *distance) < error
        entries = round_to_decimal_grid((transform / (2 * required**RADIUS_EXPONENT)).ravel().tolist(), 10)
        return self._transform_region(region, fmpq_mat(size, size, list(entries)), center)


def _is_flat(region: FaceRegion) -> bool:
    try:
        return find_flat_velocity(region) is not None
    except ZeroDivisionError:
        return False
