"""Each condition of the flow rules rejects a certificate."""

from contextlib import suppress
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_fails_first_on, assert_fails_only_on, edit_certificate

import pgproof
from pgproof.core.lemmas.flows import geometry

EUCLIDEAN = {"method": "sigma", "sigma": 0}
PROOFS = {
    "state": lambda: pgproof.state("two-state", method="morimura", time=1),
    "non-Legendre state": lambda: pgproof.state("two-state", time="1/10", **EUCLIDEAN),
    "reaches": lambda: pgproof.reaches("two-state", "1/10", method="kakade", regularize=1),
    "every start": lambda: pgproof.converges("two-state", method="sigma", sigma=2),
    "kakade": lambda: pgproof.rate("two-state", method="kakade"),
    "morimura": lambda: pgproof.rate("two-state", method="morimura"),
    "power": lambda: pgproof.rate("two-state", method="sigma", sigma=2),
    "regularised": lambda: pgproof.rate("two-state", method="morimura", regularize=1),
    "boundary": lambda: pgproof.reaches("two-state", "1/10", digits=3, **EUCLIDEAN),
    "rest": lambda: pgproof.rate(pgproof.MDP([[[1], [1]]], [[1, 1]], 0), method="kakade"),
}


@pytest.fixture(scope="module")
def certificates():
    return {name: prove_claim().certificate for name, prove_claim in PROOFS.items()}


@pytest.mark.parametrize(
    ("condition", "name", "changes"),
    [
        ("flow.continuous", "every start", {"claim.step": "any"}),
        ("flow.continuous", "kakade", {"claim.step": "1"}),
        ("flow.global", "every start", {"claim.sigma": "1/2"}),
        ("stretch.cover", "non-Legendre state", {"witness.stretches": []}),
        ("reaches.before", "reaches", {"claim.gap": "1/5"}),
        ("reaches.after", "reaches", {"claim.gap": "1/20"}),
        ("rate.unregularised", "kakade", {"claim.regularize": "1"}),
        ("rate.from_time", "kakade", {"witness.from_time": "1e201"}),
        ("boundary.short", "boundary", {"claim.gap": "3/10"}),
        ("rest.stationary", "rest", {"problem.rewards.0.0": "2"}),
        ("rest.stationary", "rest", {"claim.regularize": "1", "claim.start": [["1/3", "2/3"]]}),
    ],
)
def test_a_condition_fails_alone(certificates, condition, name, changes):
    assert_fails_only_on(condition, edit_certificate(certificates[name], changes))


def test_only_a_sigma_metric_has_a_size_limit():
    kakade, morimura = (pgproof.state("two-state", method=name, time=1) for name in ("kakade", "morimura"))
    with mock.patch.object(geometry, "MAX_ENTRIES", 7):
        assert_fails_only_on("flow.size", morimura.certificate)
        assert pgproof.check(kakade.certificate).verdict == "proved"


def test_times_must_be_in_order(build_one_state_mdp):
    certificate = pgproof.reaches(build_one_state_mdp(1, 0), "1/2", method="kakade").certificate
    assert_fails_only_on("reaches.order", edit_certificate(certificate, {"witness.before.time": "-1e-13"}))


def test_interior_interval_cannot_cross_the_boundary(certificates):
    certificate = certificates["non-Legendre state"]
    stretches = [{"until": "1", "dual": certificate["witness"]["dual"]}]
    assert_fails_only_on("point.box", edit_certificate(certificate, {"witness.stretches": stretches}))


def test_endpoint_must_have_the_claimed_digits(build_one_state_mdp):
    certificate = pgproof.rate(build_one_state_mdp(2, 1, 0), digits=3, **EUCLIDEAN).certificate
    assert_fails_only_on("enclosure.width", edit_certificate(certificate, {"claim.digits": 12}))


def test_stationary_flow_has_no_exponent(build_one_state_mdp):
    certificate = pgproof.rate(build_one_state_mdp(3), method="kakade", regularize=1).certificate
    witness = {"rule": "flow-regularised-rate", "values": ["6"], "dual": ["0"], "from_time": "1"}
    assert_fails_only_on("rate.constant", edit_certificate(certificate, {"witness": witness}))


