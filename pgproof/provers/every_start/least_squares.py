"""Whether least-squares NPG converges from every start on an MDP with γ > 0 (F10)."""

from contextlib import suppress

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.natural_velocities import LeastSquaresVelocities, build_value_column
from pgproof.core.lemmas.policies import Policy, average_copies, evaluate_policy
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.core.rules.every_start.elimination import (
    ExactFitWitness,
    check_elimination,
    check_exact_fit,
    check_repelling_optimum,
)
from pgproof.core.rules.every_start.natural_traps import GreedyTrapWitness, check_greedy_trap
from pgproof.provers.certify import certify_witness
from pgproof.provers.every_start.elimination import find_elimination, find_repelling_optimum
from pgproof.provers.every_start.out_of_reach import certify_unattainable_optimum, find_unattainable_optimum
from pgproof.provers.every_start.trap_search import (
    find_greedy_policy,
    generate_initial_policies,
    search_locally,
)
from pgproof.provers.every_start.undecided import UndecidedCause


def _search_trap(
    problem: Problem, claim: ConvergesClaim, velocities: LeastSquaresVelocities
) -> Theorem | None:
    """Run policy iteration on the fit of Q. A trap is a suboptimal fixed point."""
    averaged = average_copies(problem)

    def evaluate_candidate(policy: Policy) -> tuple[Theorem | None, Policy]:
        velocity = velocities.velocity_map * build_value_column(problem, evaluate_policy(averaged, policy))
        if (successor := find_greedy_policy(problem, velocity.entries())) == policy:
            with suppress(Rejected):
                return certify_witness(
                    check_greedy_trap, problem, claim, GreedyTrapWitness(policy=policy)
                ), policy
        return None, successor

    return search_locally(generate_initial_policies(averaged), evaluate_candidate)


def prove_least_squares_npg(problem: Problem, claim: ConvergesClaim) -> Theorem:
    if unattainable := find_unattainable_optimum(problem):
        return certify_unattainable_optimum(problem, claim, unattainable)
    velocities = LeastSquaresVelocities(problem)
    if velocities.is_exact():
        return certify_witness(check_exact_fit, problem, claim, ExactFitWitness())
    if witness := find_repelling_optimum(problem, velocities):
        return certify_witness(check_repelling_optimum, problem, claim, witness)
    if witness := find_elimination(problem, velocities):
        return certify_witness(check_elimination, problem, claim, witness)
    if trap := _search_trap(problem, claim, velocities):
        return trap
    raise UndecidedCause("no elimination").create_error(problem)
