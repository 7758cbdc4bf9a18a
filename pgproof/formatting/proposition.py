"""A result as a short LaTeX proposition: the problem, the statement, and the values that it refers to."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from flint import arb, fmpq

from pgproof.core.conclusions.phrases import join_truncated
from pgproof.core.conclusions.rates import format_decimal, round_down, round_up
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim, IdentityClaim
from pgproof.core.model.environment import to_dense
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.balls import use_precision
from pgproof.formatting.formulas import typeset_prose
from pgproof.formatting.glyphs import list_glyph_macros
from pgproof.formatting.literals import decode_literals, encode_literal
from pgproof.formatting.matrices import MAX_COLUMNS, MAX_ROWS, Display, arrange_displays, typeset_matrix
from pgproof.formatting.objective import format_initial_distribution, format_objective, has_transitions
from pgproof.formatting.text import (
    ResultView,
    apply_labels,
    format_rate_bound,
    format_result_value,
    is_matrix,
)
from pgproof.version import __version__
lazy from pgproof.formatting.equations import typeset_derived_expression, typeset_identity

SIGNIFICANT_DIGITS = 6
MAX_VECTOR_ENTRIES = 6

_SYMBOLS = {
    "theta": "θ",
    "policy": "π",
    "objective": "J",
    "start": "θ₀",
    "limit_theta": "θ_∞",
    "limit_policy": "π_∞",
    "limit_objective": "J_∞",
    "limit_gap": "gap_∞",
    "log_gap": "log gap",
    "gap": "gap",
    "time": "t",
    "values": "V*",
    "weights": "w",
    "w": "w",
    "projection": "r̂",
}
"""The values that a proposition gives by a symbol. It gives others only if its statement needs them."""
_REDUNDANT_KEYS = ("bregman", "constant", "left", "right")
"""Enclosures that are omitted unless the statement names them."""


def _format_entry(value: Any) -> str:
    """An enclosure is rounded outwards, so it stays true. A rounded exact number is marked ≈."""
    if not isinstance(value, Interval) or value.lower == value.upper:
        return format_result_value(value, is_brief=True)
    with use_precision(128):
        lower = round_down(arb(value.lower), SIGNIFICANT_DIGITS) if value.lower else value.lower
        upper = round_up(arb(value.upper), SIGNIFICANT_DIGITS) if value.upper else value.upper
    short = (min(ends, key=fmpq.height_bits) for ends in ((lower, value.lower), (upper, value.upper)))
    return f"[{', '.join(map(format_decimal, short))}]"


def _typeset_rows(left_side: str, rows: Any, row_count: int) -> Display:
    entries = [list(map(_format_entry, row[: MAX_COLUMNS + 1])) for row in islice(rows, MAX_ROWS)]
    return typeset_matrix(left_side, entries, row_count)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _describe_problem(problem: Problem) -> str:
    is_bandit = isinstance(problem, BanditData)
    action, pair = ("a", "a") if is_bandit else ("a|s", "s,a")
    weight = f"ρ({action}) " if problem.reference else ""
    logit = f"θ({pair})" if problem.family == "tabular" else f"x_{{{pair}}}·θ"
    policy = f"the policy π({action}) ∝ {weight}exp({logit})"
    if problem.family != "tabular":
        policy += f" with θ ∈ ℝ{f'^{problem.d}' * (problem.d > 1)}"
    if is_bandit:
        actions = join_truncated(problem.actions, MAX_ROWS)
        return f"Consider {policy} on the bandit with the actions {actions}, where"
    if has_transitions(problem):
        discount = _format_inline_value(problem.gamma, ())
        environment = f"MDP with {_format_count(problem.S, 'state')} and the discount γ {discount}"
    else:
        environment = f"contextual bandit with {_format_count(problem.S, 'context')}"
    pairs = (
        encode_literal(decode_literals(f"({problem.states[s]}, {problem.actions[a]})"))
        for s, a in problem.pairs
    )
    return (
        f"Consider {policy} on the {environment}, whose initial distribution μ is "
        f"{format_initial_distribution(problem)}. "
        f"With rows for the pairs {join_truncated(pairs, MAX_ROWS)}, let"
    )


def _typeset_problem(problem: Problem) -> list[str]:
    tables: dict[str, Any] = {} if problem.family == "tabular" else {"X": problem.X}
    tables["r"] = zip(problem.r)
    if problem.reference:
        tables["ρ"] = zip(problem.reference)
    if has_transitions(problem):
        tables["P"] = (to_dense(row, problem.S) for row in problem.P)
    displays = [_typeset_rows(f"{name} =", rows, len(problem.pairs)) for name, rows in tables.items()]
    lines = [typeset_prose(_describe_problem(problem)), *arrange_displays(displays)]
    if any(display.is_abbreviated for display in displays):
        lines.append("(These are abbreviated; the certificate has every entry exactly.)")
    return lines


def _has_enclosure(value: Any) -> bool:
    return any(map(_has_enclosure, value)) if isinstance(value, list | tuple) else isinstance(value, Interval)


def _select_values(result: ResultView) -> Iterator[tuple[str, Any]]:
    """Yield the symbol or the name of each value that the statement may refer to, with the value."""
    for key, value in result.values.items():
        if key == "start" and result.problem and result.problem.family == "tabular":
            yield "π₀", value
        elif key in _SYMBOLS:
            yield _SYMBOLS[key], value
        elif key == "constant" and "constant" in result.statement:
            yield key, value
        elif f"`{key}`" in result.statement or _has_enclosure(value) and key not in _REDUNDANT_KEYS:
            yield f"`{key}`", value


def _format_inline_value(value: Any, labels: Sequence[str]) -> str:
    """Return the relation and the value, such as `= (1, 2)` or `∈ [0, 1] × [2, 3]`."""
    if not isinstance(value, list | tuple):
        text = _format_entry(value)
        return f"≈ {text[1:]}" if text[0] == "≈" else f"{'∈' if text[0] == '[' else '='} {text}"
    entries = [_format_entry(apply_labels(x, labels)) for x in value[:MAX_VECTOR_ENTRIES]]
    ellipsis = ["…"] * (len(value) > MAX_VECTOR_ENTRIES)
    if any(entry[0] == "[" for entry in entries):
        return f"∈ {' × '.join([x if x[0] == '[' else f'{{{x}}}' for x in entries] + ['⋯'] * len(ellipsis))}"
    vector = ", ".join(entries + ellipsis)
    return f"{'≈' if '≈' in vector else '='} ({vector.replace('≈', '')})"


def _typeset_values(result: ResultView) -> list[str]:
    values, clauses, displays = result.values, [], []
    if "upper" in values and "gap ≤" not in result.statement:
        lower = f"{format_rate_bound(values['lower'])} ≤ " if "lower" in values else ""
        clauses.append(f"{lower}gap ≤ {format_rate_bound(values['upper'])}")
    for name, value in _select_values(result):
        if value and is_matrix(value):
            relation = (
                "∈"
                if any(isinstance(x, Interval) and x.lower < x.upper for row in value for x in row)
                else "="
            )
            displays.append(_typeset_rows(f"{name} {relation}", value, len(value)))
        elif value is not None:
            clauses.append(
                f"{name} {_format_inline_value(value, result.problem.actions if result.problem else ())}"
            )
    if not clauses and not displays:
        return []
    if displays:
        return [
            typeset_prose(f"Here {', '.join(clauses)} and" if clauses else "Here"),
            *arrange_displays(displays),
        ]
    return [typeset_prose(f"Here {', '.join(clauses)}.")]


def typeset_proposition(result: ResultView, expression: Any = None) -> str:
    """Return a `proposition` environment. The labels in `result` are literals, and it is not undecided."""
    lines = _typeset_problem(result.problem) if result.problem else []
    if objective := format_objective(result.problem, result.claim):
        if isinstance(result.claim, ConvergesClaim):
            objective += " A run converges if its gap tends to 0."
        lines.append(typeset_prose(objective))
    if isinstance(result.claim, IdentityClaim):
        lines += typeset_identity(result, result.claim)
    else:
        lines.append(typeset_prose(result.statement))
    lines += _typeset_values(result)
    lines += [] if expression is None else typeset_derived_expression(expression)
    body = "\n".join(lines)
    lemmas = f", by its lemmas {', '.join(result.relies_on)}" if result.relies_on else ""
    return "\n".join(
        [
            f"% Checked by pgproof {__version__}{lemmas}. Needs amsmath and amssymb.",
            r"\ifdefined\proposition\else\newtheorem{proposition}{Proposition}\fi",
            *list_glyph_macros(body),
            r"\begin{proposition}",
            body,
            "\\end{proposition}\n",
        ]
    )
