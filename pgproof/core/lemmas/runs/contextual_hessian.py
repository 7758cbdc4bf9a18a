"""Lemma B9: the expansion rate of PG for a log-linear policy at discount 0, without a dense Jacobian."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul, sub

from flint import arb, arb_mat, fmpq

from pgproof.core.lemmas.runs.jacobian_bounds import bound_symmetric_expansion
from pgproof.core.model.evaluation import PolicyEvaluation
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.numerics.arithmetic import Number
from pgproof.core.numerics.balls import bound_norm, make_error_ball
from pgproof.core.numerics.eigenvalues import bound_largest_eigenvalue
from pgproof.core.numerics.taylor import enclose_range, get_center_value

MIN_GRAM_DIMENSION = 9
MAX_EIGENVALUE_SIZE = 100
"""A larger eigenvalue problem takes seconds that the deadline cannot interrupt, so a trace replaces it."""


def _bound_by_trace(weights: Sequence[arb], rows: Sequence[list[arb]]) -> arb:
    return sum((w * sum(map(mul, row, row)) for w, row in zip(weights, rows) if not w <= 0), arb(0)).upper()


def _bound_outer_products(weights: Sequence[arb], rows: Sequence[list[arb]], negligible: arb | None) -> arb:
    """Return an upper bound on the eigenvalues of Σ w_k v_k v_kᵀ, for exact `weights`."""
    if not all(w.is_finite() for w in weights):
        return arb.nan()
    dimension, positive = len(rows[0]), [(w, row) for w, row in zip(weights, rows) if not w <= 0]
    if negligible is not None and (trace := _bound_by_trace(weights, rows)) < negligible:
        return trace
    is_wide = dimension >= max(len(rows), MIN_GRAM_DIMENSION if negligible is None else MAX_EIGENVALUE_SIZE)
    if is_wide and len(positive) <= MAX_EIGENVALUE_SIZE:
        # Without its negative terms the sum is AᵀA, which has the largest eigenvalue of the smaller AAᵀ.
        A = arb_mat([[w.sqrt() * x for x in row] for w, row in positive] or [[arb(0)]])
        return bound_largest_eigenvalue(A * A.transpose())
    if dimension > MAX_EIGENVALUE_SIZE:
        return _bound_by_trace(weights, rows)
    weighted = arb_mat([[w * x for x in row] for w, row in zip(weights, rows)])
    return bound_largest_eigenvalue(arb_mat(rows).transpose() * weighted, negligible)


@dataclass(frozen=True)
class HessianEnclosure:
    """Up to `radius` in norm, the matrices lie between the sums Σ w v vᵀ at the two ends of the weights w.

    A bound on the eigenvalues that is below `negligible` is not sharpened.
    """

    weights: list[arb]
    rows: list[list[arb]]
    radius: arb

    def bound_norm(self) -> arb:
        return _bound_by_trace([w.abs_upper() for w in self.weights], self.rows) + self.radius

    def bound_highest(self, negligible: arb | None = None) -> arb:
        return _bound_outer_products([w.upper() for w in self.weights], self.rows, negligible) + self.radius

    def bound_lowest(self, step: fmpq | arb) -> arb:
        """Return a lower bound on the eigenvalues. It is sharp only if it is below −1/`step`."""
        negated = [-w.lower() for w in self.weights]
        lowest = -_bound_by_trace(negated, self.rows) - self.radius
        return (
            lowest if lowest * step > -1 else -_bound_outer_products(negated, self.rows, None) - self.radius
        )

    def bound_expansion(self, step: fmpq | None) -> arb:
        """Return μ."""
        highest = self.bound_highest()
        return highest if step is None else bound_symmetric_expansion(self.bound_lowest(step), highest, step)


def _enclose_single_state(field: LogLinearField, point: PolicyEvaluation, scale: Number) -> HessianEnclosure:
    """Bound the terms in z by their norm, which benefits from cancellation among many actions."""
    terms = [p * advantage for p, advantage in zip(point.policy, point.advantages)]
    (gradient,), (mean,) = (field.combine_by_state(x, point.argmax_pairs) for x in (terms, point.policy))
    center, regularize = list(map(get_center_value, mean)), arb(field.claim.regularize)
    offset = bound_norm(enclose_range(x - c) for x, c in zip(mean, center))
    gradient_norm = bound_norm(enclose_range(x * scale) for x in gradient)
    remainder = offset * (2 * gradient_norm + offset * regularize * enclose_range(scale).abs_upper())
    rows = [list(map(sub, row, center)) for row in field.center_state(point.argmax_pairs[0]).rows]
    weights = [enclose_range((x - p * regularize) * scale) for x, p in zip(terms, point.policy)]
    return HessianEnclosure(weights, rows, remainder)


def _enclose_many_states(field: LogLinearField, point: PolicyEvaluation, scale: Number) -> HessianEnclosure:
    """Bound the terms in z by wider weights, since a sum of norms over the states would be far too large."""
    midpoints, regularize = list(map(get_center_value, point.policy)), arb(field.claim.regularize)
    weights, rows = [], []
    for block, argmax, frequency in zip(field.problem.of_state, point.argmax_pairs, point.state_frequencies):
        state, masses = field.center_state(argmax), midpoints[block.start : block.stop]
        center = [sum(map(mul, masses, column)) / sum(masses) for column in zip(*state.rows)]
        rows += [list(map(sub, row, center)) for row in state.rows]
        terms = [point.policy[k] * point.advantages[k] for k in block]
        sizes = [enclose_range(x).abs_upper() for x in terms]
        radii = [enclose_range(point.policy[k] - midpoints[k]).abs_upper() for k in block]
        total_size, total_radius = sum(sizes), sum(radii)
        for k, term, size, radius in zip(block, terms, sizes, radii):
            error = size * total_radius + radius * (total_size + total_radius * regularize)
            weight = term - point.policy[k] * regularize + make_error_ball(error)
            weights.append(enclose_range(weight * scale) * frequency)
    return HessianEnclosure(weights, rows, arb(0))


def enclose_hessian(field: LogLinearField, theta: Sequence[Number], scale: Number = 1) -> HessianEnclosure:
    """Enclose `scale` > 0 times the Hessian Σ_s d(s)(Σ_a π(A − λ)vvᵀ − g_s zᵀ − z g_sᵀ + λzzᵀ).

    Here v = x − c_s and z = x̄_s − c_s for any point c_s. The sum over a increases, as a quadratic form, with
    each of its weights. With c_s near x̄_s the terms in z are small.
    """
    enclose = _enclose_single_state if field.problem.S == 1 else _enclose_many_states
    return enclose(field, field.evaluate_policy(theta), scale)
