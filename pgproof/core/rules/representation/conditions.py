"""The conditions (i), (ii) and the speculated one. Each has one rule for each verdict."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

from flint import fmpq

from pgproof.core.conclusions.actions import format_pairs
from pgproof.core.conclusions.representation import (
    FeatureCondition,
    FeatureConflict,
    OrderConflict,
    OrderPreserved,
    SpeculatedCondition,
    SpeculatedConflict,
)
from pgproof.core.errors import InputError
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.witness import FeatureVector, PairIndex, Witness, validate_length
from pgproof.core.lemmas.feature_geometry import (
    combine_deviations,
    list_intermediate_actions,
    partition_by_reward,
    require_no_discount,
)
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConditionClaim
from pgproof.core.model.problem import Family, Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import dot, sort_decreasing

_FAMILIES: set[Family] = {"bandit", "log-linear"}


class OrderWitness(Witness):
    w: FeatureVector


class OrderConflictWitness(Witness):
    pairs: Sequence[tuple[PairIndex, PairIndex, fmpq]]


class FeatureWitness(Witness):
    """The rule tests every triple of actions, and needs no data."""


class FeatureConflictWitness(Witness):
    actions: tuple[PairIndex, PairIndex, PairIndex]


class SpeculatedWitness(Witness):
    better: Sequence[PairIndex]


class SpeculatedConflictWitness(Witness):
    action: PairIndex
    worse: Sequence[PairIndex]


def _require_name(claim: ConditionClaim, name: str) -> None:
    require("condition.name", claim.name, "==", name, "the witness is for the condition that is claimed")


def _require_bandit_condition(problem: Problem, claim: ConditionClaim, name: str) -> None:
    if not isinstance(problem, BanditData):
        raise InputError(f"claim.name: the condition {name} is defined only for a bandit")
    _require_name(claim, name)


def _verify_obtuse_angle(bandit: BanditData, k: int, i: int, j: int) -> fmpq:
    """Return (x_i − x_j)·(x_k − x_j), which must be negative, with j worse than i."""
    product = dot(*(map(fmpq.__sub__, bandit.X[a], bandit.X[j]) for a in (i, k)))
    require("obtuse.worse", bandit.r[j], "<", bandit.r[i], "j is worse than i")
    require("obtuse.product", product, "<", 0, "(x_i − x_j)·(x_k − x_j) is negative")
    return product


def list_adjacent_pairs(problem: Problem) -> list[tuple[int, int]]:
    """Return the neighbours in each context's order of decreasing reward."""
    ordered = (sort_decreasing(block, problem.r) for block in problem.of_state)
    return [adjacent_pair for pairs in ordered for adjacent_pair in pairwise(pairs)]


@define_rule("order", families=_FAMILIES)
def check_order(problem: Problem, claim: ConditionClaim, witness: OrderWitness) -> OrderPreserved:
    _require_name(claim, "order")
    require_no_discount(problem)
    scores = problem.log_linear.compute_logits(witness.w)
    for a, b in list_adjacent_pairs(problem):
        label = format_pairs(problem, [a])
        if problem.r[a] == problem.r[b]:
            require("order.tie", scores[a], "==", scores[b], "Xw keeps a tie of r", action=label)
        else:
            require("order.strict", scores[a], ">", scores[b], "Xw falls where r falls", action=label)
    return OrderPreserved(witness.w)


@define_rule("order-conflict", families=_FAMILIES)
def check_order_conflict(
    problem: Problem, claim: ConditionClaim, witness: OrderConflictWitness
) -> OrderConflict:
    """Under (i), w·Σ q(x_a − x_b) > 0 for weights q > 0 on pairs with r_a ≥ r_b, not all of them ties."""
    _require_name(claim, "order")
    require_no_discount(problem)
    weights = defaultdict[tuple[int, int], fmpq](fmpq)
    for a, b, weight in witness.pairs:
        check_deadline()
        require("conflict.sign", weight, ">", 0, "a weight is positive")
        require(
            "conflict.context", problem.pairs[a][0], "==", problem.pairs[b][0], "a pair is within one context"
        )
        require("conflict.pair", problem.r[a], ">=", problem.r[b], "a pair starts with its better action")
        weights[a, b] += weight
    strict_count = sum(problem.r[a] > problem.r[b] for a, b in weights)
    require("conflict.strict", strict_count, ">", 0, "some pair is not a tie")
    residual = max(map(abs, combine_deviations(problem, weights)))
    require("conflict.sum", residual, "==", 0, "Σ q(x_a − x_b) vanishes")
    return OrderConflict(sorted({*chain(*weights)}), witness.pairs)


@define_rule("feature", families=_FAMILIES)
def check_feature(bandit: BanditData, claim: ConditionClaim, witness: FeatureWitness) -> FeatureCondition:
    _require_bandit_condition(bandit, claim, "feature")
    for i in list_intermediate_actions(bandit):
        worse, label = partition_by_reward(bandit, i).worse, bandit.labels[i]
        product = min(bandit.compute_min_corner_product(i, k, worse) for k in bandit.levels[0])
        require("feature.product", product, ">=", 0, "no (x_i − x_j)·(x_* − x_j) is negative", action=label)
    return FeatureCondition()


@define_rule("feature-conflict", families=_FAMILIES)
def check_feature_conflict(
    bandit: BanditData, claim: ConditionClaim, witness: FeatureConflictWitness
) -> FeatureConflict:
    _require_bandit_condition(bandit, claim, "feature")
    k, i, j = witness.actions
    require("feature.optimal", bandit.r[k], "==", max(bandit.r), "the first action is optimal")
    require("feature.suboptimal", bandit.r[i], "<", bandit.r[k], "the second is not")
    return FeatureConflict(witness.actions, _verify_obtuse_angle(bandit, k, i, j))


@define_rule("speculated", families=_FAMILIES)
def check_speculated(
    bandit: BanditData, claim: ConditionClaim, witness: SpeculatedWitness
) -> SpeculatedCondition:
    """The worst actions meet the condition with any better action, so only intermediate ones need a k."""
    _require_bandit_condition(bandit, claim, "speculated")
    actions = list_intermediate_actions(bandit)
    pairs = list(zip(actions, validate_length(witness.better, len(actions), "better"), strict=True))
    for i, k in pairs:
        worse, label = partition_by_reward(bandit, i).worse, bandit.labels[i]
        product = bandit.compute_min_corner_product(i, k, worse)
        require("speculated.better", bandit.r[k], ">", bandit.r[i], "k is better than i", action=label)
        require(
            "speculated.product", product, ">=", 0, "no (x_i − x_j)·(x_k − x_j) is negative", action=label
        )
    return SpeculatedCondition(pairs)


@define_rule("speculated-conflict", families=_FAMILIES)
def check_speculated_conflict(
    bandit: BanditData, claim: ConditionClaim, witness: SpeculatedConflictWitness
) -> SpeculatedConflict:
    _require_bandit_condition(bandit, claim, "speculated")
    better = partition_by_reward(bandit, witness.action).better
    require("speculated.suboptimal", len(better), ">", 0, "the action is not optimal")
    pairs = list(zip(better, validate_length(witness.worse, len(better), "worse"), strict=True))
    for k, j in pairs:
        _verify_obtuse_angle(bandit, k, witness.action, j)
    return SpeculatedConflict(witness.action, pairs)
