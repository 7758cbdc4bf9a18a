"""The integer shortcuts of exact arithmetic agree with Python's fractions."""

from fractions import Fraction
from operator import mul
from random import Random

import pytest
from flint import fmpq

from pgproof.core.model.bandit import BanditData
from pgproof.core.model.parametrization import LogLinear
from pgproof.core.numerics.rationals import sort_decreasing, to_fraction


def sample_rows(row_count, dimension, max_denominator):
    rng = Random(0)
    return tuple(
        tuple(fmpq(rng.randint(-99, 99), rng.randint(1, max_denominator)) for _ in range(dimension))
        for _ in range(row_count)
    )


@pytest.mark.parametrize(
    ("row_count", "dimension", "max_denominator"),
    [(5, 3, 1), (5, 3, 12), (40, 3, 10**9), (102, 500, 4)],
    ids=["integers", "short common denominator", "long common denominator", "two blocks"],
)
def test_scaled_logits_equal_the_exact_products(row_count, dimension, max_denominator):
    theta, *rows = sample_rows(row_count + 1, dimension, max_denominator)
    logits = LogLinear(tuple(rows)).compute_scaled_logits(theta)
    expected = [sum(map(mul, map(to_fraction, row), map(to_fraction, theta))) for row in rows]
    assert logits.denominator > 0
    assert [to_fraction(logits.get_entry(k)) for k in range(len(logits.numerators))] == expected


@pytest.mark.parametrize("max_denominator", [12, 10**30])
def test_the_least_corner_product_is_taken_over_the_given_corners(max_denominator):
    X = sample_rows(9, 3, max_denominator)
    rows = [list(map(to_fraction, row)) for row in X]
    products = [sum((x - z) * (y - z) for x, y, z in zip(rows[0], rows[1], row)) for row in rows]
    bandit = BanditData(X, [fmpq(0)] * 9)
    for corners in ([4], [2, 3, 8], range(9)):
        expected = min(products[j] for j in corners)
        assert to_fraction(bandit.compute_min_corner_product(0, 1, corners)) == expected


def test_sorting_is_exact_and_stable_below_the_resolution_of_its_integer_key():
    tiny = Fraction(1, 10**40)
    values = [Fraction(1, 3), tiny, -tiny, Fraction(1, 3) + tiny, Fraction(1, 3), 0, 10**400, 2 * tiny]
    exact = [fmpq(*x.as_integer_ratio()) for x in values]
    assert sort_decreasing(range(8), exact) == [6, 3, 0, 4, 7, 1, 5, 2]
