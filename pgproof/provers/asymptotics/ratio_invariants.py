"""The search for ratios of probabilities that never increase (B7)."""

from collections.abc import Iterator, Mapping
from itertools import permutations

from flint import arb, fmpq

from pgproof.core.conclusions.rates import is_representable, round_up
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.asymptotics.ratios import (
    ActionPair,
    RatioBounds,
    RatioInvariant,
    bound_product_ratio,
    compute_log_ratio_coefficients,
)
from pgproof.core.rules.asymptotics.tails import BOUND_DIGITS

MAX_ACTIONS_FOR_ANY_STEP = 16
"""The search compares each pair of terms for each pair of actions, which is K⁶ work."""
MAX_ACTIONS_FOR_ONE_STEP = 6
"""With more, it is faster to integrate a run with one step size."""
MIN_RATIO_BOUND = fmpq(1, 10**100)

type Covers = list[tuple[ActionPair, ActionPair]]


def _find_covers(coefficients: Mapping[ActionPair, fmpq], bounds: RatioBounds) -> Covers | None:
    """Assign each negative term to the positive term of which it uses the least fraction."""
    remaining = {pair: x for pair, x in coefficients.items() if x > 0}
    covers = []
    for numerator, coefficient in coefficients.items():
        if coefficient < 0:
            check_deadline()
            options = [
                (-coefficient * factor / x, denominator, pair)
                for pair, x in remaining.items()
                for denominator in (pair, pair[::-1])
                if x > 0 and (factor := bound_product_ratio(bounds, numerator, denominator)) is not None
            ]
            fraction, denominator, pair = min(options, default=(2, numerator, numerator))
            if fraction > 1:
                return None
            remaining[pair] *= 1 - fraction
            covers.append((numerator, denominator))
    return covers


def _list_dependencies(
    target_pairs: list[ActionPair], covers: Mapping[ActionPair, Covers]
) -> list[ActionPair]:
    """Return `target_pairs` and the invariants on which their proofs depend."""
    required = list(target_pairs)
    for invariant in required:
        used = (pair for numerator, denominator in covers[invariant] for pair in zip(numerator, denominator))
        required += [pair for pair in dict.fromkeys(used) if pair[0] != pair[1] and pair not in required]
    return required


def generate_ratio_invariants(
    bandit: BanditData, claim: RunClaim
) -> Iterator[tuple[list[RatioInvariant], bool]]:
    """Yield unchecked invariants, with True if they bound the suboptimal actions and False for the optimal.

    Each ratio that decreases at the start is bounded by its value there. The bounds that the others do not
    imply are removed until the rest imply each other.
    """
    if (MAX_ACTIONS_FOR_ANY_STEP if claim.any_step else MAX_ACTIONS_FOR_ONE_STEP) < bandit.K:
        return
    field = LogLinearField(bandit, claim, BALLS)
    theta = field.enclose_start()
    logits, speeds = field.compute_logits(theta), field.compute_logits(field.compute_velocity(theta))
    ratios = {
        (a, b): (logits[a] - logits[b]).exp().max(arb(MIN_RATIO_BOUND))
        for a, b in permutations(range(bandit.K), 2)
        if not speeds[a] > speeds[b]
    }
    bounds = {pair: round_up(x, BOUND_DIGITS) for pair, x in ratios.items() if is_representable(x)}
    terms = {pair: compute_log_ratio_coefficients(bandit, *pair) for pair in bounds}
    while True:
        covers = {pair: x for pair in bounds if (x := _find_covers(terms[pair], bounds)) is not None}
        if len(covers) == len(bounds):
            break
        bounds = {pair: bounds[pair] for pair in covers}
    optimal = set(bandit.levels[0])
    for bounded in (optimal, set(range(bandit.K)) - optimal):
        options = (
            [pair for pair in bounds if pair[0] == a and pair[1] not in bounded] for a in sorted(bounded)
        )
        target_pairs = [min(pairs, key=bounds.__getitem__) for pairs in options if pairs]
        if len(target_pairs) == len(bounded):
            pairs = _list_dependencies(target_pairs, covers)
            yield (
                [RatioInvariant(pair=p, bound=bounds[p], covers=covers[p]) for p in pairs],
                bounded != optimal,
            )
