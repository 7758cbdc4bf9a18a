"""Checkpoints of a natural run from steps in ball arithmetic, and the choice between those and curves."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, log2

from flint import arb, fmpq

from pgproof.core.lemmas.iterations.steps import require_step
from pgproof.core.lemmas.runs.enclosure import StateEnclosure
from pgproof.core.lemmas.runs.path import MAX_STEPS, Path, RepeatedSteps
from pgproof.core.model.claims import MAX_TIME, RunClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.deadline import check_deadline
from pgproof.provers.iterations.precision import compute_working_bits
from pgproof.provers.runs.checkpoints import Checkpoint, generate_checkpoints
from pgproof.solvers.errors import Undecided
from pgproof.solvers.integrator.batch_fields import MAX_UNKNOWNS

MAX_STEP_OPERATIONS = 3_000_000
"""This many ball operations take a few seconds."""


def exceeds_collocation_size(mdp: MDPData) -> bool:
    return 8 * len(mdp.pairs) > MAX_UNKNOWNS


def prefers_repeated_steps(mdp: MDPData, claim: RunClaim, decay_rate: fmpq) -> bool:
    """Return whether steps cost less than curves, for an error that decays like exp(−decay_rate·t).

    The cost of a curve is about cubic in the number of pairs, and that of a step is linear.
    """
    max_steps = min(max(2_000, 5 * len(mdp.pairs) ** 2), MAX_STEPS)
    return exceeds_collocation_size(mdp) or max_steps * decay_rate * (claim.step or 0) >= 20


def is_within_cost_limit(mdp: MDPData, step_count: fmpq) -> bool:
    """With three or more successors to a pair, elimination is assumed to fill in the policy's matrix."""
    transition_count = sum(map(len, mdp.P))
    solve_cost = mdp.S**3 // 100 if transition_count >= 3 * len(mdp.pairs) else 0
    return step_count * (transition_count + 10 * len(mdp.pairs) + solve_cost) < MAX_STEP_OPERATIONS


def can_reach_digits(mdp: MDPData, claim: RunClaim, decay_rate: fmpq) -> bool:
    """Return whether a natural run gains the claim's digits within the cost limit."""
    if prefers_repeated_steps(mdp, claim, decay_rate):
        return is_within_cost_limit(mdp, 3 * claim.digits / (require_step(claim) * decay_rate))
    return is_within_cost_limit(mdp, fmpq(len(mdp.pairs) ** (3 if claim.sigma is None else 5)))


def generate_every_step(mdp: MDPData, claim: RunClaim, digits: int) -> Iterator[Checkpoint]:
    """Yield each step. The balls' radii are scaled back after each, which counts the bits that it loses."""
    step = require_step(claim)
    max_move = max(map(abs, mdp.r)) * step / (1 - mdp.gamma)
    accurate_bits = compute_working_bits(digits)
    bits = accurate_bits + 64 + max_move.ceil().bit_length()
    with use_precision(bits):
        field, radius = MDPField(mdp, claim, BALLS), arb((1, -accurate_bits))
        theta = [arb(x.mid(), radius) for x in field.enclose_start()]
    lost_bits = 0.0
    for step_count in range(MAX_STEPS + 1):
        state = StateEnclosure(fmpq(step_count), [x.mid() for x in theta], arb(0))
        yield Checkpoint(
            state, [RepeatedSteps(repeat=step_count)] if step_count else [], bits + ceil(lost_bits)
        )
        check_deadline(f"step {step_count:,}")
        with use_precision(bits):
            theta = [x + v * step for x, v in zip(theta, field.compute_velocity(theta), strict=True)]
            if not all(abs(x) < MAX_TIME and x.rad() < 1 for x in theta):
                raise Undecided(f"the logits diverge near step {step_count + 1:,}; try a smaller step")
            growth = max(x.rad() for x in theta) / radius
            theta = [arb(x.mid(), x.rad() / growth) for x in theta]
            lost_bits += float(growth.log_base(2))


def generate_step_checkpoints(mdp: MDPData, claim: RunClaim, digits: int) -> Iterator[Checkpoint]:
    """Yield steps at about geometric times. The end of each of up to two segments loses some bits."""
    previous_count, segment_bits = 0, ceil(log2(len(mdp.pairs)) + 4)
    for step_count, checkpoint in enumerate(generate_every_step(mdp, claim, digits)):
        if not step_count or step_count > previous_count + previous_count // 6:
            previous_count = step_count
            yield replace(checkpoint, bits=checkpoint.bits + segment_bits)


def generate_natural_checkpoints(
    mdp: MDPData, claim: RunClaim, digits: int, decay_rate: fmpq
) -> Iterator[Checkpoint]:
    """Yield checkpoints of natural steps, with about `digits`, by the cheaper of steps and curves."""
    if prefers_repeated_steps(mdp, claim, decay_rate):
        return generate_step_checkpoints(mdp, claim, digits)
    return generate_checkpoints(mdp, claim, digits)


def get_continuation(first: Checkpoint, limit: Checkpoint | None) -> Path | None:
    """Return the segments from `first` to the later checkpoint `limit`, if there is one."""
    if limit is None:
        return None
    if (step_count := limit.state.time - first.state.time) and isinstance(limit.path[-1], RepeatedSteps):
        return [RepeatedSteps(repeat=int(step_count.p))]
    return limit.path[len(first.path) :]


def build_start_checkpoint(claim: RunClaim, digits: int) -> Checkpoint:
    with use_precision(bits := compute_working_bits(digits)):
        theta = [arb(p).log().mid() for p in claim.policy or ()]
    return Checkpoint(StateEnclosure(fmpq(0), theta, arb(0)), (), bits)
