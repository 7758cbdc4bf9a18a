"""The gap of a run on a tabular MDP, as a function of θ in any arithmetic."""

from collections.abc import Sequence

from flint import arb, fmpq

from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import Numbers, get_required, validate_length
from pgproof.core.lemmas.iterations.suboptimality import SuboptimalityGaps
from pgproof.core.lemmas.runs.claims import GapFunction
from pgproof.core.lemmas.runs.path import CrossingWitness
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.model.potentials import Potential
from pgproof.core.numerics.arithmetic import BALLS, Number
lazy from pgproof.core.lemmas.flows.optimum import bound_regularized_reward
lazy from pgproof.core.lemmas.iterations.regularized_optimum import RegularizedOptimum


class MDPRunWitness(CrossingWitness):
    """A path, and the optimum: `values` if λ = 0, or else `dual`, with `odds` if σ < 1."""

    values: Numbers | None = None
    dual: Numbers | None = None
    odds: Numbers | None = None


def _compute_regularized_reward(field: MDPField, policy: Sequence[Number]) -> Number:
    """Return R − λφ, for a positive policy on the reachable part."""
    claim, evaluator = field.claim, field.evaluator
    potential, eta = Potential(claim.sigma, field.arithmetic), evaluator.compute_frequencies(policy)
    return potential.compute_regularized_reward(evaluator.r, claim.regularize, policy, eta)


def _enclose_maximum_by_duality(field: MDPField, sigma: fmpq, witness: MDPRunWitness) -> arb:
    """L26: for σ < 1 the maximum may lie on the boundary. A policy and a dual vector enclose it."""
    mdp, evaluator = field.reachable.mdp, field.evaluator
    odds = validate_length(get_required(witness.odds, "odds"), len(mdp.pairs), "odds")
    dual = [arb(x) for x in validate_length(get_required(witness.dual, "dual"), mdp.S, "dual")]
    require("bracket.odds", min(odds), ">", 0, "the policy is positive")
    totals = evaluator.compute_state_means(odds, [1] * len(odds))
    policy = [arb(x / totals[s]) for (s, _), x in zip(mdp.pairs, odds, strict=True)]
    bound = bound_regularized_reward(evaluator, sigma, field.claim.regularize, evaluator.r, dual)
    return arb.union(_compute_regularized_reward(field, policy), bound.upper_bound)


def build_gap_function(mdp: MDPData, claim: RunClaim, witness: MDPRunWitness) -> GapFunction:
    """Verify the optimum of `witness`, and return the gap that is measured from it."""
    if not claim.regularize:
        cite_lemmas("M1")
        return SuboptimalityGaps(mdp, claim, get_required(witness.values, "values")).compute_gap
    if claim.sigma is not None and claim.sigma < 1:
        cite_lemmas("L26")
        maximum = _enclose_maximum_by_duality(MDPField(mdp, claim, BALLS), claim.sigma, witness)
    else:
        optimum = RegularizedOptimum(mdp, claim, get_required(witness.dual, "dual"))
        cite_lemmas(optimum.lemma)
        maximum = optimum.point.compute_regularized_reward(claim.regularize)

    def compute_gap(field: MDPField, theta: Sequence[Number]) -> Number:
        return maximum - _compute_regularized_reward(
            field, field.reachable.restrict(field.compute_policy(theta))
        )

    return compute_gap
