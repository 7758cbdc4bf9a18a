"""L30 and L31, which hold from the start of a vanilla run."""

from fractions import Fraction
from math import ceil, exp, log

import numpy as np
import pytest
from textbook_mdp import TabularReferenceModel, generate_random_mdp, sample_bound_violations

import pgproof
from pgproof.core.numerics.deadline import DeadlineExceeded

BANDIT = pgproof.MDP([[[1], [1]]], [[1, 0]], 0)


def build_chain(length):
    """Advancing costs 1 and returning is free. Only the last state, which absorbs, has a reward."""
    transitions = [[{0: 1}, {s + 1: 1}] for s in range(length)] + [[{length: 1}, None]]
    return pgproof.MDP(transitions, [[0, -1]] * length + [[3, None]], "9/10", {0: 1})


def check_eventual_rule(mdp, **claim):
    values = [str(x) for x in pgproof.optimum(mdp).values["values"]]
    claim = {"verdict": "proved", "kind": "rate"} | claim
    witness = {"rule": "vanilla-eventual", "values": values}
    return pgproof.check({"format": 1, "problem": mdp.as_dict(), "claim": claim, "witness": witness})


def test_the_tower_of_a_bandit_has_its_closed_form():
    # H = M = Δ = S = h = 1, n = u₀ = 2, p = 1, and o = D = 0.
    alpha = 1 / 300
    X = 3 * log(1 + 2 * exp(2) / alpha) + log(4)
    expected = 3 * X + (ceil(log(2 / alpha)) + 2) * log(3) + log(1 + 2 + 100 + 2 * exp(2))
    values = check_eventual_rule(BANDIT, step="1").values
    assert values["tower_height"] == 2
    assert expected <= values["tower_argument"] <= expected * 1.0001
    assert values["constant"] == Fraction(1, 2)
    assert values["eventual_upper"]["scale"] == Fraction(11, 20)
    assert values["eventual_lower"]["scale"] == Fraction(1, 4)
    assert not values.keys() & {"from_time", "upper", "lower"}


def test_the_tower_is_as_high_as_the_depth_times_the_rounds():
    mdp = build_chain(3)
    min_gap, max_value_gap = float(pgproof.optimum(mdp).values["advantage_gap"]), 40
    assert check_eventual_rule(mdp).values["tower_height"] == 1 + 3 * ceil(
        10 * log(200 * max_value_gap / min_gap)
    )


def test_the_eventual_rule_needs_an_unregularized_vanilla_run_with_an_exit():
    flat = pgproof.MDP([[[1], [1]]], [[1, 1]], 0)
    for mdp, claim, condition in [
        (BANDIT, {"regularize": "1"}, "rule.scope"),
        (BANDIT, {"method": "kakade"}, "rule.scope"),
        (flat, {}, "losses.exits"),
    ]:
        with pytest.raises(pgproof.Rejected) as rejection:
            check_eventual_rule(mdp, **claim)
        assert rejection.value.condition == condition


@pytest.mark.parametrize("step", [0.05, 0.5])
def test_the_envelope_of_the_proof_bounds_a_simulated_run(step):
    mdp = pgproof.MDP(build_chain(2).transitions, [[0, -1], [0, -1], [1, None]], "3/4", {0: 1})
    reference, max_advantage, min_probability = TabularReferenceModel(mdp), 8, 1 / 4
    indicator, speed = reference.state_indicator, max_advantage * exp(step * max_advantage)
    theta, envelope = reference.start, np.full(3, 2.0)
    for step_count in range(1, 400):
        rho = indicator.T @ reference.compute_frequencies(theta)
        envelope += speed * step * rho / (indicator.T @ np.exp(theta))
        theta = reference.advance_run(1, step, theta)
        assert all(np.exp(-theta) <= indicator @ envelope)
        assert envelope[0] ** 2 >= min_probability * (2 + speed * step * step_count)
        assert all(envelope[1:] ** 2 >= min_probability * np.log(envelope[:-1] / 2))


def test_a_run_that_stays_on_a_plateau_has_the_eventual_rate():
    result = pgproof.rate("two-state", step=10**6)
    assert result.witness["rule"] == "vanilla-eventual"
    assert result.values["constant"] == 1
    assert "t·gap ≤ 1.1 for all t ≥ T" in result.statement
    assert "nothing is claimed for t < T" in result.statement


def test_a_timeout_in_following_the_run_leaves_the_eventual_rate(monkeypatch):
    def time_out(search):
        raise DeadlineExceeded("timed out")

    monkeypatch.setattr("pgproof.provers.iterations.vanilla._follow_run", time_out)
    assert pgproof.check(pgproof.rate("two-state").certificate).relies_on[-1] == "L30"


@pytest.mark.parametrize("seed", range(6))
def test_no_vanilla_step_of_one_over_lambda_lowers_the_reward(seed):
    mdp, rng = generate_random_mdp(seed, point_start=True), np.random.default_rng(seed)
    reference = TabularReferenceModel(mdp, regularize="1/100")
    for theta in rng.normal(size=(20, len(mdp.pairs))) * 3:
        assert reference.compute_objective(
            reference.advance_run(1, 100, theta)
        ) >= reference.compute_objective(theta)


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_from_the_start_holds_for_long_steps(seed, monkeypatch):
    monkeypatch.setattr("pgproof.provers.iterations.regularized.MAX_SHARPENED_PAIRS", 0)
    result = pgproof.rate(generate_random_mdp(seed), step=4, regularize="1/4")
    assert "L31" in result.relies_on
    assert list(sample_bound_violations(result)) == [False] * 4


def test_an_exponent_too_small_to_write_is_given_by_its_logarithm():
    result = pgproof.check(pgproof.rate("two-state", step=1, regularize="1e-30").certificate)
    assert result.values["log_exponent"] == result.values["upper"]["log_exponent"] < -(10**29)
    assert "exp(−exp(" in str(result)


def test_a_scale_too_large_to_write_is_given_by_its_logarithm():
    # After time t the gap is 1/(1 + 10^−1500·e^t), so the scale is 10^1500.
    start = [[Fraction(1, 10**1500 + 1), Fraction(10**1500, 10**1500 + 1)]]
    values = pgproof.rate(BANDIT, method="kakade", step=100, start=start).values
    assert values["lower"]["log_scale"] <= 1500 * log(10) + 1e-9
    assert 1500 * log(10) - 1e-9 <= values["upper"]["log_scale"] < values["lower"]["log_scale"] + 1
