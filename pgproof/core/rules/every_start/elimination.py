"""Verdicts on all starts of a natural gradient, for any step size (F10, F22). A claim may name a start."""

from collections.abc import Sequence

from pgproof.core.conclusions.every_start import Elimination, ExactFit, RepellingOptimum
from pgproof.core.errors import InputError
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import PairIndex, Witness
from pgproof.core.lemmas.natural_velocities import NaturalVelocities, create_velocities
from pgproof.core.lemmas.policies import Supports, compute_extreme_values, compute_slacks, find_visited_states
from pgproof.core.lemmas.ranking import verify_optimum_preserved
from pgproof.core.lemmas.value_sets import ValueSet
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem

_LEMMAS = {"npg": ("F10",), "kakade": ("F10", "F22")}


class ExactFitWitness(Witness):
    """The rule computes the fit, and needs no data."""


class EliminationWitness(Witness):
    rounds: Sequence[Sequence[tuple[PairIndex, PairIndex]]]
    """In each round, the pairs (a, b) for which a is removed because the logit of b grows faster."""


def list_optimal_pairs(problem: Problem) -> list[list[int]]:
    slacks = compute_slacks(problem, compute_extreme_values(problem, problem.of_state))
    return [[k for k in block if not slacks[k]] for block in problem.of_state]


def list_limit_supports(problem: Problem) -> Supports:
    """Return sets outside which the mass of a convergent run tends to 0 (F10, part 3)."""
    optimal = list_optimal_pairs(problem)
    states = set(find_visited_states(problem, optimal, under_every_policy=True))
    return [optimal[s] if s in states else block for s, block in enumerate(problem.of_state)]


def list_remaining_suboptimal(problem: Problem, supports: Supports) -> list[int]:
    """Return the suboptimal pairs that some policy on `supports` plays in a state that it visits."""
    optimal = list_optimal_pairs(problem)
    return [k for s in find_visited_states(problem, supports) for k in supports[s] if k not in optimal[s]]


def remove_dominated(supports: Supports, pairs: Sequence[tuple[int, int]]) -> Supports:
    removed = {a for a, _ in pairs}
    return [[k for k in support if k not in removed] for support in supports]


def _verify_rounds(
    velocities: NaturalVelocities, supports: Supports, witness: EliminationWitness
) -> Supports:
    """Return the supports that remain after the rounds. Only the last round may empty one."""
    problem = velocities.problem
    cite_lemmas(*("F26",) * bool(problem.gamma))
    for index, pairs in enumerate(witness.rounds):
        if not all(supports):
            raise InputError(f"witness.rounds[{index}]: expected no round after one that empties a set")
        mismatched = [(a, b) for a, b in pairs if problem.pairs[a][0] != problem.pairs[b][0]]
        require("elimination.state", mismatched, "==", [], "each comparison is within one state")
        unproved = sorted(
            set(pairs) - {*velocities.filter_dominated(list(pairs), ValueSet(problem, supports))}
        )
        require("elimination.dominated", unproved, "==", [], "b gains on a under all remaining policies")
        supports = remove_dominated(supports, pairs)
    return supports


@define_rule("exact-fit", families={"bandit", "log-linear"}, methods={"npg", "kakade"})
def check_exact_fit(problem: Problem, claim: ConvergesClaim, witness: ExactFitWitness) -> ExactFit:
    cite_lemmas(*_LEMMAS[claim.method], "L21")
    velocities = create_velocities(problem, claim.method)
    require(
        "fit.exact", velocities.is_exact(), "==", True, "the fit of Q is exact up to a constant in each state"
    )
    verify_optimum_preserved(problem, velocities.problem)
    return ExactFit(is_averaged=velocities.problem is not problem)


@define_rule("elimination", families={"bandit", "log-linear"}, methods={"npg", "kakade"})
def check_elimination(problem: Problem, claim: ConvergesClaim, witness: EliminationWitness) -> Elimination:
    cite_lemmas(*_LEMMAS[claim.method])
    supports = _verify_rounds(create_velocities(problem, claim.method), problem.of_state, witness)
    suboptimal = list_remaining_suboptimal(problem, supports)
    require("elimination.optimal", suboptimal, "==", [], "no suboptimal action remains in a visited state")
    return Elimination()


@define_rule("repelling-optimum", families={"log-linear"}, methods={"npg"})
def check_repelling_optimum(
    problem: Problem, claim: ConvergesClaim, witness: EliminationWitness
) -> RepellingOptimum:
    cite_lemmas("F10")
    initial = list_limit_supports(problem)
    supports = _verify_rounds(create_velocities(problem, claim.method), initial, witness)
    empty_states = [initial[s] for s, support in enumerate(supports) if not support]
    require("elimination.empty", len(empty_states), ">", 0, "all actions of some state are removed")
    optimal = tuple(k for support in empty_states for k in support)
    responsible = {b for pairs in witness.rounds for a, b in pairs if a in optimal}
    return RepellingOptimum(optimal, tuple(sorted(responsible.difference(optimal))))
