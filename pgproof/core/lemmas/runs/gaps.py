"""The gap R* − R of a run with features and λ = 0, as a function of θ."""

from flint import fmpq

from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import get_required
from pgproof.core.lemmas.runs.claims import GapFunction
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.rationals import Vector
lazy from pgproof.core.lemmas.bellman import OptimumWitness, verify_optimum
lazy from pgproof.core.model.mdp import MDPData
lazy from pgproof.core.model.reachability import restrict_to_reachable


def verify_gap(problem: Problem, values: Vector | None) -> GapFunction:
    """Return the gap to the best of all policies. A positive discount needs V* on the reachable states."""
    if not problem.gamma:
        return lambda field, theta: field.compute_gap(theta)
    assert isinstance(problem, MDPData)
    cite_lemmas("M1")
    reachable = restrict_to_reachable(problem)
    optimum = verify_optimum(reachable.mdp, OptimumWitness(values=get_required(values, "values")))
    slacks = reachable.extend(optimum.delta, [fmpq(0)] * len(problem.r))
    return lambda field, theta: field.compute_gap(theta, slacks)
