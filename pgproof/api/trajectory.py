"""A run as a function of the step or the time."""

from bisect import bisect_left
from dataclasses import dataclass, field
from fractions import Fraction
from operator import attrgetter
from typing import Any

import mpmath

from pgproof.core.conclusions.phrases import format_number
from pgproof.core.errors import InputError
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.fields import build_vector_field
from pgproof.core.numerics.arithmetic import Arithmetic
from pgproof.core.numerics.rationals import to_fraction
from pgproof.problems.coercion import coerce_rational
from pgproof.solvers.integrator.clocks import to_mpf
from pgproof.solvers.integrator.segments import Point, Segment
from pgproof.solvers.integrator.threads import set_mpmath_precision

MPMATH = Arithmetic(to_mpf, lambda x: x, mpmath.exp, mpmath.log)


@dataclass
class Trajectory:
    """Call it at a step or a time for θ, as mpmath numbers. A tabular θ runs over the available pairs."""

    problem: Any
    claim: RunClaim
    start: Point = field(repr=False)
    segments: list[Segment] = field(default_factory=list, repr=False)
    stopped: str = ""
    """Why it ends before the requested step or time, if it does."""

    @property
    def end(self) -> Fraction:
        return to_fraction(self.segments[-1].end) if self.segments else Fraction(0)

    def __call__(self, at: Any) -> Point:
        option = "time" if self.claim.step is None else "steps"
        time, end = coerce_rational(at, option), coerce_rational(self.end, option)
        if not 0 <= time <= end:
            covered = format_number(end) + (f" ({self.stopped})" if self.stopped else "")
            raise InputError(f"{option}: the trajectory covers 0 to {covered}, not {format_number(time)}")
        if self.claim.step is not None and time.q != 1:
            raise InputError(f"{option}: expected an integer, got {format_number(time)}")
        if not time:
            return list(self.start)
        return list(self.segments[bisect_left(self.segments, time, key=attrgetter("end"))](time))

    def policy(self, at: Any) -> list[Any]:
        """Return the probabilities of a bandit's actions, or else an S × A table of them."""
        with set_mpmath_precision(mpmath.libmp.dps_to_prec(self.claim.digits + 10)):
            policy = build_vector_field(self.problem, self.claim, MPMATH).compute_policy(self(at))
        return (
            policy
            if isinstance(self.problem, BanditData)
            else self.problem.build_table(policy, mpmath.mpf(0))
        )
