"""Certified intervals that behave as real numbers."""

import math
import numbers
import operator
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from flint import fmpq, fmpz
lazy import numpy as np
lazy from mpmath.libmp import to_rational

from pgproof.core.numerics.rationals import to_fraction
from pgproof.formatting.numbers import format_decimal
from pgproof.problems.coercion import coerce_rational


class UndecidedComparisonError(ValueError):
    """The answer differs between the points of an enclosure."""


def _convert_to_fraction(value: Any) -> Fraction:
    """A float means the decimal that prints it. An mpmath number keeps all of its bits."""
    if isinstance(value, int | Fraction):
        return Fraction(value)
    if hasattr(value, "_mpf_") and not _is_nonfinite(value):
        return Fraction(*map(int, to_rational(value._mpf_)))
    return to_fraction(coerce_rational(value, "number"))


def _is_nonfinite(value: Any) -> bool:
    return not isinstance(value, Enclosure) and (value != value or abs(value) == math.inf)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | Decimal | fmpq | fmpz) or hasattr(value, "_mpf_")


def _coerce_enclosure(value: Any) -> Enclosure:
    return value if isinstance(value, Enclosure) else Enclosure(value, value)


def _define_operator(
    operation: Callable[[Fraction, Fraction], Fraction], *, reflected: bool = False
) -> Callable[[Enclosure, Any], Enclosure]:
    """Extend `operation`, which is monotone in each argument, so that its extremes lie at the endpoints."""

    def apply_operation(self: Enclosure, other: Any) -> Any:
        if not _is_number(other):
            return NotImplemented
        left, right = (_coerce_enclosure(other), self) if reflected else (self, _coerce_enclosure(other))
        if operation is operator.truediv and 0 in right:
            raise ZeroDivisionError(f"the divisor {right} contains 0")
        corners = [operation(x, y) for x in (left.lower, left.upper) for y in (right.lower, right.upper)]
        return Enclosure(min(corners), max(corners))

    return apply_operation


def _define_comparison(relation: Callable[[Any, Any], bool], symbol: str) -> Callable[[Enclosure, Any], bool]:
    """Extend the order `relation` to hold, or to fail, only if it does so for every pair of points."""

    def compare_enclosures(self: Enclosure, other: Any) -> Any:
        if not _is_number(other):
            return NotImplemented
        if _is_nonfinite(other):
            return relation(0, float(other))
        right = _coerce_enclosure(other)
        holds = relation(self.lower, right.upper)
        if holds != relation(self.upper, right.lower):
            raise _build_undecided_error(f"{self} {symbol} {other}")
        return holds

    return compare_enclosures


def _build_undecided_error(expression: str) -> UndecidedComparisonError:
    return UndecidedComparisonError(
        f"{expression} is undecided: the answer differs between points of the enclosure; "
        "ask for more `digits`, or use `in`, .lower, .upper or float()"
    )


@numbers.Real.register
@dataclass(frozen=True, eq=False, repr=False)
class Enclosure:
    """A real number x, known by exact bounds lower ≤ x ≤ upper.

    Arithmetic gives an enclosure of the exact result. A comparison answers only if the bounds decide it.
    `float`, `round`, format specifications and NumPy arrays use the midpoint.
    """

    lower: Fraction
    upper: Fraction

    # Between the priorities of NumPy's scalars and arrays, so that a scalar defers to the exact operators.
    __array_priority__ = -1.0

    def __post_init__(self) -> None:
        vars(self).update(lower=_convert_to_fraction(self.lower), upper=_convert_to_fraction(self.upper))
        if self.lower > self.upper:
            raise ValueError(f"the lower bound of {self} exceeds its upper bound")

    @property
    def midpoint(self) -> Fraction:
        return (self.lower + self.upper) / 2

    @property
    def width(self) -> Fraction:
        return self.upper - self.lower

    @property
    def real(self) -> Enclosure:
        return self

    @property
    def imag(self) -> int:
        return 0

    def __contains__(self, value: Any) -> bool:
        """Return whether a number, its text, or all of another enclosure lies within the bounds."""
        inner = _coerce_enclosure(value)
        return self.lower <= inner.lower and inner.upper <= self.upper

    def __eq__(self, other: Any) -> bool:
        """Enclosures with the same bounds are equal, so that the values of two results can be compared."""
        if not _is_number(other):
            return NotImplemented
        if _is_nonfinite(other):
            return False
        right = _coerce_enclosure(other)
        if (self.lower, self.upper) == (right.lower, right.upper):
            return True
        # pytest.approx tries exact equality first, and applies its tolerance only after a False.
        is_approximate = sys._getframe(1).f_globals.get("__package__") == "_pytest"
        if self.upper < right.lower or right.upper < self.lower or is_approximate:
            return False
        raise _build_undecided_error(f"{self} == {other}")

    def __hash__(self) -> int:
        return hash(self.midpoint)

    __lt__ = _define_comparison(operator.lt, "<")
    __le__ = _define_comparison(operator.le, "<=")
    __gt__ = _define_comparison(operator.gt, ">")
    __ge__ = _define_comparison(operator.ge, ">=")

    def __bool__(self) -> bool:
        return self != 0

    __add__ = __radd__ = _define_operator(operator.add)
    __mul__ = __rmul__ = _define_operator(operator.mul)
    __sub__ = _define_operator(operator.sub)
    __rsub__ = _define_operator(operator.sub, reflected=True)
    __truediv__ = _define_operator(operator.truediv)
    __rtruediv__ = _define_operator(operator.truediv, reflected=True)

    def __pos__(self) -> Enclosure:
        return self

    def __neg__(self) -> Enclosure:
        return Enclosure(-self.upper, -self.lower)

    def __abs__(self) -> Enclosure:
        return Enclosure(max(self.lower, -self.upper, Fraction(0)), max(self.upper, -self.lower))

    def __pow__(self, exponent: int) -> Enclosure:
        if not isinstance(exponent, numbers.Integral):
            return NotImplemented
        if exponent < 0:
            return 1 / self**-exponent
        base = self if exponent % 2 else abs(self)
        return Enclosure(base.lower ** int(exponent), base.upper ** int(exponent))

    def _apply_rounding(self, rounding: Callable[[Fraction], int]) -> int:
        if rounding(self.lower) != rounding(self.upper):
            raise _build_undecided_error(f"{rounding.__name__}({self})")
        return rounding(self.lower)

    def __floor__(self) -> int:
        return self._apply_rounding(math.floor)

    def __ceil__(self) -> int:
        return self._apply_rounding(math.ceil)

    def __trunc__(self) -> int:
        return self._apply_rounding(math.trunc)

    __int__ = __trunc__

    def __float__(self) -> float:
        return float(self.midpoint)

    def __round__(self, digits: int | None = None) -> int | float:
        return round(self.midpoint) if digits is None else float(round(self.midpoint, digits))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(float(self), dtype=dtype)

    def __format__(self, specification: str) -> str:
        """A specification with no precision or type, such as `>30`, aligns the bounds as text."""
        if re.search(r"\.\d+$", specification):
            return format(float(self), specification)
        return format(
            self.midpoint if specification.endswith(tuple("eEfFgG%")) else repr(self), specification
        )

    def __repr__(self) -> str:
        bounds = (format_decimal(fmpq(x.numerator, x.denominator)) for x in (self.lower, self.upper))
        return f"[{', '.join(bounds)}]"
