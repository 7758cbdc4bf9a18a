"""The claims `projection` and `condition`."""

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import ConditionClaim, ProjectionClaim
from pgproof.core.model.problem import Problem
from pgproof.core.rules.representation.projection import check_projection
from pgproof.provers.certify import certify_witness
from pgproof.provers.representation.conditions import prove_condition
from pgproof.provers.representation.fit import find_fit_witness
lazy from pgproof.symbolic.projection import derive_least_squares


def prove_projection(problem: Problem, claim: ProjectionClaim) -> Theorem:
    """As `prove_claim`, with the weights solved by FLINT, for callers that would load SymPy only for them."""
    return certify_witness(check_projection, problem, claim, find_fit_witness(problem))


def prove_claim(problem: Problem, claim: ProjectionClaim | ConditionClaim) -> Theorem:
    if isinstance(claim, ConditionClaim):
        return prove_condition(problem, claim)
    return certify_witness(check_projection, problem, claim, find_fit_witness(problem, derive_least_squares))
