"""Exact solutions from floats, against FLINT's dense solve."""

import random
from fractions import Fraction

import pytest
from flint import fmpq, fmpq_mat

import pgproof
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.numerics.sparse import EXACT
from pgproof.provers.optimum.lifting import LiftingSolver

SHORT_DISTRIBUTIONS = (("1/3", "2/3"), ("0.2", "0.3", "0.5"), ("1/7",) * 7)
LONG_DISTRIBUTIONS = (
    ("1e-22", "0.9999999999999999999999"),
    ("0.12345678901234567", "0.37654321098765433", "0.5"),
)


def generate_sparse_mdp(states, actions, discount, seed=0, distributions=SHORT_DISTRIBUTIONS):
    draw = random.Random(seed)

    def draw_row():
        distribution = draw.choice(distributions)
        return dict(zip(draw.sample(range(states), len(distribution)), distribution))

    transitions = [[draw_row() for _ in range(actions)] for _ in range(states)]
    return pgproof.MDP(
        transitions, [[draw.randint(-9, 9) for _ in range(actions)] for _ in transitions], discount
    )


def build_resolvent(chain):
    return Evaluator(chain, EXACT).build_resolvent_rows([1] * chain.S)


@pytest.mark.parametrize("discount", ["1/1000", "9/10", "0.9999"])
@pytest.mark.parametrize("size", [0, 1, fmpq(-1, 3**90), fmpq(10**200, 7)], ids=range(4))
@pytest.mark.parametrize("distributions", [SHORT_DISTRIBUTIONS, LONG_DISTRIBUTIONS], ids=["short", "long"])
def test_the_solution_agrees_with_a_dense_solve(discount, size, distributions):
    chain = generate_sparse_mdp(40, 1, discount, len(discount), distributions)
    rows, right = build_resolvent(chain), [size * x for x in chain.r]
    dense, column = fmpq_mat([[row.get(t, 0) for t in range(40)] for row in rows]), fmpq_mat(40, 1, right)
    assert LiftingSolver(rows).solve(right) == dense.solve(column).entries()


def test_probabilities_beyond_the_range_of_floats_are_left_to_elimination():
    tiny = Fraction(1, 10**400)
    chain = generate_sparse_mdp(100, 1, "0.9", distributions=[(tiny, 1 - tiny)])
    assert not LiftingSolver(build_resolvent(chain)).is_faster_than_elimination()


@pytest.mark.parametrize("discount", ["0.95", "0.99999997", 1 - Fraction(1, 10**12)])
def test_a_large_coupled_mdp_is_solved_whether_or_not_floats_can_lift(discount):
    mdp = generate_sparse_mdp(360, 2, discount, distributions=[("1/2", "1/2")])
    assert pgproof.check(pgproof.optimum(mdp).certificate).verdict == "proved"
