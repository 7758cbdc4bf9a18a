"""Witnesses for `rate`: the limit of a flow, and an early time from which its bounds are tight."""

from collections.abc import Callable

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.enclosures import MIN_REPRESENTABLE
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import MAX_TIME
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.flows.limits import enclose_limit
from pgproof.core.rules.flows.rates import (
    FlowRateWitness,
    RegularizedFlowRateWitness,
    bound_regularized_tail,
    check_regularized_rate,
    check_unregularized_rate,
)
from pgproof.core.rules.flows.tails import TailBounds
from pgproof.provers.flows.limits import find_limit_witness
from pgproof.provers.flows.positions import Intervals
from pgproof.provers.flows.search import FlowSearch
from pgproof.solvers.errors import InsufficientPrecision, Undecided
from pgproof.solvers.rounding import round_to_decimal_grid

MAX_BOUND_RATIO = fmpq(19, 10)
MAX_BISECTED_PAIRS = 600


def _has_tight_bounds(bound_tail: Callable[[fmpq], TailBounds], from_time: fmpq) -> bool:
    check_deadline(f"trying bounds from time {arb(from_time).str(3, radius=False)}")
    try:
        tail = bound_tail(from_time)
    except Rejected:
        return False
    ratio = tail.upper.upper() / tail.lower.lower()
    if tail.shifts is not None:
        if not tail.shifts + from_time > from_time / 100:
            return False
        ratio *= ((tail.shifts.upper() + from_time) / (tail.shifts.lower() + from_time)) ** tail.exponent
    return bool(0 < ratio < MAX_BOUND_RATIO)


def _is_large(search: FlowSearch) -> bool:
    return len(search.flow.mdp.pairs) > MAX_BISECTED_PAIRS


def _find_from_time(search: FlowSearch, bound_tail: Callable[[fmpq], TailBounds], time_scale: fmpq) -> fmpq:
    """Return a time of two significant digits, within about 20% of the first with tight bounds.

    On a large MDP each trial is slow, so the time may be up to 20 times the first.
    """

    def get_grid_time(index: int) -> fmpq:
        return min(round_to_decimal_grid([time_scale * fmpq(6, 5) ** index], 2)[0], fmpq(MAX_TIME))

    low, high = (0 if _is_large(search) else -1), 16
    while not _has_tight_bounds(bound_tail, get_grid_time(high)):
        if get_grid_time(high) == MAX_TIME:
            raise InsufficientPrecision(f"no bounds were found from any time up to {MAX_TIME:.0e}")
        low, high = high, 2 * high
    while high - low > (16 if _is_large(search) else 1):
        middle = (low + high) // 2
        low, high = (low, middle) if _has_tight_bounds(bound_tail, get_grid_time(middle)) else (middle, high)
    return get_grid_time(high)


def prove_unregularized_rate(search: FlowSearch) -> Theorem:
    limit_witness = find_limit_witness(search)
    limit = enclose_limit(search.flow, limit_witness)
    if limit.constant * MIN_REPRESENTABLE > 1:
        raise Undecided("the rate's constant exceeds 1e1000, the maximum of a result's numbers; try `state`")
    optimum, is_large = search.flow.optimum, _is_large(search)
    time_scale = 1 / (optimum.advantage_gap if is_large and optimum.advantage_gap else optimum.max_delta)
    witness = FlowRateWitness(
        values=search.optimal_values,
        dual=limit_witness.dual,
        slopes=limit_witness.slopes,
        from_time=_find_from_time(search, limit.bound_tail, time_scale),
    )
    return search.certify_witness(check_unregularized_rate, witness)


def prove_regularized_rate(search: FlowSearch, intervals: Intervals = None) -> Theorem:
    flow, dual = search.flow, search.optimum_dual
    from_time = _find_from_time(
        search, lambda t: bound_regularized_tail(flow, t, dual), 1 / flow.regularization_weight
    )
    witness = RegularizedFlowRateWitness(
        values=search.optimal_values, stretches=intervals, dual=dual, from_time=from_time
    )
    return search.certify_witness(check_regularized_rate, witness)
