"""A timeout or an interrupt is reported as such, never as a rejection or a mathematical cause."""

import json
import signal
from contextlib import suppress
from fractions import Fraction
from itertools import count

import pytest
from typer.testing import CliRunner

import pgproof
from pgproof.cli import app
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.numerics.arithmetic import Arithmetic, solve_by_elimination
from pgproof.core.numerics.deadline import DeadlineExceeded, check_deadline, limit_time
from pgproof.solvers.errors import Undecided

UNSEPARATED = pgproof.Bandit([[-4, -2], [1, 2], [4, 4], [-4, 1], [4, 2]], [5, 4, 3, 2, 1])


@pytest.fixture
def certificate_directory(tmp_path):
    result = pgproof.optimum("two-state")
    for name in "abc":
        result.save(tmp_path / f"{name}.json")
    return tmp_path


def use_counting_clock(monkeypatch, increment):
    """Advance the clock by `increment` seconds on every read, so that timeouts are deterministic."""
    monkeypatch.setattr("pgproof.core.numerics.deadline.read_clock", count(0, increment).__next__)


@pytest.mark.parametrize("increment", [1e-3, 3e-4, 1e-4, 5e-5])
def test_a_timeout_is_not_reported_as_an_unseparated_level(monkeypatch, increment):
    use_counting_clock(monkeypatch, increment)
    result = pgproof.converges(UNSEPARATED, budget=0.001)
    assert (result.verdict, result.values) == ("undecided", {"cause": "timeout"})
    assert "timed out after 0.001 s (`budget`)" in result.statement


@pytest.mark.parametrize(
    ("function", "problem", "options"),
    [
        ("rate", "example1", {"start": [600, 800], "step": "1/5"}),
        ("state", "example1", {"start": [6, 8], "step": "1/5", "steps": 10**6}),
        ("state", "two-state", {"method": "pg", "time": 10**6}),
        ("rate", "two-state", {"method": "morimura"}),
        ("rate", "two-state", {"method": "kakade", "step": 1, "regularize": "1/2"}),
    ],
)
def test_every_prover_family_reports_the_cause_timeout(monkeypatch, function, problem, options):
    use_counting_clock(monkeypatch, 0.1)
    result = getattr(pgproof, function)(problem, budget=2, **options)
    assert result.values["cause"] == "timeout"
    assert "timed out after 2 s (`budget`)" in result.statement


@pytest.mark.parametrize(("stage_limit", "expected_cause"), [(-1, "timeout"), (60, "exact tie")])
def test_a_timeout_that_a_prover_catches_replaces_its_cause(monkeypatch, stage_limit, expected_cause):
    def prove_claim(problem, claim):
        with suppress(DeadlineExceeded), limit_time(stage_limit):
            check_deadline()
        raise Undecided("no lemma applies", {"cause": "exact tie"})

    monkeypatch.setattr("pgproof.provers.pg_every_start.prove_claim", prove_claim)
    assert pgproof.converges("example1").values["cause"] == expected_cause


def test_a_check_timeout_is_not_a_rejection(certificate_directory):
    with pytest.raises(TimeoutError, match="timed out after 1e-09 s") as raised:
        pgproof.check(certificate_directory / "a.json", budget="1e-9")
    assert not isinstance(raised.value, pgproof.Rejected)


def test_check_and_report_exit_3_on_a_timeout(certificate_directory):
    outcome = CliRunner().invoke(app, ["check", str(certificate_directory), "--budget", "1e-9", "--json"])
    assert outcome.exit_code == 3
    assert [sorted(entry) for entry in json.loads(outcome.stdout)] == [["file", "timeout"]] * 3
    certificate, report = certificate_directory / "a.json", certificate_directory / "a.html"
    outcome = CliRunner().invoke(app, ["report", str(certificate), "-o", str(report), "--budget", "1e-9"])
    assert (outcome.exit_code, report.exists()) == (3, False)


@pytest.mark.parametrize("interrupt_first", [True, False])
def test_sigint_stops_check_and_rejects_nothing(certificate_directory, monkeypatch, interrupt_first):
    original_check, checked_names = pgproof.check, []

    def check_with_sigint(path, *arguments, **options):
        checked_names.append(path.name)
        if path.name == "b.json" and interrupt_first:
            signal.raise_signal(signal.SIGINT)
        result = original_check(path, *arguments, **options)
        if path.name == "b.json" and not interrupt_first:
            signal.raise_signal(signal.SIGINT)
        return result

    monkeypatch.setattr(pgproof, "check", check_with_sigint)
    outcome = CliRunner().invoke(app, ["check", str(certificate_directory)])
    assert (outcome.exit_code, checked_names) == (3, ["a.json", "b.json"])
    assert "1 of 3 certificates pass" in outcome.stdout
    assert "rejected" not in outcome.output


def test_evaluating_a_policy_on_many_states_checks_the_deadline():
    state_count = 40
    transitions = [[[Fraction(1, state_count)] * state_count]] * state_count
    evaluator = Evaluator(pgproof.MDP(transitions, [[1]] * state_count, "1/2"), Arithmetic(float, float))
    ones = [1.0] * state_count
    rows = evaluator.build_resolvent_rows(ones)
    with limit_time(-1):
        with pytest.raises(DeadlineExceeded):
            solve_by_elimination(rows, ones)
        with pytest.raises(DeadlineExceeded):
            evaluator.compute_next_values(ones)


@pytest.mark.parametrize("budget", ["1e-9", "0.05"])
def test_plot_returns_a_figure_after_a_timeout(budget):
    assert pgproof.plot("two-state", budget=budget).axes


def test_search_times_out_while_it_draws_a_large_case(monkeypatch):
    use_counting_clock(monkeypatch, 1)
    outcome = pgproof.search("pg-theorem", actions=200, dimension=25, budget=3)
    assert outcome.verdict == "undecided"
    assert "timed out after 3 s (`budget`)" in outcome.statement
