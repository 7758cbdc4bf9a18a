"""Saving never loses a user's file, never mixes two analyses, and writes only what `check` reads."""

import json
import re
import shutil

import pytest
from support import ROOT
from typer.testing import CliRunner

import pgproof
from pgproof import files
from pgproof import reproduction as ledger
from pgproof.analysis import saving
from pgproof.cli import app
from pgproof.hunting.outcome import Outcome
from pgproof.reproduction import ordering
from pgproof.reproduction.report import Section

DRAFT_TABLE = "action,x,reward\nbus,,9\ntram,1,8\n"


def read_tree(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def invoke_cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def assert_refused(directory, message, *arguments):
    """Assert that the command raises InputError with `message` and changes nothing in `directory`."""
    expected = read_tree(directory)
    error = invoke_cli(*arguments).exception
    assert isinstance(error, pgproof.InputError), error
    assert message in str(error)
    assert read_tree(directory) == expected


@pytest.fixture
def forbid_work(monkeypatch):
    def raise_assertion(*arguments, **options):
        raise AssertionError("the work started before the output was checked")

    for name in ("analyze", "converges", "derive", "search"):
        monkeypatch.setattr(pgproof, name, raise_assertion)
    monkeypatch.setattr(ledger, "ReproductionReport", raise_assertion)


@pytest.fixture
def short_ledger(monkeypatch):
    monkeypatch.setattr(ledger, "SECTIONS", (Section(ordering.TITLE, ordering.ROWS[:1]),))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("reproduce", "README.md"),
        ("reproduce", "bandits/example1-pg.json"),
        ("analyze example1", "order.json"),
        ("analyze example2", "pg-repaired.problem"),
        ("analyze two-state", "kakade-flow.json"),
        ("search pg-theorem", "conclusion.json"),
        ("search pg-theorem", "hypothesis-2.json"),
    ],
)
def test_an_unrelated_file_is_refused_before_any_work(command, name, tmp_path, forbid_work, short_ledger):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"customer": 7}')
    assert_refused(tmp_path, f"{name}: not written by pgproof", *command.split(), "-o", tmp_path)


@pytest.mark.parametrize("command", ["converges example1", "derive policy-gradient-theorem"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("draft.csv", DRAFT_TABLE.encode()),
        ("headerless.CSV", b"1,2\n3,4\n"),
        ("unicode.txt", DRAFT_TABLE.encode("utf-16")),
        ("draft.json", b'{"features": [[1], [0]], "rewards": [1,'),
        ("workbook", b"PK\x03\x04\x14"),
        ("conjecture.py", b"import pgproof\n"),
    ],
)
def test_a_named_file_that_looks_like_input_is_refused(command, name, content, tmp_path, forbid_work):
    (tmp_path / name).write_bytes(content)
    assert_refused(tmp_path, "is a problem file", *command.split(), "-o", tmp_path / name)


@pytest.mark.parametrize("content", ["", "old output", '{\n "format": 1,\n "problem": {"features": [['])
def test_any_other_named_file_is_replaced(content, tmp_path):
    (tmp_path / "c.json").write_text(content)
    assert pgproof.check(pgproof.converges("example1").save(tmp_path / "c.json")).verdict == "proved"


def test_an_output_of_the_wrong_file_type_is_refused_before_any_work(tmp_path, forbid_work):
    (tmp_path / "file").write_text("text")
    assert_refused(tmp_path, "is a directory", "converges", "example1", "-o", tmp_path)
    assert_refused(tmp_path, "is not a directory", "converges", "example1", "-o", tmp_path / "file/c.json")
    assert_refused(tmp_path, "is not a directory", "analyze", "example1", "-o", tmp_path / "file")


def test_library_functions_keep_input_files(tmp_path):
    table, result = tmp_path / "table.txt", pgproof.converges("example1")
    table.write_text(DRAFT_TABLE)
    (tmp_path / "link.png").symlink_to(table)
    certificate = result.save(tmp_path / "c.json")
    expected = read_tree(tmp_path)
    for write in (
        lambda: result.save(table),
        lambda: pgproof.save("example1", table),
        lambda: pgproof.plot("example1", output=tmp_path / "link.png"),
        lambda: pgproof.report(result, table, format="html"),
        lambda: pgproof.report(certificate, certificate, format="html"),
    ):
        with pytest.raises(pgproof.InputError, match="another name"):
            write()
    assert read_tree(tmp_path) == expected


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("pg-repaired.problem", '"9"', '"10"'),
        ("pg.json", '"refuted"', '"proved"'),
        ("order.json", '"format": 1', '"note": "mine", "format": 1'),
        ("pg-repaired.json", '"proved"', '"refuted"'),
    ],
)
@pytest.mark.parametrize("problem", ["example1", "example2"])
def test_an_edited_output_is_neither_replaced_nor_removed(name, old, new, problem, tmp_path):
    pgproof.analyze("example2", tmp_path)
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    assert_refused(tmp_path, name, "analyze", problem, "-o", tmp_path)


def test_a_rerun_succeeds_and_keeps_unrelated_files(tmp_path):
    pgproof.analyze("example2", tmp_path)
    pgproof.converges("example3").save(tmp_path / "pg-mine.json")
    (tmp_path / "notes.json").write_text("{}")
    expected = read_tree(tmp_path)
    assert invoke_cli("analyze", "example2", "-o", tmp_path).exit_code == 0
    assert read_tree(tmp_path) == expected


