"""The deadline of the current work. Long loops, in provers and in the checker, call `check_deadline`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from flint import fmpq

from pgproof.core.numerics.global_settings import read_clock, yield_settings
from pgproof.core.numerics.rationals import parse_positive

MIN_CHECKED_LENGTH = 40
"""Linear algebra on fewer rows than this is fast, and does not check the deadline."""


def parse_timeout(budget: object, default: float = 60) -> float:
    """Return the option `budget` as a number of seconds."""
    if budget is None:
        return default
    # The text of any library's number is in the grammar of exact numbers.
    return float(
        min(parse_positive(budget if isinstance(budget, int) else str(budget), "budget"), fmpq(10**9))
    )


class DeadlineExceeded(Exception):
    """The deadline passed, or the user interrupted the work."""

    cause = "timeout"
    """The value of `values["cause"]` in the undecided result."""

    def format_advice(self, text: str = "try a larger budget") -> str:
        """Return the end of a sentence that reports this error."""
        return f"; {text}"


class Interrupted(DeadlineExceeded):
    cause = "interrupted"

    def format_advice(self, text: str = "") -> str:
        return ""


class CheckTimeoutError(DeadlineExceeded, TimeoutError):
    """A check did not finish within `budget`. The certificate is neither accepted nor rejected."""


@dataclass
class ProgressMonitor:
    """Receives progress messages. Setting `interrupted` ends the work at the next deadline check."""

    show_progress: Callable[[str], None] = field(default=lambda progress: None)
    interrupted: bool = False


_deadline: ContextVar[tuple[float, float] | None] = ContextVar("deadline", default=None)
progress_monitor: ContextVar[ProgressMonitor | None] = ContextVar("watcher", default=None)
_timeouts: ContextVar[list[str] | None] = ContextVar("timeouts", default=None)


def limit_time(seconds: float) -> AbstractContextManager[object]:
    """Limit the block to `seconds`, or to the enclosing deadline if that is earlier."""
    deadline = (read_clock() + seconds, seconds)
    return _set_deadline(min(deadline, _deadline.get() or deadline))


@contextmanager
def _set_deadline(deadline: tuple[float, float] | None) -> Iterator[None]:
    with _deadline.set(deadline):
        yield


def reserve_time(reserve: float) -> AbstractContextManager[object]:
    """End the block this many seconds before the enclosing limit."""
    deadline = _deadline.get()
    return _set_deadline(deadline and (deadline[0] - reserve, deadline[1]))


@contextmanager
def allow_grace_period() -> Iterator[None]:
    """Let the block certify partial results after the work was stopped. After Ctrl-C it has one second."""
    monitor = progress_monitor.get()
    with (
        progress_monitor.set(None),
        limit_time(1 if monitor and monitor.interrupted else get_remaining_seconds()),
    ):
        yield


def get_remaining_seconds() -> float:
    """Return the seconds until the deadline, for a library call that takes its own time limit."""
    deadline = _deadline.get()
    return deadline[0] - read_clock() if deadline else float("inf")


@contextmanager
def detect_timeouts() -> Iterator[Callable[[], DeadlineExceeded | None]]:
    """Yield a function that returns the interrupt or timeout that has affected the block, or None.

    A timeout counts even if it ended only one stage, under a shorter limit, and was caught there.
    """
    messages: list[str] = []
    deadline = _deadline.get()

    def get_timeout() -> DeadlineExceeded | None:
        try:
            check_deadline()
        except DeadlineExceeded as error:
            return error
        return DeadlineExceeded(_format_timeout(deadline[1])) if messages and deadline else None

    with _timeouts.set(messages):
        yield get_timeout


def _format_timeout(limit_seconds: float) -> str:
    return f"timed out after {float(f'{max(limit_seconds, 0):.3g}'):g} s (`budget`)"


def _create_timeout(message: str) -> DeadlineExceeded:
    if (messages := _timeouts.get()) is not None:
        messages.append(message)
    return DeadlineExceeded(message)


def require_time(estimated_seconds: float, operation: str) -> None:
    """Time out now if `operation`, which cannot be interrupted, would end over 1 s after the deadline."""
    check_deadline()
    if (deadline := _deadline.get()) and estimated_seconds > get_remaining_seconds() + 1:
        estimate = f"{operation} needs about {estimated_seconds:,.0f} s more"
        raise _create_timeout(f"{estimate}, so it would have {_format_timeout(deadline[1])}")


def iterate_with_deadline[T](items: Sequence[T]) -> Iterable[T]:
    """Return `items`, with a deadline check before each if there are at least MIN_CHECKED_LENGTH."""
    return items if len(items) < MIN_CHECKED_LENGTH else map(_pass_through_deadline_check, items)


def _pass_through_deadline_check[T](item: T) -> T:
    check_deadline()
    return item


def check_deadline(progress: str | None = None) -> None:
    """Report progress, let waiting threads run, and raise DeadlineExceeded if the work must stop."""
    yield_settings()
    if monitor := progress_monitor.get():
        if monitor.interrupted:
            raise Interrupted("the work was interrupted")
        if progress:
            monitor.show_progress(progress)
    if (deadline := _deadline.get()) and read_clock() > deadline[0]:
        raise _create_timeout(_format_timeout(deadline[1]))
