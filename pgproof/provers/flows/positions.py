"""Witnesses for `state` and `reaches`."""

from collections.abc import Sequence
from functools import cache

import mpmath
from flint import arb, fmpq

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import MAX_TIME
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.flows.positions import InteriorInterval
from pgproof.core.rules.flows.states import (
    FlowCrossingWitness,
    FlowStateWitness,
    TimedPosition,
    check_flow_crossing,
    check_flow_state,
)
from pgproof.provers.flows.equations import convert_to_mpf
from pgproof.provers.flows.search import FlowSearch
from pgproof.solvers.errors import InsufficientPrecision, Undecided
from pgproof.solvers.integrator.threads import set_mpmath_precision
from pgproof.solvers.rounding import to_rational

type Intervals = Sequence[InteriorInterval] | None
"""The interior cover, which only σ < 1 needs."""


def prove_state(search: FlowSearch, time: fmpq, intervals: Intervals = None) -> Theorem:
    position = search.find_position(time)
    witness = FlowStateWitness(
        values=search.optimal_values, stretches=intervals, dual=position.dual, optimum=position.optimum
    )
    return search.certify_witness(check_flow_state, witness)


def bracket_crossing(search: FlowSearch, threshold: fmpq, max_time: fmpq) -> tuple[fmpq, fmpq] | None:
    """Return two close times between which the gap falls below `threshold`, or None if not by `max_time`."""

    @cache
    def compute_log_ratio(time: fmpq) -> mpmath.mpf:
        check_deadline(f"the gap at time {arb(time).str(6, radius=False)}")
        log_ratio = (search.enclose_gap(time) / threshold).log()
        if not log_ratio.rad() < 1e-3:
            raise InsufficientPrecision("the enclosure of the gap is too wide")
        return convert_to_mpf(log_ratio)

    low, factor = fmpq(0), fmpq(2)
    if search.enclose_gap(low) < threshold:
        return low, low
    high = min(1 / max(search.flow.optimum.max_delta, search.flow.regularization_weight), max_time)
    while compute_log_ratio(high) >= 0:
        if high == max_time:
            return None
        low, high, factor = high, min(high * factor, max_time), min(factor * factor, fmpq(2**32))
    while low and high > 4 * low:
        middle = low * 2 ** ((high / low).floor().bit_length() // 2)
        low, high = (middle, high) if compute_log_ratio(middle) >= 0 else (low, middle)
    root = low
    if compute_log_ratio(low) > 0:
        with set_mpmath_precision(search.bits):
            bracket = [convert_to_mpf(low), convert_to_mpf(high)]
            tolerance = mpmath.ldexp(1, 20 - 3 * search.bits // 4)
            options = {"solver": "anderson", "tol": tolerance, "verify": False, "maxsteps": 200}
            root = to_rational(
                mpmath.findroot(lambda t: compute_log_ratio(to_rational(t)), bracket, **options)
            )
    spacing = fmpq(1, 10 ** (search.claim.digits + 1))
    nearest = (root / spacing + fmpq(1, 2)).floor() * spacing
    return max(nearest - spacing, fmpq(0)), min(nearest + spacing, max_time)


def certify_crossing(search: FlowSearch, times: tuple[fmpq, fmpq], intervals: Intervals = None) -> Theorem:
    def find_timed_position(time: fmpq) -> TimedPosition:
        position = search.find_position(time)
        return TimedPosition(time=time, dual=position.dual, optimum=position.optimum)

    before, after = map(find_timed_position, times)
    witness = FlowCrossingWitness(
        values=search.optimal_values, stretches=intervals, before=before, after=after
    )
    return search.certify_witness(check_flow_crossing, witness)


def prove_reaches(search: FlowSearch, threshold: fmpq) -> Theorem:
    """Prove `reaches` for a flow of Legendre type."""
    if (times := bracket_crossing(search, threshold, fmpq(MAX_TIME))) is None:
        raise Undecided(
            f"the gap stays above the threshold until {MAX_TIME:.0e}, the limit on time; try `rate`"
        )
    return certify_crossing(search, times)
