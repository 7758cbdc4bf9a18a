"""The search for B30's tree. The stationary weights k form a cone, tracked by its edges in floats."""

from collections.abc import Iterator
from itertools import count
from math import log
from typing import NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from pgproof.core.model.bandit import BanditData
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.plateaus.separation import (
    Case,
    Conflict,
    Node,
    RatioBound,
    RatioSplit,
    RewardSplit,
    Separator,
)
from pgproof.solvers.linear import solve_inequalities
from pgproof.solvers.linear_floats import Array, compute_multipliers
from pgproof.solvers.rounding import round_to_decimal_grid, to_primitive_vector

MAX_CASES = 400
MAX_DEPTH = 30
MAX_EDGES = 300
MIN_RATIO = 1e-6
TOLERANCE = 1e-10


class SeparationNotFound(Exception):
    """The tree exceeds its limits, as it must if a stationary point has its reward in the interval."""


class Cone(NamedTuple):
    """The edges of a pointed cone, each of sum 1, with the inequalities that are tight on each."""

    edges: Array
    tight: NDArray[np.bool_]

    def intersect(self, normal: Array, *, is_equality: bool = False) -> Cone:
        """Return the part with normal·k ≥ 0, or with equality, by one step of double description."""
        products = self.edges @ normal
        products[abs(products) < TOLERANCE * (self.edges @ abs(normal))] = 0
        i, j = np.nonzero((products[:, None] > 0) & (products < 0))
        if len(i) > 10 * MAX_EDGES:
            raise SeparationNotFound
        common = self.tight[i] & self.tight[j]
        is_adjacent = (common.astype(float) @ ~self.tight.T == 0).sum(1) == 2
        i, j, is_retained = i[is_adjacent], j[is_adjacent], products == 0 if is_equality else products >= 0
        edges = np.vstack(
            [self.edges[is_retained], products[i, None] * self.edges[j] - products[j, None] * self.edges[i]]
        )
        if len(edges) > MAX_EDGES:
            raise SeparationNotFound
        is_on_boundary = np.r_[products[is_retained] == 0, np.ones(len(i), bool)]
        tight = np.column_stack([np.vstack([self.tight[is_retained], common[is_adjacent]]), is_on_boundary])
        return Cone(edges / edges.sum(1, keepdims=True), tight)

    def apply_bound(self, bound: RatioBound) -> Cone:
        normal = np.zeros(self.edges.shape[1])
        normal[[bound.a, bound.b]] = -1, float(bound.ratio)
        return self.intersect(normal)


def _round_ratio(ratio: float) -> fmpq:
    return round_to_decimal_grid([ratio], 4)[0]


def _is_feasible_in_floats(A: Array, b: Array) -> bool:
    """Return whether floats find an x with Ax ≥ b."""
    multipliers = compute_multipliers(A, b)
    with np.errstate(all="ignore"):
        return multipliers is not None and bool((A @ (multipliers @ A) >= b - 1e-5).all())


