"""B7: ratios of probabilities that never increase, whatever the step size."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from flint import arb, fmpq

from pgproof.core.conclusions.limit_behaviors import BoundedRatios
from pgproof.core.conclusions.rates import round_down
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import Conclusion, define_rule
from pgproof.core.kernel.witness import FeatureVector, PairIndex, Witness
from pgproof.core.model.bandit import BanditData
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.start_logits import compute_start_logits
from pgproof.core.rules.asymptotics.tails import BOUND_DIGITS, ConvergentTail, TrappedTail
from pgproof.core.rules.asymptotics.verdicts import TailClaim, conclude_limit

MAX_ACTIONS = 100

type ActionPair = tuple[PairIndex, PairIndex]
type RatioBounds = Mapping[ActionPair, fmpq]
"""π_a ≤ bounds[a, b]·π_b."""


class RatioInvariant(Witness):
    """π_a ≤ bound·π_b for the `pair` (a, b). Each of the `covers` bounds one product π_m·π_n by another."""

    pair: ActionPair
    bound: fmpq
    covers: Sequence[tuple[ActionPair, ActionPair]]


class RatiosWitness(Witness):
    walls: Sequence[RatioInvariant]
    direction: FeatureVector | None = None


def compute_log_ratio_coefficients(bandit: BanditData, a: int, b: int) -> dict[ActionPair, fmpq]:
    """Return the coefficients of π_m·π_n, m < n, in (x_b − x_a)·g. Positive ones decrease π_a/π_b."""
    scores = bandit.log_linear.compute_logits(list(map(fmpq.__sub__, bandit.X[b], bandit.X[a])))
    coefficients = {}
    for m, n in combinations(range(bandit.K), 2):
        check_deadline()
        coefficients[m, n] = (bandit.r[m] - bandit.r[n]) * (scores[m] - scores[n])
    return coefficients


def bound_product_ratio(bounds: RatioBounds, numerator: ActionPair, denominator: ActionPair) -> fmpq | None:
    """Return the bound on a ratio of two products of probabilities that `bounds` gives factor by factor."""
    first, second = (fmpq(1) if a == b else bounds.get((a, b)) for a, b in zip(numerator, denominator))
    return None if first is None or second is None else first * second


def _verify_invariants(bandit: BanditData, logits: Sequence[arb], witness: RatiosWitness) -> BoundedRatios:
    invariants = {invariant.pair: invariant for invariant in witness.walls}
    bounds = {invariant.pair: invariant.bound for invariant in witness.walls}
    decreasing = []
    for (a, b), invariant in invariants.items():
        ratio = (logits[a] - logits[b]).exp()
        require("ratio.start", ratio, "<=", bounds[a, b], "the ratio starts below its bound", pair=(a, b))
        coefficients = compute_log_ratio_coefficients(bandit, a, b)
        for numerator, denominator in invariant.covers:
            check_deadline()
            source, target = (min(numerator), max(numerator)), (min(denominator), max(denominator))
            factor = bound_product_ratio(bounds, numerator, denominator)
            coefficient = coefficients.get(source, fmpq(0))
            is_valid = factor is not None and coefficient < 0 and target in coefficients
            require("ratio.cover", is_valid, "==", True, "the invariants bound a negative term", pair=(a, b))
            if is_valid and factor is not None:
                coefficients[source] = fmpq(0)
                coefficients[target] += coefficient * factor
        minimum = min(coefficients.values(), default=0)
        require("ratio.falls", minimum, ">=", 0, "the positive terms outweigh the negative ones", pair=(a, b))
        if any(coefficients.values()):
            decreasing.append((a, b))
    return BoundedRatios(bounds, decreasing)


def _bound_odds(bounds: RatioBounds, actions: Sequence[int], reference: Sequence[int]) -> dict[int, fmpq]:
    """Return, for each a in `actions`, a bound U_a on π_a/π(`reference`)."""
    reference_set = set(reference)
    odds: dict[int, fmpq] = {}
    for (a, b), bound in bounds.items():
        if b in reference_set:
            odds[a] = min(bound, odds.get(a, bound))
    unbounded = [a for a in actions if a not in odds]
    require("ratio.bounded", unbounded, "==", [], "an invariant bounds each action that must stay unlikely")
    return {a: odds.get(a, fmpq(0)) for a in actions}


def _bound_gap(bandit: BanditData, odds: Mapping[int, fmpq]) -> fmpq:
    """Return a bound on the gap when the suboptimal actions have at most these `odds`."""
    best_reward, total_odds = max(bandit.r), sum(odds.values(), fmpq(0))
    return min(
        sum((x * (best_reward - bandit.r[a]) for a, x in odds.items()), fmpq(0)),
        bandit.reward_range * total_odds / (1 + total_odds),
    )


@define_rule("ratios", families={"bandit"}, methods={"pg"})
def check_ratios(bandit: BanditData, claim: TailClaim, witness: RatiosWitness) -> Conclusion:
    """With a `direction` the invariants bound the suboptimal actions, and otherwise the optimal ones."""
    logits = [z.to_ball() for z in compute_start_logits(bandit, claim)]
    require("ratio.size", bandit.K, "<=", MAX_ACTIONS, "the pairs of actions are few enough to list")
    ratios = _verify_invariants(bandit, logits, witness)
    solved = SolvedProblem(bandit)
    optimal, minimum_gap = bandit.levels[0], solved.minimum_gap
    suboptimal = [a for level in bandit.levels[1:] for a in level]
    if witness.direction is not None:
        require("ratio.unique", len(optimal), "==", 1, "one action is optimal")
        solved.verify_separation(witness.direction)
        gap = _bound_gap(bandit, _bound_odds(ratios.bounds, suboptimal, optimal))
        require("ratio.gap", gap, "<", minimum_gap, "only the optimal action is ever better than the policy")
        return conclude_limit(solved, claim, ConvergentTail(("B2", "B7")))
    gap = minimum_gap / (1 + sum(_bound_odds(ratios.bounds, optimal, suboptimal).values()))
    gap = gap if gap.height_bits() < 20 else round_down(arb(gap), BOUND_DIGITS)
    return conclude_limit(solved, claim, TrappedTail(("B7",), gap, ratios))
