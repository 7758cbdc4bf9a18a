"""Witnesses for least-squares NPG on a bandit, from one start."""

from collections.abc import Callable
from functools import partial

from flint import arb, fmpq

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.fit import FitWitness
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import RateClaim, ReachesClaim, RunClaim, StateClaim
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.asymptotics.npg import NpgLimitWitness, NpgRun, check_npg_limit, check_npg_state
from pgproof.core.rules.asymptotics.npg_crossing import GapExcess, NpgCrossingWitness, check_npg_crossing
from pgproof.provers.certify import certify_witness, retry_with_higher_precision
from pgproof.provers.representation.fit import find_fit_witness
from pgproof.solvers.errors import InsufficientPrecision


def _find_last_true(predicate: Callable[[int], bool], estimate: int, bits: int) -> tuple[int, int]:
    """Return the last n ≥ 0 with `predicate(n)`, to `bits` bits, and the distance to an n without.

    The predicate is true from 0 up to some point. The search stops early if it holds at `estimate`·2^`bits`.
    """
    lower, upper = 0, estimate
    while predicate(upper):
        check_deadline()
        if upper >= estimate << bits:
            return upper, upper
        lower, upper = upper, 2 * upper
    while upper - lower > max(1, lower >> bits):
        check_deadline()
        middle = (lower + upper) // 2
        lower, upper = (middle, upper) if predicate(middle) else (lower, middle)
    return lower, upper - lower


def _find_crossing(run: NpgRun, claim: ReachesClaim, fit: FitWitness, bits: int) -> NpgCrossingWitness:
    """Advance on a grid of steps or times, each time as far as one tangent shows a gap of at least G."""
    excess, is_discrete = GapExcess(run, claim.gap), claim.step is not None
    unit = claim.step or fmpq(1, 10 ** (claim.digits + bits // 128))

    def is_above_threshold(time: fmpq, length: int) -> bool:
        return bool(excess.bound_on_interval(time, time + length * unit) >= 0)

    cuts: list[fmpq] = []
    index, estimate = 0, 1 if is_discrete else int((1 / unit).p)
    while True:
        time = index * unit
        check_deadline(f"t = {arb(time).str(3, radius=False)}")
        if not all(z.rad() < arb((1, -bits // 2)) for z in run.compute_logits(time)):
            raise InsufficientPrecision("the logits are too large for the precision")
        if excess.bound_on_tail(time) >= 0:
            return NpgCrossingWitness(**vars(fit), cuts=tuple(cuts), outcome="never")
        for width in (None,) if is_discrete else (fmpq(0), 2 * unit):
            if run.compute_gap(time + (width or 0)) < claim.gap:
                return NpgCrossingWitness(**vars(fit), cuts=tuple(cuts), outcome="below", width=width)
        length, estimate = _find_last_true(partial(is_above_threshold, time), estimate, 20)
        if not is_above_threshold(time, 0) or not (length or is_discrete):
            position = arb(time).str(10, radius=False)
            raise InsufficientPrecision(f"the gap is too close to G at t = {position} to compare them")
        cuts.append(fmpq(index + length) * (1 if is_discrete else unit))
        index += length + is_discrete


def _find_rate_start(run: NpgRun, claim: RunClaim) -> fmpq | None:
    """Return an early time from which the two bounds of the rate are within a factor 2."""
    if not run.exponent:
        return None
    unit = claim.step or fmpq(10) ** (len(str(run.exponent.q)) - len(str(run.exponent.p)) - 1)

    def are_bounds_loose(index: int) -> bool:
        _, lower, upper = run.bound_scaled_gap(index * unit)
        return bool(upper > 2 * lower)

    index = distance = 0
    while are_bounds_loose(index + distance):
        index, distance = _find_last_true(are_bounds_loose, distance or 1, 8)
    return (index + distance) * unit


def prove_npg(bandit: BanditData, claim: RunClaim) -> Theorem:
    fit = find_fit_witness(bandit)

    def attempt_proof(bits: int) -> Theorem:
        if isinstance(claim, StateClaim):
            return certify_witness(check_npg_state, bandit, claim, fit, bits)
        with use_precision(bits):
            if isinstance(claim, ReachesClaim):
                crossing = _find_crossing(NpgRun(bandit, claim, fit), claim, fit, bits)
                return certify_witness(check_npg_crossing, bandit, claim, crossing, bits)
            time = (
                _find_rate_start(NpgRun(bandit, claim, fit), claim) if isinstance(claim, RateClaim) else None
            )
        return certify_witness(
            check_npg_limit, bandit, claim, NpgLimitWitness(**vars(fit), from_time=time), bits
        )

    return retry_with_higher_precision(attempt_proof, 128 + 4 * claim.digits)
