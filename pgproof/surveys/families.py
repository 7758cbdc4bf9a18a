"""The random families of problems that a survey can draw."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from operator import mul
from random import Random
from typing import NamedTuple

from pgproof.problems.bandit import Bandit
from pgproof.problems.contextual_bandit import ContextualBandit
from pgproof.problems.documents import AnyProblem
from pgproof.problems.mdp import MDP
from pgproof.strategies.sizes import SizeRange

MAX_ENTRY = 4
_DISCOUNTS = ("1/2", "3/4", "9/10")

type Rows = list[tuple[int, ...]]
type Sizes = dict[str, SizeRange]


class ProblemFamily(NamedTuple):
    sample_problem: Callable[[Random, Sizes], AnyProblem]
    default_sizes: Sizes


def _sample_rows(random: Random, row_count: int, dimension: int) -> Rows:
    """Return `row_count` distinct rows of integers within ±MAX_ENTRY."""
    rows: dict[tuple[int, ...], None] = {}
    while len(rows) < row_count:
        rows[tuple(random.randint(-MAX_ENTRY, MAX_ENTRY) for _ in range(dimension))] = None
    return list(rows)


def _sample_features(random: Random, sizes: Sizes) -> list[Rows]:
    """Return the rows of each state. A bandit, which has no size `states`, has one state."""
    action_count, dimension = random.randint(*sizes["actions"]), random.randint(*sizes["dimension"])
    state_count = random.randint(*sizes["states"]) if "states" in sizes else 1
    return [_sample_rows(random, action_count, dimension) for _ in range(state_count)]


# Each function below returns the rewards of each state, and may reorder the rows in `features`.
type RewardSampler = Callable[[Random, list[Rows]], list[list[int]]]


def _rank_rows(random: Random, features: list[Rows]) -> list[list[int]]:
    return [list(range(len(rows), 0, -1)) for rows in features]


def _rank_along_direction(random: Random, features: list[Rows]) -> list[list[int]]:
    w = [random.gauss() for _ in features[0][0]]
    for rows in features:
        rows.sort(key=lambda row: -sum(map(mul, w, row)))
    return _rank_rows(random, features)


def _rank_either_way(random: Random, features: list[Rows]) -> list[list[int]]:
    return (_rank_along_direction if random.random() < 0.5 else _rank_rows)(random, features)


def _sample_linear_rewards(random: Random, features: list[Rows]) -> list[list[int]]:
    w = [random.randint(-MAX_ENTRY, MAX_ENTRY) for _ in features[0][0]]
    return [[sum(map(mul, w, row)) for row in rows] for rows in features]


def _sample_tied_rewards(random: Random, features: list[Rows]) -> list[list[int]]:
    return [[random.randrange(len(rows) - 1 or 1) for _ in rows] for rows in features]


def _sample_bandit(sample_rewards: RewardSampler, random: Random, sizes: Sizes) -> AnyProblem:
    features = _sample_features(random, sizes)
    rewards = sample_rewards(random, features)
    return ContextualBandit(features, rewards) if "states" in sizes else Bandit(features[0], rewards[0])


def _sample_mdp(random: Random, sizes: Sizes) -> MDP:
    """Each action has two equally likely successors, which may coincide."""
    features = _sample_features(random, sizes)
    states = range(len(features))

    def sample_distribution() -> list[Fraction]:
        successors = random.choices(states, k=2)
        return [Fraction(successors.count(t), 2) for t in states]

    transitions = [[sample_distribution() for _ in rows] for rows in features]
    return MDP(transitions, _rank_either_way(random, features), random.choice(_DISCOUNTS), features=features)


_BANDIT_SIZES = {"actions": SizeRange(3, 8), "dimension": SizeRange(2, 4)}
_MULTI_STATE_SIZES = {"actions": SizeRange(2, 3), "dimension": SizeRange(2, 3), "states": SizeRange(2, 4)}
_REWARD_SAMPLERS: dict[str, RewardSampler] = {
    "mixed": _rank_either_way,
    "order-preserving": _rank_along_direction,
    "random": _rank_rows,
    "realizable": _sample_linear_rewards,
    "tied": _sample_tied_rewards,
}

FAMILIES = {
    prefix + name: ProblemFamily(partial(_sample_bandit, sample_rewards), sizes)
    for prefix, sizes in (("", _BANDIT_SIZES), ("contextual-", _MULTI_STATE_SIZES))
    for name, sample_rewards in _REWARD_SAMPLERS.items()
} | {"mdp-with-features": ProblemFamily(_sample_mdp, _MULTI_STATE_SIZES)}
