"""The rays of a plateau: the verdicts and the lemmas' inequalities against floats."""

from functools import cache
from itertools import product
from math import prod
from unittest import mock

import numpy as np
import pytest
from flint import fmpq, fmpq_poly
from scipy.optimize import brentq
from scipy.special import softmax
from support import assert_fails_only_on, edit_certificate

import pgproof
from benchmarks.reference_model import ReferenceModel
from pgproof.core.kernel import conditions
from pgproof.core.numerics.deadline import DeadlineExceeded, limit_time
from pgproof.core.numerics.real_roots import has_root_between
from pgproof.core.rules.plateaus import rays
from pgproof.problems.claim_options import parse_claim
from pgproof.provers.plateaus.claims import find_theorem
from pgproof.provers.plateaus.separation import SeparationNotFound, SeparationSearch

TIE_ROWS = [[-2, -1], [0, 0], [-1, 0], [0, 1]]
BANDITS = {
    "tie": (TIE_ROWS, [4, 3, 2, 1]),
    "tie-trap": (TIE_ROWS, [3.01, 3, 2, 1]),
    "mixed": ([[-2, -1], [0, 0], [2, 1], [-1, 0]], [4, 3, 2, 1]),
    "boundary": ([[-2, 1], [2, -4], [4, 4], [4, 1]], [4, 3, 2, 1]),
    "tied": ([[0, -1], [4, 3], [1, 4], [3, -2]], [2, 1, 0, 1]),
    "unseparated": ([[2, 3], [-3, 3], [0, -4], [3, -4], [1, 0]], [5, 4, 3, 2, 1]),
    "copies": ([[-2, -1], [0, 0], [2, 1], [-1, 0], [-2, -1]], [4, 3, 2, 1, 4]),
    "saddle": ([[0, -4, -3], [-2, 3, 4], [4, 2, -4], [4, 0, 2], [2, 3, 3], [2, 2, -1]], [6, 5, 4, 3, 2, 1]),
}


@cache
def decide_convergence(name, almost_all=False):
    return pgproof.converges(pgproof.Bandit(*BANDITS[name]), almost_all=almost_all)


def compute_gradient(X, r, theta):
    return ReferenceModel.from_arrays([X], [r]).compute_velocity(theta)


def run_flow(X, r, theta, log_times):
    return ReferenceModel.from_arrays([X], [r]).integrate_in_log_time(theta, log_times, tolerance=1e-10)


@pytest.mark.parametrize("name", ["tie", "mixed", "boundary", "tied", "unseparated", "copies", "saddle"])
def test_simulated_runs_converge_where_that_is_proved(name):
    result, (X, r) = decide_convergence(name, name == "saddle"), map(np.array, BANDITS[name])
    assert pgproof.check(result.certificate).verdict == "proved"
    assert ("almost every" in result.statement) == (name == "saddle")
    for start in np.random.default_rng(0).normal(size=(4, X.shape[1])):
        assert softmax(X @ run_flow(X, r, start, (0, 600))) @ (r.max() - r) < 1e-6


def test_the_sizes_of_the_rewards_decide_an_exact_tie():
    """With Δ = r₁ − r₂ and z = Δtπ₁, an equilibrium solves z(1 − z) = 2Δ(1 + 2z)²."""
    X, r = map(np.array, BANDITS["tie-trap"])
    result = decide_convergence("tie-trap")
    assert (result.verdict, result.values["stuck_on"], result.values["direction"]) == ("refuted", 1, [1, -1])
    z = brentq(lambda z: z * (1 - z) - 0.02 * (1 + 2 * z) ** 2, 0, 0.25)
    start = 20 * np.array([1, -1]) + [-np.log(1 + 2 * z), np.log((1 - z) / 2)]
    assert run_flow(X, r, start, (20, 30)) == pytest.approx(start + 10 * np.array([1, -1]), abs=1e-4)


def test_a_saddle_is_invariant_and_repels_a_nearby_run():
    (X, r), values = map(np.array, BANDITS["saddle"]), decide_convergence("saddle").values
    i, u = values["stuck_on"], np.array(values["direction"], float)
    active = np.isclose((X[i] - X) @ u, 1)
    rows = (X[i] - X)[active]
    odds = np.linalg.lstsq(rows.T, u)[0] / (r[i] - r[active])
    offset = np.linalg.lstsq(rows, -np.log(odds))[0]
    assert np.exp(300) * compute_gradient(X, r, 300 * u + offset) == pytest.approx(u)
    better_row = rows[r[active] > r[i]][0]
    assert softmax(X @ run_flow(X, r, 30 * u + offset - 0.1 * better_row, (30, 45)))[i] < 0.5


