import dataclasses
import json
import re

import pytest
from support import ROOT, edit_certificate
from typer.testing import CliRunner

import pgproof
from pgproof import reproduction as ledger
from pgproof.cli import app
from pgproof.reproduction import ordering
from pgproof.reproduction.report import Section


@pytest.fixture
def first_section(monkeypatch):
    monkeypatch.setattr(ledger, "SECTIONS", (Section(ordering.TITLE, ordering.ROWS),))


def test_regenerating_keeps_the_verdict_of_every_stored_certificate():
    directory, regenerated = ROOT / "certificates", pgproof.reproduce()
    stored = {
        file.relative_to(directory).as_posix(): json.loads(file.read_bytes())["claim"]["verdict"]
        for file in directory.rglob("*.json")
    }
    assert regenerated.differences == ()
    assert {file: result.verdict for file, result in regenerated.results.items()} == stored
    assert (directory / "README.md").read_text(encoding="utf-8") == regenerated.to_markdown()


def test_the_written_ledger_links_to_certificates_that_pass(first_section, tmp_path):
    pgproof.reproduce(tmp_path)
    text = (tmp_path / "README.md").read_text(encoding="utf-8")
    links = set(re.findall(r"\]\((\S+\.json)\) (\w+)", text))
    assert len(links) == len(list(tmp_path.rglob("*.json"))) > 30
    assert all(pgproof.check(tmp_path / file).verdict == verdict for file, verdict in links)
    assert re.search(r"\| PG theorem \|.*\| false as printed \|", text)


def test_a_stored_verdict_that_differs_exits_1_and_is_kept(first_section, tmp_path):
    file = tmp_path / "bandits" / "example1-pg.json"
    content = json.dumps(
        edit_certificate(pgproof.converges("example1").certificate, {"claim.verdict": "refuted"})
    )
    file.parent.mkdir()
    file.write_text(content)
    invocation = CliRunner().invoke(app, ["reproduce", "-o", str(tmp_path)])
    assert (invocation.exit_code, file.read_text()) == (1, content)
    assert "example1-pg.json: it is refuted" in invocation.stderr


def test_a_row_whose_verdict_changes_is_marked(monkeypatch):
    row = ordering.ROWS[0]
    wrong = dataclasses.replace(row, evidence=(dataclasses.replace(row.evidence[0], verdict="refuted"),))
    monkeypatch.setattr(ledger, "SECTIONS", (Section("title", (wrong,)),))
    regenerated = pgproof.reproduce()
    assert len(regenerated.differences) == 1
    assert regenerated.as_dict()["rows"][0]["standing"] == "NOT REPRODUCED"


def test_without_a_directory_nothing_is_written(first_section, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    invocation = CliRunner().invoke(app, ["reproduce"])
    assert (invocation.exit_code, list(tmp_path.iterdir())) == (0, [])
    assert "PG theorem: false as printed" in invocation.stdout


def test_the_fourth_counterexample_is_trapped_from_zero_under_both_conditions():
    bandit = pgproof.Bandit([[0, -1, -3, 4], [0, 3, 0, 0], [2, 1, 0, -2], [0, 0, 1, -2]], [4, 0, 5, 1])
    assert pgproof.load("counterexample4") == bandit
    fit, order, feature, run = (
        pgproof.check(ROOT / "certificates" / "runs" / f"counterexample4-{name}.json", bandit)
        for name in ("projection", "order", "feature", "converges")
    )
    assert (fit.values["error_squared"], order.verdict, feature.verdict) == (0, "proved", "proved")
    assert run.certificate["claim"]["start"] == ["0"] * 4
    assert (run.verdict, run.values["stuck_on"], run.values["limit_gap"]) == ("refuted", 0, 1)
    assert run.values["from_time"] < 1.66e66
