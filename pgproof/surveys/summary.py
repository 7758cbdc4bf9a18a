"""The tables of a survey. They are counts, so their size does not grow with the number of instances."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pgproof.surveys.records import Record

CONDITION_SETS = {
    "(i)": ("order",),
    "(ii)": ("feature",),
    "(i) and (ii)": ("order", "feature"),
    "speculated": ("speculated",),
    "(i) and speculated": ("order", "speculated"),
}
CRITERION_TITLE = "pgproof's criterion"
COLUMNS = ("right", "wrong", "unconfirmed", "silent", "silent, converges", "silent, fails")
_COLUMN_IF_CONDITION_HOLDS = {"proved": "right", "refuted": "wrong", "undecided": "unconfirmed"}
_COLUMN_IF_CONDITION_FAILS = {"proved": "silent, converges", "refuted": "silent, fails"}
MAX_LISTED_ERRORS = 10


def _measure_problem(problem: dict[str, Any]) -> tuple[int, int, int]:
    """Return the shape and the length in characters of the features, or of a tabular MDP's rewards."""
    rows = problem.get("features", problem["rewards"])
    if "features" in problem and isinstance(problem["rewards"][0], list):
        rows = [row for state_rows in rows for row in state_rows if row]
    return len(rows), len(rows[0]), sum(len(x or "") for row in rows for x in row)


def _get_problem_type(problem: dict[str, Any]) -> str:
    if "transitions" in problem:
        return "MDP with features" if "features" in problem else "MDP"
    return "contextual bandit" if isinstance(problem["rewards"][0], list) else "bandit"


def _format_table(columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    cells = [[f"{x:,}" if isinstance(x, int) else x for x in row] for row in (columns, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


@dataclass(repr=False)
class SurveySummary:
    """The counts of a survey. `str()` gives its tables in Markdown, and `as_dict()` the same counts."""

    planned: int
    scope: str
    """The starts, and any step or λ, of the question."""
    instances: int = 0
    conditions: dict[str, Counter[str]] = field(default_factory=dict)
    """Each condition, as a prediction that PG converges, against the verdict."""
    verdicts: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """Counts by problem type, method, verdict, and its lemmas or the cause if undecided."""
    smallest_undecided: dict[str, Record] = field(default_factory=dict)
    """For each cause, the smallest problem on which PG stays undecided."""
    out_of_time: int = 0
    failed: int = 0
    errors: list[str] = field(default_factory=list)
    """The first few of the instances that could not be read or decided."""
    stopped: str = ""

    def add_record(self, record: Record) -> None:
        self.instances += 1
        if "out_of_time" in record:
            self.out_of_time += 1
        elif "error" in record:
            self.failed += 1
            if len(self.errors) < MAX_LISTED_ERRORS:
                self.errors.append(f"{record.get('file', record['index'])!r}: {record['error']}")
        else:
            problem_type, verdicts = _get_problem_type(record["problem"]), record["converges"]
            self.verdicts.update((problem_type, method, *outcome) for method, outcome in verdicts.items())
            verdict, cause = verdicts.get("pg", (None, None))
            if verdict and "conditions" in record:
                self._add_conditions(record, verdict)
            if verdict == "undecided":
                candidates = self.smallest_undecided.get(cause, record), record
                self.smallest_undecided[cause] = min(
                    candidates, key=lambda entry: _measure_problem(entry["problem"])
                )

    def _add_conditions(self, record: Record, verdict: str) -> None:
        for title, names in CONDITION_SETS.items():
            counts = self.conditions.setdefault(title, Counter())
            if all(record["conditions"][name] == "proved" for name in names):
                counts[_COLUMN_IF_CONDITION_HOLDS[verdict]] += 1
            else:
                counts.update(["silent", *filter(None, [_COLUMN_IF_CONDITION_FAILS.get(verdict)])])
        self.conditions.setdefault(CRITERION_TITLE, Counter())[
            "silent" if verdict == "undecided" else "right"
        ] += 1

    @property
    def complete(self) -> bool:
        return self.instances == self.planned and not self.out_of_time

    def as_dict(self) -> dict[str, Any]:
        keys = ("problem", "method", "verdict", "by")
        return {
            "planned": self.planned,
            "scope": self.scope,
            "instances": self.instances,
            "conditions": {
                title: {c: counts[c] for c in COLUMNS} for title, counts in self.conditions.items()
            },
            "verdicts": [dict(zip(keys, key), count=n) for key, n in sorted(self.verdicts.items())],
            "smallest_undecided": {
                cause: self.smallest_undecided[cause]["problem"] for cause in sorted(self.smallest_undecided)
            },
            "out_of_time": self.out_of_time,
            "failed": self.failed,
            "errors": self.errors,
            "stopped": self.stopped,
        }

    def __str__(self) -> str:
        data = self.as_dict()
        parts = [
            f"{self.instances:,} of {self.planned:,} instances; the question is convergence {self.scope}."
        ]
        if self.conditions:
            rows = ([title, *counts.values()] for title, counts in data["conditions"].items())
            parts.append(_format_table([f"PG converges {self.scope}, says", *COLUMNS], rows))
        if self.verdicts:
            columns = "problem", "method", "converges", "lemmas, or cause", "count"
            parts.append(_format_table(columns, (row.values() for row in data["verdicts"])))
        notes = [
            f"Smallest undecided, {cause}: {json.dumps(problem)}"
            for cause, problem in data["smallest_undecided"].items()
        ]
        if self.out_of_time:
            notes.append(f"{self.out_of_time:,} timed out and are in no table; try a larger budget.")
        if self.failed:
            notes.append(f"{self.failed:,} could not be read or decided, and are in no table:")
            notes += [f"  {error}" for error in self.errors]
        if self.stopped:
            notes.append(f"Stopped: {self.stopped}.")
        return "\n\n".join(filter(None, [*parts, "\n".join(notes)]))

    def __repr__(self) -> str:
        return str(self)
