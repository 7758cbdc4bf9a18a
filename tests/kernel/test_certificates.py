"""The envelope of a certificate, and saving one."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from support import assert_fails_only_on, edit_certificate

import pgproof


@pytest.fixture(scope="module")
def result():
    return pgproof.state("example1", time=1)


def test_a_saved_certificate_gives_the_same_result(result, tmp_path):
    path = result.save(tmp_path / "new" / "c.json")
    assert list(json.loads(path.read_text())) == ["format", "problem", "claim", "witness"]
    assert pgproof.check(path, "example1").as_dict() == result.as_dict()


def test_the_opposite_verdict_is_rejected(result):
    assert_fails_only_on("claim.verdict", edit_certificate(result.certificate, {"claim.verdict": "refuted"}))


def test_a_rule_answers_only_its_own_claims():
    assert_fails_only_on(
        "rule.scope", edit_certificate(pgproof.converges("example1").certificate, {"claim.method": "npg"})
    )


def test_the_problem_must_be_exact():
    certificate = pgproof.optimum("two-state").certificate
    with pytest.raises(pgproof.Rejected, match="initial: the probabilities sum to") as rejection:
        pgproof.check(edit_certificate(certificate, {"problem.initial": ["0.8", "0.20000000000000004"]}))
    assert rejection.value.condition == "problem.exact"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "version 1"),
        ({"format": True}, "version 1"),
        ({"statement": "PG always converges"}, "unknown key 'statement'"),
        ({"claim.steps": "3"}, "state"),
        ({"witness.rule": "trust"}, "witness.rule"),
        ({"witness.bits": 10**9}, "witness.bits"),
        ({"problem": None}, "problem is missing"),
    ],
)
def test_a_malformed_envelope_is_rejected_by_name(result, change, message):
    with pytest.raises(pgproof.Rejected, match=message):
        pgproof.check(edit_certificate(result.certificate, change))


def test_another_problem_and_an_expired_budget_are_rejections(result):
    with pytest.raises(pgproof.Rejected, match="differs"):
        pgproof.check(result.certificate, "example2")
    with pytest.raises(pgproof.CheckTimeoutError, match="did not finish"):
        pgproof.check(result.certificate, budget="1e-9")


def test_an_interrupted_save_leaves_the_old_file_and_nothing_else(result, tmp_path, monkeypatch):
    def write_and_interrupt(path, content):
        path.write_text(content.decode()[:50])
        raise KeyboardInterrupt

    (tmp_path / "c.json").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", write_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        result.save(tmp_path / "c.json")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("c.json", "old")]


def test_enclosures_are_written_as_exact_decimals():
    result = pgproof.state("example1", start=[-30, -50], time=0)
    for key, enclosure in (("theta", result.values["theta"][0]), ("policy", result.values["policy"][1])):
        written = result.as_dict()["values"][key][key == "policy"]
        assert (Fraction(written["lower"]), Fraction(written["upper"])) == (enclosure.lower, enclosure.upper)
    assert Fraction(result.as_dict()["values"]["gap"]["lower"]) == result.values["gap"].lower


def test_a_result_is_not_a_boolean(result):
    with pytest.raises(TypeError, match="verdict"):
        bool(result)


def test_an_open_set_of_failing_starts_is_not_reported_as_almost_every_start():
    bandit = pgproof.Bandit([[0], [-1], [-2]], [1, 0, 2])
    certificate = {
        "format": 1,
        "problem": pgproof.converges(bandit).certificate["problem"],
        "claim": {"kind": "converges", "almost_all": True, "verdict": "refuted"},
        "witness": {"rule": "margin-trap", "action": 0, "weights": [[1, "1"]]},
    }
    assert pgproof.check(certificate).statement.endswith("the starts from which it fails are not a null set.")


def test_a_rule_that_encloses_no_limit_does_not_answer_a_limit_claim():
    mdp = pgproof.MDP([[[1], [1]]], [[1, 1]], "1/2")
    certificate = {
        "format": 1,
        "problem": pgproof.optimum(mdp).certificate["problem"],
        "claim": {"kind": "limit", "method": "kakade", "verdict": "proved"},
        "witness": {"rule": "flow-rest"},
    }
    assert_fails_only_on("rule.scope", certificate)
