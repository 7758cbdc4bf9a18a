"""Products and linear systems with large, usually sparse, matrices of balls."""

from collections.abc import Callable, Iterable
from functools import partial
from math import sumprod

from flint import arb, arb_mat, ctx

from pgproof.core.numerics.balls import (
    Balls,
    build_column,
    build_identity,
    build_matrix,
    enclose_max,
    enclose_min,
    make_error_ball,
    use_precision,
)
from pgproof.core.numerics.deadline import MIN_CHECKED_LENGTH, check_deadline, require_time
from pgproof.core.numerics.factorization import Rows, Solver, SparseFactorization
from pgproof.core.numerics.m_matrices import solve_m_matrix

DENSE_SPEEDUP = 25
"""About how many multiplications FLINT's matrices perform in the time of one in Python."""
PRECONDITIONER_BITS = 52
MAX_PRECONDITIONER_DEFECT = 2**-16
MIN_ITERATED_SIZE = 128
MAX_ELIMINATED_ROW_LENGTH = 5
"""Up to this mean length of a row, as on a grid, elimination adds few entries."""
MAX_ELIMINATED_SIZE = 1_200
MAX_ITERATED_RADIUS = 2**-48
"""With a larger relative radius, elimination is preferred up to MAX_ELIMINATED_SIZE, as it is tighter."""
MAX_ITERATED_RANGE = 2**24
"""Iteration loses at most this factor of relative accuracy, if it bounds the ratios of the entries."""


def require_dense_solve_time(row_count: int, bits: int | None = None) -> None:
    """Time out before a dense ball solve, which cannot be interrupted, if it would overrun the deadline."""
    if row_count >= MIN_CHECKED_LENGTH:
        bits = bits or ctx.prec
        estimated_seconds = 1.2e-8 * row_count**3 * max(1, bits / 128)
        require_time(estimated_seconds, f"solving for {row_count:,} states at {bits:,} bits")


def build_product(rows: Rows, column_count: int) -> Callable[[Balls], list[arb]]:
    """Return multiplication by the matrix with these `rows`."""
    if DENSE_SPEEDUP * sum(map(len, rows)) > len(rows) * column_count:
        matrix = build_matrix(rows, column_count)
        return lambda vector: list((matrix * build_column(vector)).entries())
    return lambda vector: [arb(sumprod(row.values(), [vector[j] for j in row])) for row in rows]  # type: ignore[misc]


def sum_outer_products(left: Rows, right: Rows, size: int) -> Rows:
    """Return Σ_k left[k]·right[k]ᵀ, for sparse vectors of length `size`."""
    term_count = sum(len(u) * len(v) for u, v in zip(left, right, strict=True))
    if DENSE_SPEEDUP**2 * term_count > 4 * size * size * len(left):
        product = build_matrix(left, size).transpose() * build_matrix(right, size)
        return [{j: x for j, x in enumerate(row) if not x.is_zero()} for row in product.tolist()]
    rows: Rows = [{} for _ in range(size)]
    for u, v in zip(left, right, strict=True):
        check_deadline()
        for i, factor in u.items():
            row = rows[i]
            for j, entry in v.items():
                row[j] = row.get(j, 0) + factor * entry
    return rows


def _bound_max_norm(vector: Iterable[arb]) -> arb:
    return enclose_max([arb(0), *map(arb.abs_upper, vector)])


