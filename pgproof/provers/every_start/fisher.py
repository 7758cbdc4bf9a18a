"""Whether Fisher NPG converges from every start (F22 to F24)."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import comb

from flint import fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.natural_velocities import FisherVelocities, build_value_column
from pgproof.core.lemmas.policies import Policy, evaluate_policy
from pgproof.core.lemmas.value_sets import subtract_rows
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.core.rules.every_start.elimination import ExactFitWitness, check_elimination, check_exact_fit
from pgproof.core.rules.every_start.fisher_escape import check_fisher_escape, compute_basis_margins
from pgproof.core.rules.every_start.natural_traps import BasisTrapWitness, check_basis_trap
from pgproof.provers.certify import certify_witness
from pgproof.provers.every_start.elimination import find_elimination
from pgproof.provers.every_start.fisher_escape import find_fisher_escape
from pgproof.provers.every_start.out_of_reach import certify_unattainable_optimum, find_unattainable_optimum
from pgproof.provers.every_start.trap_search import (
    generate_initial_policies,
    generate_random_directions,
    search_locally,
)
from pgproof.provers.every_start.undecided import UndecidedCause, create_large_step_error
from pgproof.solvers.linear import find_pivot_columns
from pgproof.solvers.rounding import round_to_decimal_grid

MAX_BASES = 20_000
"""Bases are enumerated only if each policy has at most this many."""
MAX_EXACT_BITS = 1000
"""A direction with longer entries is rounded before the actions are ranked along it."""

type Candidate = tuple[Policy, tuple[int, ...]]
"""A policy, and the deviations from it that form a basis."""


def _select_dominant_basis(fisher: FisherVelocities, theta: Sequence[fmpq]) -> Candidate:
    """Return the greedy policy of `theta`, and the dominant basis at large multiples of `theta`."""
    if any(x.height_bits() > MAX_EXACT_BITS for x in theta):
        theta = round_to_decimal_grid(theta, 17)
    scores = fisher.problem.log_linear.compute_scaled_logits(theta).numerators
    policy = tuple(max(block, key=scores.__getitem__) for block in fisher.problem.of_state)
    deviations = sorted(fisher.list_deviations(policy), key=lambda pair: scores[pair[0]] - scores[pair[1]])
    row_count, pivots = fisher.rank, list[int]()
    while len(pivots) < fisher.rank and row_count < 2 * len(deviations):  # A short prefix usually spans.
        pivots = find_pivot_columns(
            *subtract_rows(fisher.features, deviations[:row_count]).transpose().rref()
        )
        row_count *= 2
    return policy, tuple(sorted(deviations[k][1] for k in pivots))


def _generate_all_candidates(fisher: FisherVelocities) -> Iterator[Candidate]:
    """Yield the bases whose velocity lowers the mass of every deviation, for up to MAX_BASES bases in all."""
    basis_count = 0
    for policy in dict.fromkeys(generate_initial_policies(fisher.problem)):
        bases = compute_basis_margins(fisher, policy)
        yield from (
            (policy, tuple(sorted(basis))) for basis, m in bases.items() if min(m.values(), default=0) > 0
        )
        if (basis_count := basis_count + len(bases)) > MAX_BASES:
            return


def _search_trap(
    problem: Problem, claim: ConvergesClaim, fisher: FisherVelocities, starts: Iterator[Candidate]
) -> Theorem | None:
    """Replace a basis by the dominant one along its velocity. A trap is a suboptimal fixed point."""

    def evaluate_candidate(candidate: Candidate) -> tuple[Theorem | None, Candidate]:
        policy, basis = candidate
        if (velocity_map := fisher.solve_basis([(policy[problem.pairs[a][0]], a) for a in basis])) is None:
            return None, candidate
        velocity = velocity_map * build_value_column(problem, evaluate_policy(fisher.problem, policy))
        if (successor := _select_dominant_basis(fisher, velocity.entries())) == candidate:
            with suppress(Rejected):
                return certify_witness(
                    check_basis_trap, problem, claim, BasisTrapWitness(policy=policy, basis=basis)
                ), candidate
        return None, successor

    return search_locally(starts, evaluate_candidate)


def prove_fisher_npg(problem: Problem, claim: ConvergesClaim) -> Theorem:
    if unattainable := find_unattainable_optimum(problem):
        return certify_unattainable_optimum(problem, claim, unattainable)
    fisher = FisherVelocities(problem)
    if fisher.is_exact():
        with suppress(Rejected):
            return certify_witness(check_exact_fit, problem, claim, ExactFitWitness())
    starts = (_select_dominant_basis(fisher, theta) for theta in generate_random_directions(problem))
    if trap := _search_trap(problem, claim, fisher, starts):
        return trap
    if comb(sum(len(block) - 1 for block in fisher.blocks), fisher.rank) > MAX_BASES:
        raise UndecidedCause("too many bases").create_error(problem)
    if elimination := find_elimination(problem, fisher):
        return certify_witness(check_elimination, problem, claim, elimination)
    if trap := _search_trap(problem, claim, fisher, _generate_all_candidates(fisher)):
        return trap
    escape = find_fisher_escape(problem, fisher)
    if isinstance(escape, UndecidedCause):
        raise escape.create_error(problem)
    if claim.any_step or (claim.step and claim.step >= (escape.max_step or 0)):
        flow = replace(claim, step=None, any_step=False)
        raise create_large_step_error(certify_witness(check_fisher_escape, problem, flow, escape))
    return certify_witness(check_fisher_escape, problem, claim, escape)
