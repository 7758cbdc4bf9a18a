import numpy as np
import pytest
from flint import arb
from textbook_mdp import TabularReferenceModel, generate_random_mdp

import pgproof
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import use_precision
from pgproof.problems.claim_options import parse_claim

METHODS = [("pg", None), ("kakade", None), ("morimura", None)] + [
    ("sigma", sigma) for sigma in ("-1/2", "0", "3/2", "2", "3")
]
# The last state is unreachable, the second avoidable, and some actions are unavailable.
IRREGULAR_MDP = pgproof.MDP(
    [[[1, 0, 0], [0, 1, 0], None], [[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0]], [[1, 0, 0], None, [0, 0, 1]]],
    [[1, 0, None], [2, 0, 1], [5, None, 1]],
    "3/4",
    [1, 0, 0],
)
ZERO_DISCOUNT_MDP = pgproof.MDP([[[0, 1], [1, 0]], [[1, 0], [0, 1]]], [[1, 0], [2, 0]], 0, [1, 0])


def build_field(mdp, **options):
    return MDPField(mdp, parse_claim(mdp, {"kind": "rate", **options}), BALLS)


@pytest.mark.parametrize(("method", "sigma"), METHODS)
@pytest.mark.parametrize("regularize", [0, "2/3"])
def test_the_velocity_is_the_pseudo_inverse_of_the_gram_matrix_times_the_gradient(method, sigma, regularize):
    for mdp in (generate_random_mdp(0), generate_random_mdp(1, 2, 4), IRREGULAR_MDP, ZERO_DISCOUNT_MDP):
        theta = np.random.default_rng(2).normal(size=len(mdp.pairs)) / 2
        actual = build_field(mdp, method=method, sigma=sigma, regularize=regularize).compute_velocity(
            list(map(arb, theta))
        )
        expected = TabularReferenceModel(mdp, method, sigma, regularize).compute_velocity(theta)
        assert [float(x) for x in actual] == pytest.approx(expected, abs=1e-8)


def test_the_gradient_keeps_its_digits_near_a_deterministic_policy_with_ties():
    mdp = pgproof.MDP([[[1, 0], [0, 1], [1, 0]], [[1, 0], [0, 1], [1, 0]]], [[7, 7, 0], [7, 1, 0]], "9/10")
    with use_precision(64):
        velocity = build_field(mdp).compute_velocity([arb(x, 1e-10) for x in (0, 0.5, -500, 0, -500, -500)])
    assert min(x.rel_accuracy_bits() for x in velocity) > 20
