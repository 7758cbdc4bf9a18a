"""One plateau of PG: its hard margin, and the data that prove it a trap (F8) or that PG leaves it (F15)."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from flint import fmpq

from pgproof.core.errors import Rejected
from pgproof.core.lemmas.escape import PlateauWitness, verify_plateau
from pgproof.core.lemmas.margin_trap import MarginTrapWitness, PolicyTrapWitness
from pgproof.core.lemmas.policies import Deviation, Deviations, complete_policy
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import Vector, dot
from pgproof.provers.every_start.ties import generate_equality_witnesses
from pgproof.provers.feature_differences import FeatureDifferences
from pgproof.solvers.linear import FeasibilityResult, solve_minimum_norm
from pgproof.solvers.rounding import round_to_decimal_grid
lazy from pgproof.provers.every_start.escape_floats import (
    estimate_by_projection,
    estimate_by_quadratic_program,
)
lazy from pgproof.provers.float_features import FloatFeatures

MAX_UNROUNDED_BITS = 24


def _round_witness(h: Iterable[fmpq], weights: Mapping[int, fmpq], digits: int) -> PlateauWitness:
    rounded_weights = dict(zip(weights, round_to_decimal_grid(weights.values(), digits)))
    return PlateauWitness(h=round_to_decimal_grid(h, digits), weights=rounded_weights)


class Plateau:
    """The policies near a deterministic one that is not optimal, given by its `deviations`."""

    def __init__(
        self, problem: Problem, deviations: Deviations, get_floats: Callable[[], FloatFeatures]
    ) -> None:
        self.problem, self.deviations, self._get_floats = problem, deviations, get_floats
        self.policy, self.better, self.tied, self.worse, self.neutral = deviations

    def _build_rows(self, pairs: list[Deviation]) -> FeatureDifferences:
        return FeatureDifferences(self.problem, pairs, self._get_floats)

    def compute_margins(self, u: Vector) -> tuple[dict[Deviation, fmpq], fmpq]:
        """Return c·u·y for each deviation, and the common factor c > 0."""
        pairs = self.worse + self.tied + self.better + self.neutral
        margins, scale = self._build_rows(pairs).multiply(u)
        return dict(zip(pairs, margins)), scale

    @cached_property
    def hard_margin_solution(self) -> FeasibilityResult:
        """The shortest u with u·y_j ≥ 1 for all worse j: the direction in which PG lowers their mass."""
        return solve_minimum_norm(self._build_rows(self.worse), [1] * len(self.worse))

    @cached_property
    def _hard_margins(self) -> tuple[dict[Deviation, fmpq], fmpq]:
        """`compute_margins` of the hard margin u, which must exist."""
        return self.compute_margins(self.hard_margin_solution.point or ())

    @cached_property
    def missing_trap_reason(self) -> str | None:
        """Why F8 does not make this plateau a trap, or None if it does."""
        if self.hard_margin_solution.point is None:
            return "unseparated level"
        (margins, scale), X = self._hard_margins, self.problem.X
        if self.better and (min_better := min(margins[k] for k in self.better)) <= scale:
            return "exact tie" if min_better == scale else "mixed plateau"
        has_tie = any(margins[i, a] <= 0 and X[i] != X[a] for i, a in self.tied)
        return "tied rewards" if has_tie or any(2 * margins[e] <= scale for e in self.neutral) else None

    def _get_margin_weights(self) -> dict[Deviation, fmpq]:
        return dict(
            sorted((self.worse[k], weight) for k, weight in self.hard_margin_solution.weights.items())
        )

    def find_trap(self) -> MarginTrapWitness | PolicyTrapWitness | None:
        if self.missing_trap_reason:
            return None
        weights = {j: weight for (_, j), weight in self._get_margin_weights().items()}
        if self.problem.S == 1:
            return MarginTrapWitness(action=self.policy[0], weights=weights)
        return PolicyTrapWitness(policy=complete_policy(self.problem, self.policy), weights=weights)

    def _select_valid(self, candidates: Iterable[PlateauWitness]) -> PlateauWitness | None:
        for candidate in candidates:
            with suppress(Rejected):
                verify_plateau(self.problem, self.deviations, candidate)
                weights = dict(sorted(entry for entry in candidate.weights.items() if entry[1]))
                return PlateauWitness(h=candidate.h, weights=weights)
        return None

    def find_escape_in_floats(self) -> PlateauWitness | None:
        """Return F15's data from floats alone, which on a large problem avoids the exact programs."""
        estimate = estimate_by_projection(self._get_floats(), self.deviations)
        return estimate and self._select_valid(
            _round_witness(estimate.h, estimate.weights, n) for n in (7, 14)
        )

    def find_escape(self, separator: Vector) -> PlateauWitness | None:
        """Return F15's data, if any are found, given a `separator` of the cuts at this policy.

        The candidates are the shortest admissible h, then data with equality, and last the QP's solution.
        """
        h = self._find_shortest_h() or separator
        candidate = PlateauWitness(h=h, weights=self._optimize_weights(h))
        if witness := self._select_valid(self._generate_roundings(candidate, separator)):
            return witness
        if self.missing_trap_reason == "exact tie":
            candidates = generate_equality_witnesses(
                self.problem, self.deviations, self._get_margin_weights()
            )
            if witness := self._select_valid(candidates):
                return witness
        estimate = estimate_by_quadratic_program(self._get_floats(), self.deviations)
        return estimate and self._select_valid(self._generate_roundings(estimate, separator))

    def _find_shortest_h(self) -> Vector | None:
        """Return the shortest h that meets F15's inequalities with β = 1 and, in one state, lo = h·x_i."""
        if len(self.tied) == 1 and (u := self.hard_margin_solution.point):
            margins, scale = self._hard_margins
            if all(margins[k] <= scale for k in self.better):
                return u
        if len(self.policy) == 1:
            lower, upper = self.worse, self.better
            ties = [(a, i) for i, a in self.tied]
        else:
            levels = {i: [a for chosen, a in self.tied if chosen == i] for i in self.policy}
            lower, upper = (
                [(a, e) for i, e in pairs for a in levels[i]] for pairs in (self.worse, self.better)
            )
            ties = []
        rows = self._build_rows(lower + ties + [(k, i) for i, k in upper])
        bounds = [1] * len(lower) + [0] * len(ties) + [-1] * len(upper)
        return solve_minimum_norm(rows, bounds, self.hard_margin_solution.weights).point

    def _optimize_weights(self, h: Vector) -> dict[int, fmpq]:
        """Minimise ‖h + Σνy‖² − 4βΛ: ν holds the multipliers of the projection of h on {u·y ≥ 2β}.

        If that set is empty, some Σνy vanishes, and a multiple of that ν suffices.
        """
        (margins, scale), offsets = self.compute_margins(h), dict.fromkeys(self.policy, fmpq(0))
        for i, a in self.tied:
            offsets[i] = max(offsets[i], margins[i, a])
        beta = min(margins[i, j] - offsets[i] for i, j in self.worse)
        pairs = self.worse + self.tied + self.better
        targets = [beta] * len(self.worse) + [fmpq(0)] * len(self.tied) + [beta] * len(self.better)
        bounds = [(2 * target - margins[e]) / scale for e, target in zip(pairs, targets)]
        rows = self._build_rows(pairs)
        point, weights = solve_minimum_norm(rows, bounds, self.hard_margin_solution.weights)
        factor = 2 * dot(h, h) if point is None else 1
        return {pairs[k][1]: weight * factor for k, weight in weights.items()}

    def _generate_roundings(self, witness: PlateauWitness, separator: Vector) -> Iterator[PlateauWitness]:
        """Yield roundings of `witness`, then itself. A small multiple of `separator` adds slack to h."""
        if any(x.height_bits() > MAX_UNROUNDED_BITS for x in (*witness.h, *witness.weights.values())):
            margins = map(self.compute_margins, (witness.h, separator))
            scales = [max(map(abs, entries.values())) / scale for entries, scale in margins]
            for digits in (2, 4, 7):
                factor = scales[0] / scales[1] / 10**digits
                h = (x + factor * y for x, y in zip(witness.h, separator))
                yield _round_witness(h, witness.weights, 2 * digits)
        yield witness
