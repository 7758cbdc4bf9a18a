"""Witnesses for a flow with σ < 1, which may end on the boundary of the polytope."""

from dataclasses import replace

from flint import fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import RateClaim, ReachesClaim, RunClaim, StateClaim
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.flows.boundary import BoundaryWitness, ExteriorPoint, check_boundary_hit
from pgproof.core.rules.flows.convergence import check_interior_convergence
from pgproof.core.rules.flows.positions import FlowWitness
from pgproof.formatting.numbers import format_decimal
from pgproof.provers.flows.interior_cover import InteriorCover
from pgproof.provers.flows.positions import bracket_crossing, certify_crossing, prove_state
from pgproof.provers.flows.rates import prove_regularized_rate
from pgproof.provers.flows.search import FlowSearch
from pgproof.solvers.errors import InsufficientPrecision, Undecided
from pgproof.solvers.rounding import round_to_decimal_grid

MAX_DOUBLINGS = 40


def _find_exterior_point(cover: InteriorCover) -> ExteriorPoint:
    flow = cover.flow
    distance = max(cover.estimate_boundary_distance() or fmpq(0), fmpq(0)) or cover.tolerance
    for _ in range(MAX_DOUBLINGS):
        distance = round_to_decimal_grid([2 * distance], 1)[0]
        tau = cover.end + distance
        if flow.regularization_weight * tau >= 1:
            raise Undecided("the regularised optimum lies on or next to the boundary; try another λ")
        dual = cover.find_dual(tau)
        if any(x < 0 for x in flow.geometry.subtract_dual(flow.compute_right_hand_side(tau), dual)):
            return ExteriorPoint(tau=tau, dual=dual)
    raise Undecided("the path approaches the boundary, but no crossing was found; try another start")


def _find_optimum_dual(search: FlowSearch) -> Vector | None:
    try:
        return search.optimum_dual if search.claim.regularize else None
    except Undecided, Rejected, InsufficientPrecision:
        return None


def _certify_boundary_hit(cover: InteriorCover, claim: RunClaim) -> Theorem:
    """Apply `flow-boundary` to a cover that ends at the boundary, and refine it while digits are missing."""
    search, reduction = cover.search, fmpq(1, 1000)
    start = None if claim.policy else search.flow.reachable.original.build_table(search.claim.policy or (), 0)
    while True:
        try:
            witness = BoundaryWitness(
                values=search.optimal_values,
                stretches=cover.intervals,
                before=cover.find_dual(cover.end),
                after=_find_exterior_point(cover),
                optimum=_find_optimum_dual(search),
                start=start,
            )
            return search.certify_witness(check_boundary_hit, witness, claim)
        except Rejected as rejection:
            cover.tolerance, reduction, previous_end = cover.tolerance * reduction, reduction**2, cover.end
            if rejection.condition != "enclosure.width" or cover.tolerance * 2**search.bits < 2**40:
                raise
            if cover.extend_to(cover.limit_tau) or cover.end == previous_end:
                raise


def _build_undecided(cover: InteriorCover, reason: str) -> Undecided:
    """Return the undecided outcome that carries the certified endpoint."""
    endpoint = _certify_boundary_hit(cover, cover.search.claim.convert_to(RateClaim))
    time = format_decimal(endpoint.values["time"].lower)
    message = f"the flow ends on the boundary at about time {time}, {reason}"
    return Undecided(message, dict(endpoint.values), [endpoint])


def prove_non_legendre_flow(search: FlowSearch, refute_every_start: bool = False) -> Theorem:
    """Decide any claim about a flow with σ < 1, or refute convergence from every start by its start."""
    claim, cover = search.claim, InteriorCover(search)
    if isinstance(claim, StateClaim):
        if not cover.extend_to(search.flow.compute_path_parameter(claim.until).upper().fmpq()):
            raise _build_undecided(cover, "so it has no later state; try an earlier time")
        return prove_state(search, claim.until, cover.intervals)
    stays_interior = cover.extend_to(cover.limit_tau)
    if isinstance(claim, ReachesClaim) and (
        times := bracket_crossing(search, claim.gap, cover.compute_covered_time())
    ):
        return certify_crossing(search, times, cover.intervals)
    if stays_interior:
        if refute_every_start or isinstance(claim, ReachesClaim):
            raise Undecided("no lemma covers this claim for σ < 1; try `rate` from a given start")
        if isinstance(claim, RateClaim):
            return prove_regularized_rate(search, cover.intervals)
        witness = FlowWitness(values=search.optimal_values, stretches=cover.intervals)
        return search.certify_witness(check_interior_convergence, witness)
    try:
        return _certify_boundary_hit(cover, replace(claim, policy=None) if refute_every_start else claim)
    except Rejected as rejection:
        if rejection.condition != "boundary.short":
            raise
    advice = "more digits" if isinstance(claim, ReachesClaim) else "another start"
    raise _build_undecided(cover, f"where its gap is too near the threshold to decide; try {advice}")
