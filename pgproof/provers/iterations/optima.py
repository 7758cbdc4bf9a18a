"""Witnesses of the optimum from which a run's gap is measured."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

from flint import arb, arb_mat, ctx, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.lemmas.iterations.gaps import MDPRunWitness
from pgproof.core.lemmas.iterations.suboptimality import SuboptimalityGaps
from pgproof.core.lemmas.runs.path import Path
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.model.potentials import Potential
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import build_column, build_identity, build_matrix, use_precision
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import Vector
from pgproof.provers.iterations.precision import compute_working_bits
from pgproof.solvers.errors import Undecided
lazy from pgproof.core.lemmas.flows.geometry import Geometry
lazy from pgproof.core.lemmas.flows.optimum import (
    bound_regularized_reward,
    compute_regularized_right_hand_side,
    enclose_regularized_optimum,
)
lazy from pgproof.core.lemmas.iterations.regularized_optimum import RegularizedOptimum
lazy from pgproof.provers.flows.continuation import find_regularized_dual, require_supported_size
lazy from pgproof.provers.optimum.policy_iteration import solve_mdp

CONTINUATION_BITS = 1024
"""Above twice this precision, the optimum is found at this one and then refined."""


def _find_dual(mdp: MDPData, claim: RunClaim, bits: int) -> Vector:
    """At high precision the optimum is refined by natural steps of 1/λ, each of which doubles its digits."""
    if bits <= 2 * CONTINUATION_BITS:
        return tuple(find_regularized_dual(mdp, claim, bits))
    estimate = find_regularized_dual(mdp, claim, CONTINUATION_BITS)
    with use_precision(CONTINUATION_BITS):
        theta = [p.log().mid() for p in enclose_regularized_optimum(mdp, claim, estimate).policy]
    with use_precision(bits + 64):
        field = MDPField(mdp, replace(claim, method="kakade" if claim.sigma is None else "sigma"), BALLS)
        for _ in range((8 * bits // CONTINUATION_BITS).bit_length()):
            check_deadline("refining the regularised optimum")
            velocity = field.compute_velocity(theta)
            theta = [(x + v / claim.regularize).mid() for x, v in zip(theta, velocity, strict=True)]
        policy = field.compute_policy(theta)
        eta = field.evaluator.compute_frequencies(policy)
        gradient = Potential(claim.sigma, BALLS).compute_gradient(policy, eta)
        terms = zip(compute_regularized_right_hand_side(mdp, claim), gradient, strict=True)
        dual = field.evaluator.compute_values(policy, [c - x for c, x in terms])
    if not all(x.is_finite() for x in dual):
        raise Undecided("the refinement of the regularised optimum failed; try fewer digits")
    return tuple(x.mid().fmpq() for x in dual)


def _minimize_dual_bound(mdp: MDPData, sigma: fmpq, weight: fmpq) -> tuple[list[arb], list[arb]]:
    """Return L26's dual vector and its masses, by Newton's method with Levenberg–Marquardt damping."""
    require_supported_size(mdp, sigma)
    evaluator, columns = Evaluator(mdp, BALLS), Geometry(mdp, sigma).constraints.columns
    constraints = build_matrix(columns, mdp.S).transpose()

    def evaluate_dual(v: Sequence[arb]) -> tuple[arb, list[arb], arb_mat]:
        bound = bound_regularized_reward(evaluator, sigma, weight, evaluator.r, v)
        terms = zip(bound.masses, evaluator.compute_advantages(v), strict=True)
        masses = [x.mid() if advantage > 0 else arb(0) for x, advantage in terms]
        residual = constraints * build_column(masses) - build_column(evaluator.source)
        return bound.upper_bound.mid(), masses, residual.mid()

    v, damping = [arb(min(mdp.r) / (1 - mdp.gamma)).mid()] * mdp.S, arb(1 / weight)
    value, masses, residual = evaluate_dual(v)
    for _ in range(200 + 4 * ctx.prec):
        check_deadline("finding the regularised optimum")
        if max(map(abs, residual.entries())) < arb((1, 16 - ctx.prec // 2)):
            return v, masses
        slopes = [x**sigma / weight if x > 0 else x for x in masses]
        weighted = [{s: b * w for s, b in column.items()} for column, w in zip(columns, slopes, strict=True)]
        hessian = constraints * build_matrix(weighted, mdp.S) + build_identity(mdp.S) * damping
        corrections = hessian.solve(residual, True, algorithm="approx").entries()
        trial = [(x + correction).mid() for x, correction in zip(v, corrections, strict=True)]
        if (evaluation := evaluate_dual(trial))[0] <= value:
            v, (value, masses, residual), damping = trial, evaluation, (damping / 8).mid()
        else:
            damping = (damping * 16).mid()
    raise Undecided("the regularised optimum, from which the gap is measured, was not found")


def _find_dual_and_odds(mdp: MDPData, sigma: fmpq, weight: fmpq, bits: int) -> tuple[Vector, Vector]:
    with use_precision(2 * bits + 64):
        v, masses = _minimize_dual_bound(mdp, sigma, weight)
        return tuple(x.fmpq() for x in v), tuple(x.fmpq() + fmpq(1, 2**bits) for x in masses)


class OptimumSearch:
    """The optimum of `claim`'s objective on the reachable part of `mdp`, found once for each precision."""

    def __init__(self, mdp: MDPData, claim: RunClaim) -> None:
        self.mdp, self.claim = mdp, claim
        self._reachable = reachable = restrict_to_reachable(mdp).mdp
        self.find_dual = cache(lambda bits: _find_dual(reachable, claim, bits))
        self._find_dual_and_odds = cache(_find_dual_and_odds)

    @cached_property
    def values(self) -> Vector:
        """V*, for λ = 0."""
        return solve_mdp(self._reachable).optimum.values

    def build_tail_witness(self, path: Path, bits: int) -> MDPRunWitness:
        """Return a witness with `values` or the `dual` of an interior maximiser."""
        if self.claim.regularize:
            return MDPRunWitness(path=path, dual=self.find_dual(bits))
        return MDPRunWitness(path=path, values=self.values)

    def build_run_witness(self, path: Path, bits: int, crossing: Path | None = None) -> MDPRunWitness:
        """Return a witness for `build_gap_function`, where the maximiser may lie on the boundary."""
        weight, sigma = self.claim.regularize, self.claim.sigma
        if not weight or sigma is None or sigma >= 1:
            return replace(self.build_tail_witness(path, bits), crossing=crossing)
        dual, odds = self._find_dual_and_odds(self._reachable, sigma, weight, bits)
        return MDPRunWitness(path=path, crossing=crossing, dual=dual, odds=odds)

    def compute_gaps(self, digits: int) -> SuboptimalityGaps:
        with use_precision(compute_working_bits(digits)):
            return SuboptimalityGaps(self.mdp, self.claim, self.values)

    def compute_dual_bits(self, digits: int) -> int:
        """Return the precision of the dual vector for a maximiser with `digits`."""
        magnitude = max(map(abs, self.mdp.r)) / (self.claim.regularize * (1 - self.mdp.gamma) ** 2)
        return compute_working_bits(digits) + 64 * (magnitude.floor().bit_length() // 32)

    def enclose_maximizer(self, digits: int) -> RegularizedOptimum:
        with use_precision(bits := self.compute_dual_bits(digits)):
            try:
                return RegularizedOptimum(self.mdp, self.claim, self.find_dual(bits))
            except Rejected:
                if self.claim.sigma is None or self.claim.sigma >= 1:
                    raise
                raise Undecided("for σ < 1 the optimum may have a probability of 0; try a larger λ") from None
