"""Numbers as spreadsheets write them: decimal commas, grouped thousands, percentages, TRUE, (3) for −3."""

import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

from flint import fmpq

from pgproof.core.errors import InputError, format_value
from pgproof.core.numerics.rationals import parse_rational
from pgproof.problems.coercion import convert_scalar

NUMERIC_TEXT = re.compile(r"[-+−(]?[.,]?\d[-+\d.,/eE%) ]*")
"""A cell that resembles a number, whatever its decimal mark."""

_GROUPED_NUMBERS = {
    mark: re.compile(rf"[+\-−]?[1-9]\d{{0,2}}([{other}'’ \xa0\u202f\u2009])\d{{3}}(\1\d{{3}})*(\{mark}\d*)?")
    for mark, other in (".,", ",.")
}
_MARK_NAMES = {".": "point", ",": "comma"}


class NumberCell(str):
    """The text of a cell that its source stores as a number, so that its decimal mark is always a point."""

    __slots__ = ()


def convert_cell(value: Any) -> str:
    """Return the text of a typed cell. None and NaN are empty."""
    if type(value) is str:
        return value.strip()
    if type(value) is float:
        return NumberCell(repr(value).removesuffix(".0")) if value == value else ""
    if isinstance(value, bool):
        return NumberCell(int(value))
    if isinstance(value, Real | Decimal):
        return NumberCell(convert_scalar(value, "cell")) if value == value else ""
    return "" if value is None else str(value).strip()


def parse_cell(text: str, decimal_mark: str, field_path: str = "") -> fmpq:
    """Parse a cell whose decimal mark is `decimal_mark`."""
    if type(text) is NumberCell:
        return parse_rational(str(text), field_path)
    if text.lower() in ("true", "false"):
        return fmpq(text.lower() == "true")
    if text.endswith("%") and text.count("%") == 1:
        return parse_cell(text[:-1].strip(), decimal_mark, field_path) / 100
    if text[:1] == "(" and text[-1:] == ")" and text[1].isdigit():
        return -parse_cell(text[1:-1], decimal_mark, field_path)
    if grouped := _GROUPED_NUMBERS[decimal_mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    if decimal_mark == "," and "." in text:
        raise InputError(
            f"{field_path}: {format_value(text)} has a point, but other numbers have decimal commas"
        )
    return parse_rational(text.replace(decimal_mark, ".").replace("–", "-"), field_path)


def _is_number(text: str, mark: str) -> bool:
    try:
        parse_cell(text, mark)
    except InputError:
        return False
    return True


def detect_decimal_mark(cells: Iterable[tuple[str, str]], delimiter: str) -> str:
    """Return the decimal mark of a table, from the location and the text of each of its numbers.

    The first number that parses with only one mark decides. Failing that, 1.234 is a decimal if the
    delimiter is a comma. Anything else is ambiguous.
    """
    ambiguous_cells: dict[str, tuple[str, str]] = {}
    for location, text in cells:
        if type(text) is not NumberCell and ("." in text or "," in text):
            marks = [mark for mark in ".," if _is_number(text, mark)]
            if len(marks) == 1:
                return marks[0]
            if marks:
                ambiguous_cells.setdefault("," if "," in text else ".", (location, text))
    if delimiter == ",":
        ambiguous_cells.pop(".", None)
    for mark, (location, text) in ambiguous_cells.items():
        raise InputError(
            f"{location}: {format_value(text)} is ambiguous, as its {_MARK_NAMES[mark]} may mark decimals "
            f"or thousands; write {text.replace(mark, '')} or {re.sub(r'(?<=[.,]\d{3})', '0', text)}"
        )
    return "," if delimiter == ";" else "."
