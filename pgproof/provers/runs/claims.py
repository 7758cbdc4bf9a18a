"""Provers of `state` and `reaches`, for any run that the integrator follows."""

from collections.abc import Callable

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.runs.claims import GapFunction
from pgproof.core.lemmas.runs.path import RepeatedSteps
from pgproof.core.lemmas.runs.uniform_start import is_stationary_uniform_start
from pgproof.core.model.claims import ReachesClaim, StateClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import use_precision
from pgproof.provers.certify import retry_with_higher_precision
from pgproof.provers.runs.partial_results import attach_partial_result
from pgproof.provers.runs.paths import (
    MAX_DIGITS,
    MAX_REPEATED_STEPS,
    PathCertifier,
    RecordedPath,
    RecordingIntegrator,
)
from pgproof.solvers.errors import InsufficientPrecision, Undecided
from pgproof.solvers.integrator.field_selection import (
    is_large_contextual_gradient,
    is_large_tabular_gradient,
    is_vectorized_gradient,
)
from pgproof.solvers.integrator.segments import Point, Segment, StepSegment

ACCURACY_CONDITIONS = ("path.tube", "enclosure.", "reaches.earlier", "reaches.below")
"""The prefixes of the conditions that a more accurate path can meet."""

type TrapSearch = Callable[[RecordingIntegrator], PathCertifier | None]
"""Returns the certifier of a proof that the gap stays at least G from the integrator's point on, if any."""


