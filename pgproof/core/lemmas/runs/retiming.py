"""Lemma B36: the expansion rate around a curve that the run may traverse at a slightly different speed."""

from collections.abc import Sequence
from dataclasses import replace

from flint import arb, fmpq

from pgproof.core.lemmas.runs.contextual_hessian import HessianEnclosure
from pgproof.core.numerics.balls import bound_norm

MAX_SPEED_ERROR = fmpq(1, 16)
"""The largest relative difference between the speeds of a run and of a retimed curve."""


def bound_retimed_expansion(
    hessian: HessianEnclosure,
    slopes: Sequence[arb],
    *,
    gain: int,
    radius: arb,
    min_clock_rate: arb | None,
    negligible: arb,
) -> arb:
    """Return σμ for the feedback w = βm, or infinity. `hessian` encloses σηJ, and `slopes` encloses σb.

    σb is within r of m, so the quadratic form of σbwᵀ is at least that of (β/2)(mmᵀ − r²I). β is about
    2·`gain`/‖m‖², and ‖w‖·`radius` ≤ MAX_SPEED_ERROR. For steps σ ≥ `min_clock_rate`, and a flow has None.
    """
    center = [x.mid() for x in slopes]
    length, error = bound_norm(center), bound_norm(x - c for x, c in zip(slopes, center))
    beta = (2 * gain / (length * length)).min(MAX_SPEED_ERROR / (radius * length)).lower()
    norm = arb(0) if min_clock_rate is None else hessian.bound_norm().upper()
    if not (beta > 0 and beta.is_finite() and (min_clock_rate is None or norm < min_clock_rate)):
        return arb.pos_inf()
    damped = replace(hessian, weights=[*hessian.weights, -beta / 2], rows=[*hessian.rows, center])
    bound = damped.bound_highest(negligible).max(arb(0)) + beta * error * error / 2
    if min_clock_rate is None:
        return bound
    is_slow = norm * norm < negligible * min_clock_rate
    highest = norm if is_slow else norm.min(hessian.bound_highest(negligible).max(arb(0)))
    feedback = beta * length * (length + error)
    return bound + (feedback * feedback + norm * highest) / min_clock_rate
