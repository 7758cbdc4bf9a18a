"""The grammar and the limits of exact numbers in JSON. Text is matched against a pattern, never evaluated."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cmp_to_key, lru_cache
from math import isfinite
from numbers import Rational
from typing import Any, NamedTuple

from flint import fmpq, fmpz

from pgproof.core.errors import InputError, format_value

MAX_DIGITS = 20_000
"""The maximum length of one number of a problem or a claim, and the maximum size of its decimal exponent."""

Vector = tuple[fmpq, ...]

_NUMBER = re.compile(r"([+-]?)(?:(\d+) */ *(\d+)|(?=\.?\d)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?)", re.ASCII)
_TEN = fmpz(10)
_SORT_SCALE = fmpq(2**64)


class ScaledVector(NamedTuple):
    """Rational or integer `numerators`, all divided by one positive integer."""

    numerators: list[Any]
    denominator: fmpq

    def get_entry(self, index: int) -> fmpq:
        return fmpq(self.numerators[index]) / self.denominator


def _parse_text(text: str, max_length: int) -> fmpq:
    if len(text) > max_length:
        raise InputError(f"a number of {len(text):,} characters exceeds the limit of {max_length:,}")
    if len(text) < 200 and text.isascii():  # A fast path for the form that certificates store.
        left, slash, right = text.partition("/")
        if left.removeprefix("-").isdigit() and (not slash or right.isdigit() and right[0] != "0"):
            return fmpq(int(left), int(right or 1))
    match = _NUMBER.fullmatch(text) or _NUMBER.fullmatch(text.strip().replace("−", "-"))
    if not match:
        raise InputError(f"{format_value(text)} is not a finite number such as 3, -0.25, 1e-6 or 1/3")
    sign, numerator, denominator, integer_part, decimals, exponent = match.groups()
    to_integer: Any = int if len(text) < 200 else fmpz
    sign = sign.lstrip("+")
    if numerator:
        if not denominator.strip("0"):
            raise InputError(f"{format_value(text)} divides by zero")
        return fmpq(to_integer(sign + numerator), to_integer(denominator))
    power = to_integer(exponent.lstrip("+")) if exponent else 0
    if abs(power) > MAX_DIGITS:
        raise InputError(f"the exponent of {format_value(text)} exceeds the limit of {MAX_DIGITS:,}")
    digits, shift = to_integer(sign + integer_part + decimals), int(power) - len(decimals)
    return fmpq(digits * _TEN**shift) if shift > 0 else fmpq(digits, _TEN**-shift)


@lru_cache(maxsize=1024, typed=True)
def parse_short_number(value: float | str) -> fmpq:
    """Parse a float or a short text. Tables repeat a few such numbers many times."""
    if isinstance(value, float) and isfinite(value):
        integer_part, _, decimals = (text := repr(float(value))).partition(".")
        if decimals.isdigit():
            return fmpq(int(integer_part + decimals), 10 ** len(decimals))
        return fmpq(*Decimal(text).as_integer_ratio())
    return _parse_text(str(value), MAX_DIGITS)


def _parse_number(value: Any, max_length: int) -> fmpq:
    kind = type(value)
    if kind is str and len(value) < 25 and "e" not in value.lower() or isinstance(value, float):
        return parse_short_number(value)
    if kind is int or kind is fmpq or kind is fmpz:
        number = fmpq(value)
    elif kind is str:
        number = _parse_text(value, max_length)
    elif isinstance(value, Rational) and kind is not bool:
        number = fmpq(int(value.numerator), int(value.denominator))
    else:
        raise InputError(f"expected a rational number, got {format_value(value)}")
    # An accepted number must be accepted again in the form p/q that a certificate stores.
    if number.height_bits() > max_length and len(str(number)) > max_length:
        raise InputError(f"as a fraction, the number exceeds the limit of {max_length:,} characters")
    return number


def parse_rational(
    value: object, field_path: str, max_length: int = MAX_DIGITS, index: int | None = None
) -> fmpq:
    """Parse text, an integer or a fraction. A float means the decimal that prints it: 0.2 is 1/5."""
    try:
        return _parse_number(value, max_length)
    except InputError as error:
        raise InputError(f"{field_path}{'' if index is None else f'[{index}]'}: {error}") from None


def parse_positive(value: object, field_path: str) -> fmpq:
    number = parse_rational(value, field_path)
    if number <= 0:
        raise InputError(f"{field_path}: must be positive, got {format_value(number)}")
    return number


def parse_integer(value: object, field_path: str, minimum: int, maximum: int) -> int:
    """Parse an integer in [minimum, maximum], in any notation: `1e12` is one."""
    if type(value) is str and len(value) < 19 and value.isascii() and value.isdigit():
        value = int(value)
    if type(value) is int and minimum <= value <= maximum:
        return value
    number = parse_rational(value, field_path)
    if number.q != 1 or not minimum <= number <= maximum:
        bounds = f"from {minimum} to {maximum:{',' if maximum < 10**12 else '.0e'}}"
        raise InputError(f"{field_path}: must be an integer {bounds}, got {format_value(number)}")
    return int(number.p)


def to_fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def dot(u: Iterable[fmpq], v: Iterable[fmpq]) -> fmpq:
    return sum(map(fmpq.__mul__, u, v), fmpq(0))


def sort_decreasing(indices: Iterable[int], values: Sequence[fmpq]) -> list[int]:
    """Sort `indices` stably by decreasing value. The integers ⌊2⁶⁴x⌋ decide most comparisons, and faster."""
    return sorted(indices, key=lambda k: (int((values[k] * _SORT_SCALE).floor()), values[k]), reverse=True)


def _compare_rationals(x: fmpq, y: fmpq) -> Any:
    return x.p * y.q - y.p * x.q


RATIONAL_ORDER = cmp_to_key(_compare_rationals)
"""A sort key for long rationals, which python-flint compares by a subtraction with a slow gcd."""