def test_the_gradient_is_bounded_below_between_unseparated_levels():
    X, r = map(np.array, BANDITS["unseparated"])
    assert len(decide_convergence("unseparated").witness["levels"][2]["separation"]) > 1
    ratios, thetas = [], np.random.default_rng(1).normal(size=(4000, 2)) * np.repeat([0.3, 3], 2000)[:, None]
    for theta, gradient in zip(thetas, compute_gradient(X, r, thetas)):
        policy = softmax(X @ theta)
        if 2 < policy @ r < 3 - 1e-9:
            ratios.append(np.linalg.norm(gradient) / (policy @ abs(r - policy @ r)))
    assert len(ratios) > 300
    assert min(ratios) > 0.1


def test_a_stationary_point_admits_no_tree():
    """The rows 1, 0, −1 with rewards 2, 0, 1 have a stationary point, and every tree must fail."""
    with pytest.raises(SeparationNotFound):
        SeparationSearch(pgproof.Bandit([[1], [0], [-1]], [2, 0, 1]), 1).find_tree()


TREE = "witness.levels.2.separation"
RAY = "witness.levels.1.rays.0"
ANY_LEAF = {"w": ["0", "0"], "offset": "0", "multipliers": []}
VALID_LEAF = {"w": ["0", "-2"], "offset": "-1", "multipliers": []}


def build_ratio_tree(ratio, multiplier):
    """Return a redundant split of the case that VALID_LEAF settles."""
    leaves = (VALID_LEAF | {"multipliers": [x]} for x in (multiplier, "0"))
    return [{"ratio": ratio, "actions": [0, 1]}, *leaves]


@pytest.mark.parametrize(
    ("condition", "name", "changes"),
    [
        ("cases.separator", "tie", {f"{TREE}.0": ANY_LEAF}),
        ("cases.complete", "tie", {TREE: []}),
        ("cases.conflict", "tie", {f"{TREE}.0": {"multipliers": []}}),
        ("cases.dependence", "unseparated", {f"{TREE}.7.multipliers.0": "1"}),
        ("cases.reward", "tie", {TREE: [{"reward": "2"}, VALID_LEAF, VALID_LEAF]}),
        ("cases.ratio", "tie", {TREE: build_ratio_tree("-1", "0")}),
        ("cases.sign", "tie", {TREE: build_ratio_tree("1", "-1/10")}),
        ("ray.weights", "boundary", {"witness.levels.2.rays.0.plateaus.0.weights": [[0, "1"], [3, "1"]]}),
        (
            "ray.better",
            "tie",
            {
                "problem.features.0": [-2.1, -1],
                "claim.almost_all": True,
                "witness.levels.1.rays": [{"reason": "saddle"}] * 2,
            },
        ),
        (
            "ray.suboptimal",
            "tie-trap",
            {
                "problem.features": [[1], [0]],
                "problem.rewards": [1, 0],
                "witness.action": 0,
                "witness.direction": [1],
            },
        ),
        (
            "ray.vertex",
            "tie-trap",
            {"problem.features": [*TIE_ROWS, [1, 1]], "problem.rewards": [3.01, 3, 2, 1, 3]},
        ),
        ("ray.empty", "tie", {"problem.rewards.0": "3.01"}),
        ("ray.saddle", "tie", {f"{RAY}.reason": "saddle", "claim.almost_all": True}),
        ("ray.null-set", "saddle", {"claim.almost_all": None}),
        (
            "ray.optimum",
            "tie",
            {"problem.features": [*TIE_ROWS, TIE_ROWS[0]], "problem.rewards": [5, 3, 2, 1, 3]},
        ),
        ("ray.equilibrium", "tie-trap", {"problem.rewards.0": "4"}),
        (
            "ray.action",
            "tie-trap",
            {
                "problem.features": [*TIE_ROWS, [-2, 0]],
                "problem.rewards": [3.01, 3, 2, 1, 3],
                "witness.action": 4,
            },
        ),
        (
            "ray.margins",
            "tie-trap",
            {"problem.features": [*TIE_ROWS, [5, 0]], "problem.rewards": [3.01, 3, 2, 1, 0]},
        ),
        ("rule.almost-all", "tie-trap", {"claim.almost_all": True}),
    ],
)
def test_each_condition_is_needed(condition, name, changes):
    assert_fails_only_on(
        condition, edit_certificate(decide_convergence(name, name == "saddle").certificate, changes)
    )


