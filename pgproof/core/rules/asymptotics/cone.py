"""B6: PG on a bandit stays near a maximum on a face, while the other actions decay within a cone."""

from collections.abc import Callable, Sequence

from flint import arb, fmpq

from pgproof.core.conclusions.limit_behaviors import MixtureLimit, SingleRowLimit, enclose_policy
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import round_outward
from pgproof.core.kernel.rule import Conclusion, define_rule
from pgproof.core.kernel.witness import PairIndex, Witness, get_required
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import RunClaim
from pgproof.core.numerics.balls import bound_norm, enclose_max, make_error_ball
from pgproof.core.numerics.eigenvalues import bound_largest_eigenvalue
from pgproof.core.rules.asymptotics.cone_geometry import (
    Cone,
    ConeGeometryWitness,
    DominationWeights,
    verify_domination_weights,
)
from pgproof.core.rules.asymptotics.faces import Face
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.tails import GradientDominatedTail, Tail, TrappedTail
from pgproof.core.rules.asymptotics.verdicts import TailClaim, TailWitness, apply_after_path

type ArmFunction = Callable[[int], arb]


class FaceWitness(Witness):
    face: Sequence[PairIndex]
    radius: fmpq | None = None
    curvature: fmpq | None = None


class FaceConeWitness(ConeGeometryWitness, FaceWitness):
    """The data of B6."""


class ConeWitness(FaceConeWitness, TailWitness):
    """The data of B6, after a path."""


class ConeRegion:
    """The points θ_T + φ + v with φ along the face, ‖φ‖ ≤ `radius`, and v in the cone orthogonal to it.

    A dominated arm is neutral if the face is one arm with the same reward.
    """

    def __init__(self, face: Face, theta: Sequence[arb], radius: arb, weights: DominationWeights) -> None:
        self.face = face
        odds, self.factors = face.compute_odds(theta), face.bound_odds_factors(radius)
        self.at_center = face.compute_moments(odds)
        self.over_ball = face.compute_moments({a: odds[a] * self.factors[a] for a in face.members})
        self.deficits = {j: self.at_center.reward - face.r[j] for j in face.off_face_rows if j not in weights}
        """d_j for each worse arm."""
        neutral = {a for a in weights if not face.dimension and face.r[a] == face.r[face.anchor]}
        row_weights = {j: odds[j] * deficit for j, deficit in self.deficits.items()}
        self.cone = Cone(face.off_face_rows, row_weights, weights, neutral)
        self.odds_bounds = {a: odds[a] * self.factors[a] * x for a, x in self.cone.odds_factors.items()}
        """o_a·E_a·A_a for each dominated arm."""
        reward_shift = self.bound_off_face_sum(lambda a: face.r[a] - self.over_ball.reward)
        self.reward_shift = reward_shift / self.over_ball.total_odds
        """S, with |f − f_F| ≤ S·L."""
        self.reward = self.over_ball.reward + make_error_ball(self.reward_shift)

    def bound_dominated_sum(self, h: ArmFunction) -> arb:
        """Return ⟨h⟩, a bound on Σ odds·|h|/L over the dominated arms that are not neutral."""
        return sum((x * abs(h(a)) for a, x in self.odds_bounds.items() if a not in self.cone.neutral), arb(0))

    def bound_off_face_sum(self, h: ArmFunction) -> arb:
        """Return [h], the same bound with the worse arms included."""
        terms = (self.cone.total_weight * self.factors[j] * abs(h(j)) / d for j, d in self.deficits.items())
        return (enclose_max([arb(0), *terms]) + self.bound_dominated_sum(h)).upper()

    def bound_tangential_perturbation(self) -> arb:
        """Return the left side of hypothesis 2."""
        face, mean = self.face, self.over_ball.mean
        off_face = self.bound_off_face_sum(
            lambda a: (face.r[a] - self.reward) * bound_norm(map(arb.__sub__, face.p[a], mean))
        )
        return bound_norm(self.at_center.gradient) + off_face / self.over_ball.total_odds

    def bound_direction_error(self) -> arb:
        """Return ε, a bound on the distance from ∇M to the run's direction orthogonal to the face."""
        r, lengths = self.face.r, self.cone.lengths
        worse = (
            abs(self.factors[j] * (self.reward - r[j]) / d - 1) * lengths[j] for j, d in self.deficits.items()
        )
        neutral = sum(
            (self.odds_bounds[a] * self.reward_shift * lengths[a] for a in self.cone.neutral), arb(0)
        )
        dominated = self.bound_dominated_sum(lambda a: (r[a] - self.reward) * lengths[a]) + neutral
        return (enclose_max([arb(0), *worse]) + dominated / self.cone.total_weight).upper()


