"""Enclosures of linear systems, against exact rational solutions."""

import random

import pytest
from flint import arb, fmpq, fmpq_mat

from pgproof.core.numerics.ball_matrices import (
    PreconditionedInverse,
    build_product,
    solve_componentwise,
    solve_sparse_balls,
    sum_outer_products,
)
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.factorization import transpose_rows
from pgproof.core.numerics.m_matrices import solve_m_matrix


def generate_resolvent(size, successor_count, discount=fmpq(9, 10)):
    draw = random.Random(size + successor_count)
    rows = [{i: fmpq(1)} for i in range(size)]
    for row in rows:
        for j in draw.sample(range(size), successor_count):
            row[j] = row.get(j, 0) - discount / successor_count
    return rows


def convert_to_dense(rows, column_count):
    return fmpq_mat([[row.get(j, 0) for j in range(column_count)] for row in rows])


def convert_to_balls(rows, radius=0):
    return [{j: arb(x) + arb(0, radius) for j, x in row.items()} for row in rows]


def solve_exactly(rows, right_side):
    return convert_to_dense(rows, len(rows)).solve(fmpq_mat(len(rows), 1, right_side)).entries()


def assert_encloses(balls, exact_values):
    assert all(x.lower().fmpq() <= y <= x.upper().fmpq() for x, y in zip(balls, exact_values, strict=True))


@pytest.mark.parametrize("solve", [solve_sparse_balls, solve_componentwise])
@pytest.mark.parametrize("successor_count", [1, 3, 40])
@pytest.mark.parametrize("discount", [fmpq(9, 10), 1 - fmpq(1, 10**25)], ids=["0.9", "nearly 1"])
def test_the_solution_is_enclosed_to_most_of_the_precision(solve, successor_count, discount):
    rows, right_side = generate_resolvent(60, successor_count, discount), [fmpq(k + 1, 7) for k in range(60)]
    with use_precision(400):
        solution = solve(convert_to_balls(rows), list(map(arb, right_side)))
        assert_encloses(solution, solve_exactly(rows, right_side))
    assert min(x.rel_accuracy_bits() for x in solution) > 280


@pytest.mark.parametrize("solve", [solve_sparse_balls, solve_componentwise])
@pytest.mark.parametrize("successor_count", [3, 40])
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_wide_matrix_encloses_the_solutions_of_its_extreme_members(solve, successor_count, sign):
    rows, right_side, radius = generate_resolvent(60, successor_count), [fmpq(1)] * 60, fmpq(1, 2**10)
    member = [{j: x + sign * radius for j, x in row.items()} for row in rows]
    with use_precision(128):
        solution = solve(convert_to_balls(rows, radius), list(map(arb, right_side)))
        assert_encloses(solution, solve_exactly(member, right_side))


def test_a_singular_matrix_has_no_finite_solution():
    with use_precision(128):
        rows = convert_to_balls(generate_resolvent(50, 30, fmpq(1)))
        assert not any(x.is_finite() for x in PreconditionedInverse(rows)([arb(1)] * 50))
        assert not any(x.is_finite() for x in solve_sparse_balls(rows, [arb(1)] * 50))


def test_elimination_keeps_the_digits_of_tiny_entries():
    rows = [{0: arb(1)}] + [{i: arb(1), i - 1: arb(fmpq(-1, 10**9))} for i in range(1, 50)]
    with use_precision(64):
        assert solve_componentwise(rows, [arb(1)] + [arb(0)] * 49)[-1].rel_accuracy_bits() > 40


@pytest.mark.parametrize("successor_count", [1, 60])
def test_sparse_and_dense_products_agree_with_exact_ones(successor_count):
    left, right = generate_resolvent(100, successor_count), generate_resolvent(100, successor_count + 1)
    expected = convert_to_dense(left, 100).transpose() * convert_to_dense(right, 100)
    with use_precision(128):
        product = sum_outer_products(convert_to_balls(left), convert_to_balls(right), 100)
        assert_encloses([arb(row.get(j, 0)) for row in product for j in range(100)], expected.entries())
        image = build_product(convert_to_balls(left), 100)([arb(k) for k in range(100)])
        assert_encloses(image, (convert_to_dense(left, 100) * fmpq_mat(100, 1, list(range(100)))).entries())


def solve_by_iteration(rows, right_side):
    return solve_m_matrix(rows, build_product(rows, len(rows)), right_side)


@pytest.mark.parametrize("transposes", [False, True])
@pytest.mark.parametrize("scale", [fmpq(0), fmpq(1), fmpq(1, 10**500)], ids=range(3))
def test_iteration_reaches_the_working_precision(transposes, scale):
    rows = generate_resolvent(60, 6)
    rows, right_side = (
        transpose_rows(rows, 60) if transposes else rows,
        [scale * (k % 7 - 3) for k in range(60)],
    )
    with use_precision(256):
        solution = solve_by_iteration(convert_to_balls(rows), list(map(arb, right_side)))
        assert_encloses(solution, solve_exactly(rows, right_side))
        assert all(x.rad().fmpq() <= scale / 2**230 for x in solution)


@pytest.mark.parametrize("sign", [-1, 1])
def test_iteration_encloses_the_extreme_systems_of_wide_balls(sign):
    rows, radius = generate_resolvent(40, 6), fmpq(1, 1024)
    extreme_rows = [{j: x - sign * radius for j, x in row.items()} for row in rows]
    with use_precision(128):
        solution = solve_by_iteration(convert_to_balls(rows, radius), [arb(k % 3, 0.25) for k in range(40)])
        assert_encloses(solution, solve_exactly(extreme_rows, [k % 3 + fmpq(sign, 4) for k in range(40)]))
        assert all(x.rad() < 4 for x in solution)


@pytest.mark.parametrize(
    "rows",
    [
        [{0: arb(1), 1: arb(-2)}, {0: arb(-2), 1: arb(1)}],
        [{0: arb(1), 1: arb(-0.5, 1)}, {1: arb(1)}],
        [{0: arb(1, 0.75), 1: arb(-0.5)}, {0: arb(-0.5), 1: arb(1, 0.75)}],
        [{0: arb(1), 1: arb.nan()}, {1: arb(1)}],
    ],
    ids=["negative inverse", "uncertain sign", "possibly singular", "not finite"],
)
def test_iteration_refuses_a_matrix_that_may_not_be_an_m_matrix(rows):
    with use_precision(128):
        assert solve_by_iteration(rows, [arb(1), arb(2)]) is None


def test_a_large_system_keeps_the_digits_of_a_tiny_entry():
    rows, right_side = [*generate_resolvent(130, 6), {130: fmpq(1)}], [fmpq(1, 3)] * 130 + [fmpq(1, 10**100)]
    with use_precision(128):
        solution = solve_componentwise(convert_to_balls(rows), list(map(arb, right_side)))
        assert_encloses(solution, [fmpq(10, 3)] * 130 + right_side[-1:])
        assert all(x.rel_accuracy_bits() > 90 for x in solution)
