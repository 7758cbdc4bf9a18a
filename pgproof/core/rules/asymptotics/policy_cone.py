"""F14: PG converges along a face of policies, while the deviations off it decay within a cone."""

from collections.abc import Collection, Sequence

from flint import arb

from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import Conclusion, define_rule
from pgproof.core.kernel.witness import PairIndex
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.arithmetic import Number
from pgproof.core.numerics.balls import enclose_max
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.asymptotics.cone_geometry import Cone, ConeGeometryWitness, verify_domination_weights
from pgproof.core.rules.asymptotics.face_limits import FaceLimit
from pgproof.core.rules.asymptotics.face_region import (
    FaceRegion,
    FaceRegionWitness,
    Factors,
    enclose_from_zero,
    get_derivative,
)
from pgproof.core.rules.asymptotics.monomial_field import Monomial, MonomialField, MonomialPoint
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.tails import ConvergentTail, GradientDominatedTail, Tail
from pgproof.core.rules.asymptotics.verdicts import FEATURE_FAMILIES, TailClaim, apply_after_path


class PolicyConeWitness(ConeGeometryWitness, FaceRegionWitness):
    neutral: Sequence[PairIndex] = ()


class DeviationGroups:
    """The deviations off the face, grouped by y⊥. A group has one factor E, and its first pair names it."""

    def __init__(self, region: FaceRegion) -> None:
        self.region = region
        by_row: dict[Vector, list[Monomial]] = {}
        for monomial in region.off_face:
            by_row.setdefault(region.normal_rows[monomial[0]], []).append(monomial)
        self.members = {group[0][0]: group for group in by_row.values()}
        self.rows = {k: region.normal_rows[k] for k in self.members}
        self.start_factors = {k: region.start_factors[group[0]] for k, group in self.members.items()}

    def list_monomials(self, groups: Collection[int]) -> list[Monomial]:
        return [monomial for k in groups for monomial in self.members[k]]

    def _sum_coefficients(self, point: MonomialPoint, coordinates: Sequence[arb]) -> dict[int, Number]:
        coefficients = self.region.field.compute_gradient_coefficients(point)
        scales = self.region.compute_scales(coordinates)
        return {k: sum(coefficients[e] * scales[e] for e, _ in group) for k, group in self.members.items()}

    def enclose_coefficients(self, coordinates: Sequence[arb], factors: Factors) -> dict[int, arb]:
        """Return K for each group."""
        return self._sum_coefficients(self.region.evaluate_policy(coordinates, factors), coordinates)

    def find_non_neutral(self, groups: Collection[int]) -> list[int]:
        """Return those `groups` with some K_e ≠ 0, where E is 1 on all `groups` and 0 on the others."""
        point = self.region.evaluate_exactly(set(self.list_monomials(groups)))
        coefficients = self.region.field.compute_gradient_coefficients(point)
        return [k for k in groups if any(coefficients[e] for e, _ in self.members[k])]

    def bound_neutral_coefficients(self, box: Factors, neutral: Collection[int]) -> dict[int, arb]:
        """Return B_a, with |K_a| ≤ B_a·L, for each neutral group."""
        invalid = list(neutral) if self.region.dimension else self.find_non_neutral(neutral)
        require("cone.neutral", invalid, "==", [], "there are no axes, and K vanishes on the neutral groups")
        directions = {m: box[m] for m in self.list_monomials(self.members.keys() - set(neutral))}
        duals = self._sum_coefficients(
            self.region.differentiate_policy(box, directions), self.region.unit_box
        )
        return {k: get_derivative(duals[k]) for k in neutral}


def _verify_cone(
    region: FaceRegion, claim: RunClaim, witness: PolicyConeWitness
) -> tuple[Factors, list[Monomial], arb]:
    """Check hypotheses 1 and 2. Return Ē, the neutral monomials, and (γ₀ − ε)C."""
    groups = DeviationGroups(region)
    weights, factors = verify_domination_weights(groups.members, witness), groups.start_factors
    current = groups.enclose_coefficients(region.start_coordinates, region.start_factors)
    deficits = {j: x.mid() for j, x in current.items() if j not in weights}
    for j, deficit in deficits.items():
        require("cone.worse", deficit, ">", 0, "an arm that is not dominated is worse", action=j)
    neutral = weights.keys() & set(witness.neutral)
    cone = Cone(groups.rows, {j: factors[j] * deficit for j, deficit in deficits.items()}, weights, neutral)
    bounds = {j: cone.total_weight / deficit for j, deficit in deficits.items()}
    bounds |= {a: factors[a] * x for a, x in cone.odds_factors.items()}
    monomial_bounds = {monomial: bounds[k] for k, group in groups.members.items() for monomial in group}
    box = enclose_from_zero(monomial_bounds)
    coefficients = groups.enclose_coefficients(region.unit_box, box)
    coefficients |= groups.bound_neutral_coefficients(box, neutral) if neutral else {}
    worse = (abs(coefficients[j] / deficit - 1) * cone.lengths[j] for j, deficit in deficits.items())
    dominated = sum((bounds[a] * abs(coefficients[a]) * cone.lengths[a] for a in weights), arb(0))
    error = (enclose_max([arb(0), *worse]) + dominated / cone.total_weight).upper()
    margin = cone.verify_invariance(error, arb(claim.step or 0), witness)
    return monomial_bounds, groups.list_monomials(neutral), margin * cone.total_weight


def verify_policy_cone(
    solved: SolvedProblem, claim: RunClaim, theta: Sequence[arb], witness: PolicyConeWitness
) -> Tail:
    region = FaceRegion(
        MonomialField(solved.problem, "pg", witness.anchors), witness.axes, witness.center, theta
    )
    bounds, neutral, speed = _verify_cone(region, claim, witness) if region.off_face else ({}, [], arb(0))
    box, lemmas = enclose_from_zero(bounds), ("F30", *("F31",) * bool(region.dimension), "F14")
    limit = FaceLimit(solved, region, box, region.verify_contraction(claim.step, box), neutral)
    if not limit.is_optimal:
        return limit.describe_trap(claim, lemmas)
    policy, terms = limit.enclose_policy(claim.digits), limit.bound_gap_coefficients(limit.exit_penalty)
    if region.dimension or not terms:
        return ConvergentTail(lemmas, limit_policy=policy)
    slope = speed / sum((x * bounds[monomial] for monomial, x in terms.items()), arb(0)).upper()
    return GradientDominatedTail(
        (*lemmas, "F33", *solved.arm_lemmas), slope, witness.anchors, limit_policy=policy
    )


@define_rule("policy-cone", families=FEATURE_FAMILIES, methods={"pg"})
def check_policy_cone(problem: Problem, claim: TailClaim, witness: PolicyConeWitness) -> Conclusion:
    return apply_after_path(problem, claim, witness, verify_policy_cone)
