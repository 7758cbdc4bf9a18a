"""Every-start verdicts on contexts and MDPs, against values derived by hand and independent simulation."""

from collections import Counter
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import fmpq_mat

import pgproof
from benchmarks.coverage_every_start import FAMILIES, compare_with_simulation
from benchmarks.reference_model import ReferenceModel
from pgproof import MDP, Bandit, ContextualBandit
from pgproof.core.lemmas import value_sets
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.numerics.logarithms import LogSum
from pgproof.provers.every_start.claims import find_uniform_verdict

METHODS = ("pg", "npg", "kakade")


@pytest.mark.parametrize(("family", "method"), list(product(("ordered", "contextual", "mdp"), METHODS)))
def test_random_problems_are_decided_and_agree_with_simulation(family, method):
    rng = np.random.default_rng(1)
    results = [pgproof.converges(FAMILIES[family](rng), method=method) for _ in range(14)]
    decided = [result for result in results if result.verdict != "undecided"]
    assert len(decided) >= 11
    assert Counter(pgproof.check(result.certificate).verdict for result in decided).keys() == {
        "proved",
        "refuted",
    }
    assert {compare_with_simulation(result, method, 0) for result in decided} == {"confirmed"}


def test_the_two_context_trap():
    """The worse deviation has y = (0, −1), along which the better one, y = (−2, −2), has the margin 2."""
    values = pgproof.converges("two-context-trap").values
    assert values == {"stuck_on": [0, 0], "limit_gap": 1, "responsible": [[1, 1]], "direction": [0, -1]}
    assert pgproof.converges("two-context-trap", almost_all=True).verdict == "refuted"
    assert pgproof.converges("two-context-trap", method="kakade", step="any").verdict == "proved"


@pytest.mark.parametrize(("entry", "verdict"), [("0.99", "proved"), (1, "proved"), ("1.01", "refuted")])
def test_the_trap_begins_where_the_better_margin_exceeds_one(entry, verdict):
    problem = ContextualBandit([[[0, 0], [2, entry]], [[0, 0], [0, 1]]], [[0, 2], [2, 0]])
    assert pgproof.converges(problem).verdict == verdict


def test_the_step_bound_is_the_mean_of_the_contexts_bounds():
    problem = ContextualBandit([[[1, 0], [0, 0]], [[0, 2], [0, 0]]], [[1, 0], [3, 0]], ["3/4", "1/4"])
    assert pgproof.converges(problem).values["max_step"] == 16 / (Fraction(3, 4) + Fraction(3 * 4, 4))
    result = pgproof.converges(problem, step=5)
    assert (result.values["cause"], result.established[0].verdict) == ("large step", "proved")


def test_a_context_without_mass_matters_only_to_least_squares_npg():
    problem = ContextualBandit([[[1], [0]], [[1], [0]]], [[1, 0], [-5, 0]], [1, 0])
    assert [pgproof.converges(problem, method=m).verdict for m in METHODS] == ["proved", "refuted", "proved"]


def test_copies_are_averaged_with_their_reference_weights():
    """The copies a3 and a4 are worse than a2 on average only if a4 has the greater weight."""
    features, rewards = [[-3], [0], [-1], [-1]], [4, 2, 3, 0]
    assert pgproof.converges(Bandit(features, rewards, reference=[1, 1, 3, 1])).verdict == "proved"
    assert pgproof.converges(Bandit(features, rewards, reference=[1, 1, 1, 3])).values["stuck_on"] == 1
    assert "same order" not in pgproof.converges(Bandit(features, rewards)).statement


def test_the_gap_bound_of_an_unattainable_optimum_accounts_for_the_reference():
    bandit = Bandit([[0], [1], [-1]], [1, 0, 0], reference=[1000, 1, 1])
    assert 0 < pgproof.converges(bandit).values["least_gap"] <= Fraction(2, 1002)


@pytest.mark.parametrize("method", METHODS)
def test_aliased_states_conflict_only_if_every_optimal_policy_visits_both(method):
    def build_mdp(first_reward):
        return MDP(
            [[[1, 0], [0, 1]], [[0, 1], [0, 1]]],
            [[first_reward, 0], [2, 0]],
            "1/2",
            [1, 0],
            features=[[[1], [0]]] * 2,
        )

    values = pgproof.converges(build_mdp(0), method=method).values
    assert (values["optimal"], values["responsible"]) == ([[0, 1], [1, 0]], [[0, 0], [1, 1]])
    assert "least_gap" not in pgproof.converges(build_mdp(1), method=method).values


