"""A table of text cells, whatever its source: its header, the roles of its columns, and its numbers."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from flint import fmpq

from pgproof.core.conclusions.phrases import join_truncated
from pgproof.core.errors import InputError, format_value
from pgproof.core.model.problem_format import MAX_FEATURE_ROWS, MAX_LABEL_LENGTH, is_valid_label
from pgproof.problems.readers.cells import NUMERIC_TEXT, detect_decimal_mark, parse_cell
from pgproof.problems.readers.options import ReadOptions

MAX_HEADER_ROWS = 100
"""The header is among this many nonblank rows."""
MAX_TRANSITION_ROWS = 2_000_000
MAX_CELLS = 12_000_000

ROLE_TITLES = frozendict(
    (role, re.compile(rf"(?:# *)?(?:{pattern}):?", re.IGNORECASE))
    for role, pattern in {
        "reward": r"rewards?(?: *[(\[].*[)\]])?",
        "action": r"(?:action|arm|label)s?",
        "context": r"contexts?(?:[ _]?id)?",
        "reference": "reference",
        "initial": "initial",
        "next_state": r"(?:id)?state_?to|(?:next|to|new)[ _-]?(?:state|s)"
        r"|s(?:tate)?(?:['’′]|[ _]?(?:next|prime))|sp|to",
    }.items()
)
ROW_NAME_TITLE = re.compile(
    r"|#|name|id|index|idx|row|n[or]\.?|.*[_ ](?:id|idx|index)|unnamed: 0", re.IGNORECASE
)
REMARK_TITLE = re.compile(r"(?:remark|note|comment|description)s?", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z]+[/!?])")
"""The error values of spreadsheets, such as #N/A, are not comments."""


class MissingHeaderError(InputError):
    """The source has no row with a reward column."""

    @classmethod
    def from_options(cls, options: ReadOptions) -> MissingHeaderError:
        title = options.reward_column or "reward"
        hint = "" if options.reward_column else "; if the rewards have another title, give `reward_column`"
        return cls(f"no header was found: it must name a column `{title}` and at least one feature{hint}")


class Row(NamedTuple):
    location: str
    """The row in messages, such as `line 5`."""
    cells: list[str]
    """The cells without surrounding spaces."""


@dataclass(frozen=True)
class Table:
    """A header and at least one row, all of the same width."""

    header: Row
    rows: list[Row]
    options: ReadOptions
    delimiter: str = ""
    """The delimiter of a text file, which is evidence for its decimal mark."""

    @property
    def titles(self) -> list[str]:
        return self.header.cells

    def get_column(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.rows]

    def format_column(self, column: int) -> str:
        return f"{column + 1}, headed {format_value(self.titles[column])},"

    def _find_named_columns(self, title: str, option: str) -> list[int]:
        """Return the columns with exactly this title or, if there is none, with it in any case."""
        for normalize_case in (str, str.casefold):
            if columns := [
                k for k, other in enumerate(self.titles) if normalize_case(other) == normalize_case(title)
            ]:
                return columns
        known_titles = join_truncated(map(format_value, filter(None, self.titles)), 20)
        raise InputError(
            f"{option}: no column is headed {format_value(title)}; the titles are {known_titles}"
        )

    def find_selected_features(self) -> list[int] | None:
        """Return the columns that `feature_columns` names, or None without that option."""
        if (titles := self.options.feature_columns) is None:
            return None
        return [k for title in titles for k in self._find_named_columns(title, "feature_columns")]

    def find_column(self, pattern: re.Pattern[str]) -> int | None:
        """Return the one column whose title matches `pattern`. A column that an option names has no role."""
        named = {title.casefold() for title in self.options.feature_columns or ()}
        named.add((self.options.reward_column or "").casefold())
        titles = enumerate(self.titles)
        return self._require_unique(
            [k for k, x in titles if pattern.fullmatch(x) and x.casefold() not in named]
        )

    def find_reward_column(self) -> int:
        if self.options.reward_column is None:
            columns = [k for k, title in enumerate(self.titles) if ROLE_TITLES["reward"].fullmatch(title)]
        else:
            columns = self._find_named_columns(self.options.reward_column, "reward_column")
        if (column := self._require_unique(columns)) is None:
            raise MissingHeaderError.from_options(self.options)
        return column

    def _require_unique(self, columns: list[int]) -> int | None:
        if len(columns) > 1:
            first, second, *_ = (format_value(self.titles[k]) for k in columns)
            raise InputError(f"{self.header.location}: both {first} and {second}: keep one")
        return columns[0] if columns else None

    def list_other_columns(self, used: Collection[int | None]) -> list[int]:
        """Return the columns outside `used` that have a title or a cell."""
        return [
            k for k, title in enumerate(self.titles) if k not in used and (title or any(self.get_column(k)))
        ]

    def parse_labels(self, column: int, role: str) -> list[str]:
        """Return a column of labels, each on one line."""
        labels: dict[str, str] = {}
        for location, cells in self.rows:
            if (cell := cells[column]) not in labels:
                labels[cell] = " ".join(cell.splitlines())
                if not is_valid_label(labels[cell]):
                    expected = f"is not 1 to {MAX_LABEL_LENGTH} printable characters"
                    cause = f"{format_value(cell)} {expected}" if cell else "is missing"
                    raise InputError(f"{location}: the {role}'s label {cause}")
        return [labels[cell] for cell in self.get_column(column)]

    def parse_group_labels(self, columns: Sequence[int], role: str) -> list[str]:
        """Return the concatenated `columns`, in which equal labels name the same context, state or action.

        Labels that differ only in case, spacing, a final period or Unicode form are refused as ambiguous.
        """
        labels = [normalize("NFC", label) for k in columns for label in self.parse_labels(k, role)]
        spellings: dict[str, str] = {}
        for label in dict.fromkeys(labels):
            key = "".join(normalize("NFKC", label).casefold().split()).removesuffix(".")
            if spellings.setdefault(key, label) != label:
                raise InputError(
                    f"{self.rows[labels.index(label) % len(self.rows)].location}: {format_value(label)} and "
                    f"{format_value(spellings[key])} may or may not be the same {role}; respell one of them"
                )
        return labels

    def parse_numbers(self, columns: Iterable[int | None]) -> dict[int, list[fmpq]]:
        """Return the numbers of each of `columns`, which share one decimal mark."""
        numbers: dict[int, list[fmpq]] = {k: [] for k in columns if k is not None}
        located_cells = ((location, cells[k]) for location, cells in self.rows for k in numbers)
        decimal_mark = detect_decimal_mark(located_cells, self.delimiter)
        parsed: dict[tuple[type, str], fmpq] = {}
        titles = {k: format_value(self.titles[k]) for k in numbers}
        for location, cells in self.rows:
            for k, column in numbers.items():
                text = cells[k]
                if (number := parsed.get((type(text), text))) is None:
                    field_path = f"{location}, column {titles[k]}"
                    if not text:
                        raise InputError(f"{field_path}: the cell is empty; write 0 if it means 0")
                    number = parsed[type(text), text] = parse_cell(text, decimal_mark, field_path)
                column.append(number)
        return numbers

    @staticmethod
    def group_rows[K](keys: Iterable[K]) -> dict[K, list[int]]:
        """Return the indices of the rows that have each key, in order of first appearance."""
        groups: dict[K, list[int]] = {}
        for index, key in enumerate(keys):
            groups.setdefault(key, []).append(index)
        return groups

    def get_shared_number(self, numbers: list[fmpq], column: int, group: Sequence[int], role: str) -> fmpq:
        """Return the entry of `numbers` that all the rows `group` share, as they describe the same `role`."""
        for k in group:
            if numbers[k] != numbers[group[0]]:
                raise InputError(
                    f"{self.rows[k].location}, column {format_value(self.titles[column])}: the number "
                    f"differs from that of {self.rows[group[0]].location}, which has the same {role}"
                )
        return numbers[group[0]]


