from fractions import Fraction
from itertools import chain, islice, repeat

import numpy as np
import pytest
from textbook_mdp import build_reference_model, generate_random_mdp, sample_bound_violations

import pgproof
from pgproof.core.numerics.deadline import DeadlineExceeded, Interrupted
from pgproof.provers.certify import certify_witness
from pgproof.provers.iterations.checkpoints import generate_natural_checkpoints

BANDIT = pgproof.MDP([[[1], [1]]], [[1, 0]], 0)
# Staying earns 1. Leaving leads for ever to a state whose two actions differ by only 1/10.
AVOIDABLE = pgproof.MDP([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[1, 0], [0, "-1/10"]], "1/2", [1, 0])
RUNS = [
    {"step": 2},
    {},
    {"step": 1, "regularize": 1},
    {"regularize": 1},
    {"method": "kakade", "step": 3},
    {"method": "kakade", "step": 2, "regularize": "1/2"},
    {"method": "kakade", "step": "1/2", "regularize": 1},
    {"method": "kakade", "step": "3/2", "regularize": 1},
    {"method": "morimura", "step": "1/2", "regularize": 2},
    {"method": "sigma", "sigma": "3/2", "step": 1, "regularize": 1},
]


@pytest.mark.parametrize("options", RUNS, ids=str)
def test_no_bound_is_violated_by_the_textbook_run(options):
    samples = []
    for mdp in (
        generate_random_mdp(0),
        generate_random_mdp(1, ties=True),
        generate_random_mdp(2, 3, 2, point_start=True),
        AVOIDABLE,
    ):
        result = pgproof.rate(mdp, **options)
        assert pgproof.check(result.certificate).values == result.values
        samples += sample_bound_violations(result)
    assert samples
    assert not any(samples)


@pytest.mark.parametrize(("name", "gap"), [("two-state", "4/5"), ("two-state-variant", "11/10")])
@pytest.mark.parametrize("step", ["1e-4", 1, 30])
def test_kakade_has_the_advantage_gap_as_its_exponent_at_any_step(name, gap, step):
    values = pgproof.rate(name, method="kakade", step=step).values
    assert values["exponent"] == Fraction(gap)
    assert values["lower"]["scale"] < values["constant"].lower < values["upper"]["scale"]
    assert values["upper"]["scale"] < 2 * values["lower"]["scale"]


def simulate_slow_clock(monkeypatch):
    """Report 60 s as remaining for the first witness, and 30 s for each later one."""
    seconds = chain([60, 60], repeat(30))
    monkeypatch.setattr("pgproof.provers.iterations.precision.get_remaining_seconds", lambda: next(seconds))


def test_a_timeout_still_gives_kakades_exponent(monkeypatch):
    def generate_until_timeout(*arguments):
        yield from islice(generate_natural_checkpoints(*arguments), 3)
        raise DeadlineExceeded("timed out")

    simulate_slow_clock(monkeypatch)
    monkeypatch.setattr(
        "pgproof.provers.iterations.kakade.generate_natural_checkpoints", generate_until_timeout
    )
    result = pgproof.rate("two-state", method="kakade", step=1)
    assert (result.values["exponent"], result.values["from_time"]) == (Fraction(4, 5), 1)
    assert not any(sample_bound_violations(result))


def test_kakades_constant_on_a_bandit_is_the_starting_odds():
    # After time t the gap is 3/(3 + e^t).
    assert 3 in pgproof.rate(BANDIT, method="kakade", step="1/3", start=[["1/4", "3/4"]]).values["constant"]


def test_a_state_that_optimal_policies_avoid_does_not_set_the_exponent():
    assert pgproof.optimum(AVOIDABLE).values["advantage_gap"] == Fraction(1, 10)
    assert pgproof.rate(AVOIDABLE, method="kakade", step=1).values["exponent"] == 2


@pytest.mark.parametrize(
    ("mdp", "constant"), [(BANDIT, Fraction(1, 2)), (pgproof.load("two-state"), 1), (AVOIDABLE, 0.5)]
)
def test_the_vanilla_constant_is_the_limit_of_time_times_gap(mdp, constant):
    assert pgproof.rate(mdp, step=1).values["constant"] == constant
    far = pgproof.state(mdp, step=1, steps=10**12, digits=4).values["gap"]
    assert float(far) * 1e12 == pytest.approx(float(constant), rel=1e-3 if mdp is not AVOIDABLE else 0.05)


def test_tied_actions_leave_the_vanilla_constant_out():
    assert "constant" not in pgproof.rate(generate_random_mdp(1, ties=True), step=1).values


def test_the_printed_step_is_linear_with_the_closed_form_constant():
    # The logit is 2 − 2(3/4)^k, so the gap tends to (λ/2)·p(1 − p)·4·(3/4)^(2k).
    result = pgproof.rate(BANDIT, method="kakade", step="1/2", regularize="1/2")
    p = 1 / (1 + np.exp(-2))
    assert "not quadratically" in result.statement
    assert result.values["factor"] == Fraction(3, 4)
    assert float(result.values["exponent"]) == pytest.approx(-4 * np.log(0.75), rel=1e-12)
    assert float(result.values["constant"]) == pytest.approx(p * (1 - p), rel=1e-11)


@pytest.mark.parametrize("method", [{"method": "morimura"}, {"method": "sigma", "sigma": 3}], ids=str)
def test_the_linear_constant_of_a_sigma_method_matches_the_textbook_run(method):
    result = pgproof.rate("two-state", step="1/2", regularize=1, **method)
    reference = build_reference_model(result)
    assert reference.compute_gap(reference.advance_run(14, "1/2")) * 4**14 == pytest.approx(
        float(result.values["constant"]), rel=2e-3
    )


