"""The limit of one run: by a lemma at the start, or else by integrating the run until one applies."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from flint import arb, fmpq

from pgproof.core.conclusions.limit_behaviors import BoundedRatios, MixtureLimit, UnattainableOptimum
from pgproof.core.conclusions.limits import ConvergentRun, TrappedRun
from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import ConvergesClaim, ReachesClaim, RunClaim
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.deadline import DeadlineExceeded, get_remaining_seconds, limit_time
from pgproof.core.rules.asymptotics.ratios import RatiosWitness, check_ratios
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.start_out_of_reach import check_start_out_of_reach
from pgproof.core.rules.asymptotics.zero_gradient import check_stationary_start
from pgproof.provers.asymptotics.bandit_tails import BanditTailSearch
from pgproof.provers.asymptotics.integration import TailIntegration
from pgproof.provers.asymptotics.ratio_invariants import generate_ratio_invariants
from pgproof.provers.asymptotics.tail_search import TailSearch
from pgproof.provers.certify import certify_witness
from pgproof.provers.every_start.out_of_reach import (
    certify_unattainable_optimum,
    find_out_of_reach_witness,
    find_unattainable_optimum,
)
from pgproof.provers.traps.domination import round_to_rational
from pgproof.solvers.errors import Undecided
lazy from pgproof.provers.asymptotics.face_tails import DriftSearch, PolicyConeSearch
lazy from pgproof.provers.every_start.claims import find_uniform_verdict

RATIO_BITS = 256
MAX_LIMIT_SEGMENTS = 200
"""The length of an integration that only adds the limit of the policy to a known verdict."""


def create_search(solved: SolvedProblem, claim: RunClaim) -> TailSearch:
    if claim.method != "pg":
        return DriftSearch(solved, claim)
    return (BanditTailSearch if solved.problem.family == "bandit" else PolicyConeSearch)(solved, claim)


def _generate_ratio_theorems(search: BanditTailSearch) -> Iterator[Theorem]:
    with use_precision(RATIO_BITS):
        candidates = list(generate_ratio_invariants(search.bandit, search.claim))
    for invariants, converges in candidates:
        if not converges or search.direction:
            witness = RatiosWitness(walls=invariants, direction=search.direction if converges else None)
            with suppress(Rejected):
                yield certify_witness(check_ratios, search.bandit, search.claim, witness, RATIO_BITS)


def _generate_start_theorems(search: TailSearch) -> Iterator[Theorem]:
    """Yield the theorems that need no path."""
    solved, claim = search.solved, search.claim
    with suppress(Rejected):
        yield certify_witness(check_stationary_start, solved.problem, claim, solved.witness)
    if not isinstance(search, BanditTailSearch):
        with limit_time(get_remaining_seconds() / 3):
            theorem = (
                find_uniform_verdict(solved.problem, claim) if isinstance(claim, ConvergesClaim) else None
            )
        yield from [theorem] if theorem else []
    elif out_of_reach := find_out_of_reach_witness(solved.problem):
        with suppress(Rejected):
            yield certify_witness(check_start_out_of_reach, solved.problem, claim, out_of_reach)
    else:
        yield from _generate_ratio_theorems(search)


def _refute_any_step(solved: SolvedProblem, claim: RunClaim) -> Theorem:
    problem = solved.problem
    scale = (max(problem.r) - min(problem.r)) * problem.log_linear.diameter_squared
    small_step = round_to_rational(8 * (1 - problem.gamma) / arb(scale), 1) or fmpq(1, 100)
    for step in (fmpq(1), small_step, 100 * small_step, 10**4 * small_step):
        search = create_search(solved, replace(claim, any_step=False, step=step))
        if theorem := TailIntegration(claim, search).try_short_integration():
            return theorem
    raise Undecided(
        "no lemma settles every step size from this start, and no step size that was tried is trapped; "
        "ask about one step size"
    )


def _has_behavior(theorem: Theorem, *behavior_types: type) -> bool:
    trap = theorem.conclusion
    return isinstance(trap, TrappedRun) and isinstance(trap.behavior, behavior_types)


def prove_limit(solved: SolvedProblem, claim: RunClaim) -> Theorem:
    """If `rate` or `reaches` is undecided, an unattainable optimum (F25) is reported as a partial result."""
    problem, established = solved.problem, []
    if problem.family == "log-linear" and solved.minimum_gap and not isinstance(claim, ConvergesClaim):
        with suppress(DeadlineExceeded), limit_time(get_remaining_seconds() / 20):
            if witness := find_unattainable_optimum(problem):
                established.append(
                    certify_unattainable_optimum(problem, claim.convert_to(ConvergesClaim), witness)
                )
    try:
        return _search_limit(solved, claim)
    except Undecided as error:
        raise Undecided(str(error), error.values, [*error.established, *established]) from None
    except DeadlineExceeded as error:
        if not established:
            raise
        raise Undecided.from_timeout(error, established) from None


def _search_limit(solved: SolvedProblem, claim: RunClaim) -> Theorem:
    """A theorem without the limit of the policy is kept only if a short integration finds no better one."""
    search = create_search(solved, claim)
    integration, theorem = TailIntegration(claim, search), None
    if solved.minimum_gap:
        with suppress(DeadlineExceeded), limit_time(get_remaining_seconds() / 3):
            theorem = next(_generate_start_theorems(search), None)
    if claim.any_step:
        return theorem or _refute_any_step(solved, claim)
    if isinstance(claim, ReachesClaim):
        return theorem or integration.prove_crossing(claim)
    if theorem and _has_behavior(theorem, UnattainableOptimum, BoundedRatios):
        theorem = integration.try_short_integration() or theorem
    elif theorem and not isinstance(theorem.conclusion, TrappedRun | ConvergentRun):
        theorem = integration.try_short_integration(MAX_LIMIT_SEGMENTS) or theorem
    theorem = theorem or integration.prove_limit()
    if isinstance(claim, ConvergesClaim) and _has_behavior(theorem, MixtureLimit):
        integration = TailIntegration(claim, PolicyConeSearch(solved, claim))
        return integration.try_short_integration(MAX_LIMIT_SEGMENTS) or theorem
    return theorem
