"""Claims with λ > 0 and finite limits, against reference values and a float implementation."""

import math
from fractions import Fraction

import numpy as np
import pytest

import pgproof
from benchmarks.reference_model import ReferenceModel

SYMMETRIC = pgproof.Bandit([[1], [0], [-1]], [1, 0, 1])
FEATURES = [[[1, 0], [0, 1], [-1, 1]], [[2, -1], [0, 0], [1, 1]]]
REWARDS = [[1, 0, 0.5], [0, 0.25, 1]]
TRANSITIONS = [[[1, 0], [0.5, 0.5], [0, 1]], [[0.25, 0.75], [1, 0], [0, 1]]]
REFERENCE = [[0.5, 0.25, 0.25], [1, 2, 3]]
MDP = pgproof.MDP(TRANSITIONS, REWARDS, "1/2", [1, 0], features=FEATURES, reference=REFERENCE)
MDP_REFERENCE = ReferenceModel.from_arrays(
    FEATURES, REWARDS, TRANSITIONS, 0.5, [1, 0], REFERENCE, regularize=2
)


def to_floats(enclosures):
    return np.array(enclosures, dtype=float)


def get_argument(result):
    return result.certificate["witness"]["argument"]


def test_example1_has_one_stationary_point():
    values = pgproof.optimum("example1", regularize=1).values
    assert to_floats(values["theta"]) == pytest.approx([-0.612740, -0.761015], abs=2e-6)
    assert float(values["objective"]) == pytest.approx(9.43514933, abs=2e-8)
    assert [point["kind"] for point in values["stationary_points"]] == ["maximum"]


def test_example2_has_two_maxima_and_a_saddle():
    points = pgproof.optimum("example2", regularize="1/2").values["stationary_points"]
    expected = [[-0.521690, -2.102599], [-0.619736, 2.546731], [-0.427325, 1.052870]]
    assert to_floats([point["theta"] for point in points]) == pytest.approx(np.array(expected), abs=2e-6)
    assert [point["kind"] for point in points] == ["maximum", "maximum", "saddle"]
    assert [float(point["objective"]) for point in points[:2]] == pytest.approx(
        [9.01388783, 8.0733274], abs=2e-7
    )


@pytest.mark.parametrize("method", ["pg", "npg", "kakade"])
def test_realizable_rewards_converge_from_every_start(method):
    assert pgproof.converges("proposition", regularize="1/2", method=method).verdict == "proved"
    values = pgproof.converges("proposition", regularize="1/2", method=method, start=[3, 3]).values
    assert (-2 in values["limit_theta"][0], -4 in values["limit_theta"][1]) == (True, True)
    assert float(values["limit_objective"]) == pytest.approx(4.00907798, abs=2e-8)


def test_optimum_has_the_requested_digits():
    objective = pgproof.optimum(pgproof.Bandit([[1], [0]], [1, 0]), regularize=1, digits=60).values[
        "objective"
    ]
    assert objective.upper - objective.lower <= Fraction(1, 10**60)
    assert float(objective) == pytest.approx(math.log(1 + math.e), abs=1e-15)


def test_small_regularizer_gives_a_nearly_deterministic_optimum():
    values = pgproof.optimum("example1", regularize="1/1000").values
    assert float(values["objective"]) == pytest.approx(9, abs=1e-9)


def test_optimum_of_an_mdp_with_reference_weights_matches_the_float_maximum():
    values, best = pgproof.optimum(MDP, regularize=2).values, MDP_REFERENCE.find_local_maximum([0, 0])
    assert to_floats(values["theta"]) == pytest.approx(best, abs=1e-4)
    assert to_floats(values["policy"]).ravel() == pytest.approx(MDP_REFERENCE.compute_policy(best), abs=1e-4)


def test_tabular_optimum_matches_one_hot_features():
    one_hot = pgproof.MDP(TRANSITIONS, REWARDS, "1/2", features=np.eye(6).reshape(2, 3, 6))
    tabular, with_features = (
        pgproof.optimum(mdp, regularize="1/2") for mdp in (pgproof.MDP(TRANSITIONS, REWARDS, "1/2"), one_hot)
    )
    assert get_argument(with_features) == "realizable"
    assert float(tabular.values["objective"]) == pytest.approx(
        float(with_features.values["objective"]), abs=1e-12
    )
    assert to_floats(tabular.values["policy"]) == pytest.approx(
        to_floats(with_features.values["policy"]), abs=1e-12
    )
    assert pgproof.converges(one_hot, regularize="1/2", method="kakade", step=2).verdict == "proved"


