"""Convergence from every start because the method leaves each plateau, or because there is none."""

from dataclasses import dataclass, field
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.convergence import Convergence
from pgproof.core.conclusions.phrases import format_method, format_number
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem


@dataclass(frozen=True)
class ConstantReward(Convergence):
    """The gap is 0 at every θ."""

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        cause = "All rewards are equal" if problem.S == 1 else "Every policy is optimal"
        return f"{cause}, so {format_method(problem, claim)} converges from every start, with any step."


@dataclass(frozen=True)
class Escape(Convergence):
    """The method converges from every start as a flow and, unless `max_step` is None, with steps below it."""

    max_step: fmpq | None
    is_ordinal: bool = field(default=False, kw_only=True)
    """Whether the proof uses only the order of the rewards in each state."""

    def format_statement(self, problem: Problem, claim: RunClaim) -> str:
        statement = f"{format_method(problem, claim)} converges from every start, as a flow"
        if self.max_step is not None:
            statement += f" and with every step size below {format_number(self.max_step)}"
        if claim.step is not None:
            statement += f", such as {format_number(claim.step)}"
        if not self.is_ordinal:
            return f"{statement}."
        bound = "bound 16/(RD²)" if problem.S == 1 else "bound"
        scope = f"every reward vector in the same order, with its own {bound} on the step"
        return f"{statement}. So it does for {scope}."

    def get_values(self, problem: Problem, claim: RunClaim) -> dict[str, Any]:
        return {} if self.max_step is None else {"max_step": self.max_step}
