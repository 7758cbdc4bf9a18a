"""Deterministic policies in exact arithmetic: their values, their visited states, and copies of rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from operator import attrgetter
from typing import NamedTuple

from flint import fmpq

from pgproof.core.model.environment import Sparse
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import dot
lazy from pgproof.core.numerics.sparse import multiply_sparse, solve_exact

type Policy = tuple[int, ...]
"""The chosen pair of each state, or of each of some states."""
type Supports = Sequence[Sequence[int]]
"""For each state, a subset of its pairs."""
type Deviation = tuple[int, int]
"""A chosen pair i and a pair a of the same state. Its vector is y = x_i − x_a."""


class Deviations(NamedTuple):
    """The deviations from `policy`, by their effect on the reward."""

    policy: Policy
    better: list[Deviation]
    tied: list[Deviation]
    """Those that are equivalent to the chosen pair, which is itself included."""
    worse: list[Deviation]
    neutral: list[Deviation]
    """The others, which have no effect at first order."""


def complete_policy(problem: Problem, pairs: Iterable[int]) -> Policy:
    """Return the policy that plays `pairs`, and the first pair in each other state."""
    chosen = {problem.pairs[k][0]: k for k in pairs}
    return tuple(chosen.get(s, block[0]) for s, block in enumerate(problem.of_state))


def get_outcome(problem: Problem, pair: int) -> tuple[fmpq, Sparse]:
    """Return the reward and the successors that affect values. Pairs with one outcome are equivalent."""
    return problem.r[pair], problem.P[pair] if problem.gamma else ()


def group_copies(problem: Problem, state: int) -> list[list[int]]:
    """Return the pairs of `state` grouped by feature row, in the order of their indices."""
    groups = defaultdict[object, list[int]](list)
    for k in problem.of_state[state]:
        groups[tuple(map(attrgetter("p", "q"), problem.X[k]))].append(k)  # An fmpq is slow to hash.
    return list(groups.values())


def average_copies[P: Problem](problem: P) -> P:
    """Give copies the ρ-mean of their r and P, which preserves V. If none differ, return `problem` itself."""
    rewards, transitions, reference = list(problem.r), list(problem.P), problem.reference
    for group in (group for s in range(problem.S) for group in group_copies(problem, s) if len(group) > 1):
        weights = [reference[k] if reference else fmpq(1) for k in group]
        total, successors = sum(weights, fmpq(0)), defaultdict[int, fmpq](fmpq)
        for k, weight in zip(group, weights, strict=True):
            for state, probability in problem.P[k]:
                successors[state] += weight / total * probability
        mean_reward = dot(weights, [problem.r[k] for k in group]) / total
        for k in group:
            rewards[k], transitions[k] = mean_reward, tuple(sorted(successors.items()))
    if tuple(rewards) == problem.r and transitions == problem.P:
        return problem
    averaged = copy(problem)
    averaged.r, averaged.P = tuple(rewards), transitions
    return averaged


def find_visited_states(
    problem: Problem, supports: Supports, *, under_every_policy: bool = False
) -> list[int]:
    """Return the states that some policy on `supports` visits.

    With `under_every_policy`, follow only the successors that all pairs of a support share.
    """
    visited = {s for s, probability in enumerate(problem.mu) if probability}
    pending = list(visited) if problem.gamma else []
    while pending:
        rows = [{t for t, _ in problem.P[k]} for k in supports[pending.pop()]] or [set()]
        successors = (set.intersection(*rows) if under_every_policy else set.union(*rows)) - visited
        visited |= successors
        pending += successors
    return sorted(visited)


def list_active_states(problem: Problem) -> list[int]:
    """Return the reachable states whose pairs are not all equivalent. The others add nothing to ∇R."""
    blocks = problem.of_state
    return [
        s
        for s in find_visited_states(problem, blocks)
        if any(get_outcome(problem, k) != get_outcome(problem, blocks[s][0]) for k in blocks[s])
    ]


def compute_action_values(problem: Problem, values: Sequence[fmpq]) -> Sequence[fmpq]:
    """Return Q = r + γPV."""
    if not problem.gamma:
        return problem.r
    return [r + problem.gamma * x for r, x in zip(problem.r, multiply_sparse(problem.P, values), strict=True)]


def evaluate_policy(problem: Problem, policy: Sequence[int]) -> list[fmpq]:
    """Return V, for a `policy` with a pair in every state."""
    rewards = [problem.r[k] for k in policy]
    if not problem.gamma:
        return rewards
    check_deadline()
    rows = [{t: -problem.gamma * probability for t, probability in problem.P[k]} for k in policy]
    for state, row in enumerate(rows):
        row[state] = row.get(state, fmpq(0)) + 1
    return solve_exact(rows, rewards)


def compute_extreme_values(
    problem: Problem, supports: Supports, select: Callable[..., int] = max
) -> list[fmpq]:
    """Return the greatest V of the policies on `supports`, or with `min` the least, by policy iteration."""
    policy = [select(support, key=problem.r.__getitem__) for support in supports]
    while True:
        values = evaluate_policy(problem, policy)
        get_value = compute_action_values(problem, values).__getitem__
        greedy = [select((k, *support), key=get_value) for k, support in zip(policy, supports, strict=True)]
        if greedy == policy:
            return values
        policy = greedy


def compute_gap(problem: Problem, values: Sequence[fmpq]) -> fmpq:
    """Return R* − (1 − γ)μ·`values`."""
    optimal_values = compute_extreme_values(problem, problem.of_state)
    return (1 - problem.gamma) * (dot(problem.mu, optimal_values) - dot(problem.mu, values))


def compute_slacks(problem: Problem, values: Sequence[fmpq]) -> list[fmpq]:
    """Return V − Q over pairs, for V = `values`."""
    terms = zip(problem.pairs, compute_action_values(problem, values), strict=True)
    return [values[s] - action_value for (s, _), action_value in terms]


def generate_policies(
    extend: Callable[[Policy], Sequence[Policy] | None], is_excluded: Callable[[Policy], bool]
) -> Iterator[Policy]:
    """Yield the complete policies of which no prefix `is_excluded`, depth first.

    `extend(prefix)` returns the alternative continuations of `prefix`, or None if it is complete.
    """
    stack: list[Policy] = [()]
    while stack:
        check_deadline()
        if is_excluded(prefix := stack.pop()):
            continue
        if (continuations := extend(prefix)) is None:
            yield prefix
        else:
            stack += [prefix + continuation for continuation in reversed(continuations)]
