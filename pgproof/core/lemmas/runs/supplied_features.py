"""Lemma F63: PG on an MDP with features, from approximations of V, d and ∇V that the witness supplies."""

from collections.abc import Sequence
from itertools import batched
from operator import mul

from flint import arb, arb_mat

from pgproof.core.lemmas.runs.supplied_evaluation import ResidualEvaluator
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.evaluation import PolicyEvaluation
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.arithmetic import Number
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.taylor import TAYLOR, Taylor, enclose_range, multiply_models


class SuppliedFeatureField(LogLinearField):
    """The field in Taylor models, with no solve. `supplied` holds V, d and each ∂V/∂θ_j over the states."""

    evaluator: ResidualEvaluator

    def __init__(self, problem: Problem, claim: RunClaim, supplied: Sequence[Taylor]) -> None:
        super().__init__(problem, claim, TAYLOR)
        values, frequencies, *self._value_slopes = batched(supplied, problem.S, strict=True)
        self.evaluator = ResidualEvaluator(problem, values, frequencies)

    def _subtract_means(self, point: PolicyEvaluation, x: Sequence[Number]) -> list[Number]:
        return self.evaluator.subtract_state_means(point.policy, self._center_by_state(x, point.argmax_pairs))

    def _compute_column(self, point: PolicyEvaluation, j: int) -> list[Number]:
        """Return Σ dπ((A − λ)ψ_j + 2y)ψ, where y = γP·∂V/∂θ_j and ∂V/∂θ_j is the value of the reward Aψ_j."""
        check_deadline()
        psi = self._subtract_means(point, [arb(row[j]) for row in self.problem.X])
        rewards = list(map(mul, point.advantages, psi))
        slopes = self.evaluator.enclose_values(point.policy, rewards, self._value_slopes[j])
        terms = zip(rewards, psi, self.evaluator.compute_next_values(slopes), strict=True)
        regularize = arb(self.claim.regularize)
        scores = [reward - x * regularize + 2 * y for reward, x, y in terms]
        return self.compute_gradient(point, self._subtract_means(point, scores))

    def enclose_hessian(self, theta: Sequence[Taylor], basis: arb_mat | None) -> arb_mat:
        """Return the Hessian J, which is the symmetric part of those columns, or B⁻¹JB for B = `basis`."""
        point, indices = self.evaluate_policy(theta), range(len(theta))
        columns = [self._compute_column(point, j) for j in indices]
        rows = [[(columns[i][j] + columns[j][i]) / 2 for j in indices] for i in indices]
        if basis is not None:
            transposed, inverse = basis.transpose(), basis.inv()
            columns = [multiply_models(inverse, column) for column in rows]
            rows = [multiply_models(transposed, row) for row in zip(*columns)]
        return arb_mat([list(map(enclose_range, row)) for row in rows])
