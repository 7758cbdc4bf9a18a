"""Each condition of the rule `run` rejects a certificate."""

import pytest
from flint import arb
from support import assert_fails_first_on, assert_fails_only_on, edit_certificate

import pgproof
from pgproof.core.kernel.enclosures import enclose_absolute
from pgproof.core.lemmas.runs.enclosure import TrajectoryVerifier
from pgproof.problems.claim_options import parse_claim

RUN = {"start": [6, 8], "step": "1/5"}


@pytest.fixture(scope="module")
def state():
    return pgproof.state("example1", steps=1000, **RUN).certificate


@pytest.fixture(scope="module")
def crossing():
    return pgproof.reaches("example1", "1/10").certificate


def test_the_path_must_end_at_the_step_in_question(state):
    assert_fails_only_on("state.time", edit_certificate(state, {"claim.steps": "1001"}))


def test_the_enclosure_must_have_its_digits(state):
    assert_fails_only_on("enclosure.width", edit_certificate(state, {"claim.digits": 40}))


def test_a_curve_for_another_run_gives_no_narrow_enclosure(state):
    curve_index = next(k for k, segment in enumerate(state["witness"]["path"]) if "curve" in segment)
    perturbed = {f"witness.path.{curve_index}.curve.0.3": "0"}
    for change in ({"claim.step": "1/4"}, {"problem.rewards.3": "5"}, perturbed):
        with pytest.raises(pgproof.Rejected):
            pgproof.check(edit_certificate(state, change))


@pytest.mark.parametrize(("bits", "order"), [(48, 12), (64, 4), (128, 3)])
def test_a_coarse_check_still_encloses_the_reference_value(bits, order):
    certificate = pgproof.state("example1", steps=10**4, digits=3, **RUN).certificate
    for segment in certificate["witness"]["path"]:
        segment |= {"bits": bits, "order": order}
    assert "0.702898618017449299" in pgproof.check(certificate).values["theta"][0]


def test_the_error_must_stay_in_the_tube():
    """θ = 0 is a minimum, so a run from near it drifts away from the constant curve."""
    certificate = pgproof.state(
        pgproof.Bandit([[1], [0], [-1]], [1, 0, 1]), start=["1e-30"], time=40
    ).certificate
    path = [{"length": "40", "bits": 128, "order": 2, "scale": 0, "curve": [["0", "0"]]}]
    assert_fails_only_on("path.tube", edit_certificate(certificate, {"witness.path": path}))


def test_a_path_needs_one_start():
    certificate = pgproof.converges("example1", **RUN).certificate
    assert_fails_only_on("path.run", edit_certificate(certificate, {"claim.start": None}))


def test_a_path_needs_one_step():
    bandit = pgproof.load("example1")
    with pytest.raises(pgproof.Rejected) as rejection:
        TrajectoryVerifier(bandit, parse_claim(bandit, {"kind": "converges", "step": "any", "start": [0, 0]}))
    assert rejection.value.condition == "path.run"


def test_the_gap_must_not_fall_below_earlier(crossing):
    assert_fails_only_on("reaches.earlier", edit_certificate(crossing, {"claim.gap": "100000001/1000000000"}))
    steps = pgproof.reaches("example1", "1/10", step="1/5").certificate
    assert_fails_only_on("reaches.earlier", edit_certificate(steps, {"claim.gap": "1/5"}))


def test_the_gap_must_be_below_at_the_end(crossing):
    assert_fails_only_on("reaches.below", edit_certificate(crossing, {"witness.crossing": []}))


def test_the_time_must_have_its_digits(crossing):
    assert_fails_only_on("reaches.width", edit_certificate(crossing, {"claim.digits": 13}))


def test_a_reported_number_must_be_representable_and_a_gap_must_exclude_zero():
    certificate = pgproof.state(pgproof.Bandit([[1], [0]], [1, 0]), start=[0], steps=1, step=1).certificate
    changes = {"claim.start": ["1e1000"], "problem.features": [[0], [0]], "witness.bits": 8192}
    assert_fails_only_on("enclosure.finite", edit_certificate(certificate, changes))
    assert_fails_first_on("enclosure.gap", edit_certificate(certificate, {"claim.start": ["1e60"]}))


def test_a_reported_ball_must_be_finite():
    with pytest.raises(pgproof.Rejected) as rejection:
        enclose_absolute(arb.nan(), 12)
    assert rejection.value.condition == "enclosure.finite"


@pytest.mark.parametrize(
    "segment",
    [
        {"steps": 0},
        {"length": "1", "bits": 128, "order": 2, "scale": 0, "curve": [["0", "0"]] * 2},
        {"length": "5/2", "bits": 128, "order": 2, "scale": 0, "curve": [["0", "0"]] * 2},
        {"length": "-4", "bits": 128, "order": 2, "scale": 0, "curve": [["0", "0"]] * 2},
        {"length": "4", "bits": 128, "order": 2, "scale": 0, "curve": [["0"]] * 2},
        {"length": "4", "bits": 128, "order": 2, "scale": 0, "curve": [["0", "1/2"]] * 2},
        {"length": "4", "bits": 128, "order": 2, "scale": 0, "curve": [["0", "0"]]},
    ],
)
def test_malformed_segments_are_named(state, segment):
    with pytest.raises(pgproof.Rejected, match=r"witness\.path\[0\]"):
        pgproof.check(edit_certificate(state, {"witness.path.0": segment}))


def test_a_stationary_run_at_a_minimum_is_enclosed_at_any_time():
    bandit = pgproof.Bandit([[1], [0], [-1]], [1, 0, 1])
    result = pgproof.state(bandit, time="1e50", budget=5)
    assert result.as_dict()["values"]["theta"] == [{"lower": "0", "upper": "0"}]
    for change in ({"problem.rewards.0": "2"}, {"claim.start.0": "1"}, {"claim.start.0": "log(2)"}):
        assert_fails_only_on("state.time", edit_certificate(result.certificate, change))


def test_a_gap_that_starts_exactly_at_the_threshold_is_below_it_after_one_step():
    result = pgproof.reaches(pgproof.Bandit([[1], [0], [-1]], [3, 2, 1]), 1, step="1/10", budget=5)
    assert result.values["steps"] == 1
    for segment in ({"steps": 2}, {"repeat": 2}):
        assert_fails_only_on(
            "reaches.earlier", edit_certificate(result.certificate, {"witness.path": [segment]})
        )
    assert_fails_only_on("reaches.earlier", edit_certificate(result.certificate, {"claim.gap": "1001/1000"}))
