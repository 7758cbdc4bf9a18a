"""The definitions of both talks, in any algebra: the checker's DifferentialField, or DerivationContext.

Indices in names count from 1, as in pi_2_1 = π(a1|s2).
"""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any

from flint import fmpq

from pgproof.core.errors import InputError
from pgproof.core.model.reachability import find_reachable_states
from pgproof.core.numerics.arithmetic import Number
from pgproof.core.rules.identities.scope import Scope

type Algebra = Any
"""An object with the public methods of DifferentialField."""
type Pair = tuple[int, int]
type PairValues = Mapping[Pair, Number]
type StateValues = Mapping[int, Number]


def format_name(stem: str, *indices: int) -> str:
    return "_".join([stem, *(str(k + 1) for k in indices)])


def declare_symbols(algebra: Algebra, stem: str, count: int) -> list[Number]:
    return [algebra.declare_symbol(format_name(stem, k)) for k in range(count)]


def get_sigma(algebra: Algebra, scope: Scope) -> Number:
    return algebra.declare_symbol("sigma") if scope.sigma is None else algebra.make_constant(scope.sigma)


def build_potential(algebra: Algebra, x: Sequence[Number], sigma: Number) -> Number:
    """φ_σ. The general form is undefined at σ = 1 and σ = 2."""
    if sigma == 1:
        return sum(y * algebra.log(y) for y in x)
    if sigma == 2:
        return -sum(algebra.log(y) for y in x)
    return sum(algebra.power(y, 2 - sigma) for y in x) / (2 - sigma) / (1 - sigma)


