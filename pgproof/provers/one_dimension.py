"""The witness of F17, which needs only the optimal values."""

from contextlib import suppress

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.bellman import OptimumWitness
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.rules.one_dimension.signs import build_difference_matrix, check_signs
from pgproof.provers.certify import certify_witness
lazy from pgproof.provers.optimum.policy_iteration import solve_mdp

BITS = 256


def find_theorem(problem: Problem, claim: ConvergesClaim) -> Theorem | None:
    """Decide `claim` if the features have one effective dimension and F17's polynomials are short enough."""
    part = restrict_to_reachable(problem).mdp
    if build_difference_matrix(part).rank() <= 1:
        with suppress(Rejected):
            return certify_witness(
                check_signs, problem, claim, OptimumWitness(values=solve_mdp(part).optimum.values), BITS
            )
    return None
