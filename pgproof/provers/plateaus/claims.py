"""Convergence of PG from every start, or almost every start, where the basic lemmas leave it undecided."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import takewhile
from math import comb

from flint import fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import DEFAULT_BITS, Theorem
from pgproof.core.lemmas.escape import PlateauWitness
from pgproof.core.lemmas.policies import average_copies
from pgproof.core.lemmas.ranking import rank_actions
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.numerics.balls import use_precision
from pgproof.core.rules.plateaus.escape import (
    LevelWitness,
    RayEscapeWitness,
    RayWitness,
    check_ray_escape,
    verify_ray,
)
from pgproof.core.rules.plateaus.rays import Ray, list_rays
from pgproof.core.rules.plateaus.trap import RayTrapWitness, check_ray_trap
from pgproof.provers.certify import certify_witness
from pgproof.provers.every_start.pg import certify_for_small_steps
from pgproof.provers.every_start.plateau import Plateau
from pgproof.provers.every_start.separators import SeparatorSearch
lazy from pgproof.provers.float_features import FloatFeatures
lazy from pgproof.provers.plateaus.quadratic import find_quadratic_witness
lazy from pgproof.provers.plateaus.separation import SeparationNotFound, SeparationSearch

MAX_SUPPORTS = 20_000
"""Nothing is tried if listing the rays of a level takes more linear systems than this."""


def _find_plateaus(separators: SeparatorSearch, reward: fmpq) -> list[PlateauWitness] | None:
    """Return B5's data for each action of the level `reward`, or None."""
    ranking, bandit = separators.ranking, separators.ranking.problem
    level = [(a,) for a, r in enumerate(bandit.r) if r == reward]
    get_floats = cache(lambda: FloatFeatures(bandit))
    if (separator := separators.find_policy_separator(level[0])) is None:
        return None
    witnesses = [
        Plateau(bandit, ranking.list_deviations(policy), get_floats).find_escape(separator)
        for policy in level
    ]
    return list(filter(None, witnesses)) if all(witnesses) else None


def _generate_ray_witnesses(bandit: BanditData, ray: Ray, almost_all: bool) -> Iterator[RayWitness]:
    yield RayWitness(reason="no equilibrium")
    active = bandit.restrict_to_pairs(ray.active)
    if min(active.r) < ray.reward < max(active.r) and (
        plateaus := _find_plateaus(SeparatorSearch(rank_actions(active)), ray.reward)
    ):
        yield RayWitness(reason="escape", plateaus=plateaus)
    if almost_all:
        yield RayWitness(reason="saddle")


def _find_ray_witness(bandit: BanditData, ray: Ray, almost_all: bool) -> RayWitness | None:
    for witness in _generate_ray_witnesses(bandit, ray, almost_all):
        with suppress(Rejected), use_precision(DEFAULT_BITS):
            verify_ray(bandit, ray, witness)
            return witness
    return None


def _find_trap(problem: BanditData, claim: ConvergesClaim, rays: Sequence[Ray]) -> Theorem | None:
    bandit = average_copies(problem)
    for ray in rays:
        action = next(a for a in ray.active if bandit.r[a] == ray.reward)
        with suppress(Rejected):
            return certify_witness(
                check_ray_trap, problem, claim, RayTrapWitness(action=action, direction=ray.direction)
            )
    return None


def _complete_level(
    bandit: BanditData, rank: int, data: LevelWitness | None, almost_all: bool
) -> LevelWitness | None:
    """Add B30's tree to the plateau `data` of a level. Failing that, F18 covers almost every start."""
    if data:
        with suppress(SeparationNotFound):
            return replace(data, separation=SeparationSearch(bandit, rank).find_tree())
    if almost_all and (quadratic := find_quadratic_witness(bandit, bandit.r[bandit.levels[rank][0]])):
        return LevelWitness(quadratic=quadratic)
    return None


def find_theorem(problem: BanditData, claim: ConvergesClaim) -> Theorem | None:
    """Return a refutation of `claim` by B32, or a proof for all small steps by B31, B33 and F18, or None."""
    bandit, levels = average_copies(problem), list[LevelWitness | None]([LevelWitness()])
    if sum(comb(bandit.K, n) for n in range(2, bandit.d + 2)) > MAX_SUPPORTS:
        return None
    separators = SeparatorSearch(rank_actions(bandit))
    for level in bandit.levels[1:-1]:
        reward = bandit.r[level[0]]
        if plateaus := _find_plateaus(separators, reward):
            levels.append(LevelWitness(plateaus=plateaus))
            continue
        rays = list_rays(bandit, reward)
        witnesses = [_find_ray_witness(bandit, ray, claim.almost_all) for ray in rays]
        if not all(witnesses) and (refutation := _find_trap(problem, claim, rays)):
            return refutation
        levels.append(LevelWitness(rays=list(filter(None, witnesses))) if all(witnesses) else None)
    if not min(bandit.r) < max(bandit.r) == max(problem.r) or not (all(levels) or claim.almost_all):
        return None
    completed = (_complete_level(bandit, rank, data, claim.almost_all) for rank, data in enumerate(levels))
    witness = RayEscapeWitness(levels=list(filter(None, takewhile(bool, completed))))
    if len(witness.levels) < len(levels):
        return None
    return certify_for_small_steps(check_ray_escape, problem, claim, witness)
