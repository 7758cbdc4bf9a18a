"""Witnesses for `state` and `reaches`. A run is followed only until a lemma bounds the rest of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice, takewhile

from flint import arb, ctx, fmpq

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.kernel.witness import MAX_BITS
from pgproof.core.lemmas.iterations.gaps import build_gap_function
from pgproof.core.lemmas.iterations.steps import require_step
from pgproof.core.lemmas.runs.claims import GapFunction
from pgproof.core.lemmas.runs.enclosure import StateEnclosure
from pgproof.core.lemmas.runs.path import MAX_STEPS, Path, RepeatedSteps, SingleSteps
from pgproof.core.model.claims import ReachesClaim, RunClaim, StateClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.numerics.arithmetic import BALLS, Number
from pgproof.core.numerics.balls import use_precision
from pgproof.core.rules.iterations.run import check_mdp_run
from pgproof.core.rules.iterations.tail import (
    NEGLIGIBLE_GAP,
    PolicyAndGap,
    check_mdp_tail,
    extrapolate_regularized,
    extrapolate_unregularized,
)
from pgproof.provers.certify import certify_witness, retry_with_higher_precision
from pgproof.provers.iterations.checkpoints import (
    exceeds_collocation_size,
    generate_every_step,
    generate_natural_checkpoints,
    is_within_cost_limit,
)
from pgproof.provers.iterations.optima import OptimumSearch
from pgproof.provers.iterations.precision import (
    Candidate,
    certify_best_candidate,
    compute_working_bits,
    count_leading_zeros,
    has_digits,
)
from pgproof.provers.iterations.regularized import (
    build_contraction,
    compute_min_choice_frequency,
    generate_contracting_checkpoints,
    generate_entropic_checkpoints,
)
from pgproof.provers.runs.checkpoints import Checkpoint
from pgproof.provers.runs.claims import prove_reaches, prove_state
from pgproof.provers.runs.paths import MAX_REPEATED_STEPS, RecordedPath
from pgproof.solvers.errors import Undecided

MAX_DIRECT_STEPS = 12
"""Up to this many natural steps are always taken one by one."""
MAX_BALL_ARITHMETIC_STEPS = 5_000
"""Each step in ball arithmetic loses bits, so more than this many cost more than curves."""
MAX_COLLOCATION_DECAY = 60
"""Once a regularised run is within about exp(−this) of its optimum, curves cost more than steps."""
MAX_GAP_BITS = 20_000
"""The maximum precision for the digits of a gap after a few steps of 1/λ."""

type Extrapolation = Callable[[StateEnclosure, fmpq], PolicyAndGap]


def certify_mdp_run(search: OptimumSearch, claim: RunClaim, recorded: RecordedPath) -> Theorem:
    witness = search.build_run_witness(recorded.path, recorded.bits, recorded.crossing)
    return certify_witness(check_mdp_run, search.mdp, claim, witness, recorded.bits)


def _certify_tail(search: OptimumSearch, path: Path, bits: int) -> Theorem:
    return certify_witness(
        check_mdp_tail, search.mdp, search.claim, search.build_tail_witness(path, bits), bits
    )


def _prove_with_path(search: OptimumSearch, path: Path, bits: int, max_bits: int = MAX_BITS) -> Theorem:
    """Apply `mdp-run` to `path`, at the lowest precision from `bits` on that suffices."""
    return retry_with_higher_precision(
        lambda bits: certify_mdp_run(search, search.claim, RecordedPath(path, bits)), bits, max_bits
    )


def _build_repeated_path(step_count: fmpq) -> Path:
    return [RepeatedSteps(repeat=int(step_count.p))] if step_count else []


def _select_tail_lemma(search: OptimumSearch, digits: int) -> tuple[Iterator[Checkpoint], Extrapolation]:
    """Return the checkpoints at which a lemma applies, and the function that applies it."""
    if not search.claim.regularize:
        gaps = search.compute_gaps(digits)
        checkpoints = generate_natural_checkpoints(
            search.mdp, search.claim, digits, gaps.require_min_exit_gap()
        )
        return checkpoints, partial(extrapolate_unregularized, gaps)
    if search.claim.method == "pg":
        optimum = search.enclose_maximizer(digits)
        checkpoints = (checkpoint for checkpoint, _ in generate_entropic_checkpoints(optimum, digits))
        return checkpoints, partial(extrapolate_regularized, optimum)
    contraction, digits = build_contraction(search, digits)
    checkpoints = (checkpoint for checkpoint, _ in generate_contracting_checkpoints(contraction, digits))
    return checkpoints, partial(extrapolate_regularized, contraction.optimum)


def _prove_from_tail(search: OptimumSearch, claim: StateClaim) -> Theorem:
    """A gap below 1e-999 needs no digits, but linear natural steps give its logarithm if followed further."""
    scaled_step = claim.regularize * (claim.step or 0)
    is_linear = claim.method != "pg" and 0 < scaled_step != 1
    max_further_steps = 20 / min(scaled_step, 2 - scaled_step) if is_linear else 0
    extra_bits = 2 * claim.until.ceil().bit_length()

    def generate_candidates(digits: int) -> Iterator[Candidate]:
        checkpoints, extrapolate = _select_tail_lemma(search, digits)
        first = None
        for checkpoint in takewhile(lambda checkpoint: checkpoint.state.time < claim.until, checkpoints):
            with use_precision(max(compute_working_bits(digits), checkpoint.bits) + extra_bits):
                policy, gap = extrapolate(checkpoint.state, claim.until)
                if not all(p.rad() * 10 ** (claim.digits + 1) < 1 for p in policy):
                    continue
                is_accurate = gap.is_zero() or (
                    gap > 0 and has_digits(gap / gap.mid() * gap.max(arb(1)), claim.digits)
                )
                is_negligible = (
                    claim.regularize > 0 and not gap > 0 and gap.abs_upper() < NEGLIGIBLE_GAP / 100
                )
            if is_accurate or is_negligible:
                yield partial(_certify_tail, search, checkpoint.path, checkpoint.bits + extra_bits)
                first = first or checkpoint
                if is_accurate or checkpoint.state.time >= first.state.time + max_further_steps:
                    return

    return certify_best_candidate(
        generate_candidates, 2 * claim.digits + 24 if claim.regularize else claim.digits + 12
    )


def _prove_newton_steps(search: OptimumSearch, claim: StateClaim) -> Theorem:
    """Steps of 1/λ square the gap or reach the optimum, so its digits are sought only up to MAX_GAP_BITS."""
    path = _build_repeated_path(claim.until)
    try:
        return _prove_with_path(search, path, 4 * claim.digits + 128, MAX_GAP_BITS)
    except Undecided:
        return retry_with_higher_precision(
            partial(_certify_tail, search, path), MAX_GAP_BITS // 4, MAX_GAP_BITS
        )


def _prove_regularized_vanilla(search: OptimumSearch, claim: StateClaim) -> Theorem:
    """The gap's logarithm falls by at most about 2·decay, of which L12 proves at most one half."""
    with use_precision(compute_working_bits(12)):
        min_frequency = compute_min_choice_frequency(search.enclose_maximizer(12))
        decay = min_frequency * (2 * claim.regularize * (claim.step or 1) * claim.until)
    if decay > -arb(NEGLIGIBLE_GAP).log():
        with suppress(Undecided):
            return _prove_from_tail(search, claim)
    if claim.step is not None and decay > MAX_COLLOCATION_DECAY and claim.until <= MAX_STEPS:
        bits = compute_working_bits(claim.digits) + 3 * int(decay.upper().ceil().fmpq().p)
        return _prove_with_path(search, [SingleSteps(steps=int(claim.until.p))], bits)
    return prove_state(search.mdp, claim, partial(certify_mdp_run, search))


