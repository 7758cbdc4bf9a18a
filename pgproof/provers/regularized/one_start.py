"""`converges`, `rate`, `state` and `reaches` from one start, for λ > 0."""

from contextlib import suppress
from functools import partial
from math import ceil

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.stationary.limits import build_gap_function
from pgproof.core.model.claims import ReachesClaim, RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.rules.regularized.run import RegularizedRunWitness, check_regularized_run
from pgproof.provers.certify import certify_witness, retry_with_higher_precision
from pgproof.provers.regularized.finite_limits import FiniteLimitSearch, estimate_bits
from pgproof.provers.regularized.landscape import SEARCH_BITS, LandscapeSearch
from pgproof.provers.runs import claims as runs
from pgproof.provers.runs.checkpoints import generate_checkpoints
from pgproof.provers.runs.paths import PathCertifier, RecordedPath, RecordingIntegrator
from pgproof.solvers.errors import InsufficientPrecision, Undecided

INITIAL_DIGITS = 12
MAX_BITS_FACTOR = 32
MAX_UNSTABLE_CHECKPOINTS = 40
GUARD_DIGITS = 3
"""A path has this many digits more than the radius of the ball that it enters."""


def _follow_run(search: FiniteLimitSearch, landscape: LandscapeSearch, digits: int) -> Theorem | None:
    """Follow the run into the ball of its limit. Return None if `digits` is too few for that ball."""
    claim = search.claim
    for index, checkpoint in enumerate(generate_checkpoints(search.problem, claim, digits)):
        is_inside = search.contains_point(checkpoint.state.center)
        if search.radius is not None and search.radius * 10 ** (digits - GUARD_DIGITS) < 1:
            break
        if is_inside:
            try:
                return search.certify_path(claim, RecordedPath(checkpoint.path, checkpoint.bits))
            except Rejected as rejection:
                if rejection.condition not in ("path.tube", "limit.entry"):
                    raise
            break
        if index == MAX_UNSTABLE_CHECKPOINTS and claim.step and search.is_unstable(landscape.best_theta):
            raise Undecided("the step makes the best θ unstable, and no limit was found; try a smaller step")
    return None


def prove_by_limit(problem: Problem, claim: RunClaim, landscape: LandscapeSearch) -> Theorem:
    """Decide `claim` by the limit of its run. A path has at most one digit for every four bits."""

    def attempt_proof(bits: int) -> Theorem:
        search, digits = FiniteLimitSearch(problem, claim, bits, landscape), max(INITIAL_DIGITS, bits // 12)
        while digits <= bits // 4:
            if theorem := _follow_run(search, landscape, digits):
                return theorem
            required_digits = GUARD_DIGITS + len(str((1 / (search.radius or fmpq(1))).ceil()))
            digits = max(digits + digits // 3, required_digits)
        raise InsufficientPrecision("the path is too inaccurate for the ball about its limit")

    bits = estimate_bits(claim.digits)
    return retry_with_higher_precision(attempt_proof, bits, MAX_BITS_FACTOR * bits)


def certify_run(landscape: LandscapeSearch, claim: RunClaim, recorded: RecordedPath) -> Theorem:
    """Apply `regularized-run` to `recorded`, with a supremum as accurate as the path."""
    bits = max(recorded.bits, SEARCH_BITS)
    witness = RegularizedRunWitness(
        path=recorded.path, crossing=recorded.crossing, landscape=landscape.build_witness(bits)
    )
    return certify_witness(check_regularized_run, landscape.problem, claim, witness, bits)


def prove_reaches(problem: Problem, claim: ReachesClaim, landscape: LandscapeSearch) -> Theorem:
    """Find the first crossing of the threshold, or a limit whose gap is above it."""
    if not landscape.find_supremum():
        failure = landscape.get_failure()
        raise Undecided(f"the gap needs the supremum of the objective, but {failure}", failure.values)
    bits = estimate_bits(2 * claim.digits + ceil(claim.gap.height_bits() / 3))
    supremum = landscape.refine_points(bits)[0].objective
    limit_search = FiniteLimitSearch(problem, claim, bits, landscape)

    def find_trap(integrator: RecordingIntegrator) -> PathCertifier | None:
        with suppress(InsufficientPrecision):
            if limit_search.contains_point([arb(x) for x in integrator.theta]):
                return limit_search.certify_path
        return None

    return runs.prove_reaches(
        problem, claim, partial(certify_run, landscape), build_gap_function(supremum), find_trap
    )
