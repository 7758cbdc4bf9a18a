"""Rates and convergence with a regulariser: follow the run into the region of L12, L22 or L24."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.iterations.regularized_optimum import RegularizedOptimum, RegularizedPathWitness
from pgproof.core.model.claims import ConvergesClaim, RateClaim
from pgproof.core.numerics.balls import enclose_max, enclose_min, use_precision
from pgproof.core.rules.iterations.contraction import Contraction, ContractionWitness, check_contraction
from pgproof.core.rules.iterations.entropic import EntropicTail, check_entropic
from pgproof.core.rules.iterations.overshoot import OvershootWitness, bound_error_growth, check_overshoot
from pgproof.provers.certify import certify_witness
from pgproof.provers.iterations.checkpoints import (
    build_start_checkpoint,
    can_reach_digits,
    generate_natural_checkpoints,
    generate_step_checkpoints,
    get_continuation,
)
from pgproof.provers.iterations.optima import OptimumSearch
from pgproof.provers.iterations.precision import (
    MAX_BOUND_RATIO,
    Candidate,
    certify_best_candidate,
    compute_working_bits,
    count_leading_zeros,
    has_digits,
    improve_theorem,
    retry_with_more_digits,
)
from pgproof.provers.runs.checkpoints import Checkpoint, generate_checkpoints
from pgproof.solvers.errors import Undecided

MAX_ITERATIONS = 400
"""The search ends if a run is not near the optimum after this many time constants of its error."""
MAX_SHARPENED_PAIRS = 100
"""A larger vanilla run is not followed if a lemma applies at its start."""
MAX_SHARPENING_CHECKPOINTS = 60
"""The maximum count of checkpoints over which a vanilla run that has a rate is followed for a sharper one."""


def build_contraction(search: OptimumSearch, digits: int) -> tuple[Contraction, int]:
    """Return L22's constants, and the working digits, which a tiny radius increases."""

    def build_with_digits(digits: int) -> Contraction:
        with use_precision(compute_working_bits(digits)):
            return Contraction(search.enclose_maximizer(digits))

    try:
        contraction = build_with_digits(digits)
    except Rejected as rejection:
        if rejection.condition != "enclosure.finite":
            raise
        raise Undecided("the lemma's radius is below 1e-1000; try a larger λ") from None
    if (zero_count := count_leading_zeros(contraction.radius or fmpq(1))) < 12:
        return contraction, digits
    return build_with_digits(digits + zero_count), digits + zero_count


def generate_contracting_checkpoints(
    contraction: Contraction, digits: int
) -> Iterator[tuple[Checkpoint, arb]]:
    """Yield the checkpoints within half of the radius, with their logit errors."""
    optimum, radius, decay_per_step = contraction.optimum, contraction.radius, 1 - contraction.factor
    mdp, claim = optimum.field.mdp, optimum.claim
    for checkpoint in generate_natural_checkpoints(mdp, claim, digits, decay_per_step / contraction.step):
        with use_precision(compute_working_bits(digits)):
            error = optimum.compute_logit_error(checkpoint.state.center)
        if radius is None or error < radius / 2:
            yield checkpoint, error
        elif checkpoint.state.time * decay_per_step > MAX_ITERATIONS + 5 * count_leading_zeros(radius):
            raise Undecided(
                f"after {int(checkpoint.state.time.p):,} steps the logits are {error.str(3, radius=False)} "
                "from the optimum's, and the run may never converge; try a smaller step or another start"
            )
    raise Undecided("the run was not followed far enough; try a step nearer to 1/λ")


def prove_contraction(search: OptimumSearch) -> Theorem:
    """Linear bounds start where they first are close, and the run continues for the constant's digits.

    The path's precision covers what its steps lose. The dual vector needs only the precision of the search.
    """
    mdp, claim = search.mdp, search.claim

    def generate_candidates(requested_digits: int) -> Iterator[Candidate]:
        contraction, digits = build_contraction(search, requested_digits)
        dual = search.find_dual(search.compute_dual_bits(digits))

        def certify_checkpoint(first: Checkpoint, limit: Checkpoint | None = None) -> Theorem:
            witness = ContractionWitness(dual=dual, path=first.path, limit=get_continuation(first, limit))
            return certify_witness(check_contraction, mdp, claim, witness, (limit or first).bits)

        decay_rate = (1 - contraction.factor) / contraction.step
        includes_constant = can_reach_digits(contraction.optimum.mdp, claim, decay_rate)
        first: Checkpoint | None = None
        limit: Checkpoint | None = None
        for checkpoint, error in generate_contracting_checkpoints(contraction, digits):
            if (
                isinstance(claim, ConvergesClaim)
                or not contraction.factor
                or error < fmpq(1, 10 ** (digits - 8))
            ):
                break
            with use_precision(compute_working_bits(digits)):
                lower, upper = contraction.bound_scales(checkpoint.state)
                if first is None and upper < lower * MAX_BOUND_RATIO:
                    first = checkpoint
                if first and has_digits(contraction.enclose_constant(checkpoint.state), claim.digits):
                    limit = checkpoint
            if limit or (first and not includes_constant):
                break
            yield partial(certify_checkpoint, first or checkpoint)
        yield partial(certify_checkpoint, first or checkpoint, limit)

    return certify_best_candidate(generate_candidates, 2 * claim.digits + 24)


