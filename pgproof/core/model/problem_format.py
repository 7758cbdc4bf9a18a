"""A problem as a certificate stores it. The decoder accepts the specified format and nothing else."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf
from typing import Any

from flint import fmpq

from pgproof.core.errors import InputError, Rejected, format_value
from pgproof.core.model.documents import decode_list, validate_keys
from pgproof.core.model.environment import (
    Environment,
    Sparse,
    build_default_labels,
    build_self_loops,
    to_dense,
)
from pgproof.core.model.parametrization import LogLinear, Tabular
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import Vector, parse_integer, parse_rational
lazy from pgproof.core.model.bandit import BanditData
lazy from pgproof.core.model.mdp import ContextualBanditData, MDPData

MAX_STATES = 100_000
MAX_PAIRS = 1_000_000
MAX_TABLE_ENTRIES = 5_000_000
MAX_FEATURE_ROWS = 20_000
MAX_DIMENSION = 500
MAX_FEATURE_ENTRIES = 1_000_000
MAX_LABEL_LENGTH = 200

_ONE = fmpq(1)
_PLAIN_TYPES = frozenset({str, int})
"""Equal values of these types mean the same number, which does not hold for True and 1, or for floats."""
_TEXT_SPACES = re.compile("[\\xa0\\u202f\\u200c\\u200d\\u3000]")
"""Spaces and joiners that occur in ordinary text, although `str.isprintable` excludes them."""


def is_valid_label(label: str) -> bool:
    return 0 < len(label) <= MAX_LABEL_LENGTH and _TEXT_SPACES.sub("", label).isprintable()


def validate_feature_size(row_count: int, dimension: int) -> None:
    if row_count == 0 or dimension == 0:
        raise InputError("features: expected at least one action and one feature")
    if (
        row_count > MAX_FEATURE_ROWS
        or dimension > MAX_DIMENSION
        or row_count * dimension > MAX_FEATURE_ENTRIES
    ):
        raise InputError(
            f"features: {row_count:,} × {dimension:,} exceeds the limit of {MAX_FEATURE_ROWS:,} actions, "
            f"{MAX_DIMENSION} features and {MAX_FEATURE_ENTRIES:,} entries"
        )


def validate_table_size(
    state_count: int, action_count: int, field_path: str, max_entries: int = MAX_TABLE_ENTRIES
) -> None:
    if state_count == 0 or action_count == 0:
        raise InputError(f"{field_path}: expected at least one state and one action")
    if state_count > MAX_STATES or state_count * action_count > max_entries:
        raise InputError(
            f"{field_path}: {state_count:,} × {action_count:,} exceeds the limit of {MAX_STATES:,} states "
            f"and {max_entries:,} for states × actions"
        )


def validate_pair_count(pair_count: int) -> None:
    if pair_count > MAX_PAIRS:
        raise InputError(
            f"rewards: the count of available state-action pairs exceeds the limit of {MAX_PAIRS:,}"
        )


class ProblemDecoder:
    """Decodes JSON data. A subclass, which the checker never uses, accepts arrays and repairs rounding."""

    def decode_list(self, data: Any, field_path: str, length: int | None = None) -> Sequence[Any]:
        return decode_list(data, field_path, length)

    def decode_number(self, data: Any, field_path: str, index: int | None = None) -> fmpq:
        return parse_rational(data, field_path, index=index)

    def decode_matrix_rows(
        self, data: Any, field_path: str, row_count: int, column_count: int
    ) -> Sequence[Any]:
        return decode_list(data, field_path, row_count)

    def is_unavailable(self, reward: Any) -> bool:
        return reward is None or isinstance(reward, float | str) and reward in (-inf, "-Infinity", "-inf")

    def handle_inexact_row(self, row: Sparse, total: fmpq, field_path: str) -> Sparse:
        raise Rejected(
            f"{field_path}: the probabilities sum to {format_value(total)}, not 1", "problem.exact"
        )

    def decode_vector(self, data: Any, field_path: str, length: int | None = None) -> Vector:
        entries = self.decode_list(data, field_path, length)
        return tuple([self.decode_number(entry, field_path, k) for k, entry in enumerate(entries)])

    def decode_weight(self, data: Any, field_path: str) -> fmpq:
        if (weight := self.decode_number(data, field_path)) <= 0:
            raise InputError(f"{field_path}: a reference weight must be positive, got {format_value(weight)}")
        return weight

    def decode_discount(self, data: Any) -> fmpq:
        if not 0 <= (gamma := self.decode_number(data, "discount")) < 1:
            reason = ": without discounting, values can be infinite" if gamma == 1 else ""
            raise InputError(f"discount: must be at least 0 and below 1, got {format_value(gamma)}{reason}")
        return gamma

    def decode_distribution(self, data: Any, field_path: str, size: int) -> Sparse:
        """Decode a list of `size` probabilities, or a mapping from indices to probabilities."""
        if type(data) is dict or isinstance(data, Mapping):
            key_path = f"{field_path}, index"
            entries = {parse_integer(key, key_path, 0, size - 1): p for key, p in data.items()}
            if len(entries) != len(data):
                raise InputError(f"{field_path}: two keys name the same index")
            indexed = sorted(entries.items())
        else:
            dense = enumerate(self.decode_list(data, field_path, size))
            indexed = [(k, p) for k, p in dense if type(p) not in (float, int) or p]
        row = tuple([(k, p) for k, entry in indexed if (p := self.decode_number(entry, field_path, k))])
        total = fmpq(0)
        for k, p in row:
            if p.p < 0:
                raise InputError(
                    f"{field_path}[{k}]: a probability cannot be negative, got {format_value(p)}"
                )
            total += p
        return row if total == 1 else self.handle_inexact_row(row, total, field_path)

    def decode_initial(self, data: Any, state_count: int) -> Vector:
        if data is None:
            return (fmpq(1, state_count),) * state_count
        return to_dense(self.decode_distribution(data, "initial", state_count), state_count)

    def decode_labels(self, data: Any, field_path: str, length: int, prefix: str) -> tuple[str, ...]:
        """Decode distinct printable labels. The default is prefix1, prefix2, ..."""
        if data is None:
            return build_default_labels(prefix, length)
        indices: dict[str, int] = {}
        for k, entry in enumerate(self.decode_list(data, field_path, length)):
            label = entry if isinstance(entry, str) else format_value(entry) if type(entry) is int else ""
            if not is_valid_label(label):
                raise InputError(
                    f"{field_path}[{k}]: a label is 1 to {MAX_LABEL_LENGTH} printable characters, "
                    f"got {format_value(entry)}"
                )
            if indices.setdefault(label, k) != k:
                raise InputError(
                    f"{field_path}[{k}]: {format_value(label)} is also the label of entry {indices[label]}"
                )
        return tuple(indices)

    def decode_features(self, rows: Sequence[tuple[Any, str]]) -> tuple[Vector, ...]:
        """Decode rows of equal length, each given with its field path."""
        dimension = len(self.decode_list(*rows[0])) if rows else 0
        validate_feature_size(len(rows), dimension)
        return tuple(self.decode_vector(row, field_path, dimension) for row, field_path in rows)

    def decode_bandit(
        self, features: Any, rewards: Any, labels: Any = None, reference: Any = None
    ) -> Problem:
        rows = enumerate(self.decode_list(features, "features"))
        X = self.decode_features([(row, f"features[{a}]") for a, row in rows])
        if reference is not None:
            weights = enumerate(self.decode_list(reference, "reference", len(X)))
            reference = tuple(self.decode_weight(weight, f"reference[{a}]") for a, weight in weights)
        r = self.decode_vector(rewards, "rewards", len(X))
        return BanditData(X, r, self.decode_labels(labels, "labels", len(X), "a"), reference)

    def decode_environment(
        self, rewards: Any, initial: Any, states: Any, actions: Any, states_key: str = "states"
    ) -> Environment:
        """Return an environment with γ = 0 and self-loops. `rewards[s][a]` defines the available pairs."""
        rows = self.decode_list(rewards, "rewards")
        S, A = len(rows), len(self.decode_list(rows[0], "rewards[0]")) if rows else 0
        validate_table_size(S, A, "rewards")
        states = self.decode_labels(states, states_key, S, "s")
        actions = self.decode_labels(actions, "actions", A, "a")
        pairs: list[tuple[int, int]] = []
        r: list[fmpq] = []
        decoded: dict[str | int, fmpq] = {}
        for s, row in enumerate(rows):
            row_path = f"rewards[{s}]"
            for a, reward in enumerate(self.decode_list(row, row_path, A)):
                if type(reward) in _PLAIN_TYPES and reward in decoded:
                    r.append(decoded[reward])
                elif self.is_unavailable(reward):
                    continue
                else:
                    r.append(self.decode_number(reward, row_path, a))
                    if type(reward) in _PLAIN_TYPES:
                        decoded[reward] = r[-1]
                pairs.append((s, a))
            validate_pair_count(len(pairs))
            if not pairs or pairs[-1][0] != s:
                raise InputError(f"{row_path}: state {states[s]} has no available action")
        mu = self.decode_initial(initial, S)
        return Environment(states, actions, pairs, build_self_loops(pairs), tuple(r), fmpq(0), mu)

    def select_available(self, data: Any, key: str, env: Environment) -> Iterator[tuple[Any, str]]:
        """Yield `data[s][a]` and its field path for each available pair. Other entries are ignored."""
        for s, row in enumerate(self.decode_list(data, key, env.S)):
            entries = self.decode_list(row, f"{key}[{s}]", env.A)
            yield from (
                (entries[a], f"{key}[{s}][{a}]") for _, a in map(env.pairs.__getitem__, env.of_state[s])
            )

    def decode_log_linear(self, features: Any, reference: Any, env: Environment) -> LogLinear:
        X = self.decode_features(list(self.select_available(features, "features", env)))
        if reference is None:
            return LogLinear(X)
        weights = self.select_available(reference, "reference", env)
        return LogLinear(X, tuple(self.decode_weight(*weight) for weight in weights))

    def decode_parametrization(self, features: Any, reference: Any, env: Environment) -> Tabular | LogLinear:
        """Reference weights without features give each pair its own indicator feature."""
        if features is None and reference is None:
            return Tabular()
        if features is None:
            validate_feature_size(pair_count := len(env.pairs), pair_count)
            features = env.build_table([int(j == k) for j in range(pair_count)] for k in range(pair_count))
        return self.decode_log_linear(features, reference, env)

    def decode_contextual_bandit(
        self,
        features: Any,
        rewards: Any,
        initial: Any = None,
        reference: Any = None,
        contexts: Any = None,
        actions: Any = None,
    ) -> Problem:
        env = self.decode_environment(rewards, initial, contexts, actions, "contexts")
        policies = self.decode_log_linear(features, reference, env)
        return ContextualBanditData(
            env.states, env.actions, env.pairs, env.P, env.r, env.gamma, env.mu, policies
        )

    def decode_mdp(
        self,
        transitions: Any,
        rewards: Any,
        discount: Any,
        initial: Any = None,
        states: Any = None,
        actions: Any = None,
        features: Any = None,
        reference: Any = None,
    ) -> Problem:
        gamma = self.decode_discount(discount)
        env = self.decode_environment(rewards, initial, states, actions)
        P: list[Sparse] = []
        point_masses = {key: ((s, _ONE),) for s in range(env.S) for key in (s, str(s))}
        for s, block in enumerate(self.decode_list(transitions, "transitions", env.S)):
            rows = self.decode_matrix_rows(block, f"transitions[{s}]", env.A, env.S)
            for _, a in env.pairs[len(P) : env.of_state[s].stop]:
                if type(row := rows[a]) is dict and len(row) == 1:  # A fast path for one successor.
                    ((key, p),) = row.items()
                    if (
                        type(key) in _PLAIN_TYPES
                        and type(p) in _PLAIN_TYPES
                        and p in ("1", 1)
                        and key in point_masses
                    ):
                        P.append(point_masses[key])
                        continue
                row_path = f"transitions[{s}][{a}] (state {env.states[s]}, action {env.actions[a]})"
                P.append(self.decode_distribution(row, row_path, env.S))
        policies = self.decode_parametrization(features, reference, env)
        return MDPData(env.states, env.actions, env.pairs, P, env.r, gamma, env.mu, policies)

    def decode_problem(self, data: Any) -> Problem:
        """The keys select an MDP. Otherwise a nested `rewards` selects a contextual bandit."""
        keys = data if isinstance(data, dict) else {}
        if "transitions" in keys or "discount" in keys:
            optional: tuple[str, ...] = ("initial", "states", "actions", "features", "reference")
            return self.decode_mdp(
                **validate_keys(data, "MDP", ("transitions", "rewards", "discount"), optional)
            )
        match keys.get("rewards"):
            case [[*_], *_]:
                optional = ("initial", "reference", "contexts", "actions")
                parts = validate_keys(data, "contextual bandit", ("features", "rewards"), optional)
                return self.decode_contextual_bandit(**parts)
        return self.decode_bandit(
            **validate_keys(data, "bandit", ("features", "rewards"), ("labels", "reference"))
        )


decode_problem: Callable[[Any], Problem] = ProblemDecoder().decode_problem
"""Return the problem that a JSON object states, or raise InputError or Rejected."""