class SymbolicMDP:
    """An MDP on its reachable states. Its variables are softmax logits or, if `is_direct`, the policy itself.

    ρ is an unknown function of the variables and V an unknown vector. They are the policy's state frequencies
    and values exactly when the balance residuals of `eta` and the Bellman residuals of `V` vanish.
    """

    def __init__(self, algebra: Algebra, scope: Scope, is_direct: bool = False) -> None:
        self.algebra, self.scope, self.direct, mdp = algebra, scope, is_direct, scope.problem
        if mdp is None:
            state_count = scope.sizes.get("states") or scope.sizes.get("contexts", 1)
            self.actions = {s: list(range(scope.sizes["actions"])) for s in range(state_count)}
        else:
            discounted = copy(mdp)
            if scope.is_symbolic("discount"):
                discounted.gamma = fmpq(1, 2)
            self.actions = {
                s: [mdp.pairs[k][1] for k in mdp.of_state[s]] for s in find_reachable_states(discounted)
            }
        self.states = list(self.actions)
        self.pairs = [(s, a) for s in self.states for a in self.actions[s]]

    def format_domain(self) -> str:
        """Return the phrase for the MDPs that a statement covers."""
        mdp, S = self.scope.problem, len(self.states)
        if mdp is None:
            return f"every MDP of {S} × {len(self.pairs) // S} pairs whose states are all reachable"
        free = " and ".join(self.scope.symbolic).replace("discount", "discount in (0, 1)")
        return "this MDP" + f" with any {free}" * bool(free) + " (its reachable states)" * bool(mdp.S - S)

    def validate_multiple_policies(self) -> None:
        if len(self.pairs) == len(self.states):
            raise InputError("actions: there is only one policy; some reachable state needs two actions")

    def format_name(self, stem: str, state: int, *indices: int) -> str:
        return format_name(stem, state, *indices)

    def make_pair_constants(self, vector: Sequence[fmpq]) -> dict[Pair, Number]:
        """Return the entries of a vector over the problem's pairs that belong to reachable states."""
        entries = dict(zip(self.scope.problem.pairs, vector, strict=True))
        return {k: self.algebra.make_constant(entries[k]) for k in self.pairs}

    def declare_pair_symbols(self, stem: str) -> dict[Pair, Number]:
        return {k: self.algebra.declare_symbol(self.format_name(stem, *k)) for k in self.pairs}

    def declare_state_symbols(self, stem: str) -> dict[int, Number]:
        return {s: self.algebra.declare_symbol(format_name(stem, s)) for s in self.states}

    @cached_property
    def gamma(self) -> Number:
        free = self.scope.is_symbolic("discount")
        return (
            self.algebra.declare_symbol("gamma")
            if free
            else self.algebra.make_constant(self.scope.problem.gamma)
        )

    def build_rewards(self) -> PairValues:
        if self.scope.is_symbolic("rewards"):
            return self.declare_pair_symbols("r")
        return self.make_pair_constants(self.scope.problem.r)

    @cached_property
    def r(self) -> PairValues:
        return self.build_rewards()

    def _build_distribution(self, given: StateValues | None, stem: str, *indices: int) -> StateValues:
        if given is None:
            return dict(
                zip(
                    self.states,
                    self.algebra.declare_simplex([format_name(stem, *indices, t) for t in self.states]),
                )
            )
        return {t: self.algebra.make_constant(given.get(t, fmpq(0))) for t in self.states}

    @cached_property
    def mu(self) -> StateValues:
        return self._build_distribution(self.scope.problem and dict(enumerate(self.scope.problem.mu)), "mu")

    @cached_property
    def P(self) -> dict[Pair, StateValues]:
        rows = self.scope.problem and dict(zip(self.scope.problem.pairs, self.scope.problem.P))
        return {k: self._build_distribution(rows and dict(rows[k]), "alpha", *k) for k in self.pairs}

    @cached_property
    def pi(self) -> PairValues:
        policy: list[Number] = []
        for s, actions in self.actions.items():
            names = [format_name("pi", s, a) for a in actions]
            if self.direct:
                policy += self.algebra.declare_simplex(names)
            else:
                logits = [self.algebra.declare_symbol(format_name("theta", s, a)) for a in actions]
                policy += self.algebra.declare_softmax(names, logits)
        return dict(zip(self.pairs, policy))

    @cached_property
    def variables(self) -> list[Number]:
        """θ(s,a) for every pair, or π(a|s) for all but the last action of each state."""
        if not self.direct:
            return list(self.declare_pair_symbols("theta").values())
        self.validate_multiple_policies()
        return [self.pi[s, a] for s in self.states for a in self.actions[s][:-1]]

    def declare_function(self, stem: str, s: int, *variable_indices: int) -> Number:
        """Return the unknown function `stem` of state s, differentiated in the variables at those indices."""
        return self.algebra.declare_symbol(
            format_name(stem + "prime" * len(variable_indices), s, *sorted(variable_indices)),
            lambda x: self.declare_function(stem, s, *variable_indices, self.variables.index(x)),
        )

    @cached_property
    def rho(self) -> StateValues:
        return {s: self.declare_function("rho", s) for s in self.states}

    @cached_property
    def eta(self) -> PairValues:
        return {
            k: self.algebra.define(format_name("eta", *k), x) for k, x in self.compute_joint(self.rho).items()
        }

    @cached_property
    def V(self) -> StateValues:
        return self.declare_state_symbols("V")

    @cached_property
    def Q(self) -> PairValues:
        return {
            k: self.algebra.define(format_name("Q", *k), x)
            for k, x in self.compute_action_values(self.V).items()
        }

    def compute_joint(self, rho: StateValues) -> PairValues:
        return {(s, a): rho[s] * self.pi[s, a] for s, a in self.pairs}

    def compute_marginal(self, x: PairValues) -> StateValues:
        return {s: sum(x[s, a] for a in self.actions[s]) for s in self.states}

    def compute_balance_residuals(self, eta: PairValues) -> StateValues:
        """ℓ_s(η) = Σ_a η(s,a) − γ Σ η(s′,a′) α(s|s′,a′) − (1−γ)μ(s)."""
        inflow = {s: sum(eta[k] * self.P[k][s] for k in self.pairs) for s in self.states}
        return {
            s: mass - self.gamma * inflow[s] - (1 - self.gamma) * self.mu[s]
            for s, mass in self.compute_marginal(eta).items()
        }

    def compute_action_values(self, v: StateValues) -> PairValues:
        """r + γPv."""
        return {k: self.r[k] + self.gamma * sum(self.P[k][t] * v[t] for t in self.states) for k in self.pairs}

    def compute_bellman_residuals(self, v: StateValues) -> StateValues:
        """b_s(v) = Σ_a π(a|s)(r + γPv)(s,a) − v(s)."""
        expected = self.compute_marginal(
            {k: self.pi[k] * q for k, q in self.compute_action_values(v).items()}
        )
        return {s: expected[s] - v[s] for s in self.states}

    def compute_conditional_entropy(self, eta: PairValues) -> Number:
        """φ_C = Σ η log(η/ρ), the negative of Shannon's conditional entropy."""
        rho = self.compute_marginal(eta)
        return sum(eta[s, a] * self.algebra.log(eta[s, a] / rho[s]) for s, a in self.pairs)

    @cached_property
    def H(self) -> StateValues:
        """Σ_a π log π, a negative entropy."""
        sums = self.compute_marginal({k: p * self.algebra.log(p) for k, p in self.pi.items()})
        return {s: self.algebra.define(format_name("H", s), x) for s, x in sums.items()}
