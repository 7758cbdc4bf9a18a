"""Conclusions from the rays along which PG can stay on a plateau."""

from dataclasses import dataclass
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.convergence import NonConvergence
from pgproof.core.conclusions.escape import Escape
from pgproof.core.conclusions.phrases import format_number, join_truncated
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim, RunClaim
from pgproof.core.numerics.rationals import Vector


@dataclass(frozen=True)
class RayEscape(Escape):
    """PG converges from every start or, if `has_null_set`, from all but a set of measure 0."""

    max_step: fmpq
    has_null_set: bool

    def format_statement(self, problem: Any, claim: RunClaim) -> str:
        example = "" if claim.step is None else f", such as {format_number(claim.step)}"
        return (
            f"PG converges from {'almost ' * self.has_null_set}every start, as a flow and with every step "
            f"size below {format_number(self.max_step)}{example}."
        )


@dataclass(frozen=True)
class RayTrap(NonConvergence):
    """From some start, PG follows θ ≈ `direction`·log t to `action` and its copies."""

    failing_starts = "point"

    action: int
    direction: Vector

    def format_statement(self, problem: BanditData, claim: ConvergesClaim) -> str:
        copies = (label for label, row in zip(problem.labels, problem.X) if row == problem.X[self.action])
        return (
            "PG does not converge from every start: for each step size, and for the flow, at least one start "
            f"stays on {join_truncated(copies)} for ever."
        )

    def get_values(self, problem: BanditData, claim: ConvergesClaim) -> dict[str, Any]:
        return {"stuck_on": self.action, "direction": self.direction}
