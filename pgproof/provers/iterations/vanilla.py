"""The rate of the unregularised vanilla gradient: by L11 if its run can be followed, and else by L30."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import accumulate, pairwise
from math import ceil, log

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.bellman import OptimumWitness
from pgproof.core.lemmas.iterations.steps import compute_time
from pgproof.core.lemmas.iterations.suboptimality import SuboptimalityGaps
from pgproof.core.lemmas.runs.enclosure import StateEnclosure
from pgproof.core.lemmas.runs.expansion import select_expansion_bound
from pgproof.core.lemmas.runs.path import CurveSegment
from pgproof.core.model.claims import MAX_TIME, RunClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.deadline import check_deadline, get_remaining_seconds, limit_time
from pgproof.core.rules.iterations.vanilla import VanillaRateWitness, VanillaTail, check_vanilla_rate
from pgproof.core.rules.iterations.vanilla_eventual import check_eventual_vanilla_rate
from pgproof.provers.certify import certify_witness
from pgproof.provers.iterations.optima import OptimumSearch
from pgproof.provers.iterations.precision import (
    compute_working_bits,
    improve_theorem,
    retry_with_more_digits,
)
from pgproof.provers.optimum.policy_iteration import DeterministicPolicy, choose_initial_policy
from pgproof.provers.runs.checkpoints import Checkpoint, generate_checkpoints
from pgproof.provers.runs.paths import RecordedPath, RecordingIntegrator
from pgproof.solvers.errors import Undecided
from pgproof.solvers.integrator.field_selection import is_large_tabular_gradient
from pgproof.solvers.integrator.stepper import MAX_ELIMINATED_STATES, Integrator

MAX_EXACT_STATES = 150
"""Above this size, enclosing V* is faster than computing it."""
FLOAT_DIGITS = 6
PROOF_TO_FLOAT_COST = 30
"""About how many times longer than the run in floats it takes to record and check its path."""
MAX_SUPPLIED_TIME = 10**10
"""At later times a frequency can be below the error of the values that the witness supplies."""
MAX_LARGE_TIME = 10**30
"""To leave a longer plateau takes more digits than a large MDP allows."""


def _estimate_lost_digits(mdp: MDPData, claim: RunClaim, checkpoints: Sequence[Checkpoint]) -> list[float]:
    """Return the digits by which the checker's error bound grows from each checkpoint to the last."""
    rates = []
    with use_precision(checkpoints[-1].bits):
        bound_expansion = select_expansion_bound(mdp, claim)
        for checkpoint in checkpoints:
            check_deadline()
            rates.append(bound_expansion(checkpoint.state.center).upper())
        lengths = (later.state.time - earlier.state.time for earlier, later in pairwise(checkpoints))
        terms = zip(pairwise(rates), lengths, strict=True)
        losses = [float(max(pair) * length) / log(10) for pair, length in terms]
    return list(accumulate(reversed(losses), initial=0.0))[::-1]


def _refine_path_prefixes(
    mdp: MDPData, claim: RunClaim, checkpoints: Sequence[Checkpoint], losses: Sequence[float], digits: int
) -> Iterator[Checkpoint]:
    """Yield the last checkpoint, with successively longer prefixes of its path recomputed to `digits`.

    The late segments can stay, since their errors have little time to grow.
    """
    integrator, end = RecordingIntegrator(mdp, claim, digits), checkpoints[-1]
    for max_loss in (3, 1, 0):
        split = next(x for x, loss in zip(checkpoints, losses, strict=True) if loss <= max_loss)
        path = (*integrator.advance_to(split.state.time).path, *end.path[len(split.path) :])
        yield Checkpoint(end.state, path, max(integrator.bits, end.bits))


def _is_in_region(search: OptimumSearch, gaps: SuboptimalityGaps, state: StateEnclosure, digits: int) -> bool:
    """Return whether L11 applies at `state` with close bounds. Raise Undecided if the run is too slow."""
    mdp, claim = search.mdp, search.claim
    if state.time >= MAX_TIME:
        advice = "another start" if claim.step is None else "a smaller step"
        raise Undecided(f"the run is still on a plateau at the limit of {MAX_TIME:.0e}; try {advice}")
    if is_large_tabular_gradient(mdp, claim) and _scale_time(search, state.time) > MAX_LARGE_TIME:
        raise Undecided("the run is on a plateau that is too long for an MDP of this size")
    with use_precision(compute_working_bits(digits)):
        tail = VanillaTail(gaps, claim.step or fmpq(0), state)
        return bool(
            tail.relative_value_gap < 0.5 and tail.relative_step < 0.5 and tail.discretization_factor < 2
        )


