"""The commands `analyze` and `reproduce`."""

import os
import sys
from typing import Annotated, Any

import typer

import pgproof
from pgproof.api.options import RunOptions
from pgproof.cli.execution import monitor_progress, print_result
from pgproof.cli.options import JsonFlag, OutputDirectory, ProblemArgument, add_options
lazy from pgproof.analysis.saving import check_analysis_directory


@add_options(RunOptions, excluded=("method", "digits"))
def analyze(
    problem: ProblemArgument,
    method: Annotated[str | None, typer.Option(help="Analyse only pg, npg or kakade.")] = None,
    output: OutputDirectory = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Decide every claim that applies to a problem.

    With features: whether each method converges, and repairs. For a tabular MDP: the table of rates.
    """
    loaded = pgproof.load(problem)
    if output:
        check_analysis_directory(output, loaded)
    with monitor_progress():
        analysis = pgproof.analyze(loaded, method=method, **options)
    print_result(analysis, as_json)
    if output:
        previous_paths = sorted(output.glob("*"))
        saved = analysis.save(output)
        problems = [str(path) for path in saved if path.suffix != ".json"]
        lines = [f"{len(saved) - len(problems)} certificates saved; verify them with: pgproof check {output}"]
        lines += [f"repaired problem saved: {path}" for path in problems]
        lines += [f"stale file removed: {path}" for path in previous_paths if not os.path.lexists(path)]
        print("", *lines, sep="\n", file=sys.stderr if as_json else sys.stdout)
    raise typer.Exit(0 if analysis.decided else 3)


def reproduce(output: OutputDirectory = None, as_json: JsonFlag = False) -> None:
    """Certify each statement of the two talks, and print the ledger."""
    with monitor_progress():
        ledger = pgproof.reproduce(output)
    print_result(ledger, as_json)
    for difference in ledger.differences:
        print(difference, file=sys.stderr)
    raise typer.Exit(1 if ledger.differences else 0)


COMMANDS = (analyze, reproduce)
