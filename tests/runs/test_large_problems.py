"""PG on problems that take the vectorized search, and the values and frequencies that a witness supplies."""

from itertools import product

import numpy as np
import pytest
from flint import arb, arb_mat, arb_poly
from support import edit_certificate
from textbook_features import generate_feature_problem

import pgproof
from benchmarks.reference_model import ReferenceModel
from pgproof.core.lemmas.runs.supplied_evaluation import SuppliedField, bound_coupling_by_response
from pgproof.core.lemmas.runs.supplied_features import SuppliedFeatureField
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.eigenvalues import bound_scaled_norm
from pgproof.core.numerics.taylor import Taylor, enclose_range
from pgproof.problems.claim_options import parse_claim
from pgproof.provers.runs.rule import prove_claim
from pgproof.solvers.integrator.feature_gradient import FeatureGradient


def generate_arrays(seed, state_count, action_count=2):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(4, np.ones(state_count) / state_count, (state_count, action_count))
    return counts / 4, rng.integers(0, 9, (state_count, action_count)) / 8


def build_mdp_and_textbook(regularize):
    """The last state is unreachable, and the reference model represents the policy by one-hot features."""
    transitions, rewards = generate_arrays(0, 20)
    transitions = np.pad(transitions, ((0, 1), (0, 0), (0, 1)))
    transitions[-1, :, 0] = 1
    arguments = transitions, np.vstack([rewards, [0, 1]]), "3/4", [0.125] * 8 + [0] * 13
    one_hot = pgproof.MDP(*arguments, features=np.eye(42).reshape(21, 2, 42))
    return pgproof.MDP(*arguments), ReferenceModel.from_problem(one_hot, "pg", regularize)


@pytest.fixture
def force_supplied_evaluation(monkeypatch):
    monkeypatch.setattr("pgproof.solvers.integrator.batch_evaluation.MAX_PRODUCTS_PER_PAIR", 0)


@pytest.mark.usefixtures("force_supplied_evaluation")
@pytest.mark.parametrize(
    ("regularize", "horizon"), [(0, {"step": 2, "steps": 100}), ("1/2", {"time": 40})], ids=str
)
def test_a_supplied_evaluation_gives_the_textbook_state(regularize, horizon):
    mdp, textbook = build_mdp_and_textbook(regularize)
    result = pgproof.state(mdp, regularize=regularize, digits=8, **horizon)
    expected = textbook.compute_policy(textbook.compute_theta(np.zeros(42), **horizon))
    assert {"F61", "F62"} <= set(result.relies_on)
    assert np.array(result.values["policy"], float).ravel() == pytest.approx(expected, abs=1e-8)


@pytest.mark.usefixtures("force_supplied_evaluation")
def test_reaches_bounds_the_gap_from_supplied_frequencies():
    mdp, textbook = build_mdp_and_textbook(0)
    threshold = textbook.compute_gap(textbook.compute_theta(np.zeros(42), step=2, steps=40)) + 1e-9
    assert pgproof.reaches(mdp, threshold, step=2).values["steps"] == 40


@pytest.mark.usefixtures("force_supplied_evaluation")
def test_a_wrong_evaluation_is_rejected():
    certificate = pgproof.state(build_mdp_and_textbook(0)[0], time=5, digits=6).certificate
    rows = certificate["witness"]["path"][0]["evaluation"]
    for change in ({"0.0": "0"}, {"20.0": "0"}, {"39.1": "0"}, {"3": rows[3][1:]}, {"3.0": "1/2"}):
        with pytest.raises(pgproof.Rejected):
            pgproof.check(
                edit_certificate(
                    certificate, {f"witness.path.0.evaluation.{k}": x for k, x in change.items()}
                )
            )
    for change in ({"witness.path.0.evaluation": rows[1:]}, {"claim.method": "kakade"}):
        with pytest.raises(pgproof.Rejected, match="evaluation"):
            pgproof.check(edit_certificate(certificate, change))


@pytest.mark.usefixtures("force_supplied_evaluation")
@pytest.mark.parametrize(
    ("regularize", "horizon"), [(0, {"step": 1, "steps": 200}), ("1/2", {"time": 300})], ids=str
)
def test_supplied_derivatives_give_the_textbook_state_with_features(regularize, horizon):
    problem = generate_feature_problem(2, 8, 3, dimension=3, discount="3/4", has_reference=True)
    result = pgproof.state(problem, regularize=regularize, digits=8, start=0, **horizon)
    expected = ReferenceModel.from_problem(problem, "pg", regularize).compute_theta(np.zeros(3), **horizon)
    assert {"F61", "F63"} <= set(result.relies_on)
    assert np.array(result.values["theta"], float) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("basis", [None, [[2, 1], [0, 1]]])
