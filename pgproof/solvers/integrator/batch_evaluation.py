"""Values, frequencies and advantages of an MDP's softmax policy, vectorized over pairs and nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import ceil

import numpy as np
from flint import arb, arb_poly, ctx, fmpq
from scipy.linalg.lapack import dgetrf, dgetrs
from scipy.sparse import coo_array

from pgproof.core.lemmas.runs.tabular_jacobian_bounds import MAX_DENSE_STATES
from pgproof.core.model.environment import Environment
from pgproof.core.numerics.deadline import check_deadline
from pgproof.solvers.integrator.arrays import StateBlocks, to_column
from pgproof.solvers.integrator.linearized import Array

MAX_STORED_ENTRIES = 30_000_000
"""The size of the preconditioner, and that of the LU factors at all nodes."""
MAX_PRODUCTS_PER_PAIR = 6
"""Above this many products for each pair, the checker verifies V and d faster than it solves."""
MAX_RESIDUAL_HORIZON = 200
"""A larger 1/(1 − γ) widens the bounds from residuals, so that limit then counts for each transition."""
BITS_PER_SOLVE = 46
"""The accuracy that one solve in floats adds."""
SLACK_BITS = 8
"""An error in V changes the velocity by about this many bits less."""

type Solver = Callable[[Array, bool], Array]
"""solve(b, transposed) solves (I − γP_π)x = b, or the transposed system, at each node."""


@dataclass(frozen=True)
class BatchEvaluation:
    """π, V, d and A, with a column for each node. `argmax` is the most probable pair of each pair's state."""

    policy: Array
    argmax: Array
    values: Array
    frequencies: Array
    advantages: Array
    solve: Solver


class BatchEvaluator:
    """V and d are solved in floats, and refined if the logits are FLINT's floats."""

    def __init__(self, mdp: Environment, regularize: fmpq) -> None:
        self.blocks, self._state_count, self._regularize = (
            StateBlocks(np.array(mdp.pairs)[:, 0]),
            mdp.S,
            regularize,
        )
        self._rows = np.repeat(np.arange(len(mdp.P)), list(map(len, mdp.P)))
        self._columns = np.array([t for row in mdp.P for t, _ in row])
        numbers = (
            mdp.r,
            [mdp.gamma * p for row in mdp.P for _, p in row],
            [(1 - mdp.gamma) * p for p in mdp.mu],
        )
        self._get_constants = cache(lambda dtype, bits: [to_column(x, dtype) for x in numbers])
        entries = to_column(numbers[1], float)[:, 0]
        self.transitions = coo_array((entries, (self._rows, self._columns)), (len(mdp.P), mdp.S)).tocsr()
        self._entries = entries
        self.has_long_horizon = (1 - mdp.gamma) * MAX_RESIDUAL_HORIZON < 1
        max_products = MAX_PRODUCTS_PER_PAIR * (len(entries) if self.has_long_horizon else len(mdp.P))
        self.is_elimination_slow = (
            mdp.S > MAX_DENSE_STATES or self._count_elimination_products() > max_products
        )

    def _count_elimination_products(self) -> int:
        """Return the cost of the checker's own solve. LAPACK does not pivot I − γPᵀ."""
        policy = self.blocks.compute_softmax(np.zeros((len(self.blocks.states), 1)))[0][:, 0]
        pattern = dgetrf(self.build_system(policy).T)[0] != 0
        return int(np.tril(pattern, -1).sum(axis=0) @ np.triu(pattern, 1).sum(axis=1))

    def multiply_transitions(self, x: Array, transposed: bool = False) -> Array:
        """Return γPx or γPᵀx."""
        if x.dtype != object:
            return np.asarray((self.transitions.T if transposed else self.transitions) @ x)
        check_deadline()
        sources, targets = (self._rows, self._columns) if transposed else (self._columns, self._rows)
        # A polynomial holds the values at all nodes, so that one call to FLINT scales or adds them.
        polys = [arb_poly(row) for row in x.tolist()]
        sums = [arb_poly()] * self.transitions.shape[transposed]
        entries = self._get_constants(x.dtype, ctx.prec)[1][:, 0]
        for source, target, entry in zip(sources.tolist(), targets.tolist(), entries):
            sums[target] += polys[source] * entry
        padding = [arb(0)] * x.shape[1]
        return np.array([(total.coeffs() + padding)[: len(padding)] for total in sums], object)

    def build_system(self, policy: Array) -> Array:
        """Return I − γP_π for the policy of one node."""
        check_deadline()
        size, entries = self._state_count, self._entries * policy[self._rows]
        indices = self.blocks.states[self._rows] * size + self._columns
        return np.eye(size) - np.bincount(indices, entries, size * size).reshape(size, size)

    def _factor_resolvent(self, policy: Array) -> Solver:
        factors = [dgetrf(self.build_system(column))[:2] for column in policy.T]
        return lambda b, transposed: (
            np.array([dgetrs(*lu, x, transposed)[0] for lu, x in zip(factors, b.T)]).T
        )

    def _solve_with_refinement(
        self, solve: Solver, policy: Array, right_side: Array, transposed: bool, solve_count: int
    ) -> Array:
        """Solve in the number type of `policy`, by `solve_count` steps of iterative refinement."""
        if policy.dtype != object:
            return solve(right_side, transposed)
        solution, residual = np.zeros(right_side.shape, object), right_side
        for count in range(solve_count):
            if count and transposed:
                inflow = self.multiply_transitions(policy * solution[self.blocks.states], True)
                residual = right_side - solution + inflow
            elif count:
                next_values = self.multiply_transitions(solution)
                residual = right_side - solution + self.blocks.sum_by_state(policy * next_values)
            unit = arb((1, -BITS_PER_SOLVE * count))
            solution = solution + solve((residual / unit).astype(float), transposed) * np.array(unit)
        return solution

    def evaluate(
        self, logits: Array, tolerance: arb | None = None, log_reference: Array | None = None
    ) -> BatchEvaluation:
        """Evaluate the reward r − λ log(π/ρ), so that the gradient is accurate to about `tolerance`."""
        bits = ctx.prec if tolerance is None else -float(tolerance.log_base(2)) - SLACK_BITS
        solve_count = max(ceil(bits / BITS_PER_SOLVE), 1)
        rewards, _, source = self._get_constants(logits.dtype, ctx.prec)
        policy, argmax = self.blocks.compute_softmax(logits)
        if self._regularize:
            log_ratio = logits - logits[argmax] + np.log(policy[argmax])
            log_ratio = log_ratio if log_reference is None else log_ratio - log_reference
            rewards = rewards - log_ratio * to_column([self._regularize], logits.dtype)
        solve = self._factor_resolvent(policy.astype(float))
        values = self._solve_with_refinement(
            solve, policy, self.blocks.sum_by_state(policy * rewards), False, solve_count
        )
        frequencies = self._solve_with_refinement(
            solve, policy, np.broadcast_to(source, values.shape), True, solve_count
        )
        q = rewards + self.multiply_transitions(values)
        advantages = self.blocks.subtract_mean(policy, q - q[argmax])
        return BatchEvaluation(policy, argmax, values, frequencies, advantages, solve)
