"""The policy gradient of a large MDP with features, vectorized over pairs and nodes."""

from functools import cache
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from pgproof.core.model.claims import RunClaim
from pgproof.core.numerics.deadline import check_deadline
from pgproof.solvers.integrator.arrays import to_array, to_column, to_matrix
from pgproof.solvers.integrator.batch_evaluation import MAX_STORED_ENTRIES, BatchEvaluation, BatchEvaluator
from pgproof.solvers.integrator.linearized import Array, Jacobian


class FeatureGradient:
    """g = Σ dπA·x. The supplied rows are V, d and each ∂V/∂θ_j."""

    is_vectorized = True

    def __init__(self, problem: Any, claim: RunClaim) -> None:
        self._evaluator, self._regularize = BatchEvaluator(problem, claim.regularize), claim.regularize
        self.max_coefficients = MAX_STORED_ENTRIES // max(problem.S**2, len(problem.r) * problem.d)
        self.has_long_horizon = self._evaluator.has_long_horizon
        self.supplies_evaluation = self._evaluator.is_elimination_slow
        first_rows = [problem.X[problem.of_state[s].start] for s, _ in problem.pairs]
        rows = [[x - y for x, y in zip(row, first)] for row, first in zip(problem.X, first_rows)]
        self._get_features = cache(lambda bits: arb_mat(rows))
        self._float_features = to_array(arb_mat(rows)).astype(float)
        reference = problem.reference or [1] * len(rows)
        self._get_log_reference = cache(
            lambda dtype, bits: to_column((arb(x).log() for x in reference), dtype)
        )

    def _evaluate_policy(self, scores: Array, tolerance: arb | None = None) -> BatchEvaluation:
        log_reference = self._get_log_reference(scores.dtype, ctx.prec)
        return self._evaluator.evaluate(scores + log_reference, tolerance, log_reference)

    def _differentiate_field(self, point: BatchEvaluation) -> tuple[Array, Array]:
        """Return ψ and ∇V in floats. The first axis is the coordinate of θ."""
        blocks, rows = self._evaluator.blocks, self._float_features - self._float_features[point.argmax]
        psi = np.array([blocks.subtract_mean(point.policy, column[:, None]) for column in rows.T])
        rewards = point.policy * point.advantages * psi
        return psi, np.array([point.solve(blocks.sum_by_state(reward), False) for reward in rewards])

    def linearize(self, points: Array, factor: float) -> tuple[Array, Jacobian]:
        """The Hessian is the symmetric part of Σ dπ·ψ((A − λ)ψ + 2γP∇V)ᵀ."""
        point = self._evaluate_policy(self._float_features @ points)
        psi, slopes = self._differentiate_field(point)
        check_deadline()
        weighted = factor * point.frequencies[self._evaluator.blocks.states] * point.policy * psi
        next_slopes = np.array([self._evaluator.multiply_transitions(slope) for slope in slopes])
        scores = (point.advantages - float(arb(self._regularize))) * psi + 2 * next_slopes
        products = (weighted.transpose(2, 0, 1) @ scores.T).transpose(1, 2, 0)
        hessians = np.nan_to_num((products + products.transpose(1, 0, 2)) / 2, posinf=0, neginf=0)
        return (weighted * point.advantages).sum(axis=1), hessians

    def compute_velocity(self, points: Array, tolerance: arb | None = None) -> Array:
        features = self._get_features(ctx.prec)
        point = self._evaluate_policy(to_array(features * to_matrix(points)), tolerance)
        weights = point.frequencies[self._evaluator.blocks.states] * point.policy * point.advantages
        velocity = to_array(features.transpose() * to_matrix(weights))
        if not self.supplies_evaluation:
            return velocity
        slopes = self._differentiate_field(
            self._evaluate_policy(self._float_features @ points.astype(float))
        )[1]
        return np.vstack(
            [velocity, point.values, point.frequencies, *np.nan_to_num(slopes, posinf=0, neginf=0)]
        )
