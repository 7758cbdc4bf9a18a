"""The limit of a run that stays in a region of a face, and F33: its gap."""

from collections.abc import Collection, Sequence

from flint import arb, arb_mat, fmpq

from pgproof.core.conclusions.limit_behaviors import PolicyEnclosure, PolicyLimit, enclose_policy
from pgproof.core.kernel.enclosures import Interval, round_outward
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.reachability import find_reachable_states
from pgproof.core.numerics.arithmetic import Number
from pgproof.core.numerics.balls import build_column
from pgproof.core.rules.asymptotics.face_region import FaceRegion, Factors
from pgproof.core.rules.asymptotics.monomial_field import Monomial, MonomialPoint
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.tails import TrappedTail


class FaceLimit:
    """A run that stays in `region` with E in `box`, while E → 0 and ξ tends to a point of `coordinates`."""

    def __init__(
        self,
        solved: SolvedProblem,
        region: FaceRegion,
        box: Factors,
        coordinates: Sequence[arb],
        neutral: Collection[Monomial] = (),
    ) -> None:
        self.solved, self.region, self.coordinates = solved, region, coordinates
        problem = solved.problem
        self._over_region = region.evaluate_policy(region.unit_box, box)
        vanishing = {k for k, j in box if j == region.field.anchor_of[k] and (k, j) not in neutral}
        retained = set(range(len(problem.r))) - vanishing
        states = find_reachable_states(problem, retained)
        pairs = [k for s in states for k in problem.of_state[s]]
        self.is_optimal = not any(solved.slacks[k] for k in pairs if k in retained)
        self._exits = [k for k in pairs if k in vanishing]
        self.exit_penalty = fmpq(0)
        """b, which bounds the loss in the states that the limit does not visit."""
        if len(states) < len(solved.blocks):
            self.exit_penalty = problem.gamma * max(solved.slacks) / (1 - problem.gamma)

    def bound_gap_coefficients(self, penalty: fmpq) -> dict[Monomial, arb]:
        """Return m·(o/E)·(G + `penalty`) on the region, for each positive term of F33."""
        field, weights = self.region.field, self._over_region.state_weights
        scales = self.region.compute_scales(self.region.unit_box)
        return {
            (k, field.anchor_of[k]): weights[field.state_of[k]] * scales[k] * loss
            for k in self._exits
            if (loss := self.solved.slacks[k] + penalty)
        }

    def _evaluate_limit(self) -> MonomialPoint:
        """Without axes the limit is rational."""
        region = self.region
        if region.dimension:
            return region.evaluate_policy(self.coordinates, region.zero_factors)
        return region.evaluate_exactly()

    def _compute_gap(self, point: MonomialPoint) -> Number:
        frequencies = Evaluator(self.solved.problem, point.arithmetic).compute_frequencies(point.policy)
        return sum(x * slack for x, slack in zip(frequencies, self.solved.slacks, strict=True))

    def enclose_policy(self, digits: int) -> PolicyEnclosure:
        field = self.region.field
        states = {field.state_of[k] for k in field.deviations} | self.solved.blocks.keys()
        policy = self._evaluate_limit().policy
        return enclose_policy([p if s in states else None for s, p in zip(field.state_of, policy)], digits)

    def _enclose_theta(self, claim: RunClaim) -> list[Interval] | None:
        """Return the limit of θ if no odds vanish and the velocity lies in the row space of N."""
        region = self.region
        if region.off_face or (claim.method == "npg" and region.dimension < len(region.theta)):
            return None
        # θ* = (I − N⁺N)θ + N⁺(c + ξ*). Only the start enters the first term, as that part never moves.
        start = [x.to_ball() for x in claim.theta or ()]
        displacements = [
            x + c - y for x, c, y in zip(self.coordinates, region.center, region.apply_axes(start))
        ]
        theta = build_column(start) + arb_mat(region.inverse_axes) * build_column(displacements)
        return [round_outward(x, claim.digits + 2) for x in theta.entries()]

    def describe_trap(self, claim: RunClaim, lemmas: tuple[str, ...]) -> TrappedTail:
        gap, theta = self._compute_gap(self._evaluate_limit()), self._enclose_theta(claim)
        limit = PolicyLimit(
            self.enclose_policy(claim.digits),
            gap if isinstance(gap, fmpq) else round_outward(gap, claim.digits + 2),
            theta,
            round_outward(arb(self.solved.optimum.reward - gap), claim.digits + 2) if theta else None,
        )
        return TrappedTail(lemmas, round_outward(self._compute_gap(self._over_region)).lower, limit)
