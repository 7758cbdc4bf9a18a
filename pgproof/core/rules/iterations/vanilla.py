"""L11: without a regulariser, the gap of the vanilla gradient decays like 1/t."""

from flint import fmpq

from pgproof.core.conclusions.iterations import VanillaRate
from pgproof.core.conclusions.rates import RateBound, RateBounds, round_down, round_up
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.bellman import OptimumWitness
from pgproof.core.lemmas.iterations.steps import cite_path_lemmas, compute_time
from pgproof.core.lemmas.iterations.suboptimality import OptimalFace, SuboptimalityGaps
from pgproof.core.lemmas.runs.enclosure import StateEnclosure, verify_path
from pgproof.core.lemmas.runs.path import PathWitness
from pgproof.core.model.claims import RateClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.numerics.balls import compute_inner_product, enclose_max


class VanillaRateWitness(PathWitness, OptimumWitness):
    """V*, and a path into the region of L11."""


class VanillaConstants:
    """The constants of L11 that depend on the MDP alone.

    `scale` is K, `other_state_count` is o, and `limit` is the limit of t·gap where the lemma proves it.
    """

    def __init__(self, face: OptimalFace) -> None:
        face.require_exits()
        mdp, has_limit = face.mdp, True
        self.scale, self.other_state_count = fmpq(0), sum(len(block) > 1 for block in mdp.of_state)
        for block in map(mdp.of_state.__getitem__, face.visited_states):
            optimal_count = sum(k in face.optimal_pairs for k in block)
            self.scale += fmpq(optimal_count * (len(block) - optimal_count), len(block))
            self.other_state_count -= optimal_count == 1 < len(block)
            has_equal_actions = optimal_count == len(block) and len({mdp.P[k] for k in block}) == 1
            has_limit = has_limit and (optimal_count == 1 or has_equal_actions)
        self.limit = self.scale if has_limit else None


class VanillaTail:
    """After `state`, 1/gap grows by at least 1/`upper_scale` and at most 1/`lower_scale` per unit of time.

    This holds if `relative_value_gap` (ε) and `relative_step` (hc⁺·gap) are below 1. A flow has `step` 0.
    """

    def __init__(self, gaps: SuboptimalityGaps, step: fmpq, state: StateEnclosure) -> None:
        mdp, delta, self.constants = gaps.mdp, gaps.delta, VanillaConstants(gaps)
        value_gaps = gaps.compute_value_gaps(
            gaps.field.reachable.restrict(gaps.field.compute_policy(state.to_box()))
        )
        self.gap = compute_inner_product(value_gaps, gaps.evaluator.source)
        next_value_gaps = gaps.evaluator.compute_next_values(value_gaps)
        self.relative_value_gap = enclose_max(value_gaps[mdp.pairs[k][0]] / delta[k] for k in gaps.exits)
        f = 1 + enclose_max(next_value_gaps[k] / delta[k] for k in gaps.exits)
        o = self.constants.other_state_count
        self.discretization_factor = (self.gap * (f + o / (1 - mdp.gamma)) * (4 * step)).exp()
        ratio = f / (1 - self.relative_value_gap)
        self.upper_scale = ratio * ratio * self.discretization_factor * self.constants.scale
        max_speed = 2 * self.discretization_factor * (f * f + o / (1 - mdp.gamma) ** 2)
        self.relative_step = max_speed * self.gap * step
        self.lower_scale = (1 - self.relative_step) / max_speed


@define_rule("vanilla", families={"tabular"}, methods={"pg"})
def check_vanilla_rate(mdp: MDPData, claim: RateClaim, witness: VanillaRateWitness) -> VanillaRate:
    gaps, end = SuboptimalityGaps(mdp, claim, witness.values), verify_path(mdp, claim, witness.path)
    tail, from_time = VanillaTail(gaps, claim.step or fmpq(0), end), compute_time(claim, end.time)
    require("vanilla.near", tail.relative_value_gap, "<", 1, "V* − V is below δ at every exit")
    upper_scale, lower_scale = round_up(tail.upper_scale), round_down(tail.lower_scale)
    require("vanilla.stride", lower_scale, ">", 0, "no step can close the whole gap")
    denominator = round_down(upper_scale / tail.gap)
    require("vanilla.shift", denominator, ">", 0, "the upper bound's denominator is positive when rounded")
    upper = RateBound(upper_scale, fmpq(1), denominator - from_time)
    lower = RateBound(lower_scale, fmpq(1), round_up(lower_scale / tail.gap) - from_time)
    cite_lemmas("M1")
    cite_path_lemmas(claim)
    cite_lemmas("L11", "L20", "L21")
    return VanillaRate(RateBounds(from_time, upper, lower), tail.constants.limit)
