"""Exact linear algebra on the feature rows, and the partition of the actions by reward."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from pgproof.core.kernel.conditions import require
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import Vector


class RewardPartition(NamedTuple):
    """The actions whose reward is above, equal to and below that of one action."""

    better: list[int]
    tied: list[int]
    worse: list[int]


def partition_by_reward(bandit: BanditData, i: int) -> RewardPartition:
    """Split the actions at r[i]. Each part is sorted by decreasing reward, and then by index."""
    levels = bandit.levels
    rank = bisect_left(levels, -bandit.r[i], key=lambda level: -bandit.r[level[0]])
    return RewardPartition(list(chain(*levels[:rank])), list(levels[rank]), list(chain(*levels[rank + 1 :])))


def list_intermediate_actions(bandit: BanditData) -> list[int]:
    """Return the actions that are neither best nor worst, by decreasing reward and then by index."""
    return [i for level in bandit.levels[1:-1] for i in level]


def combine_features(problem: Problem, weights: Mapping[int, fmpq]) -> Vector:
    """Return Σ weights_a·x_a."""
    rows = fmpq_mat(len(weights), problem.d, [x for a in weights for x in problem.X[a]])
    return tuple((fmpq_mat(1, len(weights), list(weights.values())) * rows).entries())


def combine_deviations(problem: Problem, weights: Mapping[tuple[int, int], fmpq]) -> Vector:
    """Return Σ weights[i, a]·(x_i − x_a)."""
    net_weights = defaultdict[int, fmpq](fmpq)
    for (i, a), weight in weights.items():
        net_weights[i] += weight
        net_weights[a] -= weight
    return combine_features(problem, net_weights)


def combine_feature_differences(problem: Problem, i: int, weights: Mapping[int, fmpq]) -> Vector:
    """Return Σ weights_a·(x_i − x_a)."""
    return combine_deviations(problem, {(i, a): weight for a, weight in weights.items()})


def compute_margins(bandit: BanditData, i: int, u: Vector) -> list[fmpq]:
    """Return u·(x_i − x_a) for every action a."""
    scores = bandit.log_linear.compute_logits(u)
    return [scores[i] - score for score in scores]


def require_every_start(claim: RunClaim) -> None:
    require("start.every", claim.theta is None, "==", True, "the claim is about every start")


def require_no_discount(problem: Problem) -> None:
    require("problem.discount", problem.gamma, "==", 0, "the problem is a bandit or a contextual bandit")
