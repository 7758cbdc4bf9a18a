"""`state` and `reaches` for any run that lemma B9 encloses. The caller cites B9."""

from collections.abc import Callable, Sequence
from typing import Any

from flint import arb, ctx, fmpq

from pgproof.core.conclusions.runs import FirstCrossing, RunState
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import Interval, enclose_absolute, enclose_gap, enclose_probability
from pgproof.core.kernel.witness import get_required
from pgproof.core.lemmas.runs.enclosure import StateEnclosure, TrajectoryVerifier
from pgproof.core.lemmas.runs.path import CrossingWitness, Path
from pgproof.core.lemmas.runs.uniform_start import compute_exact_initial_gap, is_stationary_uniform_start
from pgproof.core.model.claims import ReachesClaim, StateClaim
from pgproof.core.model.fields import VectorField
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.arithmetic import BALLS, Number
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.taylor import HALF_DOMAINS, Taylor, enclose_range
lazy from pgproof.core.model.log_linear_field import LogLinearField

type GapFunction = Callable[[Any, Sequence[Number]], Number]
"""gap(field, θ), in the arithmetic of the field."""


def verify_state(
    problem: Problem,
    claim: StateClaim,
    path: Path,
    gap: GapFunction | None,
    report_gap: Callable[[arb, int], dict[str, Interval]] = enclose_gap,
) -> RunState:
    """Enclose θ, the policy and the gap at the end of `path`, which must be the claim's step or time.

    A regularized run with features also reports its objective. If `gap` is None, no gap is reported.
    """
    verifier = TrajectoryVerifier(problem, claim)
    end = verifier.verify_path(path)
    if not is_stationary_uniform_start(problem, claim):
        require("state.time", end.time, "==", claim.until, "the path ends at the step or time in question")
    box, field = end.to_box(), verifier.ball_field
    scalars = {} if gap is None else report_gap(arb(gap(field, box)), claim.digits)
    if claim.regularize and claim.theta is not None:
        objective = LogLinearField(problem, claim, BALLS).compute_objective(box)
        scalars = {"objective": enclose_absolute(objective, claim.digits)} | scalars
    return RunState(
        policy=tuple(enclose_probability(arb(p), claim.digits) for p in field.compute_policy(box)),
        theta=None if claim.theta is None else tuple(enclose_absolute(x, claim.digits) for x in box),
        scalars=scalars,
    )


def _bound_below(x: Number, threshold: fmpq) -> arb:
    """Return a lower bound on a ball or a Taylor model, bisecting while it is below `threshold`."""
    pending, bisection_count, minimum = [x], 0, arb.pos_inf()
    while pending:
        check_deadline()
        subinterval = pending.pop()
        bound = enclose_range(subinterval).lower()
        if bound >= threshold:
            minimum = minimum.min(bound)
        elif type(subinterval) is Taylor and bisection_count < 4 * ctx.prec:
            bisection_count += 1
            pending += [Taylor(subinterval.poly(half), subinterval.order) for half in HALF_DOMAINS]
        else:
            return bound
    return minimum


def _verify_above(
    problem: Problem, claim: ReachesClaim, path: Path, gap: GapFunction, *, allow_retiming: bool = False
) -> TrajectoryVerifier:
    exact_gap = compute_exact_initial_gap(problem, claim)

    def require_above_threshold(field: VectorField, theta: Sequence[Number]) -> None:
        nonlocal exact_gap
        is_exact = exact_gap is not None and type(theta[0]) is not Taylor
        bound = exact_gap if is_exact else _bound_below(gap(field, theta), claim.gap)
        exact_gap = None  # Only the first ball encloses the start.
        time = verifier.state.time
        require("reaches.earlier", bound, ">=", claim.gap, "the gap is at least G before", time=time)

    verifier = TrajectoryVerifier(problem, claim, require_above_threshold)
    verifier.verify_path(path, allow_retiming=allow_retiming)
    verifier.visitor = None
    return verifier


def verify_path_above_threshold(
    problem: Problem, claim: ReachesClaim, path: Path, gap: GapFunction, *, allow_retiming: bool = False
) -> StateEnclosure:
    """Return an enclosure of the run at the end of `path`, before which its gap is at least `claim.gap`."""
    return _verify_above(problem, claim, path, gap, allow_retiming=allow_retiming).state


def verify_first_crossing(
    problem: Problem, claim: ReachesClaim, witness: CrossingWitness, gap: GapFunction
) -> FirstCrossing:
    """The gap is at least G before the end of `path`, and below G there or, on a flow, after `crossing`."""
    verifier = _verify_above(problem, claim, witness.path, gap)
    earliest = verifier.state.time
    end = verifier.verify_path(get_required(witness.crossing, "crossing") if claim.step is None else ())
    final_gap = arb(gap(verifier.ball_field, end.to_box()))
    require("reaches.below", final_gap, "<", claim.gap, "the gap is below G at the end")
    require("reaches.width", end.time - earliest, "<=", fmpq(1, 10**claim.digits), "the time has its digits")
    return FirstCrossing(earliest, end.time)
