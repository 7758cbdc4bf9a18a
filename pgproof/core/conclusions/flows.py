"""What the rules conclude about a natural gradient flow on a tabular MDP."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from flint import arb, fmpq

from pgproof.core.conclusions.convergence import Convergence, FailingStarts, NonConvergence
from pgproof.core.conclusions.phrases import format_number, format_run
from pgproof.core.conclusions.rates import RateBounds, format_decimal
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.kernel.rule import Conclusion, Verdict
from pgproof.core.model.claims import RateClaim, ReachesClaim, RunClaim, StateClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.numerics.rationals import Vector

MAX_EXPONENT_LENGTH = 12
"""A statement refers to a longer exponent by the name of its value."""

_ZERO = Interval(fmpq(0), fmpq(0))


@dataclass(frozen=True)
class FlowState(Conclusion):
    """Enclosures at the claim's time. `policy` runs over pairs, and `gap` is the result of `enclose_gap`."""

    verdict = "proved"
    policy: tuple[Interval, ...]
    gap: Mapping[str, Interval]

    def format_statement(self, problem: MDPData, claim: StateClaim) -> str:
        time = format_number(claim.until)
        return f"{format_run(problem, claim)} has, at time {time}, the policy and the gap that are enclosed."

    def get_values(self, problem: MDPData, claim: StateClaim) -> dict[str, Any]:
        return {"policy": problem.build_table(self.policy, _ZERO), **self.gap}


@dataclass(frozen=True)
class FlowCrossing(Conclusion):
    """`time` encloses the infimum of the times at which the gap is below the claim's threshold."""

    verdict = "proved"
    time: Interval

    def format_statement(self, problem: MDPData, claim: ReachesClaim) -> str:
        time_phrase = "from the start" if self.time.upper == 0 else "first at the time that is enclosed"
        run, threshold = format_run(problem, claim), format_number(claim.gap)
        return f"{run} has a gap below {threshold} {time_phrase}, and never rises above it again."

    def get_values(self, problem: MDPData, claim: ReachesClaim) -> dict[str, Any]:
        return {"time": self.time}


@dataclass(frozen=True)
class BregmanBound:
    """gap ≤ D/t for all t > 0. `divergence` encloses D = D(η*, η₀), which is at most `rounded_divergence`."""

    divergence: Interval
    rounded_divergence: fmpq

    def format_sentence(self, claim: RunClaim) -> str:
        decay = " and D(η*, η_t) ≤ D·exp(−λt)" if claim.regularize else ""
        size = format_decimal(self.rounded_divergence)
        return f"The Bregman bound is gap ≤ D/t{decay} for all t > 0, with D = D(η*, η₀) ≤ {size}."

    def get_values(self) -> dict[str, Any]:
        return {"bregman": self.divergence}


@dataclass(frozen=True)
class GrowingBregmanBound:
    """gap ≤ (constant + growth·f(t))/t for all t ≥ 1, where f is log t at σ = 2 and t^(σ−2) above."""

    sigma: fmpq
    constant: fmpq
    growth: fmpq

    def format_sentence(self, claim: RunClaim) -> str:
        function = "log t" if self.sigma == 2 else f"t^({self.sigma - 2})"
        numerator = f"{format_decimal(self.constant)} + {format_decimal(self.growth)}·{function}"
        return f"The Bregman bound is gap ≤ ({numerator})/t for all t ≥ 1."

    def get_values(self) -> dict[str, Any]:
        return {"bregman_growing": {"constant": self.constant, "growth": self.growth}}


@dataclass(frozen=True)
class FlowConvergence(Convergence):
    """The flow exists for all time, and its objective increases to the maximum."""

    bregman: BregmanBound | GrowingBregmanBound | None = None

    def format_statement(self, problem: MDPData, claim: RunClaim) -> str:
        starts = "" if claim.policy else " (every policy that gives each action more than 0)"
        objective = "regularised reward" if claim.regularize else "reward"
        run = format_run(problem, claim)
        text = f"{run}{starts} exists for all time, and its {objective} rises to the maximum."
        return f"{text} {self.bregman.format_sentence(claim)}" if self.bregman else text

    def get_values(self, problem: MDPData, claim: RunClaim) -> dict[str, Any]:
        return self.bregman.get_values() if self.bregman else {}


@dataclass(frozen=True)
class FlowRate(Convergence):
    """Two-sided bounds with the sharp `exponent`. `constant` may also have `log_constant`."""

    exponent: fmpq
    bounds: RateBounds
    constant: Mapping[str, Interval]
    limit_policy: tuple[Interval, ...]
    bregman: BregmanBound | GrowingBregmanBound

    def format_statement(self, problem: MDPData, claim: RateClaim) -> str:
        symbol, definition = format_number(self.exponent), ""
        if len(symbol) > MAX_EXPONENT_LENGTH:
            symbol, definition = "exponent", f", where exponent ≈ {arb(self.exponent).str(6, radius=False)}"
        decay = f"exp(−{symbol}·t)" if self.bounds.upper.shift is None else f"t^(−{symbol})"
        return (
            f"{format_run(problem, claim)} has {self.bounds.format_inequality(claim, symbol)}, and "
            f"gap ~ constant·{decay}{definition}. {self.bregman.format_sentence(claim)}"
        )

    def get_values(self, problem: MDPData, claim: RateClaim) -> dict[str, Any]:
        values = self.bounds.get_values(exponent=self.exponent, **self.constant) | self.bregman.get_values()
        return values | {"limit_policy": problem.build_table(self.limit_policy, _ZERO)}


@dataclass(frozen=True)
class BoundaryHit(Conclusion):
    """The flow ends on the boundary at `time`. `gap` encloses its last gap, and is empty if that is unknown.

    `is_optimal` is None unless the last gap is proved to be 0 or to be positive. `start` is the starting
    policy over pairs, if the claim is about every start.
    """

    time: Interval
    gap: Mapping[str, Interval]
    is_optimal: bool | None
    start: Vector | None

    verdict: ClassVar[Verdict] = "proved"

    def format_statement(self, problem: MDPData, claim: RunClaim) -> str:
        run = format_run(problem, replace(claim, policy=self.start or claim.policy))
        suffixes = {
            True: " Its reward tends to the maximum as it does so.",
            False: " It stops short of the maximum, by the gap that is enclosed.",
            None: "",
        }
        suffix = suffixes[self.is_optimal]
        return f"{run} meets the boundary of the polytope, and ends, at the time that is enclosed.{suffix}"

    def get_values(self, problem: MDPData, claim: RunClaim) -> dict[str, Any]:
        kind = {"kind": "finite-time"} if isinstance(claim, RateClaim) else {}
        start = {"start": problem.build_table(self.start, fmpq(0))} if self.start else {}
        return {**kind, **start, "time": self.time, **self.gap}


class OptimalBoundaryHit(BoundaryHit, Convergence):
    """The gap tends to 0 as the flow ends."""


class SuboptimalBoundaryHit(NonConvergence, BoundaryHit):
    """The last gap is positive, and above the threshold of a `reaches` claim."""

    @property
    def failing_starts(self) -> FailingStarts:
        return "point"

    def format_statement(self, problem: MDPData, claim: RunClaim) -> str:
        text = super().format_statement(problem, claim)
        if isinstance(claim, ReachesClaim):
            return f"{text} So its gap is never below {format_number(claim.gap)}."
        return f"Not every start converges; `start` is one that does not. {text}" if self.start else text
