"""B32: at an equilibrium in logarithmic time, at least one run stays on a plateau."""

from pgproof.core.conclusions.plateaus import RayTrap
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import FeatureVector, PairIndex, Witness
from pgproof.core.lemmas.feature_geometry import require_every_start
from pgproof.core.lemmas.policies import average_copies
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.rules.plateaus.rays import build_ray, compute_slacks, solve_equilibria


class RayTrapWitness(Witness):
    action: PairIndex
    direction: FeatureVector


@define_rule("ray-trap", families={"bandit"}, methods={"pg"})
def check_ray_trap(problem: BanditData, claim: ConvergesClaim, witness: RayTrapWitness) -> RayTrap:
    cite_lemmas("B32")
    require_every_start(claim)
    bandit = average_copies(problem)
    reward = bandit.r[witness.action]
    require(
        "ray.suboptimal", reward, "<", max(problem.r), "the mean reward of the action's row is not optimal"
    )
    slacks = compute_slacks(bandit, reward, witness.direction)
    require("ray.action", slacks[witness.action], "==", 0, "the action has the margin 0")
    require("ray.margins", min(slacks), ">=", 0, "each action off the level has a margin of at least 1")
    sign, _ = solve_equilibria(bandit, build_ray(bandit, reward, witness.direction))
    require("ray.equilibrium", sign, ">", 0, "some solution has positive odds")
    return RayTrap(witness.action, witness.direction)
