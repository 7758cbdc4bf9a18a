"""The real zeros of a sum of exponentials Σ c·e^{kt}, given as a sparse polynomial in y = e^t."""

from collections.abc import Sequence
from typing import NamedTuple

from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from pgproof.core.numerics.deadline import check_deadline

POLYNOMIALS = fmpq_mpoly_ctx.get(("y",))
MAX_GCD_DEGREE = 5_000
MAX_BISECTIONS = 200

type Terms = Sequence[tuple[arb, arb]]


class _Sample(NamedTuple):
    """At the point t: h = log P − log Q, and the derivatives of log P and of log Q, which never decrease."""

    t: fmpq
    log_ratio: arb
    positive_slope: arb
    negative_slope: arb


def _evaluate_logarithm(terms: Terms, t: fmpq) -> tuple[arb, arb]:
    """Return log Σ c·e^{kt} over the `terms` (k, c), and its derivative."""
    values = [(k * t).exp() * c for k, c in terms]
    total = sum(values, arb(0))
    return total.log(), sum((k * x for (k, _), x in zip(terms, values, strict=True)), arb(0)) / total


def count_zeros(polynomial: fmpq_mpoly) -> int | None:
    """Return the number of distinct positive zeros of a non-zero `polynomial`, or None if that is undecided.

    Write it as P − Q with positive coefficients. The line is divided into intervals on which log P − log Q
    is monotone or has no zero, and the changes of sign between their ends are counted.
    """
    polynomial, _ = polynomial.deflation() if len(polynomial) > 1 else (polynomial, None)
    if polynomial.total_degree() <= MAX_GCD_DEGREE:
        polynomial /= polynomial.gcd(polynomial.derivative(0))
    coefficients, degree = polynomial.coeffs(), max(polynomial.total_degree(), 1)
    sign_changes = sum((a > 0) != (b > 0) for a, b in zip(coefficients, coefficients[1:]))
    if sign_changes <= 1:
        return sign_changes  # Descartes' rule of signs.
    positive, negative = (
        [(arb(fmpq(k, degree)), arb(sign * c)) for (k,), c in polynomial.terms() if sign * c > 0]
        for sign in (1, -1)
    )

    def evaluate_sample(t: fmpq) -> _Sample:
        check_deadline()
        (log_p, slope_p), (log_q, slope_q) = (
            _evaluate_logarithm(positive, t),
            _evaluate_logarithm(negative, t),
        )
        return _Sample(t, log_p - log_q, slope_p, slope_q)

    def is_monotone(left: _Sample, right: _Sample) -> bool:
        return left.positive_slope > right.negative_slope or left.negative_slope > right.positive_slope

    # At an infinite end, each slope is the extreme exponent and the extreme term gives the sign.
    lowest = _Sample(fmpq(0), arb(coefficients[-1]), positive[-1][0], negative[-1][0])
    highest = _Sample(fmpq(0), arb(coefficients[0]), positive[0][0], negative[0][0])
    # No bisection of [−2ⁿ, 2ⁿ⁺¹] meets t = 0, the only rational point at which the sum can vanish.
    ends = (
        (evaluate_sample(-(fmpq(2) ** n)), evaluate_sample(fmpq(2) ** (n + 1))) for n in range(MAX_BISECTIONS)
    )
    outer = next(((a, b) for a, b in ends if is_monotone(lowest, a) and is_monotone(b, highest)), None)
    if outer is None:
        return None
    samples, pending = [lowest, outer[0]], [outer[1]]
    while pending:
        left, right = samples[-1], pending[-1]
        max_slope = (right.positive_slope - left.negative_slope).max(
            right.negative_slope - left.positive_slope
        )
        if is_monotone(left, right) or abs(left.log_ratio + right.log_ratio) > max_slope * (right.t - left.t):
            samples.append(pending.pop())
        elif len(pending) < MAX_BISECTIONS:
            pending.append(evaluate_sample((left.t + right.t) / 2))
        else:
            return None
    values = [entry.log_ratio for entry in (*samples, highest)]
    if not all(x > 0 or x < 0 for x in values):
        return None
    return sum((a > 0) != (b > 0) for a, b in zip(values, values[1:]))
