"""M2: an MDP's optimum, which is also the value of a linear program."""

from pgproof.core.conclusions.optimum import OptimalValues
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import enclose_absolute, enclose_gap
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import PairWeights
from pgproof.core.lemmas.bellman import (
    OptimalPolicyWitness,
    OptimumWitness,
    verify_optimal_policy,
    verify_optimum,
)
from pgproof.core.model.claims import OptimumClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.balls import compute_inner_product, enclose_min
from pgproof.core.rules.optimum.feasibility import verify_frequencies


class BellmanWitness(OptimumWitness):
    frequencies: PairWeights | None = None


def _conclude_from_policy(mdp: Problem, digits: int, witness: OptimalPolicyWitness) -> OptimalValues:
    optimum = verify_optimal_policy(mdp, witness)
    reward = compute_inner_product(mdp.mu, optimum.values) * (1 - mdp.gamma)
    slacks = [x for k, x in enumerate(optimum.delta) if k not in optimum.optimal_pairs[mdp.pairs[k][0]]]
    return OptimalValues(
        tuple(enclose_absolute(x, digits) for x in optimum.values),
        enclose_absolute(reward, digits),
        optimum.optimal_pairs,
        enclose_gap(enclose_min(slacks), digits)["gap"] if slacks else None,
    )


@define_rule("bellman", families={"tabular", "bandit", "log-linear"})
def check_optimum(
    mdp: Problem, claim: OptimumClaim, witness: BellmanWitness | OptimalPolicyWitness
) -> OptimalValues:
    """V* solves the dual program. Any `frequencies` must solve the primal, as a greedy policy's do."""
    cite_lemmas("M1", "M2")
    if isinstance(witness, OptimalPolicyWitness):
        return _conclude_from_policy(mdp, claim.digits, witness)
    optimum = verify_optimum(mdp, witness)
    if (eta := witness.frequencies) is not None:
        verify_frequencies(mdp, eta)
        suboptimal = [mdp.pairs[k] for k, mass in eta.items() if mass and optimum.scaled_delta[k]]
        require("optimum.slackness", suboptimal, "==", [], "the frequencies use no suboptimal action")
    return OptimalValues(optimum.values, optimum.reward, optimum.optimal_pairs, optimum.advantage_gap)
