"""Hypothesis 1 of F15: for each choice of cuts, a direction that separates all of them."""

from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain, pairwise, product
from math import prod

from flint import fmpq

from pgproof.core.errors import Rejected
from pgproof.core.lemmas.policies import Policy
from pgproof.core.lemmas.ranking import Ranking, verify_ranking
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import Vector
from pgproof.provers.feature_differences import FeatureDifferences
from pgproof.provers.representation.conditions import shorten_direction
from pgproof.solvers.linear import solve_inequalities
from pgproof.solvers.rounding import to_primitive_vector

MAX_PAIRS_PER_ACTION = 20
"""Levels with more pairs of actions than this are separated one cut at a time, as there are few of them."""
MAX_CUT_CHOICES = 4096
"""With several states, this many choices of cuts can each have a separator of their own."""


def find_ranking(problem: Problem) -> Ranking | None:
    """Return the ranking of `problem`, or None if it has none that the checker accepts."""
    with suppress(Rejected):
        return verify_ranking(problem)
    return None


class SeparatorSearch:
    """A choice of cuts has, for each state of `ranking`, the index of the lowest level above the cut."""

    def __init__(self, ranking: Ranking) -> None:
        self.ranking, self._cuts = ranking, [range(len(levels) - 1) for levels in ranking.levels]
        self._compute_margins = lru_cache(1)(ranking.compute_cut_margins)
        self._separator_cache: dict[tuple[int, ...], Vector | None] = {}
        self._previous: Vector | None = None

    @cached_property
    def common_separator(self) -> Vector | None:
        """A direction that puts each level strictly above the next in every state, if one is found."""
        adjacent = [levels for state_levels in self.ranking.levels for levels in pairwise(state_levels)]
        if sum(len(upper) * len(lower) for upper, lower in adjacent) > MAX_PAIRS_PER_ACTION * len(
            self.ranking.ranks
        ):
            return None
        pairs = [pair for upper, lower in adjacent for pair in product(upper, lower)]
        rows, bounds = FeatureDifferences(self.ranking.problem, pairs), [1] * len(pairs)
        w = solve_inequalities(rows, bounds).point
        return None if w is None else shorten_direction(rows, bounds, w)

    def _solve_separator(self, choice: tuple[int, ...]) -> Vector | None:
        """Solve for w together with a threshold for each state."""
        X, rows = self.ranking.problem.X, []
        for index, (levels, cut) in enumerate(zip(self.ranking.levels, choice)):
            indicator = [fmpq(int(k == index)) for k in range(len(choice))]
            rows += [[*X[k], *indicator] for k in chain(*levels[: cut + 1])]
            rows += [[-x for x in (*X[k], *indicator)] for k in chain(*levels[cut + 1 :])]
        point = solve_inequalities(rows, [1] * len(rows)).point
        return None if point is None else to_primitive_vector(point[: -len(choice)])

    def find_separator(self, choice: tuple[int, ...]) -> Vector | None:
        """Return a separator of the cuts in `choice`. The previous one is reused if it applies."""
        if self.common_separator or (len(choice) > 1 and prod(map(len, self._cuts)) > MAX_CUT_CHOICES):
            return self.common_separator
        if choice not in self._separator_cache:
            w = self._previous
            if w is None or min(m[cut] for m, cut in zip(self._compute_margins(w), choice)) <= 0:
                w = self._solve_separator(choice)
            self._separator_cache[choice] = self._previous = w
        return self._separator_cache[choice]

    def find_policy_separator(self, policy: Policy) -> Vector | None:
        """Return a separator of the cuts just below `policy`, or just above it on a lowest level."""
        return self.find_separator(
            tuple(min(self.ranking.ranks[k], cuts[-1]) for k, cuts in zip(policy, self._cuts))
        )

    def find_all_separators(self) -> list[Vector] | None:
        """Return the witness's `separators`, or None if some choice of cuts has none."""
        if self.common_separator and len(self._cuts) > 1:
            return [self.common_separator]
        separators = []
        for choice in product(*self._cuts):
            if (w := self.find_separator(choice)) is None:
                return None
            separators.append(w)
        return separators