def test_kakades_quadratic_constant_and_radius():
    values = pgproof.rate("two-state", method="kakade", step=2, regularize="1/2").values
    assert (values["kind"], values["constant"], values["radius"]) == (
        "quadratic",
        Fraction(9, 8),
        Fraction(8, 9),
    )


def test_a_run_enters_the_small_radius_of_a_rare_pair():
    values = pgproof.rate("two-state", method="morimura", step=100, regularize="1/100").values
    assert values["kind"] == "quadratic"
    assert values["error"] < values["radius"] < 1e-80


@pytest.mark.parametrize(("method", "regularize"), [("pg", 1), ("kakade", 0), ("morimura", "1/2")])
def test_a_slow_machine_writes_the_same_certificate(method, regularize, monkeypatch):
    options = {"method": method, "step": 1, "regularize": regularize}
    expected = pgproof.rate("two-state", **options).certificate
    simulate_slow_clock(monkeypatch)
    assert pgproof.rate("two-state", **options).certificate == expected


def test_an_interrupted_search_does_not_ask_for_a_larger_budget(monkeypatch):
    def raise_interrupt(*arguments):
        raise Interrupted("the work was interrupted")

    monkeypatch.setattr("pgproof.provers.iterations.kakade.generate_natural_checkpoints", raise_interrupt)
    statement = pgproof.rate("two-state", method="kakade", step=1).statement
    assert "interrupted" in statement
    assert "budget" not in statement


def test_the_regularised_vanilla_exponent_is_near_the_true_one_on_a_bandit():
    p = 1 / (1 + np.exp(-1))
    assert p * (1 - p) < pgproof.rate(BANDIT, regularize=1).values["exponent"] < 4 * p * (1 - p)


def test_a_tiny_regulariser_still_gets_a_linear_rate():
    assert pgproof.rate(BANDIT, step=1, regularize="1/100").values["exponent"] > 0


@pytest.mark.parametrize(
    "options", [{"step": 1}, {"method": "morimura", "step": 5, "regularize": 1}], ids=str
)
def test_a_run_from_a_maximiser_has_no_gap(options):
    flat = pgproof.MDP([[[1], [1]]], [[3, 3]], "1/2")
    assert pgproof.rate(flat, **options).values["kind"] == "zero"
    assert pgproof.reaches(flat, "1e-9", **options).values == {"steps": 0}
    assert pgproof.state(flat, steps=10**9, **options).values["gap"].upper == 0


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"method": "morimura", "step": 1}, "no lemma covers discrete steps"),
        ({"method": "morimura", "step": 2, "regularize": 1}, "2/λ"),
        ({"method": "morimura", "step": 10**4, "regularize": "1e-4"}, "radius is below"),
        ({"step": 50, "regularize": 1}, "too long"),
        ({"method": "sigma", "sigma": 0, "step": 1, "regularize": "1/10"}, "probability of 0"),
    ],
)
def test_a_rate_without_a_lemma_is_undecided_with_its_reason(options, reason):
    result = pgproof.rate("two-state", **options)
    assert result.verdict == "undecided"
    assert reason in result.statement


def test_a_timeout_keeps_the_convergence_that_is_known():
    options = {"method": "kakade", "step": "1e-4", "regularize": 1}
    result = pgproof.rate(generate_random_mdp(2, 12, 4), budget="0.05", **options)
    assert "budget" in result.statement
    assert [found.claim.kind for found in result.established] == ["converges"]


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"step": "any"}, "proved"),
        ({"method": "kakade", "step": 1000}, "proved"),
        ({"regularize": 1}, "proved"),
        ({"regularize": 1, "step": 1}, "proved"),
        ({"regularize": 1, "step": 2}, "undecided"),
        ({"regularize": 1, "step": 2, "start": "uniform"}, "proved"),
        ({"method": "kakade", "regularize": 2, "step": "1/2"}, "proved"),
        ({"method": "kakade", "regularize": 2, "step": "3/4", "start": "uniform"}, "proved"),
        ({"method": "kakade", "regularize": 2, "step": 1, "start": "uniform"}, "undecided"),
        ({"method": "kakade", "regularize": 2, "step": 2}, "refuted"),
        ({"method": "kakade", "regularize": 2, "step": "any", "start": "uniform"}, "refuted"),
        ({"method": "morimura", "regularize": 1, "step": 1}, "undecided"),
        ({"method": "morimura", "regularize": 1, "step": 1, "start": "uniform"}, "proved"),
    ],
    ids=str,
)
def test_convergence_verdicts(options, verdict):
    assert pgproof.converges("two-state", **options).verdict == verdict


def test_the_step_two_over_lambda_cycles_on_a_bandit():
    # The logit is 0, 1, 0, 1, ...
    assert (
        pgproof.converges(BANDIT, method="kakade", regularize=2, step=1, start="uniform").verdict == "refuted"
    )


def test_a_run_over_a_plateau_is_checked_once(monkeypatch):
    verdicts = []

    def record_verdict(*arguments):
        verdicts.append("rejected")
        result = certify_witness(*arguments)
        verdicts[-1] = result.verdict
        return result

    monkeypatch.setattr("pgproof.provers.iterations.vanilla.certify_witness", record_verdict)
    result = pgproof.rate("two-state", start=[["0.999999", "0.000001"], ["0.000001", "0.999999"]])
    assert verdicts == ["proved", "proved"]  # L30, then L11
    assert result.values["constant"] == 1
