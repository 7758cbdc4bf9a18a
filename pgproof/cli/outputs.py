"""The commands `plot`, `report` and `show-lemma`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import pgproof
from pgproof.api.options import RunOptions, TimeoutOptions
from pgproof.cli.execution import monitor_progress
from pgproof.cli.options import ProblemArgument, add_options
lazy from pgproof.core.numerics.deadline import DeadlineExceeded


@add_options(RunOptions, excluded=("method", "sigma", "digits"))
def plot(
    problem: ProblemArgument,
    kind: Annotated[
        str | None,
        typer.Argument(
            help="gap; landscape with 1 or 2 features; hull for a bandit; otherwise policy, polytope, graph."
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="Save the plot here: .png, .svg or .pdf.")
    ] = ...,  # type: ignore[assignment]
    method: Annotated[
        str | None, typer.Option(help="The methods to draw, as pg,npg or pg,kakade,sigma.")
    ] = None,
    sigma: Annotated[str | None, typer.Option(help="The exponents of the method sigma, as 0,3/2,2.")] = None,
    steps: Annotated[str | None, typer.Option(help="Draw this many updates, as 1e6.")] = None,
    time: Annotated[str | None, typer.Option(help="Draw the flow up to this time.")] = None,
    **options: Any,
) -> None:
    """Draw a problem and its runs. Curves are simulated, unless marked certified."""
    arguments = {key: value for key, value in locals().items() if key != "options"}
    with monitor_progress(), warnings.catch_warnings(record=True) as recorded_warnings:
        pgproof.plot(**arguments, **options)
    for warning in recorded_warnings:
        print(f"note: {warning.message}", file=sys.stderr)
    print(f"wrote {output}")


@add_options(TimeoutOptions)
def report(
    certificate: Annotated[Path, typer.Argument(help="A certificate file.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="Save the report here: .html or .tex.")],
    proofs: Annotated[bool, typer.Option("--proofs", help="Print the lemmas' proofs too.")] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Print the whole problem and witness, and every inequality.")
    ] = False,
    **options: Any,
) -> None:
    """Check a certificate, and write its report as HTML or LaTeX."""
    try:
        with monitor_progress():
            pgproof.report(certificate, output, proofs=proofs, full=full, **options)
    except pgproof.Rejected as rejection:
        print(f"{certificate}: rejected: {rejection}", file=sys.stderr)
        raise typer.Exit(1) from None
    except DeadlineExceeded as error:
        print(f"{certificate}: not checked: {error}{error.format_advice()}", file=sys.stderr)
        raise typer.Exit(3) from None
    print(f"wrote {output}")


def show_lemma(
    name: Annotated[str | None, typer.Argument(help="Such as B5. Without a name, list the lemmas.")] = None,
) -> None:
    """Print a lemma, with its notation and its proof."""
    pgproof.show_lemma(name)


COMMANDS = (plot, report, show_lemma)
