"""Results as plain text: labels in place of indices, bounds as formulas, and large tables truncated."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flint import arb, fmpq

from pgproof.core.conclusions.phrases import format_number, join_truncated
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import Claim
from pgproof.core.model.mdp import ContextualBanditData, MDPData
from pgproof.core.model.problem import Problem
from pgproof.formatting.numbers import format_decimal
from pgproof.formatting.objective import format_mdp_objective
lazy from pgproof.formatting.lemmas import format_citations

MAX_WIDTH = 100
MAX_ROWS = 16
MAX_COLUMNS = 8
_BY_ACTION = ("policy", "projection")
_BY_STATE = ("policy", "limit_policy", "values", "optimal_actions", "start")


class ResultView(NamedTuple):
    """The data of a result that the formatters display."""

    verdict: str
    statement: str
    problem: Problem | None
    claim: Claim
    values: Mapping[str, Any]
    relies_on: Sequence[str]
    established_statements: Sequence[str]
    notes: Sequence[str]


class FormattedValues(NamedTuple):
    """The values of a result as text."""

    lines: list[tuple[str, str]]
    table: list[list[str]]
    """A header, then a row for each action or state. It is empty if no value needs one."""
    truncation_note: str
    """What the table omits."""


def _format_rounded(x: fmpq) -> str:
    return f"≈{arb(x).str(6, radius=False)}"


def abbreviate_interval(interval: Interval, max_digits: int) -> str:
    """Return the leading digits, up to `max_digits`, to which both ends round alike, or both ends."""
    for digits in range(max_digits, 0, -1):
        lower, upper = (arb(x).str(digits, radius=False) for x in (interval.lower, interval.upper))
        if lower == upper:
            return f"≈{lower}"
    return format_result_value(interval)


def _format_exact(x: fmpq) -> str:
    """Format a bound that was rounded to a decimal as that decimal."""
    if 100 <= x.q < 10**1000 and "/" not in (text := format_decimal(x)) and len(text) <= 40:
        return text
    return format_number(x)


def format_result_value(value: Any, is_brief: bool = False) -> str:
    """With `is_brief`, long numbers are rounded and marked ≈. A dash stands for an unavailable action."""
    if isinstance(value, Interval):
        if is_brief and value.lower == value.upper:
            return format_result_value(value.lower, is_brief)
        if is_brief and _format_rounded(value.lower) == _format_rounded(value.upper):
            return _format_rounded(value.lower)
        if is_brief and 0 <= value.lower < value.upper < fmpq(1, 10**6):
            return "<1e-6"
        return f"[{format_decimal(value.lower)}, {format_decimal(value.upper)}]"
    if isinstance(value, list | tuple):
        return f"({join_truncated((format_result_value(entry, is_brief) for entry in value), MAX_ROWS)})"
    if isinstance(value, dict):
        return join_truncated(
            f"{key} = {format_result_value(entry, is_brief)}" for key, entry in value.items()
        )
    if isinstance(value, fmpq):
        return _format_rounded(value) if is_brief and len(_format_exact(value)) > 12 else _format_exact(value)
    return "–" if value is None else str(value)


def _format_term(x: fmpq) -> str:
    """Format a number inside a formula, as a decimal if that is shorter than its fraction."""
    return min(format_result_value(x), format_decimal(x), key=len) if len(str(x)) > 4 else str(x)


def format_rate_bound(bound: dict[str, fmpq]) -> str:
    """Format C·exp(−c·t) or C/(t + b)^p. C, c and b may be given by their logarithms."""
    scale = (
        _format_term(bound["scale"])
        if "scale" in bound
        else f"exp({format_result_value(bound['log_scale'])})"
    )
    exponent = (
        format_result_value(bound["exponent"])
        if "exponent" in bound
        else f"exp({format_result_value(bound['log_exponent'])})"
    )
    negated = f"≈−{exponent[1:]}" if exponent.startswith("≈") else f"−{exponent}"
    if "log_shift" in bound:
        shift = f"+ exp({format_result_value(bound['log_shift'])})"
    elif bound.get("shift") == 0:
        return f"{scale}·t^({negated})"
    elif "shift" in bound:
        shift = f"{'−' if bound['shift'] < 0 else '+'} {_format_term(abs(bound['shift']))}"
    else:
        return f"{scale}·exp({negated}·t)"
    return f"{scale}/(t {shift})" if exponent == "1" else f"{scale}·(t {shift})^({negated})"


def apply_labels(value: Any, labels: Sequence[str]) -> Any:
    """Replace each Python integer, which in a conclusion's values is an index, by its label."""
    if not isinstance(value, list | tuple):
        return labels[value] if type(value) is int else value
    entries = [apply_labels(entry, labels) for entry in value]
    return (
        join_truncated(entries, MAX_ROWS) if value and all(type(entry) is int for entry in value) else entries
    )


def is_matrix(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(row, list | tuple) for row in value)


def _format_action_groups(key: str, groups: Sequence[Sequence[Any]], labels: Sequence[str]) -> str:
    """Format pairs or triples whose leading entries are action indices."""
    if key == "falling":
        return join_truncated((f"π({labels[a]})/π({labels[b]})" for a, b in groups), MAX_ROWS)
    return join_truncated(
        (format_result_value([apply_labels(x, labels) for x in group]) for group in groups), MAX_ROWS
    )


