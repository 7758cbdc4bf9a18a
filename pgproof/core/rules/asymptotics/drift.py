"""F32: a natural gradient run drifts linearly away from a face, on which it has a limit."""

from collections.abc import Mapping, Sequence

from flint import arb, fmpq

from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import Conclusion, define_rule
from pgproof.core.kernel.witness import PairIndex
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.balls import bound_norm, enclose_min, make_error_ball
from pgproof.core.numerics.rationals import dot
from pgproof.core.rules.asymptotics.face_limits import FaceLimit
from pgproof.core.rules.asymptotics.face_region import (
    FaceRegion,
    FaceRegionWitness,
    enclose_from_zero,
    get_derivative,
)
from pgproof.core.rules.asymptotics.monomial_field import Monomial, MonomialField
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.tails import ExponentialTail, ExponentialTerm, Tail
from pgproof.core.rules.asymptotics.verdicts import FEATURE_FAMILIES, TailClaim, apply_after_path


class DriftWitness(FaceRegionWitness):
    basis: Sequence[PairIndex] = ()
    """For `kakade`."""


def find_flat_velocity(region: FaceRegion) -> list[fmpq] | None:
    """Return f̄ if the face is flat, so that f̄ is the velocity at every point with E = 0."""
    field, point = region.field, region.evaluate_exactly()
    velocity = list(map(fmpq, field.compute_velocity(point)))
    on_face = {k for k, _ in set(field.monomials) - set(region.off_face)}
    is_flat = not any(dot(axis, velocity) for axis in region.axes) and all(
        point.anchor_advantages[k] == dot(field.rows[k], velocity) for k in on_face
    )
    return velocity if is_flat else None


def bound_displacement(region: FaceRegion, step: fmpq | None, minimum_rate: arb) -> list[arb]:
    """Return a box that holds θ_t − θ_T − (t − T)f̄ for all t ≥ T, on a flat face."""
    box = enclose_from_zero(region.start_factors)
    derivatives = map(get_derivative, region.field.compute_velocity(region.differentiate_policy(box, box)))
    return [arb(0).union(x * (1 / minimum_rate + (step or 0))) for x in derivatives]


def verify_decay(region: FaceRegion) -> dict[Monomial, arb]:
    """Return the range of ℓ⊥·f on the region for each monomial off the face, which is positive."""
    velocity = region.compute_velocity(region.unit_box, enclose_from_zero(region.start_factors))
    rates = region.apply_normal_forms(velocity)
    # A velocity that is not finite makes the bound NaN, even if no monomial is off the face.
    minimum = enclose_min([1 + bound_norm(velocity), *rates.values()])
    require("drift.decay", minimum, ">", 0, "the field is smooth, and each factor off the face decays")
    return rates


def verify_drift(solved: SolvedProblem, claim: RunClaim, theta: Sequence[arb], witness: DriftWitness) -> Tail:
    field = MonomialField(solved.problem, claim.method, witness.anchors, witness.basis)
    region = FaceRegion(field, witness.axes, witness.center, theta)
    box, factors = enclose_from_zero(region.start_factors), region.start_factors
    rate_ranges = verify_decay(region)
    lemmas: tuple[str, ...]
    rates: Mapping[Monomial, arb | fmpq] = rate_ranges
    if (velocity := find_flat_velocity(region)) is None:
        coordinates, lemmas = region.verify_contraction(claim.step, box), ("F30", "F31", "F32")
    else:
        displacement = bound_displacement(region, claim.step, enclose_min([arb(1), *rate_ranges.values()]))
        displacement_norm = bound_norm(region.apply_axes(displacement))
        require(
            "drift.flat",
            bound_norm(region.start_coordinates) + displacement_norm,
            "<",
            1,
            "ξ stays in the unit ball",
        )
        coordinates, lemmas = (
            [x + make_error_ball(displacement_norm) for x in region.start_coordinates],
            ("F30", "F32"),
        )
        rates = {(k, j): dot(field.rows[k], velocity) - dot(field.rows[j], velocity) for k, j in box}
        factors = {m: factors[m] * (-x).exp() for m, x in region.apply_normal_forms(displacement).items()}
    limit = FaceLimit(solved, region, box, coordinates)
    if not limit.is_optimal:
        return limit.describe_trap(claim, lemmas)
    lower, upper = (
        [ExponentialTerm(x * factors[m], rates[m]) for m, x in limit.bound_gap_coefficients(penalty).items()]
        for penalty in (fmpq(0), limit.exit_penalty)
    )
    is_exact_sum = velocity is not None and not limit.exit_penalty
    return ExponentialTail(
        lemmas, lower, upper, is_exact_sum, limit_policy=limit.enclose_policy(claim.digits)
    )


@define_rule("drift", families=FEATURE_FAMILIES, methods={"npg", "kakade"})
def check_drift(problem: Problem, claim: TailClaim, witness: DriftWitness) -> Conclusion:
    return apply_after_path(problem, claim, witness, verify_drift)