def is_row_counter(cells: list[str]) -> bool:
    """Return whether a column holds the row numbers that pandas, R and databases write."""
    return any(cells == [str(first + k) for k in range(len(cells))] for first in (0, 1))


def compute_max_rows(titles: Sequence[str]) -> int:
    is_transition_list = any(map(ROLE_TITLES["next_state"].fullmatch, titles))
    return min(
        MAX_TRANSITION_ROWS if is_transition_list else MAX_FEATURE_ROWS, MAX_CELLS // max(len(titles), 1)
    )


def find_header(rows: Iterable[Row], options: ReadOptions) -> Row | None:
    """Return the header. A caption may resemble one, so the last candidate before the numbers is chosen."""
    pattern = ROLE_TITLES["reward"]
    if options.reward_column is not None:
        pattern = re.compile(re.escape(options.reward_column), re.IGNORECASE)
    header = None
    for row in islice(rows, MAX_HEADER_ROWS):
        number_count = sum(1 for cell in row.cells if NUMERIC_TEXT.fullmatch(cell))
        is_candidate = sum(map(bool, row.cells)) > 1 and any(map(pattern.fullmatch, row.cells))
        if is_candidate and not (header and number_count > 1):
            header = row
        elif header and number_count:
            break
    return header


def extract_table(all_rows: Iterable[Row], header: Row, options: ReadOptions, delimiter: str = "") -> Table:
    """Return the rows below `header`, without comments and repetitions of the header."""
    remaining = iter(all_rows)
    for location, cells in remaining:
        if location == header.location:
            break
        if len(cells) > 1 and all(map(NUMERIC_TEXT.fullmatch, [cells[-2], *cells[1:]])):
            raise InputError(f"{location}: a row of numbers precedes the header on {header.location}")
    width = 1 + max(k for k, title in enumerate(header.cells) if title)
    rows, max_rows = [], compute_max_rows(header.cells[:width])
    for location, cells in remaining:
        is_comment = _COMMENT.match(cells[0]) and not any(map(NUMERIC_TEXT.fullmatch, cells[1:]))
        # `#2,,` among rows labelled `#1` and `#3` is an incomplete row, not a comment.
        if is_comment and not re.fullmatch(r"#\d+", cells[0]) or cells == header.cells:
            continue
        if len(cells) != width and any(cells[width:]):
            hint = "; quote numbers that have decimal commas" if delimiter == "," else ""
            raise InputError(f"{location}: it has {len(cells)} cells, and the header has {width}{hint}")
        rows.append(Row(location, cells if len(cells) == width else (cells + [""] * width)[:width]))
        if len(rows) > max_rows:
            raise InputError(f"{location}: the table exceeds the limit of {max_rows:,} rows")
    if not rows:
        raise InputError(f"{header.location}: no action follows the header")
    commented = [(location, cells[0]) for location, cells in rows if _COMMENT.match(cells[0])]
    for location, label in commented:
        if len(commented) < len(rows) or label.startswith("# "):
            raise InputError(
                f"{location}: {format_value(label)} may start a comment or an action; "
                "delete the line or its #"
            )
    return Table(Row(header.location, header.cells[:width]), rows, options, delimiter)
