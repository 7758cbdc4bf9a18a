"""Each condition of the rules on finite limits and stationary points rejects a certificate."""

from functools import cache
from unittest import mock

import pytest
from support import assert_fails_first_on, assert_fails_only_on, edit_certificate

import pgproof
from pgproof.core.lemmas.stationary import cover, pair_form, uniqueness
from pgproof.core.lemmas.stationary.preconditioner import Preconditioner

SYMMETRIC = pgproof.Bandit([[1], [0], [-1]], [1, 0, 1])
CHAIN = pgproof.MDP([[[1], [1]]], [[1, 0]], "1/2", features=[[[1], [0]]])
PROOFS = {
    "one point": lambda: pgproof.converges("example1", regularize=1),
    "three points": lambda: pgproof.optimum("example2", regularize="1/2"),
    "realizable": lambda: pgproof.optimum("proposition", regularize="1/2"),
    "circuits": lambda: pgproof.optimum("example1", regularize=100),
    "chain": lambda: pgproof.optimum(CHAIN, regularize=1),
    "tabular": lambda: pgproof.optimum("two-state", regularize=1),
    "symmetric": lambda: pgproof.converges(SYMMETRIC, regularize="1/10", almost_all=True),
    "minimum": lambda: pgproof.converges(SYMMETRIC, regularize="1/10"),
    "origin": lambda: pgproof.converges(SYMMETRIC, regularize="1/10", start=0),
    "unstable": lambda: pgproof.converges("example1", regularize=1, step=4),
    "trap": lambda: pgproof.converges("example2", regularize="1/2"),
    "optimal run": lambda: pgproof.converges("example2", regularize="1/2", start=0),
    "trapped run": lambda: pgproof.converges("example2", regularize="1/2", start=[0, 3]),
}


@cache
def get_certificate(name):
    return PROOFS[name]().certificate


@pytest.mark.parametrize(
    ("condition", "name", "changes"),
    [
        ("cube.contracts", "realizable", {"witness.points.0.radius": "0"}),
        ("unique.realizable", "three points", {"witness.argument": "realizable"}),
        ("unique.advantages", "three points", {"witness.argument": "circuits"}),
        ("aggregation.rows", "circuits", {"witness.argument": "aggregation", "witness.fit": ["0", "0"]}),
        ("near.discount", "chain", {"witness.argument": "near-optimum"}),
        ("near.gap", "three points", {"witness.argument": "near-optimum"}),
        ("convergence.complete", "one point", {"witness.argument": "pruned-cover"}),
        ("convergence.kind", "one point", {"claim.kind": "rate"}),
        ("unstable.maxima", "unstable", {"claim.method": "kakade"}),
        ("rule.almost-all", "trap", {"claim.almost_all": True, "witness.time": "flow"}),
        ("npg.exact-fit", "one point", {"claim.method": "npg"}),
        ("convergence.step", "one point", {"claim.step": "1"}),
        ("convergence.step", "one point", {"claim.step": "any"}),
        ("convergence.step", "one point", {"claim.step": "1/2", "claim.method": "kakade"}),
        ("convergence.points", "symmetric", {"claim.almost_all": False}),
        ("convergence.points", "symmetric", {"witness.symmetries": []}),
        ("unstable.start", "unstable", {"claim.start": ["0", "0"]}),
        ("unstable.maxima", "unstable", {"claim.step": "1/10"}),
        ("fixed.start", "trap", {"claim.start": ["0", "0"]}),
        ("fixed.gap", "trap", {"witness.better": ["9", "0"]}),
        ("rule.almost-all", "minimum", {"claim.almost_all": True}),
        ("origin.stationary", "origin", {"claim.start": ["1/100"]}),
        ("origin.stationary", "origin", {"problem.rewards.0": "1001/1000"}),
        ("limit.contracts", "trap", {"witness.ball.radius": "0"}),
        ("limit.entry", "optimal run", {"witness.path": []}),
        ("limit.gap", "trapped run", {"witness.better": ["9", "0"]}),
    ],
)
def test_condition_fails_alone(condition, name, changes):
    assert_fails_only_on(condition, edit_certificate(get_certificate(name), changes))


