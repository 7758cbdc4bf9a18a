"""M1: an MDP's optimal values, verified by Bellman's equation, exactly or in balls."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from flint import arb, fmpq, fmpz

from pgproof.core.errors import InputError
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.witness import ActionIndex, Numbers, Witness, validate_length
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.rationals import Vector, dot
from pgproof.core.numerics.sparse import multiply_sparse

type Exact = fmpq | int


class OptimumWitness(Witness):
    """`values` is V* on the MDP that the rule passes to `verify_optimum`, such as the reachable part."""

    values: Numbers


class OptimalPolicyWitness(Witness):
    """The action of each state in the only optimal policy. It replaces a V* that is too long to write."""

    policy: Sequence[ActionIndex]


@dataclass(frozen=True)
class OptimumEnclosure:
    """Enclosures of V* over states and of δ = V* − Q* over pairs, and each state's pairs with δ = 0."""

    values: list[arb]
    delta: list[arb]
    optimal_pairs: list[list[int]]


@dataclass(frozen=True)
class Optimum:
    """V* over states, and δ = V* − Q* ≥ 0 over pairs. A policy's gap is ⟨δ, η⟩."""

    mdp: Problem
    values: Vector

    @cached_property
    def scale(self) -> fmpq:
        """The largest denominator of V*, times that of γ. Scaled values have short denominators."""
        return fmpq(max(x.q for x in self.values) * self.mdp.gamma.q)

    @cached_property
    def scaled_delta(self) -> list[Exact]:
        """scale × δ."""
        return _compute_scaled_slacks(self.mdp, self.values, self.scale)

    @cached_property
    def numerators(self) -> list[int | fmpz]:
        """Those of `scaled_delta`. They have the signs of δ, and compare much faster."""
        return [x.numerator for x in self.scaled_delta]

    @cached_property
    def delta(self) -> Vector:
        return tuple(x / self.scale for x in self.scaled_delta)

    @cached_property
    def reward(self) -> fmpq:
        """R* = (1−γ)μ·V*."""
        return (1 - self.mdp.gamma) * dot(self.mdp.mu, [self.scale * x for x in self.values]) / self.scale

    @cached_property
    def advantage_gap(self) -> fmpq | None:
        """Δ, the minimum positive δ, or None if every action is optimal."""
        positive = list(compress(self.scaled_delta, self.numerators))
        return min(positive) / self.scale if positive else None

    @cached_property
    def max_delta(self) -> fmpq:
        return max(self.scaled_delta) / self.scale

    @cached_property
    def optimal_pairs(self) -> list[list[int]]:
        """For each state, its pairs with δ = 0."""
        numerators = self.numerators
        return [[k for k in block if not numerators[k]] for block in self.mdp.of_state]


def _scale_numbers(scale: fmpq, numbers: Iterable[fmpq]) -> list[Exact]:
    """Return the products. Integers become Python's, whose arithmetic is several times faster."""
    return [int(y.p) if (y := scale * x).q == 1 else y for x in numbers]


def _compute_scaled_slacks(mdp: Problem, v: Vector, scale: fmpq) -> list[Exact]:
    values, discounted = _scale_numbers(scale, v), _scale_numbers(scale * mdp.gamma, v)
    # Equal rewards are usually one object, and hashing a rational is slow.
    distinct = dict(zip(map(id, mdp.r), mdp.r, strict=True))
    rewards = dict(zip(distinct, _scale_numbers(scale, distinct.values()), strict=True))
    is_deterministic = max(map(len, mdp.P)) == 1
    next_values = (
        [discounted[t] for ((t, _),) in mdp.P] if is_deterministic else multiply_sparse(mdp.P, discounted)
    )
    terms = zip(mdp.pairs, mdp.r, next_values, strict=True)
    return [values[s] - rewards[id(r)] - next_value for (s, _), r, next_value in terms]


def compute_bellman_slacks(mdp: Problem, v: Vector) -> Vector:
    """Return v(s) − r(s,a) − γ(Pv)(s,a), over pairs."""
    return Optimum(mdp, v).delta


def verify_optimum(mdp: Problem, witness: OptimumWitness) -> Optimum:
    """M1: `values` is V* if its minimum slack in each state is 0. The caller cites M1."""
    optimum = Optimum(mdp, tuple(validate_length(witness.values, mdp.S, "values")))
    for label, block in zip(mdp.states, mdp.of_state, strict=True):
        k = min(block, key=optimum.numerators.__getitem__)
        slack = optimum.numerators[k] and optimum.scaled_delta[k] / optimum.scale
        require("bellman.equation", slack, "==", 0, "V(s) − max Q(s,·) vanishes", state=label)
    return optimum


def verify_optimal_policy(mdp: Problem, witness: OptimalPolicyWitness) -> OptimumEnclosure:
    """M1: a policy's actions and their copies have δ = 0, so its value is V* if all others have δ > 0."""
    indices = {pair: k for k, pair in enumerate(mdp.pairs)}
    choices = list(enumerate(validate_length(witness.policy, mdp.S, "policy")))
    for s, a in choices:
        if (s, a) not in indices:
            raise InputError(f"witness.policy[{s}]: the action {mdp.actions[a]} is not available")
    chosen = [indices[pair] for pair in choices]
    values = Evaluator(mdp.restrict_to_pairs(chosen), BALLS).compute_values([1] * mdp.S)
    delta = [-x for x in Evaluator(mdp, BALLS).compute_advantages(values)]
    optimal_pairs: list[list[int]] = [[] for _ in chosen]
    for k, (s, a) in enumerate(mdp.pairs):
        if (mdp.r[k], mdp.P[k]) == (mdp.r[chosen[s]], mdp.P[chosen[s]]):
            optimal_pairs[s].append(k)
        else:
            meaning = "every other action is worse"
            require("bellman.strict", delta[k], ">", 0, meaning, state=mdp.states[s], action=mdp.actions[a])
    return OptimumEnclosure(values, delta, optimal_pairs)
