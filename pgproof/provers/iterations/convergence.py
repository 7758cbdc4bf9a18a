"""`converges` and `rate`: select the lemma that covers the method, the step and the regulariser."""

from flint import fmpq

from pgproof.core.conclusions.phrases import format_number
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import ConvergesClaim, RunClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.numerics.deadline import DeadlineExceeded
from pgproof.core.rules.iterations.ascent import AscentWitness, check_ascent
from pgproof.provers.certify import certify_witness
from pgproof.solvers.errors import Undecided
lazy from pgproof.provers.iterations.kakade import prove_kakade_rate
lazy from pgproof.provers.iterations.optima import OptimumSearch
lazy from pgproof.provers.iterations.regularized import prove_contraction, prove_entropic, prove_overshoot
lazy from pgproof.provers.iterations.vanilla import prove_vanilla_rate


def _prove_from_start(mdp: MDPData, claim: RunClaim) -> Theorem:
    """Follow the run from its start into the region of a lemma."""
    if claim.regularize:
        prover = prove_entropic if claim.method == "pg" else prove_contraction
    else:
        prover = prove_vanilla_rate if claim.method == "pg" else prove_kakade_rate
    return prover(OptimumSearch(mdp, claim))


def _prove_monotone(mdp: MDPData, claim: RunClaim) -> Theorem:
    """Prove convergence by L21, L23 or L31, which remains as a partial result if the rate is undecided."""
    witness = AscentWitness(lemma="L31" if claim.method == "pg" and claim.regularize else None)
    convergence = certify_witness(
        check_ascent,
        mdp,
        claim if isinstance(claim, ConvergesClaim) else claim.convert_to(ConvergesClaim),
        witness,
    )
    if isinstance(claim, ConvergesClaim):
        return convergence
    try:
        return _prove_from_start(mdp, claim)
    except DeadlineExceeded as error:
        reason = f"{error} before the run was near enough to the optimum{error.format_advice()}"
        raise Undecided(reason, {"cause": error.cause}, [convergence]) from None
    except Undecided as error:
        raise Undecided(str(error), error.values, [convergence]) from None


def _prove_regularized(mdp: MDPData, claim: RunClaim) -> Theorem:
    step = claim.step or fmpq(0)
    if claim.method != "pg" and (claim.any_step or step * claim.regularize >= 2):
        if claim.method != "kakade":
            raise Undecided("for this method, no lemma covers steps of 2/λ or more; try the step 1/λ")
        return prove_overshoot(OptimumSearch(mdp, claim))
    advice = ""
    if claim.sigma is None:
        max_step = 1 / claim.regularize
        if claim.any_step:
            raise Undecided(f"no lemma covers every step; those up to {format_number(max_step)} converge")
        if step <= max_step:
            return _prove_monotone(mdp, claim)
        advice = f", or a step up to {format_number(max_step)}"
    if claim.policy is None:
        raise Undecided(f"no lemma covers every start here; give a start, such as `uniform`{advice}")
    return _prove_from_start(mdp, claim)


def prove_convergence(mdp: MDPData, claim: RunClaim) -> Theorem:
    if claim.regularize:
        return _prove_regularized(mdp, claim)
    if claim.sigma is None:
        return _prove_monotone(mdp, claim)
    raise Undecided(
        "no lemma covers discrete steps of this method without a regulariser; "
        "try the flow, a regulariser, or `state`"
    )
