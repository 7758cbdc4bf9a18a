"""Enclosures as numbers."""

import math
import operator
import pickle
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import pgproof
from pgproof import Enclosure, UndecidedComparisonError

THIRD = Enclosure("0.333333333333", "0.333333333334")
ORDER_RELATIONS = [operator.lt, operator.le, operator.gt, operator.ge]
FRACTIONS = st.fractions(-3, 3, max_denominator=4)
POINTS_WITH_ENCLOSURES = st.lists(FRACTIONS, min_size=3, max_size=3).map(
    lambda points: (sorted(points)[1], Enclosure(min(points), max(points)))
)


def test_membership_is_exact_for_every_number_type():
    fifth = Enclosure(Fraction(1, 5), Fraction(1, 5) + Fraction(1, 10**30))
    assert all(x in fifth for x in (0.2, "1/5", "0.2", Fraction(1, 5), np.float32(0.2), fifth))
    with mpmath.workdps(50):
        inside, below = mpmath.mpf("0.2") + mpmath.mpf("1e-31"), mpmath.mpf("0.2") - mpmath.mpf("1e-40")
    assert inside in fifth
    assert below not in fifth


@given(POINTS_WITH_ENCLOSURES, POINTS_WITH_ENCLOSURES, st.integers(0, 5))
def test_arithmetic_preserves_containment(left, right, exponent):
    (x, X), (y, Y) = left, right
    for operation in (operator.add, operator.sub, operator.mul, *[operator.truediv] * (0 not in Y)):
        assert all(operation(x, y) in operation(*operands) for operands in ((X, Y), (x, Y), (X, y)))
    assert abs(x) in abs(X) and -x in -X and x**exponent in X**exponent


def test_arithmetic_is_tight():
    assert Enclosure(-1, 2) ** 2 == Enclosure(0, 4)
    assert Enclosure(2, 4) ** -1 == Enclosure(0.25, 0.5)
    assert sum([Enclosure(-1, 2), Enclosure(1, 3)]) * -0.5 == Enclosure(-2.5, 0)
    with pytest.raises(ZeroDivisionError, match="contains 0"):
        1 / Enclosure(-1, 2)


@given(POINTS_WITH_ENCLOSURES, POINTS_WITH_ENCLOSURES, st.sampled_from(ORDER_RELATIONS))
def test_a_comparison_answers_exactly_when_all_points_agree(left, right, relation):
    (x, X), (y, Y) = left, right
    truth_values = {relation(a, b) for a in (X.lower, x, X.upper) for b in (Y.lower, y, Y.upper)}
    if len(truth_values) == 1:
        assert relation(X, Y) is truth_values.pop()
    else:
        with pytest.raises(UndecidedComparisonError):
            relation(X, Y)


@pytest.mark.parametrize("relation", [*ORDER_RELATIONS, operator.eq, operator.ne])
@pytest.mark.parametrize(
    "number", [1 / 3, Fraction(1, 3), np.float64(1 / 3), Decimal(1) / 3, Enclosure(0, 1)]
)
def test_an_undecided_comparison_raises_from_either_side(relation, number):
    for operands in ((THIRD, number), (number, THIRD)):
        with pytest.raises(UndecidedComparisonError, match="is undecided.*digits"):
            relation(*operands)


def test_decided_comparisons():
    assert -math.inf < 0 < THIRD < np.float32(0.5) < math.inf
    assert sympy.Rational(1, 2) > THIRD and mpmath.inf > THIRD
    assert all(other != THIRD for other in (1, None, "1/3", math.nan))
    assert Enclosure(2, 2) == 2 and hash(Enclosure(2, 2)) == hash(2)
    assert THIRD and not Enclosure(0, 0)


def test_pytest_approx_on_either_side():
    assert float(THIRD) == pytest.approx(THIRD)
    assert THIRD == pytest.approx(1 / 3)  # noqa: SIM300
    assert [THIRD] == pytest.approx([1 / 3]) and [1 / 3] == pytest.approx([THIRD])  # noqa: SIM300
    assert {"gap": 0.34} != pytest.approx({"gap": THIRD})  # noqa: SIM300
    assert THIRD != pytest.approx(0.34) and 0.34 != pytest.approx(THIRD)  # noqa: SIM300


def test_conversions_use_the_midpoint():
    assert (f"{THIRD:.3f}", f"{THIRD:.1e}", f"{THIRD:.0%}", f"{THIRD:.2}") == (
        "0.333",
        "3.3e-01",
        "33%",
        "0.33",
    )
    assert f"{THIRD}" == f"{THIRD:<5}" == "[0.333333333333, 0.333333333334]"
    assert (round(THIRD, 4), round(THIRD), math.ceil(THIRD), int(THIRD)) == (0.3333, 0, 1, 0)
    assert np.array([[THIRD, THIRD]]).dtype == np.float64
    assert np.allclose([THIRD], 1 / 3) and np.allclose(np.ones(2) - THIRD, 2 / 3) and np.isclose(1 / 3, THIRD)
    with pytest.raises(UndecidedComparisonError):
        math.floor(3 * THIRD)


def test_values_of_two_results_are_equal_and_hashable():
    first, second = (pgproof.state("example1", step=1, steps=2).values for _ in range(2))
    assert first == second == pickle.loads(pickle.dumps(first))
    assert len({*first["policy"], *second["policy"]}) == 4
    assert 1 in sum(first["policy"])
