"""Markdown in which any text stays text. Notebook views and reports are both written in it."""

import re
from collections.abc import Callable, Iterable, Sequence

from pgproof.formatting.text import FormattedValues
lazy from pgproof.formatting.formulas import SCRIPT

_SPECIAL_CHARACTERS = re.compile(r"[\\`*_\[\]<>&|$~#@]|:(?=//)|(?<=www)\.")


def escape_text(text: str) -> str:
    """Replace the characters that could start markup, mathematics or a link by character references."""
    return _SPECIAL_CHARACTERS.sub(lambda match: f"&#{ord(match[0])};", " ".join(text.splitlines()))


def format_scripts(text: str, escape: Callable[[str], str] = escape_text) -> str:
    """Escape `text`, with x_a as an HTML subscript and e^{t} as a superscript."""
    pieces, end = [], 0
    for script in SCRIPT.finditer(text):
        tag = "sub" if script[0][0] == "_" else "sup"
        content = format_scripts("".join(script.groups("")), escape)
        pieces += [escape(text[end : script.start()]), f"<{tag}>{content}</{tag}>"]
        end = script.end()
    return "".join(pieces) + escape(text[end:])


def join_table(rows: Iterable[Sequence[str]]) -> str:
    """Return a table of cells that are already Markdown. The first row is the header."""
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, [":--"] * len(header), *body))


def format_table(rows: Iterable[Sequence[str]]) -> str:
    return join_table([escape_text(cell) for cell in row] for row in rows)


def format_code_block(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())


def join_blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def format_headline(verdict: str, statement: str, escape: Callable[[str], str] = escape_text) -> str:
    return f"**{verdict.capitalize()}:** {escape(statement.removeprefix('Undecided: '))}"


def format_value_table(values: FormattedValues) -> str:
    """Return the table of the values that have a row for each action or state."""
    return join_blocks(
        format_table(values.table) if values.table else "",
        values.truncation_note and f"({values.truncation_note})",
    )
