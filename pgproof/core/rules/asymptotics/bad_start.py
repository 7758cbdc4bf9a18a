"""One start that is trapped at once refutes convergence from every start."""

from dataclasses import replace

from flint import arb, fmpq

from pgproof.core.conclusions.bad_starts import BadStart
from pgproof.core.conclusions.limit_behaviors import SingleRowLimit, UnattainableOptimum
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import FeatureVector, Witness
from pgproof.core.lemmas.feature_geometry import require_every_start
from pgproof.core.lemmas.margin_trap import MarginTrapWitness, verify_margin_trap
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.numerics.logarithms import LogSum
from pgproof.core.rules.asymptotics.cone import FaceConeWitness, verify_cone
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.tails import Tail, TrappedTail
from pgproof.core.rules.asymptotics.verdicts import replace_step, require_positive_gap
from pgproof.core.rules.asymptotics.zero_gradient import verify_stationary_start


class StartWitness(Witness):
    """A start at which the gradient is 0. `step` applies if the claim has no step size."""

    start: FeatureVector
    step: fmpq | None = None
    trap: MarginTrapWitness | None = None


class ConeStartWitness(StartWitness, FaceConeWitness):
    """A start inside a cone."""


@define_rule("bad-start", families={"bandit"}, methods={"pg"})
def check_bad_start(
    bandit: BanditData, claim: ConvergesClaim, witness: ConeStartWitness | StartWitness
) -> BadStart:
    require_every_start(claim)
    run = claim if claim.step else replace_step(claim, witness.step)
    run = replace(run, theta=tuple(map(LogSum, witness.start)))
    solved = SolvedProblem(bandit)
    tail: Tail
    if isinstance(witness, ConeStartWitness):
        tail, max_step = verify_cone(solved, run, [arb(x) for x in witness.start], witness), run.step
    else:
        tail, max_step = verify_stationary_start(solved, run), None
    if not isinstance(tail, TrappedTail):
        tail = TrappedTail(tail.lemmas, fmpq(0), UnattainableOptimum(()))
    require_positive_gap(tail.gap_lower_bound)
    margin_trap = None if witness.trap is None else verify_margin_trap(bandit, witness.trap)
    if margin_trap:
        limit = tail.behavior
        is_same_row = isinstance(limit, SingleRowLimit) and margin_trap.action in limit.actions
        require("fate.trap", is_same_row, "==", True, "the start is stuck on the action of the margin trap")
    cite_lemmas(*tail.lemmas)
    return BadStart(witness.start, max_step, tail.behavior, margin_trap)
