"""The fit and the conditions, against their definitions in NumPy, SciPy and SymPy."""

import random
import time
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
import sympy
from bandit_support import CLAIMS, bandits
from hypothesis import given, settings
from scipy.optimize import linprog
from support import run_command

import pgproof
from pgproof import Bandit


@pytest.mark.parametrize(("K", "d", "rank"), [(8, 60, 8), (2600, 20, 20), (2600, 20, 3)])
def test_the_fit_of_wide_and_of_tall_features(K, d, rank):
    """The tall ones fill two blocks, and only their last row reaches the full rank."""
    rng = np.random.default_rng(0)
    left, r = rng.integers(-9, 10, (K, rank)), rng.integers(0, 100, K)
    left[:-1, -1], left[-1, -1] = 0, 1
    X = left @ rng.integers(-9, 10, (rank, d))
    weights = pgproof.projection(Bandit(X, r)).values["weights"]
    assert np.array(weights, dtype=float) == pytest.approx(np.linalg.pinv(X, 1e-10) @ r)


def test_a_long_fit_respects_the_timeout():
    rng = random.Random(0)
    bandit = Bandit([[rng.getrandbits(4000) for _ in range(60)] for _ in range(60)], range(60))
    start_time = time.monotonic()
    assert "budget" in pgproof.projection(bandit, budget=1).statement
    assert time.monotonic() - start_time < 10


def test_a_fit_in_a_subprocess_equals_the_fit_in_process(monkeypatch):
    monkeypatch.setattr("pgproof.provers.representation.fit.MAX_IN_PROCESS_COST", 0)
    assert pgproof.projection("example1").values["error_squared"] == Fraction(1013, 5)


@pytest.mark.parametrize("d", [1, 2, 12])
def test_the_diameter_is_that_of_all_pairs(d):
    X = np.random.default_rng(d).integers(-50, 50, (300, d)) ** 3
    assert Bandit(X, range(300)).diameter_squared == int(((X[:, None] - X) ** 2).sum(axis=2).max())


@given(bandits())
def test_the_fit_is_the_pseudo_inverse(bandit):
    X, r = sympy.Matrix(bandit.features), sympy.Matrix(bandit.rewards)
    weights, values = X.pinv() * r, pgproof.projection(bandit).values
    assert (values["weights"], values["projection"]) == (list(weights), list(X * weights))
    assert values["error_squared"] == (X * weights - r).dot(X * weights - r)
    policy = np.exp(2000 * np.array(X * weights - sympy.ones(bandit.K, 1) * max(X * weights), dtype=float))
    reward = (policy.ravel() @ np.array(r, dtype=float).ravel()) / policy.sum()
    assert (CLAIMS["npg"](bandit).verdict == "proved") == (max(r) - reward < 1e-3)


@settings(max_examples=80)
@given(bandits())
def test_conditions_match_their_definitions(bandit):
    X, r, actions = np.array(bandit.features, dtype=int), bandit.rewards, range(bandit.K)
    pairs = [(a, b) for a, b in product(actions, actions) if r[a] >= r[b]]
    rows, bounds = [X[b] - X[a] for a, b in pairs], [-int(r[a] > r[b]) for a, b in pairs]

    def has_no_obtuse_angle(i, k):
        return all((X[i] - X[j]) @ (X[k] - X[j]) >= 0 for j in actions if r[j] < r[i])

    suboptimal = [i for i in actions if r[i] < max(r)]
    expected = {
        "order": linprog(np.zeros(bandit.d), rows, bounds, bounds=(None, None)).success,
        "feature": all(has_no_obtuse_angle(i, k) for i in suboptimal for k in actions if r[k] == max(r)),
        "speculated": all(any(has_no_obtuse_angle(i, k) for k in actions if r[k] > r[i]) for i in suboptimal),
    }
    for name, holds in expected.items():
        assert CLAIMS[name](bandit).verdict == ("proved" if holds else "refuted")


def test_an_unknown_condition_is_bad_input():
    process = run_command("condition", "example1", "ordre")
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert "order, feature, speculated" in process.stderr


def test_float_features_get_a_short_w():
    X = np.random.default_rng(1).normal(size=(6, 3))
    result = pgproof.condition(pgproof.Bandit(X, X @ [1, -2, 0.5]), "order")
    assert max(map(abs, result.values["w"])) < 1000


@pytest.mark.parametrize("shift", [0, "-1e-30"])
def test_a_large_bandit_distinguishes_a_right_angle_from_an_obtuse_one(shift):
    """With one-hot rows each product is 1. Here (x_1 − x_j)·(x_0 − x_j) is `shift` for the last j."""
    X = np.eye(104, dtype=int).tolist()
    X[0][1], X[-1] = shift, [0] * 104
    bandit = pgproof.Bandit(X, range(104, 0, -1))
    assert pgproof.condition(bandit, "feature").verdict == ("refuted" if shift else "proved")
