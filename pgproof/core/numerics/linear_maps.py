"""Products of a rational matrix with vectors in any arithmetic."""

from collections.abc import Sequence

from flint import arb_mat, fmpq, fmpq_mat

from pgproof.core.numerics.arithmetic import Arithmetic, Number, sum_products

MIN_DENSE_SIZE = 6
"""With fewer rows or columns, the conversion to a FLINT matrix costs more than its product saves."""


class LinearMap:
    """x ↦ Mx for the matrix M with the given `rows`. Its constants have the current precision."""

    def __init__(self, rows: Sequence[Sequence[fmpq]], arithmetic: Arithmetic) -> None:
        row_count, column_count = len(rows), len(rows[0])
        is_dense = 4 * sum(sum(map(bool, row)) for row in rows) > row_count * column_count
        is_large = min(row_count, column_count) >= MIN_DENSE_SIZE
        self._multiply = arithmetic.multiply if is_dense and is_large else None
        if self._multiply:
            self._matrix = arb_mat(rows)
        else:
            # The entry in column 0 gives a zero row the number type of the vector.
            supports = [[j for j, x in enumerate(row) if x] or [0] for row in rows]
            self._rows = [(js, [arithmetic.constant(row[j]) for j in js]) for js, row in zip(supports, rows)]

    def __call__(self, vector: Sequence[Number]) -> list[Number]:
        if self._multiply:
            return self._multiply(self._matrix, vector)
        return [sum_products(map(vector.__getitem__, columns), entries) for columns, entries in self._rows]


def reduce_columns(matrix: fmpq_mat) -> tuple[list[int], list[list[fmpq]]]:
    """Return the indices of the first basis among the columns, and the columns' coordinates in it, by row."""
    echelon, rank = matrix.rref()
    rows = echelon.tolist()[:rank]
    return [next(k for k, x in enumerate(row) if x) for row in rows], rows


def solve_least_squares(matrix: fmpq_mat, right_sides: fmpq_mat) -> fmpq_mat:
    """Return M⁺·`right_sides`. M⁺ is Bᵀ(BMᵀMBᵀ)⁻¹BMᵀ, where the rows of B are a basis of M's row space."""
    transposed = matrix.transpose()
    gram = transposed * matrix
    if not (rows := reduce_columns(gram)[1]):
        return fmpq_mat(matrix.ncols(), right_sides.ncols())
    basis = fmpq_mat(rows)
    return basis.transpose() * (basis * gram * basis.transpose()).solve(basis * (transposed * right_sides))
