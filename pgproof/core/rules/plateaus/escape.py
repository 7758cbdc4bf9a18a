"""B31, B33 and F18: PG leaves a plateau if no run, or only a null set, stays on each of its rays."""

from collections.abc import Sequence
from typing import Literal

from pgproof.core.conclusions.plateaus import RayEscape
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import Witness, get_required, validate_length
from pgproof.core.lemmas.ascent import compute_max_step, require_ascent
from pgproof.core.lemmas.escape import PlateauWitness, verify_plateau
from pgproof.core.lemmas.feature_geometry import require_every_start
from pgproof.core.lemmas.policies import average_copies
from pgproof.core.lemmas.ranking import rank_actions
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.plateaus.quadratic import QuadraticWitness, verify_quadratic_separation
from pgproof.core.rules.plateaus.rays import Ray, list_rays, solve_equilibria
from pgproof.core.rules.plateaus.separation import Node, verify_separation


class RayWitness(Witness):
    reason: Literal["escape", "no equilibrium", "saddle"]
    plateaus: Sequence[PlateauWitness] | None = None
    """For `escape`: B5's data on the bandit of the ray's active actions."""


class LevelWitness(Witness):
    quadratic: QuadraticWitness | None = None
    """If it is present, no other key is read."""
    separation: Sequence[Node] = ()
    plateaus: Sequence[PlateauWitness] | None = None
    rays: Sequence[RayWitness] | None = None
    """Read only if `plateaus` is absent."""


class RayEscapeWitness(Witness):
    levels: Sequence[LevelWitness]


def _verify_plateaus(bandit: BanditData, level: Sequence[int], witnesses: Sequence[PlateauWitness]) -> None:
    ranking = rank_actions(bandit)
    for action, witness in zip(level, validate_length(witnesses, len(level), "plateaus"), strict=True):
        check_deadline()
        max_index = max(witness.weights, default=0)
        require("ray.weights", max_index, "<", bandit.K, "each weight is that of an active action")
        if verify_plateau(bandit, ranking.list_deviations((action,)), witness):
            cite_lemmas("B13")


def verify_ray(bandit: BanditData, ray: Ray, witness: RayWitness) -> None:
    """Verify that no run stays on `ray` or, if its reason is `saddle`, that only a null set does."""
    if witness.reason != "no equilibrium":
        best_reward = max(bandit.r[a] for a in ray.active)
        require("ray.better", best_reward, ">", ray.reward, "a better action is active")
    if witness.reason == "escape":
        active = BanditData(*zip(*((bandit.X[a], bandit.r[a]) for a in ray.active), strict=True))
        level = [a for a in range(active.K) if active.r[a] == ray.reward]
        _verify_plateaus(active, level, get_required(witness.plateaus, "plateaus"))
        return
    sign, is_saddle = solve_equilibria(bandit, ray)
    if witness.reason == "saddle":
        cite_lemmas("B33")
        require("ray.saddle", is_saddle, "==", True, "the active rows are independent, with positive odds")
    else:
        require("ray.empty", sign, "<", 0, "each solution has a negative entry")


@define_rule("ray-escape", families={"bandit"}, methods={"pg"}, modifiers={"almost_all"})
def check_ray_escape(problem: BanditData, claim: ConvergesClaim, witness: RayEscapeWitness) -> RayEscape:
    cite_lemmas("B1", "B5", "B30", "B31")
    require_every_start(claim)
    bandit, has_null_set = average_copies(problem), False
    is_attained = min(bandit.r) < max(bandit.r) == max(problem.r)
    require("ray.optimum", is_attained, "==", True, "some row, but not each, has only optimal actions")
    for rank, data in enumerate(validate_length(witness.levels, len(bandit.levels) - 1, "levels")):
        if data.quadratic is not None:
            verify_quadratic_separation(bandit, bandit.r[bandit.levels[rank][0]], data.quadratic)
            has_null_set = True
            continue
        verify_separation(bandit, rank, data.separation)
        if rank and data.plateaus is not None:
            _verify_plateaus(bandit, bandit.levels[rank], data.plateaus)
        elif rank:
            rays = list_rays(bandit, bandit.r[bandit.levels[rank][0]])
            ray_witnesses = validate_length(get_required(data.rays, "rays"), len(rays), "rays")
            for ray, ray_witness in zip(rays, ray_witnesses, strict=True):
                verify_ray(bandit, ray, ray_witness)
                has_null_set |= ray_witness.reason == "saddle"
    require(
        "ray.null-set", has_null_set, "<=", claim.almost_all, "a null set is excepted only if the claim does"
    )
    require_ascent(problem, claim)
    return RayEscape(compute_max_step(problem), has_null_set)
