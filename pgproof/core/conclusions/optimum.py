"""Conclusions about an MDP's optimum and its state-action polytope."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.phrases import format_number
from pgproof.core.conclusions.rates import format_decimal
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.kernel.rule import Conclusion
from pgproof.core.model.claims import Claim
from pgproof.core.model.mdp import MDPData


def _format_value(x: fmpq | Interval) -> str:
    return (
        f"in [{format_decimal(x.lower)}, {format_decimal(x.upper)}]"
        if isinstance(x, Interval)
        else format_number(x)
    )


@dataclass(frozen=True)
class OptimalValues(Conclusion):
    """V*, R* = (1−γ)μ·V*, each state's pairs with Q* = V*, and the minimum positive V* − Q* if any."""

    verdict = "proved"
    values: Sequence[fmpq | Interval]
    reward: fmpq | Interval
    optimal_pairs: Sequence[Sequence[int]]
    advantage_gap: fmpq | Interval | None

    def format_statement(self, mdp: MDPData, claim: Claim) -> str:
        detail = "Every action is optimal"
        if self.advantage_gap is not None:
            detail = f"The least positive V* − Q* is {_format_value(self.advantage_gap)}"
        is_restricted = mdp.family != "tabular" and self.advantage_gap is not None
        return (
            f"The largest reward (1−γ)μ·V over all policies is {_format_value(self.reward)}, which is also "
            f"the value of the linear program over the state-action polytope. {detail}."
        ) + " The features may not attain that reward." * is_restricted

    def get_values(self, mdp: MDPData, claim: Claim) -> dict[str, Any]:
        return {
            "values": self.values,
            "reward": self.reward,
            "optimal_actions": [[mdp.pairs[k][1] for k in pairs] for pairs in self.optimal_pairs],
            "advantage_gap": self.advantage_gap,
        }


@dataclass(frozen=True)
class PolytopeVertices(Conclusion):
    """All vertices of the polytope, as sparse vectors over pairs."""

    verdict = "proved"
    vertices: Sequence[Mapping[int, fmpq]]

    def format_statement(self, mdp: MDPData, claim: Claim) -> str:
        return (
            "On this MDP the state-action frequencies of all policies form the polytope "
            f"{{η ≥ 0 : Bη = (1−γ)μ}}, which lies in the simplex. Its vertices, {len(self.vertices):,} "
            "in all, belong to deterministic policies."
        )

    def get_values(self, mdp: MDPData, claim: Claim) -> dict[str, Any]:
        pairs = range(len(mdp.pairs))
        return {"vertices": [mdp.build_table(eta.get(k, fmpq(0)) for k in pairs) for eta in self.vertices]}


@dataclass(frozen=True)
class Positivity(Conclusion):
    """Every policy visits every state."""

    verdict = "proved"

    def format_statement(self, mdp: MDPData, claim: Claim) -> str:
        return "Positivity holds: under every policy, every state has a positive frequency."


@dataclass(frozen=True)
class AvoidedState(Conclusion):
    """The policy that plays `pairs` never visits `state`. No policy does, unless `is_reachable`."""

    verdict = "refuted"
    state: int
    pairs: Sequence[int]
    is_reachable: bool

    def format_statement(self, mdp: MDPData, claim: Claim) -> str:
        policies = "a deterministic policy" if self.is_reachable else "every policy"
        return f"Positivity fails: under {policies}, state {mdp.states[self.state]} has frequency 0."

    def get_values(self, mdp: MDPData, claim: Claim) -> dict[str, Any]:
        return {"state": self.state, "policy": [mdp.pairs[k][1] for k in self.pairs]}