@pytest.mark.parametrize(("regularize", "error"), [(0, 0), ("1/2", 0), ("1/2", 1e-3)])
def test_the_supplied_hessian_encloses_finite_differences(regularize, error, basis):
    problem, theta = (
        generate_feature_problem(3, 3, 3, discount="3/4", has_reference=True),
        np.array([0.5, -0.25]),
    )
    reference = ReferenceModel.from_problem(problem, "pg", regularize)
    shifts = 1e-5 * np.eye(2)
    expected = (
        np.array(
            [reference.compute_velocity(theta + x) - reference.compute_velocity(theta - x) for x in shifts]
        )
        / 2e-5
    )
    expected = expected if basis is None else np.linalg.solve(basis, expected @ basis)
    claim = parse_claim(problem, {"kind": "rate", "regularize": regularize})
    with use_precision(128):
        search = FeatureGradient(problem, claim)
        search.supplies_evaluation = True
        rows = search.compute_velocity(np.array([[arb(x)] for x in theta]))[2:, 0]
        noise = error * np.random.default_rng(0).normal(size=len(rows))
        field = SuppliedFeatureField(problem, claim, [Taylor(arb_poly([x]), 2) for x in rows + noise])
        hessian = field.enclose_hessian([Taylor(arb_poly([x]), 2) for x in theta], basis and arb_mat(basis))
        for ball, x in zip(hessian.entries(), expected.flat, strict=True):
            assert ball.overlaps(arb(x, 1e-7))
            assert ball.rad() < 1e-9 + 1000 * error


@pytest.mark.parametrize("initial", [None, [1, 0, 0, 0], [0.5, 0.5, 0, 0]])
@pytest.mark.parametrize("error", [1e-6, 1e-2, 1])
def test_residuals_enclose_values_and_frequencies(initial, error):
    mdp, rng = pgproof.MDP(*generate_arrays(1, 4), "9/10", initial), np.random.default_rng(0)
    expected = np.array(mdp.values() + mdp.state_frequencies(), float)
    for offsets in (rng.normal(size=8), np.ones(8), -expected):
        with use_precision(128):
            supplied = [Taylor(arb_poly([x]), 2) for x in expected + error * offsets]
            evaluator = SuppliedField(mdp, parse_claim(mdp, {"kind": "rate"}), supplied).evaluator
            policy = [arb(0.5)] * 8
            models = evaluator.compute_values(policy) + evaluator.compute_state_frequencies(policy)
            for ball, x in zip(map(enclose_range, models), expected, strict=True):
                assert ball.overlaps(arb(x, 1e-14))
                assert ball.rad() < 200 * error


@pytest.mark.parametrize("radius", [0, 0.02, 0.1])
@pytest.mark.parametrize("seed", range(4))
def test_the_response_bounds_the_coupling_at_every_corner(seed, radius):
    (transitions, rewards), rng = generate_arrays(seed, 5), np.random.default_rng(seed)
    center, slopes, weights = rng.uniform(0.1, 0.9, 5), rng.random(5), rng.random((5, 2))
    with use_precision(128):
        evaluator = Evaluator(pgproof.MDP(transitions, rewards, "9/10"), BALLS)
        policy = [arb(x, radius + 1e-12) for p in center for x in (p, 1 - p)]
        bound = bound_coupling_by_response(
            evaluator, policy, list(map(arb, slopes)), list(map(arb, weights.flat))
        )
    norms = []
    for signs in product((-radius, radius), repeat=5):
        corner = np.column_stack([center + signs, 1 - center - signs])[:, :, None]
        response = 0.9 * transitions @ np.linalg.inv(np.eye(5) - 0.9 * (corner * transitions).sum(axis=1))
        centered = response - (corner * response).sum(axis=1, keepdims=True)
        norms.append(np.linalg.norm((weights[:, :, None] * centered * slopes).reshape(10, 5), 2))
    assert max(norms) <= float(bound.upper()) < 3 * max(norms)


@pytest.mark.parametrize("seed", range(4))
def test_the_scaled_norm_is_a_tight_upper_bound(seed):
    rng = np.random.default_rng(seed)
    left, matrix, right = rng.random(7), rng.random((7, 4)), rng.random(4) * [1, 1, 1, 0]
    with use_precision(64):
        bound = bound_scaled_norm(list(map(arb, left)), arb_mat(matrix.tolist()), list(map(arb, right)))
    expected = np.linalg.norm(left[:, None] * matrix * right, 2)
    assert expected - 1e-12 <= float(bound) < 1.01 * expected


@pytest.mark.parametrize("digits", [6, 16])
@pytest.mark.parametrize(
    ("state_count", "action_count", "regularize"), [(1, 24, 0), (8, 3, 0), (8, 3, "1/2")]
)
def test_the_vectorized_search_follows_the_textbook(state_count, action_count, regularize, digits):
    problem = generate_feature_problem(5, state_count, action_count, dimension=6, has_reference=True)
    horizon = {"step": "1/10", "steps": 150}
    claim = parse_claim(problem, {"kind": "state", "regularize": regularize, "digits": digits} | horizon)
    theta = [float(interval.lower) for interval in prove_claim(problem, claim).values["theta"]]
    expected = ReferenceModel.from_problem(problem, "pg", regularize).compute_theta(np.zeros(6), **horizon)
    assert np.array(theta, float) == pytest.approx(expected, abs=max(10.0**-digits, 1e-12))


@pytest.mark.parametrize(
    ("feature_scale", "discount", "step"), [(0, "0", "1"), (1, "0", "1e-400"), (1, "3/4", "1e-400")]
)
def test_a_vectorized_run_that_is_constant_in_floats_stays_at_its_start(feature_scale, discount, step):
    features = feature_scale * np.random.default_rng(0).normal(size=(20, 3, 2))
    problem = pgproof.MDP(*generate_arrays(0, 20, 3), discount, features=features)
    result = pgproof.state(problem, start=[1, 2], step=step, steps=1000, digits=4)
    assert np.array(result.values["theta"], float) == pytest.approx([1, 2], abs=1e-4)
