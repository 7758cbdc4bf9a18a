"""Rounds of elimination for both natural gradients (F10, F22)."""

from collections.abc import Callable

from pgproof.core.lemmas.natural_velocities import NaturalVelocities
from pgproof.core.lemmas.policies import Supports
from pgproof.core.lemmas.value_sets import ValueSet
from pgproof.core.model.problem import Problem
from pgproof.core.rules.every_start.elimination import (
    EliminationWitness,
    list_limit_supports,
    list_optimal_pairs,
    list_remaining_suboptimal,
    remove_dominated,
)

MAX_FULLY_COMPARED_ACTIONS = 8
"""In a state with more actions, only comparisons that involve an optimal action are tried."""


def _eliminate_dominated(
    problem: Problem,
    velocities: NaturalVelocities,
    supports: Supports,
    is_complete: Callable[[Supports], bool],
) -> EliminationWitness | None:
    """Remove all dominated actions in each round, until the supports are complete or nothing is dominated."""
    optimal, rounds = {k for pairs in list_optimal_pairs(problem) for k in pairs}, []
    while not is_complete(supports):
        candidates = [
            (a, b)
            for support, block in zip(supports, problem.of_state)
            for a in support
            for b in (
                block
                if a in optimal or len(block) <= MAX_FULLY_COMPARED_ACTIONS
                else optimal.intersection(block)
            )
            if a != b
        ]
        dominated = velocities.filter_dominated(candidates, ValueSet(velocities.problem, supports))
        if not dominated:
            return None
        # Of the pairs that dominate a, a suboptimal one is preferred, since it explains a refutation.
        rounds.append(list(dict(sorted(dominated, key=lambda pair: pair[1] not in optimal)).items()))
        supports = remove_dominated(supports, dominated)
    return EliminationWitness(rounds=rounds)


def find_elimination(problem: Problem, velocities: NaturalVelocities) -> EliminationWitness | None:
    """Return rounds after which no suboptimal action remains in a visited state."""
    return _eliminate_dominated(
        problem,
        velocities,
        problem.of_state,
        lambda supports: not list_remaining_suboptimal(problem, supports),
    )


def find_repelling_optimum(problem: Problem, velocities: NaturalVelocities) -> EliminationWitness | None:
    """Return rounds that remove all actions of some state from the supports of a convergent run."""
    return _eliminate_dominated(
        problem, velocities, list_limit_supports(problem), lambda supports: not all(supports)
    )