@pytest.mark.parametrize("method", METHODS)
def test_one_hot_features_converge_as_the_tabular_method_does(method):
    arrays = pgproof.load("two-state").to_numpy()
    mdp = MDP(arrays.transitions, arrays.rewards, "9/10", features=np.eye(4).reshape(2, 2, 4))
    assert "L21" in pgproof.converges(mdp, method=method, step="any").relies_on
    assert pgproof.converges(Bandit(np.eye(3), [1, 2, 3]), method=method, step=100).verdict == "proved"


def test_fisher_steps_below_the_bound_ascend():
    bandit = pgproof.load("example5")
    max_step = pgproof.converges(bandit, method="kakade").values["max_step"]
    X, r = np.array(bandit.features, dtype=float), np.array(bandit.rewards, dtype=float)

    def compute_policy(theta):
        return np.exp(X @ theta) / np.exp(X @ theta).sum()

    for theta in np.random.default_rng(0).normal(size=(200, 2)) * 3:
        policy = compute_policy(theta)
        covariance = X.T @ (np.diag(policy) - np.outer(policy, policy))
        successor = theta + float(max_step) * np.linalg.solve(covariance @ X, covariance @ r)
        assert compute_policy(successor) @ r > policy @ r
    assert pgproof.converges(bandit, method="kakade", step=max_step / 2).verdict == "proved"
    assert pgproof.converges(bandit, method="kakade", step=1).values["cause"] == "large step"


@pytest.mark.parametrize("max_vertices", [0, 1024], ids=["box", "hull"])
def test_a_value_set_bounds_the_action_values_of_random_policies(monkeypatch, max_vertices):
    monkeypatch.setattr(value_sets, "MAX_VERTICES", max_vertices)
    rng = np.random.default_rng(0)
    for mdp in (FAMILIES["mdp"](rng) for _ in range(10)):
        weights = rng.integers(-2, 3, (5, len(mdp.r)))
        functions = fmpq_mat(weights.tolist()) * value_sets.build_action_value_map(mdp)
        minima = np.array(list(map(float, value_sets.ValueSet(mdp, mdp.of_state).minimize_rows(functions))))
        action_values = (
            ReferenceModel.from_problem(mdp).evaluate_policy(rng.normal(size=(50, mdp.d))).action_values
        )
        assert (action_values @ weights.T >= minima - 1e-9).all()


@pytest.mark.parametrize(("method", "expected"), [("pg", None), ("npg", "refuted"), ("kakade", "proved")])
def test_only_a_verdict_on_all_starts_decides_one_start(method, expected):
    problem = pgproof.load("two-context-trap")
    claim = ConvergesClaim(method=method, theta=(LogSum(problem.gamma),) * 2)
    theorem = find_uniform_verdict(problem, claim)
    assert (theorem and theorem.verdict) == expected
    assert theorem is None or (theorem.claim == claim and "start" not in theorem.values)


def test_the_fit_and_the_order_of_a_contextual_bandit():
    X, r = np.array([[[1, 0], [0, 2]], [[1, 1], [3, 0]]]), np.array([[1, 0], [2, 5]])
    weights = np.linalg.lstsq(X.reshape(4, 2), r.ravel())[0]
    projection = pgproof.projection(ContextualBandit(X, r)).values["projection"]
    assert np.array(projection, dtype=float) == pytest.approx(X @ weights)
    w = np.array(pgproof.condition(ContextualBandit(X, r), "order").values["w"], dtype=float)
    assert ((X @ w).argsort() == r.argsort()).all()
    conflict = pgproof.condition(ContextualBandit([[[1], [0]], [[1], [0]]], [[1, 0], [0, 1]]), "order")
    assert (conflict.verdict, conflict.values["actions"]) == ("refuted", [[0, 0], [0, 1], [1, 0], [1, 1]])


def test_claims_with_no_meaning_on_several_states_are_bad_input():
    with pytest.raises(pgproof.InputError, match="only for a bandit"):
        pgproof.condition("two-context-trap", "feature")
    with pytest.raises(pgproof.InputError, match="a bandit or a contextual bandit"):
        pgproof.projection(FAMILIES["mdp"](np.random.default_rng(0)))
