"""Integrating a run until a lemma about its tail settles the claim."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.ascent import compute_max_step
from pgproof.core.lemmas.runs.path import SingleSteps
from pgproof.core.model.claims import ReachesClaim, RunClaim
from pgproof.core.numerics.balls import make_error_ball, use_precision
from pgproof.core.numerics.deadline import DeadlineExceeded, get_remaining_seconds, limit_time
from pgproof.core.rules.asymptotics.tails import TrappedTail
from pgproof.provers.asymptotics.tail_search import TailCandidate, TailSearch
from pgproof.provers.certify import certify_witness
from pgproof.provers.runs.claims import prove_reaches
from pgproof.provers.runs.partial_results import IntegratorFactory, attach_partial_result
from pgproof.provers.runs.paths import MAX_DIGITS, PathCertifier, RecordedPath, RecordingIntegrator
from pgproof.provers.runs.rule import certify_run
from pgproof.solvers.errors import InsufficientPrecision, Undecided
from pgproof.solvers.integrator.field_selection import is_large_contextual_gradient
from pgproof.solvers.integrator.segments import StepSegment

INITIAL_DIGITS = 12
LARGE_INITIAL_DIGITS = 18
"""Enough for one long plateau. Only the segments before the first escape need more than doubles."""
LARGE_TEST_INTERVAL = 2
"""On a large problem a test of the lemmas costs as much as a segment, so only every second is tested."""
MAX_TRIAL_SEGMENTS = 60
"""The length of an integration whose result is not needed for a verdict."""
MAX_TRAP_RETRIES = 3
FINAL_ACCURACY_BITS = 18
MIN_FINAL_DIGITS = 4
MIN_LARGE_ENTRIES = 1_000
MAX_DIRECT_CROSSING_ENTRIES = 64
"""On a larger problem, a trap is first sought at the few digits that it needs."""

_CAUSES = {
    "precision": "An unproved run does reach a point from which a lemma applies, but it is so sensitive, as "
    "after a long plateau, that proving this takes many digits",
    "long check": "An unproved run does reach a point from which a lemma applies; its check was interrupted",
    "large step": "The run was still moving fast, and with a step this large it may oscillate for ever",
    "no lemma": "No lemma applied along the path: the run may be slow to integrate, or on a long plateau",
}


class _UnknownPhase(Exception):
    """After a retimed segment the run is anywhere on an arc of one step, which single steps cannot follow."""


class TailIntegration:
    """Integrates the run of `search`. `claim` is about that run, or about every step size from its start."""

    def __init__(self, claim: RunClaim, search: TailSearch) -> None:
        self.problem, self.claim, self.search = search.solved.problem, claim, search
        self._found_candidate = False
        """Whether a lemma has applied at an unverified point."""
        self._was_path_rejected = False
        """Whether the path to such a point was too inaccurate for the checker."""
        self._ends_with_single_steps = False
        self._allows_retiming = True
        self._first_test_time, self._first_test_index = fmpq(0), 0
        """A repeated integration tests no lemma until it is near the point where one applied."""
        self._tested_times: dict[RecordingIntegrator, fmpq] = {}
        self._squared_diameter = self.problem.log_linear.diameter_squared.floor()
        self._is_large = (
            is_large_contextual_gradient(self.problem, claim)
            and len(self.problem.r) * self.problem.d >= MIN_LARGE_ENTRIES
        )

    def _get_bits(self, integrator: RecordingIntegrator) -> int:
        """Return a precision that suffices for the path, and for a limit to the claim's digits."""
        return max(integrator.bits, 4 * self.claim.digits + 64)

    def _find_candidate(self, integrator: RecordingIntegrator, time_ratio: fmpq) -> TailCandidate | None:
        """Test the lemmas at the integrator's point, if its time has grown by `time_ratio` since the last."""
        self._ends_with_single_steps = bool(integrator.path) and isinstance(integrator.path[-1], SingleSteps)
        if integrator.time < time_ratio * self._tested_times.get(integrator, 0):
            return None
        self._tested_times[integrator] = integrator.time
        with use_precision(self._get_bits(integrator)):
            log_error = max(14, 4 + int(integrator.growth.lost_bits)) - integrator.initial_tolerance
            error = make_error_ball(arb((1, min(log_error, -FINAL_ACCURACY_BITS))))
            candidate = self.search.find_candidate([arb(x) + error for x in integrator.theta])
        if not candidate and self.search.needs_more_precision:
            raise InsufficientPrecision("the enclosure of the run is too wide to locate its limit")
        self._found_candidate |= candidate is not None
        return candidate

    def _certify_candidate(
        self, candidate: TailCandidate, bits: int, claim: RunClaim, recorded: RecordedPath
    ) -> Theorem:
        step = self.search.claim.step if claim.any_step else None
        values = self.search.solved.witness.values
        witness = replace(candidate.witness, path=recorded.path, step=step, values=values)
        return certify_witness(candidate.rule, self.problem, claim, witness, bits)

    def _advance_to_candidate(
        self, integrator: RecordingIntegrator, max_segments: int | None
    ) -> TailCandidate:
        """Integrate until a lemma applies. Raise Undecided after `max_segments`, or at a crossing."""
        segments, last_length = islice(chain([None], integrator.generate_segments()), max_segments), fmpq(0)
        for index, segment in enumerate(segments):
            if isinstance(self.claim, ReachesClaim) and self._is_below_threshold(integrator, self.claim):
                break
            if integrator.growth.is_retimed and isinstance(segment, StepSegment):
                raise _UnknownPhase
            if segment and self._is_large:
                is_accelerating, last_length = segment.length < last_length, segment.length
                if is_accelerating or index % LARGE_TEST_INTERVAL or index < self._first_test_index:
                    continue
            if integrator.time < self._first_test_time:
                continue
            if candidate := self._find_candidate(integrator, self.search.min_time_ratio):
                if not self.claim.any_step or isinstance(candidate.tail, TrappedTail):
                    self._first_test_time, self._first_test_index = integrator.time / 4, 3 * index // 4
                    return candidate
                break
        raise Undecided("no lemma applies within the trial segments")

    def _is_below_threshold(self, integrator: RecordingIntegrator, claim: ReachesClaim) -> bool:
        with use_precision(integrator.bits):
            return not self.search.solved.compute_gap(claim, list(map(arb, integrator.theta))) > claim.gap

    def _integrate_and_certify(
        self, create_integrator: IntegratorFactory, max_segments: int | None = None
    ) -> Theorem:
        """Integrate until a lemma applies, and certify the claim, with more digits while that fails.

        An error on a plateau shifts the time of the escape from it. So without an estimate of the growth of
        errors, a retry has about 4/3 extra digits for each digit of the time.
        """
        digits = initial_digits = INITIAL_DIGITS + len(str(self._squared_diameter)) // 2 - 1
        digits = max(digits, LARGE_INITIAL_DIGITS * self._is_large)
        while True:
            integrator = create_integrator(self.problem, self.search.claim, digits)
            integrator.relaxes_tolerance, integrator.growth.allows_retiming = True, self._allows_retiming
            try:
                candidate = self._advance_to_candidate(integrator, max_segments)
                required_digits = integrator.growth.estimate_required_digits(MIN_FINAL_DIGITS)
                if digits >= required_digits:
                    recorded, bits = (
                        RecordedPath(integrator.path, integrator.bits),
                        self._get_bits(integrator),
                    )
                    return self._certify_candidate(candidate, bits, self.claim, recorded)
                digits = required_digits + 1
            except _UnknownPhase:
                self._allows_retiming = False
            except (Rejected, InsufficientPrecision) as error:
                if isinstance(error, Rejected) and error.condition == "reaches.earlier":
                    raise Undecided(str(error)) from None
                self._was_path_rejected = self._found_candidate
                if digits > (MAX_DIGITS if max_segments is None else 4 * initial_digits):
                    raise Undecided(
                        f"the precision reached its maximum of {digits:,} digits: {error}"
                    ) from None
                if integrator.growth.is_retimed:
                    digits += max(digits // 4, 4)
                else:
                    time_digits = 0 if integrator.growth.lost_bits else len(str(integrator.time.floor()))
                    digits = max(digits * 3 // 2, initial_digits + time_digits * 4 // 3)

    def try_short_integration(self, max_segments: int = MAX_TRIAL_SEGMENTS) -> Theorem | None:
        """Integrate at most `max_segments` segments in a third of the remaining time."""
        with suppress(Undecided, DeadlineExceeded), limit_time(get_remaining_seconds() / 3):
            return self._integrate_and_certify(RecordingIntegrator, max_segments)
        return None

    def _is_step_safe(self) -> bool:
        """Return whether the run is PG on a bandit with a step that B1 covers."""
        is_covered = self.problem.family == "bandit" and self.claim.method == "pg"
        return is_covered and (self.claim.step or 0) < compute_max_step(self.problem)

    def prove_limit(self) -> Theorem:
        """Integrate until the deadline. If that settles nothing, raise Undecided with the likely cause."""
        try:
            with attach_partial_result(
                self.problem, self.claim, partial(certify_run, self.problem)
            ) as factory:
                return self._integrate_and_certify(factory)
        except Undecided as error:
            if self._found_candidate:
                cause = "precision" if self._was_path_rejected else "long check"
            elif self._ends_with_single_steps and not self._is_step_safe():
                cause = "large step"
            else:
                cause = "no lemma"
            raise Undecided(f"{error}. {_CAUSES[cause]}", {"cause": cause}, error.established) from None

    def prove_crossing(self, claim: ReachesClaim) -> Theorem:
        """Search for the first crossing, and for a trap whenever the run's time has doubled.

        A trap depends on the logits, so large features need a more accurate path. So does a rejected trap.
        """
        if len(self.problem.r) * self.problem.d * self.problem.S > MAX_DIRECT_CROSSING_ENTRIES:
            with suppress(Undecided):
                return self._integrate_and_certify(RecordingIntegrator)
        minimum_tolerance = 24 + self._squared_diameter.bit_length() // 2

        def find_trap(integrator: RecordingIntegrator) -> PathCertifier | None:
            if integrator.tolerance < minimum_tolerance:
                self._tested_times[integrator] = integrator.time
                raise InsufficientPrecision("the enclosure of the run is too wide to locate it in a trap")
            candidate = self._find_candidate(integrator, fmpq(2))
            return (
                partial(self._certify_candidate, candidate, self._get_bits(integrator)) if candidate else None
            )

        certify_path = partial(certify_run, self.problem)
        attempt_proof = partial(
            prove_reaches, self.problem, claim, certify_path, self.search.solved.evaluate_gap, find_trap
        )
        for _ in range(MAX_TRAP_RETRIES):
            with suppress(Rejected):
                return attempt_proof()
            minimum_tolerance = 2 * max((x.tolerance for x in self._tested_times), default=minimum_tolerance)
        return attempt_proof()
