"""Exact repair of a row of probabilities whose sum differs from 1 only by rounding."""

from collections.abc import Iterable
from functools import lru_cache
from math import isqrt

from flint import fmpq, fmpz

from pgproof.core.model.environment import Sparse
from pgproof.core.numerics.rationals import to_fraction

_DOUBLE_TOLERANCE = fmpq(1, 10**14)
_SINGLE_TOLERANCE = fmpq(1, 10**6)
_MAX_ABSORBED_ERROR = fmpq(1, 10**4)
_MIN_ROUNDED_DECIMALS = 4
"""A shorter decimal, such as 0.333, may be exact or mistyped, so it is no evidence of rounding."""
_MAX_DECIMALS = 400


@lru_cache(maxsize=4096)
def _count_decimals(denominator: fmpz) -> int:
    """Return the count of decimals of a fraction with this denominator, or 0 if it has no short expansion."""
    if pow(10, _MAX_DECIMALS, modulus := int(denominator)):
        return 0
    return next(count for count in range(_MAX_DECIMALS + 1) if 10**count % modulus == 0)


@lru_cache(maxsize=4096)
def _find_nearest_fraction(numerator: fmpz, denominator: fmpz, max_denominator: int) -> fmpq:
    return fmpq(
        *to_fraction(fmpq(numerator, denominator)).limit_denominator(max_denominator).as_integer_ratio()
    )


def _snap_to_fractions(row: Sparse, tolerances: Iterable[fmpq], max_denominator: int) -> Sparse | None:
    """Return the nearest simple fractions, if each is within its tolerance and their sum is 1."""
    fractions = []
    for (k, p), tolerance in zip(row, tolerances, strict=True):
        fraction = _find_nearest_fraction(p.p, p.q, max_denominator)
        if not fraction or abs(fraction - p) > tolerance:
            return None
        fractions.append((k, fraction))
    return tuple(fractions) if sum(p for _, p in fractions) == 1 else None


def repair_row(row: Sparse, total: fmpq) -> Sparse | None:
    """Return `row`, whose sum is `total`, with a sum of exactly 1, or None if rounding cannot explain it.

    The rounding is that of float32 or float64, or that of the decimals as they are written.
    """
    if not any(_count_decimals(p.q) for _, p in row):
        return None
    error = abs(total - 1)
    is_float_error = error <= _SINGLE_TOLERANCE
    if is_float_error:
        relative, limit = (
            (_DOUBLE_TOLERANCE, 10**5) if error <= _DOUBLE_TOLERANCE else (2 * _SINGLE_TOLERANCE, 10**3)
        )
        if fractions := _snap_to_fractions(row, (relative * p for _, p in row), limit):
            return fractions
    is_decimal_error = False
    decimal_counts = [_count_decimals(p.q) for _, p in row] if error > _DOUBLE_TOLERANCE else []
    if (max_decimals := max(decimal_counts, default=0)) >= _MIN_ROUNDED_DECIMALS:
        # Half a unit in the last place. A short entry may have lost its trailing zeros.
        half_units = {
            n: fmpq(1, 2 * 10 ** (n if n >= _MIN_ROUNDED_DECIMALS else max_decimals))
            for n in set(decimal_counts)
        }
        tolerances = [half_units[n] for n in decimal_counts]
        if fractions := _snap_to_fractions(row, tolerances, min(isqrt(10**max_decimals), 10**3)):
            return fractions
        is_decimal_error = max_decimals > _MIN_ROUNDED_DECIMALS and error < min(
            sum(tolerances), _MAX_ABSORBED_ERROR
        )
    largest, maximum = max(row, key=lambda entry: entry[1])
    if (is_float_error or is_decimal_error) and error < maximum:
        return tuple((k, p + 1 - total if k == largest else p) for k, p in row)
    return None
