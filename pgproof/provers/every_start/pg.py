"""Whether PG converges from every start: proved by F15, refuted by F8, F25 or B3, or undecided."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from math import prod

from pgproof.core.kernel.rule import Rule
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.kernel.witness import Witness
from pgproof.core.lemmas.ascent import compute_max_step
from pgproof.core.lemmas.escape import EscapeWitness
from pgproof.core.lemmas.margin_trap import MarginTrapWitness, PolicyTrapWitness
from pgproof.core.lemmas.policies import average_copies, list_active_states
from pgproof.core.lemmas.ranking import Ranking
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import DeadlineExceeded, check_deadline
from pgproof.core.rules.every_start.escape import check_escape
from pgproof.core.rules.every_start.orthogonal_features import (
    OrthogonalFeaturesWitness,
    check_orthogonal_features,
    has_orthogonal_rows,
)
from pgproof.core.rules.every_start.traps import check_margin_trap
from pgproof.provers.certify import certify_witness
from pgproof.provers.every_start.conflicts import ConflictSearch
from pgproof.provers.every_start.out_of_reach import (
    UnattainabilityWitness,
    certify_unattainable_optimum,
    find_unattainable_optimum,
)
from pgproof.provers.every_start.plateau import Plateau
from pgproof.provers.every_start.separators import SeparatorSearch, find_ranking
from pgproof.provers.every_start.trap_search import (
    MAX_ENUMERATED_POLICIES,
    RANDOM_START_COUNT,
    generate_initial_policies,
    search_margin_trap,
)
from pgproof.provers.every_start.undecided import UndecidedCause, create_large_step_error
from pgproof.solvers.linear import MAX_EXACT_ENTRIES
lazy from pgproof.provers.float_features import FloatFeatures
lazy from pgproof.provers.traps.bad_starts import find_bad_start

type TrapWitness = MarginTrapWitness | PolicyTrapWitness


def _enumerate_plateaus(
    ranking: Ranking, separators: SeparatorSearch
) -> EscapeWitness | TrapWitness | UndecidedCause:
    """Test each attainable policy, best first. With one state it is cheaper to test the others as well."""
    problem, has_one_state = ranking.problem, len(ranking.levels) == 1
    get_floats, is_large = (
        cache(lambda: FloatFeatures(problem)),
        len(problem.r) * problem.d > 2 * MAX_EXACT_ENTRIES,
    )
    search, undecided, plateaus = ConflictSearch(problem), None, []
    for count, policy in enumerate(
        ranking.generate_policies(lambda p: not has_one_state and search.has_conflict(p))
    ):
        check_deadline(f"plateau {count + 1:,}")
        w = None if undecided else separators.find_policy_separator(policy)
        undecided = undecided or (None if w else UndecidedCause("unseparated level", policy))
        if undecided and not has_one_state and count > MAX_ENUMERATED_POLICIES:
            break
        if ranking.is_extreme(policy):
            continue
        plateau = Plateau(problem, ranking.list_deviations(policy), get_floats)
        escape = plateau.find_escape_in_floats() if is_large else None
        if not escape and (trap := plateau.find_trap()):
            return trap
        if w and (escape := escape or plateau.find_escape(w)):
            plateaus.append(escape)
        elif w:
            undecided = UndecidedCause(str(plateau.missing_trap_reason), policy)
    if undecided or (directions := separators.find_all_separators()) is None:
        return undecided or UndecidedCause("unseparated level")
    return EscapeWitness(separators=directions, conflicts=search.conflicts or None, plateaus=plateaus)


def find_pg_witness(
    problem: Problem,
) -> EscapeWitness | TrapWitness | UnattainabilityWitness | UndecidedCause:
    """Return a witness that decides every start for small steps, or the reason why none was found."""
    ranking = find_ranking(problem)
    if ranking and not ranking.levels:
        return EscapeWitness(separators=(), plateaus=())
    separators = ranking and SeparatorSearch(ranking)
    if not (separators and separators.common_separator) and (witness := find_unattainable_optimum(problem)):
        return witness
    if not ranking or not separators:
        trap = search_margin_trap(problem, generate_initial_policies(average_copies(problem)))
        return trap or UndecidedCause("no ranking")
    if len(ranking.levels) > 1 and prod(map(len, ranking.levels)) > MAX_ENUMERATED_POLICIES:
        starts = islice(generate_initial_policies(ranking.problem), RANDOM_START_COUNT)
        if trap := search_margin_trap(problem, starts):
            return trap
    return _enumerate_plateaus(ranking, separators)


def _has_large_step(problem: Problem, claim: ConvergesClaim) -> bool:
    return claim.any_step or (claim.step is not None and claim.step >= compute_max_step(problem))


def certify_for_small_steps[W: Witness](
    rule: Rule[W], problem: Problem, claim: ConvergesClaim, witness: W
) -> Theorem:
    """Apply `rule`, which needs a step with which PG ascends. For a larger step it gives a partial result."""
    if list_active_states(problem) and _has_large_step(problem, claim):
        raise create_large_step_error(
            certify_witness(rule, problem, replace(claim, step=None, any_step=False), witness)
        )
    return certify_witness(rule, problem, claim, witness)


def _find_bad_start(problem: Problem, claim: ConvergesClaim, trap: TrapWitness | None) -> Theorem | None:
    """On a plain bandit, return a refutation by an explicit start or by a stationary point."""
    if (
        problem.family == "bandit"
        and isinstance(problem, BanditData)
        and not isinstance(trap, PolicyTrapWitness)
    ):
        with suppress(DeadlineExceeded):
            return find_bad_start(problem, claim, trap)
    return None


def prove_pg(problem: Problem, claim: ConvergesClaim) -> Theorem:
    # On a plain bandit, `escape` is preferred where it applies, since it reports `max_step`.
    if has_orthogonal_rows(problem) and (problem.family != "bandit" or _has_large_step(problem, claim)):
        return certify_witness(check_orthogonal_features, problem, claim, OrthogonalFeaturesWitness())
    witness = find_pg_witness(problem)
    if isinstance(witness, EscapeWitness):
        return certify_for_small_steps(check_escape, problem, claim, witness)
    if isinstance(witness, MarginTrapWitness | PolicyTrapWitness):
        theorem = certify_witness(check_margin_trap, problem, claim, witness)
        return _find_bad_start(problem, claim, witness) or theorem
    if not isinstance(witness, UndecidedCause):
        return certify_unattainable_optimum(problem, claim, witness)
    if refutation := _find_bad_start(problem, claim, None):
        return refutation
    raise witness.create_error(problem)
