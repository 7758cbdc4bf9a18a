"""The rays of a reward level (B31), and the equilibria of the run in logarithmic time along one (B32)."""

from collections import Counter
from itertools import chain, combinations
from math import prod
from typing import NamedTuple

from flint import fmpq, fmpq_mat, fmpq_poly, fmpz

from pgproof.core.kernel.conditions import require
from pgproof.core.lemmas.feature_geometry import combine_features
from pgproof.core.model.bandit import BanditData
from pgproof.core.numerics.deadline import check_deadline, require_time
from pgproof.core.numerics.rationals import Vector, dot
from pgproof.core.numerics.real_roots import has_root_between

MAX_DEGREE = 200
SECONDS_PER_BIT = 2e-9
"""The time of one operation on the relation, which cannot be interrupted, per bit of its coefficients."""


class Ray(NamedTuple):
    """A direction u, and the actions whose slack along it is 0."""

    reward: fmpq
    direction: Vector
    active: tuple[int, ...]


def compute_slacks(bandit: BanditData, reward: fmpq, direction: Vector) -> list[fmpq]:
    """Return m_a on the level `reward` and m_a − 1 elsewhere, for the margins m_a in `direction`."""
    scores = list(zip(bandit.log_linear.compute_logits(direction), bandit.r, strict=True))
    max_score = max(score for score, r in scores if r == reward)
    return [max_score - score - int(r != reward) for score, r in scores]


def build_ray(bandit: BanditData, reward: fmpq, direction: Vector) -> Ray:
    slacks = compute_slacks(bandit, reward, direction)
    return Ray(reward, direction, tuple(a for a, slack in enumerate(slacks) if slack == 0))


def list_rays(bandit: BanditData, reward: fmpq) -> list[Ray]:
    """Return every ray of the level `reward`, sorted by direction, from all independent supports."""
    gram, directions = [[dot(x, y) for y in bandit.X] for x in bandit.X], set[Vector]()
    for support in chain.from_iterable(combinations(range(bandit.K), n) for n in range(2, bandit.d + 2)):
        check_deadline()
        on_level = [int(bandit.r[a] == reward) for a in support]
        if not any(on_level) or all(bandit.r[a] >= reward for a in support):
            continue
        system = fmpq_mat(
            [[*(gram[a][b] for b in support), fmpq(-1)] for a in support]
            + [[fmpq(1)] * len(support) + [fmpq(0)]]
        )
        if not system.det():
            continue
        *weights, offset = system.solve(fmpq_mat(len(support) + 1, 1, [*on_level, 0])).entries()
        if all(weight > 0 if bandit.r[a] >= reward else weight < 0 for a, weight in zip(support, weights)):
            direction = combine_features(bandit, dict(zip(support, weights, strict=True)))
            if all(
                x <= offset + int(r == reward)
                for x, r in zip(bandit.log_linear.compute_logits(direction), bandit.r)
            ):
                directions.add(direction)
    return [build_ray(bandit, reward, direction) for direction in sorted(directions)]


class Equilibria(NamedTuple):
    """The largest sign of min o over the real solutions o of B32's equations, or −1 if there is none.

    `is_saddle` holds if the rows are independent and their solution, if any, is positive.
    """

    sign: int
    is_saddle: bool


def _get_sign(x: fmpq) -> int:
    return (x > 0) - (x < 0)


def _find_largest_sign(odds: list[fmpq_poly], relation: fmpq_poly) -> int:
    """Return the largest sign of the least of the affine `odds` at a root of `relation`, or −1.

    The odds that vary are all positive exactly on (lower, upper), and one is negative outside its closure.
    """
    lower = max((-x[0] / x[1] for x in odds if x[1] > 0), default=None)
    upper = min((-x[0] / x[1] for x in odds if x[1] < 0), default=None)
    if has_root_between(relation, lower, upper):
        return min((_get_sign(x[0]) for x in odds if not x[1]), default=1)
    roots = [z for z in (lower, upper) if z is not None and not relation(z)]
    return max((_get_sign(min(x(z) for x in odds)) for z in roots), default=-1)


def solve_equilibria(bandit: BanditData, ray: Ray) -> Equilibria:
    """Solve Σ c_a o_a y_a = u over the distinct active rows, together with the relation among their odds."""
    level_rows = {bandit.X[a] for a in ray.active if bandit.r[a] == ray.reward}
    require("ray.vertex", len(level_rows), "==", 1, "one row of the level is active")
    origin = min(level_rows)
    counts = Counter((bandit.X[a], bandit.r[a]) for a in ray.active if bandit.r[a] != ray.reward)
    columns = [[x - y for x, y in zip(origin, row, strict=True)] for row, _ in counts]
    coefficients = [count * (ray.reward - reward) for (_, reward), count in counts.items()]
    reduced, rank = fmpq_mat([*columns, list(ray.direction)]).transpose().rref()
    pivot_rows = {next(j for j, x in enumerate(row) if x): row for row in reduced.tolist()[:rank]}
    free = [j for j in range(len(columns)) if j not in pivot_rows]
    if not columns or len(columns) in pivot_rows:
        return Equilibria(-1, not free)
    require("ray.dependencies", len(free), "<=", 1, "the active rows have at most one dependency")
    particular = [pivot_rows[j][-1] if j in pivot_rows else fmpq(0) for j in range(len(columns))]
    if not free:
        sign = min(_get_sign(q / c) for q, c in zip(particular, coefficients, strict=True))
        return Equilibria(sign, sign > 0)
    dependency = [
        -pivot_rows[j][free[0]] if j in pivot_rows else fmpq(j == free[0]) for j in range(len(columns))
    ]
    scale = fmpz(1)
    for entry in dependency:
        scale = scale.lcm(entry.q)
    powers = [int((entry * scale).p) for entry in dependency]
    require("ray.degree", sum(map(abs, powers)), "<=", 2 * MAX_DEGREE, "Σ|n_a| is within the degree limit")
    odds = [fmpq_poly([q, n]) / c for q, n, c in zip(particular, powers, coefficients, strict=True)]
    height = max(x.numer().height_bits() + x.denom().bit_length() for x in odds)
    require_time(SECONDS_PER_BIT * height * (sum(map(abs, powers)) / 2) ** 2, "solving the relation of a ray")
    left, right = (prod(x ** (sign * n) for x, n in zip(odds, powers) if sign * n > 0) for sign in (1, -1))
    relation = fmpq_poly(left - right)
    require("ray.relation", relation.degree(), ">=", 0, "the relation is not an identity")
    return Equilibria(_find_largest_sign(odds, relation), False)
