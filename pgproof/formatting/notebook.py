"""Notebook output: Markdown with typeset mathematics, truncated when large."""

import re
from collections.abc import Iterable
from typing import Any

from flint import fmpq, fmpz

from pgproof.core.kernel.enclosures import Interval
from pgproof.core.model.problem import Problem
from pgproof.formatting.lemmas import format_citations
from pgproof.formatting.markup import (
    escape_text,
    format_headline,
    format_scripts,
    format_value_table,
    join_blocks,
    join_table,
)
from pgproof.formatting.text import (
    MAX_COLUMNS,
    MAX_ROWS,
    ResultView,
    format_definitions,
    format_result_value,
    format_values,
    is_matrix,
)
from pgproof.formatting.typeset import typeset_numbers, typeset_problem

_PRIMED_POWER = re.compile(r"\{\\?\w+\}'+_\{[^{}]*\}(?=\^)")
"""SymPy writes a power of ρ′₁ with two superscripts, which TeX refuses unless the base is in braces."""


def render_view(*parts: str) -> str:
    """MathJax reads the finished page, and takes a $ or a \\ for text only in an element of its own."""
    return re.sub(r"(?<!<span>)&#(36|92);", r"<span>\g<0></span>", join_blocks(*parts))


def _is_small_matrix(value: Any) -> bool:
    if not is_matrix(value) or not 0 < len(value) <= MAX_ROWS:
        return False
    return all(
        0 < len(row) == len(value[0]) <= MAX_COLUMNS
        and all(isinstance(x, fmpq | fmpz | Interval) for x in row)
        for row in value
    )


def _render_value(value: Any, text: str) -> str:
    """Typeset an exact number, or a small matrix with its long entries rounded.

    Anything else stays text, because in a table MathJax breaks a formula at each comma and operator.
    """
    if _is_small_matrix(value):
        body = r" \\ ".join(" & ".join(format_result_value(x, is_brief=True) for x in row) for row in value)
        return rf"$\begin{{pmatrix}} {typeset_numbers(body)} \end{{pmatrix}}$"
    return f"${typeset_numbers(text)}$" if isinstance(value, fmpq | fmpz) else escape_text(text)


def render_problem(problem: Problem | None) -> str:
    return f"$${typeset_problem(problem)}$$" if problem else ""


def render_result(result: ResultView) -> str:
    """A derivation's statement holds no label, so x_a in it is always a subscript."""
    values, is_derived = (
        format_values(result),
        result.claim.kind == "derive" and result.verdict != "undecided",
    )
    rows = [(f"`{key}`", _render_value(result.values[key], text)) for key, text in values.lines]
    return render_view(
        format_headline(result.verdict, result.statement, format_scripts if is_derived else escape_text),
        join_table([("name", "value"), *rows]) if rows else "",
        format_value_table(values),
        escape_text(format_definitions(result)),
        escape_text(f"Relies on {format_citations(result.relies_on)}.") if result.relies_on else "",
        *(escape_text(f"Established: {statement}") for statement in result.established_statements),
        *(escape_text(f"Note: {note}") for note in result.notes),
    )


def render_derivation(result: ResultView, steps: Iterable[tuple[str, str]]) -> str:
    """Each step is a description and a formula in Markdown."""
    rendered_steps = (
        join_blocks(f"**{k}.** {format_scripts(description)}", _PRIMED_POWER.sub(r"{\g<0>}", formula))
        for k, (description, formula) in enumerate(steps, 1)
    )
    return render_view(*rendered_steps, render_result(result))