def _retry_with_more_digits(attempt_proof: Callable[[int], Theorem], digits: int) -> Theorem:
    """Call `attempt_proof(digits)` with 1.5 times the digits while the path is too inaccurate."""
    while True:
        try:
            return attempt_proof(digits)
        except (Rejected, InsufficientPrecision) as error:
            if isinstance(error, Rejected) and not error.condition.startswith(ACCURACY_CONDITIONS):
                raise
            if digits > MAX_DIGITS:
                raise Undecided(f"the precision reached its maximum of {digits:,} digits: {error}") from None
            digits += max(digits // 2, 8)


def _estimate_segment_digits(digits: int, until: fmpq) -> int:
    """Return the digits of each segment for `digits` at the end: errors grow when a run leaves a plateau."""
    return digits + 4 + min(2 * len(str(until.floor())), 12)


def _estimate_state_digits(problem: Problem, claim: StateClaim, until: fmpq) -> int:
    """Errors grow little on a large bandit, and their bound grows with the size of a tabular MDP."""
    if is_large_contextual_gradient(problem, claim) and (problem.S == 1 or claim.regularize):
        return claim.digits + 8
    extra_digits = min(problem.S // 50, 6) if is_large_tabular_gradient(problem, claim) else 0
    return _estimate_segment_digits(claim.digits, until) + extra_digits


def prove_state(problem: Problem, claim: StateClaim, certify_path: PathCertifier) -> Theorem:
    """Find a path to `claim.until` that `certify_path` accepts."""
    until = fmpq(0) if is_stationary_uniform_start(problem, claim) else claim.until
    # With few features a Jacobian is cheap, so curves replace single steps earlier.
    has_few_features = claim.theta is not None and len(claim.theta) <= 6
    max_repeated = MAX_REPEATED_STEPS // 10 if has_few_features else MAX_REPEATED_STEPS
    if claim.step is not None and claim.method != "pg" and until <= max_repeated:
        path = [RepeatedSteps(repeat=int(until.p))] if until else []
        initial_bits = 4 * claim.digits + 64 + 2 * int(until.p)
        return retry_with_higher_precision(
            lambda bits: certify_path(claim, RecordedPath(path, bits)), initial_bits
        )
    with attach_partial_result(problem, claim, certify_path) as create_integrator:

        def attempt_proof(digits: int) -> Theorem:
            integrator = create_integrator(problem, claim, digits)
            integrator.relaxes_tolerance = True
            recorded = integrator.advance_to(until)
            if digits < (required_digits := integrator.growth.estimate_required_digits(claim.digits + 1)):
                return attempt_proof(required_digits + 1)
            return certify_path(claim, recorded)

        return _retry_with_more_digits(attempt_proof, _estimate_state_digits(problem, claim, until))


def _find_crossing(segment: Segment, compute_excess: Callable[[Point], arb], unit: fmpq) -> fmpq | None:
    """Return the first multiple of `unit` in `segment` at which the excess gap − G is negative, if any.

    On a collocation segment the gap is smooth and decreases. Secant steps find the crossing, and bisection
    replaces one that leaves the bracket or follows a step that did not halve the excess.
    """
    if isinstance(segment, StepSegment):
        points = enumerate(segment.points)
        return next((segment.start_time + n for n, x in points if n and compute_excess(x) < 0), None)
    if not (excess := compute_excess(segment(segment.end))) < 0:
        return None
    lower, upper = (segment.start_time / unit).floor(), (segment.end / unit).ceil()
    position, estimate = upper, None
    while upper - lower > 1:
        previous_position, previous_excess = position, excess
        position = (lower + upper) // 2 if estimate is None else min(max(estimate, lower + 1), upper - 1)
        excess = compute_excess(segment(position * unit))
        lower, upper = (lower, position) if excess < 0 else (position, upper)
        root = position - excess * (position - previous_position) / (excess - previous_excess)
        is_converging = estimate is None or 2 * abs(excess) < abs(previous_excess)
        estimate = root.mid().floor().unique_fmpz() if is_converging and lower <= root <= upper else None
    return upper * unit


def _advance_to_crossing(
    integrator: RecordingIntegrator, claim: ReachesClaim, gap: GapFunction, find_trap: TrapSearch | None
) -> tuple[RecordedPath, PathCertifier | None]:
    """Advance to the first step below G, across the flow's crossing, or to a trap, with its certifier."""

    def compute_excess(point: Point) -> arb:
        with use_precision(integrator.bits):
            field = integrator.get_field(BALLS, integrator.bits)
            return arb(gap(field, [arb(x) for x in point])) - claim.gap

    if compute_excess(integrator.theta) < 0:
        return RecordedPath((), integrator.bits, ()), None
    unit = fmpq(1) if claim.step is not None else fmpq(1, 10 ** (claim.digits + 1))
    segments, time = integrator.generate_segments(), None
    while time is None:
        if find_trap and (certify_trap := find_trap(integrator)):
            return RecordedPath(integrator.path, integrator.bits), certify_trap
        segment = next(segments)
        with use_precision(integrator.bits):
            time = _find_crossing(segment, compute_excess, unit)
    integrator.rewind_segment(segment)
    if claim.step is not None:
        return integrator.advance_to(time), None
    before = integrator.advance_to(max(time - 4 * unit, segment.start_time)).path
    after = integrator.advance_to(time + 3 * unit)
    return RecordedPath(before, after.bits, after.path[len(before) :]), None


def prove_reaches(
    problem: Problem,
    claim: ReachesClaim,
    certify_path: PathCertifier,
    gap: GapFunction,
    find_trap: TrapSearch | None = None,
) -> Theorem:
    """Find the first crossing. To resolve step N, or a time near N, takes log₁₀ N more digits."""
    requested_digits = claim.digits if claim.step is None else 0
    with attach_partial_result(problem, claim, certify_path) as create_integrator:

        def attempt_proof(digits: int) -> Theorem:
            integrator = create_integrator(problem, claim, digits)
            recorded, certify_trap = _advance_to_crossing(integrator, claim, gap, find_trap)
            time_digits = requested_digits + len(str(integrator.time.floor()))
            required_digits = _estimate_segment_digits(time_digits, integrator.time) - 6
            if not certify_trap:
                required_digits = max(
                    required_digits, integrator.growth.estimate_required_digits(time_digits + 2)
                )
            if digits < required_digits:
                return attempt_proof(required_digits + 2)
            return (certify_trap or certify_path)(claim, recorded)

        if claim.step is not None:
            return _retry_with_more_digits(attempt_proof, 20)
        # On a large problem, an occasional second integration costs less than surplus digits.
        state_digits = problem.S // 7 if problem.family == "tabular" else 0
        extra_digits = min(11 + state_digits, 18) if is_vectorized_gradient(problem, claim) else 18
        return _retry_with_more_digits(attempt_proof, claim.digits + extra_digits)
