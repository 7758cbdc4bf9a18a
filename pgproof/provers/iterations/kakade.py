"""The rate of Kakade's unregularised steps: follow the run until the two bounds of L8 are close together."""

from collections.abc import Iterator
from functools import partial

from pgproof.core.conclusions.rates import is_representable
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.iterations.steps import require_step
from pgproof.core.numerics.balls import use_precision
from pgproof.core.rules.iterations.kakade import KakadeRateWitness, KakadeTail, check_kakade_rate
from pgproof.provers.certify import certify_witness
from pgproof.provers.iterations.checkpoints import (
    can_reach_digits,
    generate_natural_checkpoints,
    get_continuation,
    is_within_cost_limit,
    prefers_repeated_steps,
)
from pgproof.provers.iterations.optima import OptimumSearch
from pgproof.provers.iterations.precision import (
    MAX_BOUND_RATIO,
    Candidate,
    certify_best_candidate,
    compute_working_bits,
    has_digits,
)
from pgproof.provers.runs.checkpoints import Checkpoint


def prove_kakade_rate(search: OptimumSearch) -> Theorem:
    """The bounds start where they first are close. The run continues from there for the constant's digits.

    L8 holds at every step, so an earlier checkpoint also gives the exponent, with looser bounds.
    """
    mdp, claim, step = search.mdp, search.claim, require_step(search.claim)

    def certify_checkpoint(first: Checkpoint, limit: Checkpoint | None = None) -> Theorem:
        witness = KakadeRateWitness(
            values=search.values, path=first.path, limit=get_continuation(first, limit)
        )
        return certify_witness(check_kakade_rate, mdp, claim, witness, (limit or first).bits)

    def generate_candidates(digits: int) -> Iterator[Candidate]:
        gaps = search.compute_gaps(digits)
        exponent = gaps.require_min_exit_gap()
        includes_constant = can_reach_digits(mdp, claim, exponent)
        if not includes_constant:  # The bounds alone need none of the claim's digits.
            digits -= claim.digits
        takes_steps = prefers_repeated_steps(mdp, claim, exponent)
        first: Checkpoint | None = None
        limit: Checkpoint | None = None
        for checkpoint in generate_natural_checkpoints(mdp, claim, digits, exponent):
            with use_precision(compute_working_bits(digits)):
                tail = KakadeTail(gaps, step, checkpoint.state)
                lower, upper, limit_scale = tail.bound_scales()
                if first is None and upper < lower * MAX_BOUND_RATIO:
                    first = checkpoint
                relative_scale = limit_scale / limit_scale.mid()
                if has_digits(relative_scale, 1):
                    constant = tail.enclose_constant()
                    includes_constant = includes_constant and is_representable(constant)
                    limit = checkpoint if includes_constant and has_digits(constant, claim.digits) else None
                # Another δ may lie just above Δ, and keep the bounds apart long after the limit is known.
                is_limit_known = has_digits(relative_scale, claim.digits + 6 if includes_constant else 3)
                if is_limit_known or (first and (limit or not includes_constant)):
                    break
            if takes_steps and not is_within_cost_limit(mdp, checkpoint.state.time / 2):
                break
            yield partial(certify_checkpoint, first or checkpoint)
        yield partial(certify_checkpoint, first or checkpoint, limit)

    return certify_best_candidate(generate_candidates, claim.digits + 12)
