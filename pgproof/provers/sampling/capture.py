"""The search in floats for S1's data: the region and the exponent that give the largest probability."""

from typing import NamedTuple

import numpy as np
from flint import fmpq
from scipy.special import logsumexp

from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.sampling.capture import SampledCaptureWitness
from pgproof.solvers.errors import Undecided
from pgproof.solvers.linear_floats import Array, compute_multipliers
from pgproof.solvers.rounding import round_to_decimal_grid

REGION_FRACTIONS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.87, 0.93, 0.97, 0.99, 0.997)
"""The candidates for log δ̄, as fractions of the way from the logarithm of the initial gap to log Δ."""
FACTOR_WEIGHTS = (0, 0.7, 0.9, 0.97, 1)
"""The candidates for t in v_a = t(y_a − z), where z is the shortest convex combination of the y_a."""
MAX_LOG_RATIO = 40
"""A δ̄ below Δ·e^−40 improves no bound that can be printed."""
SAFETY_FACTOR = 0.998


class Region(NamedTuple):
    """The drift outweighs the noise up to the gap `max_gap` if exponent × step is at most `scale`."""

    max_gap: float
    scale: float
    factor_weight: float


class DriftModel:
    """The terms of S1's inequality for the suboptimal actions."""

    def __init__(self, bandit: BanditData, claim: ConvergesClaim) -> None:
        best = bandit.levels[0][0]
        actions, differences = (
            [a for a in range(bandit.K) if bandit.r[a] < bandit.r[best]],
            bandit.compute_differences(best),
        )
        self.rows = np.array([differences[a] for a in actions], float)
        self.gaps = np.array([bandit.r[best] - bandit.r[a] for a in actions], float)
        self.gram, self.noise = self.rows @ self.rows.T, float(claim.noise)
        self.best_advantage = float(bandit.r[best] - claim.baseline)
        log_odds = -self.rows @ np.array([float(entry.to_ball()) for entry in claim.theta or ()])
        self.log_initial_gap = logsumexp(log_odds, b=self.gaps) - logsumexp(
            [np.log(len(bandit.levels[0])), *log_odds]
        )
        multipliers = compute_multipliers(self.rows, np.ones(len(actions)))
        if multipliers is None:
            raise Undecided(
                "no direction separates the optimal row from the others", {"cause": "unseparated level"}
            )
        self.centered_rows = self.rows - multipliers @ self.rows / multipliers.sum()
        self.centered_gram = self.centered_rows @ self.centered_rows.T

    def _compute_remainder(
        self, scale: float, advantage: Array | float, products: tuple[Array, Array]
    ) -> Array:
        exponents = np.array(
            [[scale * (advantage + x) * k for x in (-self.noise, self.noise)] for k in products]
        )
        series = exponents**2 / 2 * (1 + exponents / 3)
        remainder: Array = (
            np.where(abs(exponents) < 1e-4, series, np.expm1(exponents) - exponents).mean(1).max(0)
        )
        return remainder

    def find_region(self, max_gap: float) -> Region:
        """Return the largest scale for `max_gap`, by bisection on its logarithm."""
        shifts, weights = self.gram * (max_gap / self.gaps), 1 - max_gap / self.gaps
        low, high = shifts.min(1, initial=0), shifts.max(1, initial=0)
        square = (np.diag(self.gram) * (max_gap / self.gaps) ** 2).max()
        products = self.gram - high - high[:, None], self.gram - low - low[:, None] + square
        drifts = np.array([self.gram - t * t * self.centered_gram for t in FACTOR_WEIGHTS]) * np.outer(
            weights, weights
        )
        region, bracket = Region(max_gap, 0, 0), [-230.0, 230.0]
        for _ in range(19):
            check_deadline()
            scale = np.exp(middle := sum(bracket) / 2)
            noise = self._compute_remainder(scale, self.best_advantage - self.gaps, products) / self.gaps
            noise += self._compute_remainder(scale, self.best_advantage, (-high, square - low)) / max_gap
            slacks = (2 * scale * drifts - noise - noise.T).min((1, 2))
            if is_feasible := slacks.max() > 0:
                region = Region(max_gap, scale * SAFETY_FACTOR, FACTOR_WEIGHTS[slacks.argmax()])
            bracket[not is_feasible] = middle
        return region


def _round_significant(x: float, digits: int) -> fmpq:
    return round_to_decimal_grid([x], digits)[0]


def find_capture_witness(bandit: BanditData, claim: ConvergesClaim) -> SampledCaptureWitness:
    """Return the witness of the largest probability or, if `claim` has no step, of the largest step."""
    if len({bandit.X[a] for a in bandit.levels[0]}) > 1:
        reason = (
            "the optimal actions have different rows, so the sampling noise does not vanish at the optimum"
        )
        raise Undecided(reason, {"cause": "tied rewards"})
    with np.errstate(all="ignore"):
        model = DriftModel(bandit, claim)
        log_ratio = np.log(model.gaps.min()) - model.log_initial_gap
        if not log_ratio > 1e-9:
            raise Undecided(
                f"the initial gap, about {np.exp(model.log_initial_gap):.3g}, is not below the least "
                f"gap of a suboptimal action, {model.gaps.min():.3g}, as the lemma for sampled runs needs",
                {"cause": "far start"},
            )
        span = min(log_ratio, MAX_LOG_RATIO)
        regions = [model.find_region(model.gaps.min() * np.exp((x - 1) * span)) for x in REGION_FRACTIONS]
    depths = {region: np.log(region.max_gap) - model.log_initial_gap for region in regions}
    max_scale = max(region.scale for region in regions)
    if not max_scale >= float(claim.step or 0) or not max_scale:
        reason = f"the noise is bounded only for steps up to about {max_scale:.3g}; take a smaller step"
        raise Undecided(reason, {"cause": "large step"})
    feasible = [region for region in regions if region.scale >= float(claim.step or 0)]
    region = max(feasible, key=lambda region: region.scale * depths[region])
    step = None
    if claim.step is None:
        failure = 1 - claim.probability or fmpq(1, 100)
        step = _round_significant(region.scale / max(1, -np.log(float(failure)) / depths[region]) * 0.98, 3)
    factors = [round_to_decimal_grid(row * region.factor_weight, 15) for row in model.centered_rows]
    exponent = max(_round_significant(region.scale / float(claim.step or step or 0), 5), fmpq(1))
    return SampledCaptureWitness(
        max_gap=_round_significant(region.max_gap, 9), exponent=exponent, factors=factors, step=step
    )
