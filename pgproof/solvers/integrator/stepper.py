"""The integrator: polynomial segments where the run is smooth, and single steps where it is fast."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from math import ceil, inf, log, log2
from typing import Any

import mpmath
import numpy as np
from flint import arb, ctx, fmpq

from pgproof.core.lemmas.runs.expansion import has_dense_jacobian_bound
from pgproof.core.lemmas.runs.path import MAX_COEFFICIENTS
from pgproof.core.model.claims import MAX_TIME, RunClaim
from pgproof.core.model.fields import build_vector_field
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import bound_norm, use_precision
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.taylor import TAYLOR, Taylor
from pgproof.solvers.integrator.arrays import to_array
from pgproof.solvers.integrator.bases import select_basis
from pgproof.solvers.integrator.batch_fields import MAX_UNKNOWNS, BatchField, GenericBatchField
from pgproof.solvers.integrator.clocks import Clock
from pgproof.solvers.integrator.collocation import Collocation, Solution
from pgproof.solvers.integrator.field_selection import select_batch_field
from pgproof.solvers.integrator.growth import GrowthEstimate
from pgproof.solvers.integrator.length_control import LengthController
from pgproof.solvers.integrator.linearized import SplitJacobian, estimate_norm
from pgproof.solvers.integrator.segments import CollocationSegment, Point, Segment, StepSegment
from pgproof.solvers.integrator.threads import limit_blas_threads, set_mpmath_precision
from pgproof.solvers.integrator.warping import WarpSelector

MIN_COEFFICIENTS = 8
EVALUATION_GUARD_BITS = 16
"""The extra accuracy of V and d, whose errors the velocity amplifies."""
REMAINDER_SLACK_BITS = 8
MAX_VECTORIZED_LOG_LENGTH = 30
MIN_VECTORIZED_STEPS = 4
MAX_ELIMINATED_STATES = 40
"""Up to this size, V and d can be solved by elimination along a curve."""


class IntegrationStalled(Exception):
    """The run cannot be continued."""


def _compute_log2(x: fmpq) -> float:
    return log2(int(x.p)) - log2(int(x.q))


def _round_length(log_length: float, bits: int = 7) -> fmpq:
    """Return a number of at most `bits` bits just below 2^log_length."""
    exponent = ceil(log_length) - bits
    return int(2 ** (log_length - exponent)) * fmpq(2) ** exponent


class Integrator:
    """Follows one run so that each segment adds an error of about 10^−digits, or 2^−tolerance.

    `time` and `theta` are the end of the last segment, and `bits` is the highest precision so far.
    """

    is_recorded = False
    """Whether the segments go to the checker, which may need V and d or a basis with them."""
    relaxes_tolerance = False
    """Whether only the error at the end matters."""

    def __init__(self, problem: Any, claim: RunClaim, digits: int) -> None:
        self._get_generic_field = cache(lambda: GenericBatchField(problem, claim))
        self.step, self.tolerance = claim.step, ceil(digits * log2(10))
        self.get_field = cache(lambda arithmetic, bits: build_vector_field(problem, claim, arithmetic))
        with use_precision(64):
            self._batch_field = select_batch_field(problem, claim)
            start = self.get_field(BALLS, 64).enclose_start()
            self._guard_bits = 40 + max(
                (ceil(float(abs(x).log_base(2))) for x in start if abs(x) > 1), default=0
            )
        self._batch_field.supplies_evaluation &= self.is_recorded
        self.supplies_evaluation = self._batch_field.supplies_evaluation
        size = max(MIN_COEFFICIENTS, ceil(1.35 * digits))
        self.size = self._max_size = min(size, MAX_COEFFICIENTS, self._batch_field.max_coefficients)
        self.time, self.bits = fmpq(0), 0
        self._min_steps = max(3 * self.size // 2, self.size**2 // 24)
        if self._batch_field.is_vectorized:  # A single step costs the checker a large part of a segment.
            self._min_steps = max(self._min_steps // 3, MIN_VECTORIZED_STEPS)
        self._single_step_count, self._log_stiffness = 0, 0.0
        self._is_tabular = problem.family == "tabular"
        self._is_solvable = self._is_tabular or (bool(problem.gamma) and problem.S <= MAX_ELIMINATED_STATES)
        """Whether the run is on an MDP whose linear systems the generic field may solve."""
        self._needs_basis = (
            self.is_recorded and not self._is_tabular and has_dense_jacobian_bound(problem, claim)
        )
        self.initial_tolerance, self.growth = self.tolerance, GrowthEstimate(problem, claim, self.tolerance)
        """The growth stays 0 unless the run is PG with a vectorized field."""
        self._warps = WarpSelector(problem, claim, digits)
        self._is_bandit = problem.family == "bandit"
        # A dense Jacobian needs the full order, unless its cost, cubic in the dimension, forbids that.
        needs_full_order = self._needs_basis and len(start) <= 8 and not self.supplies_evaluation
        self._min_order = self.size if needs_full_order else 12
        with self._use_precision(0) as bits:
            self.theta: Point = [mpmath.mpf(x.mid()) for x in self.get_field(BALLS, bits).enclose_start()]
            first_log_length = self._estimate_first_log_length(problem)
        self._controller = LengthController(self.size - 1, self.tolerance, first_log_length)

    def _estimate_first_log_length(self, problem: Any) -> float:
        """A large problem starts at the time scale of its Jacobian, since each segment is expensive."""
        limit = 0.0
        if self._batch_field.is_vectorized:
            with limit_blas_threads():
                start = np.array(self.theta, float)[:, None]
                norm = estimate_norm(self._batch_field.linearize(start, float(arb(self.step or 1)))[1])
            limit = min(-log2(norm) - 1, 12) if 0 < norm < inf else 0.0
        if problem.family == "tabular" or self.step is not None:
            return limit
        width = max(max(column) - min(column) for column in zip(*problem.X))
        return min(20 - _compute_log2(1 + (max(problem.r) - min(problem.r)) * width * width), limit)

    @contextmanager
    def _use_precision(self, log_length: float) -> Iterator[int]:
        """Allow for the change to powers of s, for differences over one step, and for stiffness."""
        lost_bits = 1.3 * self.size + max(log_length, 0) + self._log_stiffness + self._guard_bits
        bits = 64 * ceil((self.tolerance + lost_bits) / 64)
        self.bits = max(self.bits, bits)
        with use_precision(bits), set_mpmath_precision(bits), np.errstate(all="ignore"):
            yield bits

    def generate_segments(self, until: fmpq | None = None) -> Iterator[Segment]:
        """Advance to `until`, or until IntegrationStalled is raised."""
        end = fmpq(MAX_TIME) if until is None else until
        while self.time < end:
            check_deadline(f"{'time' if self.step is None else 'step'} {arb(self.time).str(3, radius=False)}")
            if segment := self._try_next_segment(end - self.time):
                self.time = segment.end
                if self.relaxes_tolerance:
                    self._relax_tolerance()
                yield segment
        if until is None:
            raise IntegrationStalled(f"the run was followed to the limit of {MAX_TIME:.0e}")

    def _relax_tolerance(self) -> None:
        if self.growth.log_growth:
            self.tolerance = self.growth.compute_relaxed_tolerance()
            self.size = min(self._max_size, max(ceil(0.4 * self.tolerance), 2 * MIN_COEFFICIENTS))
            self._controller.set_accuracy(self.size - 1, self.tolerance)

    def rewind_segment(self, segment: Segment) -> None:
        """Return to the beginning of the last segment, in order to end inside it."""
        self.time, self.theta = segment.start_time, segment(segment.start_time)
        self._controller.restart_at_length(_compute_log2(segment.length))
        self._single_step_count, self._warps.acceleration = 0, 0.0

    def _try_next_segment(self, remaining: fmpq) -> Segment | None:
        length = _round_length(log_length := self._controller.log_length)
        if self._warps.acceleration:
            stretched = _round_length(log_length + log2(self._warps.compute_stretch(2**log_length)), 24)
            if self.step is None or stretched >= self._min_steps:
                length = stretched
            else:
                self._warps.acceleration = 0.0
        length = min(length, remaining)
        if self.step is not None:
            if length < self._min_steps or self.size < MIN_COEFFICIENTS:
                return self._take_single_steps(self.step, remaining)
            if 0 < remaining - length.floor() < self._min_steps <= remaining / 2:
                length = remaining / 2
            return self._try_collocation(fmpq(length.floor()))
        if self.size < MIN_COEFFICIENTS:
            raise IntegrationStalled(
                f"θ has {len(self.theta):,} coordinates, too many to integrate this flow"
            )
        min_log_length = _compute_log2(self.time) - 60 if self.time else -2000
        if self._is_tabular and length < remaining and self._controller.log_length < min_log_length:
            raise IntegrationStalled(
                f"θ diverges to infinity near time {arb(self.time).str(12, radius=False)}"
            )
        return self._try_collocation(length)

    def _take_single_steps(self, step: fmpq, remaining: fmpq) -> StepSegment:
        """Blocks of steps grow while collocation fails, so that its attempts cost little."""
        count = int(min(remaining, fmpq(min(max(self._min_steps, self._single_step_count) // 4, 1000))).p)
        with self._use_precision(0) as bits:
            field, points = self.get_field(BALLS, bits), [self.theta]
            theta = [arb(x) for x in self.theta]
            for _ in range(count):
                check_deadline()
                theta = [(x + v * step).mid() for x, v in zip(theta, field.compute_velocity(theta))]
                if not all(abs(x) < MAX_TIME**2 for x in theta):
                    raise IntegrationStalled(f"θ diverges to infinity near step {self.time + len(points)}")
                points.append([mpmath.mpf(x) for x in theta])
        self.theta, self._single_step_count = points[-1], self._single_step_count + count
        self._controller.restart_at_length(log2(self._min_steps) + 0.1)
        self._warps.acceleration = 0.0
        return StepSegment(start_time=self.time, length=fmpq(count), points=points, bits=bits)

    def _select_field(self, h: fmpq) -> BatchField:
        """On a long plateau of an MDP only the generic field keeps the digits of tiny frequencies."""
        is_long = self._is_solvable and _compute_log2(h) > MAX_VECTORIZED_LOG_LENGTH
        is_small = self.size * len(self.theta) <= 2 * MAX_UNKNOWNS
        return self._get_generic_field() if is_long and is_small else self._batch_field

    def _measure_log_defect(self, solution: Solution, h: fmpq) -> float:
        """Add the remainder of the checker's Taylor models, which a constant natural gradient can hide."""
        if not self._needs_basis or solution.evaluation is not None or solution.log_defect > -self.tolerance:
            return solution.log_defect
        models = [Taylor(c, 2 * self.size) for c in solution.polys]
        velocity = self.get_field(TAYLOR, ctx.prec).compute_velocity(models)
        remainder = bound_norm((x.poly[0] if type(x) is Taylor else arb(x)).rad() for x in velocity) * h
        if not remainder < 1:
            return inf
        log_remainder = float(remainder.log_base(2)) - REMAINDER_SLACK_BITS if remainder > 0 else -inf
        return max(solution.log_defect, log_remainder)

    def _record_growth(
        self, collocation: Collocation, solution: Solution, clock: Clock, gain: int | None
    ) -> None:
        """Update the estimate of the growth of errors, and what the next warp depends on."""
        if isinstance(jacobian := solution.jacobian, SplitJacobian):
            self.growth.record_split_segment(jacobian, self.tolerance)
        elif collocation.field.is_vectorized:
            slopes = to_array(solution.coefficients).astype(float) @ collocation.slopes[:, :-1]
            rates = np.resize(np.array(collocation.h, float), self.size)
            self.growth.allows_retiming &= self._warps.is_enabled
            self.growth.record_segment(jacobian, slopes, rates.min(), self.tolerance, gain)
            if self.growth.is_retimed:
                self._min_steps = MIN_VECTORIZED_STEPS
            self._warps.record_end(jacobian[:, :, 0], slopes[:, 0], rates[0])
            if clock.warp:
                self._controller.rescale_length(2 * float(arb(clock.warp)) / log(2))

    def _try_collocation(self, length: fmpq) -> CollocationSegment | None:
        """Try a segment of `length`, and choose the next length."""
        warp = self._warps.select_warp(length)
        clock = Clock(length, self.step, warp)
        gain = ceil(2 + 2 * abs(float(arb(warp)))) if warp and self.growth.is_retimed else None
        h, log_length = (self.step or 1) * clock.span / 2, _compute_log2(length) - clock.compute_log_stretch()
        log_scale = max(_compute_log2(length), _compute_log2(h), 0)
        with self._use_precision(log_scale) as bits, limit_blas_threads():
            try:
                collocation = Collocation(self._select_field(h), self.theta, self.size, clock)
                solution = collocation.solve(self.tolerance)
            except np.linalg.LinAlgError:
                solution = None
            log_defect = self._measure_log_defect(solution, h) if solution else inf
        if solution is None or log_defect == inf:
            self._controller.record_failure(log_length)
            return None
        if not self._controller.accept_defect(log_length, log_defect):
            return None
        self._single_step_count = 0
        stiffness = min(estimate_norm(solution.jacobian), 1e300)
        with self._use_precision(log_scale), limit_blas_threads():
            self.theta = [mpmath.mpf(c(arb(2 * length / clock.span - 1)).mid()) for c in solution.polys]
            self._record_growth(collocation, solution, clock, gain)
        self._log_stiffness = log2(1 + stiffness / self.size**2)
        accuracy = (
            self.tolerance + self._log_stiffness + EVALUATION_GUARD_BITS * (solution.evaluation is not None)
        )
        cancelled_bits = 0 if warp and self.step is None else log_scale
        lost_bits = cancelled_bits + max(0, *map(mpmath.mag, self.theta)) + 3 * log2(8 * len(self.theta))
        order = ceil(self.size * (0.3 + 1.7 * log2(1 + stiffness) / self.tolerance))
        return CollocationSegment(
            start_time=self.time,
            length=length,
            clock=clock,
            bits=bits,
            coefficients=solution.coefficients,
            evaluation=solution.evaluation,
            basis=select_basis(np.asarray(solution.jacobian)[:, :, self.size // 2])
            if self._needs_basis
            else None,
            scale=ceil(accuracy + 3 * log2(self.size)),
            order=min(max(order, self._min_order + 4 * bool(warp)), self.size),
            cutoff=self.tolerance + 2 if warp and self._is_bandit else None,
            gain=gain,
            checker_bits=min(64 * ceil((accuracy + lost_bits) / 64), bits),
        )
