"""Whole commands, each in a new process."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.rows import Row


def _build_command_row(arguments: str, seconds: float) -> Row:
    command = [sys.executable, "-m", "pgproof", *arguments.split()]
    workload = partial(
        subprocess.run, command, cwd=Path(__file__).parent.parent, check=True, capture_output=True
    )
    return Row(f"`pgproof {arguments}`", lambda: (workload, None), seconds=seconds)


ROWS = (
    _build_command_row("--help", 0.3),
    _build_command_row("analyze example1", 2),
    _build_command_row("check certificates/", 20),
)
