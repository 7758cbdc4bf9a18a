"""Contextual bandits, MDPs and their policies. Probabilities are small integer weights, normalized.

A contextual bandit is the case γ = 0 of one construction. To make the features order-preserving or
realizable, it draws w, chooses Q* from the scores w·x, and sets r = Q* − γ·P·max Q*.
"""

from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import Any

from hypothesis import strategies as st

from pgproof.core.errors import InputError, format_value
from pgproof.core.numerics.deadline import check_deadline
from pgproof.problems.contextual_bandit import ContextualBandit
from pgproof.problems.mdp import MDP
from pgproof.strategies.primitives import (
    Row,
    compute_dot_product,
    draw_distributions,
    draw_reference_weights,
    draw_vectors,
    parse_conditions,
    parse_scale,
)
from pgproof.strategies.sizes import SizeRange, get_allowed_sizes, parse_size_range

_DISCOUNTS = tuple(map(Fraction, ("1/2", "2/3", "3/4", "9/10", "0")))

type Table[T] = list[list[T | None]]
"""An entry for each state and action, with None at the unavailable actions."""


@dataclass(frozen=True)
class _TableOptions:
    actions: SizeRange | None
    dimension: SizeRange | None
    has_features: bool
    is_ordered: bool
    realizable: bool
    ties: bool | None
    unavailable: bool
    scale: int

    def get_action_counts(self) -> SizeRange:
        return get_allowed_sizes("actions", self.actions, SizeRange(2, 3), 2 if self.ties else 1)


def _draw_state(draw: st.DrawFn, options: _TableOptions, count: int, w: Row) -> tuple[list[Row], list[int]]:
    """Return the rows and the values of the `count` actions of a state. The rows have the length of `w`."""
    rows = [draw(draw_vectors(len(w), options.scale)) for _ in range(count)]
    if options.is_ordered:
        axis = max(range(len(w)), key=lambda column: abs(w[column]))
        scores: list[int] = []
        for a in range(count):
            while (score := compute_dot_product(w, rows[a])) in scores and options.ties is False:
                rows[a] = tuple(x + (column == axis) for column, x in enumerate(rows[a]))
            scores.append(score)
        if options.realizable:
            return rows, scores
        levels = sorted(set(scores))
        increments = [draw(st.integers(1, 3)) for _ in levels[1:]]
        values = list(accumulate(increments, initial=draw(st.integers(-options.scale, options.scale))))
        return rows, [values[levels.index(score)] for score in scores]
    values = []
    for value in draw(draw_vectors(count, options.scale)):
        while value in values and options.ties is False:
            value += 1
        values.append(value)
    return rows, values


def _draw_tables(draw: st.DrawFn, options: _TableOptions, state_count: int) -> tuple[Table[Row], Table[int]]:
    """Return the features, and the rewards or, if the features are order-preserving, Q*."""
    action_count, dimension = draw(st.integers(*options.get_action_counts())), 0
    if options.has_features:
        dimension = draw(st.integers(*get_allowed_sizes("dimension", options.dimension, SizeRange(1, 3))))
    w = draw(draw_vectors(dimension, options.scale)) if options.is_ordered else (0,) * dimension
    w = w if any(w) else tuple(int(column == 0) for column in range(dimension))
    features: Table[Row] = []
    values: Table[int] = []
    for s in range(state_count):
        check_deadline()
        needs_tie = bool(options.ties) and s == 0
        max_removed = action_count - 1 - needs_tie if options.unavailable else 0
        removed = draw(st.sets(st.integers(0, action_count - 1), max_size=max_removed))
        rows, entries = _draw_state(draw, options, action_count - len(removed), w)
        if needs_tie and len(set(entries)) == len(entries):
            rows[-1], entries[-1] = rows[0 if options.is_ordered else -1], entries[0]
        features.append([None if a in removed else rows.pop(0) for a in range(action_count)])
        values.append([None if a in removed else entries.pop(0) for a in range(action_count)])
    return features, values


def _draw_reference(draw: st.DrawFn, rewards: Table[Any]) -> Table[int]:
    return [[None if reward is None else draw(draw_reference_weights()) for reward in row] for row in rewards]


