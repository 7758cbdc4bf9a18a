"""A search reports only certified counterexamples, counts its cases, and is reproducible."""

import dataclasses
import json
import subprocess
import sys
import time
from fractions import Fraction
from itertools import chain

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import run_command

import pgproof
from pgproof import Bandit, Conjecture, InputError, Result, strategies
from pgproof.cli import main
from pgproof.cli.hunting import search as command
from pgproof.core.model.claim_format import encode_claim
from pgproof.core.numerics.deadline import ProgressMonitor, get_remaining_seconds, progress_monitor
from pgproof.hunting import engine, expect
from pgproof.hunting.catalog import CONJECTURES
from pgproof.hunting.targeting import compute_target_score


def decide_order(bandit):
    return pgproof.condition(bandit, "order")


def decide_feature(bandit):
    return pgproof.condition(bandit, "feature")


def build_undecided(bandit):
    return Result.undecided(bandit, decide_order(bandit).claim, "no idea")


def override_verdict(bandit, verdict):
    return dataclasses.replace(decide_order(bandit), verdict=verdict)


def record_cases(cases, conclusion=decide_order):
    return lambda case: cases.append(case) or conclusion(case)


ORDERED_BANDITS = strategies.bandits(meeting="order")


@pytest.mark.parametrize(
    ("name", "hypotheses", "conclusion"),
    [
        ("pg-theorem", ["order", "feature"], "converges"),
        ("speculation-sufficient", ["order", "speculated"], "converges"),
        ("speculation-necessary", ["order", "converges"], "speculated"),
        ("realizable-suffices", ["projection"], "converges"),
    ],
)
def test_false_conjectures_are_refuted_by_small_certified_bandits(name, hypotheses, conclusion, tmp_path):
    outcome = pgproof.search(name, seed=1)
    bandit = outcome.values["problem"]
    assert outcome.verdict == "refuted"
    assert bandit.K <= 5
    assert all(x.denominator == 1 and abs(x) <= 6 for x in chain(*bandit.features))
    checked = [pgproof.check(file, bandit) for file in sorted(outcome.save(tmp_path).iterdir())]
    assert [
        (result.as_dict()["claim"].get("name", result.claim.kind), result.verdict) for result in checked
    ] == [
        (conclusion, "refuted"),
        *((claim, "proved") for claim in hypotheses),
    ]


@pytest.fixture
def limit_shrinking(monkeypatch):
    monkeypatch.setattr(engine, "MAX_SHRINK_CASES", 10)


@pytest.mark.usefixtures("limit_shrinking")
def test_a_pair_shows_that_a_better_fit_can_fail():
    outcome = pgproof.search("error-characterizes")
    first, second = outcome.values["case"]
    fits = [pgproof.projection(bandit).values["error_squared"] for bandit in (first, second)]
    assert fits[1] < fits[0]
    assert [pgproof.converges(bandit).verdict for bandit in (first, second)] == ["proved", "refuted"]
    assert outcome.values["problem"] == second


@pytest.mark.usefixtures("limit_shrinking")
def test_the_printed_step_of_theorem_30_is_refuted():
    outcome = pgproof.search("quadratic-at-step-lambda")
    assert outcome.verdict == "refuted"
    assert outcome.conclusion.claim.step == outcome.conclusion.claim.regularize != 1
    assert outcome.conclusion.values["lower"]["scale"] > 0


@pytest.mark.usefixtures("limit_shrinking")
@pytest.mark.parametrize(
    ("name", "method", "regularize"),
    [("contextual-realizable", "pg", 0), ("fisher-order", "kakade", 0), ("entropy-suffices", "pg", 1)],
)
def test_conjectures_about_contexts_fisher_npg_and_entropy_are_refuted(name, method, regularize):
    conclusion = pgproof.check(pgproof.search(name).conclusion.certificate)
    assert (conclusion.verdict, conclusion.claim.method, conclusion.claim.regularize) == (
        "refuted",
        method,
        regularize,
    )


@pytest.mark.parametrize(("name", "sizes"), [("npg-theorem", {}), ("pg-theorem", {"dimension": 2})])
def test_true_conjectures_stay_undecided(name, sizes):
    outcome = pgproof.search(name, examples=80, **sizes)
    values = outcome.values
    assert (outcome.verdict, values["examples"]) == ("undecided", 80)
    assert values["met_hypothesis"] == values["proved"] + values["undecided"]
    assert values["proved"] > 40
    with pytest.raises(InputError, match="no certificate"):
        outcome.save("unwritten")
    with pytest.raises(TypeError, match="proves nothing"):
        bool(outcome)


