"""The examples of the README and the manual run as written, and their link targets exist.

In a `console` block, `$ cat FILE` creates the file that it shows. Any other command must exit 0 and print
what follows it, if anything does, where a line `...` stands for any lines.
"""

import re
import shlex

import pytest
from support import ROOT, run_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ALL_PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md"), ROOT / "certificates" / "README.md"]


def find_code_blocks(page, *languages):
    matches = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in matches if language in languages]


def run_session(text, directory):
    for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, expected_output = entry.split("\n", 1)
        program, *arguments = shlex.split(command, comments=True)
        if program == "cat":
            (directory / arguments[0]).write_text(expected_output, encoding="utf-8")
            continue
        assert program == "pgproof"
        process = run_command(*arguments, cwd=directory)
        assert process.returncode == 0, (command, process.stdout, process.stderr)
        pattern = "(.*\n)*".join(
            map(re.escape, re.split(r"^\.\.\.\n", expected_output or "...\n", flags=re.MULTILINE))
        )
        assert re.fullmatch(pattern, process.stdout), f"$ {command}\n{process.stdout}"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if find_code_blocks(p, "console", "python")], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, text in find_code_blocks(page, "console", "python"):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            run_session(text, tmp_path)


def test_the_first_screen_shows_the_real_output_and_the_test_command_of_ci():
    (_, setup), (_, output), (_, testing) = find_code_blocks(PAGES[0], "sh", "text")[:3]
    assert run_command(*setup.split("/pgproof ")[-1].split()).stdout == output
    assert testing.strip() in (ROOT / ".ci" / "run").read_text()


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_link_targets_exist():
    for page in ALL_PAGES:
        links = re.findall(r"\]\(([\w./-]*(?:\.\w+|/))?(?:#([\w-]+))?\)", page.read_text(encoding="utf-8"))
        for path, anchor in links:
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in list_anchors(target), (page.name, path, anchor)
