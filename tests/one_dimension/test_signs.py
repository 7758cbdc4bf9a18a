"""One effective dimension: the count of zeros against SymPy, and the verdicts against a grid of rewards."""

import numpy as np
import pytest
import sympy
from scipy.special import softmax
from support import assert_fails_only_on, edit_certificate

import pgproof
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.numerics import exponential_sums
from pgproof.core.numerics.balls import use_precision
from pgproof.core.rules.one_dimension import signs
from pgproof.provers.one_dimension import find_theorem
from pgproof.results import Result

SYMMETRIC_BANDIT = pgproof.Bandit([[1], [0], [-1]], [1, 0, 1])
MULTIMODAL_BANDIT = pgproof.Bandit(
    [[4], [3], [0], [-3], [-4]], [10, -40, 9, -40, 10], reference=[1, 1, 1000, 1, 1]
)


def decide_convergence(problem, **options):
    return Result.from_theorem(find_theorem(problem, ConvergesClaim(**options)))


def test_zeros_are_counted_as_sympy_counts_them():
    y, rng = sympy.Symbol("y"), np.random.default_rng(0)
    for _ in range(40):
        factors = [sympy.Poly([1, *rng.integers(-4, 5, 3).tolist()], y) for _ in range(3)]
        polynomial = factors[0] ** 2 * factors[1] * factors[2]
        sparse = exponential_sums.POLYNOMIALS.from_dict({k: int(c) for k, c in polynomial.terms()})
        with use_precision(256):
            assert exponential_sums.count_zeros(sparse) == len({x for x in polynomial.real_roots() if x > 0})


def compute_rewards_on_grid(P, r, x, discount, grid):
    policies = softmax(grid[:, None, None] * x, axis=2)
    chains, rewards = np.einsum("gsa,sat->gst", policies, P), (policies * r).sum(axis=2)
    return (1 - discount) * np.linalg.solve(np.eye(len(r)) - discount * chains, rewards[..., None]).mean(
        (1, 2)
    )


@pytest.mark.parametrize("discount", [0, 0.5])
@pytest.mark.parametrize("has_float_features", [False, True])
def test_the_verdict_agrees_with_the_reward_on_a_grid(discount, has_float_features):
    rng, verdicts = np.random.default_rng(1), []
    for _ in range(25):
        P, r = rng.multinomial(4, [0.5, 0.5], (2, 3)) / 4, rng.integers(0, 3, (2, 3))
        x = r + rng.integers(-1, 2, (2, 3)) + has_float_features * rng.uniform(-0.2, 0.2, (2, 3))
        verdict = decide_convergence(
            pgproof.MDP(P, r, discount, features=x[..., None]), almost_all=True
        ).verdict
        rewards = compute_rewards_on_grid(P, r, x, discount, np.sinh(np.linspace(-11, 11, 4001)))
        best = float(pgproof.optimum(pgproof.MDP(P, r, discount)).values["reward"])
        # Almost every run converges just if it can rise to the optimum on one side, with no dip on the way.
        sides = (rewards, rewards[::-1])
        rises = [
            (np.minimum.accumulate(np.diff(s)[::-1])[::-1] > -1e-14) & (s[-1] > best - 1e-9) for s in sides
        ]
        assert (verdict == "proved") == (rises[0] | rises[1][::-1]).all()
        verdicts.append(verdict)
    assert set(verdicts) == {"proved", "refuted"}


def test_a_minimum_refutes_every_start_and_not_almost_every_start():
    assert pgproof.converges(SYMMETRIC_BANDIT).verdict == "refuted"
    assert pgproof.converges(SYMMETRIC_BANDIT, almost_all=True, step="any").verdict == "proved"


def test_a_monotone_reward_converges_with_any_step_along_a_line_in_the_plane():
    assert (
        pgproof.converges(pgproof.Bandit([[0, 0], [1, 2], [3, 6]], [0, 1, 2]), step="any").verdict == "proved"
    )


def test_a_double_zero_attracts_an_open_set():
    """The reward is (y − 1)³/(y + 1)³, which rises to its best value and has a double zero of g at θ = 0."""
    bandit = pgproof.Bandit([[0], [1], [2], [3]], [-1, 1, -1, 1], reference=[1, 3, 3, 1])
    assert decide_convergence(bandit, almost_all=True).verdict == "refuted"


@pytest.mark.parametrize(
    ("condition", "changes"),
    [
        ("line.dimension", {"problem.features": [[4, 0], [3, 1], [0, 0], [-3, 0], [-4, 0]]}),
        ("line.step", {"claim.step": "100"}),
    ],
)
def test_each_condition_is_needed(condition, changes):
    assert_fails_only_on(
        condition,
        edit_certificate(decide_convergence(MULTIMODAL_BANDIT, almost_all=True).certificate, changes),
    )


@pytest.mark.parametrize(
    ("condition", "module", "limit"),
    [("line.size", signs, "MAX_TERM_PRODUCTS"), ("line.zeros", exponential_sums, "MAX_BISECTIONS")],
)
def test_a_problem_beyond_a_limit_is_rejected(condition, module, limit, monkeypatch):
    certificate = decide_convergence(MULTIMODAL_BANDIT).certificate
    monkeypatch.setattr(module, limit, 0)
    assert_fails_only_on(condition, certificate)