@pytest.mark.parametrize(
    ("condition", "name", "module", "limit"),
    [
        ("pairs.size", "one point", pair_form, "MAX_PAIR_ENTRIES"),
        ("cover.size", "three points", cover, "MAX_BASES"),
        ("circuits.size", "circuits", uniqueness, "MAX_CIRCUITS"),
    ],
)
def test_size_is_limited(condition, name, module, limit):
    certificate = get_certificate(name)
    with mock.patch.object(module, limit, 0):
        assert_fails_only_on(condition, certificate)


@pytest.mark.parametrize("missing", range(3))
def test_cover_needs_every_stationary_point(missing):
    certificate = get_certificate("three points")
    points = [point for k, point in enumerate(certificate["witness"]["points"]) if k != missing]
    assert_fails_only_on("cover.complete", edit_certificate(certificate, {"witness.points": points}))


def test_pruned_cover_needs_only_the_global_maximum():
    certificate = edit_certificate(get_certificate("three points"), {"witness.argument": "pruned-cover"})
    best, *others = certificate["witness"]["points"]
    assert (
        "stationary_points"
        not in pgproof.check(edit_certificate(certificate, {"witness.points": [best]})).values
    )
    assert_fails_only_on("cover.complete", edit_certificate(certificate, {"witness.points": others}))


def test_point_cannot_be_listed_twice():
    certificate = get_certificate("realizable")
    assert_fails_only_on(
        "landscape.distinct",
        edit_certificate(certificate, {"witness.points": certificate["witness"]["points"] * 2}),
    )


def test_uncertain_inertia_is_rejected():
    certificate = get_certificate("realizable")
    with mock.patch.object(Preconditioner, "classify_hessian", return_value=None):
        assert_fails_only_on("cube.inertia", certificate)


def test_lower_maximum_is_not_an_optimal_limit():
    landscape = get_certificate("optimal run")["witness"]["landscape"]
    changes = {"witness.landscape": landscape, "claim.verdict": "proved"}
    assert_fails_only_on("limit.optimal", edit_certificate(get_certificate("trapped run"), changes))


def test_symmetry_must_preserve_the_problem_and_the_features():
    certificate = get_certificate("symmetric")
    symmetries = certificate["witness"]["symmetries"]
    for permutation in ([1, 0, 2], [0, 1, 0]):
        changes = {"witness.symmetries": [permutation]}
        assert_fails_first_on("symmetry.problem", edit_certificate(certificate, changes))
    unequal = pgproof.optimum(pgproof.Bandit([[1], [0], [-1]], [1, 0, 2]), regularize="1/10").certificate
    assert_fails_only_on("symmetry.problem", edit_certificate(unequal, {"witness.symmetries": symmetries}))
    asymmetric = pgproof.optimum(pgproof.Bandit([[2], [0], [-1]], [1, 0, 1]), regularize="1/10").certificate
    assert_fails_only_on(
        "symmetry.features", edit_certificate(asymmetric, {"witness.symmetries": symmetries})
    )


@pytest.mark.parametrize(
    ("condition", "name", "changes"),
    [
        ("basis.rank", "one point", {"witness.basis": [["1", "0"], ["2", "0"]]}),
        ("basis.rank", "one point", {"witness.basis": [["1", "0"]]}),
        ("landscape.regularized", "one point", {"claim.regularize": "0"}),
        ("landscape.regularized", "tabular", {"claim.regularize": "0"}),
    ],
)
def test_precondition_of_the_other_tests_is_checked(condition, name, changes):
    assert_fails_first_on(condition, edit_certificate(get_certificate(name), changes))


def test_a_constant_policy_needs_a_regularizer_too():
    certificate = pgproof.optimum(pgproof.Bandit([[1], [1]], [1, 1]), regularize=1).certificate
    assert_fails_only_on("landscape.regularized", edit_certificate(certificate, {"claim.regularize": "0"}))


def test_single_circuit_is_enumerated():
    """The kernel has dimension 1, so its circuit has no zeros. The maxima are near θ = 0.01 and θ = 25."""
    bandit = pgproof.ContextualBandit([[[1], [0]], [["1/50"], [0]]], [[0, 0], ["1/2", 0]])
    certificate = pgproof.optimum(bandit, regularize=1).certificate
    changes = {"witness.argument": "circuits", "witness.points": certificate["witness"]["points"][1:2]}
    assert_fails_only_on("unique.advantages", edit_certificate(certificate, changes))
