"""Recording the integrator's segments as a path witness."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from flint import arb, arb_mat, fmpq

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.runs.path import CurveSegment, Integers, Path, PathSegment, SingleSteps
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.balls import use_precision
from pgproof.solvers.errors import Undecided
from pgproof.solvers.integrator.segments import Segment, StepSegment
from pgproof.solvers.integrator.stepper import IntegrationStalled, Integrator

BASIS_BITS = 52
MAX_DIGITS = 8_000
MAX_REPEATED_STEPS = 500
"""Up to this many natural steps cost less in ball arithmetic at a high precision than with a Jacobian."""


@dataclass(frozen=True)
class RecordedPath:
    """The parts of a witness that follow the run. The checker needs a precision of about `bits`."""

    path: Path
    bits: int
    crossing: Path | None = None


type PathCertifier = Callable[[RunClaim, RecordedPath], Theorem]
"""Completes the witness of a rule and certifies the claim with it, or raises Rejected."""


class RecordingIntegrator(Integrator):
    """An integrator whose `path` holds the witness of its segments so far."""

    is_recorded = True

    def __init__(self, problem: Problem, claim: RunClaim, digits: int) -> None:
        super().__init__(problem, claim, digits)
        self.path: tuple[PathSegment, ...] = ()

    def generate_segments(self, until: fmpq | None = None) -> Iterator[Segment]:
        try:
            for segment in super().generate_segments(until):
                self.path += (_encode_segment(segment),)
                yield segment
        except IntegrationStalled as error:
            raise Undecided(str(error)) from None

    def rewind_segment(self, segment: Segment) -> None:
        super().rewind_segment(segment)
        self.path = self.path[:-1]

    def advance_to(self, until: fmpq) -> RecordedPath:
        """Integrate up to `until`, and return the path from the start."""
        deque(self.generate_segments(until), maxlen=0)
        return RecordedPath(self.path, self.bits)


def _round_rows(coefficients: arb_mat, scale: int) -> list[Integers]:
    scaled = (coefficients * arb((1, scale))).mid()
    return [[x.fmpq().floor() for x in row] for row in scaled.tolist()]


def _encode_segment(segment: Segment) -> PathSegment:
    """The checker takes single steps itself, so only their count is recorded."""
    if isinstance(segment, StepSegment):
        return SingleSteps(steps=int(segment.length.p))
    evaluation, basis = segment.evaluation, segment.basis
    with use_precision(segment.bits + segment.scale):
        return CurveSegment(
            length=segment.length,
            bits=segment.checker_bits,
            order=segment.order,
            scale=segment.scale,
            curve=_round_rows(segment.coefficients, segment.scale),
            evaluation=None if evaluation is None else _round_rows(evaluation, segment.scale),
            basis=None if basis is None else _round_rows(arb_mat(basis.tolist()), BASIS_BITS),
            warp=segment.clock.warp,
            cutoff=segment.cutoff,
            gain=segment.gain,
        )
