"""Every answer is verified here in Fractions: either kind of answer is its own proof."""

import random
from fractions import Fraction

import mpmath
import pytest
from flint import fmpq

from pgproof.solvers import linear
from pgproof.solvers.rounding import round_to_decimal_grid, to_primitive_vector, to_rational


def to_fraction(x):
    return Fraction(int(x.p), int(x.q))


def is_feasible(rows, bounds, method=linear.solve_inequalities):
    point, weights = method([[fmpq(x) for x in row] for row in rows], bounds)
    if point is not None:
        assert all(sum(a * to_fraction(x) for a, x in zip(row, point)) >= b for row, b in zip(rows, bounds))
        return True
    assert min(weights.values()) > 0
    assert all(sum(to_fraction(q) * rows[k][j] for k, q in weights.items()) == 0 for j in range(len(rows[0])))
    assert sum(to_fraction(q) * bounds[k] for k, q in weights.items()) == 1
    return False


@pytest.fixture(params=[0, 10**9], ids=["floats first", "exact alone"])
def solver_order(request, monkeypatch):
    monkeypatch.setattr(linear, "MAX_EXACT_ENTRIES", request.param)


def test_degenerate_random_systems(solver_order):
    rng, outcomes = random.Random(0), []
    for _ in range(300):
        n = rng.randint(1, 5)
        rows = [[rng.randint(-2, 2) for _ in range(n)] for _ in range(rng.randint(1, 12))]
        bounds = [rng.randint(-2, 1) for _ in rows]
        equations = rng.randint(0, 2)
        rows += [[-x for x in row] for row in rows[:equations]]
        bounds += [-b for b in bounds[: min(equations, len(bounds))]]
        outcomes.append(is_feasible(rows, bounds))
    assert 50 < sum(outcomes) < 250


@pytest.mark.parametrize("N", [10**12, 10**40, 10**400])
def test_a_system_with_a_thin_cone(solver_order, N):
    assert is_feasible([[N + 1, -N], [-N, N - 1], [-1, -1]], [1, 1, 1])
    assert not is_feasible([[N + 1, -N], [-N, N - 1], [1, 1]], [1, 1, 1])


def test_a_system_with_many_rows():
    rng = random.Random(1)
    w = [rng.randint(-99, 99) for _ in range(8)]
    rows = [[rng.randint(-50, 50) for _ in w] for _ in range(600)]
    signs = [sum(a * b for a, b in zip(row, w)) for row in rows]
    rows = [row if s > 0 else [-x for x in row] for row, s in zip(rows, signs) if s]
    assert is_feasible(rows, [1] * len(rows))
    assert not is_feasible([*rows, [-a - b for a, b in zip(rows[5], rows[77])]], [1] * (len(rows) + 1))


@pytest.mark.parametrize("hint", [(), (0, 1, 2, 3), (3, 2)])
def test_the_shortest_solution_and_its_multipliers(hint):
    point, weights = linear.solve_minimum_norm([[1, 0], [1, 1], [2, 0], [0, -1]], [2, 3, 1, -5], hint)
    assert (point, weights) == ((2, 1), {0: 1, 1: 1})


def test_rounding():
    assert to_rational(-0.375) == to_rational(mpmath.mpf(-0.375)) == fmpq(-3, 8)
    assert round_to_decimal_grid([123.456, -0.26, fmpq(1, 1000)], 4) == (fmpq(247, 2), fmpq(-3, 10), 0)
    assert round_to_decimal_grid([fmpq(26, 10**501)], 1) == (fmpq(3, 10**500),)
    assert round_to_decimal_grid([0.0], 3) == to_primitive_vector([fmpq(0)]) == (0,)
    assert to_primitive_vector([fmpq(-2, 3), fmpq(4, 9)]) == (-3, 2)
