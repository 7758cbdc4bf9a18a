"""Conclusions that hold for all starts and all step sizes of a method on a problem with features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.actions import describe_failing_start, export_pairs, export_policy, format_pairs
from pgproof.core.conclusions.convergence import Convergence, NonConvergence
from pgproof.core.conclusions.phrases import format_method, format_number
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem

ANY_STEP = "with any step size or as a flow"


def describe_leaders(problem: Problem, leaders: Sequence[int]) -> dict[str, Any]:
    """Return `leaders`, and `stuck_on` if they are copies of the pairs of one suboptimal policy."""
    first = {problem.pairs[k][0]: k for k in reversed(leaders)}
    policy, X, r = first.values(), problem.X, problem.r
    are_copies = all((X[k], r[k]) == (X[i := first[problem.pairs[k][0]]], r[i]) for k in leaders)
    is_stuck = are_copies and any(r[i] < r[k] for s, i in first.items() for k in problem.of_state[s])
    limit = {"stuck_on": export_policy(problem, policy)} if is_stuck else {}
    return {"leaders": export_pairs(problem, leaders)} | limit


@dataclass(frozen=True)
class NpgConvergence(Convergence):
    """All `maximizers` of the fit r̂ are optimal. `exponent` is None if no action is suboptimal."""

    maximizers: tuple[int, ...]
    exponent: fmpq | None

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        statement = f"{format_method(problem, claim)} converges from every start, {ANY_STEP}"
        if self.exponent is None:
            return f"{statement}: {'all rewards are equal' if problem.S == 1 else 'every policy is optimal'}."
        rate = f"exp(−ct) with c = {format_number(self.exponent)} and t = step × steps"
        return f"{statement}, and its gap is of exact order {rate}."

    def get_values(self, problem: Problem, claim: RunClaim) -> dict[str, Any]:
        rate = {} if self.exponent is None else {"exponent": self.exponent}
        return {"leaders": export_pairs(problem, self.maximizers)} | rate


@dataclass(frozen=True)
class NpgNonConvergence(NonConvergence):
    """The `maximizers` of the fit r̂ include the pair `suboptimal_action`."""

    failing_starts = "all"

    maximizers: tuple[int, ...]
    suboptimal_action: int

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        return (
            f"{format_method(problem, claim)} converges from no start, {ANY_STEP}: the fit r̂ of the rewards "
            f"is largest at {format_pairs(problem, self.maximizers)}, so the suboptimal "
            f"{format_pairs(problem, [self.suboptimal_action])} keeps mass."
        )

    def get_values(self, problem: Problem, claim: RunClaim) -> dict[str, Any]:
        return describe_leaders(problem, self.maximizers) | describe_failing_start(problem, claim)


@dataclass(frozen=True)
class OrthogonalFeatures(Convergence):
    """The rows are orthogonal and of one length, as one-hot features are."""

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        scope = "" if problem.S == 1 else "in the states whose action affects the reward, "
        return (
            f"PG converges from every start, {ANY_STEP}: {scope}the rows are orthogonal and of one length, "
            "so its policies are those of tabular PG."
        )


@dataclass(frozen=True)
class ExactFit(Convergence):
    """The features represent every Q, up to a constant in each reachable state."""

    is_averaged: bool
    """Whether that is the Q of the averaged problem, which differs from the original."""

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        scope = "after averaging the actions with equal rows, " * self.is_averaged
        return (
            f"{format_method(problem, claim)} converges from every start, {ANY_STEP}: {scope}the features "
            "fit the action values exactly, up to a constant in each reachable state, so its policies there "
            "are those of tabular NPG."
        )


@dataclass(frozen=True)
class Elimination(Convergence):
    """The mass of every action that could lower the reward tends to 0."""

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        return (
            f"{format_method(problem, claim)} converges from every start, {ANY_STEP}: in the states that it "
            "keeps visiting, the odds of each suboptimal action against another action fall exponentially."
        )


@dataclass(frozen=True)
class RepellingOptimum(NonConvergence):
    """On a convergent run, the `responsible` pairs would take all mass from the `optimal` ones."""

    failing_starts = "all"

    optimal: tuple[int, ...]
    responsible: tuple[int, ...]

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        return (
            f"{format_method(problem, claim)} converges from no start, {ANY_STEP}: on a convergent run, "
            f"the fit of Q would move mass from the optimal {format_pairs(problem, self.optimal)} to "
            f"{format_pairs(problem, self.responsible)}."
        )

    def get_values(self, problem: Problem, claim: RunClaim) -> dict[str, Any]:
        values = {
            "optimal": export_pairs(problem, self.optimal),
            "responsible": export_pairs(problem, self.responsible),
        }
        return values | describe_failing_start(problem, claim)
