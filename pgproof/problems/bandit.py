"""The public Bandit class."""

from fractions import Fraction
from functools import cached_property
from typing import Any

from pgproof.core.model.bandit import BanditData
from pgproof.core.model.problem_format import validate_feature_size
from pgproof.core.numerics.rationals import to_fraction
from pgproof.problems.ambiguity import check_indexes
from pgproof.problems.base import PublicProblem
from pgproof.problems.coercion import coerce_list, is_dataframe
from pgproof.problems.decoder import InputDecoder


class Bandit(PublicProblem, BanditData):
    """K actions with the policy π_a ∝ reference[a]·exp(features[a]·θ). The aim is to maximize π·rewards."""

    def __init__(self, features: Any, rewards: Any, labels: Any = None, reference: Any = None) -> None:
        check_indexes(features=features, rewards=rewards, labels=labels, reference=reference)
        if len(shape := getattr(features, "shape", ())) == 2:
            validate_feature_size(*shape)
        if tuple(getattr(rewards, "shape", ()))[1:] == (1,):
            rewards = [row[0] for row in coerce_list(rewards, "rewards")]
        self._assign_data(InputDecoder().decode_bandit(features, rewards, labels, reference), ())
        if is_dataframe(features):
            self.feature_names = tuple(map(str, features.columns))

    @cached_property
    def features(self) -> tuple[tuple[Fraction, ...], ...]:
        return tuple(tuple(map(to_fraction, row)) for row in self.X)

    @cached_property
    def rewards(self) -> tuple[Fraction, ...]:
        return tuple(map(to_fraction, self.r))

    def _format_size(self) -> str:
        return f"{self.K} actions and {self.d} features"

    def __repr__(self) -> str:
        return self._format_call("features", "rewards")