def _format_line(result: ResultView, key: str, value: Any) -> str:
    if isinstance(value, dict) and value.keys() & {"exponent", "log_exponent"} and key != "point":
        return format_rate_bound(value)
    if isinstance(value, list | tuple) and not value:
        return "none"
    if isinstance(result.problem, BanditData) and result.claim.kind not in ("derive", "statement"):
        if is_matrix(value):
            return _format_action_groups(key, value, result.problem.labels)
        value = apply_labels(value, result.problem.labels)
    elif isinstance(result.problem, MDPData) and key == "state":
        value = apply_labels(value, result.problem.states)
    text = format_result_value(value)
    if isinstance(value, fmpq) and "/" in text and len(text) > 12:
        return f"{text} {_format_rounded(value)}"
    return (
        text
        if len(text) <= 2 * MAX_WIDTH or isinstance(value, Interval)
        else format_result_value(value, is_brief=True)
    )


def _is_table_column(problem: Problem | None, key: str, value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    if isinstance(problem, MDPData):
        is_theta = key == "start" and problem.family != "tabular"
        return key in _BY_STATE and not is_theta and len(value) == problem.S
    return (
        problem is not None
        and key in _BY_ACTION
        and (problem.A > MAX_ROWS or len(format_result_value(value)) > MAX_WIDTH)
    )


def _get_state_noun(problem: Problem) -> str:
    return "context" if isinstance(problem, ContextualBanditData) else "state"


def _build_table(problem: Problem, values: dict[str, Any]) -> tuple[list[list[str]], str]:
    noun, labels = (
        (_get_state_noun(problem), problem.states)
        if isinstance(problem, MDPData)
        else ("action", problem.actions)
    )
    actions = problem.actions if isinstance(problem, MDPData) else ()
    cells: list[list[Any]] = [[noun, *labels[:MAX_ROWS]]]
    omitted = [f"{len(labels) - MAX_ROWS:,} more {noun}s"] if len(labels) > MAX_ROWS else []
    for key, value in values.items():
        rows = [apply_labels(row, actions) for row in value[:MAX_ROWS]]
        if not isinstance(rows[0], list):
            cells.append([key, *rows])
            continue
        cells += [[f"{key}({label})", *column] for label, column in zip(actions[:MAX_COLUMNS], zip(*rows))]
        omitted += [f"{len(actions) - MAX_COLUMNS:,} more actions"] if len(actions) > MAX_COLUMNS else []
    table = exact_table = [list(map(format_result_value, row)) for row in zip(*cells)]
    has_long_fraction = any(
        isinstance(cell, fmpq) and len(str(cell)) > 24 for column in cells for cell in column
    )
    if has_long_fraction or len(cells) > 3 and max(map(len, align_columns(exact_table))) > MAX_WIDTH:
        table = [[format_result_value(cell, is_brief=True) for cell in row] for row in zip(*cells)]
    omitted += ["every digit"] if table != exact_table else []
    return table, f"--json and .values have {' and '.join(omitted)}" if omitted else ""


def format_values(result: ResultView) -> FormattedValues:
    problem, values = result.problem, result.values
    columns = {key: value for key, value in values.items() if _is_table_column(problem, key, value)}
    lines = [(key, _format_line(result, key, value)) for key, value in values.items() if key not in columns]
    return FormattedValues(lines, *(_build_table(problem, columns) if problem and columns else ([], "")))


def align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return rows of equal length as lines with left-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _format_rows(value: Any) -> list[str]:
    """Return a line for each record, row of a numeric matrix or enclosure of a long vector, or else none."""
    if not isinstance(value, list | tuple) or not value:
        return []
    if all(isinstance(x, Interval) for x in value) and len(format_result_value(value)) > MAX_WIDTH:
        lines = list(map(format_result_value, value[:MAX_ROWS]))
    elif all(isinstance(x, dict) for x in value):
        lines = [format_result_value(record, is_brief=True) for record in value[:MAX_ROWS]]
    elif is_matrix(value) and {type(x) for row in value for x in row} <= {fmpq, Interval, type(None)}:
        rows = [row[:MAX_COLUMNS] for row in value[:MAX_ROWS]]
        lines = align_columns([list(map(format_result_value, row)) for row in rows])
        if max(map(len, lines)) > MAX_WIDTH:
            lines = align_columns([[format_result_value(x, is_brief=True) for x in row] for row in rows])
        lines[0] += f"  and {len(value[0]) - MAX_COLUMNS:,} more columns" * (len(value[0]) > MAX_COLUMNS)
    else:
        return []
    return lines + [f"and {len(value) - MAX_ROWS:,} more"] * (len(value) > MAX_ROWS)


def format_definitions(result: ResultView) -> str:
    """Return the definitions of the reward and the gap on an MDP, unless the result reports nothing."""
    is_empty = result.verdict == "undecided" and not result.values and not result.established_statements
    return "" if is_empty else format_mdp_objective(result.problem, result.claim)


def format_result(result: ResultView) -> str:
    values, lines = format_values(result), []
    for key, text in values.lines:
        first, *rest = _format_rows(result.values[key]) or [text]
        lines += [f"{key} = {first}", *(" " * len(f"{key} = ") + line for line in rest)]
    lines += align_columns(values.table)
    lines += [f"({values.truncation_note})"] if values.truncation_note else []
    lines += [f"definitions: {definitions}"] if (definitions := format_definitions(result)) else []
    lines += [f"relies on: {format_citations(result.relies_on)}"] if result.relies_on else []
    lines += [f"established: {statement}" for statement in result.established_statements]
    lines += [f"note: {note}" for note in result.notes]
    headline = result.statement if result.verdict == "undecided" else f"{result.verdict}: {result.statement}"
    return "\n  ".join([headline, *lines])
