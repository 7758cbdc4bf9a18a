"""S1: near the optimum a power of the gap is a supermartingale, which bounds the probability of failure."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from flint import arb, arb_mat, fmpq

from pgproof.core.conclusions.rates import round_down
from pgproof.core.conclusions.sampling import ConstantReward, SampledCapture
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import FeatureVector, Witness, get_required, validate_length
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.numerics.balls import enclose_max, enclose_min
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.sampling.moments import enclose_scores


class SampledCaptureWitness(Witness):
    max_gap: fmpq
    exponent: fmpq
    factors: Sequence[FeatureVector]
    """The vector v_a of each suboptimal action, in the order of the actions."""
    step: fmpq | None = None
    """Read only if the claim names no step."""


class ConstantRewardWitness(Witness):
    """No data is needed."""


def require_sampled(claim: ConvergesClaim) -> None:
    """A rule that declares a modifier is also applied to claims that lack it."""
    require("sampled.claim", claim.sampled, "==", True, "the claim is about REINFORCE")


def _bound_remainder(scale: fmpq, advantage: fmpq, noise: fmpq, products: Sequence[arb]) -> arb:
    """Return max over k in `products` of the mean of e^z − 1 − z at z = scale·(advantage ± noise)·k."""
    exponents = ([k * (scale * (advantage + sign * noise)) for sign in (-1, 1)] for k in products)
    return enclose_max(sum((z.expm1() - z for z in pair), arb(0)) / 2 for pair in exponents)


def _verify_drift(
    bandit: BanditData, claim: ConvergesClaim, witness: SampledCaptureWitness, scale: fmpq
) -> None:
    """Verify that the drift term exceeds the noise term wherever the gap is at most `max_gap`."""
    best, max_gap = bandit.levels[0][0], witness.max_gap
    actions = [a for a in range(bandit.K) if bandit.r[a] < bandit.r[best]]
    gaps, differences = [bandit.r[best] - bandit.r[a] for a in actions], bandit.compute_differences(best)
    require("sampled.region", max_gap, "<", min(gaps), "δ̄ is below the gap of each suboptimal action")
    rows = arb_mat([differences[a] for a in actions])
    factors = arb_mat(list(validate_length(witness.factors, len(actions), "factors")))
    gram, factor_gram = (rows * rows.transpose()).tolist(), (factors * factors.transpose()).tolist()
    shifts = [[arb(0), *(x * (max_gap / gap) for x, gap in zip(row, gaps, strict=True))] for row in gram]
    low, high = list(map(enclose_min, shifts)), list(map(enclose_max, shifts))
    square = enclose_max(gram[a][a] * (max_gap / gap) ** 2 for a, gap in enumerate(gaps))
    optimal_terms = [
        _bound_remainder(scale, bandit.r[best] - claim.baseline, claim.noise, (-high[c], square - low[c]))
        for c in range(len(actions))
    ]
    for a, c in combinations_with_replacement(range(len(actions)), 2):
        check_deadline()
        products = gram[a][c] - high[a] - high[c], gram[a][c] - low[a] - low[c] + square
        noise = sum(
            _bound_remainder(scale, bandit.r[actions[e]] - claim.baseline, claim.noise, products) / gaps[e]
            + optimal_terms[e] / max_gap
            for e in (a, c)
        )
        drift = (gram[a][c] - factor_gram[a][c]) * (
            2 * scale * (1 - max_gap / gaps[a]) * (1 - max_gap / gaps[c])
        )
        pair = bandit.labels[actions[a]], bandit.labels[actions[c]]
        require("sampled.drift", drift, ">", noise, "the drift exceeds the noise", actions=pair)


@define_rule("sampled-capture", families={"bandit"}, methods={"pg"}, modifiers={"sampled"})
def check_capture(
    bandit: BanditData, claim: ConvergesClaim, witness: SampledCaptureWitness
) -> SampledCapture:
    cite_lemmas("S1")
    require_sampled(claim)
    has_run = claim.theta is not None and not claim.any_step
    require("sampled.run", has_run, "==", True, "the claim names a start, and is not about every step size")
    shape = len({bandit.X[a] for a in bandit.levels[0]}), bandit.reward_range > 0
    require(
        "sampled.optimum", shape, "==", (1, True), "the optimal actions share a row, and some action is worse"
    )
    step = claim.step or get_required(witness.step, "step")
    require("sampled.positive", min(step, witness.max_gap), ">", 0, "η and δ̄ are positive")
    require("sampled.exponent", witness.exponent, ">=", 1, "the exponent n is at least 1")
    _verify_drift(bandit, claim, witness, witness.exponent * step)
    policy, _ = enclose_scores(bandit, [entry.to_ball() for entry in claim.theta or ()])
    best_reward = max(bandit.r)
    gap = sum((p * (best_reward - r) for p, r in zip(policy, bandit.r, strict=True)), arb(0))
    probability = round_down(-((gap / witness.max_gap).log() * witness.exponent).expm1(), claim.digits)
    require(
        "sampled.probability", probability, ">=", claim.probability, "1 − (δ₀/δ̄)ⁿ is at least the claimed one"
    )
    return SampledCapture(probability, witness.max_gap, step)


@define_rule("sampled-constant", families={"bandit"}, methods={"pg"}, modifiers={"sampled", "almost_all"})
def check_constant_reward(
    bandit: BanditData, claim: ConvergesClaim, witness: ConstantRewardWitness
) -> ConstantReward:
    require_sampled(claim)
    require("sampled.constant", bandit.reward_range, "==", 0, "all mean rewards are equal")
    return ConstantReward()
