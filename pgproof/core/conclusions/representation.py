"""Conclusions about how well the features represent the rewards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.actions import export_pairs, format_pairs
from pgproof.core.conclusions.phrases import format_number
from pgproof.core.kernel.rule import Conclusion
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import Claim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import Vector


class _FieldValues(Conclusion):
    """A conclusion whose values are its fields."""

    def get_values(self, problem: Problem, claim: Claim) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Projection(_FieldValues):
    verdict = "proved"

    error_squared: fmpq
    weights: Vector
    projection: Vector

    def format_statement(self, problem: Problem, claim: Claim) -> str:
        error = format_number(self.error_squared)
        return f"The least-squares fit r̂ = Xw of the rewards has the squared error {error}."

    def get_values(self, problem: Problem, claim: Claim) -> dict[str, Any]:
        table = (
            {} if isinstance(problem, BanditData) else {"projection": problem.build_table(self.projection)}
        )
        return super().get_values(problem, claim) | table


@dataclass(frozen=True)
class OrderPreserved(_FieldValues):
    verdict = "proved"

    w: Vector

    def format_statement(self, problem: Problem, claim: Claim) -> str:
        scope = "" if problem.S == 1 else " of every context"
        return f"Condition (i) holds: some Xw orders the actions{scope} as r does."


@dataclass(frozen=True)
class OrderConflict(_FieldValues):
    verdict = "refuted"

    actions: Sequence[int]
    farkas: Sequence[tuple[int, int, fmpq]]

    def format_statement(self, problem: Problem, claim: Claim) -> str:
        return f"Condition (i) fails: no Xw orders {format_pairs(problem, self.actions)} as r does."

    def get_values(self, problem: Problem, claim: Claim) -> dict[str, Any]:
        farkas = [(*export_pairs(problem, (a, b)), weight) for a, b, weight in self.farkas]
        return {"actions": export_pairs(problem, self.actions), "farkas": farkas}


@dataclass(frozen=True)
class FeatureCondition(_FieldValues):
    verdict = "proved"

    def format_statement(self, problem: Problem, claim: Claim) -> str:
        return "Condition (ii) holds: (x_i − x_j)·(x_* − x_j) ≥ 0 whenever * is optimal and r* > r_i > r_j."


@dataclass(frozen=True)
class FeatureConflict(_FieldValues):
    verdict = "refuted"

    actions: Sequence[int]
    product: fmpq

    def format_statement(self, problem: Problem, claim: Claim) -> str:
        optimal, intermediate, worse = (problem.actions[a] for a in self.actions)
        return (
            f"Condition (ii) fails: (x_i − x_j)·(x_* − x_j) = {format_number(self.product)} "
            f"for * = {optimal}, i = {intermediate} and j = {worse}."
        )


@dataclass(frozen=True)
class SpeculatedCondition(_FieldValues):
    verdict = "proved"

    pairs: Sequence[tuple[int, int]]

    def format_statement(self, problem: Problem, claim: Claim) -> str:
        return (
            "The speculated condition holds: each suboptimal i has a better k with "
            "(x_i − x_j)·(x_k − x_j) ≥ 0 for every worse j."
        )


@dataclass(frozen=True)
class SpeculatedConflict(_FieldValues):
    verdict = "refuted"

    action: int
    pairs: Sequence[tuple[int, int]]

    def format_statement(self, problem: Problem, claim: Claim) -> str:
        return (
            f"The speculated condition fails at i = {problem.actions[self.action]}: each better k has a "
            "worse j with (x_i − x_j)·(x_k − x_j) < 0."
        )
