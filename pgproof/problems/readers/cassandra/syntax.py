"""The statements of a file in Cassandra's MDP and POMDP format, as pomdp-solve reads it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pgproof.core.errors import InputError, format_value

_KEYWORDS = frozenset({"discount", "values", "states", "actions", "observations", "start", "T", "O", "R"})
_START_KEYWORDS = {"include": "start include", "exclude": "start exclude"}
_DETACHED_SIGN = re.compile(r"(?<![^\s:*])([+-])\s+(?=[\d.])")


class Statement(NamedTuple):
    """`keyword : selector : selector ... word word ...`. Only T, O and R have selectors."""

    location: str
    keyword: str
    selectors: list[str]
    words: list[str]
    word_lines: list[int]


def _split_tokens(text: str) -> tuple[list[str], list[int]]:
    """Return the tokens outside comments, and the line of each."""
    tokens: list[str] = []
    lines: list[int] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        words = _DETACHED_SIGN.sub(r"\1", line.partition("#")[0]).replace(":", " : ").split()
        tokens += words
        lines += [number] * len(words)
    return tokens, lines


def _find_statement_starts(tokens: list[str]) -> Iterator[int]:
    """A keyword that follows a colon is a name, as is the action R in `T : R : 0 : 0 1`."""
    for k, token in enumerate(tokens):
        if token in _KEYWORDS and (k == 0 or tokens[k - 1] != ":"):
            has_qualifier = token == "start" and tokens[k + 1 : k + 2] in (["include"], ["exclude"])
            if tokens[k + 1 + has_qualifier : k + 2 + has_qualifier] == [":"]:
                yield k


def parse_statements(text: str) -> Iterator[Statement]:
    tokens, lines = _split_tokens(text)
    starts = [*_find_statement_starts(tokens), len(tokens)]
    if starts[0] != 0:
        raise InputError(
            f"line {lines[0]}: expected a keyword such as `discount:`, got {format_value(tokens[0])}"
        )
    for start, end in pairwise(starts):
        keyword, selectors = _START_KEYWORDS.get(tokens[start + 1], tokens[start]), []
        position = tokens.index(":", start)
        if keyword in ("T", "O", "R"):
            while position + 1 < end and tokens[position] == ":":
                selectors.append(tokens[position + 1])
                position += 2
        else:
            position += 1
        words = tokens[position:end]
        if ":" in words:
            colon = tokens.index(":", position)
            raise InputError(f"line {lines[colon]}: unexpected colon after {format_value(tokens[colon - 1])}")
        if not words:
            raise InputError(f"line {lines[start]}: `{keyword}:` has no value")
        yield Statement(f"line {lines[start]}", keyword, selectors, words, lines[position:end])
