"""The limit of one run: it converges, or it is trapped with a gap that stays positive."""

from dataclasses import dataclass
from typing import Any

from flint import arb, fmpq

from pgproof.core.conclusions.convergence import Convergence, FailingStarts, NonConvergence
from pgproof.core.conclusions.limit_behaviors import (
    LimitBehavior,
    PolicyEnclosure,
    UnattainableOptimum,
    format_bound,
    get_policy_values,
)
from pgproof.core.conclusions.phrases import format_number, format_run, format_time
from pgproof.core.conclusions.rates import round_up
from pgproof.core.model.claims import RateClaim, ReachesClaim, RunClaim


def format_non_convergence(claim: RunClaim) -> str:
    """Return the predicate that refutes `claim`."""
    if isinstance(claim, ReachesClaim):
        return f"never has a gap below {format_number(claim.gap)}"
    return "does not converge" + ", so it has no rate" * isinstance(claim, RateClaim)


@dataclass(frozen=True)
class ConvergentRun(Convergence):
    """The gap of the claim's run tends to 0."""

    limit_policy: PolicyEnclosure | None

    def format_statement(self, problem: Any, claim: RunClaim) -> str:
        return f"{format_run(problem, claim)} converges."

    def get_values(self, problem: Any, claim: RunClaim) -> dict[str, Any]:
        return get_policy_values(problem, self.limit_policy)


@dataclass(frozen=True)
class TrappedRun(NonConvergence):
    """The gap of `run` is at least `gap_lower_bound` after `time` steps, or from that time of the flow.

    `run` is the claim itself, or, if the claim is about every step size, may be its case of one step size.
    """

    run: RunClaim
    time: fmpq
    gap_lower_bound: fmpq
    behavior: LimitBehavior

    @property
    def failing_starts(self) -> FailingStarts:
        return "all" if isinstance(self.behavior, UnattainableOptimum) else "point"

    def format_statement(self, problem: Any, claim: RunClaim) -> str:
        run = self.run
        predicate = "never converges, and nor does its flow" if run.any_step else format_non_convergence(run)
        if not self.time:
            time_phrase = "from the start:"
        elif run.step is None:
            time_phrase = f"by time {format_bound(round_up(arb(self.time), 6))}: from then on"
        else:
            time_phrase = f"{format_time(run, self.time)}: from then on"
        return "Not every step size converges. " * (claim.any_step and not run.any_step) + (
            f"{format_run(problem, run)} {predicate}. It is trapped {time_phrase} the gap is at least "
            f"{format_bound(self.gap_lower_bound)}, and {self.behavior.format_clause(problem)}."
        )

    def get_values(self, problem: Any, claim: RunClaim) -> dict[str, Any]:
        values = self.behavior.get_values(problem)
        values |= {"least_gap": self.gap_lower_bound, "from_time": self.time * (self.run.step or 1)}
        return values | ({"step": self.run.step} if claim.any_step and not self.run.any_step else {})
