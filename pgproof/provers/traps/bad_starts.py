"""The search for explicit starts from which PG on a bandit does not converge."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.rule import Rule
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.kernel.witness import Witness
from pgproof.core.lemmas.ascent import compute_max_step
from pgproof.core.lemmas.feature_geometry import combine_feature_differences
from pgproof.core.lemmas.margin_trap import MarginTrapWitness
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import RunClaim
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.asymptotics.bad_start import ConeStartWitness, StartWitness, check_bad_start
from pgproof.core.rules.asymptotics.stationary_point import StationaryPointWitness, check_stationary_point
from pgproof.provers.certify import certify_witness
from pgproof.provers.traps.cones import ConeSearch
from pgproof.provers.traps.domination import round_to_rational
from pgproof.solvers.rounding import round_to_decimal_grid, to_rational

NEWTON_ITERATIONS = 25

type Candidates = Iterator[tuple[Rule[Any], Witness]]


def _generate_along_trap(bandit: BanditData, claim: RunClaim, trap: MarginTrapWitness) -> Candidates:
    """Yield increasing multiples of the trap's direction as starts. All large ones lie in a cone."""
    step = claim.step or fmpq(1)
    direction = combine_feature_differences(bandit, trap.action, dict(trap.weights))
    for optimize_weights in (False, True):
        search = ConeSearch(bandit, step, optimize_weights=optimize_weights)
        for k in range(3, 40):
            start = round_to_decimal_grid((x * 2**k for x in direction), k - 1)
            if cone := search.find_witness([trap.action], [arb(x) for x in start]):
                yield check_bad_start, ConeStartWitness(**vars(cone), start=start, step=step, trap=trap)


def _find_stationary_points(bandit: BanditData) -> list[Vector]:
    """Return the zeros of the gradient that Newton's method finds in floats, by decreasing reward."""
    differences, minimum_reward = bandit.compute_differences(0), min(bandit.r)
    unit = max(abs(x) for row in differences for x in row)
    X = np.array([[-float(x / unit) for x in row] for row in differences])
    r = np.array([float((x - minimum_reward) / bandit.reward_range) for x in bandit.r])
    left, singular_values, right = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    rank = int((singular_values > 1e-10 * singular_values[0]).sum())
    rows = left[:, :rank]
    points = np.vstack([np.zeros(rank), *(scale * rows[:12] for scale in (2, -2, 6))])
    for _ in range(NEWTON_ITERATIONS):
        check_deadline()
        logits = points @ rows.T
        policy = np.exp(logits - logits.max(axis=1, keepdims=True))
        policy /= policy.sum(axis=1, keepdims=True)
        weights, centered = policy * (r - (policy @ r)[:, None]), rows - (policy @ rows)[:, None]
        hessians = (centered * weights[..., None]).transpose(0, 2, 1) @ centered + 1e-18 * np.eye(rank)
        try:
            steps = np.linalg.solve(hessians, (weights @ rows)[..., None])[..., 0]
        except np.linalg.LinAlgError:
            steps = (np.linalg.pinv(hessians) @ (weights @ rows)[..., None])[..., 0]
        lengths = np.linalg.norm(steps, axis=1)
        points -= steps / np.maximum(lengths / 2, 1)[:, None]
    by_reward = {round(float(f), 9): x for f, x, length in zip(policy @ r, points, lengths) if length < 1e-9}
    thetas = (by_reward[f] / singular_values[:rank] @ right[:rank] for f in sorted(by_reward, reverse=True))
    return [tuple(to_rational(float(x)) / unit for x in theta) for theta in thetas]


def _generate_at_finite_points(bandit: BanditData, claim: RunClaim) -> Candidates:
    """Yield an exact zero of the gradient, points near local maxima, and then boxes around any zero."""
    yield check_bad_start, StartWitness(start=(fmpq(0),) * bandit.d, step=fmpq(1))
    step = claim.step or round_to_rational(arb(compute_max_step(bandit)) / 2, 1)
    points, search = _find_stationary_points(bandit), ConeSearch(bandit, step)
    for point in points:
        for digits in (3, 6, 12):
            start = round_to_decimal_grid(point, digits)
            for cone in search.generate_witnesses([arb(x) for x in start]):
                yield check_bad_start, ConeStartWitness(**vars(cone), start=start, step=step)
    for point in points:
        for digits in (8, 11):
            radius = round_to_rational(arb(10) ** -digits / arb(bandit.diameter_squared).sqrt(), 1)
            center = round_to_decimal_grid(point, 16)
            yield check_stationary_point, StationaryPointWitness(point=center, radius=radius)


def find_bad_start(bandit: BanditData, claim: RunClaim, trap: MarginTrapWitness | None) -> Theorem | None:
    """Refute convergence from every start by a start in `trap`, or, without one, by a stationary point."""
    with use_precision(128):
        candidates = (
            _generate_along_trap(bandit, claim, trap) if trap else _generate_at_finite_points(bandit, claim)
        )
        for rule, witness in candidates:
            check_deadline()
            with suppress(Rejected):
                return certify_witness(rule, bandit, claim, witness)
    return None
