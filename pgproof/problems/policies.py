"""Exact evaluation of the policies that users give, on a problem with states."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from numbers import Integral
from typing import Any

from flint import fmpq

from pgproof.core.errors import InputError, format_value
from pgproof.core.model.environment import Environment, to_dense
from pgproof.core.model.mdp import MDPData
from pgproof.core.numerics.rationals import Vector, dot, to_fraction
from pgproof.problems.base import PublicProblem
from pgproof.problems.coercion import coerce_integer, coerce_list
from pgproof.problems.decoder import InputDecoder
lazy from pgproof.core.model.evaluation import Evaluator
lazy from pgproof.core.model.polytope import build_polytope_equations, compute_vertices
lazy from pgproof.core.numerics.sparse import EXACT

TERMINAL_LABEL = "end"
"""The absorbing state that the readers of episodic problems add."""

type FractionTable = list[list[Fraction | None]]
"""An S × A table, with None at the unavailable actions."""


def parse_policy(env: Environment, policy: Any, field_path: str, decoder: InputDecoder) -> Vector:
    """Return rows of probabilities, or one action for each state, as a vector over pairs. None is uniform."""
    if policy is None:
        return tuple(fmpq(1, len(block)) for block in env.of_state for _ in block)
    probabilities: list[fmpq] = []
    rows = coerce_list(policy, field_path)
    if len(rows) == env.S - 1 and env.states[-1] == TERMINAL_LABEL and len(env.of_state[-1]) == 1:
        rows = [*rows, env.pairs[-1][1]]
    for s, row in enumerate(coerce_list(rows, field_path, env.S)):
        row_path = f"{field_path}[{s}]"
        if isinstance(row, Integral):
            row = {coerce_integer(row, row_path, 0, env.A - 1): 1}
        elif not isinstance(row, Mapping):
            row = [0 if p is None else p for p in coerce_list(row, row_path)]
        masses = dict(decoder.decode_distribution(row, row_path, env.A))
        probabilities += [masses.pop(env.pairs[k][1], fmpq(0)) for k in env.of_state[s]]
        if masses:
            raise InputError(f"{row_path}[{min(masses)}]: the action is unavailable, so it must have 0")
    return tuple(probabilities)


class MultiStateProblem(PublicProblem, MDPData):
    """A policy argument is an S × A table, an action for each state, or None for the uniform policy."""

    @cached_property
    def rewards(self) -> FractionTable:
        return self.build_table(map(to_fraction, self.r))

    @cached_property
    def features(self) -> list[list[tuple[Fraction, ...] | None]] | None:
        return (
            None if self.family == "tabular" else self.build_table(tuple(map(to_fraction, x)) for x in self.X)
        )

    @property
    def initial(self) -> tuple[Fraction, ...]:
        return tuple(map(to_fraction, self.mu))

    def _prepare_evaluation(self, policy: Any) -> tuple[Evaluator, Vector]:
        return Evaluator(self, EXACT), parse_policy(self, policy, "policy", InputDecoder())

    def values(self, policy: Any = None) -> list[Fraction]:
        """Return V, without a factor 1−γ."""
        evaluator, pi = self._prepare_evaluation(policy)
        return list(map(to_fraction, evaluator.compute_values(pi)))

    def action_values(self, policy: Any = None) -> FractionTable:
        """Return Q = r + γPV."""
        evaluator, pi = self._prepare_evaluation(policy)
        next_values = evaluator.compute_next_values(evaluator.compute_values(pi))
        return self.build_table(to_fraction(r + x) for r, x in zip(self.r, next_values, strict=True))

    def advantages(self, policy: Any = None) -> FractionTable:
        """Return Q − V."""
        evaluator, pi = self._prepare_evaluation(policy)
        return self.build_table(map(to_fraction, evaluator.compute_advantages(evaluator.compute_values(pi))))

    def reward(self, policy: Any = None) -> Fraction:
        """Return R = (1−γ)μ·V = ⟨r, η⟩."""
        evaluator, pi = self._prepare_evaluation(policy)
        return to_fraction(dot(evaluator.source, evaluator.compute_values(pi)))

    def state_frequencies(self, policy: Any = None) -> list[Fraction]:
        """Return ρ(s) = (1−γ) Σ_t γ^t Pr(s_t = s)."""
        evaluator, pi = self._prepare_evaluation(policy)
        return list(map(to_fraction, evaluator.compute_state_frequencies(pi)))

    def frequencies(self, policy: Any = None) -> FractionTable:
        """Return η(s,a) = ρ(s)π(a|s), of mass 1."""
        evaluator, pi = self._prepare_evaluation(policy)
        return self.build_table(map(to_fraction, evaluator.compute_frequencies(pi)))

    def policy_from(self, frequencies: Any) -> FractionTable:
        """Return π(a|s) = η(s,a)/Σ_a η(s,a) for a table η ≥ 0. It is uniform where the sum is 0."""
        policy = []
        for s, entries in enumerate(coerce_list(frequencies, "frequencies", self.S)):
            row_path, actions = f"frequencies[{s}]", [self.pairs[k][1] for k in self.of_state[s]]
            entries = [0 if x is None else x for x in coerce_list(entries, row_path, self.A)]
            row = InputDecoder().decode_vector(entries, row_path)
            for a, mass in enumerate(row):
                if mass < 0 or mass and a not in actions:
                    raise InputError(
                        f"{row_path}[{a}]: {format_value(mass)} is negative, or is on an unavailable action"
                    )
            total = sum(row)
            policy += [row[a] / total if total else fmpq(1, len(actions)) for a in actions]
        return self.build_table(map(to_fraction, policy))

    def polytope(self) -> list[tuple[dict[tuple[int, int], Fraction], Fraction]]:
        """Return each state's equation Σ c[s,a]·η(s,a) = b as (c, b). With η ≥ 0 they define the polytope."""
        return [
            ({self.pairs[k]: to_fraction(c) for k, c in row.items()}, to_fraction(b))
            for row, b in build_polytope_equations(self)
        ]

    def vertices(self) -> list[FractionTable]:
        """Return the polytope's vertices: the distinct frequencies of deterministic policies."""
        points = (to_dense(eta, len(self.pairs)) for eta in compute_vertices(self))
        return [self.build_table(map(to_fraction, point)) for point in points]
