"""Convergence of PG from every start or almost every start, with no regulariser: each search in turn."""

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.provers.every_start import claims as every_start
from pgproof.solvers.errors import Undecided
lazy from pgproof.provers import one_dimension
lazy from pgproof.provers.plateaus import claims as plateaus


def prove_claim(problem: Problem, claim: ConvergesClaim) -> Theorem:
    """Apply the basic lemmas and, if they leave `claim` open, the costlier ones. Keep the first diagnosis."""
    try:
        return every_start.prove_claim(problem, claim)
    except (Undecided, Rejected) as error:
        if isinstance(error, Undecided) and error.is_timeout:
            raise
        theorem = one_dimension.find_theorem(problem, claim)
        if not theorem and isinstance(problem, BanditData) and problem.family == "bandit":
            theorem = plateaus.find_theorem(problem, claim)
        if theorem:
            return theorem
        raise
