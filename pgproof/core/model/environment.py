"""The finite discounted Markov decision process, exact and sparse."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from operator import itemgetter
from typing import Any, Self

from flint import fmpq

from pgproof.core.numerics.rationals import Vector

type Sparse = tuple[tuple[int, fmpq], ...]
"""A distribution as its pairs (index, probability) of positive probability, by increasing index."""


def to_dense(row: Sparse, size: int) -> Vector:
    entries = [fmpq(0)] * size
    for index, probability in row:
        entries[index] = probability
    return tuple(entries)


def build_self_loops(pairs: Sequence[tuple[int, int]]) -> list[Sparse]:
    """Return transitions in which each of the sorted `pairs` (s, a) leads to s."""
    loops = [((s, fmpq(1)),) for s in range(pairs[-1][0] + 1)]
    return [loops[s] for s, _ in pairs]


def build_default_labels(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{k + 1}" for k in range(count))


@dataclass(eq=False, repr=False)
class Environment:
    """S states with up to A actions each. The reward of a policy is R = (1−γ)·μ·V.

    The available state-action pairs are sorted by state, then action, and every state has one. Pair k is
    `pairs[k]`, with the reward `r[k]` and the successors `P[k]`. A policy, an action value or a frequency is
    a vector over pairs. A bandit has one state, and a contextual bandit has γ = 0 and self-loops.
    """

    states: tuple[str, ...]
    actions: tuple[str, ...]
    pairs: list[tuple[int, int]]
    P: list[Sparse]
    r: Vector
    gamma: fmpq
    mu: Vector

    @cached_property
    def S(self) -> int:
        return len(self.states)

    @cached_property
    def A(self) -> int:
        return len(self.actions)

    @cached_property
    def of_state(self) -> list[range]:
        """For each state, the range of the indices of its pairs."""
        pair_counts = Counter(map(itemgetter(0), self.pairs)).values()
        return list(starmap(range, pairwise(accumulate(pair_counts, initial=0))))

    def restrict_to_pairs(self, pairs: Sequence[int]) -> Self:
        """Return the restriction to `pairs`, in increasing order, and to their states, which hold all of μ.

        No pair may lead outside those states unless γ = 0, where successors play no role and become loops.
        """
        index = {s: n for n, s in enumerate(dict.fromkeys(self.pairs[k][0] for k in pairs))}
        restriction = copy(self)
        restriction.states, restriction.mu = (
            tuple(self.states[s] for s in index),
            tuple(self.mu[s] for s in index),
        )
        restriction.pairs = [(index[s], a) for s, a in map(self.pairs.__getitem__, pairs)]
        restriction.P, restriction.r = [self.P[k] for k in pairs], tuple(self.r[k] for k in pairs)
        if restriction.S < self.S and self.gamma:
            restriction.P = [tuple((index[t], p) for t, p in row) for row in restriction.P]
        elif restriction.S < self.S:
            restriction.P = build_self_loops(restriction.pairs)
        return restriction

    def build_table(self, entries: Iterable[Any], missing: Any = None) -> list[list[Any]]:
        """Return a vector over pairs as an S × A table, with `missing` at the unavailable actions."""
        rows = [[missing] * self.A for _ in range(self.S)]
        for (s, a), entry in zip(self.pairs, entries, strict=True):
            rows[s][a] = entry
        return rows

    def __getstate__(self) -> dict[str, Any]:
        """Omit cached properties from a copy or a pickle, so that they are recomputed."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
