"""The operations that a vector field needs, so that one formula serves floats, balls and Taylor models."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, methodcaller, mul
from typing import Any

from flint import arb, arb_mat, fmpq

from pgproof.core.numerics.deadline import (
    MIN_CHECKED_LENGTH,
    check_deadline,
    iterate_with_deadline,
)
lazy from pgproof.core.numerics.ball_matrices import solve_sparse_balls

MIN_SPARSE_SIZE = 32
"""A smaller system of balls is solved as a dense one."""
_ONE = fmpq(1)

type Number = Any
"""A value with +, −, × and ÷, among its own type and with Python integers and constants."""

type SparseMatrix = list[dict[int, Number]]
"""For each row, the entries by column index."""


def solve_by_elimination(matrix: SparseMatrix, right_side: Sequence[Number]) -> list[Number]:
    """Solve by Gaussian elimination without pivoting. `matrix` is diagonally dominant or definite."""
    rows, x = [dict(row) for row in matrix], list(right_side)
    for k, pivot_row in enumerate(rows):
        inverse = 1 / pivot_row.pop(k)
        rows[k] = pivot_row = {j: entry * inverse for j, entry in pivot_row.items()}
        x[k] = x[k] * inverse
        for i in range(k + 1, len(rows)):
            if (factor := rows[i].pop(k, None)) is not None:
                if len(rows) >= MIN_CHECKED_LENGTH:
                    check_deadline()
                for j, entry in pivot_row.items():
                    rows[i][j] = rows[i].get(j, 0) - factor * entry
                x[i] = x[i] - factor * x[k]
    for k in iterate_with_deadline(range(len(rows))[::-1]):
        x[k] = x[k] - sum(entry * x[j] for j, entry in rows[k].items())
    return x


@dataclass(frozen=True)
class Arithmetic:
    """The operations of a number type other than +, −, × and ÷."""

    constant: Callable[[fmpq], Number]
    estimate: Callable[[Number], Any]
    """A comparable approximation. It only selects among formulas that are mathematically equal."""
    exp: Callable[[Number], Number] = methodcaller("exp")
    log: Callable[[Number], Number] = methodcaller("log")
    solve: Callable[[SparseMatrix, Sequence[Number]], list[Number]] = solve_by_elimination
    multiply: Callable[[arb_mat, Sequence[Number]], list[Number]] | None = None
    """The product of a matrix of balls with a vector, if FLINT can compute it in one call."""


def _solve_balls(matrix: SparseMatrix, right_side: Sequence[arb]) -> list[arb]:
    if (size := len(matrix)) >= MIN_SPARSE_SIZE:
        return solve_sparse_balls(matrix, right_side)
    dense = arb_mat(size, size, [row.get(j, 0) for row in matrix for j in range(size)])
    return list(dense.solve(arb_mat(size, 1, list(right_side)), nonstop=True).entries())


def _multiply_balls(matrix: arb_mat, vector: Sequence[arb]) -> list[arb]:
    return list((matrix * arb_mat(len(vector), 1, list(vector))).entries())


BALLS = Arithmetic(constant=arb, estimate=arb.mid, solve=_solve_balls, multiply=_multiply_balls)


def sum_products(left: Iterable[Number], right: Iterable[Number]) -> Number:
    """Return Σ left·right over at least one term. Adding the first to 0 would cost one more operation."""
    return reduce(add, map(mul, left, right))


def find_argmax(values: Sequence[Number], indices: Sequence[int], arithmetic: Arithmetic) -> int:
    """Return the member of `indices` at which the estimate of `values` is largest."""
    return max(indices, key=lambda k: arithmetic.estimate(values[k]))


def compute_softmax(
    logits: Sequence[Number], arithmetic: Arithmetic, argmax: int | None = None
) -> list[Number]:
    """Return exp(z)/Σ exp(z), centered on the largest logit, `argmax`, to avoid overflow and cancellation."""
    if argmax is None:
        argmax = find_argmax(logits, range(len(logits)), arithmetic)
    one = arithmetic.constant(_ONE)
    odds = [one if a == argmax else arithmetic.exp(z - logits[argmax]) for a, z in enumerate(logits)]
    scale = 1 / reduce(add, odds)
    return [x * scale for x in odds]
