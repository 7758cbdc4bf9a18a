"""Sparse Gaussian elimination on the diagonal, in the order of least fill-in, for rationals or balls."""

from collections.abc import Callable, Mapping, Sequence
from heapq import heapify, heappop, heappush
from itertools import batched
from typing import Any

from pgproof.core.numerics.deadline import check_deadline

type Rows = list[dict[int, Any]]
"""For each row of a matrix, its entries by column index."""
type Solver = Callable[[list[Any]], list[Any]]


DEADLINE_INTERVAL = 16
"""The count of substitutions between two checks of the deadline."""


def transpose_rows(rows: Sequence[Mapping[int, Any]], column_count: int) -> Rows:
    columns: Rows = [{} for _ in range(column_count)]
    for i, row in enumerate(rows):
        for j, entry in row.items():
            columns[j][i] = entry
    return columns


class SparseFactorization:
    """Eliminates unknowns of a diagonally dominant or definite `matrix`, cheapest first.

    An unknown is eliminated if `is_cheap(row_length, column_length, remaining_count)`, where the lengths omit
    the diagonal. The Schur complement that remains is passed to `build_dense_solver`.
    """

    def __init__(
        self,
        matrix: Sequence[Mapping[int, Any]],
        number_type: type,
        is_cheap: Callable[[int, int, int], bool],
        build_dense_solver: Callable[[Rows], Solver],
    ) -> None:
        rows = dict(enumerate(map(dict, matrix)))
        diagonal = [number_type(row.pop(i, 0)) for i, row in rows.items()]
        columns: list[set[int]] = [set() for _ in matrix]
        for i, row in rows.items():
            for j in row:
                columns[j].add(i)
        self._eliminations: list[tuple[int, Any, dict[int, Any], dict[int, Any]]] = []
        queue = [(len(row) * len(columns[k]), k) for k, row in rows.items()]
        heapify(queue)
        while queue:
            cost, k = heappop(queue)
            is_current = k in rows and cost == len(rows[k]) * len(columns[k])
            if not (is_current and is_cheap(len(rows[k]), len(columns[k]), len(rows))):
                continue
            if cost:
                check_deadline()
            row = rows.pop(k)
            column = {i: rows[i].pop(k) for i in columns[k]}
            self._eliminations.append((k, diagonal[k], row, column))
            for j, entry in row.items():
                columns[j].remove(k)
                factor = entry / diagonal[k] if column else 0
                for i, multiplier in column.items():
                    if i == j:
                        diagonal[i] -= multiplier * factor
                    else:
                        rows[i][j] = rows[i].get(j, 0) - multiplier * factor
                        columns[j].add(i)
            for i in row | column:
                heappush(queue, (len(rows[i]) * len(columns[i]), i))
        self._remaining = positions = {i: position for position, i in enumerate(rows)}
        complement = [
            {positions[j]: entry for j, entry in (row | {i: diagonal[i]}).items()} for i, row in rows.items()
        ]
        self._solve_complement: Solver = build_dense_solver(complement) if complement else list

    def solve(self, right_side: Sequence[Any]) -> list[Any]:
        x = list(right_side)
        for batch in batched(self._eliminations, DEADLINE_INTERVAL, strict=False):
            check_deadline()
            for k, pivot, _, column in batch:
                quotient = x[k] / pivot
                for i, entry in column.items():
                    x[i] -= entry * quotient
        solution = self._solve_complement([x[i] for i in self._remaining])
        for i, entry in zip(self._remaining, solution, strict=True):
            x[i] = entry
        for batch in batched(reversed(self._eliminations), DEADLINE_INTERVAL, strict=False):
            check_deadline()
            for k, pivot, row, _ in batch:
                for j, entry in row.items():
                    x[k] -= entry * x[j]
                x[k] /= pivot
        return x
