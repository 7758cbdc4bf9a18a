"""The ranking of F15: an order of each state's actions that is the same under all policies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, chain, groupby, pairwise, product, repeat
from math import prod

from flint import fmpq

from pgproof.core.conclusions.actions import format_pairs
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import validate_length
from pgproof.core.lemmas.policies import (
    Deviations,
    Policy,
    average_copies,
    compute_action_values,
    compute_extreme_values,
    compute_gap,
    find_visited_states,
    generate_policies,
    get_outcome,
    list_active_states,
)
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import Vector, sort_decreasing
lazy from pgproof.core.lemmas.value_sets import ValueSet, build_action_value_map, subtract_rows

type Levels = Sequence[Sequence[int]]
"""The classes of equivalent pairs of one state, best first."""


@dataclass(frozen=True)
class Ranking:
    """The `levels` of each active state of `problem`. A policy here has a pair in each of those states."""

    problem: Problem
    levels: Sequence[Levels]

    @cached_property
    def ranks(self) -> dict[int, int]:
        """The index of the level of each pair."""
        return {k: rank for levels in self.levels for rank, level in enumerate(levels) for k in level}

    def is_extreme(self, policy: Policy) -> bool:
        """Return whether `policy` is on the highest level in every state, or on the lowest in every state."""
        ranks = [self.ranks[k] for k in policy]
        return not any(ranks) or ranks == [len(levels) - 1 for levels in self.levels]

    def generate_policies(self, is_excluded: Callable[[Policy], bool]) -> Iterator[Policy]:
        """Yield the policies of which no prefix `is_excluded`, in the lexicographic order of the ranking."""
        choices = [[(k,) for k in chain(*levels)] for levels in self.levels]
        return generate_policies(lambda prefix: [*choices, None][len(prefix)], is_excluded)

    def list_deviations(self, policy: Policy) -> Deviations:
        deviations = Deviations(policy, [], [], [], [])
        for i, levels in zip(policy, self.levels, strict=True):
            rank = self.ranks[i]
            deviations.better.extend(zip(repeat(i), chain(*levels[:rank])))
            deviations.tied.extend(zip(repeat(i), levels[rank]))
            deviations.worse.extend(zip(repeat(i), chain(*levels[rank + 1 :])))
        return deviations

    def compute_cut_margins(self, w: Vector) -> list[list[fmpq]]:
        """Return, for each state and cut, the least w·x at or above the cut less the greatest below it."""
        scores, margins = self.problem.log_linear.compute_logits(w), []
        for levels in self.levels:
            minima = accumulate((min(scores[k] for k in level) for level in levels[:-1]), min)
            maxima = list(accumulate((max(scores[k] for k in level) for level in levels[:0:-1]), max))
            margins.append([x - y for x, y in zip(minima, reversed(maxima), strict=True)])
        return margins


def rank_actions(problem: Problem) -> Ranking:
    """Return the order of Q* in each active state. For γ > 0 only `verify_ranking` makes it a ranking."""
    if isinstance(problem, BanditData):
        return Ranking(problem, [problem.levels] if len(problem.levels) > 1 else [])
    Q = compute_action_values(problem, compute_extreme_values(problem, problem.of_state))
    ordered = (sort_decreasing(problem.of_state[s], Q) for s in list_active_states(problem))
    return Ranking(
        problem,
        [[list(g) for _, g in groupby(pairs, lambda k: get_outcome(problem, k))] for pairs in ordered],
    )


def verify_optimum_preserved(problem: Problem, averaged: Problem) -> None:
    if averaged is not problem:
        gap = compute_gap(problem, compute_extreme_values(averaged, problem.of_state))
        require("copies.optimal", gap, "==", 0, "averaging the copies of each row preserves R*")


def verify_ranking(problem: Problem) -> Ranking:
    """Return the ranking of the averaged problem, whose highest levels earn the R* of `problem`."""
    averaged = average_copies(problem)
    verify_optimum_preserved(problem, averaged)
    ranking = rank_actions(averaged)
    if problem.gamma and ranking.levels:
        cite_lemmas("F26")
        avoidable = set(list_active_states(averaged)) - {
            *find_visited_states(averaged, problem.of_state, under_every_policy=True)
        }
        require("ranking.visited", sorted(avoidable), "==", [], "every policy visits every active state")
        adjacent = [(upper[0], lower[0]) for levels in ranking.levels for upper, lower in pairwise(levels)]
        differences = subtract_rows(build_action_value_map(averaged), adjacent)
        margin = min(ValueSet(averaged, problem.of_state).minimize_rows(differences))
        require("ranking.order", margin, ">", 0, "Q orders the levels in the same way under all policies")
    return ranking


def verify_separators(ranking: Ranking, separators: Sequence[Vector], level_count: int | None = None) -> None:
    """Verify hypothesis 1 of F15, for the cuts at the best `level_count` levels, by default all.

    `separators` has one vector for all choices of cuts, or one for each choice in lexicographic order.
    """
    cuts = [range(len(levels) - 1)[:level_count] for levels in ranking.levels]
    compute_margins = lru_cache(1)(ranking.compute_cut_margins)

    def require_separation(w: Vector, index: int, cut: int) -> None:
        margin, label = (
            compute_margins(w)[index][cut],
            format_pairs(ranking.problem, ranking.levels[index][cut][:1]),
        )
        require("escape.separator", margin, ">", 0, "w separates a level from those below it", action=label)

    if len(separators) == 1:
        for index, state_cuts in enumerate(cuts):
            for cut in state_cuts:
                require_separation(separators[0], index, cut)
        return
    separators = validate_length(separators, prod(map(len, cuts)), "separators")
    for w, choice in zip(separators, product(*cuts), strict=True):
        check_deadline()
        for index, cut in enumerate(choice):
            require_separation(w, index, cut)
