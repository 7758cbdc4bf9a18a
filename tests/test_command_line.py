"""Exit codes, one-line errors, progress and Ctrl-C."""

import json
import os
import signal
import subprocess
import sys

import pytest
from support import run_command

import pgproof


def test_a_claim_saves_a_certificate_that_passes_check(tmp_path):
    path = tmp_path / "c.json"
    state_process = run_command(
        "state", "proposition", "--start", "-log(2),log(2)", "--time", "1", "--json", "-o", path
    )
    checked = run_command("check", path, "--json", "--problem", "proposition", "--expect", "proved")
    assert (state_process.returncode, checked.returncode) == (0, 0)
    assert json.loads(state_process.stdout) == json.loads(checked.stdout)
    assert run_command("check", path, "--expect", "refuted").returncode == 1
    (tmp_path / "cut.json").write_text(path.read_text()[:-40])
    directory_process = run_command("check", tmp_path)
    assert directory_process.returncode == 1
    assert "cut.json: rejected" in directory_process.stderr
    assert "1 of 2" in directory_process.stdout


def test_undecided_exits_3_and_writes_nothing(tmp_path):
    process = run_command(
        "state", "example1", "--time", "1e150", "--budget", "0.05", "-o", tmp_path / "c.json"
    )
    assert process.returncode == 3
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("converges missing.json", "missing.json: no such file"),
        ("check missing.json", "missing.json: cannot be read"),
        ("converges example1 --start 1,2,3", "start: expected 2 entries, got 3"),
        ("converges example1 --step 0", "step: must be positive"),
        ("state example1 --steps 5", "step"),
        ("condition example1 positivity", "must be an MDP"),
        ("rate example1 --colour", "--colour"),
        ("reaches example1", "--gap"),
    ],
)
def test_bad_input_exits_2_with_one_line(arguments, cause):
    process = run_command(*arguments.split())
    assert (process.returncode, process.stdout) == (2, "")
    assert cause in process.stderr
    assert process.stderr.count("\n") == 1


def test_a_terminal_shows_progress_and_ctrl_c_ends_as_undecided():
    pty = pytest.importorskip("pty")
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "pgproof", "state", "example1", "--time", "1e190", "--digits", "60"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, text=True, env=environment
    ) as process:
        os.close(terminal)
        terminal_output = b""
        while b"time " not in terminal_output:
            terminal_output += os.read(controller, 1000)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    os.close(controller)
    assert process.returncode == 3
    assert "interrupted" in output


def test_a_certificate_never_replaces_a_problem_file(tmp_path):
    for name, text in [
        ("pg.json", '{"features": [[1], [0]], "rewards": [1, 0]}'),
        ("t.csv", "x,reward\n1,2"),
    ]:
        (tmp_path / name).write_text(text)
        process = run_command("converges", name, "-o", name, cwd=tmp_path)
        assert (process.returncode, (tmp_path / name).read_text()) == (2, text)
        assert "is a problem file" in process.stderr
    assert run_command("analyze", "pg.json", "-o", ".", cwd=tmp_path).returncode == 2
    assert "witness" not in (tmp_path / "pg.json").read_text()


def test_a_certificate_can_be_replaced_and_stands_for_its_problem(tmp_path):
    path = tmp_path / "c.json"
    pgproof.converges("example1").save(path)
    pgproof.converges("example2").save(path)
    assert pgproof.load(path) == pgproof.load("example2")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes and links")
def test_a_pipe_and_a_link_are_written_through(tmp_path):
    result, pipe, link = pgproof.converges("example1"), tmp_path / "pipe", tmp_path / "link"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    result.save(pipe)
    assert json.loads(os.read(reader, 100_000)) == result.certificate
    os.close(reader)
    link.symlink_to(tmp_path / "real.json")
    result.save(link)
    assert link.is_symlink()
    assert pgproof.check(tmp_path / "real.json").verdict == "proved"
