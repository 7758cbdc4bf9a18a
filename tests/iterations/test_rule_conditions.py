"""For each condition, a certificate that fails on it alone."""

from unittest import mock

import pytest
from flint import arb, fmpq
from support import assert_fails_first_on, assert_fails_only_on, edit_certificate

import pgproof
from pgproof.core.lemmas.runs.enclosure import StateEnclosure
from pgproof.reproduction.iterations import ONE_STATE_MDP, ROWS, ZERO_REWARD_MDP
from pgproof.results import Result

SINGLE_ACTION_MDP = pgproof.MDP([[[1]]], [[1]], 0)
KAKADE = {"method": "kakade", "step": 1}
UNIFORM = [["1/2", "1/2"]]


def build_certificate(problem, claim, **witness):
    return {
        "format": 1,
        "problem": pgproof.load(problem).as_dict(),
        "claim": {"verdict": "proved"} | claim,
        "witness": {"path": []} | witness,
    }


def prove_rate(**options):
    return pgproof.rate("two-state", **options).certificate


def build_erratum(problem, name, **claim):
    return build_certificate(
        problem, {"kind": "statement", "name": name, "verdict": "refuted", **claim}, rule="newton-erratum"
    )


def refute_long_steps(problem="two-state", **options):
    return pgproof.converges(
        problem, **{"method": "kakade", "step": 2, "regularize": 2} | options
    ).certificate


CASES = {
    "rule.scope": lambda: build_certificate(
        ONE_STATE_MDP, {"kind": "rate", "regularize": 1, **KAKADE}, rule="kakade-steps", values=[1]
    ),
    "losses.exits": lambda: build_certificate(
        ZERO_REWARD_MDP, {"kind": "rate", **KAKADE}, rule="kakade-steps", values=[0]
    ),
    "iteration.discrete": lambda: build_certificate(
        ONE_STATE_MDP, {"kind": "rate", "method": "kakade"}, rule="kakade-steps", values=[1]
    ),
    "bracket.odds": lambda: edit_certificate(
        pgproof.state(ONE_STATE_MDP, method="sigma", sigma=0, step=1, steps=0, regularize=4).certificate,
        {"witness.odds": [-5, -3]},
    ),
    "tail.time": lambda: edit_certificate(
        pgproof.state(ONE_STATE_MDP, steps=100, **KAKADE).certificate, {"claim.steps": "20"}
    ),
    "tail.method": lambda: edit_certificate(
        pgproof.state(ONE_STATE_MDP, steps=100, **KAKADE).certificate, {"claim.method": "morimura"}
    ),
    "ascent.step": lambda: edit_certificate(
        pgproof.converges("two-state", regularize=1, **KAKADE).certificate, {"claim.step": "101/100"}
    ),
    "overshoot.step": lambda: edit_certificate(refute_long_steps(ONE_STATE_MDP), {"claim.step": "1/2"}),
    "overshoot.start": lambda: edit_certificate(refute_long_steps(), {"claim.step": "1"}),
    "overshoot.apart": lambda: build_certificate(
        ZERO_REWARD_MDP,
        {"kind": "converges", "verdict": "refuted", "regularize": 2, "start": UNIFORM, **KAKADE},
        rule="overshoot",
        dual=["0.7"],
    ),
    "overshoot.far": lambda: edit_certificate(refute_long_steps(start="uniform"), {"witness.path": []}),
    "vanilla.near": lambda: edit_certificate(prove_rate(), {"witness.path": []}),
    "vanilla.stride": lambda: build_certificate(
        ONE_STATE_MDP, {"kind": "rate", "step": 1}, rule="vanilla", values=[1]
    ),
    "vanilla.shift": lambda: build_certificate(
        pgproof.MDP([[[1], [1]]], [["1e1500", 0]], 0), {"kind": "rate"}, rule="vanilla", values=["1e1500"]
    ),
    "entropic.margin": lambda: edit_certificate(
        pgproof.converges(ONE_STATE_MDP, step="11/10", regularize=1, start="uniform").certificate,
        {"claim.step": "4", "witness.path": []},
    ),
    "entropic.exponent": lambda: build_certificate(
        ONE_STATE_MDP, {"kind": "rate", "regularize": "1"}, rule="vanilla-entropic", dual=["1.6"]
    ),
    "contraction.factor": lambda: edit_certificate(
        pgproof.converges(
            ONE_STATE_MDP, method="kakade", step="3/2", regularize=1, start="uniform"
        ).certificate,
        {"claim.step": "3"},
    ),
    "contraction.near": lambda: edit_certificate(
        prove_rate(method="morimura", step=1, regularize=1), {"witness.path": []}
    ),
    "erratum.options": lambda: build_erratum(ONE_STATE_MDP, "newton-plus-sign", options={"states": 2}),
    "erratum.choice": lambda: build_erratum(SINGLE_ACTION_MDP, "newton-plus-sign"),
    "erratum.coin": lambda: build_erratum(ONE_STATE_MDP, "newton-any-parameters"),
}
# Without these two conditions, the formulas divide by 0 or take the logarithm of a negative number.
DOMAINS = {
    "target.regularised": lambda: edit_certificate(refute_long_steps(), {"claim.regularize": "0"}),
    "target.interior": lambda: build_certificate(
        ONE_STATE_MDP,
        {
            "kind": "converges",
            "method": "sigma",
            "sigma": 0,
            "regularize": "1/2",
            "step": 2,
            "start": UNIFORM,
        },
        rule="contraction",
        dual=["1/2"],
    ),
}


@pytest.mark.parametrize("condition", CASES)
def test_each_condition_is_needed(condition):
    assert_fails_only_on(condition, CASES[condition]())


@pytest.mark.parametrize("condition", DOMAINS)
def test_a_claim_outside_a_formulas_domain_is_rejected_by_name(condition):
    assert_fails_first_on(condition, DOMAINS[condition]())


def test_a_ball_that_barely_excludes_a_zero_gap_gives_no_negative_bound():
    def get_shift(radius):
        coarse = StateEnclosure(fmpq(0), [arb(0), arb(-20), arb(-21)], arb(radius))
        with mock.patch("pgproof.core.rules.iterations.vanilla.verify_path", return_value=coarse):
            try:
                return pgproof.check(certificate).values["upper"]["shift"]
            except pgproof.Rejected:
                return None

    mdp = pgproof.MDP([[[1], [1], [1]]], [[1, 0, 0]], "1/2")
    certificate = build_certificate(mdp, {"kind": "rate"}, rule="vanilla", values=[2])
    accepted, rejected = 0.01, 30
    for _ in range(50):
        middle = (accepted + rejected) / 2
        accepted, rejected = (accepted, middle) if get_shift(middle) is None else (middle, rejected)
    assert get_shift(accepted) > 0


def test_every_row_of_the_reproduction_is_proved_and_rechecked():
    for evidence in {evidence.file: evidence for row in ROWS for evidence in row.evidence}.values():
        outcome = evidence.build_result()
        result = outcome if isinstance(outcome, Result) else Result.from_theorem(outcome)
        assert pgproof.check(result.certificate).verdict == evidence.verdict