def _prove_natural_steps(search: OptimumSearch, claim: StateClaim) -> Theorem:
    """Steps in ball arithmetic need no Jacobian, which is costly for σ, and give a tiny gap its digits."""
    mdp, until, step = search.mdp, claim.until, require_step(claim)
    scaled_step = claim.regularize * step
    if scaled_step == 1 and until <= MAX_DIRECT_STEPS and (claim.sigma is None or claim.sigma >= 1):
        return _prove_newton_steps(search, claim)
    if until > MAX_DIRECT_STEPS and (scaled_step < 2 if scaled_step else claim.method == "kakade"):
        decay = min(scaled_step, 2 - scaled_step) or search.compute_gaps(12).require_min_exit_gap() * step
        if until > MAX_REPEATED_STEPS or decay * until > claim.digits:
            with suppress(Undecided):
                return _prove_from_tail(search, claim)
    prefers_steps = claim.sigma is not None or scaled_step * until > MAX_COLLOCATION_DECAY
    if prefers_steps and until <= MAX_BALL_ARITHMETIC_STEPS and is_within_cost_limit(mdp, until):
        end = next(islice(generate_every_step(mdp, claim, claim.digits), int(until.p), None))
        return _prove_with_path(search, end.path, end.bits)
    return prove_state(mdp, claim, partial(certify_mdp_run, search))


def prove_mdp_state(mdp: MDPData, claim: StateClaim) -> Theorem:
    search = OptimumSearch(mdp, claim)
    if claim.step is not None and claim.method != "pg":
        return _prove_natural_steps(search, claim)
    if claim.step is not None and exceeds_collocation_size(mdp) and claim.until <= MAX_REPEATED_STEPS:
        bits = compute_working_bits(claim.digits) + 2 * int(claim.until.p)
        return _prove_with_path(search, _build_repeated_path(claim.until), bits)
    if claim.method == "pg" and claim.regularize:
        return _prove_regularized_vanilla(search, claim)
    return prove_state(mdp, claim, partial(certify_mdp_run, search))


def _find_first_step_below(mdp: MDPData, claim: ReachesClaim, gap: GapFunction) -> Checkpoint | None:
    """Search the first steps. A regularised gap is a difference, so it needs the digits of the threshold."""
    digits = 18 + (count_leading_zeros(claim.gap) if claim.regularize else 0)
    with use_precision(bits := compute_working_bits(digits)):
        field = MDPField(mdp, claim, BALLS)
    max_steps = None if exceeds_collocation_size(mdp) else MAX_REPEATED_STEPS
    for checkpoint in islice(generate_every_step(mdp, claim, digits), max_steps):
        with use_precision(bits):
            if arb(gap(field, checkpoint.state.center)) < claim.gap:
                return checkpoint
    return None


def prove_mdp_reaches(mdp: MDPData, claim: ReachesClaim) -> Theorem:
    search = OptimumSearch(mdp, claim)
    get_gap_function = cache(lambda bits: build_gap_function(mdp, claim, search.build_run_witness((), bits)))

    def compute_gap(field: MDPField, theta: Sequence[Number]) -> Number:
        return get_gap_function(ctx.prec)(field, theta)

    is_natural_steps = claim.step is not None and claim.method != "pg"
    if is_natural_steps and (checkpoint := _find_first_step_below(mdp, claim, compute_gap)):
        return _prove_with_path(search, checkpoint.path, checkpoint.bits)
    return prove_reaches(mdp, claim, partial(certify_mdp_run, search), compute_gap)
