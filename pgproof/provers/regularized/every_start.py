"""`converges` from every start or from almost every start, for λ > 0, from the stationary points."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from flint import arb, fmpq

from pgproof.core.conclusions.rates import format_decimal, round_down
from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.stationary.ascent import bound_convergent_step, has_exact_least_squares_fit
from pgproof.core.lemmas.stationary.limits import enclose_objective
from pgproof.core.lemmas.stationary.points import StationaryPoint
from pgproof.core.model.claims import ConvergesClaim, RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.balls import Balls, use_precision
from pgproof.core.rules.regularized.convergence import (
    UnstableStepWitness,
    check_regularized_convergence,
    check_unstable_step,
    is_unstable,
)
from pgproof.core.rules.regularized.fixed_points import (
    SuboptimalLimitWitness,
    SuboptimalPointWitness,
    check_suboptimal_limit,
    check_suboptimal_point,
)
from pgproof.provers.certify import certify_witness, retry_with_higher_precision
from pgproof.provers.regularized.contraction import ContractionSearch
from pgproof.provers.regularized.finite_limits import estimate_bits
from pgproof.provers.regularized.landscape import SEARCH_BITS, LandscapeSearch
from pgproof.solvers.errors import Undecided
lazy from pgproof.core.numerics.logarithms import LogSum
lazy from pgproof.provers.runs.checkpoints import generate_checkpoints

MAX_BITS_FACTOR = 16
MAX_CHECKPOINTS = 200
INTEGRATION_DIGITS = 8


def _certify_trap(
    landscape: LandscapeSearch, claim: ConvergesClaim, theta: Balls, time: Literal["flow"] | None = None
) -> Theorem | None:
    """Refute `claim` by an attracting zero of the field near `theta` that is below the best θ, if any."""

    def attempt_proof(bits: int) -> Theorem | None:
        search = ContractionSearch(landscape.problem, replace(claim, step=None) if time else claim, bits)
        if (zero := search.find_zero(theta)) is None or (basis := search.adapt_basis(zero)) is None:
            return None
        with use_precision(bits):
            if not enclose_objective(landscape.problem, claim, zero) + 2.0**-100 < landscape.best_objective:
                return None
        witness = SuboptimalLimitWitness(
            better=landscape.best_theta, ball=search.find_ball(zero, basis)[0], time=time
        )
        return certify_witness(check_suboptimal_limit, landscape.problem, claim, witness, bits)

    with suppress(Undecided):
        bits = estimate_bits(claim.digits)
        return retry_with_higher_precision(attempt_proof, bits, MAX_BITS_FACTOR * bits)
    return None


def _refute_least_squares(landscape: LandscapeSearch, claim: ConvergesClaim) -> Theorem:
    """The zeros of `npg`'s field are not stationary, so one is found by following the flow from θ = 0."""
    flow = replace(
        claim, step=None, any_step=False, almost_all=False, theta=(LogSum(fmpq(0)),) * landscape.problem.d
    )
    checkpoints = generate_checkpoints(landscape.problem, flow, INTEGRATION_DIGITS)
    for _, checkpoint in zip(range(MAX_CHECKPOINTS), checkpoints, strict=False):
        if checkpoint.state.time * claim.regularize > 2:
            theorem = _certify_trap(landscape, claim, theta := checkpoint.state.center)
            if theorem is None and claim.step and not claim.almost_all:
                theorem = _certify_trap(landscape, claim, theta, "flow")
            if theorem:
                return theorem
            if checkpoint.state.time * claim.regularize > 1000:
                break
    raise Undecided(
        "no stable fixed point of `npg` below the maximum was found; try a start or a smaller step"
    )


