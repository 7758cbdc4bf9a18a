"""The choice of each segment's warp (B34), from the run's acceleration at the end of the last segment."""

from math import copysign, expm1, isfinite, log1p

import numpy as np
from flint import arb, fmpq

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem
from pgproof.solvers.integrator.field_selection import is_large_contextual_gradient
from pgproof.solvers.integrator.linearized import Array

MIN_WARP = 1 / 64
MAX_WARP = 1.6
"""The curve has singularities at the distance π/warp, which would slow the checker's Taylor series."""
WARP_BITS = 30
MIN_WARPED_PAIRS = 50
MAX_WARPED_DIGITS = 100
MAX_WARPED_STIFFNESS = 1e5
"""Near a maximum errors must contract, which only the bounds of a uniform segment show."""
MIN_MEASURED_SPEED = 1e-5
"""The direction of a slower curve is mostly rounding error."""


class WarpSelector:
    """With its warp a run keeps its speed in s, if 1/speed is affine in time, as it is on a plateau."""

    def __init__(self, problem: Problem, claim: RunClaim, digits: int) -> None:
        self.is_enabled = (
            is_large_contextual_gradient(problem, claim)
            and not claim.regularize
            and len(problem.r) >= MIN_WARPED_PAIRS
            and digits <= MAX_WARPED_DIGITS
        )
        self._step = float(arb(claim.step or 1)) if self.is_enabled else 1
        self._is_stiff = False
        self.acceleration = 0.0
        """The derivative of log(speed), for each step or unit of time, or 0 if it is not known."""

    def record_end(self, hessian: Array, slope: Array, clock_rate: float) -> None:
        """At a segment's end, `hessian` is the Hessian times `clock_rate` = dt/ds, and `slope` is dθ/ds."""
        speed, self._is_stiff = float(np.linalg.norm(slope)), not np.abs(hessian).max() < MAX_WARPED_STIFFNESS
        is_measured = self.is_enabled and not self._is_stiff and speed > MIN_MEASURED_SPEED
        rate = float(slope @ hessian @ slope) / speed**2 / clock_rate if is_measured else 0.0
        self.acceleration = acceleration if isfinite(acceleration := rate * self._step) else 0.0

    def compute_stretch(self, length: float) -> float:
        """Return the factor by which the warp lengthens a segment that keeps its rate at s = −1."""
        log_change = -self.acceleration * length
        exponent = min(max(log_change, -2 * MAX_WARP), 2 * MAX_WARP)
        return expm1(exponent) / min(exponent, log_change) if exponent else 1

    def select_warp(self, length: fmpq) -> fmpq | None:
        if self._is_stiff or not self.is_enabled:
            return None
        warp = log1p(max(-self.acceleration * float(arb(length)), expm1(-2 * MAX_WARP))) / 2
        clamped = copysign(min(max(abs(warp), MIN_WARP), MAX_WARP), warp)
        return fmpq(round(clamped * 2**WARP_BITS), 2**WARP_BITS)
