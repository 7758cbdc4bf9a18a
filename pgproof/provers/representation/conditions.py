"""Witnesses for or against the conditions (i), (ii) and the speculated one."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pgproof.core.errors import InputError, format_value
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.feature_geometry import list_intermediate_actions, partition_by_reward
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConditionClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.representation import conditions as rules
from pgproof.provers.certify import certify_witness
from pgproof.provers.feature_differences import FeatureDifferences
from pgproof.solvers.linear import solve_inequalities
from pgproof.solvers.rounding import round_to_decimal_grid, to_primitive_vector
lazy from pgproof.provers.float_features import FloatFeatures

MAX_EXACT_PRODUCTS = 10**6
"""Above this value of K²d, the signs of the products in (ii) are first computed in floats."""


def _build_order_system(problem: Problem) -> tuple[FeatureDifferences, list[int]]:
    """Neighbours in a context differ by at least 1 in Xw, or by exactly 0 if their rewards are equal."""
    pairs = rules.list_adjacent_pairs(problem)
    pairs += [(b, a) for a, b in pairs if problem.r[a] == problem.r[b]]
    return FeatureDifferences(problem, pairs), [int(problem.r[a] != problem.r[b]) for a, b in pairs]


def shorten_direction(rows: FeatureDifferences, bounds: list[int], w: Vector) -> Vector:
    """Return an integer vector with few digits that orders the actions as `w` does."""
    w = to_primitive_vector(w)
    for digits in (1, 2, 3, 5, 8) if max(map(abs, w)) > 10**9 else ():
        rounded = to_primitive_vector(round_to_decimal_grid(w, digits))
        if all(x > 0 if bound else x == 0 for x, bound in zip(rows.multiply(rounded).numerators, bounds)):
            return rounded
    return w


def _prove_order(problem: Problem, claim: ConditionClaim) -> Theorem:
    rows, bounds = _build_order_system(problem)
    w, weights = solve_inequalities(rows, bounds)
    if w is not None:
        return certify_witness(
            rules.check_order, problem, claim, rules.OrderWitness(w=shorten_direction(rows, bounds, w))
        )
    support = sorted(weights)
    farkas = zip(support, to_primitive_vector([weights[k] for k in support]))
    witness = rules.OrderConflictWitness(pairs=[(*rows.pairs[k], weight) for k, weight in farkas])
    return certify_witness(rules.check_order_conflict, problem, claim, witness)


def _create_obtuse_angle_finder(bandit: BanditData) -> Callable[[int, int, list[int]], int | None]:
    """Return a function of i, k and `worse` that finds a j in `worse` with (x_i − x_j)·(x_k − x_j) < 0."""
    get_floats = cache(lambda: FloatFeatures(bandit))

    def find_obtuse_angle(i: int, k: int, worse: list[int]) -> int | None:
        check_deadline()
        if bandit.K**2 * bandit.d > MAX_EXACT_PRODUCTS:
            obtuse, worse = get_floats().classify_angles(i, k, worse)
            if obtuse or not worse:
                return obtuse[0] if obtuse else None
        products = bandit.compute_corner_products(i, k).numerators
        return next((j for j in worse if products[j] < 0), None)

    return find_obtuse_angle


def _prove_feature(bandit: BanditData, claim: ConditionClaim) -> Theorem:
    find_obtuse_angle = _create_obtuse_angle_finder(bandit)
    for i in list_intermediate_actions(bandit):
        worse = partition_by_reward(bandit, i).worse
        for k in bandit.levels[0]:
            if (j := find_obtuse_angle(i, k, worse)) is not None:
                witness = rules.FeatureConflictWitness(actions=(k, i, j))
                return certify_witness(rules.check_feature_conflict, bandit, claim, witness)
    return certify_witness(rules.check_feature, bandit, claim, rules.FeatureWitness())


def _prove_speculated(bandit: BanditData, claim: ConditionClaim) -> Theorem:
    selected, find_obtuse_angle = [], _create_obtuse_angle_finder(bandit)
    for i in list_intermediate_actions(bandit):
        better, _, worse = partition_by_reward(bandit, i)
        counterexamples = []
        for k in better:
            if (j := find_obtuse_angle(i, k, worse)) is None:
                selected.append(k)
                break
            counterexamples.append(j)
        else:
            witness = rules.SpeculatedConflictWitness(action=i, worse=counterexamples)
            return certify_witness(rules.check_speculated_conflict, bandit, claim, witness)
    return certify_witness(rules.check_speculated, bandit, claim, rules.SpeculatedWitness(better=selected))


_PROVERS: dict[str, Callable[[Any, ConditionClaim], Theorem]] = {
    "order": _prove_order,
    "feature": _prove_feature,
    "speculated": _prove_speculated,
}


def prove_condition(problem: Problem, claim: ConditionClaim) -> Theorem:
    if claim.name not in _PROVERS:
        raise InputError(
            f"condition: the name is one of {', '.join(_PROVERS)}, got {format_value(claim.name)}"
        )
    return _PROVERS[claim.name](problem, claim)
