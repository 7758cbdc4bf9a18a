"""The search for a cone's direction, pace and domination weights (B6 and F14).

Lengths are in units of the margin γ. Rows too long for floats give NaN, which fails each test.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import Vector, dot
from pgproof.core.rules.asymptotics.cone_geometry import ConeGeometryWitness
from pgproof.solvers.linear import solve_minimum_norm
from pgproof.solvers.rounding import round_to_decimal_grid

type Array = NDArray[np.float64]
type Domination = tuple[float, dict[int, Array]]
"""A deficit of the pace, and μ for each dominated row."""

PACE_DEFICITS = (0.6, 0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-7)
"""The values of 1 − γ'/γ that are tried. A smaller one narrows the cone, but allows less error ε."""
ERROR_FRACTION = 0.75
"""The fraction of the allowed ε that the dominated rows may use."""
MIXTURES = np.array([0, 0.5, 0.8, 0.95, 1])[:, None]
"""A closed-form μ is proportional to one of these mixtures of the limiting shares and the present ones."""
MIN_BARRIER_WEIGHT = 0.1
"""The last weight of the logarithmic barrier, which is also the loss in log A_a against the best weights."""
MAX_BARRIER_WEIGHT = 100
BARRIER_REDUCTION_FACTOR = 5
SUFFICIENT_LOG_MARGIN = 12
"""log A_a is not minimized further once it is this far below its allowed value."""
MAX_NEWTON_ITERATIONS = 80
MAX_LINE_SEARCH_HALVINGS = 40

_MAX_MAGNITUDE = arb(10) ** 9000


def round_to_rational(x: arb | float, digits: int = 3) -> fmpq:
    """Return a decimal near `x` with `digits` significant digits, or 0 if `x` is too small or too large."""
    midpoint = arb(x).mid()
    if not 1 / _MAX_MAGNITUDE < abs(midpoint) < _MAX_MAGNITUDE:
        return fmpq(0)
    return round_to_decimal_grid([midpoint.fmpq()], digits)[0]


def _compute_logarithm(x: arb) -> float:
    """Return log|x| as a finite float."""
    size = abs(x).upper()
    return max(float(size.log()), -1e300) if size else -1e300


def _compute_limits(deficits: Array) -> tuple[Array, Array]:
    """Return for each deficit the pace, less a slack for rounding, and the error ε of the dominated rows."""
    return 1 - 1.1 * deficits, ERROR_FRACTION * np.sqrt(deficits * (2 - deficits))


def _optimize_weights(
    rows: Array, log_shares: Array, row: Array, power: int, pace: float, max_value: float
) -> tuple[float, Array] | None:
    """Return a small log A_a for the dominated `row`, with its weights μ, unless it exceeds `max_value`.

    By duality log A_a is the maximum of power·M(v) − row·v over the cone M(v) ≥ pace·‖v‖, and μ is a multiple
    of the shares at the maximiser. Newton's method with a logarithmic barrier finds it. The
    barrier's weight decreases in stages, since a small one makes Newton's method stall at the boundary.
    """

    def evaluate_point(v: Array) -> tuple[float, float, Array]:
        logits = log_shares - rows @ v
        shares = np.exp(logits - logits.max())
        potential = -logits.max() - np.log(shares.sum())
        return power * potential - row @ v, potential - pace * np.linalg.norm(v), shares / shares.sum()

    mean_row = np.exp(log_shares) @ rows
    v = mean_row / (mean_row @ mean_row) * (1 - pace) / 10
    value, slack, shares = evaluate_point(v)
    barrier_weight = min(max(max_value / 4, MIN_BARRIER_WEIGHT), MAX_BARRIER_WEIGHT)
    for _ in range(MAX_NEWTON_ITERATIONS):
        if not (value + MIN_BARRIER_WEIGHT < max_value and slack > 0):
            return None
        length, mean_row, multiplier = np.linalg.norm(v), shares @ rows, barrier_weight / slack
        centered, slack_gradient = rows - mean_row, mean_row - pace * v / length
        gradient = power * mean_row - row + multiplier * slack_gradient
        if np.linalg.norm(gradient) < multiplier * (1 - pace) / 50:
            log_bound = value + barrier_weight
            if barrier_weight == MIN_BARRIER_WEIGHT or log_bound < max_value - SUFFICIENT_LOG_MARGIN:
                return log_bound, (power + multiplier) * shares
            barrier_weight = max(barrier_weight / BARRIER_REDUCTION_FACTOR, MIN_BARRIER_WEIGHT)
            continue
        hessian = (power + multiplier) * (centered.T * shares) @ centered
        hessian += multiplier * pace / length * (np.eye(len(v)) - np.outer(v, v) / length**2)
        hessian += multiplier / slack * np.outer(slack_gradient, slack_gradient)
        try:
            step = np.linalg.solve(hessian, gradient)
        except np.linalg.LinAlgError:
            return None
        is_converging = gradient @ step < barrier_weight / 100
        for _ in range(MAX_LINE_SEARCH_HALVINGS):
            next_value, next_slack, shares = evaluate_point(v + step)
            gain = next_value - value + barrier_weight * np.log(next_slack / slack)
            if next_slack > slack / 10 and (is_converging or gain > 0):
                break
            step /= 2
        v, value, slack = v + step, next_value, next_slack
    return None