class SeparationSearch:
    """The search between the reward level `rank` and the next."""

    def __init__(self, bandit: BanditData, rank: int) -> None:
        self.bandit, self._case_numbers = bandit, count()
        self.root = Case(bandit.r[bandit.levels[rank + 1][0]], bandit.r[bandit.levels[rank][0]])
        signs = [1 if r >= self.root.upper else -1 for r in bandit.r]
        self._signed_rows = [[sign * x for x in (*row, fmpq(-1))] for row, sign in zip(bandit.X, signs)]

    def find_tree(self) -> list[Node]:
        """Return the nodes in preorder, or raise SeparationNotFound."""
        if separator := self._find_separator(self.root):
            return [separator]
        cone = Cone(np.eye(self.bandit.K), ~np.eye(self.bandit.K, dtype=bool))
        for column in np.array(self._signed_rows, float).T:
            cone = cone.intersect(column, is_equality=True)
        nodes = list(self._generate_nodes(self.root, cone, 0))
        return [self._close_empty_case(node) if isinstance(node, Case) else node for node in nodes]

    def _find_separator(self, case: Case) -> Separator | None:
        d, bound_count = self.bandit.d, len(case.bounds)
        rows = [
            row + [fmpq(k == a) - ratio * (k == b) for a, b, ratio in case.bounds]
            for k, row in enumerate(self._signed_rows)
        ]
        rows += [[fmpq(j == d + 1 + n) for j in range(d + 1 + bound_count)] for n in range(bound_count)]
        point = solve_inequalities(rows, [1] * self.bandit.K + [0] * bound_count).point
        if point is None:
            return None
        point = to_primitive_vector(point)
        return Separator(w=point[:d], offset=point[d], multipliers=point[d + 1 :])

    def _close_empty_case(self, case: Case) -> Separator:
        if separator := self._find_separator(case):
            return separator
        raise SeparationNotFound

    def _find_conflict(self, case: Case, bounds: list[RatioBound]) -> dict[RatioBound, fmpq]:
        """Return multipliers of `bounds` that no θ can meet together in `case`, or an empty mapping."""
        odds = {bound: x for bound in bounds if (x := case.bound_odds(self.bandit, bound))}
        rows = [[y - x for x, y in zip(self.bandit.X[a], self.bandit.X[b])] for a, b, _ in odds]
        limits = [-log(float(x)) - 1e-3 for x in odds.values()]
        if not rows or _is_feasible_in_floats(np.array(rows, float), np.array(limits)):
            return {}
        point, weights = solve_inequalities(rows, round_to_decimal_grid(limits, 7))
        return {} if point else {bound: weights[k] for k, bound in enumerate(odds) if k in weights}

    def _generate_nodes(self, case: Case, cone: Cone, depth: int) -> Iterator[Node | Case]:
        """An empty case stands for its separator, whose exact program waits until the tree is complete."""
        check_deadline()
        if depth > MAX_DEPTH or next(self._case_numbers) > MAX_CASES:
            raise SeparationNotFound
        if not len(cone.edges):
            yield case
            return
        bounds = list(case.bounds) + [
            RatioBound(a, int(b), _round_ratio(1.01 * ratio + MIN_RATIO))
            for b in np.flatnonzero(cone.edges.min(0) > 0)
            for a, ratio in enumerate((cone.edges / cone.edges[:, [b]]).max(0))
            if a != b
        ]
        middle = (case.lower + case.upper) / 2
        if multipliers := self._find_conflict(case, bounds):
            # Each new bound holds on the whole cone, so the opposite case is empty.
            for a, b, ratio in (bound for bound in multipliers if bound not in case.bounds):
                yield (split := RatioSplit(ratio=1 / ratio, actions=(b, a)))
                opposite, case = case.split(split)
                yield opposite
            yield Conflict(multipliers=tuple(multipliers.pop(bound, fmpq(0)) for bound in case.bounds))
        elif len(cone.edges) == 1 or self._find_conflict(Case(middle, middle), bounds):
            yield (reward_split := RewardSplit(reward=middle))
            for part in case.split(reward_split):
                yield from self._generate_nodes(part, cone, depth + 1)
        else:
            yield (split := _bisect_cone(cone))
            for part in case.split(split):
                yield from self._generate_nodes(part, cone.apply_bound(part.bounds[-1]), depth + 1)


def _bisect_cone(cone: Cone) -> RatioSplit:
    """Return a split between the two edges that differ most, with each coordinate scaled by its maximum."""
    scales = cone.edges.max(0) + TOLERANCE
    points = cone.edges / scales
    points /= points.sum(1, keepdims=True)
    distances = abs(points[:, None] - points).sum(2)
    first, second = points[list(np.unravel_index(distances.argmax(), distances.shape))]
    a, b, center = int((first - second).argmax()), int((first - second).argmin()), (first + second) * scales
    if a == b:
        raise SeparationNotFound
    return RatioSplit(ratio=_round_ratio(center[a] / center[b]), actions=(a, b))
