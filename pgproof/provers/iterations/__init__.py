"""Witnesses for discrete steps and the vanilla gradient on a tabular MDP."""

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import ReachesClaim, RunClaim, StateClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.rules.iterations.stationary_start import StationaryStartWitness, check_stationary_start
from pgproof.provers.certify import certify_witness
from pgproof.provers.stationary_start import starts_at_maximizer
lazy from pgproof.provers.iterations.convergence import prove_convergence
lazy from pgproof.provers.iterations.states import prove_mdp_reaches, prove_mdp_state


def prove_claim(mdp: MDPData, claim: RunClaim) -> Theorem:
    """`state` and `reaches` also cover the natural flows, for as long as they stay in the interior."""
    if starts_at_maximizer(mdp, claim):
        return certify_witness(check_stationary_start, mdp, claim, StationaryStartWitness())
    if isinstance(claim, StateClaim):
        return prove_mdp_state(mdp, claim)
    if isinstance(claim, ReachesClaim):
        return prove_mdp_reaches(mdp, claim)
    return prove_convergence(mdp, claim)
