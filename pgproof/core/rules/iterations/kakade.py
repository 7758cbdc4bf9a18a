"""L8: without a regulariser, the gap of Kakade's steps decays like exp(−Δt)."""

from flint import arb, fmpq

from pgproof.core.conclusions.iterations import KakadeRate
from pgproof.core.kernel.enclosures import enclose_gap
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.bellman import OptimumWitness
from pgproof.core.lemmas.iterations.frequencies import bound_state_frequencies
from pgproof.core.lemmas.iterations.steps import cite_path_lemmas, require_step, round_exponential_bounds
from pgproof.core.lemmas.iterations.suboptimality import SuboptimalityGaps
from pgproof.core.lemmas.runs.enclosure import StateEnclosure, TrajectoryVerifier
from pgproof.core.lemmas.runs.path import Path, PathWitness
from pgproof.core.model.claims import RateClaim
from pgproof.core.model.mdp import MDPData


class KakadeRateWitness(PathWitness, OptimumWitness):
    limit: Path | None = None
    """A continuation of `path`, at whose end the limit constant is enclosed."""


class KakadeTail:
    """At a time τ after `state`, −max_decrease ≤ log(π/policy) + τδ ≤ max_increase on reachable pairs."""

    def __init__(self, gaps: SuboptimalityGaps, step: fmpq, state: StateEnclosure) -> None:
        mdp, delta, evaluator = gaps.mdp, gaps.delta, gaps.evaluator
        self.gaps, self.time = gaps, state.time * step
        self.policy = policy = gaps.field.reachable.restrict(gaps.field.compute_policy(state.to_box()))
        self.value_gaps = gaps.compute_value_gaps(policy)
        optimal_mass = evaluator.compute_state_means(policy, [int(x == 0) for x in delta])
        suboptimal_mass = evaluator.compute_state_means(policy, [int(x > 0) for x in delta])
        terms = zip(optimal_mass, suboptimal_mass, self.value_gaps, strict=True)
        source = [(y / x).log1p() + value_gap * step for x, y, value_gap in terms]
        conditioned = [
            arb(0) if delta[k] else policy[k] / optimal_mass[s] for k, (s, _) in enumerate(mdp.pairs)
        ]
        w = [x.abs_upper() for x in evaluator.compute_values(conditioned, [source[s] for s, _ in mdp.pairs])]
        self.max_increase, self.max_decrease = [w[s] for s, _ in mdp.pairs], evaluator.compute_next_values(w)

    def bound_scales(self) -> tuple[arb, arb, arb]:
        """Return K⁻ and K⁺ with K⁻ ≤ exp(Δτ)·gap ≤ K⁺ for all τ, and an enclosure of its limit."""
        gaps, delta, exponent = self.gaps, self.gaps.delta, self.gaps.require_min_exit_gap()
        min_policy = [p * (-x).exp() for p, x in zip(self.policy, self.max_decrease, strict=True)]
        on_optimal_pairs = [arb(0) if x else p for p, x in zip(min_policy, delta, strict=True)]
        min_rho, max_rho = bound_state_frequencies(gaps.evaluator, on_optimal_pairs)
        next_value_gaps = gaps.evaluator.compute_next_values(self.value_gaps)
        lower = upper = limit_upper = arb(0)
        for k in gaps.exits:
            s = gaps.mdp.pairs[k][0]
            max_eta = max_rho[s] * self.policy[k] * self.max_increase[k].exp()
            upper += max_eta * (next_value_gaps[k] + delta[k])
            if delta[k] == exponent:
                lower += min_rho[s] * min_policy[k] * exponent
                limit_upper += max_eta * exponent
        return lower, upper, lower.union(limit_upper)

    def enclose_constant(self) -> arb:
        """Return the limit of exp(Δt)·gap."""
        return self.bound_scales()[2] * arb(self.gaps.require_min_exit_gap() * self.time).exp()

    def enclose_logits(self, time: fmpq) -> list[arb]:
        """Return log π at a later `time`."""
        terms = zip(self.policy, self.gaps.delta, self.max_increase, self.max_decrease, strict=True)
        return [
            p.log() - delta * (time - self.time) + increase.union(-decrease)
            for p, delta, increase, decrease in terms
        ]


@define_rule("kakade-steps", families={"tabular"}, methods={"kakade"})
def check_kakade_rate(mdp: MDPData, claim: RateClaim, witness: KakadeRateWitness) -> KakadeRate:
    gaps, step = SuboptimalityGaps(mdp, claim, witness.values), require_step(claim)
    exponent, verifier = gaps.require_min_exit_gap(), TrajectoryVerifier(mdp, claim)
    tail = KakadeTail(gaps, step, verifier.verify_path(witness.path))
    lower, upper, _ = tail.bound_scales()
    bounds, constant = round_exponential_bounds(tail.time, (upper, exponent), (lower, exponent)), None
    if witness.limit is not None:
        later_tail = KakadeTail(gaps, step, verifier.verify_path(witness.limit))
        constant = enclose_gap(later_tail.enclose_constant(), claim.digits)["gap"]
    cite_lemmas("M1")
    cite_path_lemmas(claim)
    cite_lemmas("L8", "L20")
    return KakadeRate(bounds, exponent, constant)
