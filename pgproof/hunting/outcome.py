"""The outcome of a search."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from pgproof.core.errors import InputError
from pgproof.directories import check_output_directory, list_files, write_directory
from pgproof.files import check_output_file, write_atomically
from pgproof.hunting.cases import encode_case
from pgproof.hunting.evaluation import CaseResult, CaseStatus
from pgproof.results import Result
lazy from pgproof.formatting.markup import format_headline, format_table, join_blocks
lazy from pgproof.formatting.notebook import render_problem, render_result, render_view


class Counterexample(NamedTuple):
    case: Any
    result: CaseResult


@dataclass
class SearchStatistics:
    """Counts of the distinct cases up to the first counterexample. Shrinking does not change them."""

    status_counts: Counter[CaseStatus] = field(default_factory=Counter)
    timeout_count: int = 0
    is_exhausted: bool = False
    """Whether the strategy stopped giving new cases."""


def _locate_outputs(target: Path) -> tuple[Path, str, list[str]]:
    """Return the directory, the file name prefix and the names of earlier outputs other than `target`."""
    if target.suffix != ".json":
        return target, "", list_files(target, r"(conclusion|(hypothesis|evidence)-\d+)\.json")
    prefix = f"{target.stem}."
    return (
        target.parent,
        prefix,
        list_files(target.parent, rf"{re.escape(prefix)}(hypothesis|evidence)-\d+\.json"),
    )


def check_search_output(target: Path) -> None:
    """Raise InputError, before any work, if a counterexample could not be saved at `target`."""
    directory, prefix, previous_names = _locate_outputs(target)
    if prefix:
        check_output_file(target)
    check_output_directory(directory, previous_names)


@dataclass(frozen=True, repr=False, eq=False)
class Outcome:
    """`refuted`, with a certified counterexample, or `undecided`, with counts of the cases tried."""

    verdict: str
    statement: str
    values: dict[str, Any]
    conclusion: Result | None = None
    """The checked result that violates the conclusion."""
    hypotheses: tuple[Result, ...] = ()
    """The checked results by which the counterexample meets the hypothesis."""
    evidence: tuple[Result, ...] = ()
    """Every other checked result of the counterexample's evaluation."""

    @property
    def certificates(self) -> dict[str, Result]:
        """The checked results, by the names of their files."""
        named = {f"hypothesis-{n}": result for n, result in enumerate(self.hypotheses, 1)}
        named |= {f"evidence-{n}": result for n, result in enumerate(self.evidence, 1)}
        return {} if self.conclusion is None else named | {"conclusion": self.conclusion}

    @property
    def relies_on(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(name for result in self.certificates.values() for name in result.relies_on)
        )

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the certificates into a directory; or the conclusion's to x.json, and the rest beside it."""
        if self.conclusion is None:
            raise InputError("a search with no counterexample has no certificate")
        target = Path(path)
        directory, prefix, previous_names = _locate_outputs(target)
        results = {f"{prefix}{name}.json": result for name, result in self.certificates.items()}
        if prefix:
            check_output_file(target)
            conclusion_content = results.pop(f"{prefix}conclusion.json").encode_certificate(target)
        contents = {name: result.encode_certificate(directory / name) for name, result in results.items()}
        write_directory(directory, contents, previous_names)
        if prefix:
            write_atomically(target, conclusion_content)
        return target

    def as_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "statement": self.statement,
            "values": encode_case(self.values),
            "relies_on": list(self.relies_on),
            "results": {name: result.as_dict() for name, result in self.certificates.items()},
        }

    def __bool__(self) -> bool:
        raise TypeError("compare the search's .verdict with 'refuted': finding nothing proves nothing")

    def __str__(self) -> str:
        lines = [self.statement if self.conclusion is None else f"refuted: {self.statement}"]
        lines += [f"  {key} = {json.dumps(encode_case(value))}" for key, value in self.values.items()]
        lines += [f"{name}, {result}" for name, result in self.certificates.items()]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<{self.verdict}: {self.statement}>"

    def _repr_markdown_(self) -> str:
        counts = {key.replace("_", " "): f"{x:,}" for key, x in self.values.items() if isinstance(x, int)}
        return render_view(
            format_headline(self.verdict, self.statement),
            render_problem(self.values.get("problem")),
            format_table([list(counts), list(counts.values())]),
            *(
                join_blocks(f"*{name.capitalize()}*", render_result(x.view))
                for name, x in self.certificates.items()
            ),
        )


def build_outcome(
    subject: str,
    seed: int,
    statistics: SearchStatistics,
    counterexample: Counterexample | None,
    stop_reason: str,
) -> Outcome:
    """Summarize a search of `subject`. `stop_reason` is empty unless it ended early."""
    counts = statistics.status_counts
    proved_count, undecided_count = counts[CaseStatus.PROVED], counts[CaseStatus.UNDECIDED]
    met_count = proved_count + undecided_count + counts[CaseStatus.REFUTED]
    values: dict[str, Any] = {
        "seed": seed,
        "examples": counts.total(),
        "met_hypothesis": met_count,
        "proved": proved_count,
        "undecided": undecided_count,
        "hypothesis_undecided": counts[CaseStatus.HYPOTHESIS_UNDECIDED],
        "out_of_time": statistics.timeout_count,
    }
    if counterexample is None:
        text = (
            f"Undecided: no counterexample to {subject} among {counts.total():,} distinct cases"
            f"{f' ({stop_reason})' if stop_reason else ''}. Of the {met_count:,} that met the hypothesis, "
            f"the conclusion was certified for {proved_count:,} and left undecided for {undecided_count:,}. "
            f"This is no proof; try {_format_advice(met_count, statistics, stop_reason)}."
        )
        return Outcome("undecided", text, values)
    case, result = counterexample
    conclusion = result.conclusions[-1]
    inputs = {"problem": conclusion.problem} | ({} if conclusion.problem == case else {"case": case})
    text = f"A counterexample to {subject}{f', not fully shrunk ({stop_reason})' if stop_reason else ''}."
    return Outcome("refuted", text, inputs | values, conclusion, result.hypotheses, result.evidence)


def _format_advice(met_count: int, statistics: SearchStatistics, stop_reason: str) -> str:
    is_truncated = bool(stop_reason) and not statistics.is_exhausted
    if met_count:
        options = ["another seed, more examples or other sizes"]
    elif statistics.status_counts[CaseStatus.HYPOTHESIS_FALSE] or statistics.is_exhausted:
        options = ["a strategy that meets it"]
    else:
        options = ["smaller sizes"]
    if statistics.timeout_count:
        options.append(f"a larger budget: {statistics.timeout_count:,} timed out")
    elif is_truncated:
        options.append("a larger budget")
    return ", or ".join(options)
