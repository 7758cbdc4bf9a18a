"""B8: a start at which the velocity is exactly 0."""

from flint import fmpq

from pgproof.core.conclusions.limit_behaviors import ConstantRun, enclose_policy
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import Interval, round_outward
from pgproof.core.kernel.rule import Conclusion, define_rule
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.logarithms import LogSum
from pgproof.core.numerics.rationals import dot
from pgproof.core.numerics.sparse import EXACT
from pgproof.core.rules.asymptotics.monomial_field import MonomialField
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem, ValuesWitness
from pgproof.core.rules.asymptotics.start_logits import compute_start_logits
from pgproof.core.rules.asymptotics.tails import TrappedTail
from pgproof.core.rules.asymptotics.verdicts import FEATURE_FAMILIES, TailClaim, conclude_limit

MAX_ODDS_BITS = 10_000


def _compute_rational_exponential(logit: LogSum) -> fmpq | None:
    """Return exp(`logit`) if `logit` is a short sum of integer multiples of logarithms."""
    bits = sum(abs(weight) * base.height_bits() for weight, base in logit.logs)
    if logit.rational != 0 or any(weight.q != 1 for weight, _ in logit.logs) or bits > MAX_ODDS_BITS:
        return None
    odds = fmpq(1)
    for weight, base in logit.logs:
        check_deadline()
        odds *= base ** int(weight.p)
    return odds


def verify_stationary_start(solved: SolvedProblem, claim: RunClaim) -> TrappedTail:
    """Check that the start's policy is rational, and that the velocity there is 0. F⁺g is 0 if g is."""
    problem = solved.problem
    exponentials = [_compute_rational_exponential(z) for z in compute_start_logits(problem, claim)]
    require("rest.rational", exponentials.count(None), "==", 0, "the start's probabilities are rational")
    references = problem.reference or (fmpq(1),) * len(problem.r)
    weights = [(x or 1) * reference for x, reference in zip(exponentials, references, strict=True)]
    method = "npg" if claim.method == "npg" else "pg"
    field = MonomialField(problem, method, [block.start for block in problem.of_state])
    point = field.evaluate_policy({(k, a): weights[k] / weights[a] for k, a in field.monomials}, EXACT)
    speed = max(map(abs, field.compute_velocity(point)))
    require("rest.gradient", speed, "==", 0, "the velocity is 0 at the start")
    gap = dot(Evaluator(problem, EXACT).compute_frequencies(point.policy), solved.slacks)
    totals = [sum(weights[k] for k in block) for block in problem.of_state]
    policy = enclose_policy(x / totals[s] for x, s in zip(weights, field.state_of, strict=True))
    theta = [round_outward(x.to_ball(), claim.digits + 2) for x in claim.theta or ()]
    reward = solved.optimum.reward - gap
    return TrappedTail(("B8",), gap, ConstantRun(policy, gap, theta, Interval(reward, reward)))


@define_rule("at-rest", families=FEATURE_FAMILIES, methods={"pg", "npg", "kakade"})
def check_stationary_start(problem: Problem, claim: TailClaim, witness: ValuesWitness) -> Conclusion:
    solved = SolvedProblem(problem, witness)
    return conclude_limit(solved, claim, verify_stationary_start(solved, claim))
