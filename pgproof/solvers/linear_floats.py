"""Linear inequalities in floats. The results are estimates, which the caller makes exact."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import highspy
import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike, NDArray
lazy from scipy.optimize import nnls

from pgproof.core.numerics.deadline import get_remaining_seconds

type Array = NDArray[np.float64]

_TOLERANCE = 1e-9
MAX_WORKING_SETS = 20


def create_linear_program(lower: Array, cost: Array) -> highspy.Highs:
    """Return a solver without output whose variables have these lower bounds and linear costs."""
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    highs.setOptionValue("presolve", "off")
    highs.addVars(len(lower), lower, np.full(len(lower), np.inf))
    highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
    return highs


def add_rows(highs: highspy.Highs, rows: Array, lower: Array, upper: Array | float = np.inf) -> None:
    """Constrain lower ≤ rows·x ≤ upper."""
    row_indices, columns = np.nonzero(rows)
    starts = np.searchsorted(row_indices, np.arange(len(rows))).astype(np.int32)
    upper_bounds = np.full(len(rows), upper)
    highs.addRows(
        len(rows),
        lower,
        upper_bounds,
        len(row_indices),
        starts,
        columns.astype(np.int32),
        rows[row_indices, columns],
    )


def solve_linear_program(highs: highspy.Highs) -> bool:
    """Run until the deadline at most, and return whether an optimum was found."""
    highs.setOptionValue("time_limit", highs.getRunTime() + max(get_remaining_seconds(), 0.0))
    # HiGHS fixes its thread count at the first run in each thread, so the caller's thread is not used.
    with ThreadPoolExecutor(1) as executor:
        executor.submit(highs.run).result()
    return highs.getModelStatus() == highspy.HighsModelStatus.kOptimal


def _compute_scales(matrix: Array, axis: int) -> Array:
    largest = np.abs(matrix).max(axis)
    return np.where(largest > 0, largest, 1)


def _solve_nonnegative(columns: Array, target: Array) -> tuple[Array, float]:
    """As SciPy's `nnls`. With many columns, it solves on the support and the steepest others, and repeats."""
    batch_size, q, residual = 2 * len(columns), np.zeros(columns.shape[1]), target
    for _ in range(MAX_WORKING_SETS if len(q) > 10 * batch_size else 0):
        slopes = np.where(q > 0, np.inf, residual @ columns)
        if not (slopes[q == 0] > _TOLERANCE * (residual @ residual)).any():
            return q, float(np.linalg.norm(residual))
        working_set = np.argpartition(-slopes, batch_size)[:batch_size]
        q[working_set] = nnls(columns[:, working_set], target)[0]
        residual = target - columns[:, working_set] @ q[working_set]
    q, distance = nnls(columns, target)
    return q, distance


def compute_multipliers(A: Array, b: Array) -> Array | None:
    """Return the q ≥ 0 for which qᵀA is the shortest solution of Ax ≥ b, by non-negative least squares."""
    matrix_scale, bound_scale = np.abs(A).max() or 1, np.abs(b).max() or 1
    block = np.column_stack([A / matrix_scale, b / bound_scale])
    scales = _compute_scales(block, 1)
    try:
        q, distance = _solve_nonnegative(block.T / scales, np.eye(block.shape[1])[-1])
    except RuntimeError:
        return None
    with np.errstate(all="ignore"):
        weights: Array = q / scales / np.square(distance) * bound_scale / matrix_scale / matrix_scale
    return weights


def estimate_tight_rows(A: ArrayLike, b: ArrayLike) -> list[int]:
    """Return the rows that seem to be tight at the shortest solution of Ax ≥ b."""
    q = compute_multipliers(np.asarray(A), np.asarray(b))
    return [] if q is None else list(map(int, np.flatnonzero(q > 0)))


class FloatSolution(NamedTuple):
    point: list[float] | None
    """None if the rows seem to have no solution."""
    tight: list[int]
    """The rows to solve as equations, where no point has slack in every row."""
    support: list[int]
    """The rows with a positive multiplier."""


class Relaxation:
    """Minimise t ≥ −1 subject to Ax + t ≥ b, in scaled rows and columns, as rows of [A | b] are added."""

    def __init__(self, n: int) -> None:
        self.rows: dict[int, None] = {}
        self._highs = create_linear_program(np.append(np.full(n, -np.inf), -1), np.append(np.zeros(n), 1))
        self._column_scales = np.ones(n + 1)

    def solve(self, rows: dict[int, Sequence[fmpq]]) -> FloatSolution | None:
        """Add rows, and solve again from the last basis. Return None on overflow or solver failure."""
        try:
            with np.errstate(over="raise"):
                return self._solve_with_rows(rows)
        except OverflowError, FloatingPointError:
            return None

    def _solve_with_rows(self, rows: dict[int, Sequence[fmpq]]) -> FloatSolution | None:
        block = np.array([list(map(float, row)) for row in rows.values()])
        if not self.rows:
            self._column_scales = _compute_scales(block, 0)
        self.rows |= dict.fromkeys(rows)
        block /= self._column_scales
        block /= _compute_scales(block, 1)[:, None]
        add_rows(self._highs, np.column_stack([block[:, :-1], np.ones(len(block))]), block[:, -1].copy())
        if not solve_linear_program(self._highs):
            return None
        solution, basis = self._highs.getSolution(), self._highs.getBasis()
        *x, t = solution.col_value
        support = [k for k, dual in zip(self.rows, solution.row_dual) if dual > 0]
        if t > _TOLERANCE:
            return FloatSolution(None, [], support)
        at_bound = (k for k, s in zip(self.rows, basis.row_status) if s != highspy.HighsBasisStatus.kBasic)
        point = np.array(x) * self._column_scales[-1] / self._column_scales[:-1]
        return FloatSolution(point.tolist(), list(at_bound) if t > -_TOLERANCE else [], support)
