"""L30: an explicit time from which the gap of the vanilla gradient lies between two multiples of 1/t."""

from flint import arb, fmpq, fmpz

from pgproof.core.conclusions.iterations import EventualVanillaRate, Tower
from pgproof.core.conclusions.rates import round_up
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.bellman import (
    OptimalPolicyWitness,
    OptimumWitness,
    verify_optimal_policy,
    verify_optimum,
)
from pgproof.core.lemmas.iterations.suboptimality import OptimalFace
from pgproof.core.model.claims import RateClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.model.reachability import compute_distances
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import enclose_min
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.iterations.vanilla import VanillaConstants


def _bound_from_time(
    face: OptimalFace, min_exit_gap: arb, policy: Vector, step: fmpq, other_state_count: int
) -> Tower:
    """Return T of L30, in the lemma's notation. A flow has `step` 0."""
    mdp, h = face.mdp, arb(step)
    horizon, n, depth = (
        arb(1 / (1 - mdp.gamma)),
        max(map(len, mdp.of_state)),
        max(compute_distances(mdp).values()),
    )
    M, u = horizon * (max(mdp.r) - min(mdp.r)), 1 / arb(min(face.field.reachable.restrict(policy)))
    entries = [*face.evaluator.source, *(x for row in face.evaluator.discounted for _, x in row)]
    p = enclose_min(x for x in entries if not x.is_zero())
    alpha = 1 / (100 * (1 / min_exit_gap + h * (other_state_count + 2) * horizon))
    round_count = round_up((2 * M / alpha).log() * horizon).ceil()
    kappa = 1 + 2 * M * (2 * h * M).exp() * horizon / alpha
    X = u.log().max((n + 1) * kappa.log() + (2 * n / p).log())
    J = (
        1
        + (u / p) ** (depth + 1) / min_exit_gap
        + (100 + 2 * mdp.S * horizon * (2 * h * mdp.S * M).exp()) / M
    )
    argument = (n + 1) * X + arb(n + 1).log() * (round_count + 2) + J.log()
    return Tower(max(depth * round_count, fmpz(1)) + 1, round_up(argument))


@define_rule("vanilla-eventual", families={"tabular"}, methods={"pg"})
def check_eventual_vanilla_rate(
    mdp: MDPData, claim: RateClaim, witness: OptimumWitness | OptimalPolicyWitness
) -> EventualVanillaRate:
    field = MDPField(mdp, claim, BALLS)
    optimum = (
        verify_optimum(field.reachable.mdp, witness)
        if isinstance(witness, OptimumWitness)
        else verify_optimal_policy(field.reachable.mdp, witness)
    )
    face = OptimalFace(field, optimum.optimal_pairs)
    constants, min_exit_gap = VanillaConstants(face), enclose_min(arb(optimum.delta[k]) for k in face.exits)
    policy, step = claim.policy or (), claim.step or fmpq(0)
    from_time = _bound_from_time(face, min_exit_gap, policy, step, constants.other_state_count)
    lower_scale = 1 / (4 * (1 + constants.other_state_count / (1 - mdp.gamma) ** 2))
    cite_lemmas("M1", "L11", "L20", "L21", "L28", "L30")
    return EventualVanillaRate(from_time, lower_scale, constants.scale * fmpq(11, 10), constants.limit)
