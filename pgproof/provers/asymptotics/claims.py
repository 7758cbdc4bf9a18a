"""The entry point for claims about the limit of one run with λ = 0. Each prover loads on first use."""

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim, RateClaim, RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.rules.asymptotics.equal_rewards import check_equal_rewards
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem, ValuesWitness
from pgproof.provers.certify import certify_witness
lazy from pgproof.provers.asymptotics.limits import prove_limit
lazy from pgproof.provers.asymptotics.npg import prove_npg
lazy from pgproof.provers.optimum.policy_iteration import solve_mdp


def prove_claim(problem: Problem, claim: RunClaim) -> Theorem:
    values = solve_mdp(problem).optimum.values if problem.gamma else None
    solved = SolvedProblem(problem, ValuesWitness(values=values))
    if isinstance(claim, ConvergesClaim | RateClaim) and not solved.minimum_gap:
        return certify_witness(check_equal_rewards, problem, claim, solved.witness)
    if claim.method == "npg" and isinstance(problem, BanditData) and not problem.reference:
        return prove_npg(problem, claim)
    return prove_limit(solved, claim)
