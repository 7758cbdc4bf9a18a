"""The tests of B2 and B25 at an unverified point of PG, and the witness of its rate."""

from collections.abc import Sequence
from functools import cached_property

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.model.claims import ReachesClaim
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.asymptotics.capture import (
    CaptureWitness,
    check_capture,
    check_deep_capture,
    verify_capture,
    verify_deep_capture,
)
from pgproof.core.rules.asymptotics.power_rate import bound_rate_scales, verify_sharp_constant
from pgproof.core.rules.asymptotics.tails import GradientDominatedTail
from pgproof.core.rules.asymptotics.verdicts import TailWitness
from pgproof.provers.asymptotics.tail_search import TailCandidate, TailSearch
from pgproof.provers.feature_differences import FeatureDifferences
from pgproof.solvers.linear import FeasibilityResult, solve_minimum_norm

MAX_SCALE_RATIO = fmpq(3, 2)
"""A rate is stated once its two bounds are within this factor,"""
MIN_SLACK_RATIO = 10**4
"""or else once the least slack exceeds the gap by this factor, or its square without a sharp constant."""


class GradientTailSearch(TailSearch):
    """What the searches for PG share."""

    def _solve_margin_problem(self, pairs: Sequence[tuple[int, int]]) -> FeasibilityResult:
        """Return the shortest u with u·(x_i − x_j) ≥ 1 for each (i, j) of `pairs`."""
        return solve_minimum_norm(FeatureDifferences(self.solved.problem, pairs), [1] * len(pairs))

    @cached_property
    def direction(self) -> Vector | None:
        """The direction that separates each state's optimal rows with the largest margin, if there is one."""
        solved = self.solved
        optimal_pairs, pairs = solved.optimum.optimal_pairs, solved.problem.pairs
        comparisons = [(i, j) for j in solved.first_errors for i in optimal_pairs[pairs[j][0]]]
        return self._solve_margin_problem(comparisons).point

    def is_near_optimum(self, gap: arb) -> bool:
        return gap < self.solved.minimum_gap and not isinstance(self.claim, ReachesClaim)

    def try_capture(self, theta: Sequence[arb]) -> list[TailCandidate]:
        if not self.direction:
            return []
        witness = CaptureWitness(path=(), direction=self.direction)
        return self.try_lemma(check_capture, verify_capture, theta, witness)

    def try_deep_capture(self, theta: Sequence[arb]) -> list[TailCandidate]:
        return self.try_lemma(check_deep_capture, verify_deep_capture, theta, TailWitness(path=()))

    def _find_sharp_weights(self, arm: Sequence[int]) -> dict[int, fmpq] | None:
        """Return the weights of B21, if those of the single deviations from `arm` meet its hypotheses."""
        solved = self.solved
        comparisons = [(arm[solved.problem.pairs[j][0]], j) for j in solved.first_errors]
        weights = self._solve_margin_problem(comparisons).weights
        weights = dict(sorted((solved.first_errors[k], q) for k, q in weights.items()))
        try:
            verify_sharp_constant(solved, arm, weights)
        except Rejected:
            return None
        return weights

    def complete_rate(self, theta: Sequence[arb], candidate: TailCandidate) -> TailCandidate | None:
        if not isinstance(tail := candidate.tail, GradientDominatedTail):
            return None
        try:
            lower, upper = bound_rate_scales(self.solved, self.claim, theta, tail)
        except Rejected:
            return None
        slack_ratio = min(filter(None, self.solved.slacks)) / self.solved.compute_gap(self.claim, theta)
        if tail.limit_arm is None:
            return candidate if slack_ratio > MIN_SLACK_RATIO**2 else None
        if not (slack_ratio > MIN_SLACK_RATIO * self.solved.problem.S**2 or upper < MAX_SCALE_RATIO * lower):
            return None
        return candidate.replace_witness(nearest=self._find_sharp_weights(tail.limit_arm))