def contextual_bandits(
    *,
    contexts: Any = None,
    actions: Any = None,
    dimension: Any = None,
    meeting: str | Collection[str] = (),
    realizable: bool = False,
    ties: bool | None = None,
    unavailable: bool = False,
    full_support: bool = True,
    reference: bool = False,
    scale: int = 4,
) -> st.SearchStrategy[ContextualBandit]:
    """Draw contextual bandits, by default with 1 to 4 contexts, 2 or 3 actions and 1 to 3 features.

    - meeting: `order` makes one w order the actions of every context as their rewards do.
    - realizable: r = Xw for some w, which implies `order`.
    - ties: True for two equal rewards in some context, False for none, None for either.

    The other options are those of `mdps`.
    """
    context_counts = parse_size_range(contexts, "contexts")
    options = _TableOptions(
        actions=parse_size_range(actions, "actions"),
        dimension=parse_size_range(dimension, "dimension"),
        has_features=True,
        is_ordered=bool(parse_conditions(meeting, ("order",))) or realizable,
        realizable=realizable,
        ties=ties,
        unavailable=unavailable,
        scale=parse_scale(scale),
    )
    options.get_action_counts()  # Impossible sizes raise InputError now, not at the first draw.

    @st.composite
    def draw_contextual_bandit(draw: st.DrawFn) -> ContextualBandit:
        context_count = draw(st.integers(*get_allowed_sizes("states", context_counts, SizeRange(1, 4))))
        features, rewards = _draw_tables(draw, options, context_count)
        initial = draw(draw_distributions(context_count, 4, int(full_support)))
        return ContextualBandit(
            features, rewards, initial, _draw_reference(draw, rewards) if reference else None
        )

    return draw_contextual_bandit()


def mdps(
    *,
    states: Any = None,
    actions: Any = None,
    discount: Any = None,
    deterministic: bool = False,
    unavailable: bool = False,
    full_support: bool = True,
    features: bool = False,
    dimension: Any = None,
    meeting: str | Collection[str] = (),
    realizable: bool = False,
    reference: bool = False,
    scale: int = 4,
) -> st.SearchStrategy[MDP]:
    """Draw MDPs, by default tabular, with 1 to 4 states, 2 or 3 actions and integer rewards within ±scale.

    - discount: a number or a strategy. By default it is one of 1/2, 2/3, 3/4, 9/10 and 0.
    - deterministic: each action has one successor.
    - unavailable: some actions may be unavailable in some states.
    - full_support: the initial distribution is positive. If False, states may also be unreachable.
    - features: integer features within ±scale, by default 1 to 3. The next three options imply it.
    - dimension: the number of features.
    - meeting: `order` makes one w order the actions of every state as Q* does.
    - realizable: Q* = Xw for some w, which implies `order`.
    - reference: integer reference weights from 1 to 4.
    """
    if not isinstance(features, bool):
        raise InputError(f"features={format_value(features)}: expected True or False; a size is `dimension`")
    state_counts = parse_size_range(states, "states")
    is_ordered = bool(parse_conditions(meeting, ("order",))) or realizable
    options = _TableOptions(
        actions=parse_size_range(actions, "actions"),
        dimension=parse_size_range(dimension, "dimension"),
        has_features=features or is_ordered or dimension is not None,
        is_ordered=is_ordered,
        realizable=realizable,
        ties=None,
        unavailable=unavailable,
        scale=parse_scale(scale),
    )
    if discount is None:
        discount = st.sampled_from(_DISCOUNTS)
    elif not isinstance(discount, st.SearchStrategy):
        discount = st.just(MDP([[[1]]], [[0]], discount).discount)

    @st.composite
    def draw_mdp(draw: st.DrawFn) -> MDP:
        state_count = draw(st.integers(*get_allowed_sizes("states", state_counts, SizeRange(1, 4))))
        rows, values = _draw_tables(draw, options, state_count)
        successors = draw_distributions(state_count, 1 if deterministic else 4)
        transitions = [[draw(successors) for _ in row] for row in values]
        gamma = MDP([[[1]]], [[0]], draw(discount)).discount
        return MDP(
            transitions,
            _compute_rewards(values, transitions, gamma) if is_ordered else values,
            gamma,
            draw(draw_distributions(state_count, 4, int(full_support))),
            features=rows if options.has_features else None,
            reference=_draw_reference(draw, values) if reference else None,
        )

    return draw_mdp()


def _compute_rewards(
    Q: Table[int], transitions: list[list[list[Fraction]]], gamma: Fraction
) -> Table[Fraction]:
    """Return the rewards for which `Q` solves Bellman's optimality equation."""
    V = [max(q for q in row if q is not None) for row in Q]
    return [
        [None if q is None else q - gamma * sum(map(Fraction.__mul__, P, V)) for q, P in zip(row, successors)]
        for row, successors in zip(Q, transitions)
    ]


def policies(
    mdp: MDP | ContextualBandit, *, interior: bool = True
) -> st.SearchStrategy[list[list[Fraction]]]:
    """Draw S × A tables of probabilities. An interior policy gives each available action more than 0."""
    if not isinstance(mdp, MDP | ContextualBandit):
        raise InputError(f"mdp={format_value(mdp)}: expected an MDP; for a bandit, use `starts`")
    rows = st.tuples(*(draw_distributions(len(block), 6, int(interior)) for block in mdp.of_state))
    return rows.map(lambda drawn: mdp.build_table((p for row in drawn for p in row), Fraction(0)))
