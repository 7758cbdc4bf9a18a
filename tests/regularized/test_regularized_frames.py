"""Covers by bounds on the objective (F47 to F49), against a float implementation."""

from itertools import product

import numpy as np
import pytest
from flint import arb, arb_mat
from scipy.integrate import quad
from support import assert_fails_first_on, assert_fails_only_on, edit_certificate

import pgproof
from benchmarks.reference_model import ReferenceModel
from pgproof.core.lemmas.stationary.objective_cover import Cell, _bound_by_diagonal, _bound_parabola
from pgproof.core.lemmas.stationary.state_bounds import StateBounds
from pgproof.core.numerics.balls import use_precision


def to_floats(matrix):
    return np.array(matrix.tolist(), dtype=float)


@pytest.mark.parametrize("seed", range(24))
def test_each_bound_holds_on_its_cell(seed):
    rng = np.random.default_rng(seed)
    action_count = 2 + seed % 5
    logits, slopes = rng.normal(size=(action_count, 1)), rng.normal(size=(action_count, 2))
    scores = rng.normal(size=action_count) * [0.3, 1, 5][seed % 3]
    center, radii = rng.normal(size=2), rng.random(2) * [0.05, 0.5, 1, 3][seed % 4]

    def compute_term(y):
        log_policy = logits[:, 0] + slopes @ y
        log_policy -= np.logaddexp.reduce(log_policy)
        return np.exp(log_policy) @ (scores - log_policy)

    with use_precision(128):
        state = StateBounds(arb_mat(logits.tolist()), arb_mat(slopes.tolist()), list(map(arb, scores)))
        columns = Cell(tuple(center), tuple(radii), False).to_columns()
        on_box, on_cone = float(state.bound_on_box(*columns)), float(state.bound_on_cone(*columns))
        quadratic = state.bound_by_quadratic(*columns)
    gradient, curvature = to_floats(quadratic.gradient)[0], to_floats(quadratic.curvature)
    for v in radii * np.array(list(product(np.linspace(-1, 1, 9), repeat=2))):
        term = compute_term(center + v) - 1e-9
        assert term <= min(on_box, float(quadratic.value) + gradient @ v + v @ curvature @ v)
        assert all(compute_term(t * (center + v)) - 1e-9 <= on_cone for t in (1, 1.5, 4, 100))


@pytest.mark.parametrize("radius", [0.1, 1, 4])
def test_the_quadratic_bound_holds_for_skewed_policies(radius):
    """With two actions each term of F48 is nearly attained for some of these policies and advantages."""
    offsets = np.linspace(-radius, radius, 41)
    for logit, score in product([-6, -2, -0.5, 0, 1, 4], [-30, -4, 0, 4, 30]):
        with use_precision(128):
            state = StateBounds(arb_mat([[logit], [0]]), arb_mat([[1], [0]]), [arb(score), arb(0)])
            bound = state.bound_by_quadratic(*Cell((0.0,), (radius,), False).to_columns())
        p = 1 / (1 + np.exp(-logit - offsets))
        terms = p * (score - np.log(p)) - (1 - p) * np.log1p(-p)
        coefficients = [float(x) for x in (bound.curvature[0, 0], bound.gradient[0, 0], bound.value)]
        assert all(terms <= np.polyval(coefficients, offsets) + 1e-9)


@pytest.mark.parametrize("scale", [0.1, 1, 10])
def test_the_curvature_has_every_term_of_the_lemma(scale):
    """Some terms of F48 are too slack to show in the objective, so its formula is evaluated by quadrature."""
    policy, x, scores = np.array([0.5, 0.3, 0.2]), np.array([1, -2, 0.5]), scale * np.array([-2, 0.5, 3])
    f = np.vectorize(lambda u: quad(lambda t: (1 - t) * np.exp(t * u), 0, 1)[0])
    k = np.vectorize(lambda u: quad(lambda t: t * np.exp(t * u), 0, 1)[0])
    psi, A = (y - policy @ y for y in (x, scores - np.log(policy)))
    U = abs(psi)
    C = np.log(policy @ (np.exp(U) - U))
    B = A - k(-U - C) / f(-U - C)
    q = np.max([f(-U - C) * B, B / 2, f(U) * (A - 1)], axis=0)
    m = 2 * abs(policy @ (q * psi)) + C * max(policy @ q, 0)
    with use_precision(128):
        logits, slopes = (arb_mat(3, 1, y.tolist()) for y in (np.log(policy), x))
        state = StateBounds(logits, slopes, list(map(arb, scores)))
        curvature = state.bound_by_quadratic(*Cell((0.0,), (1.0,), False).to_columns()).curvature
    assert float(curvature[0, 0]) == pytest.approx(policy @ ((q + m * f(U)) * psi**2), rel=1e-4)