class PreconditionedInverse:
    """A⁻¹ = (R + (I − E)⁻¹ER)D, where D scales A's diagonal to 1, R ≈ (DA)⁻¹ and E = I − RDA.

    R is computed at a low precision unless that leaves E large. Unless ‖E‖∞ < 1, results are NaN.
    """

    def __init__(self, rows: Rows) -> None:
        self.size = size = len(rows)
        self._scales = [(1 / arb(row.get(i, 0))).mid() for i, row in enumerate(rows)]
        for bits in sorted({min(PRECONDITIONER_BITS, ctx.prec), ctx.prec}):
            require_dense_solve_time(size, bits)
            with use_precision(bits):
                # Adding 2 rounds tiny entries to a fixed point, on which FLINT's products are faster.
                terms = zip(rows, self._scales, strict=True)
                matrix = build_matrix([{j: x * d + 2 - 2 for j, x in row.items()} for row, d in terms], size)
                self._approximation = matrix.solve(build_identity(size), True, "approx").mid()
                defect = build_identity(size) - self._approximation * matrix
            row_sums = [x.abs_upper() for x in (defect * build_column([arb(0, 1)] * size)).entries()]
            if (norm := _bound_max_norm(row_sums)) < MAX_PRECONDITIONER_DEFECT:
                break
        self._errors = [make_error_ball(x / (1 - norm)) if norm < 1 else arb.nan() for x in row_sums]

    def multiply(self, rows: Rows, column_count: int) -> arb_mat:
        """Return A⁻¹·`rows`. If y = RD·column, entry i of the error is at most ‖E_i‖₁‖y‖∞/(1 − ‖E‖∞)."""
        scaled = [{j: x * d for j, x in row.items()} for row, d in zip(rows, self._scales, strict=True)]
        product = self._approximation * build_matrix(scaled, column_count)
        norms = [_bound_max_norm(column) for column in product.transpose().tolist()]
        return product + build_column(self._errors) * build_column(norms).transpose()

    def __call__(self, vector: Balls) -> list[arb]:
        return list(self.multiply([{0: x} for x in vector], 1).entries())


def solve_with_refinement(multiply: Solver, solve: Solver, right_side: Balls) -> list[arb]:
    """Return A⁻¹b = x + A⁻¹(b − Ax), improving x until the enclosure stops shrinking.

    `multiply` encloses products with A. `solve` encloses those with A⁻¹, to any relative accuracy.
    """
    enclosure = solve(list(right_side))
    while True:
        check_deadline()
        center, previous_radius = [x.mid() for x in enclosure], _bound_max_norm(x.rad() for x in enclosure)
        corrections = solve([b - y for b, y in zip(right_side, multiply(center), strict=True)])
        enclosure = [x + correction for x, correction in zip(center, corrections, strict=True)]
        if not _bound_max_norm(x.rad() for x in enclosure) * 16 < previous_radius:
            return enclosure


def is_cheaper_than_dense(row_length: int, column_length: int, remaining_count: int) -> bool:
    return row_length * column_length <= max(remaining_count**2 // DENSE_SPEEDUP, 64)


def _solve_by_iteration(matrix: Rows, right_side: Balls) -> list[arb] | None:
    """Return the solution, or None if elimination is faster or tighter, or if the iteration fails."""
    size = len(matrix)
    if size < MIN_ITERATED_SIZE or sum(map(len, matrix)) <= MAX_ELIMINATED_ROW_LENGTH * size:
        return None
    solution = solve_m_matrix(matrix, build_product(matrix, size), right_side)
    if solution and size <= MAX_ELIMINATED_SIZE:
        radius = _bound_max_norm(x.rad() for x in solution)
        return solution if radius <= _bound_max_norm(solution) * MAX_ITERATED_RADIUS else None
    return solution


def solve_sparse_balls(matrix: Rows, right_side: Balls) -> list[arb]:
    """Solve a diagonally dominant or definite system, with errors relative to the largest entry."""
    if solution := _solve_by_iteration(matrix, right_side):
        return solution
    factors = SparseFactorization(matrix, arb, is_cheaper_than_dense, PreconditionedInverse)
    return solve_with_refinement(build_product(matrix, len(matrix)), factors.solve, right_side)


def _solve_by_lu(rows: Rows, right_side: Balls) -> list[arb]:
    require_dense_solve_time(len(rows))
    return list(build_matrix(rows, len(rows)).solve(build_column(right_side), True, "lu").entries())


def solve_componentwise(matrix: Rows, right_side: Balls) -> list[arb]:
    """Solve so that tiny entries keep their digits: elimination on I − γP cancels only on the diagonal."""
    if len(matrix) < MIN_CHECKED_LENGTH:
        return _solve_by_lu(matrix, right_side)
    if solution := _solve_by_iteration(matrix, right_side):
        sizes = [abs(x.mid()) for x in solution]
        if enclose_min(sizes) * MAX_ITERATED_RANGE > enclose_max(sizes):
            return solution
    factors = SparseFactorization(
        matrix, arb, is_cheaper_than_dense, lambda rows: partial(_solve_by_lu, rows)
    )
    return factors.solve(right_side)
