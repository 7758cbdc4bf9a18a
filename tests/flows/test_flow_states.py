"""`state` and `reaches`, against the literal flow θ' = G(θ)⁺∇R and against closed forms."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from textbook_mdp import build_reference_model, generate_random_mdp

import pgproof


def get_method_options(sigma):
    return {"method": "kakade"} if sigma is None else {"method": "sigma", "sigma": sigma}


@pytest.mark.parametrize("regularize", [0, 0.5])
@pytest.mark.parametrize(
    ("seed", "sigma", "time"),
    [
        (0, None, 1),
        (1, None, 2),
        (2, 1, 1),
        (3, 1.5, 2),
        (4, 2, 3),
        (5, 3, 5),
        (6, 0.5, 0.02),
        (7, -0.5, 1e-4),
    ],
)
def test_states_match_the_reference_flow(nonuniform_start, seed, sigma, time, regularize):
    mdp = generate_random_mdp(seed, ties=seed % 2, point_start=seed % 3 == 1)
    options = {"start": nonuniform_start, "regularize": regularize, **get_method_options(sigma)}
    first, last = (pgproof.state(mdp, time=t, **options) for t in (0, time))
    reference = build_reference_model(last)
    theta = reference.advance_run(time, None)
    assert np.array(last.values["policy"], dtype=float).ravel() == pytest.approx(
        reference.compute_policy(theta), abs=1e-8
    )
    gain = reference.compute_objective(theta) - reference.compute_objective(reference.start)
    assert float(first.values["gap"]) - float(last.values["gap"]) == pytest.approx(gain, abs=1e-7)


@pytest.mark.parametrize("method", ["kakade", "morimura"])
def test_one_state_has_a_closed_form_at_any_time_and_any_digits(build_one_state_mdp, method):
    mdp = build_one_state_mdp(1, 0)
    with mpmath.workdps(150):
        gap = pgproof.state(mdp, method=method, time=30, digits=100).values["gap"]
        assert str(1 / (1 + mpmath.exp(30))) in gap
        assert gap.upper - gap.lower < gap.lower / 10**100
    for time in (10**12, 10**200):
        assert -time in pgproof.state(mdp, method=method, time=time).values["log_gap"]
    time = pgproof.reaches(mdp, "1e-50", method=method).values["time"]
    assert float(time) == pytest.approx(50 * math.log(10), abs=1e-11)
    assert time.upper - time.lower <= Fraction(1, 10**12)


@pytest.mark.parametrize("time", [1, 30, 60, 500, 10**9])
def test_regularized_gap_has_relative_accuracy(build_one_state_mdp, time):
    """With λ = 1 the logit is 1 − e^−t, and the gap is a divergence, which tends to e^−2t·e/(2(1+e)²)."""
    values = pgproof.state(build_one_state_mdp(1, 0), method="kakade", regularize=1, time=time).values
    with mpmath.workdps(600):
        if time > 1000:
            assert str(1 - mpmath.log(2 * (1 + mpmath.e) ** 2) - 2 * time) in values["log_gap"]
            return
        p, best = (1 / (1 + mpmath.exp(-x)) for x in (1 - mpmath.exp(-time), 1))
        assert str(p * mpmath.log(p / best) + (1 - p) * mpmath.log((1 - p) / (1 - best))) in values["gap"]


def test_the_euclidean_gap_is_measured_from_an_optimum_on_the_boundary(build_one_state_mdp):
    """R − Σ η²/4 is 7/4 at the best vertex, and 11/12 at the uniform start."""
    result = pgproof.state(build_one_state_mdp(2, 1, 0), method="sigma", sigma=0, regularize="1/2", time=0)
    assert Fraction(5, 6) in result.values["gap"]


def test_euclidean_optimum_may_avoid_a_state(avoided_state_mdp):
    """R − Σ η²/20 is 19/20 at the optimum. At the start η = (1/3, 1/3, 1/6, 1/6)."""
    result = pgproof.state(avoided_state_mdp, method="sigma", sigma=0, regularize="1/10", time=0)
    assert Fraction(19, 20) - Fraction(1, 3) + Fraction(10, 36 * 20) in result.values["gap"]


@pytest.mark.parametrize(("sigma", "regularize"), [(None, 0), (1, 1), (2, 0), (4, 0), (0.5, 3)])
def test_reaches_brackets_the_crossing(sigma, regularize):
    options = {"regularize": regularize, **get_method_options(sigma)}
    time = pgproof.reaches("two-state", "1e-4", **options).values["time"]
    before, after = (
        pgproof.state("two-state", time=t, digits=40, **options) for t in (time.lower, time.upper)
    )
    assert before.values["gap"].lower > Fraction(1, 10**4) > after.values["gap"].upper


@pytest.mark.parametrize(("threshold", "max_time"), [(1, 0), ("1/2", Fraction(1, 10**12))])
def test_threshold_at_or_above_the_initial_gap_is_reached_at_time_0(build_one_state_mdp, threshold, max_time):
    time = pgproof.reaches(build_one_state_mdp(1, 0), threshold, method="kakade").values["time"]
    assert 0 == time.lower <= time.upper <= max_time


def test_time_above_the_maximum_is_undecided():
    result = pgproof.reaches("two-state", "1e-300", method="sigma", sigma=2)
    assert result.verdict == "undecided"
    assert "limit on time" in result.statement


def test_timeout_is_undecided():
    result = pgproof.state("two-state", method="morimura", time=1, budget="1e-9")
    assert (result.verdict, "budget" in result.statement) == ("undecided", True)


def test_inversion_that_would_exceed_the_deadline_is_not_started(monkeypatch):
    monkeypatch.setattr("pgproof.core.numerics.deadline.get_remaining_seconds", lambda: -1)
    cycle = pgproof.MDP([[{s: 1}, {(s + 1) % 40: 1}] for s in range(40)], [[0, 1]] * 40, "1/2")
    result = pgproof.state(cycle, method="morimura", time=1)
    assert (result.verdict, "for 40 states at 52 bits needs about" in result.statement) == ("undecided", True)


@pytest.mark.parametrize("sigma", [None, 1, 2])
def test_unreachable_states_keep_their_rows_and_unavailable_actions_have_0(sigma):
    transitions = [[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], None], [[1, 0, 0], [0, 0, 1]]]
    mdp = pgproof.MDP(transitions, [[1, 0], [2, None], [5, 1]], "0.9", [1, 0, 0])
    start = [[0.5, 0.5], [1, 0], [0.25, 0.75]]
    policy = pgproof.state(mdp, time=1000, start=start, **get_method_options(sigma)).values["policy"]
    assert policy[0][1].lower > 0.9
    assert (1 in policy[1][0], policy[1][1].upper, 0.25 in policy[2][0]) == (True, 0, True)


@pytest.mark.parametrize("discount", [0, 1 - Fraction(1, 10**15)])
@pytest.mark.parametrize("sigma", [None, 1, 2])
def test_extreme_discounts_have_states(discount, sigma):
    example = pgproof.load("two-state")
    mdp = pgproof.MDP(example.transitions, example.rewards, discount, example.initial)
    gaps = [pgproof.state(mdp, time=t, **get_method_options(sigma)).values["gap"] for t in (0, 5)]
    assert pgproof.optimum(mdp).values["reward"] - mdp.reward() in gaps[0]
    assert gaps[1].upper < gaps[0].lower


def test_scaling_the_rewards_scales_the_time(build_one_state_mdp):
    small, large = (
        pgproof.state(build_one_state_mdp(3 * k, 0, k), method="sigma", sigma=2, time=Fraction(7) / k).values[
            "policy"
        ]
        for k in (Fraction(1, 10**150), 10**400)
    )
    assert np.array(small, dtype=float) == pytest.approx(np.array(large, dtype=float), abs=1e-12)


def test_certificates_are_reproducible():
    first, second = (pgproof.state("two-state", method="morimura", time="1e12").certificate for _ in range(2))
    assert first == second


def test_avoided_states_have_relative_accuracy_at_any_time(avoided_state_mdp):
    """The flow leaves with the frequency e^−t, and leaving loses 2."""
    log_gap = pgproof.state(avoided_state_mdp, method="morimura", time=10**100).values["log_gap"]
    assert float(log_gap.lower + 10**100) == pytest.approx(math.log(2))
