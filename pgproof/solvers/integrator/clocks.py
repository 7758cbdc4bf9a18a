"""How time passes along a segment's parameter s in [−1, 1]: uniformly, or exponentially on a plateau."""

from dataclasses import dataclass
from math import expm1, log
from typing import Any

import mpmath
import numpy as np
from flint import arb, fmpq

from pgproof.solvers.integrator.linearized import Array


def to_mpf(x: fmpq) -> Any:
    return mpmath.mpf(int(x.p)) / int(x.q)


@dataclass(frozen=True)
class Clock:
    """A segment of `length` steps of size `step`, or units of time. Time passes at a rate ∝ exp(warp·s).

    With no `warp`, the last step begins at s = 1. Otherwise the segment ends there.
    """

    length: fmpq
    step: fmpq | None
    warp: fmpq | None = None

    @property
    def span(self) -> fmpq:
        """The steps or the time from s = −1 to s = 1."""
        return self.length - 1 if self.step is not None and self.warp is None else self.length

    def compute_rates(self, points: Array) -> tuple[Any, Any]:
        """Return δ, by which a step advances s, and h, with dθ/ds ≈ h·g: balls, or arrays over `points`."""
        if self.warp is None:
            return arb(0 if self.step is None else 2 / self.span), arb((self.step or 1) * self.span / 2)
        warp = arb(self.warp)
        rates = np.array([(warp * s).exp() for s in points]) * (self.length * warp / (2 * warp.sinh()))
        if self.step is None:
            return arb(0), rates
        shifts = np.array([(warp / rate).log1p() / warp for rate in rates])
        return shifts, np.array(arb(self.step)) / shifts

    def locate_time(self, offset: fmpq) -> Any:
        """Return the s at the time `offset` into the segment, as an mpmath number."""
        if self.warp is None:
            return to_mpf(2 * offset / self.span - 1)
        warp = to_mpf(self.warp)
        return mpmath.log1p(to_mpf(offset / self.span) * mpmath.expm1(2 * warp)) / warp - 1

    def compute_log_stretch(self) -> float:
        """Return log₂ of the ratio of `length` to the length that the rate at s = −1 would give."""
        warp = float(arb(self.warp or 0))
        return log(expm1(2 * warp) / (2 * warp), 2) if warp else 0