def test_unregularized_optimum_of_a_feature_problem_is_over_all_policies():
    result = pgproof.optimum("example1")
    assert (result.values["reward"], "may not attain" in result.statement) == (9, True)


@pytest.mark.parametrize("step", [None, "1/4"])
@pytest.mark.parametrize("method", ["pg", "npg", "kakade"])
def test_limit_of_one_run_matches_the_simulation(method, step):
    result = pgproof.rate(MDP, regularize=2, method=method, step=step, start=[1, -1])
    end = MDP_REFERENCE.replace_method(method).integrate_flow([1, -1], 1000)
    assert to_floats(result.values["limit_theta"]) == pytest.approx(end, abs=1e-8)
    assert result.verdict == ("refuted" if method == "npg" else "proved")
    assert pgproof.check(result.certificate).verdict == result.verdict


@pytest.mark.parametrize(("method", "step"), [("pg", None), ("pg", 0.5), ("kakade", 0.5)])
def test_rate_bounds_contain_certified_gaps(method, step):
    options = {"regularize": 2, "method": method, "step": step}
    values = pgproof.rate(MDP, **options).values
    time = math.ceil(values["from_time"]) + 1
    until = {"steps": 2 * time} if step else {"time": time}
    gap = float(pgproof.state(MDP, digits=20, **options, **until).values["gap"])
    lower, upper = (
        float(values[side]["scale"]) * math.exp(-values[side]["exponent"] * time)
        for side in ("lower", "upper")
    )
    assert lower <= gap <= upper
    assert (
        values["upper"]["exponent"]
        <= values["exponent"].lower
        <= values["exponent"].upper
        <= values["lower"]["exponent"]
    )


def test_exponent_of_two_actions_has_a_closed_form():
    """The Hessian at the optimum is −λp(1 − p), with p = 1/(1 + e)."""
    exponent = pgproof.rate(pgproof.Bandit([[1], [0]], [1, 0]), regularize=1).values["exponent"]
    assert float(exponent) == pytest.approx(2 * math.e / (1 + math.e) ** 2, abs=1e-11)


@pytest.mark.parametrize("method", ["pg", "npg", "kakade"])
def test_redundant_features_keep_their_limits(method):
    features = [[1, 1, 1], [0, 0, 1], [-1, -1, 1]]
    reference = ReferenceModel.from_arrays([features], [[2, 0, 1]], method=method, regularize=2)
    result = pgproof.rate(pgproof.Bandit(features, [2, 0, 1]), regularize=2, method=method, start=[1, -2, 3])
    assert to_floats(result.values["limit_theta"]) == pytest.approx(
        reference.integrate_flow([1, -2, 3], 200), abs=1e-8
    )


def test_start_in_the_basin_of_a_lower_maximum_is_refuted():
    result = pgproof.converges("example2", regularize="1/2", start=[0, 3], step="1/10")
    assert result.verdict == "refuted"
    assert to_floats(result.values["limit_theta"]) == pytest.approx([-0.619736, 2.546731], abs=2e-6)
    assert 0.4 < result.values["least_gap"] < 9.01388783 - 8.0733274
    assert pgproof.reaches("example2", "1/2", regularize="1/2", start=[0, 3]).verdict == "refuted"


def test_state_and_reaches_measure_the_gap_from_the_supremum():
    best = MDP_REFERENCE.compute_objective(MDP_REFERENCE.integrate_flow([0, 0], 1000))

    def simulate_gap(step_count):
        return best - MDP_REFERENCE.compute_objective(MDP_REFERENCE.take_steps([0, 0], 0.5, step_count))

    assert float(pgproof.state(MDP, regularize=2, step=0.5, steps=7).values["gap"]) == pytest.approx(
        simulate_gap(7), abs=1e-12
    )
    step_count = pgproof.reaches(MDP, "1e-6", regularize=2, step=0.5).values["steps"]
    assert simulate_gap(step_count) < 1e-6 < simulate_gap(step_count - 1)


def test_gap_at_the_optimum_is_bounded_above():
    gap = pgproof.state(pgproof.Bandit([[1], [0]], [1, 1]), regularize=1, time=1).values["gap"]
    assert gap.lower == 0 and gap.upper < 1e-24


@pytest.mark.parametrize("method", ["pg", "kakade"])
def test_symmetric_maxima_converge_from_almost_every_start(method):
    options = {"regularize": "1/10", "method": method}
    assert pgproof.converges(SYMMETRIC, almost_all=True, **options).verdict == "proved"
    assert pgproof.converges(SYMMETRIC, **options).verdict == "refuted"
    assert pgproof.converges(SYMMETRIC, start=0, **options).verdict == "refuted"