def _scale_time(search: OptimumSearch, position: fmpq) -> fmpq:
    """Return the time of the same run with rewards of range 1."""
    return compute_time(search.claim, position) * (max(search.mdp.r) - min(search.mdp.r))


def _integrate_into_region(search: OptimumSearch, digits: int) -> list[Checkpoint]:
    gaps, checkpoints = search.compute_gaps(digits), []
    for checkpoint in generate_checkpoints(search.mdp, search.claim, digits):
        checkpoints.append(checkpoint)
        if _is_in_region(search, gaps, checkpoint.state, digits):
            break
    return checkpoints


def _certify_path(search: OptimumSearch, end: Checkpoint | RecordedPath) -> Theorem:
    witness = VanillaRateWitness(values=search.values, path=end.path)
    return certify_witness(check_vanilla_rate, search.mdp, search.claim, witness, end.bits)


def _find_region_time(search: OptimumSearch) -> fmpq:
    """Return a step or time at which a run in floats is in L11's region."""
    integrator, gaps = Integrator(search.mdp, search.claim, FLOAT_DIGITS), search.compute_gaps(FLOAT_DIGITS)
    tested_time = fmpq(0)
    for _ in integrator.generate_segments():
        if _scale_time(search, integrator.time) > MAX_SUPPLIED_TIME:
            break
        if integrator.time > 2 * tested_time:
            tested_time = integrator.time
            state = StateEnclosure(tested_time, list(map(arb, integrator.theta)), arb(0))
            if _is_in_region(search, gaps, state, FLOAT_DIGITS):
                return tested_time
    raise Undecided("the run is on a plateau that is too long for an MDP of this size")


def _follow_with_supplied_evaluation(search: OptimumSearch) -> Theorem:
    """The path is recorded only if a run in floats reaches the region in a small part of the time."""
    with limit_time(get_remaining_seconds() / PROOF_TO_FLOAT_COST):
        time = _find_region_time(search)

    def attempt_proof(digits: int) -> Theorem:
        integrator = RecordingIntegrator(search.mdp, search.claim, digits)
        integrator.relaxes_tolerance = True
        return _certify_path(search, integrator.advance_to(time))

    return retry_with_more_digits(attempt_proof, 19 + min(search.mdp.S // 40, 8))


def _follow_run(search: OptimumSearch) -> Theorem:
    """A coarse integration shows how fast errors grow on plateaus, and so which prefix needs more digits."""
    mdp, claim, digits = search.mdp, search.claim, 12
    if RecordingIntegrator(mdp, claim, digits).supplies_evaluation:
        try:
            return _follow_with_supplied_evaluation(search)
        except Undecided:
            if mdp.S > MAX_ELIMINATED_STATES:
                raise
    integrate = cache(partial(_integrate_into_region, search))
    coarse = integrate(digits)
    # Single steps add no error, so the growth before the first curve does not count.
    first_curve = next((n for n, x in enumerate(coarse[-1].path) if isinstance(x, CurveSegment)), -1)
    losses = _estimate_lost_digits(mdp, claim, coarse[first_curve:])
    if 6 < losses[0] < 200:
        digits = ceil(1.4 * losses[0]) + 7
        for checkpoint in _refine_path_prefixes(mdp, claim, coarse[first_curve:], losses, digits):
            with suppress(Rejected):
                return _certify_path(search, checkpoint)
        digits += digits // 4
    return retry_with_more_digits(lambda digits: _certify_path(search, integrate(digits)[-1]), digits)


def _prove_eventual_rate(search: OptimumSearch, policy: DeterministicPolicy) -> Theorem:
    """If `policy` is the only optimal one, L30 needs no exact V*."""
    certify_rate = partial(certify_witness, check_eventual_vanilla_rate, search.mdp, search.claim)
    if policy.mdp.S > MAX_EXACT_STATES:
        with suppress(Rejected):
            return certify_rate(policy.build_policy_witness())
    return certify_rate(OptimumWitness(values=search.values))


def prove_vanilla_rate(search: OptimumSearch) -> Theorem:
    """L30 applies at the start. L11 gives far earlier bounds, if the run can be followed into its region."""
    policy = choose_initial_policy(restrict_to_reachable(search.mdp).mdp)
    fallback = _prove_eventual_rate(search, policy)
    return fallback if policy.has_long_values() else improve_theorem(fallback, lambda: _follow_run(search))
