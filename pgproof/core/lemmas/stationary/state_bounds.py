"""F47 and F48 for γ = 0: upper bounds on one state's term of the objective, over a box or a cone."""

from dataclasses import dataclass

from flint import arb, arb_mat

from pgproof.core.lemmas.stationary.objective_bound import bound_soft_mean
from pgproof.core.numerics.balls import Balls, build_column, compute_inner_product

MIN_LOGIT_RADIUS = 2.0**-20
"""A positive radius keeps the quotients of F48 defined."""


@dataclass(frozen=True)
class QuadraticBound:
    """The function value + gradient·v + vᵀ·curvature·v of an offset v."""

    value: arb
    gradient: arb_mat
    curvature: arb_mat


def _bound_remainder(advantage: arb, lower: arb, upper_factor: arb) -> arb:
    """Return F48's q/λ, for `advantage` A/λ, u ≥ `lower` and f(u) ≤ `upper_factor`."""
    growth = lower.expm1()
    excess = advantage - (lower * growth + lower - growth) / (growth - lower)
    return (excess * (growth - lower) / (lower * lower)).max(excess / 2).max(upper_factor * (advantage - 1))


class StateBounds:
    """A state with the logits `origin_logits` + `slopes`·y, and the term λ·Σ π·(`scores` − log π).

    All results are divided by λ.
    """

    def __init__(self, origin_logits: arb_mat, slopes: arb_mat, scores: Balls) -> None:
        self._origin_logits, self._slopes, self._scores = origin_logits, slopes, scores
        self._ones = build_column([arb(1)] * len(scores))

    def _center_logits(self, center: arb_mat) -> tuple[int, list[arb]]:
        """Return the most probable action at `center`, and the logits minus its logit."""
        logits = (self._origin_logits + self._slopes * center).entries()
        index = max(range(len(logits)), key=lambda a: logits[a].mid())
        return index, [x - logits[index] for x in logits]

    def _subtract_row(self, matrix: arb_mat, index: int) -> arb_mat:
        return matrix - self._ones * arb_mat([[matrix[index, j] for j in range(matrix.ncols())]])

    def bound_on_box(self, center: arb_mat, offsets: arb_mat) -> arb:
        """F47, from the odds of each action against the most probable one."""
        index, logits = self._center_logits(center)
        radii = [x.abs_upper() for x in (self._subtract_row(self._slopes, index) * offsets).entries()]
        odds = [((x - r).exp(), (x + r).exp()) for x, r in zip(logits, radii, strict=True)]
        smallest_sum, largest_sum = (sum(column, arb(0)) for column in zip(*odds, strict=True))
        lower = [x / (largest_sum - y + x).upper() for x, y in odds]
        return bound_soft_mean(self._scores, lower, [y / (smallest_sum - x + y) for x, y in odds])

    def bound_on_cone(self, center: arb_mat, offsets: arb_mat) -> arb:
        """F47 on the multiples t ≥ 1 of the box. Odds that fall along every ray are largest at t = 1."""
        index, _ = self._center_logits(center)
        changes = (self._subtract_row(self._slopes, index) * (center + offsets)).entries()
        terms = zip(self._subtract_row(self._origin_logits, index).entries(), changes, strict=True)
        upper = [1 / (1 + (-x - change.upper()).exp()) if change < 0 else arb(1) for x, change in terms]
        return bound_soft_mean(self._scores, [arb(0)] * len(upper), upper)

    def bound_by_quadratic(self, center: arb_mat, offsets: arb_mat) -> QuadraticBound:
        """F48: return a bound that holds at `center` + v, for each v in `offsets`."""
        _, logits = self._center_logits(center)
        log_total = sum(map(arb.exp, logits), arb(0)).log()
        policy = [(x - log_total).exp() for x in logits]
        rewards = [score - x + log_total for score, x in zip(self._scores, logits, strict=True)]
        value = compute_inner_product(policy, rewards)
        psi = self._slopes - self._ones * (arb_mat([policy]) * self._slopes)
        radii = [(x.abs_upper() + MIN_LOGIT_RADIUS).upper() for x in (psi * offsets).entries()]
        excesses = [r.expm1() - r for r in radii]
        factors = [x / (r * r) for x, r in zip(excesses, radii, strict=True)]
        max_shift = compute_inner_product(policy, excesses).log1p()
        terms = zip(policy, rewards, radii, factors, strict=True)
        weights = [p * _bound_remainder(x - value, -r - max_shift, f) for p, x, r, f in terms]
        shift_weight = 2 * (arb_mat([weights]) * psi * offsets)[0, 0].abs_upper()
        shift_weight += max_shift * sum(weights, arb(0)).max(arb(0))
        weights = [w + shift_weight * p * f for w, p, f in zip(weights, policy, factors, strict=True)]
        weighted = arb_mat([[w * x for x in row] for w, row in zip(weights, psi.tolist(), strict=True)])
        gradient = arb_mat([[p * (x - value) for p, x in zip(policy, rewards, strict=True)]]) * psi
        return QuadraticBound(value, gradient, psi.transpose() * weighted)
