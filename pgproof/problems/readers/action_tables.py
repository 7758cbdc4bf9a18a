"""A bandit or a contextual bandit from a table with a row for each action."""

import re
from collections.abc import Collection, Iterable

from flint import fmpq

from pgproof.core.errors import InputError, format_value
from pgproof.core.model.problem_format import is_valid_label, validate_feature_size, validate_table_size
from pgproof.problems.bandit import Bandit
from pgproof.problems.contextual_bandit import ContextualBandit
from pgproof.problems.readers.cells import NUMERIC_TEXT
from pgproof.problems.readers.tables import REMARK_TITLE, ROLE_TITLES, ROW_NAME_TITLE, Table, is_row_counter

_TOTAL_LABEL = re.compile(r"(?:(?:grand |sub)?totals?|sum|mean|average|avg):?", re.IGNORECASE)
_FEATURE_TITLE = re.compile(r"(?:x|f|phi|φ|feat|feature)?[ _]?\d*", re.IGNORECASE)
_CONTEXT_LIKE_TITLE = re.compile(r"(?:state|ctx|prompt)s?", re.IGNORECASE)
_NAME_TITLE = re.compile(r"|name|unnamed: 0", re.IGNORECASE)


def _detect_features(table: Table, candidates: Iterable[int]) -> list[int]:
    """Return the `candidates` that hold features, and not row names or remarks. Refuse an ambiguous one."""
    features: list[int] = []
    for k in candidates:
        title, cells = table.titles[k], table.get_column(k)
        column = f"{table.header.location}: column {table.format_column(k)}"
        if any(ROLE_TITLES[role].fullmatch(title) for role in ("reward", "initial")):
            raise InputError(f"{column} may or may not be a feature; give `feature_columns`")
        if _CONTEXT_LIKE_TITLE.fullmatch(title):
            raise InputError(
                f"{column} is ambiguous: it may hold contexts or a feature; name it `context` if it holds "
                "contexts, and otherwise give `feature_columns`"
            )
        if not (ROW_NAME_TITLE.fullmatch(title) or REMARK_TITLE.fullmatch(title)):
            if k == 0 and len(cells) > 2 and is_row_counter(cells) and not _FEATURE_TITLE.fullmatch(title):
                raise InputError(
                    f"{column} is ambiguous: it may be a feature or row numbers; name it x1 if it is a "
                    "feature and otherwise `action`, or give `feature_columns`"
                )
            if all(
                cell[:1].isalpha() and cell.lower() not in ("true", "false", "nan", "inf") for cell in cells
            ):
                raise InputError(
                    f"{column} holds text such as {format_value(cells[0])}; name it `action` if these are "
                    "labels, or give `feature_columns`"
                )
            features.append(k)
        elif any(map(NUMERIC_TEXT.fullmatch, cells)) and (features or not is_row_counter(cells)):
            raise InputError(
                f"{column} may or may not be a feature; name it x1 or the like if it is and otherwise "
                "`action`, or give `feature_columns`"
            )
    return features


def _contains_names(table: Table, column: int) -> bool:
    cells = table.get_column(column)
    return (
        _NAME_TITLE.fullmatch(table.titles[column]) is not None
        and len(set(cells)) == len(cells)
        and all(is_valid_label(x) and not NUMERIC_TEXT.fullmatch(x) for x in cells)
    )


def _check_totals(
    table: Table, numbers: dict[int, list[fmpq]], reward: int, label_columns: Collection[int]
) -> None:
    """Refuse a row labelled as an aggregate, and a last row that sums three or more nonzero rewards."""
    for location, cells in table.rows:
        for label in filter(_TOTAL_LABEL.fullmatch, (cells[k] for k in label_columns)):
            raise InputError(
                f"{location}: {format_value(label)} may be a sum, not an action; delete or rename it"
            )
    if sum(map(bool, numbers[reward][:-1])) > 2 and all(sum(x[:-1]) == x[-1] for x in numbers.values()):
        raise InputError(
            f"{table.rows[-1].location}: the row equals the column sums, so it may be a total or an action; "
            "delete it if it is a total, and otherwise move it up"
        )


def _index_actions(table: Table, group: Iterable[int], labels: list[str] | None) -> dict[str, int]:
    """Return the row of each action among the rows `group`. Without `labels`, they are a1, a2, ..."""
    row_indices: dict[str, int] = {}
    for k in group:
        label = labels[k] if labels else f"a{len(row_indices) + 1}"
        if row_indices.setdefault(label, k) != k:
            raise InputError(
                f"{table.rows[k].location}: the action's label {format_value(label)} is also that of "
                f"{table.rows[row_indices[label]].location}"
            )
    return row_indices


def read_action_table(table: Table) -> Bandit | ContextualBandit:
    table.options.reject_discount()
    reward = table.find_reward_column()
    action, context, reference = (
        table.find_column(ROLE_TITLES[x]) for x in ("action", "context", "reference")
    )
    initial = None if context is None else table.find_column(ROLE_TITLES["initial"])
    others = table.list_other_columns({reward, action, context, reference, initial})
    selected = table.find_selected_features()
    features = _detect_features(table, others) if selected is None else selected
    validate_feature_size(len(table.rows), len(features))
    skipped = [k for k in others if k not in features]
    if (
        action is None
        and skipped
        and skipped[0] <= min(reward, *features)
        and _contains_names(table, skipped[0])
    ):
        action = skipped.pop(0)
    labels = None if action is None else table.parse_labels(action, "action")
    numbers = table.parse_numbers([*features, reward, reference, initial])
    name_columns = [k for k in (context, action, *skipped) if k is not None]
    _check_totals(
        table, numbers, reward, [k for k in name_columns if not REMARK_TITLE.fullmatch(table.titles[k])]
    )
    X = list(zip(*(numbers[k] for k in features), strict=True))
    weights = None if reference is None else numbers[reference]
    for row, weight in zip(table.rows, weights or (), strict=False):
        if weight <= 0:
            raise InputError(
                f"{row.location}: a reference weight must be positive, got {format_value(weight)}"
            )
    problem: Bandit | ContextualBandit
    if context is None:
        problem = Bandit(X, numbers[reward], list(_index_actions(table, range(len(X)), labels)), weights)
    else:
        groups = table.group_rows(table.parse_group_labels([context], "context"))
        indices = [_index_actions(table, group, labels) for group in groups.values()]
        actions = list(dict.fromkeys(label for row_indices in indices for label in row_indices))
        validate_table_size(len(groups), len(actions), "contexts and actions")

        def arrange_pairs[T](entries: list[T]) -> list[list[T | None]]:
            return [[entries[row[label]] if label in row else None for label in actions] for row in indices]

        mu = None
        if initial is not None:
            mu = [table.get_shared_number(numbers[initial], initial, x, "context") for x in groups.values()]
        arguments = arrange_pairs(X), arrange_pairs(numbers[reward]), mu, weights and arrange_pairs(weights)
        problem = ContextualBandit(*arguments, contexts=list(groups), actions=actions)
    if selected is None:
        problem.notes += tuple(f"Column {table.format_column(k)} is not a feature." for k in skipped)
    problem.feature_names = tuple(table.titles[k] for k in features)
    return problem
