"""Working precisions, and retries at higher ones."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from math import ceil, inf, log2

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.numerics.deadline import DeadlineExceeded, get_remaining_seconds
from pgproof.provers.certify import retry_with_higher_precision
from pgproof.solvers.errors import Undecided

MAX_BOUND_RATIO = fmpq(19, 10)
"""The ratio of the upper to the lower bound that ends the search for a rate."""

type Candidate = Callable[[], Theorem]
"""Certifies one witness, or raises Rejected."""


def compute_working_bits(digits: int) -> int:
    return 64 * ceil(digits * log2(10) / 64) + 64


def count_leading_zeros(x: fmpq) -> int:
    """Return about −log₁₀ x, or 0 if x > 1."""
    return int((1 / x).floor().bit_length() / log2(10))


def has_digits(x: arb, digits: int) -> bool:
    """Return whether `x` is positive and narrow enough to be reported with `digits`."""
    return bool(x > 0 and x.rad() * 10 ** (digits + 1) < x.min(arb(1)))


def certify_best_before_deadline(candidates: Iterable[Candidate]) -> Theorem:
    """Certify the last of successively better `candidates`, so that the result does not depend on the clock.

    An earlier one is certified after an eighth of the time, and is returned only after a timeout.
    """
    fallback_seconds, fallback, fallback_result = get_remaining_seconds() * 7 / 8, None, None
    candidate = None
    try:
        for candidate in candidates:
            if get_remaining_seconds() < fallback_seconds:
                fallback_seconds, fallback = -inf, candidate
                with suppress(Rejected):
                    fallback_result = candidate()
        if candidate is None:
            raise Undecided("the run did not reach the region of a lemma")
        return fallback_result if fallback_result and fallback is candidate else candidate()
    except DeadlineExceeded:
        if fallback_result is None:
            raise
        return fallback_result


def retry_with_more_digits(attempt_proof: Callable[[int], Theorem], digits: int) -> Theorem:
    """Call `attempt_proof(digits)`, with up to five times the digits while the checker rejects the path."""
    return retry_with_higher_precision(attempt_proof, digits, 5 * digits, "digits")


def certify_best_candidate(generate: Callable[[int], Iterable[Candidate]], digits: int) -> Theorem:
    """Certify the best candidate of `generate(digits)`, with more digits if the checker rejects it."""
    return retry_with_more_digits(lambda digits: certify_best_before_deadline(generate(digits)), digits)


def improve_theorem(fallback: Theorem | None, prove_sharper: Callable[[], Theorem]) -> Theorem:
    """Return the result of `prove_sharper`, or any `fallback` if that search fails or times out."""
    try:
        return prove_sharper()
    except Undecided, DeadlineExceeded:
        if fallback is None:
            raise
        return fallback
