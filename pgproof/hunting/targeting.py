"""Floating-point scores of how close a claim is to failing. They guide a search and prove nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pgproof.core.lemmas.feature_geometry import list_intermediate_actions, partition_by_reward
from pgproof.core.model.claims import ConditionClaim, ConvergesClaim
from pgproof.core.numerics.rationals import Vector
from pgproof.problems.bandit import Bandit
from pgproof.results import Result
from pgproof.solvers.linear_floats import compute_multipliers

_EXACT_TIE_MARGIN = -0.3
"""Exact ties are common among small integers. They score below near failures, to avoid a local maximum."""


def _solve_hard_margin(rows: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return the shortest u with rows·u ≥ 1, if one exists."""
    multipliers = compute_multipliers(rows, np.ones(len(rows)))
    if multipliers is None or not np.isfinite(multipliers).all():
        return None
    u = multipliers @ rows
    return u if (rows @ u).min() > 1 - 1e-6 else None


def _normalize_rows(rows: Sequence[Vector]) -> NDArray[np.float64]:
    """Return `rows` scaled into [−1, 1], so that no float overflows."""
    scale = max(abs(x) for row in rows for x in row) or 1
    return np.array([[float(x / scale) for x in row] for row in rows])


def _compute_trap_margin(bandit: Bandit) -> float:
    """Return max over plateaus i of min over better k of u·(x_i − x_k) − 1. Above 0, PG is trapped (B10)."""
    X, margin = _normalize_rows(bandit.X), -np.inf
    for i in list_intermediate_actions(bandit):
        better, _, worse = partition_by_reward(bandit, i)
        if (u := _solve_hard_margin(X[i] - X[list(worse)])) is not None:
            margin = max(margin, ((X[i] - X[list(better)]) @ u).min() - 1)
    return _EXACT_TIE_MARGIN if abs(margin) < 1e-9 else margin


def _compute_projection_margin(bandit: Bandit) -> float:
    """Return the largest fitted reward of a suboptimal action, less that of an optimal one (B4)."""
    X, (r,), optimal = _normalize_rows(bandit.X), _normalize_rows([bandit.r]), list(bandit.levels[0])
    fit = X @ np.linalg.lstsq(X, r)[0]
    return float(np.delete(fit, optimal).max() - fit[optimal].max())


def _compute_condition_margin(bandit: Bandit, name: str) -> float:
    """Return the worst product of the condition `name`, negated and scaled. Above 0, the condition fails."""
    margin = -np.inf
    for i in list_intermediate_actions(bandit):
        better, _, worse = partition_by_reward(bandit, i)
        candidates, select = (bandit.levels[0], min) if name == "feature" else (better, max)
        product = select(bandit.compute_min_corner_product(i, k, worse) for k in candidates)
        margin = max(margin, float(-product / (bandit.diameter_squared or 1)))
    return margin


def compute_target_score(result: Result) -> float:
    """Return a score from −1, far from failing, to 1. With no margin, an undecided claim scores higher."""
    problem = result.problem
    margin = 0 if result.verdict == "undecided" else -np.inf
    if isinstance(problem, Bandit) and problem.reward_range:
        match result.claim:
            case ConvergesClaim(method="pg") if not result.claim.regularize:
                margin = _compute_trap_margin(problem)
            case ConvergesClaim(method="npg") if not result.claim.regularize:
                margin = _compute_projection_margin(problem)
            case ConditionClaim(name="feature" | "speculated" as name):
                margin = _compute_condition_margin(problem, name)
    return round(float(np.arctan(margin)) * 2 / np.pi, 9)
