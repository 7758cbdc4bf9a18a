"""The claim `converges` with no start and no regulariser, on a problem with features."""

from contextlib import suppress
from dataclasses import replace

from pgproof.core.conclusions.convergence import NonConvergence
from pgproof.core.kernel.theorem import Theorem, apply_rule
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.core.rules.every_start.least_squares import check_npg
from pgproof.core.rules.table import RULES
from pgproof.provers.certify import certify_witness
from pgproof.solvers.errors import Undecided
lazy from pgproof.provers.every_start.fisher import prove_fisher_npg
lazy from pgproof.provers.every_start.least_squares import prove_least_squares_npg
lazy from pgproof.provers.every_start.pg import prove_pg
lazy from pgproof.provers.representation.fit import find_fit_witness


def prove_claim(problem: Problem, claim: ConvergesClaim) -> Theorem:
    if claim.method == "pg":
        return prove_pg(problem, claim)
    if claim.method == "kakade":
        return prove_fisher_npg(problem, claim)
    if problem.gamma:
        return prove_least_squares_npg(problem, claim)
    return certify_witness(check_npg, problem, claim, find_fit_witness(problem))


def find_uniform_verdict(problem: Problem, claim: ConvergesClaim) -> Theorem | None:
    """Decide a `claim` about one start if the method converges from all starts or from none, or return None.

    On a plain bandit this covers only `kakade`, since the rules for the other methods take no start.
    """
    if problem.family == "bandit" and claim.method != "kakade":
        return None
    with suppress(Undecided):
        theorem = prove_claim(problem, replace(claim, theta=None))
        if not isinstance(theorem.conclusion, NonConvergence) or theorem.conclusion.failing_starts == "all":
            return apply_rule(RULES[theorem.witness["rule"]](), problem, claim, theorem.witness)
    return None
