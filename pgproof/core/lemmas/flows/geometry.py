"""An MDP's polytope {η ≥ 0 : Bη = (1−γ)μ} and a potential φ on it, in balls at the current precision."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from flint import arb, fmpq

from pgproof.core.kernel.conditions import require
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.polytope import build_constraint_columns
from pgproof.core.model.potentials import Potential
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.ball_matrices import solve_componentwise
from pgproof.core.numerics.balls import Balls
from pgproof.core.numerics.deadline import check_deadline

MAX_ENTRIES = 5_000_000
"""The maximum of states × pairs for a σ-potential, whose matrices are dense."""

RELATIVE_BALLS = replace(BALLS, solve=solve_componentwise)
"""A tiny frequency keeps its relative accuracy."""


class Constraints(NamedTuple):
    """Bη = b, as the sparse columns of B and the vector b."""

    columns: list[dict[int, arb]]
    source: list[arb]

    def select_rows(self, states: Sequence[int]) -> Constraints:
        """Return the equations of `states` alone."""
        row_index = {s: k for k, s in enumerate(states)}
        columns = [{row_index[s]: b for s, b in column.items() if s in row_index} for column in self.columns]
        return Constraints(columns, [self.source[s] for s in states])


class Geometry:
    """Every state of `mdp` must be reachable. `sigma` is None for Kakade's potential."""

    def __init__(self, mdp: MDPData, sigma: fmpq | None) -> None:
        if sigma is not None:
            require(
                "flow.size", mdp.S * len(mdp.pairs), "<=", MAX_ENTRIES, "states × pairs is within the limit"
            )
        self.mdp, self.sigma, self.potential = mdp, sigma, Potential(sigma, BALLS)

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.mdp, RELATIVE_BALLS)

    @cached_property
    def constraints(self) -> Constraints:
        columns = [{s: arb(b) for s, b in column.items()} for column in build_constraint_columns(self.mdp)]
        return Constraints(columns, self.evaluator.source)

    def subtract_dual(self, right_hand_side: Balls, dual: Sequence[arb | fmpq]) -> list[arb]:
        """Return c − Bᵀu over pairs, where (Bᵀu)(s,a) = u(s) − γ(Pu)(s,a)."""
        check_deadline()
        return self.evaluator.compute_advantages([arb(x) for x in dual], right_hand_side)

    def sum_by_state(self, masses: Balls) -> list[arb]:
        """Return Σ_a masses(s,a), over states."""
        return [sum(masses[block.start : block.stop], arb(0)) for block in self.mdp.of_state]

    def normalize_by_state(self, masses: Balls) -> list[arb]:
        """Return masses(s,a)/Σ_a masses(s,a), which for frequencies is their policy."""
        totals = self.sum_by_state(masses)
        return [mass / totals[s] for (s, _), mass in zip(self.mdp.pairs, masses, strict=True)]
