"""The limit of least-squares NPG on a bandit, from one start."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.convergence import Convergence, NonConvergence
from pgproof.core.conclusions.every_start import describe_leaders
from pgproof.core.conclusions.limit_behaviors import PolicyEnclosure, format_concentration, get_policy_values
from pgproof.core.conclusions.limits import format_non_convergence
from pgproof.core.conclusions.phrases import format_run
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.kernel.rule import Conclusion
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ReachesClaim, RunClaim


@dataclass(frozen=True)
class NpgRunConvergence(Convergence):
    """Every maximiser of the fit is optimal. `exponent` is 0 if every action is optimal."""

    argmax_actions: Sequence[int]
    exponent: fmpq
    limit_policy: PolicyEnclosure

    def format_statement(self, problem: BanditData, claim: RunClaim) -> str:
        return f"{format_run(problem, claim)} converges."

    def get_values(self, problem: BanditData, claim: RunClaim) -> dict[str, Any]:
        values = {"leaders": list(self.argmax_actions)} | get_policy_values(problem, self.limit_policy)
        return values | ({"exponent": self.exponent} if self.exponent else {})


@dataclass(frozen=True)
class NpgRunNonConvergence(NonConvergence):
    """Some maximiser of the fit is suboptimal."""

    failing_starts = "all"

    argmax_actions: Sequence[int]
    limit_gap: fmpq | Interval
    limit_policy: PolicyEnclosure

    def format_statement(self, problem: BanditData, claim: RunClaim) -> str:
        clause = format_concentration(problem, self.argmax_actions)
        return f"{format_run(problem, claim)} {format_non_convergence(claim)}: {clause}."

    def get_values(self, problem: BanditData, claim: RunClaim) -> dict[str, Any]:
        values = describe_leaders(problem, self.argmax_actions) | {"limit_gap": self.limit_gap}
        return values | get_policy_values(problem, self.limit_policy)


@dataclass(frozen=True)
class NoCrossing(Conclusion):
    """The gap is never below the threshold."""

    verdict = "refuted"

    def format_statement(self, problem: BanditData, claim: ReachesClaim) -> str:
        return f"{format_run(problem, claim)} {format_non_convergence(claim)}."
