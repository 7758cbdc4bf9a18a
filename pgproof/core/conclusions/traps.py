"""Conclusions that a method fails to converge from an open set of starts, or from all of them."""

from dataclasses import dataclass
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.actions import describe_failing_start, export_pairs, export_policy, format_pairs
from pgproof.core.conclusions.convergence import NonConvergence
from pgproof.core.conclusions.phrases import format_method, join_truncated
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import Vector

ORDINAL_SENTENCE = "The same holds for every reward vector in the same order."


@dataclass(frozen=True)
class OutOfReach(NonConvergence):
    """Every optimal row is a convex combination of the `responsible` suboptimal rows."""

    failing_starts = "all"

    gap_lower_bound: fmpq
    responsible: tuple[int, ...]

    def format_statement(self, problem: BanditData, claim: RunClaim) -> str:
        optimal, responsible = (
            join_truncated(problem.labels[a] for a in actions)
            for actions in (problem.levels[0], self.responsible)
        )
        return (
            f"No method converges from any start, with any step: every optimal row ({optimal}) "
            f"is an average of suboptimal rows ({responsible}). {ORDINAL_SENTENCE}"
        )

    def get_values(self, problem: BanditData, claim: RunClaim) -> dict[str, Any]:
        values = {"least_gap": self.gap_lower_bound, "responsible": list(self.responsible)}
        return values | describe_failing_start(problem, claim)


@dataclass(frozen=True)
class UnattainableOptimum(NonConvergence):
    """No θ makes an optimal policy greedy. The `optimal` pairs conflict with the `responsible` ones."""

    failing_starts = "all"

    gap_lower_bound: fmpq
    optimal: tuple[int, ...]
    responsible: tuple[int, ...]

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        return (
            "No method converges from any start, with any step: the features cannot express an optimal "
            f"policy. No θ prefers the optimal {format_pairs(problem, self.optimal)} to "
            f"{format_pairs(problem, self.responsible)} as such a policy requires."
        )

    def get_values(self, problem: Problem, claim: RunClaim) -> dict[str, Any]:
        return {
            "least_gap": self.gap_lower_bound,
            "optimal": export_pairs(problem, self.optimal),
            "responsible": export_pairs(problem, self.responsible),
        } | describe_failing_start(problem, claim)


@dataclass(frozen=True)
class PolicyTrap(NonConvergence):
    """From an open set of starts, θ diverges along `direction` and tends to the suboptimal `policy`."""

    failing_starts = "open set"

    policy: tuple[int, ...]
    """A pair in each state whose action matters. Its copies share its mass."""
    limit_gap: fmpq
    responsible: tuple[int, ...]
    """The pairs that determine the direction."""
    direction: Vector

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        blocks = ((i, problem.of_state[problem.pairs[i][0]]) for i in self.policy)
        copies = (k for i, block in blocks for k in block if problem.X[k] == problem.X[i])
        return (
            f"{format_method(problem, claim)} does not converge from every start: for each step size, and "
            f"for the flow, an open set of starts stays on {format_pairs(problem, copies)} for ever."
        )

    def get_values(self, problem: Problem, claim: RunClaim) -> dict[str, Any]:
        return {
            "stuck_on": export_policy(problem, self.policy),
            "limit_gap": self.limit_gap,
            "responsible": export_pairs(problem, self.responsible),
            "direction": self.direction,
        }


@dataclass(frozen=True)
class MarginTrap(PolicyTrap):
    """A trap of PG, in which θ ≈ `direction`·log t. The responsible pairs are worse than the policy's."""

    is_ordinal: bool
    """Whether the proof uses only the order of the rewards in each state."""

    @property
    def action(self) -> int:
        """The trapping action of a bandit."""
        return self.policy[0]

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        return super().format_statement(problem, claim) + f" {ORDINAL_SENTENCE}" * self.is_ordinal