def _verify_ball(region: ConeRegion, radius: arb, step: fmpq | None, witness: FaceConeWitness) -> arb:
    """Check hypotheses 1 and 2. Return a bound on the excess of f_F's maximum over f_F(θ_T)."""
    hessian, curvature = region.over_ball.hessian, arb(get_required(witness.curvature, "curvature"))
    require("cone.curvature", curvature, ">", 0, "λ is positive")
    require("cone.concave", bound_largest_eigenvalue(hessian), "<", -curvature, "H < −λ along the face")
    if step is not None:
        stiffness = bound_largest_eigenvalue(-hessian)
        require("cone.stable", stiffness, "<", 2 / step - curvature, "H > λ − 2/η along the face")
    perturbation = region.bound_tangential_perturbation()
    require("cone.ball", perturbation, "<", curvature * radius, "the ball along the face is invariant")
    gradient_norm = bound_norm(region.at_center.gradient)
    return gradient_norm * gradient_norm / (2 * curvature)


def _verify_cone(region: ConeRegion, step: fmpq | None, witness: FaceConeWitness) -> arb:
    """Check hypotheses 3 and 4. Return γ − ε."""
    for j, deficit in region.deficits.items():
        require("cone.worse", deficit, ">", 0, "an arm that is not dominated is worse", action=j)
    scaled_step = (step or 0) / region.over_ball.total_odds
    return region.cone.verify_invariance(region.bound_direction_error(), scaled_step, witness)


def _describe_trap(bandit: BanditData, region: ConeRegion, reward_excess: arb) -> TrappedTail:
    face, best_reward = region.face, max(bandit.r)
    gap_lower_bound = round_outward(best_reward - region.reward).lower
    if face.dimension:
        gap = best_reward - region.at_center.reward
        limit_gap = round_outward(gap.union(gap - reward_excess))
        return TrappedTail(("B6",), gap_lower_bound, MixtureLimit(face.actions, limit_gap))
    reward = face.r[face.anchor]
    if (
        region.bound_dominated_sum(lambda a: arb(max(face.r[a] - reward, fmpq(0))))
        <= region.cone.total_weight
    ):
        gap_lower_bound = best_reward - reward
    limit = SingleRowLimit(face.actions, min(face.actions, key=bandit.r.__getitem__), best_reward - reward)
    return TrappedTail(("B6",), gap_lower_bound, limit)


def verify_cone(
    solved: SolvedProblem[BanditData], claim: RunClaim, theta: Sequence[arb], witness: FaceConeWitness
) -> Tail:
    bandit = solved.problem
    require("cone.face", len(witness.face), ">", 0, "the face has an action")
    face = Face(bandit, witness.face or [0])
    weights = verify_domination_weights(face.off_face_rows, witness)
    radius = arb(get_required(witness.radius, "radius") if face.dimension else 0)
    region = ConeRegion(face, theta, radius, weights)
    reward_excess = _verify_ball(region, radius, claim.step, witness) if face.dimension else arb(0)
    margin = _verify_cone(region, claim.step, witness) if face.off_face_rows else arb(0)
    best_reward = max(bandit.r)
    if not face.dimension and face.r[face.anchor] == best_reward:
        gap_scale = region.bound_off_face_sum(lambda a: arb(best_reward - face.r[a]))
        policy = enclose_policy(fmpq(a in face.actions) / len(face.actions) for a in range(bandit.K))
        return GradientDominatedTail(
            ("B6",), margin * region.cone.total_weight / gap_scale, (face.anchor,), limit_policy=policy
        )
    return _describe_trap(bandit, region, reward_excess)


@define_rule("cone", families={"bandit"}, methods={"pg"})
def check_cone(bandit: BanditData, claim: TailClaim, witness: ConeWitness) -> Conclusion:
    return apply_after_path(bandit, claim, witness, verify_cone)
