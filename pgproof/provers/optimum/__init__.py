"""Witnesses for an MDP's optimum and its state-action polytope."""

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import Claim, ConditionClaim, OptimumClaim, StatementClaim
from pgproof.core.model.mdp import MDPData
from pgproof.provers.certify import certify_witness
from pgproof.solvers.errors import Undecided
lazy from pgproof.core.model.polytope import compute_vertices
lazy from pgproof.core.rules.optimum.geometry import VerticesWitness, check_vertices
lazy from pgproof.provers.optimum.policy_iteration import prove_optimum
lazy from pgproof.provers.optimum.positivity import prove_positivity


def prove_claim(mdp: MDPData, claim: Claim) -> Theorem:
    """Decide `optimum`, the `condition` named positivity, or the `statement` named polytope."""
    match claim:
        case OptimumClaim():
            return prove_optimum(mdp, claim)
        case ConditionClaim():
            return prove_positivity(mdp, claim)
        case StatementClaim(name="polytope"):
            witness = VerticesWitness(vertices=list(map(dict, compute_vertices(mdp))))
            return certify_witness(check_vertices, mdp, claim, witness)
    raise Undecided("no lemma covers this claim")
