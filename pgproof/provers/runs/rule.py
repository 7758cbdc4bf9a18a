"""Witnesses of the rule `run`."""

from functools import partial

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.runs.gaps import verify_gap
from pgproof.core.model.claims import ReachesClaim, RunClaim, StateClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.runs.run import RunWitness, check_run
from pgproof.provers.certify import certify_witness
from pgproof.provers.runs.claims import prove_reaches, prove_state
from pgproof.provers.runs.paths import RecordedPath
from pgproof.solvers.errors import Undecided
lazy from pgproof.core.model.mdp import MDPData
lazy from pgproof.core.model.reachability import restrict_to_reachable
lazy from pgproof.provers.optimum.policy_iteration import solve_mdp


def find_optimal_values(problem: Problem, claim: RunClaim) -> Vector | None:
    """Return V* on the reachable states, if the gap needs it."""
    if claim.regularize or not problem.gamma:
        return None
    assert isinstance(problem, MDPData)
    return solve_mdp(restrict_to_reachable(problem).mdp).optimum.values


def certify_run(problem: Problem, claim: RunClaim, recorded: RecordedPath) -> Theorem:
    """Apply the rule `run` to `recorded`, or raise Rejected."""
    values = find_optimal_values(problem, claim)
    witness = RunWitness(path=recorded.path, crossing=recorded.crossing, values=values)
    return certify_witness(check_run, problem, claim, witness, recorded.bits)


def prove_claim(problem: Problem, claim: StateClaim | ReachesClaim) -> Theorem:
    certify_path = partial(certify_run, problem)
    if isinstance(claim, StateClaim):
        return prove_state(problem, claim, certify_path)
    if claim.regularize:
        raise Undecided("the gap refers to the supremum of the objective, which was not bounded")
    return prove_reaches(
        problem, claim, certify_path, verify_gap(problem, find_optimal_values(problem, claim))
    )
