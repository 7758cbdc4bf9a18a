"""Local search for traps among the deterministic policies, where a complete enumeration is not needed."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from random import Random

from flint import fmpq

from pgproof.core.lemmas.margin_trap import MarginTrapWitness, PolicyTrapWitness, classify_deviations
from pgproof.core.lemmas.policies import Policy, average_copies, complete_policy, compute_gap, evaluate_policy
from pgproof.core.lemmas.ranking import rank_actions
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.provers.every_start.conflicts import ConflictSearch
from pgproof.provers.every_start.plateau import Plateau
lazy from pgproof.provers.float_features import FloatFeatures

RANDOM_START_COUNT = 20
MAX_ENUMERATED_POLICIES = 200
MAX_SEARCH_LENGTH = 50
"""A local search follows at most this many policies from one start."""


def find_greedy_policy(problem: Problem, theta: Sequence[fmpq]) -> Policy:
    scores = problem.log_linear.compute_scaled_logits(theta).numerators
    return tuple(max(block, key=scores.__getitem__) for block in problem.of_state)


def generate_random_directions(problem: Problem) -> Iterator[list[fmpq]]:
    """Yield the same RANDOM_START_COUNT directions on every call."""
    generator = Random(0)
    for _ in range(RANDOM_START_COUNT):
        yield [fmpq(round(generator.gauss(0, 1000))) for _ in range(problem.d)]


def generate_initial_policies(averaged: Problem) -> Iterator[Policy]:
    """Yield greedy policies of random directions, then the first attainable policies in the order of Q*."""
    yield from (find_greedy_policy(averaged, theta) for theta in generate_random_directions(averaged))
    policies = rank_actions(averaged).generate_policies(ConflictSearch(averaged).has_conflict)
    yield from (complete_policy(averaged, policy) for policy in islice(policies, MAX_ENUMERATED_POLICIES))


def search_locally[T, W](
    starts: Iterator[T], evaluate_candidate: Callable[[T], tuple[W | None, T]]
) -> W | None:
    """Iterate `evaluate_candidate` until a repeat. It returns a witness or None, and a successor."""
    visited: set[T] = set()
    for point in starts:
        for _ in range(MAX_SEARCH_LENGTH):
            if point in visited:
                break
            check_deadline()
            visited.add(point)
            witness, point = evaluate_candidate(point)
            if witness is not None:
                return witness
    return None


def search_margin_trap(
    problem: Problem, starts: Iterator[Policy]
) -> MarginTrapWitness | PolicyTrapWitness | None:
    """Follow PG between plateaus: from a policy to the one that its hard margin makes greedy."""
    averaged, get_floats = average_copies(problem), cache(lambda: FloatFeatures(problem))

    def evaluate_candidate(policy: Policy) -> tuple[MarginTrapWitness | PolicyTrapWitness | None, Policy]:
        deviations = classify_deviations(averaged, policy, values := evaluate_policy(averaged, policy))
        plateau = Plateau(averaged, deviations, get_floats)
        if not deviations.worse or (u := plateau.hard_margin_solution.point) is None:
            return None, policy
        if (trap := plateau.find_trap()) and (deviations.better or compute_gap(problem, values) > 0):
            return trap, policy
        if (successor := find_greedy_policy(problem, u)) == policy and deviations.better:
            _, k = min(deviations.better, key=plateau.compute_margins(u)[0].__getitem__)
            successor = complete_policy(problem, (*policy, k))
        return None, successor

    return search_locally(starts, evaluate_candidate)