@pytest.mark.parametrize("seed", range(12))
def test_roots_are_found_exactly_in_open_intervals(seed):
    rng = np.random.default_rng(seed)
    roots = [fmpq(int(k), 4) for k in rng.integers(-8, 9, 3)]
    near_root = fmpq_poly([fmpq(-1, 3), 1]) ** 2 + fmpq(1, 10**30)
    poly = prod(fmpq_poly([-z, 1]) ** int(rng.integers(1, 4)) for z in roots) * near_root
    ends = [None, *(fmpq(k, 2) for k in range(-4, 5))]
    for lower, upper in list(product(ends, ends))[1:]:
        expected = any((lower is None or lower < z) and (upper is None or z < upper) for z in roots)
        assert has_root_between(poly, lower, upper) == expected


def test_the_root_search_checks_the_deadline():
    with limit_time(-1), pytest.raises(DeadlineExceeded):
        has_root_between(fmpq_poly([-2, 0, 1]), fmpq(0), None)


@pytest.mark.parametrize(
    ("odds", "root", "expected"),
    [
        ([[0, 1], [2, -1]], 1, 1),
        ([[0, 1], [2, -1]], 0, 0),
        ([[0, 1], [2, -1]], 2, 0),
        ([[0, 1], [2, -1]], 3, -1),
        ([[0, 1], [0, -1]], 0, 0),
        ([[0, 1], [-1, -1]], 0, -1),
        ([[0, 1], [0]], 1, 0),
        ([[0, 1], [-1]], 1, -1),
        ([[0, 1], [-1]], 0, -1),
        ([[0, -1], [1]], -9, 1),
    ],
)
def test_the_sign_of_the_least_odds_is_exact_at_the_boundary(odds, root, expected):
    assert rays._find_largest_sign(list(map(fmpq_poly, odds)), fmpq_poly([-root, 1])) == expected


@pytest.mark.parametrize("reward", [3.001, 4])
def test_a_relation_of_degree_161_agrees_with_a_grid_search(reward):
    """The direction (1, −1) has the margin 1 for each of the rows (−2 − ε, −1 − ε), (−1, 0) and (0, 1)."""
    epsilon, z = 0.0125, np.linspace(0, 1, 10**5)[1:-1]
    o = z / (1 + epsilon) / (reward - 3)
    log_relation = (
        np.log(o)
        + (1 + epsilon) * np.log((1 - z) / 2)
        - (2 + epsilon) * np.log(1 + z * (2 + epsilon) / (1 + epsilon))
    )
    changes = {"problem.features.0": [-2.0125, -1.0125], "problem.rewards.0": reward}
    certificate = edit_certificate(decide_convergence("tie-trap").certificate, changes)
    assert (log_relation.max() > 0) == (reward < 4)
    if reward < 4:
        assert pgproof.check(certificate).verdict == "refuted"
    else:
        assert_fails_only_on("ray.equilibrium", certificate)


def test_the_degree_of_the_relation_is_limited(monkeypatch):
    certificate = decide_convergence("tie-trap").certificate
    monkeypatch.setattr(rays, "MAX_DEGREE", 1)
    assert_fails_only_on("ray.degree", certificate)


@pytest.mark.parametrize(
    ("condition", "features", "rewards"),
    [
        ("ray.dependencies", [*TIE_ROWS, [1, 2]], [4, 3, 2, 1, 0]),
        (
            "ray.relation",
            [[-2, 0, -2, -2], [0, 0, 0, 0], [-2, 2, 0, 0], [-2, 0, 0, 0], [-2, -2, 0, 0], [-1, 0, -1, 0]],
            [10, 9, 8, 3, 0, 8.5],
        ),
    ],
)
def test_equilibria_that_cannot_be_enumerated_are_rejected(condition, features, rewards):
    """The prover finds each certificate while `condition` is not enforced."""
    bandit, reject = pgproof.Bandit(features, rewards), conditions.reject_condition
    with mock.patch.object(conditions, "reject_condition", lambda x: x.name == condition or reject(x)):
        theorem = find_theorem(bandit, parse_claim(bandit, {"kind": "converges"}))
    assert_fails_only_on(condition, pgproof.Result.from_theorem(theorem).certificate)