@pytest.mark.parametrize(("slope", "curvature"), list(product([-3, 0, 1, 8], [-4, -1, 0, 2])))
def test_the_bound_on_a_parabola_is_its_maximum(slope, curvature):
    expected = np.polyval([curvature, slope, 0], np.linspace(-2, 2, 33)).max()
    assert float(_bound_parabola(arb(slope), arb(curvature), 2.0)) == pytest.approx(expected)


def test_the_diagonal_bound_adds_absolute_off_diagonal_entries():
    assert _bound_by_diagonal(arb_mat([[-3, -2, 1], [-2, -1, 0], [1, 0, 5]])) == [0, 1, 6]


@pytest.mark.parametrize("shape", [(1, 45, 2), (12, 6, 3)])
def test_the_maximum_is_proved_beyond_the_size_of_a_cover(shape):
    rng = np.random.default_rng(0)
    features, rewards, weights = rng.normal(size=shape), rng.random(shape[:2]), 1 + rng.random(shape[:2])
    problem = pgproof.ContextualBandit(features, rewards, reference=weights)
    result = pgproof.optimum(problem, regularize="1/2")
    assert "F49" in result.relies_on
    assert "stationary_points" not in result.values
    reference = ReferenceModel.from_problem(problem, regularize=0.5)
    maxima = map(reference.find_local_maximum, rng.normal(0, 3, (4, shape[2])))
    best = max(map(reference.compute_objective, maxima))
    assert float(result.values["objective"]) == pytest.approx(best, abs=1e-8)


@pytest.fixture(scope="module")
def certificate():
    bandit = pgproof.Bandit([[1, 0], [0, 1], [-1, -1], [1, 1]], [1, 0, "1/2", 0])
    certificate = pgproof.optimum(bandit, regularize="1/2").certificate
    frame = {"axes": [["1/8", "0"], ["0", "1/8"]], "doublings": 8}
    return edit_certificate(certificate, {"witness.argument": "frame", "witness.frame": frame})


def test_a_frame_gives_the_maximum_of_a_cover(certificate):
    result = pgproof.check(certificate)
    assert result.values["objective"] == pgproof.optimum(result.problem, regularize="1/2").values["objective"]


@pytest.mark.parametrize(
    ("condition", "changes"),
    [
        ("frame.axes", {"witness.frame.axes.1": ["1/8", "0"]}),
        ("frame.complete", {"witness.frame.doublings": 0}),
    ],
)
def test_a_condition_fails_first(certificate, condition, changes):
    assert_fails_first_on(condition, edit_certificate(certificate, changes))


def test_the_objective_must_be_concave_on_the_cube(certificate):
    changes = {"witness.frame.axes": [["8", "0"], ["0", "8"]]}
    assert_fails_only_on("frame.cube", edit_certificate(certificate, changes))


def test_a_local_maximum_is_rejected():
    bandit = pgproof.Bandit([[2], [0], [-1]], [2, 0, "21/10"])
    certificate = pgproof.optimum(bandit, regularize="1/2").certificate
    best, second, minimum = certificate["witness"]["points"]
    certificate["witness"] |= {"argument": "frame", "frame": {"axes": [["1/64"]], "doublings": 14}}
    assert pgproof.check(edit_certificate(certificate, {"witness.points": [best]})).verdict == "proved"
    assert_fails_only_on("frame.complete", edit_certificate(certificate, {"witness.points": [second]}))
    assert_fails_first_on("frame.cube", edit_certificate(certificate, {"witness.points": [minimum]}))


def test_a_positive_discount_is_rejected(certificate):
    problem = pgproof.check(certificate).problem
    mdp = pgproof.MDP([[[1]] * 4], [problem.rewards], "1/2", features=[problem.features])
    assert_fails_only_on("frame.discount", certificate | {"problem": mdp.as_dict()})


def test_a_bandit_with_too_many_pairs_is_undecided_with_the_limit():
    bandit = pgproof.Bandit([[a] for a in range(2001)], [0] * 2001)
    assert "maximum of 2,000,000" in pgproof.optimum(bandit, regularize=1).statement
