"""Selects the rule for a claim about a natural flow."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from flint import fmpq

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.bellman import Optimum
from pgproof.core.lemmas.flows.geometry import MAX_ENTRIES
from pgproof.core.model.claims import ConvergesClaim, RateClaim, ReachesClaim, RunClaim, StateClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.reachability import Restriction, restrict_to_reachable
from pgproof.core.rules.flows.convergence import (
    FlowConvergenceWitness,
    StationaryFlowWitness,
    check_legendre_convergence,
    check_stationary_flow,
)
from pgproof.core.rules.flows.flow import is_legendre_type
from pgproof.provers.certify import certify_witness
from pgproof.provers.flows.boundary import prove_non_legendre_flow
from pgproof.provers.flows.continuation import require_supported_size
from pgproof.provers.flows.positions import prove_reaches, prove_state
from pgproof.provers.flows.rates import prove_regularized_rate, prove_unregularized_rate
from pgproof.provers.flows.search import FlowSearch, run_search
from pgproof.provers.optimum.policy_iteration import solve_mdp
from pgproof.provers.stationary_start import starts_at_maximizer
from pgproof.solvers.errors import Undecided

PREFERRED_ACTION_ODDS = 9


def _refute_every_start(claim: RunClaim, reachable: Restriction, optimum: Optimum) -> Theorem:
    """For σ < 1, try the uniform start, and those that prefer the first or the last action of each state."""
    for index in (None, 0, -1):
        odds = [
            [PREFERRED_ACTION_ODDS if index is not None and j == block[index] else 1 for j in block]
            for block in reachable.original.of_state
        ]
        run = replace(claim, policy=tuple(fmpq(x, sum(row)) for row in odds for x in row))
        with suppress(Undecided):
            return run_search(
                run, reachable, optimum, partial(prove_non_legendre_flow, refute_every_start=True)
            )
    raise Undecided(
        "for σ < 1 no lemma covers every start, and no failing start was found; try giving a start"
    )


def _prove_legendre_flow(search: FlowSearch) -> Theorem:
    match claim := search.claim:
        case StateClaim():
            return prove_state(search, claim.until)
        case ReachesClaim():
            return prove_reaches(search, claim.gap)
        case RateClaim():
            return prove_regularized_rate(search) if claim.regularize else prove_unregularized_rate(search)
    return search.certify_witness(
        check_legendre_convergence, FlowConvergenceWitness(values=search.optimal_values)
    )


def prove_claim(mdp: MDPData, claim: RunClaim) -> Theorem:
    reachable = restrict_to_reachable(mdp)
    is_too_large = reachable.mdp.S * len(reachable.pairs) > MAX_ENTRIES
    omits_bregman_bound = claim.policy is None or claim.regularize or is_too_large
    if isinstance(claim, ConvergesClaim) and is_legendre_type(claim) and omits_bregman_bound:
        return certify_witness(check_legendre_convergence, mdp, claim, FlowConvergenceWitness())
    require_supported_size(reachable.mdp, claim.sigma)
    optimum = solve_mdp(reachable.mdp).optimum
    if (claim.regularize or not any(optimum.numerators)) and starts_at_maximizer(mdp, claim):
        return certify_witness(
            check_stationary_flow, mdp, claim, StationaryFlowWitness(), 64 + 4 * claim.digits
        )
    if claim.policy is None:
        return _refute_every_start(claim, reachable, optimum)
    prove_flow = _prove_legendre_flow if is_legendre_type(claim) else prove_non_legendre_flow
    return run_search(claim, reachable, optimum, prove_flow)