def test_the_counts_are_those_of_the_distinct_cases():
    cases = []
    conjecture = Conjecture(
        ORDERED_BANDITS,
        record_cases(cases, lambda b: build_undecided(b) if b.K == 2 else b.K != 3),
        lambda b: build_undecided(b) if b.K == 4 else decide_order(b),
    )
    values = pgproof.search(conjecture, examples=120).values
    sizes = [bandit.K for bandit in cases]
    assert len(set(cases)) == len(cases) == values["examples"] == 120
    assert [values[key] for key in ("hypothesis_undecided", "undecided", "proved", "met_hypothesis")] == [
        sizes.count(2),
        sizes.count(4),
        sizes.count(5),
        sizes.count(4) + sizes.count(5),
    ]


@pytest.mark.parametrize(
    "conjecture",
    [
        Conjecture(ORDERED_BANDITS, conclusion=build_undecided),
        Conjecture(ORDERED_BANDITS, conclusion=lambda b: expect(build_undecided(b), "refuted")),
        Conjecture(ORDERED_BANDITS, conclusion=lambda b: expect(decide_order(b), lambda result: None)),
        Conjecture(ORDERED_BANDITS, conclusion=lambda b: override_verdict(b, "refuted")),
        Conjecture(
            ORDERED_BANDITS,
            conclusion=lambda b: dataclasses.replace(override_verdict(b, "refuted"), witness=None),
        ),
        Conjecture(strategies.bandits(), lambda b: override_verdict(b, "proved"), decide_order),
        Conjecture(strategies.bandits(), build_undecided, decide_order),
        Conjecture(strategies.bandits(), lambda b: [], decide_order),
        Conjecture(strategies.bandits(), lambda b: assume(False), decide_order),
        Conjecture(st.nothing()),
    ],
)
def test_only_what_the_checker_accepts_is_a_counterexample(conjecture):
    assert pgproof.search(conjecture, examples=40).verdict == "undecided"


def test_an_edited_statement_is_replaced_by_the_checkers():
    conjecture = Conjecture(
        strategies.bandits(), conclusion=lambda b: dataclasses.replace(decide_order(b), statement="!")
    )
    outcome = pgproof.search(conjecture)
    assert outcome.conclusion.statement == decide_order(outcome.values["problem"]).statement


@pytest.mark.parametrize(
    ("conjecture", "message"),
    [
        (Conjecture(ORDERED_BANDITS, conclusion=lambda b: False), "only a checked result can refute"),
        (
            Conjecture(strategies.bandits(), lambda b: decide_order(b).verdict, decide_order),
            "not its verdict",
        ),
        (Conjecture(strategies.bandits(), lambda b: decide_order, decide_order), "not True or False"),
        (Conjecture(strategies.bandits(), lambda b: None, decide_order), "not True or False"),
        (
            Conjecture(ORDERED_BANDITS, conclusion=lambda b: expect(decide_order(b), lambda result: 0)),
            "not True or False",
        ),
        (Conjecture(st.data()), "use st.composite"),
    ],
)
def test_a_wrong_return_type_in_a_conjecture_is_an_error_and_not_a_counterexample(conjecture, message):
    with pytest.raises(InputError, match=message):
        pgproof.search(conjecture)


def test_a_case_may_be_any_object_and_a_boolean_may_be_numpys():
    class Case:
        def __init__(self, bandit):
            self.bandit = bandit

    conjecture = Conjecture(
        strategies.bandits().map(Case),
        lambda case: np.bool_(case.bandit.K > 2),
        lambda c: decide_order(c.bandit),
    )
    values = pgproof.search(conjecture, actions="2-3", dimension=1).as_dict()["values"]
    assert values["case"] == {"bandit": values["problem"]}
    assert len(values["problem"]["rewards"]) == 3


def test_a_slow_case_has_its_own_timeout(monkeypatch):
    def time_out_on_zero(n):
        time.sleep(0 if n else get_remaining_seconds())
        return decide_order("example1") if n else pgproof.converges("example1")

    monkeypatch.setattr(engine, "MIN_CASE_TIMEOUT", 0)
    values = pgproof.search(Conjecture(st.integers(0, 9), conclusion=time_out_on_zero), budget=10).values
    assert [values[key] for key in ("examples", "proved", "out_of_time")] == [10, 9, 1]


def test_a_seed_and_a_number_of_examples_repeat_a_run():
    runs = [[], [], []]
    for cases, seed in zip(runs, (5, 5, 6)):
        pgproof.search(Conjecture(ORDERED_BANDITS, conclusion=record_cases(cases)), seed=seed, examples=120)
    assert runs[0] == runs[1] != runs[2]


