"""What is proved about a run as time tends to infinity, as a clause of a statement and as values."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb, fmpq

from pgproof.core.conclusions.phrases import format_number, join_truncated
from pgproof.core.conclusions.rates import format_decimal
from pgproof.core.kernel.enclosures import Interval, round_outward
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import DEFAULT_DIGITS
from pgproof.core.model.problem import Problem
from pgproof.core.model.reachability import find_reachable_states

type PolicyEnclosure = Sequence[Interval]
"""An interval for each state-action pair."""


def enclose_policy(policy: Iterable[arb | fmpq | None], digits: int = DEFAULT_DIGITS) -> PolicyEnclosure:
    """Round each probability outwards, unless it is rational. None stands for an unknown one."""

    def enclose_entry(x: arb | fmpq | None) -> Interval:
        if isinstance(x, arb):
            rounded = round_outward(x, digits + 2)
            return Interval(max(rounded.lower, fmpq(0)), min(rounded.upper, fmpq(1)))
        return Interval(fmpq(0), fmpq(1)) if x is None else Interval(x, x)

    return tuple(map(enclose_entry, policy))


def get_policy_values(problem: Problem, policy: PolicyEnclosure | None) -> dict[str, Any]:
    """Return `limit_policy`, if it is known: a list on a bandit, and otherwise an S × A table."""
    if policy is None:
        return {}
    zero = Interval(fmpq(0), fmpq(0))
    return {
        "limit_policy": list(policy) if isinstance(problem, BanditData) else problem.build_table(policy, zero)
    }


def format_bound(bound: fmpq) -> str:
    """Return `bound` as a fraction if that is short, and otherwise as a decimal where that is exact."""
    return format_decimal(bound) if bound.height_bits() > 10 else format_number(bound)


def format_concentration(bandit: BanditData, actions: Sequence[int]) -> str:
    subject = "total probability" if len(actions) > 1 else "probability"
    return f"the {subject} of {join_truncated(bandit.labels[a] for a in actions)} tends to 1"


class LimitBehavior(ABC):
    """What is proved about a run as time tends to infinity."""

    @abstractmethod
    def format_clause(self, problem: Any) -> str:
        """Return the behaviour as a clause of a statement."""

    @abstractmethod
    def get_values(self, problem: Any) -> dict[str, Any]:
        """Return the reported values."""


@dataclass(frozen=True)
class SingleRowLimit(LimitBehavior):
    """The probability of `actions`, which share one row, tends to 1. `stuck_on` is the worst of them."""

    actions: Sequence[int]
    stuck_on: int
    gap: fmpq

    def format_clause(self, problem: BanditData) -> str:
        return format_concentration(problem, self.actions)

    def get_values(self, problem: BanditData) -> dict[str, Any]:
        policy = [fmpq(a in self.actions) / len(self.actions) for a in range(problem.K)]
        values = get_policy_values(problem, enclose_policy(policy))
        return values | {"stuck_on": self.stuck_on, "limit_gap": self.gap}


@dataclass(frozen=True)
class MixtureLimit(LimitBehavior):
    """The policy tends to a local maximum on the face of the actions in `support`."""

    support: Sequence[int]
    gap: Interval

    def format_clause(self, problem: BanditData) -> str:
        if len(self.support) == problem.K:
            return "θ stays near a finite local maximum"
        return f"the policy tends to a mixture of {join_truncated(problem.labels[a] for a in self.support)}"

    def get_values(self, problem: BanditData) -> dict[str, Any]:
        return {"support": list(self.support), "limit_gap": self.gap}


@dataclass(frozen=True)
class BoundedRatios(LimitBehavior):
    """π_a/π_b ≤ bounds[a, b] for ever, and the ratios of the pairs in `decreasing` decrease strictly."""

    bounds: Mapping[tuple[int, int], fmpq]
    decreasing: Sequence[tuple[int, int]]

    def format_clause(self, problem: BanditData) -> str:
        return join_truncated(
            f"π({problem.labels[a]})/π({problem.labels[b]}) is at most {format_bound(bound)} and "
            + ("keeps falling" if (a, b) in self.decreasing else "never rises")
            for (a, b), bound in self.bounds.items()
        )

    def get_values(self, problem: BanditData) -> dict[str, Any]:
        return {"falling": list(self.decreasing)}


@dataclass(frozen=True)
class PolicyLimit(LimitBehavior):
    """The policy and the gap have these limits. So do θ and the objective, if θ has a finite one."""

    policy: PolicyEnclosure
    gap: fmpq | Interval
    theta: Sequence[Interval] | None = None
    objective: Interval | None = None

    def _list_support(self) -> list[int]:
        return [k for k, probability in enumerate(self.policy) if probability.upper]

    def format_clause(self, problem: Problem) -> str:
        support = self._list_support()
        if self.theta:
            return "θ tends to a finite point"
        if isinstance(problem, BanditData):
            return format_concentration(problem, support)
        # No lemma gives the policy a limit in an unreachable state.
        states = find_reachable_states(problem)
        blocks = {s: [k for k in problem.of_state[s] if self.policy[k].upper] for s in states}
        return "the policy tends to one that plays " + join_truncated(
            f"{' or '.join(problem.actions[problem.pairs[k][1]] for k in block)} in {problem.states[s]}"
            for s, block in blocks.items()
        )

    def get_values(self, problem: Problem) -> dict[str, Any]:
        values = get_policy_values(problem, self.policy) | {"limit_gap": self.gap}
        if isinstance(problem, BanditData):
            support = self._list_support()
            values |= {"stuck_on": support[0]} if len(support) == 1 else {"support": support}
        if self.theta:
            values |= {"limit_theta": list(self.theta), "limit_objective": self.objective}
        return values


class ConstantRun(PolicyLimit):
    """The velocity is 0 at the start."""

    def format_clause(self, problem: Problem) -> str:
        return "the velocity is 0, so θ never moves"


@dataclass(frozen=True)
class UnattainableOptimum(LimitBehavior):
    """Every optimal row is a convex combination of the rows of the `responsible` actions."""

    responsible: Sequence[int]

    def format_clause(self, problem: Any) -> str:
        return "every optimal row is an average of suboptimal rows"

    def get_values(self, problem: Any) -> dict[str, Any]:
        return {"responsible": list(self.responsible)}
