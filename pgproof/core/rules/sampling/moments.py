"""S3: the mean and the covariance of the REINFORCE estimator, and the baseline of least variance."""

from collections.abc import Sequence

from flint import arb, arb_mat

from pgproof.core.conclusions.sampling import GradientMoments
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import enclose_absolute
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import Witness
from pgproof.core.model.claims import GradientMomentsClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.arithmetic import BALLS, compute_softmax
from pgproof.core.numerics.deadline import check_deadline


class MomentsWitness(Witness):
    """No data is needed beyond the precision."""


def enclose_scores(problem: Problem, theta: Sequence[arb]) -> tuple[list[arb], list[list[arb]]]:
    """Return the probability μ(s)π(a|s) and the score x_{s,a} − E_π x of each pair.

    Rows are taken relative to the likeliest one of their state, so that no large terms cancel.
    """
    logits = (arb_mat(problem.X) * arb_mat(problem.d, 1, list(theta))).entries()
    if problem.reference:
        logits = [logit + arb(weight).log() for logit, weight in zip(logits, problem.reference, strict=True)]
    probabilities: list[arb] = []
    scores: list[list[arb]] = []
    for block, mass in zip(problem.of_state, problem.mu, strict=True):
        check_deadline()
        policy = compute_softmax([logits[k] for k in block], BALLS)
        origin = problem.X[max(block, key=lambda k: logits[k].mid())]
        rows = arb_mat([[x - y for x, y in zip(problem.X[k], origin, strict=True)] for k in block])
        scores += (rows - arb_mat([[1]] * len(block)) * (arb_mat([policy]) * rows)).tolist()
        probabilities += [p * mass for p in policy]
    return probabilities, scores


@define_rule("gradient-moments", families={"bandit", "log-linear"}, methods={"pg"})
def check_moments(problem: Problem, claim: GradientMomentsClaim, witness: MomentsWitness) -> GradientMoments:
    cite_lemmas("S3")
    require("moments.discount", problem.gamma, "==", 0, "the problem is a bandit or a contextual bandit")
    probabilities, scores = enclose_scores(problem, [entry.to_ball() for entry in claim.theta or ()])
    advantages = [r - claim.baseline for r in problem.r]
    score_matrix = arb_mat(scores)
    mean = arb_mat([[p * x for p, x in zip(probabilities, advantages, strict=True)]]) * score_matrix
    weights = [p * (x * x + claim.noise**2) for p, x in zip(probabilities, advantages, strict=True)]
    weighted = arb_mat([[weight * x for x in row] for weight, row in zip(weights, scores, strict=True)])
    covariance = weighted.transpose() * score_matrix - mean.transpose() * mean
    baseline = None
    if any(
        mass and len({problem.X[k] for k in block}) > 1 for block, mass in zip(problem.of_state, problem.mu)
    ):
        norms = [p * sum(x * x for x in row) for p, row in zip(probabilities, scores, strict=True)]
        weighted_reward = sum((norm * r for norm, r in zip(norms, problem.r, strict=True)), arb(0))
        baseline = enclose_absolute(weighted_reward / sum(norms), claim.digits)
    mean_row, *covariance_rows = (
        tuple(enclose_absolute(x, claim.digits) for x in row) for row in mean.tolist() + covariance.tolist()
    )
    return GradientMoments(mean_row, tuple(covariance_rows), baseline)
