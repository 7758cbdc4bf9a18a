"""Lemma B9: a run stays near any curve that nearly solves its equation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from flint import arb, arb_poly, ctx, fmpq

from pgproof.core.errors import InputError
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.runs.curves import Curve, UniformCurve
from pgproof.core.lemmas.runs.expansion import select_expansion_bound
from pgproof.core.lemmas.runs.path import CurveSegment, Path, RepeatedSteps, SingleSteps
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.fields import VectorField, build_vector_field
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.arithmetic import BALLS, Number
from pgproof.core.numerics.balls import bound_norm, make_error_ball, use_precision
from pgproof.core.numerics.chebyshev import bound_polynomials
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.taylor import TAYLOR
lazy from pgproof.core.lemmas.runs.warped_curves import WarpedCurve

type Visitor = Callable[[VectorField, Sequence[Number]], None]


@dataclass(frozen=True)
class StateEnclosure:
    """‖θ − center‖₂ ≤ radius after `time` steps, or at that time of the flow."""

    time: fmpq
    center: list[arb]
    radius: arb
    time_error: fmpq = fmpq(0)
    """After a retimed segment, that holds at some step or time from `time` − `time_error` to `time`."""

    @classmethod
    def from_box(cls, time: fmpq, box: Sequence[arb], error: arb) -> StateEnclosure:
        """Return an enclosure of the points within `error` of `box`."""
        return cls(time, [x.mid() for x in box], (error + bound_norm(x - x.mid() for x in box)).upper())

    def to_box(self) -> list[arb]:
        return [x + make_error_ball(self.radius) for x in self.center]


@dataclass(frozen=True)
class _Arc:
    """The end of a retimed segment of steps: the run is within `radius` of `polys` at some s in [−1, 1]."""

    polys: list[arb_poly]
    radius: arb


class TrajectoryVerifier:
    """Encloses a run segment by segment. `state` is the enclosure at the end of the last one.

    `visitor` receives enclosures of θ that cover every time before that end, as balls or Taylor models, with
    the field in that arithmetic.
    """

    def __init__(self, problem: Problem, claim: RunClaim, visitor: Visitor | None = None) -> None:
        is_one_run = not claim.any_step and (claim.theta or claim.policy) is not None
        require("path.run", is_one_run, "==", True, "the claim names one start, and one step or the flow")
        if claim.method == "kakade" and claim.theta is not None:
            cite_lemmas("F60")
        self.step, self.visitor = claim.step, visitor
        self.ball_field = build_vector_field(problem, claim, BALLS)
        self.taylor_field = build_vector_field(problem, claim, TAYLOR)
        self._problem, self._claim = problem, claim
        self._bound_expansion = select_expansion_bound(problem, claim, self.taylor_field)
        self.state = StateEnclosure.from_box(fmpq(0), self.ball_field.enclose_start(), arb(0))
        self._arc: _Arc | None = None

    def verify_path(self, path: Path, *, allow_retiming: bool = False) -> StateEnclosure:
        """Continue from `state` along `path`, and return the new state."""
        time_error = self.state.time_error
        for index, segment in enumerate(path):
            check_deadline(f"checking the run at {arb(self.state.time).str(3, radius=False)}")
            field_path = f"witness.path[{index}]"
            arc, self._arc = self._arc, None
            if isinstance(segment, CurveSegment):
                with use_precision(segment.bits):
                    self.state = self._verify_curve(segment, field_path, arc)
                time_error += self.state.time_error
            elif self.step is None:
                raise InputError(f"{field_path}: expected a curve, since a flow has no steps")
            elif isinstance(segment, SingleSteps):
                for _ in range(segment.steps):
                    self.state = self._verify_single_step(self.step)
            else:
                self.state = self._verify_repeated_steps(self.step, segment)
        self.state = replace(self.state, time_error=time_error)
        if not allow_retiming:
            require("path.time", time_error, "==", 0, "no segment is retimed, since the time matters")
        return self.state

    def _take_step(self, step: fmpq, theta: Sequence[arb]) -> list[arb]:
        check_deadline()
        return [x + v * step for x, v in zip(theta, self.ball_field.compute_velocity(theta), strict=True)]

    def _verify_repeated_steps(self, step: fmpq, segment: RepeatedSteps) -> StateEnclosure:
        theta = self.state.to_box()
        for _ in range(segment.repeat):
            if self.visitor:
                self.visitor(self.ball_field, theta)
            theta = self._take_step(step, theta)
        return StateEnclosure.from_box(self.state.time + segment.repeat, theta, arb(0))

    def _verify_single_step(self, step: fmpq) -> StateEnclosure:
        """Step the center. The error grows by at most the factor 1 + μ."""
        box = self.state.to_box()
        if self.visitor:
            self.visitor(self.ball_field, box)
        error = self.state.radius * (1 + self._bound_expansion(box))
        return StateEnclosure.from_box(self.state.time + 1, self._take_step(step, self.state.center), error)

    def _bound_initial_error(self, curve: Curve, arc: _Arc | None) -> arb:
        if arc and (start := curve.restrict_to_arc(-1)):
            differences = [new - old for new, old in zip(start, arc.polys, strict=True)]
            return arc.radius + bound_norm(bound_polynomials(differences))
        offsets = (c(arb(-1)) - x for c, x in zip(curve.polys, self.state.center, strict=True))
        return self.state.radius + bound_norm(offsets)

    def _verify_curve(self, segment: CurveSegment, field_path: str, arc: _Arc | None) -> StateEnclosure:
        """Apply B9. `arc` is the end of the last segment, if it has one."""
        if segment.length <= 0 or (self.step is not None and (segment.length.q != 1 or segment.length < 2)):
            raise InputError(
                f"{field_path}.length: expected a positive time, or an integer of at least 2 steps"
            )
        curve_type = UniformCurve if segment.warp is None else WarpedCurve
        curve = curve_type(self._problem, self._claim, segment, field_path, self.taylor_field)
        length, time = curve.weighted_length, self.state.time
        defect = curve.bound_defect() * curve.condition_number
        error = self._bound_initial_error(curve, arc) * curve.condition_number
        for factor in curve.tube_factors:
            tube_radius = (factor * (error + defect * length) + arb((1, -ctx.prec))).upper()
            expansion = curve.bound_expansion(tube_radius)
            growth = (expansion * length).exp()
            span = (-1 / expansion).min(length) if expansion < 0 else growth.max(arb(1)) * length
            if (max_error := growth.max(arb(1)) * error + span * defect) < tube_radius:
                break
        require("path.tube", max_error, "<", tube_radius, "the error stays inside the tube", time=time)
        if self.visitor:
            self.visitor(curve.field, curve.to_models(max_error))
        end_error, (min_duration, duration) = growth * error + span * defect, curve.durations
        if end_arc := curve.restrict_to_arc(1):
            self._arc = _Arc(end_arc, end_error)
        end_box = [c(arb(0, 1)) for c in end_arc] if end_arc else curve.enclose_end()
        end = StateEnclosure.from_box(time + duration, end_box, end_error)
        return replace(end, time_error=duration - min_duration)


def verify_path(
    problem: Problem, claim: RunClaim, path: Path, *, allow_retiming: bool = False
) -> StateEnclosure:
    """Return an enclosure of the run at the end of `path`."""
    return TrajectoryVerifier(problem, claim).verify_path(path, allow_retiming=allow_retiming)