def _refute_by_point(landscape: LandscapeSearch, claim: ConvergesClaim) -> Theorem | None:
    """Prefer a local maximum, which traps an open set of starts, to another suboptimal stationary point."""
    points = landscape.list_suboptimal_points()
    for point in _list_local_maxima(points):
        with use_precision(SEARCH_BITS):
            theta = landscape.form.coordinates.lift_point(point.box)
        if theorem := _certify_trap(landscape, claim, theta):
            return theorem
    if claim.almost_all or not points:
        return None
    bits = estimate_bits(claim.digits)
    cube = landscape.refine_points(bits)[-1].cube
    witness = SuboptimalPointWitness(better=landscape.best_theta, basis=landscape.basis, point=cube)
    return certify_witness(check_suboptimal_point, landscape.problem, claim, witness, bits)


def _list_local_maxima(points: list[StationaryPoint]) -> list[StationaryPoint]:
    with use_precision(SEARCH_BITS):
        return [point for point in points if point.kind == "maximum"]


def _refute_by_step(landscape: LandscapeSearch, claim: ConvergesClaim) -> Theorem | None:
    """Refute a step that makes the maxima unstable. For `any`, try the powers of 2."""
    if not (claim.method == "pg" or landscape.argument == "realizable") or not landscape.find_supremum():
        return None
    witness = landscape.build_witness(SEARCH_BITS)
    with use_precision(SEARCH_BITS):
        maxima = [point for point in landscape.points if not point.objective < landscape.best_objective]
        steps = (fmpq(2) ** k for k in range(4096)) if claim.any_step else [claim.step or fmpq(0)]
        step = next((x for x in steps if all(is_unstable(point, claim.method, x) for point in maxima)), None)
    if step is None:
        return None
    unstable = UnstableStepWitness(**vars(witness), step=step if claim.any_step else None)
    return certify_witness(check_unstable_step, landscape.problem, claim, unstable, SEARCH_BITS)


def find_step_obstacle(landscape: LandscapeSearch, claim: RunClaim) -> str | None:
    """Return why no lemma shows that the runs of `claim` tend to stationary points, or None if one does."""
    if not landscape.form.dimension:
        return None
    if claim.method == "npg" and not has_exact_least_squares_fit(landscape.problem):
        return "the least-squares fit of `npg` is not exact"
    try:
        with use_precision(SEARCH_BITS):
            bound = bound_convergent_step(landscape.form, claim.method)
            limit = format_decimal(round_down(arb(bound.value)))
    except Rejected:
        return "there are too many pairs of actions to bound the natural gradient"
    if claim.any_step or not bound.allows_step(claim.step):
        return f"convergence from every start is proved only for steps below {limit}"
    return None


def certify_convergence(landscape: LandscapeSearch, claim: RunClaim) -> Theorem:
    """Apply `regularized-convergence` to the complete list of stationary points."""

    def attempt_proof(bits: int) -> Theorem:
        try:
            return certify_witness(
                check_regularized_convergence, landscape.problem, claim, landscape.build_witness(bits), bits
            )
        except Rejected as rejection:
            if rejection.condition != "convergence.points":
                raise
        raise Undecided("several stationary points have the same objective to within the precision")

    bits = estimate_bits(claim.digits)
    return retry_with_higher_precision(attempt_proof, bits, MAX_BITS_FACTOR * bits)


def prove_every_start(problem: Problem, claim: ConvergesClaim, landscape: LandscapeSearch) -> Theorem:
    if claim.method == "npg" and landscape.form.dimension and not has_exact_least_squares_fit(problem):
        return _refute_least_squares(landscape, claim)

    def has_counterexample() -> bool:
        points = landscape.list_suboptimal_points()
        return bool(_list_local_maxima(points) if claim.almost_all else points)

    is_complete = not has_counterexample() and landscape.complete_points(has_counterexample)
    if theorem := _refute_by_point(landscape, claim):
        return theorem
    if obstacle := find_step_obstacle(landscape, claim):
        if theorem := _refute_by_step(landscape, claim):
            return theorem
        raise Undecided(f"{obstacle}; try a smaller step, or give a start")
    if not is_complete and not landscape.complete_points():
        raise landscape.get_failure()
    return certify_convergence(landscape, claim)