def test_large_steps_are_refuted_or_undecided():
    assert pgproof.converges("example1", regularize=1, step="any").verdict == "refuted"
    assert pgproof.converges("example1", regularize=1, step=4, almost_all=True).verdict == "refuted"
    result = pgproof.converges("example1", regularize=1, step="1/2")
    assert (result.verdict, "only for steps below" in result.statement) == ("undecided", True)


@pytest.mark.parametrize("method", ["npg", "kakade"])
def test_natural_steps_above_twice_the_reciprocal_of_lambda_are_refuted(method):
    assert pgproof.converges("proposition", regularize=1, method=method, step="19/10").verdict == "proved"
    assert (
        pgproof.converges("proposition", regularize=1, method=method, step=3, almost_all=True).verdict
        == "refuted"
    )


def test_unstable_fixed_point_of_npg_refutes_only_every_start():
    options = {"regularize": 1, "method": "npg", "step": 3}
    assert pgproof.converges("example1", **options).verdict == "refuted"
    assert pgproof.converges("example1", almost_all=True, **options).verdict == "undecided"


def test_degenerate_stationary_point_is_undecided():
    """At θ = 0 the gradient and the Hessian vanish."""
    result = pgproof.optimum(pgproof.Bandit([[1], [0], [-1]], [3, 0, 3]), regularize=1)
    assert (result.verdict, "degenerate" in result.statement) == ("undecided", True)


def test_least_squares_npg_misses_the_optimum():
    result = pgproof.converges("example1", regularize=1, method="npg", almost_all=True)
    fit = pgproof.projection("example1").values["weights"]
    assert result.verdict == "refuted"
    assert all(w in x for w, x in zip(fit, result.values["stationary_point"], strict=True))


@pytest.mark.parametrize("method", ["pg", "npg", "kakade"])
def test_constant_policy_converges_with_any_step(method):
    bandit = pgproof.Bandit([[1], [1]], [1, 0])
    assert pgproof.converges(bandit, regularize=1, method=method, step="any").verdict == "proved"
    assert pgproof.rate(bandit, regularize=1, method=method).values["kind"] == "zero"
    assert float(pgproof.optimum(bandit, regularize=1).values["objective"]) == pytest.approx(
        0.5 + math.log(2)
    )


def test_state_aggregation_has_one_stationary_point_in_any_dimension():
    generator = np.random.default_rng(0)
    features = [[np.eye(8, dtype=int)[4 * (s % 2) + a] for a in range(4)] for s in range(12)]
    rewards = generator.integers(0, 3, (12, 4)) + np.array([0, 10, 20, 30])
    result = pgproof.converges(pgproof.ContextualBandit(features, rewards), regularize=25)
    assert (result.verdict, get_argument(result)) == ("proved", "aggregation")


def test_nearly_linear_rewards_have_a_certified_optimum_in_any_dimension():
    generator = np.random.default_rng(0)
    features = generator.integers(-9, 10, (12, 3, 6)) / 8
    rewards = features @ np.full(6, 0.25) + generator.integers(-1, 2, (12, 3)) / 64
    result = pgproof.optimum(pgproof.ContextualBandit(features, rewards), regularize=1)
    assert (get_argument(result), "stationary_points" in result.values) == ("near-optimum", False)
    assert to_floats(result.values["theta"]) == pytest.approx(
        ReferenceModel.from_arrays(features, rewards, regularize=1).find_local_maximum(np.zeros(6)), abs=1e-3
    )


def test_limit_of_unknown_optimality_is_undecided_with_its_values():
    generator = np.random.default_rng(0)
    features, rewards = generator.integers(-9, 10, (12, 3, 6)) / 8, generator.integers(0, 9, (12, 3)) / 4
    result = pgproof.converges(pgproof.ContextualBandit(features, rewards), regularize=1, start=0)
    end = ReferenceModel.from_arrays(features, rewards, regularize=1).integrate_flow(np.zeros(6), 10**4)
    assert result.verdict == "undecided"
    assert to_floats(result.values["limit_theta"]) == pytest.approx(end, abs=1e-8)
    assert pgproof.check(result.established[0].certificate).verdict == "proved"


@pytest.mark.parametrize(("method", "step"), [("pg", None), ("pg", 10), ("kakade", None)])
def test_short_corridor_has_a_stochastic_limit(method, step):
    result = pgproof.converges("short-corridor", start=0, method=method, step=step)
    assert result.verdict == "refuted"
    assert float(result.values["limit_theta"][0]) == pytest.approx(0.3513259862, abs=2e-10)
    assert 100 * float(result.values["limit_objective"]) == pytest.approx(-10.6830861718, abs=2e-10)
