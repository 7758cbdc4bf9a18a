"""An estimate of the checker's bound on the growth of errors, for PG on a large problem."""

from functools import cached_property
from math import ceil, log, log10

import numpy as np
from flint import arb

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem
from pgproof.solvers.integrator.collocation import MAX_FLOAT_ACCURACY_BITS
from pgproof.solvers.integrator.linearized import Array, SplitJacobian

OVERESTIMATE, TABULAR_OVERESTIMATE = 1.8, 1.6
"""The typical ratio of the checker's bound on the expansion rate to its estimate in floats."""
SEGMENT_ERROR_BITS = 5
"""The error that one segment adds exceeds the tolerance by about this many bits."""
RETIMING_LOSS = 0.03
"""The logarithm of the growth that the checker finds on a straight retimed segment."""
MIN_RELAXED_TOLERANCE, MIN_RETIMED_TOLERANCE = 35, 43
"""With fewer bits, segments become too long for the checker's Taylor models, most of all at an escape."""
FLOAT_PREFERENCE_BITS = 4
"""A tolerance is relaxed by up to this many more bits if doubles then suffice."""
MAX_STIFFNESS = 1e12
MIN_ESCAPE_GROWTH = 0.1
MAX_PLATEAU_RATE = 2.0**-16
"""A run leaves a plateau if errors grow over a segment, at a rate below this fraction of RD²."""
MIN_RETIMED_STEPS, MIN_RETIMED_LENGTH = 1000, 3000
"""Retiming gains nothing on a segment of fewer steps, or of a smaller product of its time and RD²."""


def _estimate_rate(matrices: Array) -> float:
    return float(np.linalg.eigvalsh(matrices)[:, -1].mean())


class GrowthEstimate:
    """`log_growth` is log₂ of the growth so far. If `allows_retiming`, it decides when B36 takes over.

    An error on a plateau shifts the time of the escape, so it grows like the plateau's length. A retimed
    segment absorbs that shift.
    """

    def __init__(self, problem: Problem, claim: RunClaim, initial_tolerance: int) -> None:
        self._problem, self._step, self._initial_tolerance = problem, claim.step, initial_tolerance
        self.log_growth = self.lost_bits = 0.0
        """`lost_bits` is log₂ of the ratio of the checker's error bound to the first tolerance, or else 0."""
        self.allows_retiming = self.is_retimed = False

    @cached_property
    def _max_rate(self) -> float:
        """RD², which bounds the Hessian."""
        rewards = self._problem.r
        return float(arb((max(rewards) - min(rewards)) * self._problem.log_linear.diameter_squared))

    def _record_increment(self, log_factor: float, tolerance: int) -> None:
        added_bits = self._initial_tolerance - tolerance + SEGMENT_ERROR_BITS
        increment = log_factor / log(2)
        self.log_growth = max(self.log_growth + increment, 0)
        self.lost_bits = max(float(np.logaddexp2(self.lost_bits, added_bits)) + increment, added_bits, 1)

    def record_split_segment(self, jacobian: SplitJacobian, tolerance: int) -> None:
        """`jacobian` is h times the Hessian of a tabular MDP, and time advances by 2h."""
        rate = jacobian.estimate_expansion() if jacobian.estimate_expansion else 0
        self._record_increment(TABULAR_OVERESTIMATE * 2 * rate if rate < MAX_STIFFNESS else 0, tolerance)

    def record_segment(
        self, jacobian: Array, slopes: Array, h: float, tolerance: int, gain: int | None
    ) -> None:
        """At the nodes, `jacobian` is the Hessian times dt/ds ≥ h, and `slopes` is dθ/ds."""
        hessians = 2 * jacobian.transpose(2, 0, 1)
        rate = _estimate_rate(hessians) if np.abs(hessians).max() < MAX_STIFFNESS else 0
        is_long = 2 * h > MIN_RETIMED_STEPS * float(arb(self._step or 0))
        if gain and is_long and rate and 2 * h * self._max_rate > MIN_RETIMED_LENGTH:
            directions = np.nan_to_num(slopes / np.linalg.norm(slopes, axis=0)).T
            damped = hessians - 2 * gain * directions[:, :, None] * directions[:, None, :]
            rotation = float(np.square(np.ptp(directions, axis=0) / 2).sum())
            rate = min(rate, _estimate_rate(damped) + 2 * gain * rotation + RETIMING_LOSS)
        self._record_increment(OVERESTIMATE * rate, tolerance)
        if self.allows_retiming and not self.is_retimed and is_long and rate > MIN_ESCAPE_GROWTH:
            self.is_retimed = rate < 2 * h * self._max_rate * MAX_PLATEAU_RATE

    def compute_relaxed_tolerance(self) -> int:
        """Return the tolerance with which a segment adds an error as large as the first one has grown."""
        tolerance = self._initial_tolerance - int(self.log_growth)
        if (
            self.log_growth > 2 * FLOAT_PREFERENCE_BITS
            and 0 < tolerance - MAX_FLOAT_ACCURACY_BITS <= FLOAT_PREFERENCE_BITS
        ):
            return MAX_FLOAT_ACCURACY_BITS
        minimum = MIN_RETIMED_TOLERANCE if self.is_retimed else MIN_RELAXED_TOLERANCE
        return max(tolerance, min(minimum, self._initial_tolerance))

    def estimate_required_digits(self, final_digits: float) -> int:
        """Return the digits of the first segment with which the error bound ends at 10^−`final_digits`."""
        return ceil(final_digits + self.lost_bits * log10(2))
