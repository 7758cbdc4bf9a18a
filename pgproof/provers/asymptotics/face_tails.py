"""The tests of F14 and F32 at an unverified point of a run on any problem with features."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from flint import arb, fmpq

from pgproof.core.model.claims import RunClaim
from pgproof.core.rules.asymptotics.cone_geometry import ConeGeometryWitness
from pgproof.core.rules.asymptotics.drift import DriftWitness, check_drift, verify_drift
from pgproof.core.rules.asymptotics.face_region import FaceRegion
from pgproof.core.rules.asymptotics.policy_cone import (
    DeviationGroups,
    PolicyConeWitness,
    check_policy_cone,
    verify_policy_cone,
)
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.tails import ExponentialTail
from pgproof.provers.asymptotics.capture import GradientTailSearch
from pgproof.provers.asymptotics.faces import FaceSearch
from pgproof.provers.asymptotics.tail_search import TailCandidate, TailSearch
from pgproof.provers.traps.domination import DominationSearch

MAX_RATE_ERROR = 1e-6
"""The relative error of the leading term at which an exponential rate is stated. On a face, its root."""


class FaceTailSearch(TailSearch):
    min_time_ratio = fmpq(3, 2)

    def __init__(self, solved: SolvedProblem, claim: RunClaim) -> None:
        super().__init__(solved, claim)
        self._faces = FaceSearch(solved.problem, claim)

    @abstractmethod
    def try_region(self, region: FaceRegion, **fields: Any) -> list[TailCandidate]:
        """Return the candidate, if any, for `region`, whose witness has the `fields` of a region."""

    def generate_candidates(self, theta: Sequence[arb]) -> Iterator[TailCandidate]:
        for region in self._faces.generate_regions(theta):
            fields = {"anchors": region.field.anchors, "axes": region.axes, "center": region.center}
            candidates = self.try_region(region, path=(), **fields)
            self.needs_more_precision = self._faces.is_limited_by_precision and not candidates
            yield from candidates


class DriftSearch(FaceTailSearch):
    """For `npg` and `kakade`."""

    def try_region(self, region: FaceRegion, **fields: Any) -> list[TailCandidate]:
        witness = DriftWitness(basis=region.field.basis, **fields)
        return self.try_lemma(check_drift, verify_drift, region.theta, witness)

    def complete_rate(self, theta: Sequence[arb], candidate: TailCandidate) -> TailCandidate | None:
        tail, witness = candidate.tail, candidate.witness
        if not (isinstance(tail, ExponentialTail) and isinstance(witness, DriftWitness) and tail.upper_terms):
            return None
        leading = min(tail.upper_terms, key=lambda term: arb(term.rate).mid())
        tolerance = MAX_RATE_ERROR**0.5 if witness.axes or not tail.is_exact_sum else MAX_RATE_ERROR
        is_accurate = all(x.rad() < tolerance * x.mid() for x in (leading.coefficient, arb(leading.rate)))
        return candidate if is_accurate else None


class PolicyConeSearch(FaceTailSearch, GradientTailSearch):
    """For `pg`. Capture comes first where it determines the limit of the policy too."""

    def __init__(self, solved: SolvedProblem, claim: RunClaim) -> None:
        super().__init__(solved, claim)
        self._dominations: dict[tuple[object, ...], DominationSearch] = {}

    def _find_neutral(self, groups: DeviationGroups) -> list[int]:
        """Return groups whose coefficients vanish in the limit, even when all of them are played."""
        region = groups.region
        if region.dimension:
            return []
        point, state_of = region.evaluate_exactly(), region.field.state_of
        coefficients = region.field.compute_gradient_coefficients(point)
        neutral = [k for k, group in groups.members.items() if not any(coefficients[e] for e, _ in group)]
        if neutral and groups.find_non_neutral(neutral):
            # A tied deviation leads to states that the limit does not visit, so only those stay neutral.
            return [
                k for k in neutral if not any(point.state_weights[state_of[e]] for e, _ in groups.members[k])
            ]
        return neutral

    def _find_geometry(self, groups: DeviationGroups, neutral: list[int]) -> ConeGeometryWitness | None:
        region, factors = groups.region, groups.start_factors
        if not factors:
            return ConeGeometryWitness(held=())
        coefficients = groups.enclose_coefficients(region.start_coordinates, region.start_factors)
        if not (worse := tuple(k for k, x in coefficients.items() if x > 0 and k not in neutral)):
            return None
        if (key := (*groups.rows.items(), worse, *neutral)) not in self._dominations:
            self._dominations[key] = DominationSearch(groups.rows, worse, neutral)
        row_weights = {k: factors[k] * x for k, x in coefficients.items()}
        total_weight = sum((row_weights[j] for j in worse), arb(0))
        # The coefficient of a neutral group is of the order of `total_weight`.
        return self._dominations[key].find_witness(
            row_weights | {k: 10 * factors[k] * total_weight for k in neutral}
        )

    def try_region(self, region: FaceRegion, **fields: Any) -> list[TailCandidate]:
        groups = DeviationGroups(region)
        neutral = self._find_neutral(groups)
        if not (geometry := self._find_geometry(groups, neutral)):
            return []
        witness = PolicyConeWitness(**vars(geometry), neutral=neutral, **fields)
        return self.try_lemma(check_policy_cone, verify_policy_cone, region.theta, witness)

    def generate_candidates(self, theta: Sequence[arb]) -> Iterator[TailCandidate]:
        is_near_optimum = self.is_near_optimum(self.solved.compute_gap(self.claim, theta))
        if is_near_optimum and self.solved.single_optimal_arm:
            yield from self.try_capture(theta)
        yield from super().generate_candidates(theta)
        if is_near_optimum and not self.solved.single_optimal_arm:
            yield from self.try_capture(theta) or self.try_deep_capture(theta)
