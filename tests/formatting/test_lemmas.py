"""Lemmas: citations, `show-lemma`, and the location of their pages."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from support import ROOT, run_command

import pgproof
from pgproof.formatting.lemmas import load_lemmas

HEADINGS = [
    (name, title, page.name)
    for page in (ROOT / "docs" / "lemmas").glob("*.md")
    for name, title in re.findall(r"^#+ ([A-Z]\d+)\. (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
]


def test_results_cite_lemmas_with_their_titles():
    result = pgproof.converges("example1")
    assert result.relies_on == ("B1", "B5")
    assert "relies on: B1 (Ascent), B5 (Escape)" in str(result)
    assert "B1 (Ascent), B5 (Escape)" in result._repr_markdown_()


def test_every_heading_is_a_distinct_lemma():
    assert sorted(HEADINGS) == sorted((x.name, x.title, x.page) for x in load_lemmas().lemmas.values())


def test_the_index_lists_every_lemma_with_its_title_under_its_page():
    index = (ROOT / "docs" / "theory.md").read_text(encoding="utf-8").partition("## Index of lemmas")[2]
    listed = [
        (name, title, page)
        for page, entries in re.findall(r"\(lemmas/(\w+\.md)\):(.*?)\.\n(?! )", index, re.DOTALL)
        for name, title in re.findall(r"\*\*(\w+)\*\* (.*?)(?:;\s+(?=\*\*)|\Z)", entries)
    ]
    assert set(listed) ^ set(HEADINGS) == set()


def test_every_name_that_the_checker_cites_is_a_lemma():
    source = "\n".join(file.read_text(encoding="utf-8") for file in (ROOT / "pgproof" / "core").rglob("*.py"))
    cited = set(re.findall(r'"([A-Z]\d+)"', source))
    assert {"B5", "L4"} <= cited <= load_lemmas().lemmas.keys()


def test_show_lemma_prints_one_lemma_with_its_notation_and_proof(capsys):
    pgproof.show_lemma("l4")
    output = capsys.readouterr().out
    assert re.findall(r"^## ([A-Z]\d+)\.", output, re.MULTILINE) == ["L4"]
    # The flows' page uses the notation of the optimum's page.
    assert output.index("the state-action polytope") < output.index("the Bregman divergence")
    assert "∎" in output and ".md)" not in output


def test_show_lemma_without_a_name_lists_all_lemmas(capsys):
    pgproof.show_lemma()
    listed = [tuple(line.split(maxsplit=1)) for line in capsys.readouterr().out.splitlines()]
    assert sorted(listed) == sorted((name, title) for name, title, _ in HEADINGS)


@pytest.mark.parametrize("name", ["B999", "", "../theory", 5])
def test_an_unknown_lemma_is_an_input_error(name):
    with pytest.raises(pgproof.InputError, match="no lemma is named"):
        pgproof.show_lemma(name)


def test_the_command_exits_2_for_an_unknown_lemma():
    process = run_command("show-lemma", "B999")
    assert process.returncode == 2 and "B999" in process.stderr


def test_the_command_reads_lemmas_from_the_layout_of_a_wheel(tmp_path):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    included = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    for source, target in ({"pgproof": "pgproof"} | included).items():
        shutil.copytree(ROOT / source, tmp_path / target)
    command = [sys.executable, "-m", "pgproof", "show-lemma", "B5"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONUTF8": "1"}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, encoding="utf-8")
    assert "## B5. Escape" in output
