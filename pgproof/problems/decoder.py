"""The problem decoder for users' input: it accepts arrays, and repairs rounded probabilities exactly."""

from collections.abc import Sequence
from itertools import pairwise
from math import isfinite
from typing import Any, override

from flint import fmpq

from pgproof.core.errors import InputError, format_value
from pgproof.core.model.environment import Sparse
from pgproof.core.model.problem_format import ProblemDecoder
from pgproof.core.numerics.rationals import Vector, parse_short_number
from pgproof.problems.coercion import coerce_list, coerce_rational, convert_scalar
from pgproof.problems.repair import repair_row

MAX_CACHED_ROW_LENGTH = 8
"""Environments repeat a few short lists of probabilities, such as three thirds."""
MAX_SPARSE_DENSITY = 0.1


def _is_sparse_array(data: Any) -> bool:
    """Return whether `data` is a plain NumPy array of doubles, most of which are 0."""
    is_array = type(data).__name__ == "ndarray" and data.dtype == float
    return bool(is_array and (data != 0).sum() < MAX_SPARSE_DENSITY * data.size)


class InputDecoder(ProblemDecoder):
    """Decodes one problem or one policy, and records the rows that it repairs."""

    def __init__(self, empty_row_hint: str = "") -> None:
        self.empty_row_hint = empty_row_hint
        """How to mark an action as unavailable in this layout."""
        self.repaired_paths: list[str] = []
        self._decoded_rows: dict[tuple[float, ...], tuple[Sparse, bool]] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.repaired_paths:
            return ()
        first, *others = self.repaired_paths
        paths = f"{first} and {len(others):,} more" if others else first
        return (f"Probabilities that missed a sum of 1 by rounding were repaired exactly: {paths}.",)

    @override
    def decode_list(self, data: Any, field_path: str, length: int | None = None) -> Sequence[Any]:
        """An array with three axes is split along the first, so that it is never converted all at once."""
        is_stack = type(data) is not list and len(getattr(data, "shape", ())) == 3
        return coerce_list(list(data) if is_stack else data, field_path, length)

    @override
    def decode_number(self, data: Any, field_path: str, index: int | None = None) -> fmpq:
        if type(data) is float and isfinite(data):
            return parse_short_number(data)
        return coerce_rational(data, field_path, index)

    @override
    def decode_vector(self, data: Any, field_path: str, length: int | None = None) -> Vector:
        """Booleans, as in one-hot features, are 0 and 1."""
        entries = coerce_list(data, field_path, length)
        if not (kinds := set(map(type, entries))) <= {float, int} and any(
            x.__name__ == "bool" for x in kinds
        ):
            entries = [int(x) if type(x).__name__ == "bool" else x for x in entries]
        return super().decode_vector(entries, field_path)

    @override
    def is_unavailable(self, reward: Any) -> bool:
        return super().is_unavailable(convert_scalar(reward, "rewards"))

    @override
    def decode_matrix_rows(
        self, data: Any, field_path: str, row_count: int, column_count: int
    ) -> Sequence[Any]:
        """The rows of a SciPy sparse matrix, or of an array that is mostly 0, become mappings."""
        if _is_sparse_array(data) and data.shape == (row_count, column_count):
            return [dict(zip((columns := row.nonzero()[0]).tolist(), row[columns].tolist())) for row in data]
        if not hasattr(data, "tocsr"):
            return coerce_list(data, field_path, row_count)
        if data.shape != (row_count, column_count):
            raise InputError(
                f"{field_path}: expected the shape {(row_count, column_count)}, got {data.shape}"
            )
        matrix = data.tocsr(copy=True)
        matrix.sum_duplicates()
        columns, entries = matrix.indices.tolist(), coerce_list(matrix.data, field_path)
        bounds = pairwise(matrix.indptr.tolist())
        return [dict(zip(columns[i:j], entries[i:j], strict=True)) for i, j in bounds]

    @override
    def decode_distribution(self, data: Any, field_path: str, size: int) -> Sparse:
        if hasattr(data, "tocsr"):
            data = self.decode_matrix_rows(data.reshape((1, -1)), field_path, 1, size)[0]
        is_short_list = type(data) is list and len(data) == size <= MAX_CACHED_ROW_LENGTH
        if not (is_short_list and set(map(type, data)) <= {float, int}):
            return super().decode_distribution(data, field_path, size)
        if (key := tuple(data)) not in self._decoded_rows:
            repair_count = len(self.repaired_paths)
            row = super().decode_distribution(data, field_path, size)
            self._decoded_rows[key] = row, len(self.repaired_paths) > repair_count
            return row
        row, is_repaired = self._decoded_rows[key]
        if is_repaired:
            self.repaired_paths.append(field_path)
        return row

    @override
    def handle_inexact_row(self, row: Sparse, total: fmpq, field_path: str) -> Sparse:
        if repaired := repair_row(row, total):
            self.repaired_paths.append(field_path)
            return repaired
        amount = format_value(total)
        if total.q > 1 and total < 10**9:
            amount = f"{float(total):.10g} ({amount})"
        hint = "" if row or field_path == "initial" else self.empty_row_hint
        raise InputError(f"{field_path}: the probabilities sum to {amount}, not 1{hint}")
