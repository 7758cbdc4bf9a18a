"""The choice of a rule for a claim about REINFORCE."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import filterfalse

from flint import fmpq

from pgproof.core.conclusions.rates import format_decimal
from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import DEFAULT_BITS, Theorem
from pgproof.core.lemmas.margin_trap import MarginTrapWitness
from pgproof.core.lemmas.policies import average_copies
from pgproof.core.lemmas.ranking import rank_actions
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim, GradientMomentsClaim
from pgproof.core.model.problem import Problem
from pgproof.core.rules.every_start.traps import check_out_of_reach
from pgproof.core.rules.sampling.capture import ConstantRewardWitness, check_capture, check_constant_reward
from pgproof.core.rules.sampling.moments import MomentsWitness, check_moments
from pgproof.core.rules.sampling.trap import check_sampled_trap
from pgproof.provers.certify import certify_witness, retry_with_higher_precision
from pgproof.solvers.errors import Undecided
lazy from pgproof.provers.every_start.out_of_reach import find_out_of_reach_witness
lazy from pgproof.provers.every_start.plateau import Plateau
lazy from pgproof.provers.float_features import FloatFeatures
lazy from pgproof.provers.sampling.capture import find_capture_witness

MIN_PROBABILITY = fmpq(1, 10**6)


def _prove_trap(bandit: BanditData, claim: ConvergesClaim) -> Theorem:
    get_floats = cache(lambda: FloatFeatures(bandit))
    ranking = rank_actions(average_copies(bandit))
    for policy in filterfalse(ranking.is_extreme, ranking.generate_policies(lambda _: False)):
        witness = Plateau(bandit, ranking.list_deviations(policy), get_floats).find_trap()
        if isinstance(witness, MarginTrapWitness):
            with suppress(Rejected):
                return certify_witness(check_sampled_trap, bandit, claim, witness)
    raise Undecided(
        "no margin trap holds with this noise, and no lemma proves that a sampled run converges from every "
        "start; ask about one start near the optimum, with a probability below 1",
        {"cause": "every start"},
    )


def _prove_capture(bandit: BanditData, claim: ConvergesClaim) -> Theorem:
    """Return the theorem if S1's bound meets the claim. Otherwise that bound is a partial result."""
    if claim.any_step:
        raise Undecided(
            "no lemma covers a sampled run from one start with every step size", {"cause": "large step"}
        )
    witness, bits = find_capture_witness(bandit, claim), DEFAULT_BITS + 4 * claim.digits
    partial_theorem = certify_witness(
        check_capture, bandit, replace(claim, probability=MIN_PROBABILITY), witness, bits
    )
    probability = partial_theorem.values["probability"]
    if probability >= claim.probability:
        return certify_witness(check_capture, bandit, claim, witness, bits)
    advice = (
        "no lemma proves almost sure convergence" if claim.probability == 1 else "a smaller step raises it"
    )
    raise Undecided(
        f"convergence is proved only with probability {format_decimal(probability)}; {advice}",
        {"cause": "probability", "probability": probability},
        [certify_witness(check_capture, bandit, replace(claim, probability=probability), witness, bits)],
    )


def prove_claim(problem: Problem, claim: ConvergesClaim | GradientMomentsClaim) -> Theorem:
    if isinstance(claim, GradientMomentsClaim):
        attempt_proof = partial(certify_witness, check_moments, problem, claim, MomentsWitness())
        return retry_with_higher_precision(attempt_proof, DEFAULT_BITS + 4 * claim.digits)
    if (
        not (isinstance(problem, BanditData) and problem.family == "bandit")
        or claim.method != "pg"
        or claim.regularize
    ):
        raise Undecided(
            "sampled updates have lemmas only for `pg` on a bandit with no reference and no regulariser"
        )
    if not problem.reward_range:
        return certify_witness(check_constant_reward, problem, claim, ConstantRewardWitness())
    if witness := find_out_of_reach_witness(problem):
        return certify_witness(check_out_of_reach, problem, claim, witness)
    return (_prove_trap if claim.theta is None else _prove_capture)(problem, claim)
