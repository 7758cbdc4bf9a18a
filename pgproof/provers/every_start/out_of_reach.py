"""Witnesses that no θ is nearly optimal (B3, F25)."""

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.feature_geometry import partition_by_reward
from pgproof.core.lemmas.out_of_reach import OutOfReachWitness
from pgproof.core.lemmas.policies import generate_policies
from pgproof.core.lemmas.unattainable_optimum import OptimalPolicies
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.core.rules.every_start.traps import check_out_of_reach
from pgproof.core.rules.every_start.unattainable_optimum import (
    UnattainableOptimumWitness,
    check_unattainable_optimum,
)
from pgproof.provers.certify import certify_witness
from pgproof.provers.every_start.conflicts import ConflictSearch
from pgproof.provers.feature_differences import FeatureDifferences
from pgproof.solvers.linear import solve_inequalities

type UnattainabilityWitness = OutOfReachWitness | UnattainableOptimumWitness


def find_out_of_reach_witness(bandit: BanditData) -> OutOfReachWitness | None:
    """Return a witness if every optimal row is a convex combination of suboptimal rows."""
    worse, combinations = partition_by_reward(bandit, bandit.levels[0][0]).worse, []
    for i in bandit.levels[0]:
        rows = FeatureDifferences(bandit, [(i, j) for j in worse])
        point, weights = solve_inequalities(rows, [1] * len(worse))
        if point is not None:
            return None
        combinations.append(dict(sorted((worse[k], weight) for k, weight in weights.items())))
    return OutOfReachWitness(combinations=combinations)


def find_unattainable_optimum(problem: Problem) -> UnattainabilityWitness | None:
    """Return a witness if the infimum of the gap over θ is positive, and otherwise None."""
    if problem.family == "bandit" and isinstance(problem, BanditData):
        return find_out_of_reach_witness(problem)
    search = ConflictSearch(problem)
    if next(generate_policies(OptimalPolicies(problem).extend, search.has_conflict), None) is not None:
        return None
    return UnattainableOptimumWitness(conflicts=search.conflicts)


def certify_unattainable_optimum(
    problem: Problem, claim: ConvergesClaim, witness: UnattainabilityWitness
) -> Theorem:
    if isinstance(witness, OutOfReachWitness):
        return certify_witness(check_out_of_reach, problem, claim, witness)
    return certify_witness(check_unattainable_optimum, problem, claim, witness)
