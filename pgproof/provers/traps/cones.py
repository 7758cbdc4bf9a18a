"""The search for a cone (B6) around a point of a run on a bandit."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from flint import arb, fmpq, nmod_mat

from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.numerics.balls import bound_norm
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.asymptotics.cone import ConeRegion, FaceConeWitness
from pgproof.core.rules.asymptotics.cone_geometry import ConeGeometryWitness
from pgproof.core.rules.asymptotics.faces import Face, FaceMoments
from pgproof.provers.traps.domination import DominationSearch, round_to_rational
from pgproof.solvers.linear import find_pivot_columns
from pgproof.solvers.rounding import to_primitive_vector
lazy from pgproof.core.model.log_linear_field import LogLinearField
lazy from pgproof.core.numerics.arithmetic import BALLS

PRIME = 2**61 - 1
"""Affine dependence is tested modulo this prime, which is fast and can only miss a face."""


class ConeSearch:
    """Proposes cones on one bandit, and caches the geometry that does not change along a run."""

    def __init__(self, bandit: BanditData, step: fmpq | None, *, optimize_weights: bool = True) -> None:
        self.bandit, self.step, self._optimize_weights = bandit, step, optimize_weights
        self.needs_more_precision = False
        """Set when a radius is large only because the enclosure of θ is wide, as at a stiff maximum."""
        self._faces: dict[tuple[int, frozenset[int]], Face] = {}
        self._dominations: dict[tuple[Face, tuple[int, ...]], DominationSearch] = {}

    @cached_property
    def _field(self) -> LogLinearField:
        return LogLinearField(self.bandit, ConvergesClaim(), BALLS)

    @cached_property
    def _residues(self) -> dict[int, list[int]]:
        """The row (1, x_a) of each arm a, modulo PRIME."""
        X = self.bandit.X
        arms = sorted({row: a for a, row in reversed(list(enumerate(X)))}.values())
        return {a: [int(x.p % PRIME) for x in to_primitive_vector([fmpq(1), *X[a]])] for a in arms}

    def generate_witnesses(self, theta: Sequence[arb]) -> Iterator[FaceConeWitness]:
        """Yield unchecked witnesses, on the faces spanned by actions that are far likelier than the rest."""
        logits = [z.mid() for z in self._field.compute_logits(theta)]
        order = sorted(self._residues, key=logits.__getitem__, reverse=True)
        reduced, rank = nmod_mat([self._residues[a] for a in order], PRIME).transpose().rref()
        basis = [order[k] for k in find_pivot_columns(reduced, rank)]
        prefix_sizes = [next(n for n in range(rank, 0, -1) if reduced[n - 1, k]) for k in range(len(order))]
        for size in range(1, rank + 1):
            check_deadline()
            # Affinely independent rows alone make a tabular softmax, which has no strict maximum.
            if size > 1 and sum(prefix_size <= size for prefix_size in prefix_sizes) == size:
                continue
            if size == rank:
                is_plausible = self._is_near_stationary(theta)
            else:
                is_plausible = logits[basis[size - 1]] - logits[basis[size]] > 1
            if is_plausible and (
                witness := self.find_witness(basis[:size], theta, is_full_rank=size == rank)
            ):
                yield witness

    def _is_near_stationary(self, theta: Sequence[arb]) -> bool:
        """Return whether Newton's step along the gradient moves the logits by less than 1/2."""
        field, point = self._field, self._field.evaluate_policy([x.mid() for x in theta])
        policy, (argmax_action,) = point.policy, point.argmax_pairs
        weights = [p * advantage for p, advantage in zip(policy, point.advantages)]
        gradient = [x.mid() for x in field.combine_by_state(weights, point.argmax_pairs)[0]]
        speeds = [z.mid() for z in field.compute_logits(gradient)]
        mean = sum(p * (z - speeds[argmax_action]) for p, z in zip(policy, speeds)) + speeds[argmax_action]
        curvature = sum(w * (z - mean) * (z - mean) for w, z in zip(weights, speeds))
        return not 2 * sum(x * x for x in gradient) * (max(speeds) - min(speeds)) > -curvature

    def find_witness(
        self, spanning_actions: list[int], theta: Sequence[arb], *, is_full_rank: bool = False
    ) -> FaceConeWitness | None:
        """Return an unchecked witness on the face of `spanning_actions`."""
        key = spanning_actions[0], frozenset(() if is_full_rank else spanning_actions)
        face = self._faces[key] = self._faces.get(key) or Face(self.bandit, spanning_actions)
        odds = face.compute_odds(theta)
        moments = face.compute_moments(odds)
        curvature = self._choose_curvature(moments) if face.dimension else None
        if face.dimension and not curvature:
            return None
        if not (geometry := self._find_geometry(face, odds, moments)):
            return None
        radius = None
        if curvature:
            perturbation = ConeRegion(
                face, theta, arb(0), dict(geometry.held)
            ).bound_tangential_perturbation()
            required_radius = round_to_rational(2 * perturbation / curvature)
            safe_radius = round_to_rational(curvature / self._estimate_third_derivative(face) / 10**4)
            radius = max(required_radius, safe_radius)
            gradient_error = bound_norm(x.rad() for x in moments.gradient)
            self.needs_more_precision |= required_radius > safe_radius and perturbation < 3 * gradient_error
        return FaceConeWitness(**vars(geometry), face=spanning_actions, radius=radius, curvature=curvature)

    def _find_geometry(
        self, face: Face, odds: dict[int, arb], moments: FaceMoments
    ) -> ConeGeometryWitness | None:
        rows, reward = face.off_face_rows, moments.reward
        if not rows:
            return ConeGeometryWitness(held=())
        if not (worse := tuple(a for a in rows if face.r[a] < reward)):
            return None
        neutral = {a for a in rows if not face.dimension and face.r[a] == face.r[face.anchor]}
        if (face, worse) not in self._dominations:
            self._dominations[face, worse] = DominationSearch(rows, worse, neutral)
        row_weights = {a: odds[a] * (reward - face.r[a]) for a in rows}
        total_weight = sum((row_weights[j] for j in worse), arb(0))
        return self._dominations[face, worse].find_witness(
            row_weights | {a: odds[a] * total_weight for a in neutral},
            (self.step or 0) / moments.total_odds,
            optimize=self._optimize_weights,
        )

    def _choose_curvature(self, moments: FaceMoments) -> fmpq | None:
        """Return λ, half the distance from the Hessian's eigenvalues to the ends of (−2/η, 0)."""
        trace = moments.hessian.trace().mid()
        if not trace < 0:
            return None
        scaled = np.array([[float(x / trace) for x in row] for row in moments.hessian.tolist()])
        if not np.isfinite(scaled).all():
            return None
        smallest, largest = (-trace * x for x in np.linalg.eigvalsh(scaled)[[0, -1]])
        slack = smallest.min(2 / self.step - largest) if self.step else smallest
        return round_to_rational(slack / 2) if slack > 0 else None

    def _estimate_third_derivative(self, face: Face) -> arb:
        return self.bandit.reward_range * max(sum(map(abs, p), arb(0)).mid() for p in face.p.values()) ** 3
