"""Conclusions about one run over a finite time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.phrases import format_number, format_run, format_time
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.kernel.rule import Conclusion
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ReachesClaim, StateClaim


def arrange_policy(problem: Any, policy: tuple[Interval, ...]) -> list[Any]:
    """Return a vector over pairs as a result reports it: a list on a bandit, and otherwise an S × A table."""
    zero = Interval(fmpq(0), fmpq(0))
    return list(policy if isinstance(problem, BanditData) else problem.build_table(policy, zero))


@dataclass(frozen=True, kw_only=True)
class RunState(Conclusion):
    """Enclosures of the run at the claim's step or time."""

    verdict = "proved"

    policy: tuple[Interval, ...]
    """A vector over state-action pairs."""
    scalars: Mapping[str, Interval]
    """`gap`, `log_gap` and `objective`, where they are reported."""
    theta: tuple[Interval, ...] | None = None

    def format_statement(self, problem: Any, claim: StateClaim) -> str:
        return f"{format_run(problem, claim)} is inside these enclosures {format_time(claim, claim.until)}."

    def get_values(self, problem: Any, claim: StateClaim) -> dict[str, Any]:
        return ({} if self.theta is None else {"theta": list(self.theta)}) | {
            "policy": arrange_policy(problem, self.policy),
            **self.scalars,
        }


@dataclass(frozen=True)
class FirstCrossing(Conclusion):
    """The gap is first below the threshold at a time in [earliest, latest]. For steps the two are equal."""

    verdict = "proved"

    earliest: fmpq
    latest: fmpq

    def format_statement(self, problem: Any, claim: ReachesClaim) -> str:
        time = "at this time" if claim.step is None else format_time(claim, self.earliest)
        return f"{format_run(problem, claim)} first has a gap below {format_number(claim.gap)} {time}."

    def get_values(self, problem: Any, claim: ReachesClaim) -> dict[str, Any]:
        if claim.step is None:
            return {"time": Interval(self.earliest, self.latest)}
        return {"steps": self.earliest.p}
