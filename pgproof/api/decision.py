"""Deciding one claim within a time limit."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import Claim
from pgproof.core.numerics.deadline import (
    DeadlineExceeded,
    detect_timeouts,
    get_remaining_seconds,
    limit_time,
)
from pgproof.problems.claim_options import parse_claim
from pgproof.provers.dispatch import select_prover
from pgproof.results import Result
from pgproof.solvers.errors import Undecided

_result_observer: ContextVar[Callable[[Result], None]] = ContextVar("result_observer")


def observe_results(observer: Callable[[Result], None]) -> AbstractContextManager[object]:
    """In the block, call `observer` with each result that is proved or refuted."""
    return _result_observer.set(observer)


def decide_claim(
    problem: Any, claim: Claim, timeout: float, prove_claim: Callable[[Any, Any], Theorem] | None = None
) -> Result:
    """Return the verdict that `prove_claim` finds within `timeout` seconds, or undecided with the reason.

    The default is the prover that covers the claim. The time to import it does not count.
    """
    prove_claim = prove_claim or select_prover(problem, claim)
    with limit_time(timeout), detect_timeouts() as get_timeout:
        try:
            result = Result.from_theorem(prove_claim(problem, claim))
            if observer := _result_observer.get(None):
                observer(result)
            return result
        except Undecided as error:
            failure = error
        except DeadlineExceeded as error:
            failure = Undecided.from_timeout(error)
        except Rejected as error:
            failure = Undecided(f"the checker rejected the best witness found: {error}")
        # A search that a timeout truncated is no evidence for a mathematical cause.
        if not failure.is_timeout and (expired := get_timeout()):
            failure = Undecided.from_timeout(expired, failure.established)
    established = [Result.from_theorem(theorem) for theorem in failure.established]
    return Result.undecided(problem, claim, str(failure), failure.values, established)


def compute_timeout(time_fraction: float) -> float:
    """Return `time_fraction` of the seconds until the deadline. After the deadline, return infinity."""
    remaining = get_remaining_seconds()
    return remaining * time_fraction if remaining > 0 else float("inf")


def decide_within_fraction(problem: Any, kind: str, time_fraction: float = 1, **options: Any) -> Result:
    """Decide the claim of `kind` and `options` within `time_fraction` of the time until the deadline."""
    return decide_claim(
        problem, parse_claim(problem, {"kind": kind, **options}), compute_timeout(time_fraction)
    )