def test_the_last_point_must_be_outside(build_one_state_mdp):
    """Along this flow u = −2t."""
    certificate = pgproof.rate(build_one_state_mdp(2, 1, 0), digits=3, **EUCLIDEAN).certificate
    interior_point = {
        "witness.stretches": [],
        "witness.before": ["0"],
        "witness.after": {"tau": "1e-5", "dual": ["-2e-5"]},
    }
    assert_fails_only_on("boundary.crossed", edit_certificate(certificate, interior_point))


def test_the_last_point_must_come_later(build_one_state_mdp):
    certificate = pgproof.rate(build_one_state_mdp(200, 100, 0), digits=1, **EUCLIDEAN).certificate
    assert_fails_only_on(
        "boundary.order", edit_certificate(certificate, {"witness.after": {"tau": "-1/200", "dual": ["1"]}})
    )


def test_legendre_flow_has_no_endpoint(build_one_state_mdp):
    """Its slopes are negative, which is no sign of a crossing."""
    state = pgproof.state(build_one_state_mdp(2, 1, 0), method="sigma", sigma=2, time="1e-5").certificate
    endpoint = {"stretches": [], "before": ["0"], "after": {"tau": "1e-5", "dual": state["witness"]["dual"]}}
    certificate = pgproof.rate(build_one_state_mdp(2, 1, 0), method="sigma", sigma=2, digits=3).certificate
    witness = state["witness"] | endpoint | {"rule": "flow-boundary"}
    assert_fails_only_on("boundary.sigma", edit_certificate(certificate, {"witness": witness}))


def test_interior_convergence_needs_a_regularizer():
    certificate = pgproof.converges("two-state", method="sigma", sigma=2, start="uniform").certificate
    assert_fails_only_on("flow.regularised", edit_certificate(certificate, {"witness.rule": "flow-inside"}))


def test_a_bregman_bound_needs_a_start(certificates):
    changes = {"witness.values": certificates["kakade"]["witness"]["values"]}
    assert_fails_first_on("flow.start", edit_certificate(certificates["every start"], changes))


def test_no_order_may_be_negative(avoided_state_mdp):
    certificate = pgproof.rate(avoided_state_mdp, method="morimura").certificate
    assert_fails_first_on("limit.orders", edit_certificate(certificate, {"witness.slopes": ["-1"]}))


@pytest.mark.parametrize("name", ["morimura", "power", "regularised"])
def test_bounds_cannot_start_too_early(certificates, name):
    assert_fails_first_on("point.box", edit_certificate(certificates[name], {"witness.from_time": "1/100"}))


@pytest.mark.parametrize(
    "changes", [{"claim.time": "2"}, {"problem.discount": "1/2"}, {"claim.regularize": "1"}]
)
def test_a_point_is_rejected_for_another_claim(certificates, changes):
    with pytest.raises(pgproof.Rejected) as rejection:
        pgproof.check(edit_certificate(certificates["state"], changes))
    assert rejection.value.condition.startswith(("point.", "enclosure.", "bellman."))


def generate_paths(node, prefix):
    yield prefix
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield from generate_paths(child, f"{prefix}.{key}")


@pytest.mark.parametrize("name", PROOFS)
@given(data=st.data())
def test_mutated_witness_is_rejected_or_gives_consistent_values(certificates, name, data):
    path = data.draw(st.sampled_from(list(generate_paths(certificates[name]["witness"], "witness"))))
    replacement = data.draw(
        st.sampled_from(["0", "-3", "1/3", "1e300", "-1e5000", "1e-5000", 40, [], {}, None])
    )
    original = pgproof.check(certificates[name]).values
    with suppress(pgproof.Rejected):
        values = pgproof.check(edit_certificate(certificates[name], {path: replacement})).values
        assert values.get("exponent") == original.get("exponent")
        for key in {"gap", "time", "constant"} & values.keys():
            assert values[key].lower <= original[key].upper and original[key].lower <= values[key].upper
