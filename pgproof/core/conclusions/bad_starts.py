"""Explicit starts from which PG does not converge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.convergence import FailingStarts, NonConvergence
from pgproof.core.conclusions.limit_behaviors import ConstantRun, LimitBehavior
from pgproof.core.conclusions.phrases import format_number
from pgproof.core.conclusions.traps import MarginTrap
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.numerics.rationals import Vector


@dataclass(frozen=True)
class BadStart(NonConvergence):
    """From `start` the flow is trapped, and so is PG with each step up to `max_step`, or any if None."""

    start: Vector
    max_step: fmpq | None
    behavior: LimitBehavior
    margin_trap: MarginTrap | None

    @property
    def failing_starts(self) -> FailingStarts:
        """The hypotheses of a cone that depend on the start are strict, so they hold near it too."""
        return "point" if isinstance(self.behavior, ConstantRun) else "open set"

    def format_statement(self, problem: BanditData, claim: ConvergesClaim) -> str:
        first_sentence = "PG does not converge from every start."
        if self.margin_trap:
            first_sentence = self.margin_trap.format_statement(problem, claim)
        steps = "size" if self.max_step is None else f"up to {format_number(self.max_step)}"
        clause = self.behavior.format_clause(problem)
        return f"{first_sentence} From this start, as a flow and with every step {steps}, {clause}."

    def get_values(self, problem: BanditData, claim: ConvergesClaim) -> dict[str, Any]:
        values = self.margin_trap.get_values(problem, claim) if self.margin_trap else {}
        return values | self.behavior.get_values(problem) | {"start": self.start}


@dataclass(frozen=True)
class StationaryPoint(NonConvergence):
    """The gradient is 0 at some point of `box`."""

    failing_starts = "point"

    box: Sequence[Interval]

    def format_statement(self, problem: BanditData, claim: ConvergesClaim) -> str:
        return (
            "PG does not converge from every start, with any step size or as a flow: the gradient is 0 at a "
            "point of this box, and a run from there never moves."
        )

    def get_values(self, problem: BanditData, claim: ConvergesClaim) -> dict[str, Any]:
        return {"stationary_point": list(self.box)}
