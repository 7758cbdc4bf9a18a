"""From approximate numbers to short exact ones, so that a witness is quick to check and easy to read."""

from collections.abc import Iterable, Sequence
from functools import reduce
from math import floor, log10
from typing import Any

from flint import fmpq, fmpq_mat, fmpz

from pgproof.core.numerics.rationals import Vector

_HALF = fmpq(1, 2)


def to_rational(x: Any) -> fmpq:
    """Return the exact value of a finite float, an mpmath number or a rational."""
    if hasattr(x, "_mpf_"):
        negative, mantissa, exponent, _ = x._mpf_
        return fmpq(int(-mantissa if negative else mantissa)) * fmpq(2) ** int(exponent)
    return fmpq(*x.as_integer_ratio()) if isinstance(x, float) else fmpq(x)


def round_to_decimal_grid(values: Iterable[Any], digits: int) -> Vector:
    """Round `values` to one decimal grid, on which the largest has about `digits` significant digits."""
    numbers = [to_rational(x) for x in values]
    magnitude = max(map(abs, numbers), default=fmpq(0))
    if not magnitude:
        return tuple(numbers)
    scale = fmpq(10) ** (digits - 1 - floor(log10(int(magnitude.p)) - log10(int(magnitude.q))))
    return tuple((x * scale + _HALF).floor() / scale for x in numbers)


def to_primitive_vector(vector: Sequence[fmpq]) -> Vector:
    """Return the shortest integer vector with the same direction."""
    numerators = fmpq_mat(1, len(vector), list(vector)).numer_denom()[0].entries()
    divisor = reduce(fmpz.gcd, numerators, fmpz(0)) or 1
    return tuple(fmpq(x // divisor) for x in numerators)
