"""Conversion of NumPy, pandas, mpmath and SymPy objects to built-in values, independent of print options."""

import sys
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Any, cast

from flint import fmpq

from pgproof.core.errors import InputError, format_value
from pgproof.core.model.documents import decode_list
from pgproof.core.numerics.rationals import MAX_DIGITS, parse_integer, parse_positive, parse_rational

_JSON_NUMBER_TYPES = frozenset({float, int, str, fmpq})


def is_dataframe(value: Any) -> bool:
    """Return whether `value` is a DataFrame of pandas or polars."""
    return hasattr(value, "columns") and hasattr(value, "to_numpy")


def list_columns(frame: Any) -> list[tuple[Any, Any]]:
    """Return the title and the series of each column of a DataFrame."""
    if not hasattr(frame, "iloc"):
        return [(column.name, column) for column in frame]
    # `to_numpy` would widen a sparse float32 column.
    return [(title, x.astype(x.dtype.subtype) if hasattr(x, "sparse") else x) for title, x in frame.items()]


def format_float(value: Any) -> str:
    """Return the shortest decimal that round-trips in the type of `value`, which may be a NumPy scalar."""
    if isinstance(value, float):
        return repr(float(value))
    return str(sys.modules["numpy"].format_float_scientific(value) if hasattr(value, "dtype") else value)


def _convert_mpf(value: Any, field_path: str) -> float | fmpq:
    """Return an mpmath or SymPy float as the equal double, or else as its exact value."""
    sign, mantissa, exponent, bit_count = value._mpf_
    if not mantissa:
        return float(value)
    if abs(exponent) + bit_count > 4 * MAX_DIGITS:
        raise InputError(f"{field_path}: as a fraction, the number exceeds {MAX_DIGITS:,} characters")
    number = int(-mantissa if sign else mantissa) * Fraction(2) ** int(exponent)
    is_double = abs(number) <= sys.float_info.max and float(number) == number
    return float(number) if is_double else fmpq(number.numerator, number.denominator)


def convert_scalar(value: Any, field_path: str) -> Any:
    """Return a library's number as one that `parse_rational` accepts. Other values are unchanged."""
    if type(value) in _JSON_NUMBER_TYPES or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    if getattr(value, "is_infinite", None) is True and value.is_extended_real:
        return float(value)
    if hasattr(value, "_mpf_"):
        return _convert_mpf(value, field_path)
    return format_float(value) if isinstance(value, Decimal | Real) else value


def coerce_rational(value: Any, field_path: str, index: int | None = None) -> fmpq:
    """Return the rational that `value` means. A float means the decimal that prints it: 0.2 is 1/5."""
    if type(value) not in _JSON_NUMBER_TYPES:
        value = convert_scalar(value, field_path)
    return parse_rational(value, field_path, MAX_DIGITS, index)


def coerce_positive(value: Any, field_path: str) -> fmpq:
    return parse_positive(convert_scalar(value, field_path), field_path)


def coerce_integer(value: Any, field_path: str, minimum: int, maximum: int) -> int:
    if type(value) is int and minimum <= value <= maximum:
        return value
    return parse_integer(convert_scalar(value, field_path), field_path, minimum, maximum)


def convert_array(value: Any) -> Any:
    """Return an array or a DataFrame as nested lists, without widening floats. Others are unchanged."""
    if is_dataframe(value):
        return list(
            map(list, zip(*(convert_array(column) for _, column in list_columns(value)), strict=True))
        )
    if hasattr(value, "toarray"):
        value = value.toarray()
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if not hasattr(value, "tolist"):
        return value
    type_code = getattr(getattr(value, "dtype", None), "char", "")
    if type_code in ("e", "f") and value.shape:
        numpy = sys.modules["numpy"]
        distinct, inverse = numpy.unique(numpy.asarray(value), return_inverse=True)
        # The double nearest to a short decimal prints as that decimal.
        value = numpy.array([float(format_float(x)) for x in distinct])[inverse].reshape(value.shape)
    return (value.astype(int) if type_code == "?" else value).tolist()


def coerce_list(value: Any, field_path: str, length: int | None = None) -> list[Any]:
    """Return the entries of a sequence or of a dense or sparse array, of the given length if there is one."""
    if type(value) is tuple:
        value = list(value)
    elif type(value) is not list:
        value = convert_array(value)
        if isinstance(value, str | bytes | Mapping | set | frozenset) or not hasattr(value, "__len__"):
            raise InputError(f"{field_path}: expected a list, got {format_value(value)}")
        value = list(value)
    return cast(list[Any], decode_list(value, field_path, length))
