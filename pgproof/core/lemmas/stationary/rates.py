"""F2 and F43: the exponential rate at which the objective tends to its value at a finite limit."""

from flint import arb, arb_mat, fmpq

from pgproof.core.conclusions.rates import RateBound, RateBounds, round_down, round_magnitude, round_up
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.stationary.contraction import Contraction, bound_contraction_rate
from pgproof.core.numerics.balls import Balls, bound_norm, build_identity
from pgproof.core.numerics.eigenvalues import bound_largest_eigenvalue

MAX_STEP_BITS = 64
"""An upper bound decreases by at most this many bits a step, so that its exponent stays finite."""


def _get_block(matrix: arb_mat, rows: range, columns: range) -> arb_mat:
    return arb_mat(len(rows), len(columns), [matrix[i, j] for i in rows for j in columns])


def _convert_to_exponent(rate: arb, step: fmpq | None) -> arb:
    """Return c with exp(−cη) = 1 − η·rate, or `rate` for the flow. It is not finite unless η·rate < 1."""
    return rate if step is None else -(-rate * step).log1p() / step


def _bound_slow_exponent(jacobian: arb_mat, slow_count: int, step: fmpq | None) -> arb:
    """Return F43's M for the first `slow_count` coordinates, or NaN if its cone may not be invariant."""
    slow, fast = range(slow_count), range(slow_count, jacobian.nrows())
    block = _get_block(jacobian, slow, slow)
    if step is None:
        rate = bound_largest_eigenvalue(-(block + block.transpose()) / 2)
    else:
        step_map = build_identity(slow_count) + block * step
        rate = (1 - (-bound_largest_eigenvalue(-step_map.transpose() * step_map)).sqrt()) / step
    rate += bound_norm(_get_block(jacobian, slow, fast).entries())
    if fast:
        coupling = bound_norm(_get_block(jacobian, fast, slow).entries())
        if not rate < bound_contraction_rate(_get_block(jacobian, fast, fast), step) - coupling:
            return arb.nan()
    return _convert_to_exponent(rate, step)


def _bound_fast_exponent(jacobian: arb_mat, step: fmpq | None) -> arb:
    """Return an exponent of the decay of ‖y‖. For steps it uses the norm of I + ηG, which may be near 0."""
    rate = bound_contraction_rate(jacobian, step)
    if step is None:
        return rate
    step_map = build_identity(jacobian.nrows()) + jacobian * step
    norm = bound_largest_eigenvalue(step_map.transpose() * step_map).upper().sqrt().upper()
    return rate.max(-norm.max(arb(2) ** -MAX_STEP_BITS).log() / step)


def _bound_length_below(vector: Balls) -> arb:
    return sum((x.abs_lower() ** 2 for x in vector), arb(0)).sqrt().lower()


def bound_limit_rate(
    contraction: Contraction, theta: Balls, time: fmpq
) -> tuple[RateBounds, Interval | None]:
    """Bound J(limit) − J from `time` on, when the run is in the box `theta` within the ball.

    The limit must be stationary for J. Also return an enclosure of the exact exponent, if F43 gives one.
    """
    cite_lemmas("F43")
    field, step, jacobian = contraction.field, contraction.field.claim.step, contraction.jacobian
    offsets = list(map(arb.__sub__, field.coordinates.project_point(theta), contraction.limit))
    hessian = field.enclose_hessian(contraction.box)
    exponent = round_down(2 * _bound_fast_exponent(jacobian, step))
    scale = (bound_largest_eigenvalue(-hessian) * bound_norm(offsets) ** 2 / 2).abs_upper()
    upper = RateBound(
        round_magnitude(scale * arb(exponent * time).exp(), upward=True) if not scale.is_zero() else fmpq(0),
        exponent,
    )
    curvature = -bound_largest_eigenvalue(hessian)
    for slow_count in range(1, len(offsets) + 1):
        length = _bound_length_below(offsets[:slow_count])
        slow_exponent = _bound_slow_exponent(jacobian, slow_count, step)
        if curvature > 0 and length > bound_norm(offsets[slow_count:]) and slow_exponent.is_finite():
            exponent = round_up(2 * slow_exponent)
            scale = curvature * length**2 / 2 * arb(exponent * time).exp()
            lower = RateBound(round_magnitude(scale, upward=False), exponent)
            return RateBounds(time, upper, lower), _enclose_exponent(contraction, slow_count)
    return RateBounds(time, upper), None


def _enclose_exponent(contraction: Contraction, slow_count: int) -> Interval | None:
    """The run stays in the cone, so in the limit F43 applies with the Jacobian at the zero."""
    jacobian, claim = contraction.field.enclose_jacobian(contraction.limit), contraction.field.claim
    highest = _bound_slow_exponent(jacobian, slow_count, claim.step)
    if not highest.is_finite():
        return None
    return Interval(
        round_down(2 * _bound_fast_exponent(jacobian, claim.step), claim.digits + 1),
        round_up(2 * highest, claim.digits + 1),
    )
