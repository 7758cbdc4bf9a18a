"""Exact linear inequalities Ax ≥ b: a solution, or Farkas weights that prove that there is none.

An equation is two inequalities, and a cone's strict inequalities Ax > 0 are Ax ≥ 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from heapq import nsmallest
from typing import NamedTuple

from flint import fmpq, fmpq_mat, fmpz, nmod_mat
lazy from numpy.typing import ArrayLike

from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import ScaledVector, Vector
from pgproof.solvers.rounding import round_to_decimal_grid
lazy from pgproof.solvers.linear_floats import Relaxation, estimate_tight_rows

MAX_EXACT_ENTRIES = 150
"""With at most this many entries, exact arithmetic is done before a float solver is set up."""


class FeasibilityResult(NamedTuple):
    """A `point` with Ax ≥ b; or None, and `weights` q > 0 on some rows with qᵀA = 0 and q·b = 1."""

    point: Vector | None
    weights: dict[int, fmpq]


class ImplicitMatrix(ABC):
    """A matrix with `column_count` columns, of which most rows are never read."""

    column_count: int

    @abstractmethod
    def get_row(self, k: int) -> Sequence[fmpq]: ...

    @abstractmethod
    def multiply(self, x: Sequence[fmpq | fmpz]) -> ScaledVector: ...

    def to_floats(self, row_count: int) -> ArrayLike:
        """Return an estimate of a positive multiple of the matrix, or raise OverflowError."""
        return [list(map(float, self.get_row(k))) for k in range(row_count)]


type Matrix = ImplicitMatrix | Sequence[Sequence[fmpq]]


class _DenseMatrix(ImplicitMatrix):
    def __init__(self, rows: Sequence[Sequence[fmpq]]) -> None:
        self._rows, self._matrix, self.column_count = (
            rows,
            fmpq_mat([list(row) for row in rows]),
            len(rows[0]),
        )

    def get_row(self, k: int) -> Sequence[fmpq]:
        return self._rows[k]

    def multiply(self, x: Sequence[fmpq | fmpz]) -> ScaledVector:
        return ScaledVector((self._matrix * fmpq_mat(self.column_count, 1, list(x))).entries(), fmpq(1))


class _AugmentedMatrix:
    """The matrix [A | b]."""

    def __init__(self, rows: Matrix, bounds: Sequence[fmpq | int]) -> None:
        self.A, self.b = rows if isinstance(rows, ImplicitMatrix) else _DenseMatrix(rows), bounds
        self.row_count, self.column_count = len(bounds), self.A.column_count
        self._rows: dict[int, list[fmpq]] = {}

    def get_row(self, k: int) -> list[fmpq]:
        if k not in self._rows:
            self._rows[k] = [*self.A.get_row(k), fmpq(self.b[k])]
        return self._rows[k]

    def select_rows(self, indices: Sequence[int]) -> fmpq_mat:
        return fmpq_mat(len(indices), self.column_count + 1, [x for k in indices for x in self.get_row(k)])

    def find_violated_rows(self, point: fmpq_mat, max_count: int = 1) -> list[int]:
        """Return the rows that x violates most, where `point` is a positive multiple of the row (x, −1).

        Scaling it to integers makes the product faster.
        """
        *x, scale = point.numer_denom()[0].entries()
        products, denominator = self.A.multiply(x)
        offset = scale * denominator.p
        slacks = [z + offset * b for z, b in zip(products, self.b)]
        return [k for k in nsmallest(max_count, range(self.row_count), slacks.__getitem__) if slacks[k] < 0]


def find_pivot_columns(reduced: fmpq_mat | nmod_mat, rank: int) -> list[int]:
    """Return the leading columns of a matrix in reduced row echelon form."""
    return [next(j for j in range(i, reduced.ncols()) if reduced[i, j]) for i in range(rank)]


def _solve_on_support(system: _AugmentedMatrix, support: list[int]) -> tuple[dict[int, fmpq], fmpq_mat]:
    """Return weights on independent rows of [A | b] whose combination is nearest to (0, 1), and that row."""
    block = system.select_rows(support)
    right_hand_side = fmpq_mat(len(support), 1, [system.b[k] for k in support])
    weights = (block * block.transpose()).solve(right_hand_side)
    return dict(zip(support, weights.entries())), weights.transpose() * block


def _solve_least_distance(system: _AugmentedMatrix, hint: list[int]) -> FeasibilityResult:
    """Lawson and Hanson's method: the point (qᵀA, q·b), q ≥ 0, that is nearest to (0, 1).

    Its distance falls with every new support, so the method ends. At distance 0, q is a Farkas combination;
    otherwise qᵀA/(1 − q·b) is the shortest solution.
    """
    if len(hint) > 1:
        hint = [hint[k] for k in find_pivot_columns(*system.select_rows(hint).transpose().rref())]
    elif system.row_count:
        k = max(hint or range(system.row_count), key=system.b.__getitem__)
        hint = [k] if system.b[k] > 0 else []
    q, residual = _solve_on_support(system, hint)
    while min(q.values(), default=1) <= 0:
        q, residual = _solve_on_support(system, [k for k in q if q[k] > 0])
    while True:
        check_deadline()
        residual[0, system.column_count] -= 1
        if not (scale := -residual[0, system.column_count]):
            return FeasibilityResult(None, q)
        if not (violated := system.find_violated_rows(residual)):
            point = tuple((residual / scale).entries()[:-1])
            return FeasibilityResult(point, {k: weight / scale for k, weight in q.items()})
        q[violated[0]] = fmpq(0)
        target, residual = _solve_on_support(system, list(q))
        while min(target.values()) <= 0:
            fraction = min(q[k] / (q[k] - target[k]) for k in q if target[k] <= 0)
            q = {k: weight for k in q if (weight := q[k] + fraction * (target[k] - q[k])) > 0}
            target, residual = _solve_on_support(system, list(q))
        q = target


def solve_minimum_norm(
    rows: Matrix, bounds: Sequence[fmpq | int], hint: Iterable[int] = ()
) -> FeasibilityResult:
    """Decide Ax ≥ b, and return the shortest solution x. Its weights q > 0 lie on tight rows, and x = qᵀA.

    `hint` names rows that are likely to be tight, and changes only the time taken.
    """
    system = _AugmentedMatrix(rows, bounds)
    if system.row_count * system.column_count > 4 * MAX_EXACT_ENTRIES:
        with suppress(OverflowError):
            hint = estimate_tight_rows(system.A.to_floats(len(bounds)), list(map(float, bounds))) or hint
    return _solve_least_distance(system, list(hint))


def _project_onto_tight_rows(
    system: _AugmentedMatrix, estimate: Sequence[fmpq], tight: Sequence[int]
) -> Vector:
    """Return `estimate`, with its pivot coordinates changed so that the `tight` rows hold with equality."""
    reduced, rank = system.select_rows(tight).rref()
    pivots = [j for j in find_pivot_columns(reduced, rank) if j < system.column_count]
    free = [-x if j not in pivots else fmpq(0) for j, x in enumerate(estimate)]
    solved = dict(zip(pivots, (reduced * fmpq_mat(system.column_count + 1, 1, [*free, 1])).entries()))
    return tuple(solved.get(j, x) for j, x in enumerate(estimate))


def solve_inequalities(rows: Matrix, bounds: Sequence[fmpq | int]) -> FeasibilityResult:
    """Decide Ax ≥ b. A list of rows must not be empty.

    HiGHS solves a growing subset of the rows in floats, and each of its answers is made exact and tested on
    all rows. If that fails, as in a very thin cone, the exact method continues from the last support.
    """
    system = _AugmentedMatrix(rows, bounds)
    if system.row_count * system.column_count <= MAX_EXACT_ENTRIES:
        return _solve_least_distance(system, [])
    batch_size = 2 * system.column_count + 8
    new_rows = list(range(0, system.row_count, max(system.row_count // batch_size, 1)))
    relaxation, hint = Relaxation(system.column_count), []
    while new_rows and (estimate := relaxation.solve({k: system.get_row(k) for k in new_rows})):
        check_deadline()
        hint = estimate.support
        if estimate.point is None:
            break
        point = _project_onto_tight_rows(system, round_to_decimal_grid(estimate.point, 17), estimate.tight)
        if not (violated := system.find_violated_rows(fmpq_mat([[*point, -1]]), batch_size)):
            rounded_points = (
                _project_onto_tight_rows(system, round_to_decimal_grid(point, digits), estimate.tight)
                for digits in (1, 2, 3, 4, 6, 8)
            )
            return FeasibilityResult(
                next(
                    (x for x in rounded_points if not system.find_violated_rows(fmpq_mat([[*x, -1]]))), point
                ),
                {},
            )
        new_rows = [k for k in violated if k not in relaxation.rows]
    return _solve_least_distance(system, hint)
