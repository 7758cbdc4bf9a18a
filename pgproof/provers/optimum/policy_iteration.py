"""Exact policy iteration, started from the policy that floating-point iteration finds."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from flint import fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import DEFAULT_BITS, Theorem
from pgproof.core.lemmas.bellman import OptimalPolicyWitness, Optimum
from pgproof.core.model.claims import OptimumClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.factorization import transpose_rows
from pgproof.core.numerics.rationals import Vector
from pgproof.core.numerics.sparse import factorize_exact, solve_exact
from pgproof.core.rules.optimum.bellman import BellmanWitness, check_optimum
from pgproof.provers.certify import certify_witness
lazy from pgproof.provers.optimum.floats import estimate_optimal_pairs
lazy from pgproof.provers.optimum.lifting import LiftingSolver, estimate_solution_bits

MAX_EXACT_TRANSITIONS = 100
"""Up to this many transitions, exact iteration alone takes less time than importing NumPy."""
MAX_ELIMINATED_STATES = 300
"""With more branching states than this, lifting saves more time than importing SciPy takes."""
MAX_PRIMAL_STATES = 50
"""Up to this size a certificate also shows the primal solution, which doubles the work."""
MAX_EXACT_BITS = 80_000_000
"""Above this total length of its denominators, V* is enclosed. About 1,100 states in floats reach it."""


class DeterministicPolicy:
    """The policy that plays `pairs[s]` in state s, with its exact values."""

    def __init__(self, mdp: Problem, pairs: list[int]) -> None:
        self.mdp, self.pairs = mdp, pairs
        self._rows, negated_gamma, one = [], -mdp.gamma, fmpq(1)
        for s, k in enumerate(pairs):
            row = {t: negated_gamma * p for t, p in mdp.P[k]} if negated_gamma else {}
            row[s] = row[s] + one if s in row else one
            self._rows.append(row)
        self._is_large = sum(len(row) > 2 for row in self._rows) > MAX_ELIMINATED_STATES

    @cached_property
    def values(self) -> Vector:
        rewards = [self.mdp.r[k] for k in self.pairs]
        if self._is_large and (solver := LiftingSolver(self._rows)).is_faster_than_elimination():
            return tuple(solver.solve(rewards) or solve_exact(self._rows, rewards))
        return tuple(factorize_exact(self._rows).solve(rewards))

    def has_long_values(self) -> bool:
        return self._is_large and estimate_solution_bits(self._rows) > MAX_EXACT_BITS

    def build_policy_witness(self) -> OptimalPolicyWitness:
        return OptimalPolicyWitness(policy=[self.mdp.pairs[k][1] for k in self.pairs])

    def compute_frequencies(self) -> dict[int, fmpq]:
        """Return η at the pairs where it is positive."""
        source = [(1 - self.mdp.gamma) * p for p in self.mdp.mu]
        rho = solve_exact(transpose_rows(self._rows, self.mdp.S), source)
        return {k: mass for k, mass in zip(self.pairs, rho, strict=True) if mass}

    def improve_policy(self, slacks: Vector) -> DeterministicPolicy:
        """Return a better policy, given Bellman `slacks` of which some are negative.

        Gains propagate backwards along deterministic transitions, through each state at most once.
        """
        mdp, pairs, v = self.mdp, list(self.pairs), list(self.values)
        predecessors: list[list[int]] = [[] for _ in range(mdp.S)]
        for (s, _), row in zip(mdp.pairs, mdp.P, strict=True):
            if len(row) == 1:
                predecessors[row[0][0]].append(s)
        queue = []
        for s, block in enumerate(mdp.of_state):
            if slacks[best := min(block, key=slacks.__getitem__)] < 0:
                pairs[s], v[s] = best, v[s] - slacks[best]
                queue.append(s)
        improved = set(queue)
        for t in queue:
            check_deadline()
            for s in predecessors[t]:
                if s not in improved:
                    deterministic = (k for k in mdp.of_state[s] if len(mdp.P[k]) == 1)
                    q, best = max((mdp.r[k] + mdp.gamma * v[mdp.P[k][0][0]], k) for k in deterministic)
                    if q > v[s]:
                        pairs[s], v[s] = best, q
                        improved.add(s)
                        queue.append(s)
        return DeterministicPolicy(mdp, pairs)


class Solution(NamedTuple):
    policy: DeterministicPolicy
    optimum: Optimum


def choose_initial_policy(mdp: Problem) -> DeterministicPolicy:
    if sum(map(len, mdp.P)) <= MAX_EXACT_TRANSITIONS:
        return DeterministicPolicy(mdp, [max(block, key=mdp.r.__getitem__) for block in mdp.of_state])
    return DeterministicPolicy(mdp, estimate_optimal_pairs(mdp))


def _iterate_policy(policy: DeterministicPolicy) -> Solution:
    while min((candidate := Optimum(policy.mdp, policy.values)).numerators) < 0:
        improving_count = sum(x < 0 for x in candidate.numerators)
        check_deadline(f"policy iteration: {improving_count:,} actions still improve")
        policy = policy.improve_policy(candidate.delta)
    return Solution(policy, candidate)


def solve_mdp(mdp: Problem) -> Solution:
    """Return an optimal deterministic policy and the optimum, unchecked."""
    return _iterate_policy(choose_initial_policy(mdp))


def _compute_enclosure_bits(mdp: Problem, digits: int) -> int:
    magnitude = max(map(abs, mdp.r)) / (1 - mdp.gamma) ** 2
    return DEFAULT_BITS + 4 * digits + magnitude.ceil().bit_length()


def prove_optimum(mdp: Problem, claim: OptimumClaim) -> Theorem:
    """The initial policy is nearly always optimal, so it goes to the checker untested."""

    def certify_policy(policy: DeterministicPolicy) -> Theorem:
        frequencies = policy.compute_frequencies() if mdp.S <= MAX_PRIMAL_STATES else None
        return certify_witness(
            check_optimum, mdp, claim, BellmanWitness(values=policy.values, frequencies=frequencies)
        )

    policy = choose_initial_policy(mdp)
    if policy.has_long_values():
        with suppress(Rejected):  # Two different actions tie, or nearly so.
            bits = _compute_enclosure_bits(mdp, claim.digits)
            return certify_witness(check_optimum, mdp, claim, policy.build_policy_witness(), bits)
    try:
        return certify_policy(policy)
    except Rejected:
        return certify_policy(_iterate_policy(policy).policy)
