"""How a command shows progress, handles Ctrl-C, prints its result and exits."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import typer
lazy from rich.console import Console
lazy from rich.text import Text

from pgproof.cli.options import Verdict
lazy from pgproof.core.numerics.deadline import ProgressMonitor, progress_monitor
lazy from pgproof.files import check_output_file
lazy from pgproof.hunting import Outcome
lazy from pgproof.results import Result


@contextmanager
def monitor_progress() -> Iterator[None]:
    """Show progress on a terminal. One Ctrl-C ends the work as undecided, and a second ends the process."""
    monitor = ProgressMonitor()

    def handle_interrupt(*_: object) -> None:
        monitor.interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with ExitStack() as stack, progress_monitor.set(monitor):
        stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, handle_interrupt))
        if sys.stderr.isatty():
            status = stack.enter_context(Console(stderr=True).status("working"))
            monitor.show_progress = lambda progress: status.update(Text(progress))
        yield


def get_exit_code(verdict: str, expect: Verdict | None = None) -> int:
    if expect is not None and verdict != expect:
        return 1
    return 3 if verdict == "undecided" else 0


def print_result(result: Any, as_json: bool) -> None:
    print(json.dumps(result.as_dict(), indent=1) if as_json else result)


def exit_with_result(
    result: Result | Outcome, output: Path | None, as_json: bool, expect: Verdict | None
) -> None:
    """Print `result`, save its certificate to `output`, and exit with the code of its verdict."""
    print_result(result, as_json)
    if output and result.verdict == "undecided":
        stale_note = "; its content is from an earlier run" if output.exists() else ""
        print(
            f"{output} was not written: an undecided result has no certificate{stale_note}", file=sys.stderr
        )
    elif output:
        result.save(output)
    raise typer.Exit(get_exit_code(result.verdict, expect))


def run_claim(
    decide: Callable[..., Result], output: Path | None, as_json: bool, expect: Verdict | None, **options: Any
) -> None:
    """Call `decide(**options)` and exit with its result. An unusable `output` is refused before the work."""
    check_output_file(output)
    with monitor_progress():
        result = decide(**options)
    exit_with_result(result, output, as_json, expect)
