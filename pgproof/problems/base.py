"""What the public problem classes add to the exact data of `core.model`."""

from abc import abstractmethod
from typing import Any, Self

from pgproof.core.model.problem import Problem
lazy from pgproof.formatting.typeset import typeset_problem
lazy from pgproof.problems.arrays import ProblemArrays, build_arrays

MAX_REPR_LENGTH = 1000


def _format_literal(data: Any) -> str:
    """Return the Python literal of JSON data whose numbers are text. Integers lose their quotes."""
    if isinstance(data, list):
        return f"[{', '.join(map(_format_literal, data))}]"
    if isinstance(data, dict):
        return f"{{{', '.join(f'{key}: {_format_literal(entry)}' for key, entry in data.items())}}}"
    return data if isinstance(data, str) and "/" not in data else repr(data)


class PublicProblem(Problem):
    notes: tuple[str, ...] = ()
    """What was changed in reading the problem. Every result about it repeats these."""
    feature_names: tuple[str, ...] = ()
    """The titles of the feature columns, if the source is a table. They are not saved."""

    def _assign_data(self, data: Problem, notes: tuple[str, ...]) -> None:
        vars(self).update(vars(data), notes=notes)

    @classmethod
    def from_data(cls, data: Problem, notes: tuple[str, ...] = ()) -> Self:
        """Return a public problem that shares the numbers of `data`."""
        problem = cls.__new__(cls)
        problem._assign_data(data, notes)
        return problem

    def to_numpy(self) -> ProblemArrays:
        """Return the problem as new float64 arrays, each entry rounded to nearest."""
        return build_arrays(self)

    def _repr_latex_(self) -> str:
        return f"${typeset_problem(self)}$"

    @abstractmethod
    def _format_size(self) -> str:
        """Return the sizes of the problem, such as `4 actions and 2 features`."""

    def _format_call(self, *positional_keys: str) -> str:
        """Return the constructor call that gives the problem, or its sizes if that call is long."""
        name, dimension = type(self).__name__, 1 if self.family == "tabular" else self.d
        if len(self.pairs) * dimension <= 100:
            data = self.as_dict()
            arguments = [_format_literal(data.pop(key)) for key in positional_keys]
            arguments += [
                f"{key}={_format_literal(value) if key in ('initial', 'features', 'reference') else value}"
                for key, value in data.items()
            ]
            if len(call := f"{name}({', '.join(arguments)})") <= MAX_REPR_LENGTH:
                return call
        return f"<{name} with {self._format_size()}>"