def test_a_second_analysis_replaces_the_first(tmp_path):
    pgproof.analyze("example2", tmp_path / "reused")
    pgproof.analyze("example1", tmp_path / "fresh")
    output = invoke_cli("analyze", "example1", "-o", tmp_path / "reused").stdout
    assert read_tree(tmp_path / "reused") == read_tree(tmp_path / "fresh")
    assert f"stale file removed: {tmp_path / 'reused' / 'pg-repaired.json'}" in output


def test_a_repaired_problem_that_is_the_input_is_not_removed(tmp_path):
    expected = pgproof.analyze("example2", tmp_path).repairs["pg-repaired"]
    for _ in range(2):
        pgproof.analyze(tmp_path / "pg-repaired.problem", tmp_path)
    assert pgproof.load(tmp_path / "pg-repaired.problem") == expected


@pytest.mark.parametrize(("problem", "is_kept"), [("example1", True), ("example3", False)])
def test_an_undecided_claim_keeps_only_its_own_certificate(problem, is_kept, tmp_path):
    pgproof.analyze("example1", tmp_path)
    analysis = pgproof.analyze(problem)
    analysis.results["pg"] = pgproof.Result.undecided(analysis.problem, analysis["pg"].claim, "timeout")
    analysis.save(tmp_path)
    assert (tmp_path / "pg.json").exists() == is_kept
    assert pgproof.check(tmp_path / "npg.json").problem == analysis.problem


def test_analyses_of_a_bandit_and_an_mdp_do_not_share_a_directory(tmp_path):
    pgproof.analyze("example1", tmp_path)
    assert_refused(tmp_path, "the analysis of a bandit", "analyze", "two-state", "-o", tmp_path)


@pytest.mark.parametrize("problem", ["example2", "example3", "two-state"])
def test_every_file_name_of_an_analysis_is_recognized_as_stale(problem):
    names = [f"{name}.json" for name in pgproof.analyze(problem, step="1/10", budget=1)]
    assert [name for name in names if not re.fullmatch(saving._ANALYSIS_FILES, name)] == []


@pytest.mark.parametrize(
    ("output", "expected"),
    [(".", ["conclusion.json", "hypothesis-1.json"]), ("x.json", ["x.hypothesis-1.json", "x.json"])],
)
def test_a_second_search_removes_stale_hypotheses(output, expected, tmp_path):
    for problem, hypothesis_count in (("counterexample1", 2), ("counterexample2", 1)):
        hypotheses = (pgproof.condition(problem, "order"),) * hypothesis_count
        Outcome("refuted", "", {}, pgproof.converges(problem), hypotheses).save(tmp_path / output)
    assert sorted(read_tree(tmp_path)) == expected
    assert invoke_cli("check", tmp_path, "--problem", "counterexample2").exit_code == 0


def test_reproduce_replaces_its_ledger_unless_it_was_edited(tmp_path, short_ledger):
    shutil.copytree(ROOT / "certificates", tmp_path, dirs_exist_ok=True)
    readme = tmp_path / "README.md"
    for _ in range(2):
        assert pgproof.reproduce(tmp_path).to_markdown() == readme.read_text(encoding="utf-8")
    readme.write_bytes(readme.read_bytes().replace(b"holds", b"holds (checked)"))
    assert_refused(tmp_path, "README.md: not written by pgproof, or edited", "reproduce", "-o", tmp_path)


def test_a_survey_keeps_a_line_that_the_user_appended(tmp_path):
    journal = tmp_path / "survey.jsonl"
    pgproof.survey(count=1, workers=1, output=journal)
    journal.write_bytes(journal.read_bytes() + b"my note")
    assert_refused(tmp_path, "line 3", "survey", "--count", 2, "--workers", 1, "-o", journal)


def test_a_file_above_the_size_limit_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 50)
    assert_refused(tmp_path, "limit of 50 bytes", "optimum", "two-state", "-o", tmp_path / "c.json")
    assert_refused(tmp_path, "limit of 50 bytes", "analyze", "example1", "-o", tmp_path)
    with pytest.raises(pgproof.InputError, match="limit of 50 bytes"):
        pgproof.save("two-state", tmp_path / "problem.json")


def test_a_problem_normalized_above_the_digit_limit_is_not_written(tmp_path):
    mdp = pgproof.MDP([[[1, 0, 0]]] * 3, [[1]] * 3, "1/2", initial=["0.5", "0.5", "1e-19000"])
    with pytest.raises(pgproof.InputError, match=r"`check` would reject it: initial\[0\]"):
        pgproof.condition(mdp, "positivity").save(tmp_path / "c.json")
    assert read_tree(tmp_path) == {}


def test_data_returned_by_a_result_is_a_copy():
    def clear_recursively(value):
        if isinstance(value, dict | list):
            for child in list(value.values() if isinstance(value, dict) else value):
                clear_recursively(child)
            value.clear()

    for original in (pgproof.optimum("two-state"), pgproof.derive("kakade-morimura", "two-state")):
        certificate = original.certificate
        result = pgproof.check(certificate)
        expected = json.dumps([result.certificate, result.as_dict()]), repr(result.values)
        clear_recursively([certificate, result.certificate, result.as_dict(), result.values])
        assert (json.dumps([result.certificate, result.as_dict()]), repr(result.values)) == expected
