"""`state`, `reaches` and `integrate` on problems with features, against the textbook formulas in floats."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, arb_mat, arb_poly
from support import assert_fails_only_on, edit_certificate
from textbook_features import generate_feature_problem

import pgproof
from benchmarks.reference_model import ReferenceModel
from pgproof.core.lemmas.runs.expansion import build_dense_expansion_bound, select_expansion_bound
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.taylor import Taylor
from pgproof.problems.claim_options import parse_claim

METHODS = ["pg", "npg", "kakade"]
PROBLEMS = {
    "bandit": generate_feature_problem(0, states=1, actions=4),
    "bandit with a reference": generate_feature_problem(1, states=1, actions=4, has_reference=True),
    "contextual bandit": generate_feature_problem(2, has_reference=True),
    "MDP": generate_feature_problem(3, discount="3/4", has_reference=True),
}
START = [0.5, -0.25]


def to_floats(enclosures):
    return np.array(enclosures, float).ravel()


def assert_state_matches(problem, method, regularize, start, **horizon):
    textbook = ReferenceModel.from_problem(problem, method, regularize)
    theta = textbook.compute_theta(start, **horizon)
    result = pgproof.state(problem, method=method, regularize=regularize, start=start, digits=9, **horizon)
    values = pgproof.check(result.certificate).values
    assert to_floats(values["theta"]) == pytest.approx(theta, abs=1e-8)
    assert [p for p in to_floats(values["policy"]) if p] == pytest.approx(
        textbook.compute_policy(theta), abs=1e-8
    )
    if regularize:
        assert float(values["objective"]) == pytest.approx(textbook.compute_objective(theta), abs=1e-8)
    else:
        assert float(values["gap"]) == pytest.approx(textbook.compute_gap(theta), abs=1e-8)
    return result


@pytest.mark.parametrize("regularize", [0, "1/2"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("name", "horizon"),
    [
        ("bandit", {"step": "1/20", "steps": 60}),
        ("bandit with a reference", {"time": 1}),
        ("contextual bandit", {"step": "1/20", "steps": 60}),
        ("MDP", {"time": 1}),
        ("MDP", {"step": "1/2", "steps": 3}),
    ],
    ids=str,
)
def test_the_state_matches_the_textbook(name, horizon, method, regularize):
    assert_state_matches(PROBLEMS[name], method, regularize, START, **horizon)


@pytest.mark.parametrize("method", METHODS)
def test_dependent_features_unavailable_actions_and_an_unreachable_state(method):
    """The third feature is constant in the reachable states, so only `npg` moves it."""
    transitions = [[[0, 1, 0], [0.5, 0.5, 0], None], [[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0]], [[1, 0, 0]] * 3]
    features = [
        [[1, 2, 1], [0, 0, 1], None],
        [[-1, -2, 0], [2, 4, 0], [2, 4, 0]],
        [[0, 1, 3], [1, 0, 0], [0, 0, 0]],
    ]
    rewards = [[1, 0, None], [0, 2, 1], [3, 1, 0]]
    mdp = pgproof.MDP(transitions, rewards, "1/2", [1, 0, 0], features=features)
    result = assert_state_matches(mdp, method, 0, [0, 0, 1], time=1)
    assert (1 in result.values["theta"][2]) == (method != "npg")


@pytest.mark.parametrize("method", METHODS)
def test_many_features_use_matrix_products(method):
    problem = generate_feature_problem(4, states=2, actions=8, dimension=6, has_reference=True)
    assert_state_matches(problem, method, 0, [0] * 6, time=0.25)


def test_fisher_steps_on_example5_match_the_reference_value():
    theta = pgproof.state("example5", method="kakade", step="1/10", steps=10).values["theta"]
    assert to_floats(theta) == pytest.approx([-1.930923187187, -1.392150421840], abs=2e-12)


@pytest.mark.parametrize("method", ["pg", "kakade"])
def test_a_regularized_run_stays_at_its_maximum_for_a_long_time(method):
    values = pgproof.state("example1", method=method, regularize=1, time=10**9, digits=8).values
    assert to_floats(values["theta"]) == pytest.approx([-0.612740, -0.761015], abs=1e-6)
    assert float(values["objective"]) == pytest.approx(9.43514933, abs=1e-8)


def test_the_short_corridor_ends_at_its_stochastic_optimum():
    left, right = ([np.eye(4, dtype=int)[t] for t in targets] for targets in ([0, 2, 1, 3], [1, 0, 3, 3]))
    rewards, features = [[-1, -1]] * 3 + [[0, None]], [[[0], [1]]] * 3 + [[[0], None]]
    corridor = pgproof.MDP(np.stack([left, right], axis=1), rewards, "0.99", [1, 0, 0, 0], features=features)
    values = pgproof.state(corridor, step=1, steps=10**7).values
    assert float(values["theta"][0]) == pytest.approx(0.3513259862, abs=1e-10)
    assert float(values["policy"][0][1]) == pytest.approx(0.5869390901, abs=1e-10)


def test_fisher_weights_may_span_thousands_of_orders_of_magnitude():
    """The run is trapped on the first action, where it moves at the velocity (1, 3/2)."""
    bandit = pgproof.Bandit([[0, 0], [-2, 0], [0, -2], [-6, 1]], [3, 1, 0, 4])
    early, late = (
        to_floats(pgproof.state(bandit, method="kakade", start=[4, 6], time=time, digits=6).values["theta"])
        for time in (100, 100_100)
    )
    assert late - early == pytest.approx([100_000, 150_000], abs=1e-5)


def test_a_constant_fisher_velocity_is_followed_in_segments_that_the_checker_accepts():
    """The rewards are fitted exactly, by the weights (3, −2)."""
    result = pgproof.state("two-context-trap", start=[0, -8], method="kakade", time=19, budget=20)
    assert to_floats(result.values["theta"]) == pytest.approx([57, -46], abs=1e-11)


def test_equal_rows_give_fisher_npg_no_direction():
    bandit = pgproof.Bandit([[1], [1]], [0, 1])
    assert 2 in pgproof.state(bandit, method="kakade", start=["2+log(1)"], time=3).values["theta"][0]
    assert pgproof.integrate(bandit, method="kakade", start=[2], time=3)(3) == [2]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["contextual bandit", "MDP"])
def test_reaches_finds_the_first_step_and_time(name, method):
    problem, run = PROBLEMS[name], {"method": method, "start": START}
    textbook = ReferenceModel.from_problem(problem, method)
    points = [np.array(START)]
    for _ in range(6):
        points.append(textbook.compute_theta(points[-1], step="1/10", steps=1))
    gaps = list(map(textbook.compute_gap, points))
    threshold = Fraction(min(gaps) + 1e-9)
    assert pgproof.reaches(problem, threshold, step="1/10", **run).values["steps"] == np.argmin(gaps)
    time = float(pgproof.reaches(problem, threshold, digits=8, **run).values["time"])
    assert textbook.compute_gap(textbook.compute_theta(START, time=time)) == pytest.approx(
        min(gaps) + (time > 0) * 1e-9, abs=1e-8
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_trajectory_matches_the_textbook(method):
    problem = PROBLEMS["MDP"]
    textbook = ReferenceModel.from_problem(problem, method, 1)
    trajectory = pgproof.integrate(problem, method=method, regularize=1, start=START, time=2, digits=3)
    theta = textbook.compute_theta(START, time=1.5)
    assert to_floats(trajectory(1.5)) == pytest.approx(theta, abs=1e-10)
    assert np.array(trajectory.policy(1.5), float) == pytest.approx(
        textbook.compute_policy(theta).reshape(3, 3)
    )


@pytest.mark.parametrize("step", [None, "1/5", "6"])
@pytest.mark.parametrize("regularize", [0, 2])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["contextual bandit", "MDP"])
def test_expansion_rates_hold_along_a_curve(name, method, regularize, step):
    problem, slope, basis = PROBLEMS[name], np.array([0.05, 0.1]), np.array([[1, 0.5], [-0.25, 2]])
    claim = parse_claim(problem, {"kind": "rate", "method": method, "regularize": regularize, "step": step})
    with use_precision(128):
        curve = [Taylor(arb_poly([arb(x), arb(y)]), 8) for x, y in zip(START, slope)]
        euclidean = float(select_expansion_bound(problem, claim)(curve).upper())
        transformed = float(
            build_dense_expansion_bound(problem, claim, arb_mat(basis.tolist()))(curve).upper()
        )
    for s in (-1, 0, 1):
        jacobian = ReferenceModel.from_problem(problem, method, regularize).compute_jacobian(
            START + s * slope
        )
        for bound, J in ((euclidean, jacobian), (transformed, np.linalg.solve(basis, jacobian @ basis))):
            if step is None:
                expected = np.linalg.eigvalsh(J + J.T)[-1] / 2
            else:
                expected = np.linalg.norm(np.eye(2) + float(Fraction(step)) * J, 2) - 1
            assert expected - 1e-7 <= bound < np.inf


def test_a_basis_costs_its_condition_number():
    """A basis leaves the Jacobian −λI unchanged, so only that factor widens the enclosure."""
    certificate = pgproof.state("example1", method="npg", regularize=1, time="1/2").certificate
    assert (
        pgproof.check(edit_certificate(certificate, {"witness.path.0.basis": [[2, 0], [0, 1]]})).verdict
        == "proved"
    )
    assert_fails_only_on(
        "enclosure.width", edit_certificate(certificate, {"witness.path.0.basis": [[10**9, 0], [0, 1]]})
    )
    for basis in ([[1, 1], [1, 1]], [[1, 0]], [[1], [1]]):
        with pytest.raises(pgproof.Rejected):
            pgproof.check(edit_certificate(certificate, {"witness.path.0.basis": basis}))


def test_the_gap_on_an_mdp_needs_its_optimal_values():
    certificate = pgproof.state(PROBLEMS["MDP"], time=0).certificate
    assert_fails_only_on("bellman.equation", edit_certificate(certificate, {"witness.values.0": "100"}))
    del certificate["witness"]["values"]
    with pytest.raises(pgproof.Rejected, match="values"):
        pgproof.check(certificate)


def test_the_rule_measures_no_regularized_gap():
    certificate = pgproof.reaches("example1", 3, step=1).certificate
    assert_fails_only_on("run.unregularized", edit_certificate(certificate, {"claim.regularize": "1"}))


def test_a_stationary_start_accounts_for_the_reference_and_the_method():
    features, rewards = [[[1], [0], [-1]], [[2], [0], [-1]]], [[1, 0, 1], [1, 0, 1]]
    problem = pgproof.ContextualBandit(features, rewards, reference=[[1, 1, 1], [1, 3, 2]])
    certificate = pgproof.state(problem, time="1e50", budget=10).certificate
    assert certificate["witness"]["path"] == []
    for change in ({"problem.reference.1.2": "1"}, {"claim.method": "npg"}):
        assert_fails_only_on("state.time", edit_certificate(certificate, change))