def test_targeting_finds_what_random_draws_miss():
    digits = st.tuples(*[st.integers(0, 50)] * 6)
    target = (7, 41, 23, 12, 35, 29)

    def compute_distance(case):
        return sum(abs(x - y) for x, y in zip(case, target))

    untargeted = Conjecture(
        digits,
        conclusion=lambda case: decide_order("example2" if compute_distance(case) < 12 else "example1"),
    )
    targeted = dataclasses.replace(untargeted, nearness=lambda case: -compute_distance(case))
    assert [pgproof.search(c, examples=400).verdict for c in (untargeted, targeted)] == [
        "undecided",
        "refuted",
    ]


def test_the_target_score_changes_sign_where_convergence_fails():
    for method, converging, failing in (("pg", "example1", "proposition"), ("npg", "example1", "example3")):
        scores = [
            compute_target_score(pgproof.converges(name, method=method)) for name in (converging, failing)
        ]
        assert -1 < scores[0] < 0 < scores[1] < 1


@pytest.mark.parametrize(
    "strategy", [ORDERED_BANDITS, st.builds(lambda n: Bandit([[1, 0]] * n, [0] * n), st.integers(1, 9))]
)
def test_sizes_constrain_any_strategy(strategy):
    cases = []
    pgproof.search(
        Conjecture(strategy, conclusion=record_cases(cases)), examples=20, actions="6-7", dimension=2
    )
    assert {(bandit.K, bandit.d) for bandit in cases} == {(6, 2), (7, 2)}


def test_sizes_never_widen_a_strategy_and_are_never_ignored():
    with pytest.raises(InputError, match="actions=6: the strategy allows only 3"):
        pgproof.search(Conjecture(strategies.bandits(actions=3)), actions=6)
    with pytest.raises(InputError, match="dimension: this conjecture's cases hold no problem"):
        pgproof.search("quadratic-at-step-lambda", dimension=2)


def test_a_case_is_reported_with_its_start_and_step():
    conjecture = Conjecture(
        strategies.runs(strategies.bandits()),
        conclusion=lambda r: pgproof.converges(**r._asdict(), method="npg"),
    )
    outcome = pgproof.search(conjecture)
    assert outcome.values["case"].step == Fraction(1)
    assert json.loads(json.dumps(outcome.as_dict()))["values"]["case"]["start"] == [0]


def test_the_default_conclusion_about_a_run_is_about_its_start_and_step():
    run = strategies.Run(pgproof.load("proposition"), ["-log(2)", "log(2)"], Fraction(1, 100))
    outcome = pgproof.search(Conjecture(st.just(run)))
    assert (outcome.verdict, encode_claim(run.problem, outcome.conclusion.claim)["step"]) == (
        "refuted",
        "1/100",
    )


def test_a_file_with_one_conjecture_needs_no_name_and_imports_sibling_modules(tmp_path):
    (tmp_path / "sibling.py").write_text("from pgproof import converges")
    (tmp_path / "one.py").write_text(
        "from pgproof import Conjecture, strategies\n"
        "one = Conjecture(strategies.bandits(), conclusion=lambda b: __import__('sibling').converges(b))"
    )
    assert run_command("search", str(tmp_path / "one.py"), "--expect", "refuted").returncode == 0


def test_a_timeout_and_an_exhausted_strategy_are_reported():
    assert "timed out" in pgproof.search("npg-theorem", budget="0.05", examples=10**6).statement
    exhausted_outcome = pgproof.search(
        Conjecture(st.sampled_from(["example1", "example3"]), conclusion=decide_order)
    )
    assert (exhausted_outcome.values["examples"], "gave no more" in exhausted_outcome.statement) == (2, True)


def test_an_interruption_keeps_the_counterexample():
    monitor = ProgressMonitor()
    monitor.show_progress = lambda progress: setattr(monitor, "interrupted", "shrinking" in progress)
    with progress_monitor.set(monitor):
        outcome = pgproof.search(Conjecture(ORDERED_BANDITS, conclusion=decide_feature))
    assert (outcome.verdict, "not fully shrunk" in outcome.statement) == ("refuted", True)


CONJECTURE_SOURCE = """\
import pgproof
from pgproof import Conjecture, strategies

mine = Conjecture(
    strategies.bandits(meeting="order"),
    lambda bandit: print("not part of the JSON") or pgproof.condition(bandit, "order"),
    lambda bandit: pgproof.condition(bandit, "feature"),
)
broken = Conjecture(strategies.bandits(), lambda bandit: 1 / 0)
quits = Conjecture(strategies.bandits(), lambda bandit: __import__("sys").exit(0))
"""


