"""Statements and values say exactly what was proved."""

import subprocess
import sys
from fractions import Fraction

import pytest
from flint import fmpq

import pgproof
from pgproof import MDP, Bandit
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.kernel.theorem import apply_rule
from pgproof.core.rules.table import RULES
from pgproof.formatting.text import abbreviate_interval
from pgproof.provers.representation import claims as representation
from pgproof.provers.representation.fit import PRIME


@pytest.mark.parametrize("problem", ["example1", "example5"])
@pytest.mark.parametrize("options", [{}, {"start": [0, 0]}, {"start": [0, 0], "step": 1}], ids=str)
def test_npg_statements_name_the_variant_and_its_update(problem, options):
    statement = pgproof.converges(problem, method="npg", **options).statement
    assert "least-squares npg" in statement.lower() and "X⁺r" in statement


@pytest.mark.parametrize("start", [None, [0, 20]])
def test_stuck_on_is_absent_when_different_actions_share_the_limit(start):
    bandit = Bandit([[1, 1], [1, -1], [0, 1], [0, -1]], [3, 2, 0, 1])
    result = pgproof.converges(bandit, method="npg", start=start)
    assert (result.verdict, list(result.values["leaders"])) == ("refuted", [0, 1])
    assert "stuck_on" not in result.values


@pytest.mark.parametrize(("problem", "expected"), [("example2", "proved"), ("counterexample4", "refuted")])
def test_analyze_decides_the_zero_start(problem, expected):
    analysis = pgproof.analyze(problem, budget=600)
    assert (analysis["pg"].verdict, analysis["pg-zero"].verdict) == ("refuted", expected)
    assert "for each step size, an open set" in analysis.text


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [(123_411, 123_412, "≈0.1234"), (123_100, 123_400, "≈0.123"), (0, 10_000, "[0, 0.01]")],
)
def test_abbreviation_has_only_digits_common_to_both_ends(lower, upper, expected):
    assert abbreviate_interval(Interval(fmpq(lower, 10**6), fmpq(upper, 10**6)), 4) == expected


def test_a_small_end_time_has_significant_digits():
    mdp = MDP([[[1], [1], [1]]], [[3 * 10**8, 10**8, 0]], "1/2")
    assert "ends at t ≈ 2.500e-9" in pgproof.analyze(mdp, sigma=0).text


def test_rate_of_divergent_kakade_steps_is_refuted():
    result = pgproof.rate("two-state", method="kakade", regularize=1, step=3)
    assert (result.verdict, pgproof.check(result.certificate).verdict) == ("refuted", "refuted")


def test_one_pg_step_on_an_mdp_too_large_for_collocation():
    action_count = 1400
    mdp = MDP([[[1]] * action_count], [[1] + [0] * (action_count - 1)], 0)
    result = pgproof.state(mdp, step="0.1", steps=1)
    # The best logit gains 0.1/1400 on each other logit, so its odds are exp(1/14000) : 1399.
    odds = 1 + Fraction(1, 14_000) + Fraction(1, 2 * 14_000**2)
    assert float(result.values["policy"][0][0]) == pytest.approx(float(odds / (odds + 1399)), abs=1e-12)


def test_a_malformed_witness_from_a_prover_is_undecided(monkeypatch):
    monkeypatch.setattr(
        representation,
        "prove_claim",
        lambda problem, claim: apply_rule(RULES["projection"](), problem, claim, {}),
    )
    result = pgproof.projection("example1")
    assert result.verdict == "undecided" and "rejected" in result.statement


def test_subpackages_are_attributes_after_a_plain_import():
    code = "import pgproof; pgproof.hunting.expect; pgproof.strategies; assert not hasattr(pgproof, 'absent')"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_fit_of_rows_that_vanish_modulo_the_prime():
    analysis = pgproof.analyze(Bandit([[PRIME], [2 * PRIME], [0]], [1, 2, 0]))
    assert (analysis["npg"].verdict, analysis["projection"].values["error_squared"]) == ("proved", 0)


@pytest.mark.parametrize("start", [None, 0])
def test_kakade_is_named_fisher_npg_on_a_problem_with_features(start):
    assert "Fisher NPG" in pgproof.converges("example5", method="kakade", start=start).statement


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        ("example2", {"regularize": "1/2"}),
        ("two-state", {"method": "kakade", "regularize": 1, "step": "any"}),
    ],
)
def test_regularized_refutations_negate_the_every_start_claim(problem, options):
    assert ", does not converge from every start: " in pgproof.converges(problem, **options).statement


def test_optimum_has_no_caveat_about_features_if_every_action_is_optimal():
    assert pgproof.optimum(Bandit([[1], [0]], [2, 2])).statement.endswith("Every action is optimal.")


@pytest.mark.parametrize("start", [0, "0"])
def test_start_zero_is_the_uniform_policy_on_a_tabular_mdp(start):
    result = pgproof.state("two-state", start=start, step=1, steps=0)
    assert "from the uniform policy" in result.statement
    assert all(Fraction(1, 2) in probability for row in result.values["policy"] for probability in row)
