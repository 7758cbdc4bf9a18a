"""Exact facts about a run with features from the reference policy. No ball decides these equalities."""

from flint import fmpq, fmpq_mat

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import dot
lazy from pgproof.core.numerics.sparse import EXACT


def _compute_exact_policy(problem: Problem, claim: RunClaim) -> list[fmpq] | None:
    """Return π ∝ ρ if θ is rational at the start, and x·θ is constant within each state."""
    if claim.theta is None or any(x.logs for x in claim.theta):
        return None
    scores = problem.log_linear.compute_logits([x.rational for x in claim.theta])
    if any(scores[k] != scores[block[0]] for block in problem.of_state for k in block):
        return None
    weights = problem.reference or [fmpq(1)] * len(scores)
    totals = [sum(weights[k] for k in block) for block in problem.of_state]
    return [weight / totals[s] for (s, _), weight in zip(problem.pairs, weights, strict=True)]


def compute_exact_initial_gap(problem: Problem, claim: RunClaim) -> fmpq | None:
    """Return the gap at such a start, if the discount and λ are 0."""
    if problem.gamma or claim.regularize or (policy := _compute_exact_policy(problem, claim)) is None:
        return None
    pair_slices = (slice(block.start, block.stop) for block in problem.of_state)
    return dot(
        problem.mu,
        [
            max(problem.r[pair_slice]) - dot(policy[pair_slice], problem.r[pair_slice])
            for pair_slice in pair_slices
        ],
    )


def is_stationary_uniform_start(problem: Problem, claim: RunClaim) -> bool:
    """Return whether the run has such a start, where g and so F⁺g are 0.

    There λ log(π/ρ) is constant within each state, so at discount 0 it has no part in g.
    """
    if claim.method == "npg" or (claim.regularize and problem.gamma):
        return False
    if (policy := _compute_exact_policy(problem, claim)) is None:
        return False
    evaluator = Evaluator(problem, EXACT)
    advantages = evaluator.compute_advantages(evaluator.compute_values(policy))
    weights = [x * y for x, y in zip(evaluator.compute_frequencies(policy), advantages, strict=True)]
    return not any((fmpq_mat([weights]) * fmpq_mat(problem.X)).entries())