def test_the_command_saves_what_check_passes_and_nothing_else(tmp_path):
    (tmp_path / "mine.py").write_text(CONJECTURE_SOURCE)
    process = run_command("search", "mine.py:mine", "--json", "-o", "found.json", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert sorted(p.name for p in tmp_path.iterdir()) == ["found.hypothesis-1.json", "found.json", "mine.py"]
    pgproof.check(tmp_path / "found.json", Bandit(**json.loads(process.stdout)["values"]["problem"]))
    assert run_command("check", ".", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("npg-theorem", 3, ""),
        ("mine.py:broken", 2, "mine.py, line 9: ZeroDivisionError: division by zero, on the case {"),
        ("mine.py:absent", 2, "it defines mine, broken"),
        ("mine.py:quits", 2, "mine.py, line 10: SystemExit"),
    ],
)
def test_exit_codes_and_messages(name, code, message, tmp_path, monkeypatch, capsys):
    (tmp_path / "mine.py").write_text(CONJECTURE_SOURCE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["pgproof", "search", name, "--examples", "5"])
    with pytest.raises(SystemExit) as end:
        main()
    errors = capsys.readouterr().err
    assert (end.value.code, errors.count("\n")) == (code, bool(message))
    assert message in errors


def test_the_help_and_the_error_list_every_built_in_name():
    with pytest.raises(InputError, match=", ".join(CONJECTURES)):
        pgproof.search("riemann")
    assert ", ".join(CONJECTURES) in command.__annotations__["conjecture"].__metadata__[0].help


@settings(max_examples=2)
@given(st.sampled_from(["example1", "example2"]))
def test_search_runs_inside_a_hypothesis_test(name):
    outcome = pgproof.search(Conjecture(st.just(pgproof.load(name)), conclusion=decide_order))
    assert outcome.verdict == {"example1": "undecided", "example2": "refuted"}[name]
    with pytest.raises(ZeroDivisionError):
        pgproof.search(Conjecture(st.just(0), lambda case: 1 / case))


def test_a_counterexample_has_every_result_of_its_evaluation(tmp_path):
    def compare_fits(pair):
        yield decide_order(pair[0])
        error = pgproof.projection(pair[0]).values["error_squared"]
        yield expect(pgproof.projection(pair[1]), lambda fit: fit.values["error_squared"] < error)

    outcome = pgproof.search(Conjecture(st.just(("example1", "example2")), conclusion=compare_fits))
    saved = {path.stem: pgproof.check(path) for path in outcome.save(tmp_path).iterdir()}
    assert {name: (result.claim.kind, result.problem) for name, result in saved.items()} == {
        "evidence-1": ("condition", pgproof.load("example1")),
        "evidence-2": ("projection", pgproof.load("example1")),
        "conclusion": ("projection", pgproof.load("example2")),
    }
    assert "1013/5" in str(outcome) and "205" in str(outcome)
    pgproof.search(Conjecture(st.just("example2"), conclusion=decide_order)).save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["conclusion.json"]


def test_a_script_that_searches_leaves_no_hypothesis_directory(tmp_path):
    (tmp_path / "script.py").write_text("import pgproof; pgproof.search('npg-theorem', examples=20)")
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["script.py"]


def test_the_advice_names_what_limited_the_search():
    timed_out = pgproof.search("pg-theorem", budget="1e-9")
    assert timed_out.values["examples"] == 0
    assert timed_out.statement.endswith("try smaller sizes, or a larger budget.")
    unmet = pgproof.search(Conjecture(ORDERED_BANDITS, lambda bandit: False), examples=5)
    assert unmet.statement.endswith("try a strategy that meets it.")


def test_the_options_of_converges_change_the_default_conclusion():
    conjecture = Conjecture(st.just(pgproof.load("example2")))
    assert pgproof.search(conjecture, start=0).values["proved"] == 1
    assert pgproof.search(conjecture, method="npg").values["proved"] == 1
    outcome = pgproof.search(conjecture, almost_all=True)
    assert (outcome.conclusion.claim.almost_all, "almost_all=True" in outcome.statement) == (True, True)
    with pytest.raises(InputError, match="start: it applies to the default conclusion"):
        pgproof.search("npg-theorem", start=0)


def test_sizes_constrain_contextual_bandits():
    cases = []
    conjecture = Conjecture(strategies.contextual_bandits(), record_cases(cases, lambda case: False))
    pgproof.search(conjecture, examples=20, states=5, actions=4, dimension=2)
    assert {(problem.S, problem.A, problem.d) for problem in cases} == {(5, 4, 2)}
