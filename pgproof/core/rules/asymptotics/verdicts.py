"""From a lemma about the tail of a run to a conclusion about the claim."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from flint import arb, fmpq

from pgproof.core.conclusions.limit_behaviors import enclose_policy
from pgproof.core.conclusions.limits import ConvergentRun, TrappedRun
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.kernel.rule import Conclusion
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import PairWeights, get_required
from pgproof.core.lemmas.runs.path import PathWitness
from pgproof.core.model.claims import ConvergesClaim, RateClaim, ReachesClaim, RunClaim
from pgproof.core.model.problem import Family, Problem
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem, ValuesWitness
from pgproof.core.rules.asymptotics.tails import ConvergentTail, ExponentialTail, GradientDominatedTail, Tail
lazy from pgproof.core.lemmas.runs.claims import verify_path_above_threshold
lazy from pgproof.core.lemmas.runs.enclosure import verify_path
lazy from pgproof.core.rules.asymptotics.exponential_rate import verify_exponential_rate
lazy from pgproof.core.rules.asymptotics.power_rate import verify_power_rate

FEATURE_FAMILIES: tuple[Family, ...] = ("bandit", "log-linear")

TailClaim = ConvergesClaim | RateClaim | ReachesClaim
"""The claims that a trapped run refutes."""

type TailLemma[W] = Callable[[SolvedProblem, RunClaim, Sequence[arb], W], Tail]
"""The test of a lemma's hypotheses at an enclosure of θ_T, for the claim's step."""


class TailWitness(ValuesWitness, PathWitness):
    """A path to the time T, from which a lemma applies."""

    step: fmpq | None = None
    """The step size that refutes a claim about every step size."""
    nearest: PairWeights | None = None
    """The weights of B21, for the sharp constant of a rate."""


def require_start(claim: RunClaim) -> None:
    require("fate.start", claim.theta is not None, "==", True, "the claim names a start")


def require_positive_gap(gap_lower_bound: fmpq) -> None:
    require("fate.floor", gap_lower_bound, ">", 0, "the gap stays away from 0")


def replace_step[C: RunClaim](claim: C, step: fmpq | None) -> C:
    """Return `claim` with the witness's `step` as its step size."""
    step = get_required(step, "step")
    require("fate.step", step, ">", 0, "the step size is positive")
    return replace(claim, any_step=False, step=step)


def conclude_limit(solved: SolvedProblem, claim: RunClaim, tail: Tail, time: fmpq = fmpq(0)) -> Conclusion:
    """Conclude from a `tail` that begins at `time`. For `reaches`, the gap must be at least G until then."""
    cite_lemmas(*tail.lemmas)
    if isinstance(tail, ConvergentTail):
        is_settled = isinstance(claim, ConvergesClaim)
        require("fate.kind", is_settled, "==", True, "convergence alone settles the claim")
        optimal_policy = solved.get_optimal_policy()
        return ConvergentRun(
            tail.limit_policy or (enclose_policy(optimal_policy) if optimal_policy else None)
        )
    require_positive_gap(tail.gap_lower_bound)
    if isinstance(claim, ReachesClaim):
        require("fate.level", tail.gap_lower_bound, ">=", claim.gap, "the gap stays at least G")
    return TrappedRun(claim, time, tail.gap_lower_bound, tail.behavior)


def apply_after_path[W: TailWitness](
    problem: Problem, claim: RunClaim, witness: W, lemma: TailLemma[W]
) -> Conclusion:
    """Enclose the run, and apply `lemma` at the end. One step size can refute a claim about all of them.

    Only PG has retimed paths, so an exponential tail begins at an exact time.
    """
    solved = SolvedProblem(problem, witness)
    run = replace_step(claim, witness.step) if claim.any_step else claim
    if isinstance(run, ReachesClaim):
        end = verify_path_above_threshold(
            problem, run, witness.path, solved.evaluate_gap, allow_retiming=True
        )
    else:
        end = verify_path(problem, run, witness.path, allow_retiming=True)
    if end.time > 0:
        cite_lemmas("B9")
    theta, time = end.to_box(), end.time * (run.step or 1)
    tail = lemma(solved, run, theta, witness)
    if claim.any_step:
        verdict = "proved" if isinstance(tail, ConvergentTail) else "refuted"
        require("fate.any", verdict, "==", "refuted", "one step size only refutes a claim about all")
    if isinstance(run, RateClaim) and isinstance(tail, GradientDominatedTail):
        earliest = time - end.time_error * (run.step or 1)
        return verify_power_rate(solved, run, Interval(earliest, time), theta, tail, witness.nearest)
    if isinstance(run, RateClaim) and isinstance(tail, ExponentialTail):
        return verify_exponential_rate(tail, time, run.digits)
    return conclude_limit(solved, run, tail, end.time)
