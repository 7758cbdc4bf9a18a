"""A problem: an environment and a parametrization of its policies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

from pgproof.core.model.environment import Environment
from pgproof.core.model.parametrization import LogLinear, Tabular
from pgproof.core.numerics.rationals import Vector

type Family = Literal["bandit", "tabular", "log-linear"]
"""The class of a problem, by which rules state their scope.

- bandit: a bandit with no reference weights.
- tabular: an MDP with one logit for each state-action pair.
- log-linear: a bandit with reference weights, a contextual bandit, or an MDP with features.
"""


@dataclass(eq=False, repr=False)
class Problem(Environment, ABC):
    """An exact problem. Two are equal when their numbers are; labels do not count."""

    parametrization: Tabular | LogLinear

    @property
    def family(self) -> Family:
        return "tabular" if isinstance(self.parametrization, Tabular) else "log-linear"

    @property
    @abstractmethod
    def family_title(self) -> str:
        """The kind of problem in a message, such as `a bandit`."""

    @property
    def log_linear(self) -> LogLinear:
        """The parametrization of a problem with features."""
        if isinstance(self.parametrization, Tabular):
            raise AttributeError("a tabular MDP has no features")
        return self.parametrization

    @cached_property
    def X(self) -> tuple[Vector, ...]:
        """A row of features for each pair."""
        return self.log_linear.X

    @cached_property
    def d(self) -> int:
        return self.log_linear.d

    @property
    def reference(self) -> Vector | None:
        """The reference weights ρ over pairs, or None for ρ = 1."""
        return None if isinstance(self.parametrization, Tabular) else self.parametrization.reference

    def restrict_to_pairs(self, pairs: Sequence[int]) -> Self:
        restriction = super().restrict_to_pairs(pairs)
        restriction.parametrization = self.parametrization.select_pairs(pairs)
        return restriction

    @abstractmethod
    def as_dict(self) -> dict[str, Any]:
        """Return the JSON object of the problem, as in a problem file and in a certificate."""

    def _get_numbers(self) -> tuple[object, ...]:
        return self.r, self.parametrization, self.gamma, self.mu, tuple(self.pairs), tuple(self.P)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and self._get_numbers() == other._get_numbers()

    def __hash__(self) -> int:
        return hash(self._get_numbers()[:4])
