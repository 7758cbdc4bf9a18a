"""An analysis: named results about one problem, and their summary as text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pgproof.analysis.saving import save_analysis
from pgproof.formatting.markup import format_code_block, join_blocks
from pgproof.formatting.notebook import render_problem
from pgproof.formatting.text import align_columns
from pgproof.problems.documents import AnyProblem
from pgproof.results import Result

type Failure = Literal["open set", "null set", "one start"]
"""The starts from which a method is proved to fail. With `one start`, the measure of the rest is unknown."""


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Mapping[str, Result]):
    """A mapping from names, such as `pg`, to results. `print` shows its `text`."""

    problem: AnyProblem
    results: dict[str, Result]
    required_names: tuple[str, ...]
    """The names of the results without which the analysis is undecided."""
    text: str
    repairs: dict[str, AnyProblem] = field(default_factory=dict)
    """Changed problems. The result of the same name is the proof that the change works."""
    failures: dict[str, Failure] = field(default_factory=dict)
    """For each method that fails from some start of a problem with features."""

    def __getitem__(self, name: str) -> Result:
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @property
    def decided(self) -> bool:
        return all(self[name].verdict != "undecided" for name in self.required_names)

    def as_dict(self) -> dict[str, Any]:
        return {
            "decided": self.decided,
            "text": self.text,
            "results": {name: result.as_dict() for name, result in self.items()},
            "repairs": {name: problem.as_dict() for name, problem in self.repairs.items()},
            "failures": dict(self.failures),
        }

    def save(self, directory: str | PathLike[str]) -> list[Path]:
        """Write each certificate as NAME.json, and each repaired problem as NAME.problem.

        What an undecided result did establish is written as NAME-partial1.json and so on. The files of
        an earlier analysis are replaced or removed; a file that pgproof did not write raises InputError.
        """
        return save_analysis(Path(directory), self.problem, self.results, self.repairs)

    def __str__(self) -> str:
        return "\n".join([self.text, *(f"note: {note}" for note in self.problem.notes)])

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        return join_blocks(render_problem(self.problem), format_code_block(str(self)))


def format_columns(rows: Sequence[Sequence[str]]) -> str:
    """Return `rows`, which have equal lengths, as aligned text."""
    return "\n".join(align_columns(rows))
