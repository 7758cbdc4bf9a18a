"""The contents of a report, as Markdown that either format renders. The user's text is in literals."""

import re
from collections.abc import Iterable
from hashlib import sha256
from itertools import islice

from flint import fmpq

from pgproof.core.conclusions.phrases import join_truncated
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import IdentityClaim
from pgproof.core.model.documents import format_json
from pgproof.core.model.problem import Problem
from pgproof.core.rules.table import RULES
from pgproof.formatting.lemmas import format_citations, load_lemmas
from pgproof.formatting.literals import decode_literals, encode_literal
from pgproof.formatting.markup import escape_text, format_table, join_blocks
from pgproof.formatting.objective import format_objective, has_transitions
from pgproof.formatting.text import MAX_ROWS as MAX_SUMMARY_ENTRIES
from pgproof.formatting.text import ResultView, format_result_value, format_values
from pgproof.reports.conditions import ConditionLog
from pgproof.reports.fields import format_fields, label_indices
from pgproof.results import Result
from pgproof.version import __version__
lazy from pgproof.formatting.equations import build_sides

TITLE = f"A certificate checked by pgproof {__version__}"
MAX_ROWS = 40


def _format_problem(problem: Problem, full: bool) -> str:
    def format_entry(x: fmpq) -> str:
        return str(x) if full else format_result_value(x)

    def join_entries(entries: list[str]) -> str:
        return join_truncated(entries, len(entries) if full else MAX_SUMMARY_ENTRIES)

    def format_distribution(entries: Iterable[tuple[int, fmpq]]) -> str:
        return join_entries([f"{problem.states[s]}: {format_entry(p)}" for s, p in entries if p])

    is_bandit, is_tabular = isinstance(problem, BanditData), problem.family == "tabular"
    columns: dict[str, Iterable[str]] = {}
    if not is_bandit:
        columns["state" if has_transitions(problem) else "context"] = (
            problem.states[s] for s, _ in problem.pairs
        )
    columns["action"] = (problem.actions[a] for _, a in problem.pairs)
    if not is_tabular:
        columns["features x"] = (f"({join_entries(list(map(format_entry, x)))})" for x in problem.X)
    columns["reward r"] = map(format_entry, problem.r)
    if problem.reference:
        columns["reference weight ρ"] = map(format_entry, problem.reference)
    if has_transitions(problem):
        columns["next state"] = map(format_distribution, problem.P)

    initial = f"the initial distribution μ, which is {format_distribution(enumerate(problem.mu))}"
    discount = format_entry(problem.gamma)
    if is_bandit:
        summary = f"A bandit with K = {problem.A:,} actions."
    elif has_transitions(problem):
        summary = f"An MDP with S = {problem.S:,} states, the discount γ = {discount} and {initial}."
    else:
        summary = f"A contextual bandit with S = {problem.S:,} contexts and {initial}."
    if is_tabular:
        summary += " The policy is the softmax of one parameter for each state and action."
    else:
        summary += f" The policy is π ∝ {'ρ·' if problem.reference else ''}exp(x·θ), with θ ∈ ℝ^{problem.d}."
    row_count = len(problem.pairs)
    limit = row_count if full else MAX_ROWS
    return join_blocks(
        "## Problem",
        escape_text(summary),
        format_table([list(columns), *islice(zip(*columns.values(), strict=True), limit)]),
        f"The certificate holds {row_count - limit:,} more rows." if row_count > limit else "",
    )


def _format_values(view: ResultView) -> str:
    """The names of values are literals. So are the values of an identity, which hold the user's symbols."""
    values, tables = format_values(view), []
    if values.lines:
        encode = encode_literal if isinstance(view.claim, IdentityClaim) else str
        tables.append(
            [["name", "value"], *([encode_literal(key), encode(text)] for key, text in values.lines)]
        )
    if values.table:
        header, *rows = values.table
        tables.append([[encode_literal(decode_literals(title)) for title in header], *rows])
    return join_blocks(*map(format_table, tables), values.truncation_note and "(This table is abbreviated.)")


def _format_claim(result: Result, full: bool) -> str:
    claim = result.certificate["claim"]
    if isinstance(result.claim, IdentityClaim) and None not in (sides := build_sides(result.claim)):
        claim = {"kind": claim["kind"], "left": str(sides[0]), "right": str(sides[1])}
        return format_fields(claim, full=True)
    return format_fields(claim, full)


def build_markdown(result: Result, log: ConditionLog, proofs: bool, full: bool) -> str:
    """Return the report of `result`, whose check `log` recorded."""
    view, problem, certificate = result.literal_view, result.problem, result.certificate
    digest = sha256(format_json(certificate).encode()).hexdigest()
    witness, library = certificate["witness"], load_lemmas()
    if problem:
        witness = label_indices(RULES[witness["rule"]]().witness_type, witness, problem)
    lemmas = library.collect_dependencies(result.relies_on)
    indirect_lemmas = lemmas[len(result.relies_on) :]
    citations = format_citations(result.relies_on) or "the definitions alone"
    return join_blocks(
        "## Statement",
        f"The claim is **{result.verdict}**. The checker concludes:",
        f"> {escape_text(view.statement).replace('&#96;', '`')}",
        _format_values(view),
        escape_text(format_objective(view.problem, view.claim)),
        _format_problem(view.problem, full) if view.problem else "",
        "## Claim and witness",
        "The verdict is on this claim:",
        _format_claim(result, full),
        "This is the witness. Its numbers are exact.",
        format_fields(witness, full),
        f"The certificate, as pgproof saves it, has the {encode_literal('SHA-256')} digest `{digest}`.",
        "## Inequalities checked",
        f"The checker made {log.counts.total():,} tests of {len(log.counts)} conditions for this report, "
        "and every one holds. A side written with ± is a ball that contains the true value; a side marked "
        "≈ was compared exactly, and is rounded here. An index under “where” counts from 0.",
        format_table(log.generate_rows(problem)),
        "## Lemmas used",
        escape_text(f"The verdict follows from these tests by {citations}."),
        escape_text(f"Their statements, proofs and notation cite {format_citations(indirect_lemmas)}.")
        if indirect_lemmas
        else "",
        *(re.sub("^#", "##", page, flags=re.MULTILINE) for page in library.generate_pages(lemmas, proofs)),
    )
