"""Selects the rule for a claim with λ > 0: `optimum` on any problem, or a run on a problem with features."""

from contextlib import suppress
from functools import partial

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.stationary.origin import is_stationary_origin
from pgproof.core.lemmas.stationary.pair_form import MAX_PAIR_ENTRIES
from pgproof.core.model.claims import ConvergesClaim, OptimumClaim, ReachesClaim, RunClaim, StateClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.problem import Problem
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.rules.regularized.fixed_points import ComparisonWitness, check_stationary_origin
from pgproof.core.rules.regularized.optimum import (
    SoftBellmanWitness,
    check_regularized_optimum,
    check_soft_bellman,
)
from pgproof.provers.certify import certify_witness, retry_with_higher_precision
from pgproof.provers.regularized.every_start import certify_convergence, find_step_obstacle, prove_every_start
from pgproof.provers.regularized.finite_limits import estimate_bits
from pgproof.provers.regularized.landscape import LandscapeSearch
from pgproof.solvers.errors import Undecided
lazy from pgproof.provers.flows.continuation import find_regularized_dual
lazy from pgproof.provers.regularized import one_start
lazy from pgproof.provers.runs import claims as runs
lazy from pgproof.provers.runs import rule as run_rule

MAX_BITS_FACTOR = 8
MAX_STATE_COVER_COST = 30_000
"""`state` spends about two seconds at most on the supremum, which only its gap needs."""
MAX_SHORTCUT_DIMENSION = 2
"""Up to this dimension, listing all stationary points is tried before following a run."""


def _prove_tabular_optimum(mdp: MDPData, claim: OptimumClaim) -> Theorem:
    reachable, run = restrict_to_reachable(mdp).mdp, RunClaim(method="kakade", regularize=claim.regularize)

    def attempt_proof(bits: int) -> Theorem:
        witness = SoftBellmanWitness(dual=find_regularized_dual(reachable, run, bits))
        return certify_witness(check_soft_bellman, mdp, claim, witness, bits)

    return retry_with_higher_precision(attempt_proof, estimate_bits(claim.digits) + 64)


def _prove_optimum(landscape: LandscapeSearch, claim: OptimumClaim) -> Theorem:
    if not landscape.complete_points() and not landscape.find_supremum():
        raise landscape.get_failure()

    def attempt_proof(bits: int) -> Theorem:
        return certify_witness(
            check_regularized_optimum, landscape.problem, claim, landscape.build_witness(bits), bits
        )

    bits = estimate_bits(claim.digits)
    return retry_with_higher_precision(attempt_proof, bits, MAX_BITS_FACTOR * bits)


def _prove_state(problem: Problem, claim: StateClaim) -> Theorem:
    """Report the gap if the supremum can be proved, and otherwise the objective alone."""
    landscape = None
    with suppress(Rejected):  # The problem may exceed the size of a pair form.
        landscape = LandscapeSearch(problem, claim.regularize, MAX_STATE_COVER_COST)
    if landscape and landscape.find_supremum():
        return runs.prove_state(problem, claim, partial(one_start.certify_run, landscape))
    return run_rule.prove_claim(problem, claim)


def _prove_one_start(problem: Problem, claim: RunClaim, landscape: LandscapeSearch) -> Theorem:
    if claim.method != "npg" and is_stationary_origin(problem, claim):
        with suppress(Rejected):  # The start may be optimal.
            witness = ComparisonWitness(better=landscape.best_theta)
            return certify_witness(
                check_stationary_origin, problem, claim, witness, estimate_bits(claim.digits)
            )
    if isinstance(claim, ReachesClaim):
        return one_start.prove_reaches(problem, claim, landscape)
    if not landscape.form.dimension:
        return certify_convergence(landscape, claim)

    def has_several_points() -> bool:
        return len(landscape.points) > 1

    if (
        isinstance(claim, ConvergesClaim)
        and (landscape.argument is not None or landscape.form.dimension <= MAX_SHORTCUT_DIMENSION)
        and not has_several_points()
        and not find_step_obstacle(landscape, claim)
        and landscape.complete_points(has_several_points)
        and not has_several_points()
    ):
        return certify_convergence(landscape, claim)
    if claim.any_step:
        raise Undecided("with λ > 0 no lemma covers every step size from one start; try one step size")
    return one_start.prove_by_limit(problem, claim, landscape)


def prove_claim(problem: Problem, claim: OptimumClaim | RunClaim) -> Theorem:
    if isinstance(claim, StateClaim):
        return _prove_state(problem, claim)
    if isinstance(claim, OptimumClaim) and isinstance(problem, MDPData) and problem.family == "tabular":
        return _prove_tabular_optimum(problem, claim)
    try:
        landscape = LandscapeSearch(problem, claim.regularize)
    except Rejected as rejection:
        if rejection.condition != "pairs.size":
            raise
        raise Undecided(
            f"pairs of actions × (features + coupled states) exceeds the maximum of {MAX_PAIR_ENTRIES:,}; "
            "try `state`"
        ) from None
    if isinstance(claim, OptimumClaim):
        return _prove_optimum(landscape, claim)
    if isinstance(claim, ConvergesClaim) and claim.theta is None:
        return prove_every_start(problem, claim, landscape)
    return _prove_one_start(problem, claim, landscape)
