"""Exact solutions of a large sparse Markov chain's equations, from one factorisation in floats.

Each round solves for the residual in floats, keeps 32 more bits of the solution, and updates the residual
exactly in integers. Continued fractions then turn enough bits into rationals. The work is about the length of
the solution, where elimination in rationals is cubic in the number of states.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import log2
from typing import Any

import numpy as np
from flint import fmpq, fmpz
from numpy.typing import NDArray
from scipy.sparse import csc_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.factorization import Rows
from pgproof.core.numerics.sparse import compute_common_denominator

WORD_BITS = 32
MAX_MACHINE_ENTRY = 2**28
"""Residuals are about as large as the matrix's entries. Up to this size, shifted ones fit 64 bits."""
MAX_ENTRY = 2**900
"""A shifted residual must be within the range of floats."""
LONG_ENTRY_COST = 20
"""About how many times slower a product of Python integers is than one in FLINT's dense solve."""
MAX_SOLUTION_BITS = 200_000_000


def _reconstruct_rationals(scaled: list[int], shift: int, bits: int) -> list[fmpq]:
    """Return the rationals near x/2^shift, whose common denominator is below 2^bits."""
    common, rationals = fmpz(1), []
    for x in scaled:
        check_deadline()
        product = x * common
        numerator = (product + (fmpz(1) << shift - 1)) >> shift
        if abs(product - (numerator << shift)).bit_length() > shift - bits - WORD_BITS:
            convergent = Fraction(int(product), 1 << shift).limit_denominator(
                max(1, (1 << bits) // int(common))
            )
            numerator, common = fmpz(convergent.numerator), common * convergent.denominator
        rationals.append(fmpq(numerator, common))
    return rationals


def _find_coupled_states(rows: Rows) -> NDArray[np.intp]:
    """Return the largest set of states that all lead to each other."""
    pattern = _build_float_matrix([dict.fromkeys(row, 1) for row in rows])
    labels = connected_components(pattern, connection="strong")[1]
    return np.flatnonzero(labels == np.bincount(labels).argmax())


def _build_float_matrix(rows: Rows) -> Any:
    values, *indices = zip(
        *((float(x), i, j) for i, row in enumerate(rows) for j, x in row.items()), strict=True
    )
    return csc_array((values, indices), shape=(len(rows), len(rows)))


def _compute_row_scale(row: dict[int, Any]) -> int:
    return int(compute_common_denominator(map(fmpq, row.values())))


def estimate_solution_bits(rows: Rows) -> int:
    """Return about the total length of the denominators of a solution, over the largest coupled set."""
    coupled = _find_coupled_states(rows)
    return len(coupled) * sum(_compute_row_scale(rows[s]).bit_length() for s in coupled)


class LiftingSolver:
    """A = diag(scales)·(I − γp) is an integer M-matrix, so det A is at most that of its diagonal."""

    def __init__(self, rows: Rows) -> None:
        self.scales = list(map(_compute_row_scale, rows))
        self._rows, self._largest_scale = rows, max(self.scales)
        self._dtype = np.int64 if self._largest_scale <= MAX_MACHINE_ENTRY else object
        terms = list(enumerate(zip(rows, self.scales, strict=True)))
        self.bits = int(sum(log2(int(row[i] * scale)) for i, (row, scale) in terms)) + 2
        self._entries = np.array(
            [int(x * scale) for _, (row, scale) in terms for x in row.values()], self._dtype
        )
        self._columns = np.array([j for row in rows for j in row])
        self._row_starts = np.cumsum([0, *map(len, rows[:-1])])

    def is_faster_than_elimination(self) -> bool:
        """It is not if few states are coupled, or if the rows are dense and have long entries."""
        size = len(self.scales)
        return (
            (self._dtype is np.int64 or len(self._entries) * LONG_ENTRY_COST < size * size)
            and self._largest_scale < MAX_ENTRY
            and size * self.bits <= MAX_SOLUTION_BITS
            and 20 * len(_find_coupled_states(self._rows)) >= size
        )

    def solve(self, reward: Sequence[fmpq]) -> list[fmpq] | None:
        """Return (I − γp)⁻¹·reward, or None if the floating-point solves are too inaccurate.

        Scaled to integers, `reward` enters word by word, with a signed first word.
        """
        right_side = [x * scale for x, scale in zip(reward, self.scales, strict=True)]
        denominator = compute_common_denominator(right_side)
        integers = [int(x * denominator) for x in right_side]
        integer_words = max(map(int.bit_length, integers)) // WORD_BITS + 1
        fraction_words = 2 * self.bits // WORD_BITS + 5
        if len(integers) * integer_words * WORD_BITS > MAX_SOLUTION_BITS:
            return None
        packed = b"".join(x.to_bytes(4 * integer_words, "big", signed=True) for x in integers)
        right_words = np.frombuffer(packed, ">u4").reshape(-1, integer_words).T
        words = np.zeros((integer_words + fraction_words, len(integers)), np.int64)
        residual, scales = np.zeros(len(integers), self._dtype), np.array(self.scales, float)
        try:
            factors = splu(_build_float_matrix(self._rows))
        except RuntimeError:  # γ rounds to 1, and the matrix is singular.
            return None
        for k, word in enumerate(words):
            check_deadline(f"solving for {len(integers):,} states exactly: word {k:,} of {len(words):,}")
            residual <<= WORD_BITS
            if k < integer_words:
                residual += right_words[k] if k else right_words[k].astype(np.int32)
            estimate = factors.solve(residual.astype(float) / scales)
            if not np.abs(estimate).max() < 2**60:
                return None
            word[:] = estimate.round()
            products = self._entries * word.astype(self._dtype)[self._columns]
            residual -= np.add.reduceat(products, self._row_starts)
            if np.abs(residual).max() > 4 * max(self._largest_scale, MAX_MACHINE_ENTRY):
                return None
        for k in range(len(words) - 1, 0, -1):
            words[k - 1] += words[k] >> WORD_BITS
        tails = (int.from_bytes(column.astype(">u4").tobytes(), "big") for column in words[1:].T)
        scaled = [
            (head << WORD_BITS * (len(words) - 1)) + tail for head, tail in zip(words[0].tolist(), tails)
        ]
        return [
            x / denominator for x in _reconstruct_rationals(scaled, fraction_words * WORD_BITS, self.bits)
        ]
