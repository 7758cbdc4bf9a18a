"""The segments of a trajectory: polynomials, and blocks of single steps. Their points are mpmath numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mpmath
from flint import arb_mat, fmpq

from pgproof.solvers.integrator.clocks import Clock
from pgproof.solvers.integrator.linearized import Array
from pgproof.solvers.integrator.threads import set_mpmath_precision

type Point = list[Any]
"""θ, as mpmath numbers."""


@dataclass(frozen=True, kw_only=True)
class _Interval:
    start_time: fmpq
    length: fmpq
    bits: int
    """The precision at which the segment was computed."""

    @property
    def end(self) -> fmpq:
        return self.start_time + self.length


@dataclass(frozen=True, kw_only=True)
class CollocationSegment(_Interval):
    """θ_i = Σ_k coefficients[i, k]·T_k(s), where `clock` gives the s of each time since `begin`."""

    clock: Clock
    coefficients: arb_mat
    evaluation: arb_mat | None
    """The coefficients of V, d and, with features, ∇V, if the field supplies them."""
    basis: Array | None
    """A basis in which the Jacobian is nearly diagonal, if the checker needs one."""
    scale: int
    """The coefficients are significant down to 2^−scale."""
    order: int
    """The order of Taylor models that suffices to bound the Jacobian."""
    cutoff: int | None
    gain: int | None
    """These two are the keys of the checker's `CurveSegment`."""
    checker_bits: int
    """The precision that suffices to bound the defect."""

    @cached_property
    def _rows(self) -> list[Point]:
        return [[mpmath.mpf(x) for x in row] for row in self.coefficients.tolist()]

    def __getstate__(self) -> dict[str, Any]:
        """Omit the `arb_mat` fields, which do not pickle. `__call__` needs only the cached `_rows`."""
        with set_mpmath_precision(self.bits):
            state = {"_rows": self._rows} | vars(self)
        return {name: value for name, value in state.items() if name not in ("coefficients", "evaluation")}

    def __call__(self, time: fmpq) -> Point:
        """Evaluate by Clenshaw's recurrence."""
        with set_mpmath_precision(self.bits):
            twice_s = 2 * self.clock.locate_time(time - self.start_time)
            point = []
            for row in self._rows:
                current = previous = mpmath.mpf(0)
                for coefficient in row[:0:-1]:
                    current, previous = coefficient + twice_s * current - previous, current
                point.append(row[0] + twice_s * current / 2 - previous)
            return point


@dataclass(frozen=True, kw_only=True)
class StepSegment(_Interval):
    """`points` holds θ after `begin` steps and after each of the next `length`."""

    points: list[Point]

    def __call__(self, time: fmpq) -> Point:
        return self.points[int((time - self.start_time).p)]


type Segment = CollocationSegment | StepSegment
