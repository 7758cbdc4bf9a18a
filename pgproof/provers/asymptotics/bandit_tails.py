"""The tests of B6 and B24 at an unverified point of PG on a bandit."""

from collections.abc import Iterator, Sequence
from itertools import islice

from flint import arb

from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim, RateClaim, RunClaim
from pgproof.core.rules.asymptotics.cone import ConeWitness, check_cone, verify_cone
from pgproof.core.rules.asymptotics.monotone_ascent import (
    MonotoneAscentWitness,
    check_monotone_ascent,
    verify_monotone_ascent,
)
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.provers.asymptotics.capture import GradientTailSearch
from pgproof.provers.asymptotics.tail_search import TailCandidate
from pgproof.provers.every_start.escape import LevelWitness, generate_level_witnesses
from pgproof.provers.traps.cones import ConeSearch


class BanditTailSearch(GradientTailSearch):
    def __init__(self, solved: SolvedProblem[BanditData], claim: RunClaim) -> None:
        super().__init__(solved, claim)
        self.bandit = bandit = solved.problem
        self._cones = ConeSearch(bandit, claim.step)
        is_ascent = not claim.step or claim.step * bandit.reward_range * bandit.diameter_squared < 16
        self._pending_levels = generate_level_witnesses(bandit) if is_ascent else iter(())
        self._levels: list[LevelWitness] = []

    def _find_ascent_witness(self, gap: arb) -> MonotoneAscentWitness | None:
        """Return the data of B5 for the levels that the reward may not have passed, if they exist."""
        count = sum(not gap < self.solved.slacks[i] for i, *_ in self.bandit.levels[:-1])
        self._levels += islice(self._pending_levels, max(count - len(self._levels), 0))
        if not 0 < count <= len(self._levels):
            return None
        separators = [level.separator for level in self._levels[:count]]
        plateaus = [plateau for level in self._levels[:count] for plateau in level.plateaus]
        return MonotoneAscentWitness(path=(), levels=count, separators=separators, plateaus=plateaus)

    def generate_candidates(self, theta: Sequence[arb]) -> Iterator[TailCandidate]:
        gap = self.solved.compute_gap(self.claim, theta)
        needs_limit_arm = isinstance(self.claim, RateClaim) and not self.solved.single_optimal_arm
        if not (self.is_near_optimum(gap) and self.direction) or needs_limit_arm:
            self._cones.needs_more_precision = False
            for cone in self._cones.generate_witnesses(theta):
                yield from self.try_lemma(check_cone, verify_cone, theta, ConeWitness(**vars(cone), path=()))
            self.needs_more_precision = self._cones.needs_more_precision
        if self.is_near_optimum(gap):
            yield from self.try_capture(theta) if self.direction else self.try_deep_capture(theta)
        if isinstance(self.claim, ConvergesClaim) and (ascent_witness := self._find_ascent_witness(gap)):
            yield from self.try_lemma(check_monotone_ascent, verify_monotone_ascent, theta, ascent_witness)
