"""Conclusions about PG where the features have one effective dimension."""

from dataclasses import dataclass
from typing import Any, Literal

from flint import fmpq

from pgproof.core.conclusions.convergence import Convergence, FailingStarts, NonConvergence
from pgproof.core.conclusions.phrases import format_number
from pgproof.core.model.claims import ConvergesClaim


@dataclass(frozen=True)
class LineConvergence(Convergence):
    """Each run that does not start at a minimum of the reward moves to an optimal end of the line."""

    has_minimum: bool

    def format_statement(self, problem: Any, claim: ConvergesClaim) -> str:
        if self.has_minimum:
            return (
                "PG converges from almost every start, as a flow and with any step size: only the one policy "
                "at which the gradient is 0, the minimum of the reward, never moves."
            )
        return "PG converges from every start, as a flow and with any step size."


@dataclass(frozen=True)
class LineFailure(NonConvergence):
    """PG fails for the given `reason`. `limit_gap` is the gap at a suboptimal end of the line."""

    reason: Literal["end", "stationary point", "attractor"]
    failing_set: FailingStarts
    limit_gap: fmpq | None = None

    @property
    def failing_starts(self) -> FailingStarts:
        return self.failing_set

    def format_statement(self, problem: Any, claim: ConvergesClaim) -> str:
        first_sentence = "PG does not converge from every start"
        if self.limit_gap is not None:
            starts = "each start" if self.failing_set == "all" else "an open set of starts"
            return (
                f"{first_sentence}: as a flow and with any step size, the gap tends to "
                f"{format_number(self.limit_gap)} from {starts}."
            )
        if self.reason == "stationary point":
            return f"{first_sentence}, as a flow or with any step size: the gradient is 0 at a finite θ."
        run = "as a flow" if claim.step is None else f"with step {format_number(claim.step)}"
        return (
            f"{first_sentence}: {run}, an open set of starts tends to a finite θ at which the gradient is 0."
        )

    def get_values(self, problem: Any, claim: ConvergesClaim) -> dict[str, Any]:
        return {} if self.limit_gap is None else {"limit_gap": self.limit_gap}
