"""The analysis of problems with features: verdicts, causes, repairs, and the check of its output."""

import json
import random

import numpy as np
import pytest
from support import run_command
from typer.testing import CliRunner

import pgproof
from pgproof import Bandit
from pgproof.analysis import features, repairs
from pgproof.analysis.changes import generate_stretches
from pgproof.analysis.repairs import find_repair
from pgproof.api.decision import decide_within_fraction
from pgproof.cli import app
from pgproof.core.numerics.deadline import limit_time

METHODS = ("pg", "npg", "kakade")


def test_the_command_saves_certificates_and_a_repair_that_commands_read(tmp_path):
    process = run_command("analyze", "example2", "-o", tmp_path)
    assert process.returncode == 0
    assert "stays on a2" in process.stdout and "the worse a3, a4" in process.stdout
    assert run_command("check", tmp_path, "--problem", "example2").returncode == 0
    repaired = pgproof.check(tmp_path / "pg-repaired.json", tmp_path / "pg-repaired.problem")
    assert repaired.verdict == "proved"


def time_out_claims(monkeypatch, is_selected):
    """Report a timeout for each claim of the analysis whose options satisfy `is_selected`."""

    def decide_unless_selected(problem, kind, time_fraction, **options):
        result = decide_within_fraction(problem, kind, time_fraction, **options)
        return (
            pgproof.Result.undecided(problem, result.claim, "timed out") if is_selected(options) else result
        )

    monkeypatch.setattr(features, "decide_within_fraction", decide_unless_selected)


@pytest.mark.parametrize(("method", "exit_code"), [("pg", 3), ("npg", 3), ("kakade", 0)])
def test_an_undecided_verdict_sets_the_exit_code_and_still_gets_a_repair(
    method, exit_code, tmp_path, monkeypatch
):
    time_out_claims(monkeypatch, lambda options: options.get("method") == method)
    outcome = CliRunner().invoke(app, ["analyze", "example1", "--json", "-o", str(tmp_path)])
    results = json.loads(outcome.stdout)["results"]
    assert outcome.exit_code == exit_code
    assert (results[method]["verdict"], results[f"{method}-repaired"]["verdict"]) == ("undecided", "proved")
    assert not (tmp_path / f"{method}.json").exists()


@pytest.mark.parametrize(
    ("name", "repair", "expected_text"),
    [
        ("proposition", "pg-repaired", "stretch the features"),
        ("example2", "pg-repaired", "rank of the reward"),
        ("example3", "npg-repaired", "from every reward"),
        ("example5", "npg-repaired", "1 on a1 and 0 elsewhere"),
    ],
)
def test_each_kind_of_repair(name, repair, expected_text):
    analysis = pgproof.analyze(name)
    assert expected_text in analysis.text
    assert analysis.repairs.keys() - {"kakade-repaired"} == {repair}
    assert analysis[repair].problem == analysis.repairs[repair]


def test_every_failure_of_a_random_degenerate_bandit_is_repaired():
    rng, repaired = random.Random(0), 0
    for _ in range(60):
        K, d = rng.randint(1, 6), rng.randint(1, 3)
        rows = [[rng.randint(-2, 2) for _ in range(d)] for _ in range(K)]
        bandit = Bandit(rows, [rng.randint(0, 3) for _ in rows])
        properties = {"order": pgproof.condition(bandit, "order")}
        for method in METHODS:
            if pgproof.converges(bandit, method=method).verdict != "proved":
                proof = pgproof.check(find_repair(bandit, method, 0, properties).proof.certificate)
                assert (proof.verdict, proof.claim.method, proof.claim.theta) == ("proved", method, None)
                assert proof.problem.levels == bandit.levels
                repaired += 1
    assert repaired > 40


def test_a_run_is_among_the_required_verdicts(tmp_path):
    assert pgproof.analyze("example2", start=[6, 8], step="0.2")["pg-run"].verdict == "refuted"
    assert not pgproof.analyze("example1", tmp_path, step=5).decided
    assert pgproof.check(tmp_path / "pg-run-partial1.json").verdict == "proved"
    with pytest.raises(pgproof.InputError, match="start"):
        pgproof.analyze("example1", start=[1, 2, 3])