def compute_min_choice_frequency(optimum: RegularizedOptimum) -> arb:
    """Return the minimum η* over states with a choice. Times 2λ, it bounds the slowest vanilla mode."""
    eta = optimum.point.frequencies
    return enclose_min(eta[k] for block in optimum.mdp.of_state if len(block) > 1 for k in block)


def _compute_limit_margin(optimum: RegularizedOptimum) -> arb:
    """Return L12's β at the optimum itself."""
    claim, eta = optimum.claim, optimum.point.frequencies
    rho = (sum(eta[block.start : block.stop], arb(0)) for block in optimum.mdp.of_state if len(block) > 1)
    return 1 - enclose_max(rho) * claim.regularize * (claim.step or 0) / 4


def generate_entropic_checkpoints(
    optimum: RegularizedOptimum, digits: int, max_count: int | None = None
) -> Iterator[tuple[Checkpoint, EntropicTail]]:
    """Yield those of the first `max_count` checkpoints at which L12 holds with a good margin."""
    with use_precision(compute_working_bits(digits)):
        limit_margin = _compute_limit_margin(optimum)
    if not limit_margin > 0:
        raise Undecided("the step is too long for the lemma, which needs hλρ(s) < 4; try a smaller step")
    for checkpoint in islice(generate_checkpoints(optimum.field.mdp, optimum.claim, digits), max_count):
        with use_precision(compute_working_bits(digits)):
            tail = EntropicTail(optimum, checkpoint.state)
        if tail.margin > limit_margin / 8:
            yield checkpoint, tail
        elif not limit_margin > 0.75 and checkpoint.state.time > 100 * MAX_ITERATIONS:
            raise Undecided("the run has not converged to the optimum; try a smaller step")


def prove_entropic(search: OptimumSearch) -> Theorem:
    """L12 or L31 often proves some exponent at the start. A nearly sharp one takes a time of 1/(λ·min η*).

    The count of segments grows like the logarithm of that time, so it is followed only if they are cheap.
    """
    mdp, claim = search.mdp, search.claim

    def certify_checkpoint(checkpoint: Checkpoint) -> Theorem:
        witness = RegularizedPathWitness(dual=search.find_dual(checkpoint.bits), path=checkpoint.path)
        return certify_witness(check_entropic, mdp, claim, witness, checkpoint.bits)

    def generate_candidates(digits: int) -> Iterator[Candidate]:
        optimum = search.enclose_maximizer(digits)
        with use_precision(compute_working_bits(digits)):
            min_frequency = compute_min_choice_frequency(optimum)
            target_exponent = min_frequency * claim.regularize * _compute_limit_margin(optimum)
            max_log_time = min(MAX_SHARPENING_CHECKPOINTS // 3, 50_000 / len(optimum.mdp.pairs) ** 2)
            refines_rate = isinstance(claim, RateClaim) and -min_frequency.log() < max_log_time
        checkpoints = generate_entropic_checkpoints(optimum, digits, max_count)
        for checkpoint, tail in islice(checkpoints, MAX_SHARPENING_CHECKPOINTS if refines_rate else 1):
            yield partial(certify_checkpoint, checkpoint)
            if tail.exponent > target_exponent:
                break

    start_theorem = None
    with suppress(Rejected):
        start_bits = search.compute_dual_bits(12)
        start_theorem = certify_checkpoint(replace(build_start_checkpoint(claim, 12), bits=start_bits))
    if start_theorem and (isinstance(claim, ConvergesClaim) or len(mdp.pairs) > MAX_SHARPENED_PAIRS):
        return start_theorem
    max_count = MAX_SHARPENING_CHECKPOINTS * 2 if start_theorem else None
    return improve_theorem(start_theorem, lambda: certify_best_candidate(generate_candidates, 12))


def prove_overshoot(search: OptimumSearch) -> Theorem:
    """Refute the convergence of Kakade's steps of at least 2/λ."""
    mdp, claim = search.mdp, search.claim
    step = 1000 / claim.regularize if claim.any_step else None
    run = replace(claim, any_step=False, step=step or claim.step)
    growth_slope, growth_offset = bound_error_growth(mdp, run)
    if not growth_slope and growth_offset:
        raise Undecided("no lemma covers a step of exactly 2/λ; try a step on either side of it")
    if claim.policy is None:
        return certify_witness(check_overshoot, mdp, claim, OvershootWitness(step=step))

    def attempt_proof(digits: int) -> Theorem:
        optimum = search.enclose_maximizer(digits)
        for checkpoint in generate_step_checkpoints(mdp, run, digits):
            with use_precision(compute_working_bits(digits)):
                error = optimum.compute_logit_error(checkpoint.state.center)
                if not error > fmpq(1, 10**digits):
                    raise Undecided("the optimum repels at this step, but the run starts on it or next to it")
                if error * growth_slope >= 1.01 * arb(growth_offset):
                    dual = search.find_dual(checkpoint.bits)
                    witness = OvershootWitness(step=step, dual=dual, path=checkpoint.path)
                    return certify_witness(check_overshoot, mdp, claim, witness, checkpoint.bits)
            if checkpoint.state.time * min(growth_slope, fmpq(1)) > MAX_ITERATIONS:
                break
        raise Undecided(
            "the optimum repels at a step above 2/λ, but the run stays bounded; try a smaller step"
        )

    return retry_with_more_digits(attempt_proof, 30)
