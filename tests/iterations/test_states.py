from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest
from flint import arb, fmpq
from scipy.optimize import minimize_scalar
from textbook_mdp import TabularReferenceModel, build_reference_model, generate_random_mdp

import pgproof
from pgproof.core.lemmas.runs.tabular_jacobian_bounds import bound_gradient_expansion, bound_kakade_expansion
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.numerics.taylor import TAYLOR
from pgproof.problems.claim_options import parse_claim
from pgproof.provers import iterations
from pgproof.provers.iterations.optima import OptimumSearch
from pgproof.provers.iterations.states import certify_mdp_run
from pgproof.provers.runs.claims import prove_state
from pgproof.results import Result

BANDIT = pgproof.MDP([[[1], [1]]], [[1, 0]], 0)
UNREACHABLE = pgproof.MDP([[[1, 0], [1, 0]], [[1, 0], [0, 1]]], [[1, 0], [5, 0]], "1/2", [1, 0])


def flatten_policy(result):
    return [float(result.values["policy"][s][a]) for s, a in result.problem.pairs]


@pytest.mark.parametrize("regularize", [0, 1])
@pytest.mark.parametrize(
    "method", [{}, {"method": "kakade"}, {"method": "morimura"}, {"method": "sigma", "sigma": 2}], ids=str
)
def test_states_agree_with_the_literal_formula(method, regularize):
    for mdp in (generate_random_mdp(3), generate_random_mdp(4, 2, 3, ties=True), UNREACHABLE):
        result = pgproof.state(mdp, step="1/5", steps=15, regularize=regularize, **method)
        reference = build_reference_model(result)
        theta = reference.advance_run(15, "1/5")
        assert flatten_policy(result) == pytest.approx(reference.compute_policy(theta), abs=1e-8)
        assert float(result.values["gap"]) == pytest.approx(reference.compute_gap(theta), abs=1e-8)


@pytest.mark.parametrize(
    "options", [{}, {"regularize": "1/2"}, {"method": "sigma", "sigma": "-1/2"}], ids=str
)
def test_flows_agree_with_the_literal_formula(options):
    mdp, time = generate_random_mdp(5, 2, 2), "1/100" if "sigma" in options else "20"
    claim = parse_claim(mdp, {"kind": "state", "time": time, **options})
    result = Result.from_theorem(iterations.prove_claim(mdp, claim))
    reference = build_reference_model(result)
    assert flatten_policy(result) == pytest.approx(
        reference.compute_policy(reference.advance_run(result.claim.until, None)), abs=1e-8
    )


@pytest.mark.parametrize("options", [{}, {"regularize": 1}, {"method": "kakade"}], ids=str)
def test_reaches_finds_the_first_step_below_the_gap(options):
    result = pgproof.reaches(generate_random_mdp(6), "1/50", step=2, **options)
    reference = build_reference_model(result)
    before = reference.advance_run(result.values["steps"] - 1, 2)
    assert (
        reference.compute_gap(before) >= 1 / 50 > reference.compute_gap(reference.advance_run(1, 2, before))
    )


def test_a_run_that_diverges_still_reaches_a_gap_before_it_does():
    options = {"method": "sigma", "sigma": "1/2", "step": "1/2"}
    result = pgproof.reaches(BANDIT, "1e-4", **options)
    reference = build_reference_model(result)
    before = reference.advance_run(result.values["steps"] - 1, "1/2")
    assert (
        reference.compute_gap(before) >= 1e-4 > reference.compute_gap(reference.advance_run(1, "1/2", before))
    )
    assert "logits diverge" in pgproof.state(BANDIT, steps=100, **options).statement


def test_a_regularised_vanilla_gap_of_hundreds_of_digits_falls_at_the_linearised_rate():
    # Near the optimum a step multiplies the logit's error by 1 − 2p(1 − p).
    p = 1 / (1 + np.exp(-1))
    early, late = (pgproof.state(BANDIT, step=1, regularize=1, steps=n).values["gap"] for n in (500, 501))
    assert late.upper < 1e-200
    assert float(late.lower / early.lower) == pytest.approx((1 - 2 * p * (1 - p)) ** 2, rel=1e-10)


def test_a_trillion_kakade_steps_on_a_bandit_have_their_closed_form():
    values = pgproof.state(BANDIT, method="kakade", step="1/2", steps=10**12).values
    assert -(10**12) // 2 in values["log_gap"]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "kakade", "step": 2},
        {"method": "kakade", "step": "3/2", "regularize": 1},
        {"method": "sigma", "sigma": 2, "step": "1/2", "regularize": 1},
    ],
    ids=str,
)
def test_a_state_from_the_tail_agrees_with_taking_every_step(options):
    for mdp in (generate_random_mdp(7, 3, 2, point_start=True), UNREACHABLE):
        short = pgproof.state(mdp, steps=300, start=[["1/3", "2/3"]] * mdp.S, **options)
        certify_path = partial(certify_mdp_run, OptimumSearch(mdp, short.claim))
        long = Result.from_theorem(prove_state(mdp, short.claim, certify_path))
        assert short.witness["rule"] == "mdp-tail"
        assert float(short.values["gap"].lower / long.values["gap"].lower) == pytest.approx(1, rel=1e-11)
        assert flatten_policy(short) == pytest.approx(flatten_policy(long), abs=1e-12)