def test_a_timeout_is_undecided_and_offers_no_repair():
    analysis = pgproof.analyze("example2", budget="1e-9")
    assert not analysis.decided and not analysis.repairs
    assert "repair: none was found" in analysis.text


def test_labels_are_shown_as_typed():
    example = pgproof.load("example2")
    labeled = Bandit(example.X, example.r, ["a_1 & 50%", "[red]", "<b>", "d"])
    assert "stays on [red]" in str(pgproof.analyze(labeled))


def test_a_stationary_start_is_shown():
    assert "bad start: θ = (0)" in pgproof.analyze(Bandit([[1], [0], [-1]], [1, 0, 1])).text
    # With z = e^θ the gap is 1/(z + 1 + 1/z²), which is largest where z³ = 2.
    assert "θ ≈ (0.231049)" in pgproof.analyze(Bandit([[1], [0], [-2]], [1, 0, 1])).text


def test_a_repair_of_huge_features_stays_readable():
    rows = [[x * 10**30 for x in row] for row in pgproof.load("example2").features]
    assert (
        "add the feature 16e29 × the rank" in find_repair(Bandit(rows, [9, 8, 7, 6]), "pg", 0, {}).description
    )


def test_a_repair_stays_readable_when_ties_force_a_long_w():
    bandit = pgproof.load("counterexample1")
    w = pgproof.condition(bandit, "order").exact_values["w"]
    assert "stretch" in next(generate_stretches(bandit, w)).description
    assert list(generate_stretches(bandit, tuple(x * 10**30 + 1 for x in w))) == []


TWO_CONTEXTS = pgproof.ContextualBandit([[[0, 0], [2, 2]], [[0, 0], [0, 1]]], [[0, 2], [2, 0]])
NULL_SET = Bandit([[1], [0], [-1]], [1, 0, 1])


def test_a_contextual_bandit_gets_causes_and_repairs_for_each_method():
    analysis = pgproof.analyze(TWO_CONTEXTS)
    assert [analysis[method].verdict for method in METHODS] == ["refuted", "refuted", "proved"]
    assert "stays on a1 in s1, a1 in s2" in analysis.text
    assert analysis.as_dict()["failures"] == {"pg": "open set", "npg": "open set"}
    arrays = analysis.repairs["npg-repaired"].to_numpy()
    X = arrays.features.reshape(4, 2)
    fit = X @ np.linalg.lstsq(X, arrays.rewards.ravel())[0]
    assert fit.reshape(2, 2).argmax(axis=1).tolist() == [1, 0]


def test_state_aliasing_is_named_and_repaired_for_each_method(tmp_path):
    for _ in range(2):
        analysis = pgproof.analyze("short-corridor", tmp_path)
    assert "cannot express an optimal policy" in analysis.text and "θ ≈ (0.351326)" in analysis.text
    for method in METHODS:
        proof = pgproof.check(tmp_path / f"{method}-repaired.json", tmp_path / f"{method}-repaired.problem")
        assert (proof.verdict, proof.claim.method, proof.claim.theta) == ("proved", method, None)
    assert invoke_check(tmp_path, "--problem", "short-corridor").exit_code == 0


def test_the_least_weight_on_the_grid_removes_the_second_maximum():
    """With λ = 1/2, Example 2 has maxima near (−0.52, −2.10) and (−0.62, 2.55)."""
    proof = pgproof.analyze("example2", method="pg")["pg-regularized"]
    assert (proof.verdict, proof.claim.regularize, proof.problem) == ("proved", 1, pgproof.load("example2"))
    analysis = pgproof.analyze("example2", regularize="1/2")
    assert "a local maximum, θ ≈ (-0.619736, 2.54673)" in analysis.text
    assert "J ≈ 9.01389, at θ ≈ (-0.521690, -2.10260)" in analysis.text
    assert {str(analysis[f"{method}-repaired"].claim.regularize) for method in METHODS} == {"1/2"}


def test_the_method_selects_the_analysis_and_the_run():
    bandit = Bandit([[0, 0], [-2, 0], [0, -2], [-6, 1]], [3, 1, 0, 4])
    analysis = pgproof.analyze(bandit, method="kakade", start=[4, 6])
    assert analysis.required_names == ("kakade", "kakade-run") and "pg" not in analysis
    assert analysis["kakade-run"].values["stuck_on"] == 0
    with pytest.raises(pgproof.InputError, match="method: the analysis of a tabular MDP"):
        pgproof.analyze("two-state", method="pg")


