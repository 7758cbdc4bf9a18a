"""L12: the vanilla gradient with the entropy regulariser converges linearly."""

from flint import arb, fmpq

from pgproof.core.conclusions.iterations import EntropicRate, RegularizedConvergence
from pgproof.core.conclusions.rates import round_down, round_magnitude
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.iterations.frequencies import bound_state_frequencies
from pgproof.core.lemmas.iterations.regularized_optimum import RegularizedOptimum, RegularizedPathWitness
from pgproof.core.lemmas.iterations.steps import cite_path_lemmas, compute_time, round_exponential_bounds
from pgproof.core.lemmas.runs.enclosure import StateEnclosure, verify_path
from pgproof.core.model.claims import ConvergesClaim, RateClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.numerics.balls import compute_inner_product, enclose_min


class EntropicTail:
    """If `margin` is positive, the gap at a time τ after `state` is at most `gap`·exp(−`exponent`·τ).

    It is L12's β, or else that of L31. `min_rho` then bounds all later state frequencies from below.
    A flow has the step 0.
    """

    def __init__(self, optimum: RegularizedOptimum, state: StateEnclosure) -> None:
        mdp, evaluator, optimal_policy = optimum.mdp, optimum.field.evaluator, optimum.point.policy
        weight, theta = optimum.claim.regularize, state.to_box()
        self.optimum, scaled_step = optimum, weight * (optimum.claim.step or fmpq(0))
        policy = optimum.field.reachable.restrict(optimum.field.compute_policy(theta))
        kappa = [x.abs_upper() for x in evaluator.compute_values(policy, optimum.compute_log_ratios(theta))]
        self.gap = compute_inner_product(kappa, evaluator.source) * weight

        deviations = [(2 * kappa[s] * p).sqrt() for (s, _), p in zip(mdp.pairs, optimal_policy, strict=True)]
        local_bounds = [(p - x).lower().max(arb(0)) for p, x in zip(optimal_policy, deviations, strict=True)]
        _, max_rho = bound_state_frequencies(evaluator, local_bounds)
        max_moves = [rho * (x + (x / 2).sqrt()) * scaled_step for rho, x in zip(max_rho, kappa, strict=True)]
        margins = [
            (-2 * u).exp() - rho * (scaled_step / 4) for u, rho in zip(max_moves, max_rho, strict=True)
        ]
        choice_states = [s for s, block in enumerate(mdp.of_state) if len(block) > 1]
        self.lemmas: tuple[str, ...] = ("L2", "L12", "L20")
        if not all(margins[s] > 0 for s in choice_states):
            terms = zip(max_moves, max_rho, strict=True)
            margins = [(-2 * u).exp() * (1 - rho * scaled_step) for u, rho in terms]
            self.lemmas += ("L31",)
        self.margin = enclose_min([arb(1), *(margins[s] for s in choice_states)])

        global_bounds = self._bound_policy_below(policy, kappa, max_moves)
        min_policy = [x.max(y) for x, y in zip(local_bounds, global_bounds, strict=True)]
        self.min_rho, _ = bound_state_frequencies(evaluator, min_policy)
        ratios = [arb(1)]
        for s in choice_states:
            for k in mdp.of_state[s]:
                min_eta, p = self.min_rho[s] * min_policy[k], optimal_policy[k]
                max_probability = (p * kappa[s].exp()).max(p + 2 * kappa[s] + deviations[k])
                ratios.append(
                    margins[s] * min_eta * min_eta / (max_probability * optimum.point.frequencies[k] / p)
                )
        self.exponent = enclose_min(ratios) * (2 * weight)

    def _bound_policy_below(self, policy: list[arb], kappa: list[arb], max_moves: list[arb]) -> list[arb]:
        """Return a lower bound on all later policies that is positive at any distance from the optimum.

        Logits, centered in each state, decrease only while they exceed a threshold, and keep their sum of 0.
        """
        optimal_policy = self.optimum.point.policy
        next_kappa = self.optimum.field.evaluator.compute_next_values(kappa)
        bounds = []
        for block, max_move in zip(self.optimum.mdp.of_state, max_moves, strict=True):
            logits = [policy[k].log() for k in block]
            mean, shift = sum(logits, arb(0)) / len(block), arb(len(block)).log() - max_move
            thresholds = [optimal_policy[k].log() - next_kappa[k] + shift for k in block]
            min_logits = [(z - mean).min(threshold) for z, threshold in zip(logits, thresholds, strict=True)]
            odds = [z.exp() for z in min_logits]
            total = sum(odds, arb(0)) * (-sum(min_logits, arb(0))).exp()
            bounds += [x / total for x in odds]
        return bounds


def verify_entropic_tail(optimum: RegularizedOptimum, state: StateEnclosure) -> EntropicTail:
    tail = EntropicTail(optimum, state)
    require("entropic.margin", tail.margin, ">", 0, "every later step raises every value")
    return tail


@define_rule("vanilla-entropic", families={"tabular"}, methods={"pg"}, modifiers={"regularize"})
def check_entropic(
    mdp: MDPData, claim: ConvergesClaim | RateClaim, witness: RegularizedPathWitness
) -> RegularizedConvergence | EntropicRate:
    optimum, end = RegularizedOptimum(mdp, claim, witness.dual), verify_path(mdp, claim, witness.path)
    tail = verify_entropic_tail(optimum, end)
    cite_path_lemmas(claim)
    cite_lemmas(*tail.lemmas)
    if isinstance(claim, ConvergesClaim):
        return RegularizedConvergence()
    require("entropic.exponent", tail.exponent, ">", 0, "the exponent is positive")
    exponent = round_down(tail.exponent) or round_magnitude(tail.exponent.lower(), upward=False)
    return EntropicRate(round_exponential_bounds(compute_time(claim, end.time), (tail.gap, exponent)))
