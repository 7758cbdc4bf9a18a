"""Values and frequencies of a policy on an MDP, in any arithmetic. Vectors run over pairs or over states."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgproof.core.model.environment import Environment
from pgproof.core.numerics.arithmetic import Arithmetic, Number, SparseMatrix, sum_products
from pgproof.core.numerics.deadline import iterate_with_deadline
from pgproof.core.numerics.factorization import transpose_rows


@dataclass(frozen=True)
class PolicyEvaluation:
    """The policy at one θ. Vectors run over pairs, except `argmax_pairs` and `state_frequencies`."""

    logits: list[Number]
    policy: list[Number]
    argmax_pairs: list[int]
    state_frequencies: list[Number]
    advantages: list[Number]
    """A = Q − λ log(π/ρ) − V."""


class Evaluator:
    """An MDP with its numbers converted once. V and Q carry no factor 1 − γ; frequencies have mass 1."""

    def __init__(self, mdp: Environment, arithmetic: Arithmetic) -> None:
        self.mdp, self.arithmetic = mdp, arithmetic
        constant = arithmetic.constant
        self.r = [constant(x) for x in mdp.r]
        self.discounted = [
            [(t, constant(mdp.gamma * p)) for t, p in row] for row in iterate_with_deadline(mdp.P)
        ]
        """The sparse rows of γP."""
        self.source = [constant((1 - mdp.gamma) * p) for p in mdp.mu]
        """(1 − γ)μ."""

    def compute_next_values(self, values: Sequence[Number]) -> list[Number]:
        """Return γP·`values`, over pairs."""
        return [sum(values[t] * p for t, p in row) for row in iterate_with_deadline(self.discounted)]

    def compute_state_means(self, policy: Sequence[Number], x: Sequence[Number]) -> list[Number]:
        """Return Σ_a π(a|s) x(s,a), over states."""
        return [sum_products(policy[b.start : b.stop], x[b.start : b.stop]) for b in self.mdp.of_state]

    def subtract_state_means(self, policy: Sequence[Number], x: Sequence[Number]) -> list[Number]:
        """Return x(s,a) − Σ_b π(b|s) x(s,b), over pairs."""
        means = self.compute_state_means(policy, x)
        return [entry - means[s] for (s, _), entry in zip(self.mdp.pairs, x, strict=True)]

    def build_resolvent_rows(self, policy: Sequence[Number]) -> SparseMatrix:
        """Return I − γP_π."""
        rows: SparseMatrix = [{s: 1} for s in range(self.mdp.S)]
        terms = zip(self.mdp.pairs, policy, iterate_with_deadline(self.discounted), strict=True)
        for (s, _), probability, successors in terms:
            for t, p in successors:
                rows[s][t] = rows[s].get(t, 0) - probability * p
        return rows

    def compute_values(
        self, policy: Sequence[Number], rewards: Sequence[Number] | None = None
    ) -> list[Number]:
        """Return V = (I − γP_π)⁻¹ Σ_a π·`rewards`, for the MDP's own rewards by default."""
        means = self.compute_state_means(policy, self.r if rewards is None else rewards)
        return self.arithmetic.solve(self.build_resolvent_rows(policy), means)

    def compute_advantages(
        self, values: Sequence[Number], rewards: Sequence[Number] | None = None
    ) -> list[Number]:
        """Return `rewards` + γP·`values` − `values`, over pairs."""
        rewards = self.r if rewards is None else rewards
        terms = zip(self.mdp.pairs, rewards, self.compute_next_values(values), strict=True)
        return [reward + next_value - values[s] for (s, _), reward, next_value in terms]

    def compute_state_frequencies(self, policy: Sequence[Number]) -> list[Number]:
        """Return ρ = (I − γP_πᵀ)⁻¹(1 − γ)μ."""
        return self.arithmetic.solve(
            transpose_rows(self.build_resolvent_rows(policy), self.mdp.S), self.source
        )

    def compute_frequencies(self, policy: Sequence[Number]) -> list[Number]:
        """Return η(s,a) = ρ(s)π(a|s)."""
        rho = self.compute_state_frequencies(policy)
        return [rho[s] * probability for (s, _), probability in zip(self.mdp.pairs, policy, strict=True)]
