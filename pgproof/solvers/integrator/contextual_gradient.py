"""The policy gradient of a large bandit or contextual bandit, vectorized over pairs and nodes."""

from functools import cache
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from pgproof.core.model.claims import RunClaim
from pgproof.core.numerics.deadline import check_deadline
from pgproof.solvers.integrator.arrays import StateBlocks, to_array, to_column, to_matrix
from pgproof.solvers.integrator.linearized import Array, Jacobian

MAX_JACOBIAN_ENTRIES = 20_000_000
JACOBIAN_TOLERANCE = 1e-2
"""A crude bound on the omitted part of h·J. Its true size is thousands of times smaller."""
FLOAT_ACCURACY = 2.0**-52


class ContextualGradient:
    """g = Σ μπA·x. Each state's first row and reward are subtracted exactly, so no offset costs digits."""

    is_vectorized, supplies_evaluation = True, False

    def __init__(self, problem: Any, claim: RunClaim) -> None:
        self.max_coefficients = MAX_JACOBIAN_ENTRIES // problem.d**2
        self._blocks, self._regularize = StateBlocks(np.array(problem.pairs)[:, 0]), claim.regularize
        first_pairs = self._blocks.starts[self._blocks.states].tolist()
        features = fmpq_mat(problem.X) - fmpq_mat([problem.X[k] for k in first_pairs])
        rewards = [reward - problem.r[k] for reward, k in zip(problem.r, first_pairs)]
        initial = [problem.mu[s] for s in self._blocks.states]
        reference = problem.reference or [fmpq(1)] * len(rewards)

        def convert_constants(dtype: Any, bits: int) -> tuple[Array, Array, Array]:
            log_reference = to_column((arb(x).log() for x in reference), dtype)
            return to_column(rewards, dtype), to_column(initial, dtype), log_reference

        self._get_constants = cache(convert_constants)
        self._get_features = cache(lambda bits: to_array(arb_mat(features)))
        self._float_features = self._get_features(ctx.prec).astype(float)
        self._width = 2 * float(np.hypot.reduce(self._float_features, axis=1, initial=0).max())
        self._reward_scale = float(arb(max(rewards) - min(rewards) + 1000 * claim.regularize))

    def _evaluate_policy(self, points: Array) -> tuple[Array, Array, Array, Array]:
        """Return π, the most probable pairs, μ and q = r − λx·θ minus its value at those pairs, in floats."""
        rewards, initial, log_reference = self._get_constants(np.dtype(float), ctx.prec)
        scores = self._float_features @ points
        policy, argmax = self._blocks.compute_softmax(scores + log_reference)
        q = rewards - scores * float(arb(self._regularize)) if self._regularize else rewards
        return policy, argmax, initial, q - q[argmax]

    def _select_pairs(self, policy: Array, argmax: Array, factor: float, tolerance: float) -> Array:
        """Return a mask of the pairs `argmax`, and of those that can change `factor`·g by `tolerance`."""
        scale = factor * self._reward_scale * self._width * len(policy)
        is_selected: Array = ~(policy.max(axis=1) * scale < tolerance)
        is_selected[argmax] = True
        return is_selected

    def linearize(self, points: Array, factor: float) -> tuple[Array, Jacobian]:
        """The Hessian is Σ μπ(A − λ)ψψᵀ, with ψ the row minus its mean in the state."""
        policy, argmax, initial, q = self._evaluate_policy(points)
        frequencies, advantages = factor * initial * policy, self._blocks.subtract_mean(policy, q)
        rows = self._float_features - self._float_features[argmax]
        velocity = rows.T @ (frequencies * advantages)
        pairs = self._select_pairs(policy, argmax, factor * self._width, JACOBIAN_TOLERANCE)
        weights = frequencies[pairs] * (advantages[pairs] - float(arb(self._regularize)))
        blocks, policy, rows = StateBlocks(self._blocks.states[pairs]), policy[pairs], rows[pairs]
        hessians = []
        for node in range(points.shape[1]):
            check_deadline()
            centered = blocks.subtract_mean(policy[:, node, None], rows)
            hessians.append(centered.T @ (weights[:, node, None] * centered))
        return velocity, np.nan_to_num(np.stack(hessians, axis=2), posinf=0, neginf=0)

    def compute_velocity(self, points: Array, tolerance: arb | None = None) -> Array:
        """Pairs that are too improbable for rounding errors to matter are summed in floats."""
        estimates, argmax, float_initial, float_q = self._evaluate_policy(points.astype(float))
        is_precise = self._select_pairs(estimates, argmax, FLOAT_ACCURACY, float(tolerance or 0))
        rest = np.where(is_precise[:, None], 0, estimates)
        rest_mass, rest_q = (self._blocks.sum_by_state(x).astype(object) for x in (rest, rest * float_q))
        rest_weights = float_initial * rest * self._blocks.subtract_mean(estimates, float_q)

        blocks, features = StateBlocks(self._blocks.states[is_precise]), self._get_features(ctx.prec)
        rewards, initial, log_reference = (x[is_precise] for x in self._get_constants(points.dtype, ctx.prec))
        rows = to_matrix(features[is_precise] - features[argmax[is_precise]])
        scores = to_array(rows * to_matrix(points))
        policy = (
            blocks.compute_softmax(scores + log_reference)[0] * (np.array(arb(1)) - rest_mass)[blocks.states]
        )
        q = rewards - self._get_constants(points.dtype, ctx.prec)[0][argmax[is_precise]]
        q = q - scores * to_column([self._regularize], object) if self._regularize else q
        weights = initial * policy * (blocks.subtract_mean(policy, q) - rest_q[blocks.states])
        rest_velocity = (self._float_features - self._float_features[argmax]).T @ rest_weights
        velocity: Array = to_array(rows.transpose() * to_matrix(weights)) + rest_velocity
        return velocity