class DominationSearch:
    """The geometry of a cone with these `worse` rows. `direction` is None unless the others decay faster."""

    def __init__(self, rows: Mapping[int, Vector], worse: Sequence[int], neutral: Collection[int]) -> None:
        self.worse = worse
        self.direction: Vector | None = None
        u, multipliers = solve_minimum_norm([rows[j] for j in worse], [1] * len(worse))
        if u is None:
            return
        self.powers = {a: int(a not in neutral) for a in rows.keys() - set(worse)}
        """k_a for each dominated row."""
        self.excess_margins = {a: dot(u, rows[a]) - power for a, power in self.powers.items()}
        if any(margin <= 0 for margin in self.excess_margins.values()):
            return
        self.inverse_margin = arb(dot(u, u)).sqrt()
        self.rows = {a: np.array([float(x * self.inverse_margin) for x in y]) for a, y in rows.items()}
        self.worse_rows = np.array([self.rows[j] for j in worse])
        max_length = arb(max(dot(rows[j], rows[j]) for j in worse)).sqrt()
        self._step_loss_factor = max_length**3 * self.inverse_margin / 2
        self.limit_shares = np.zeros(len(worse))
        self.limit_shares[list(multipliers)] = [float(q / dot(u, u)) for q in multipliers.values()]
        max_entry = max(abs(x) for y in rows.values() for x in y) * self.inverse_margin
        self.extra_digits = max(int(float(max_entry.log_base(10))), 0) + len(str(len(rows)))
        self.direction = round_to_decimal_grid(u, 10 + self.extra_digits)

    def _search_weights(
        self, log_shares: Array, log_errors: Mapping[int, float], deficits: Array
    ) -> Domination | None:
        """Return the largest deficit at which the optimal weights μ keep the error within its bound."""
        for deficit, pace, allowed_error in zip(deficits, *_compute_limits(deficits)):
            weights = {}
            for a in sorted(self.powers, key=self.excess_margins.__getitem__):
                check_deadline()
                max_value = np.log(allowed_error) - log_errors[a]
                optimum = _optimize_weights(
                    self.worse_rows, log_shares, self.rows[a], self.powers[a], pace, max_value
                )
                if optimum is None:
                    break
                allowed_error -= np.exp(optimum[0] + log_errors[a])
                weights[a] = optimum[1]
            else:
                return deficit, weights
        return None

    def _estimate_weights(
        self, log_shares: Array, log_errors: Mapping[int, float], deficits: Array
    ) -> Domination | None:
        """As `_search_weights`, with μ = (k_a + t)·p for the best of a few distributions p.

        Then log A_a = |μ|·KL(p‖w), and t is the least root of ‖(k_a + t)z − y_a‖ = t·pace, for z = Σ p_j y_j.
        The axes are the pace, the dominated row and p.
        """
        shares = (1 - MIXTURES) * self.limit_shares + MIXTURES * np.exp(log_shares)
        divergences = np.where(shares > 0, shares * (np.log(shares) - log_shares), 0).sum(axis=1)
        means, powers = shares @ self.worse_rows, np.array(list(self.powers.values()))[:, None]
        rows = np.array([self.rows[a] for a in self.powers]).reshape(-1, 1, means.shape[1])
        offsets = rows - powers[..., None] * means
        products, squares = np.vecdot(offsets, means), np.vecdot(offsets, offsets)
        paces, allowed_errors = _compute_limits(deficits)
        leading = np.vecdot(means, means) - paces[:, None, None] ** 2
        roots = squares / (products + np.sqrt(products**2 - leading * squares))
        log_factors = np.where(roots > 0, (powers + roots) * divergences, np.inf)
        errors = np.exp(log_factors.min(axis=2) + [log_errors[a] for a in self.powers]).sum(axis=1)
        for k in np.flatnonzero(errors < allowed_errors):
            best = zip(self.powers, powers + roots[k], log_factors[k].argmin(axis=1))
            return deficits[k], {a: totals[m] * shares[m] for a, totals, m in best}
        return None

    @np.errstate(all="ignore")
    def find_witness(
        self, row_weights: Mapping[int, arb], step: arb | int = 0, *, optimize: bool = True
    ) -> ConeGeometryWitness | None:
        """Return a cone at a point where each row y_a has the coefficient ±`row_weights[a]` in the gradient.

        For a neutral row, `row_weights` estimates the largest such coefficient. Without `optimize`,
        the weights have a closed form, which is much faster but needs smaller dominated coefficients.
        `step` is η/Z. It lowers the growth rate of M, which rules out the smaller deficits.
        """
        if self.direction is None:
            return None
        total_weight = sum((row_weights[j] for j in self.worse), arb(0))
        step_loss = float(step * total_weight * self._step_loss_factor)
        if not (deficits := [deficit for deficit in PACE_DEFICITS if not deficit <= step_loss]):
            return None
        log_shares = np.array([_compute_logarithm(row_weights[j] / total_weight) for j in self.worse])
        log_shares -= np.logaddexp.reduce(log_shares)
        log_errors = {
            a: _compute_logarithm(row_weights[a] / total_weight)
            + np.log(np.hypot.reduce(self.rows[a], initial=0))
            for a in self.powers
        }
        find_weights = self._search_weights if optimize else self._estimate_weights
        if (domination := find_weights(log_shares, log_errors, np.array(deficits))) is None:
            return None
        deficit, weights = domination
        digits = 3 - int(np.log10(deficit))
        domination_weights = [(a, self._round_weights(weights[a], digits)) for a in sorted(weights)]
        pace = round_to_rational(float(1 - deficit) / self.inverse_margin, digits + 1)
        return ConeGeometryWitness(held=domination_weights, direction=self.direction, pace=pace)

    def _round_weights(self, weights: Array, digits: int) -> dict[int, fmpq]:
        rounded = round_to_decimal_grid(weights.tolist(), digits + self.extra_digits)
        return {j: m for j, m in zip(self.worse, rounded, strict=True) if m}
