"""The policy gradient of a large tabular MDP, vectorized over pairs and nodes, with no dense Jacobian."""

from functools import partial
from math import isqrt
from typing import Any

import numpy as np
from flint import arb
from scipy.linalg.lapack import dgetrf, dgetri
from scipy.sparse import coo_array

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.eigenvalues import POWER_ITERATIONS
from pgproof.solvers.integrator.batch_evaluation import MAX_STORED_ENTRIES, BatchEvaluator
from pgproof.solvers.integrator.linearized import Array, Jacobian, SplitJacobian


class TabularGradient:
    """g = dπA on the reachable pairs. The supplied rows are V and d."""

    is_vectorized = True

    def __init__(self, problem: Any, claim: RunClaim) -> None:
        part = restrict_to_reachable(problem)
        self._evaluator = BatchEvaluator(part.mdp, claim.regularize)
        self._blocks, self._pairs, self._regularize = (
            self._evaluator.blocks,
            np.array(part.pairs),
            claim.regularize,
        )
        self.max_coefficients = min(
            isqrt(MAX_STORED_ENTRIES // len(problem.r)), MAX_STORED_ENTRIES // part.mdp.S**2
        )
        self.supplies_evaluation = self._evaluator.is_elimination_slow

    def _extend_to_all_pairs(self, x: Array, row_count: int) -> Array:
        """Return `x` over all pairs, with 0 at the unreachable ones."""
        extended = np.zeros((row_count, x.shape[1]), x.dtype)
        extended[self._pairs] = x
        return extended

    def compute_velocity(self, points: Array, tolerance: arb | None = None) -> Array:
        point = self._evaluator.evaluate(points[self._pairs], tolerance)
        weights = point.frequencies[self._blocks.states] * point.policy * point.advantages
        velocity = self._extend_to_all_pairs(weights, len(points))
        return (
            np.vstack([velocity, point.values, point.frequencies]) if self.supplies_evaluation else velocity
        )

    def linearize(self, points: Array, factor: float) -> tuple[Array, Jacobian]:
        """The preconditioner is the Hessian's block in each state, Σ dπ(A − λ)ψψᵀ, at the middle node."""
        point = self._evaluator.evaluate(points[self._pairs])
        policy, frequencies, advantages, solve = (
            point.policy,
            point.frequencies,
            point.advantages,
            point.solve,
        )
        blocks, pair_count, middle = self._blocks, len(points), points.shape[1] // 2
        occupancy = factor * frequencies[blocks.states] * policy
        weights = occupancy * (advantages - float(arb(self._regularize)))
        eigenvalues, axes = self._diagonalize_blocks(policy[:, middle], weights[:, middle], pair_count)

        def multiply_remainder(directions: Array) -> Array:
            check_deadline()
            psi = blocks.subtract_mean(policy, directions[self._pairs])
            value_change = solve(blocks.sum_by_state(policy * advantages * psi), False)
            frequency_change = solve(self._evaluator.multiply_transitions(occupancy * psi, True), True)
            own_state = weights * psi - policy * blocks.sum_by_state(weights * psi)[blocks.states]
            value_term = occupancy * blocks.subtract_mean(
                policy, self._evaluator.multiply_transitions(value_change)
            )
            product = own_state + value_term + frequency_change[blocks.states] * policy * advantages
            remainder: Array = self._extend_to_all_pairs(product, pair_count) - axes @ (
                eigenvalues[:, None] * (axes.T @ directions)
            )
            return remainder

        norm = float(max(np.abs(eigenvalues).max(), np.abs(occupancy * advantages).max()))
        velocity = self._extend_to_all_pairs(occupancy * advantages, pair_count)
        estimate = partial(self._estimate_expansion, policy, advantages, occupancy, weights)
        return velocity, SplitJacobian(eigenvalues, axes, multiply_remainder, norm, estimate)

    def _estimate_expansion(
        self, policy: Array, advantages: Array, occupancy: Array, weights: Array
    ) -> float:
        """Return the main terms of the checker's bound: L25 for the blocks, and N(w, h) of F62."""
        blocks, middle = self._blocks, policy[:, policy.shape[1] // 2, None]
        inverse = dgetri(*dgetrf(self._evaluator.build_system(middle[:, 0]))[:2])[0]
        next_values = self._evaluator.transitions @ inverse
        response = np.abs(blocks.subtract_mean(middle, next_values))
        slopes = np.sqrt(blocks.sum_by_state(np.abs(policy * advantages).max(axis=1) ** 2))
        scaled = occupancy.max(axis=1)[:, None] * response * slopes
        vector = np.ones(len(slopes))
        for _ in range(POWER_ITERATIONS):
            vector = scaled.T @ (scaled @ (vector / (np.linalg.norm(vector) or 1)))
        squared_lengths = 1 - 2 * policy + blocks.sum_by_state(policy**2)[blocks.states]
        own_state = blocks.sum_by_state(np.maximum(weights * squared_lengths, 0)).max()
        return float(own_state + 2 * np.sqrt(np.linalg.norm(vector)))

    def _diagonalize_blocks(self, policy: Array, weights: Array, pair_count: int) -> tuple[Array, Any]:
        """Return the eigenvalues and eigenvectors of the blocks Σ_a weights_a (e_a − π)(e_a − π)ᵀ."""
        eigenvalues, unreachable = np.zeros(pair_count), np.setdiff1d(np.arange(pair_count), self._pairs)
        parts = [np.stack([np.ones(len(unreachable)), unreachable, unreachable])]
        sizes = np.bincount(self._blocks.states)
        for size in np.unique(sizes):
            indices = self._blocks.starts[sizes == size][:, None] + np.arange(size)
            centered, pairs = np.eye(size) - policy[indices][:, None, :], self._pairs[indices]
            eigenvalues[pairs], axes = np.linalg.eigh(centered.mT @ (weights[indices][:, :, None] * centered))
            parts.append(np.reshape(np.broadcast_arrays(axes, pairs[:, :, None], pairs[:, None, :]), (3, -1)))
        entries, rows, columns = np.hstack(parts)
        return eigenvalues, coo_array((entries, (rows.astype(int), columns.astype(int)))).tocsr()
