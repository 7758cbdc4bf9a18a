"""REINFORCE: the moments against enumeration, and the verdicts against a seeded simulation."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from support import assert_fails_only_on, edit_certificate
from textbook_reinforce import enumerate_estimates, simulate_reinforce

import pgproof

RUN = {"sampled": True, "start": [0, -1], "baseline": 8, "noise": 1}


def get_arrays(name):
    bandit = pgproof.load(name)
    return np.array(bandit.features, float), np.array(bandit.rewards, float)


def compute_covariance(X, r, theta, baseline, noise):
    probabilities, estimates = enumerate_estimates(X, r, theta, baseline, noise)
    return np.cov(estimates.T, aweights=probabilities, bias=True)


@pytest.mark.parametrize(("theta", "baseline", "noise"), [([0, 0], 0, 0), ([0.5, -1.25], 7, 2)])
def test_the_moments_agree_with_enumeration(theta, baseline, noise):
    X, r = get_arrays("example2")
    result = pgproof.compute_gradient_moments("example2", start=theta, baseline=baseline, noise=noise)
    values, policy = pgproof.check(result.certificate).values, softmax(X @ theta)
    assert np.array(values["mean"], float) == pytest.approx(X.T @ (policy * (r - policy @ r)))
    assert np.array(values["covariance"], float) == pytest.approx(
        compute_covariance(X, r, theta, baseline, noise)
    )
    best = minimize_scalar(lambda b: compute_covariance(X, r, theta, b, noise).trace())
    assert float(values["optimal_baseline"]) == pytest.approx(best.x)


def test_moments_at_a_remote_start_and_of_an_estimator_that_is_zero():
    remote = pgproof.compute_gradient_moments("example1", start=[1000, -1000]).values
    assert -1.5 in remote["mean"][0]
    assert 7.5 in remote["optimal_baseline"]  # Two actions share the mass equally.
    assert (
        pgproof.compute_gradient_moments(pgproof.Bandit([[1], [1]], [1, 0])).values["optimal_baseline"]
        is None
    )


@pytest.mark.parametrize("step", [0.03, 0.01])
def test_the_certified_probability_is_at_most_the_simulated_one(step):
    values = pgproof.converges("example1", step=step, probability=0.01, **RUN).values
    gaps = simulate_reinforce(*get_arrays("example1"), RUN["start"], step, 8, 1, steps=1500, runs=500)
    assert (gaps.max(axis=0) <= values["max_gap"]).mean() >= values["probability"] - 0.02
    assert np.median(gaps[-1]) < gaps[0, 0] / 5


def test_one_step_lowers_the_certified_power_of_the_gap_on_average():
    rng, tested_count = np.random.default_rng(0), 0
    for _ in range(12):
        X, r = rng.integers(-3, 4, (4, 2)), rng.permutation(4)
        start, baseline, noise = 2 * (X[r.argmax()] - X.mean(axis=0)), rng.integers(4), rng.integers(3)
        options = {"start": start, "baseline": baseline, "noise": noise, "probability": 0.9}
        result = pgproof.converges(pgproof.Bandit(X, r), sampled=True, **options)
        if result.verdict != "proved":
            continue
        step, exponent = (
            float(result.values["max_step"]),
            float(Fraction(result.certificate["witness"]["exponent"])),
        )
        for theta in rng.normal(size=(150, 2)) * 2:
            if 1e-7 < (gap := softmax(X @ theta) @ (3 - r)) <= result.values["max_gap"]:
                probabilities, estimates = enumerate_estimates(X, r, theta, baseline, noise)
                next_gaps = softmax((theta + step * estimates) @ X.T, axis=1) @ (3 - r)
                assert probabilities @ (next_gaps / gap) ** exponent < 1
                tested_count += 1
    assert tested_count > 100


def test_simulated_runs_stay_in_the_trap():
    result = pgproof.converges("counterexample1", sampled=True, baseline=8, noise=1, almost_all=True)
    assert (result.verdict, result.relies_on) == ("refuted", ("B10", "S2"))
    X, r = get_arrays("counterexample1")
    start = 6 * np.array(result.values["direction"], float)
    gaps = simulate_reinforce(X, r, start, 0.05, 8, 1, steps=3000, runs=200)
    assert np.mean(abs(gaps[-1] - (r.max() - r[result.values["stuck_on"]])) < 0.1) > 0.95


def test_an_unreachable_optimum_refutes_a_sampled_claim():
    bandit = pgproof.Bandit([[0], [1], [-1]], [3, 2, 1])
    assert pgproof.converges(bandit, sampled=True, start=[0], probability=0.1).verdict == "refuted"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": None}, "every start"),
        ({"start": [0, 0], "step": 0.01}, "far start"),
        ({"step": 10}, "large step"),
        ({"step": 0.01}, "probability"),
    ],
)
def test_other_claims_are_undecided_with_their_cause(options, cause):
    result = pgproof.converges("example1", **RUN | options)
    assert (result.verdict, result.values["cause"]) == ("undecided", cause)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 1}, "noise: it applies only with `sampled`"),
        ({"sampled": True, "noise": -1}, "noise: cannot be negative"),
        ({"sampled": True, "probability": 0}, "probability: must be above 0"),
        ({"sampled": "no"}, "sampled: expected true or false"),
        ({"almost_all": True, "start": [0, 0]}, "takes no `start`"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(pgproof.InputError, match=message):
        pgproof.converges("example1", **options)


@cache
def get_certificate(name):
    return {
        "capture": lambda: pgproof.converges("example1", step=0.001, probability=0.5, **RUN),
        "two actions": lambda: pgproof.converges(
            pgproof.Bandit([[1], [0]], [1, 0]), sampled=True, start=[8], step=0.001, probability=0.1
        ),
        "trap": lambda: pgproof.converges(
            pgproof.Bandit([[0], [-1], [-2], [-1.5]], [1, 0, 2, 1]), sampled=True
        ),
        "constant": lambda: pgproof.converges(pgproof.Bandit([[1], [2]], [1, 1]), sampled=True),
        "exact": lambda: pgproof.converges("example1"),
    }[name]().certificate


@pytest.mark.parametrize(
    ("condition", "name", "changes"),
    [
        ("sampled.run", "capture", {"claim.step": "any", "witness.step": "1/1000"}),
        (
            "sampled.optimum",
            "two actions",
            {"problem.features": [[1], [0], [2]], "problem.rewards": [1, 0, 1]},
        ),
        ("sampled.region", "two actions", {"witness.max_gap": "2", "witness.exponent": "1"}),
        (
            "sampled.positive",
            "two actions",
            {
                "claim.step": None,
                "witness.step": "-1/1000",
                "witness.max_gap": "1/100",
                "witness.exponent": "1",
                "witness.factors": [["2"]],
            },
        ),
        ("sampled.drift", "capture", {"claim.noise": "100"}),
        ("sampled.probability", "capture", {"claim.probability": "1"}),
        ("sampled.exponent", "capture", {"witness.exponent": "99/100", "claim.probability": "1/1000"}),
        (
            "sampled.tied",
            "trap",
            {"problem.features.3": ["-1/2"]},
        ),
        ("sampled.constant", "constant", {"problem.rewards.0": "2"}),
        ("sampled.claim", "constant", {"claim.sampled": False}),
        ("sampled.claim", "trap", {"claim.sampled": False}),
        ("rule.scope", "exact", {"claim.sampled": True}),
    ],
)
def test_each_condition_is_needed(condition, name, changes):
    assert_fails_only_on(condition, edit_certificate(get_certificate(name), changes))


def test_moments_need_the_discount_zero():
    mdp = pgproof.MDP([[[1], [1]]], [[1, 0]], 0, features=[[[1], [0]]])
    certificate = pgproof.compute_gradient_moments(mdp).certificate
    assert_fails_only_on("moments.discount", edit_certificate(certificate, {"problem.discount": "1/2"}))


def test_the_statement_covers_only_noise_with_zero_mean():
    assert (
        "any zero-mean reward noise of size at most 1" in pgproof.check(get_certificate("capture")).statement
    )