@pytest.mark.parametrize(("method", "steps"), [("pg", 10**12), ("kakade", 10**12), ("kakade", 1)])
def test_a_converged_run_has_the_optimal_policy_and_a_negligible_gap(method, steps):
    values = pgproof.state(BANDIT, method=method, step=1, regularize=1, steps=steps).values
    assert float(values["policy"][0][0]) == pytest.approx(1 / (1 + np.exp(-1)), abs=1e-12)
    assert values["gap"].upper * 10**999 <= 1


def test_steps_of_one_over_lambda_double_the_digits_of_the_gap():
    logs = [
        float(pgproof.state("two-state", method="morimura", step=1, regularize=1, steps=n).values["log_gap"])
        for n in (10, 11)
    ]
    assert logs[1] / logs[0] == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("weight", [0.25, 4])
def test_for_small_sigma_the_gap_is_measured_from_a_maximum_that_may_be_on_the_boundary(weight):
    def compute_reward(p):
        return p - weight * (p * p + (1 - p) ** 2) / 2

    best = max(compute_reward(1), -minimize_scalar(lambda p: -compute_reward(p), bounds=(0, 1)).fun)
    result = pgproof.state(BANDIT, method="sigma", sigma=0, step=1, steps=0, regularize=weight)
    assert float(result.values["gap"]) == pytest.approx(best - compute_reward(0.5), abs=1e-9)


@pytest.mark.parametrize("regularize", [0, 2])
@pytest.mark.parametrize("seed", range(6))
def test_the_bounds_on_the_jacobians_hold(seed, regularize, monkeypatch):
    if seed % 2:
        monkeypatch.setattr("pgproof.core.lemmas.runs.tabular_jacobian_bounds.MAX_DENSE_STATES", 0)
    mdp = generate_random_mdp(seed)
    theta = np.random.default_rng(seed).normal(size=9) * 1.5
    box = [arb(x, 1e-6) for x in theta]

    def build_jacobian_and_field(method):
        reference = TabularReferenceModel(mdp, method, None, regularize)
        rows = [
            (reference.compute_velocity(theta + e) - reference.compute_velocity(theta - e)) / 2e-4
            for e in np.eye(9) * 1e-4
        ]
        claim = parse_claim(mdp, {"kind": "rate", "method": method, "regularize": regularize, "step": 2})
        return np.array(rows), MDPField(mdp, claim, TAYLOR)

    hessian, field = build_jacobian_and_field("pg")
    lowest, *_, highest = np.linalg.eigvalsh(hessian)
    for step, expected in ((None, highest), (fmpq(1000), max(1000 * highest, -2 - 1000 * lowest))):
        field.claim = replace(field.claim, step=step)
        assert expected < bound_gradient_expansion(field, box)
    jacobian, field = build_jacobian_and_field("kakade")
    assert np.linalg.norm(np.eye(9) + 2 * jacobian, 2) < 1 + bound_kakade_expansion(field, box)


def test_the_bound_over_a_wide_box_is_above_those_at_its_corners_and_near_them():
    transitions = [[[0.5, 0.5, 0, 0], [0.2, 0, 0.8, 0]], [[0.3, 0.3, 0, 0.4], [0, 0.5, 0.5, 0]]]
    absorbing = [[[0, 0, 1, 0]] * 2, [[0, 0, 0, 1]] * 2]
    mdp = pgproof.MDP(transitions + absorbing, [[0, 0], [1, 0], [0, 0], [0, 0]], "0.99")
    field = MDPField(mdp, parse_claim(mdp, {"kind": "rate", "method": "kakade"}), TAYLOR)
    theta = [2, 0, 1, 0]
    corners = [
        bound_kakade_expansion(field, [arb(x + d) for x, d in zip(theta, offsets)] + [arb(0)] * 4)
        for offsets in product((-0.002, 0.002), repeat=4)
    ]
    bound = bound_kakade_expansion(field, [arb(x, 0.002) for x in theta] + [arb(0)] * 4)
    assert max(corners) < bound < 1.5 * max(corners)


def test_linear_natural_steps_give_the_logarithm_of_a_tiny_gap():
    # The logit error is 2^−n, and the gap is p(1 − p)/2 times its square.
    p, steps = 1 / (1 + np.exp(-1)), 10**6
    values = pgproof.state(BANDIT, method="kakade", step="1/2", regularize=1, steps=steps).values
    assert float(values["log_gap"]) == pytest.approx(np.log(p * (1 - p) / 2) - steps * np.log(4), abs=1e-8)