def test_failure_from_a_null_set_is_distinguished_from_an_open_set():
    null_set, open_set = (pgproof.analyze(problem, method="pg") for problem in (NULL_SET, "example2"))
    assert (null_set.failures, null_set["pg-almost-all"].verdict) == ({"pg": "null set"}, "proved")
    assert "fails only from a null set" in null_set.text
    assert open_set.failures == {"pg": "open set"} and "null set" not in open_set.text
    assert pgproof.analyze("example1").failures == {}


def test_one_failing_start_claims_nothing_about_the_rest(monkeypatch):
    time_out_claims(monkeypatch, lambda options: options.get("almost_all"))
    analysis = pgproof.analyze(NULL_SET, method="pg")
    assert analysis.failures == {"pg": "one start"}
    assert "almost every start is undecided" in analysis.text


def invoke_check(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)])


@pytest.mark.parametrize("name", ["example2", "example3", "example5", "proposition"])
def test_check_accepts_the_repairs_of_the_given_problem_and_marks_them(name, tmp_path):
    repairs = pgproof.analyze(name, tmp_path).repairs
    outcome = invoke_check(tmp_path, "--problem", name)
    assert (outcome.exit_code, outcome.stdout.count("for a repaired problem, not for")) == (0, len(repairs))
    for repair in repairs:
        assert invoke_check(tmp_path / f"{repair}.json", "--problem", name).exit_code == 1


@pytest.mark.parametrize(
    "problem",
    [
        "example1",
        "two-state",
        Bandit([[0, -2, 9], [0, 1, 6], [-1, 0, 3], [2, 1, 0]], [9, 8, 7, 6]),
        Bandit([[0, -2, 9], [0, 1, 6], [-1, 0, 3], [2, 0, 0]], [9, 8, 7, 5]),
        Bandit([[0, -2], [0, 1], [-1, 0], [2, 0]], [9, 8, 7, 5]),
        Bandit([[0, -4], [0, 2], [-2, 0], [4, 0]], [9, 8, 7, 6]),
    ],
    ids=["other rows", "an MDP", "one changed row", "two changes", "one changed reward", "a scaling"],
)
def test_check_refuses_an_unrelated_problem_under_the_name_of_a_repair(problem, tmp_path):
    pgproof.converges("example2").save(tmp_path / "pg.json")
    pgproof.converges(problem).save(tmp_path / "pg-repaired.json")
    assert invoke_check(tmp_path, "--problem", "example2").exit_code == 1


def test_a_repair_never_substitutes_for_the_problem_itself(tmp_path):
    analysis = pgproof.analyze("example2", method="pg")
    analysis["pg-repaired"].save(tmp_path / "pg-repaired.json")
    assert invoke_check(tmp_path, "--problem", "example2").exit_code == 1
    analysis["pg-zero"].save(tmp_path / "pg-zero.json")
    assert invoke_check(tmp_path, "--problem", "example2").exit_code == 0
    assert invoke_check(tmp_path, "--problem", "example2", "--expect", "proved").exit_code == 1


def test_fisher_npg_with_a_long_horizon_gets_a_positive_step_bound():
    """With discount 0.99, the ball that encloses the reciprocal of the bound contains 0."""
    result = pgproof.analyze("short-corridor", method="kakade", regularize="1/2")["kakade"]
    assert result.verdict == "proved" and result.values["max_step"] > 0


def test_a_timeout_skips_the_remaining_multipliers_of_a_repair(monkeypatch):
    problem = pgproof.ContextualBandit([[[0], [1], [2]], [[2], [0], [1]]], [[0, 2, 1], [0, 1, 2]])
    decide, dimensions = repairs._decide_convergence, []

    def time_out_on_rank_features(changed, method, regularize):
        dimensions.append(changed.d)
        with limit_time(-1 if changed.d == 2 else 60):
            return decide(changed, method, regularize)

    monkeypatch.setattr(repairs, "_decide_convergence", time_out_on_rank_features)
    assert "a feature of its own" in find_repair(problem, "pg", 0, {}).description
    assert dimensions == [2, 6]
