from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

from pgproof import InputError
from pgproof.core.model.problem_format import ProblemDecoder
from pgproof.core.numerics.logarithms import LogSum
from pgproof.core.numerics.rationals import to_fraction
from pgproof.problems.coercion import coerce_integer, coerce_rational


@pytest.mark.parametrize(
    "fifth",
    [
        *(0.2, "0.2", ".2", "+2e-1", "0.02E+1", "1/5", " 2 / 10 ", "0.2" + "0" * 300),
        *(Decimal("0.2"), Fraction(1, 5), fmpq(1, 5), mpmath.mpf("0.2")),
        *(np.float64(0.2), np.float32(0.2), np.str_("0.2"), sympy.Rational(1, 5), sympy.Float("0.2")),
    ],
)
def test_spellings_of_one_fifth(fifth):
    assert coerce_rational(fifth, "x") == fmpq(1, 5)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_means_the_decimal_that_prints_it(x):
    assert (
        to_fraction(coerce_rational(x, "x"))
        == to_fraction(coerce_rational(repr(x), "x"))
        == Fraction(repr(x))
    )


@pytest.mark.parametrize(
    "value",
    [
        *("", ".", "-", "1/0", "1/-2", "1.5/2", "1,5", "1_000", "0x10", "٣", "nan", "__import__('os')"),
        *(float("nan"), float("inf"), Decimal("inf"), True, None, 1j, [1], sympy.sqrt(2), sympy.Symbol("x")),
        *("1e1000000000", "1e-20000", "9" * 20_001),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_other_values_are_refused_in_one_line_that_names_the_field(value):
    with pytest.raises(InputError, match=r"^here: [^\n]{10,150}$"):
        coerce_rational(value, "here")


def test_integers():
    assert [coerce_integer(x, "n", 0, 10**12) for x in ("1e12", "007", 3.0, np.int8(5))] == [10**12, 7, 3, 5]
    for value in ("1/2", -1, "11", True, "²"):
        with pytest.raises(InputError, match="^n: "):
            coerce_integer(value, "n", 0, 10)


def test_labels():
    assert ProblemDecoder().decode_labels(["a_1 & 50%", "<b>", "👩\u200d🔬", 7], "labels", 4, "a") == (
        "a_1 & 50%",
        "<b>",
        "👩\u200d🔬",
        "7",
    )
    for labels in (["a", "a"], ["a", ""], ["a", "\x1b[31m"], ["a", None]):
        with pytest.raises(InputError, match=r"^labels\[1\]"):
            ProblemDecoder().decode_labels(labels, "labels", 2, "a")


@pytest.mark.parametrize("text", ["log(2)", "-log(2)", "1/2 + 3*log(5)/4", "2*log(1/3) - 1 - log(7)", "-3"])
def test_logarithms_agree_with_sympy_and_round_trip_through_text(text):
    expression = sympy.parse_expr(text)
    for value in (text, str(expression)):
        number = LogSum.parse(value, "start")
        assert number.to_ball().overlaps(arb(str(expression.evalf(30)), "1e-25"))
        assert LogSum.parse(str(number), "start") == number


@pytest.mark.parametrize("text", ["log(0)", "log(-1)", "log(2)log(3)", "log(2)/0", "log(log(2))", "log(2)*2"])
def test_other_logarithms_are_refused(text):
    with pytest.raises(InputError, match="^start"):
        LogSum.parse(text, "start")
