"""Differences of feature rows, as the matrix of a system of linear inequalities."""

from collections.abc import Callable, Sequence

from flint import fmpq, fmpz
lazy from numpy.typing import ArrayLike

from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import ScaledVector
from pgproof.solvers.linear import ImplicitMatrix
lazy from pgproof.provers.float_features import FloatFeatures


class FeatureDifferences(ImplicitMatrix):
    """A row x_a − x_b for each pair (a, b). The matrix is never formed."""

    def __init__(
        self,
        problem: Problem,
        pairs: Sequence[tuple[int, int]],
        get_floats: Callable[[], FloatFeatures] | None = None,
    ) -> None:
        self._get_floats = get_floats
        self.problem, self.pairs, self.column_count = problem, pairs, problem.d

    def get_row(self, k: int) -> list[fmpq]:
        a, b = self.pairs[k]
        return list(map(fmpq.__sub__, self.problem.X[a], self.problem.X[b]))

    def multiply(self, x: Sequence[fmpq | fmpz]) -> ScaledVector:
        scores, denominator = self.problem.log_linear.compute_scaled_logits(x)
        return ScaledVector([scores[a] - scores[b] for a, b in self.pairs], denominator)

    def to_floats(self, row_count: int) -> ArrayLike:
        if self._get_floats is None:
            return super().to_floats(row_count)
        return self._get_floats().subtract_rows(self.pairs)
