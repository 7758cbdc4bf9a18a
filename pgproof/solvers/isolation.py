"""Worker processes, which can be ended at the deadline even during a long library call."""

import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, wait
from contextlib import contextmanager
from multiprocessing import current_process, resource_tracker
from typing import Any

import loky

from pgproof.core.numerics.deadline import check_deadline
from pgproof.solvers.errors import Undecided

_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """Block SIGINT, so that a new process inherits the mask. The parent receives it after the block."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it would unblock SIGINT.
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


class _LocalPool(loky.ProcessPoolExecutor):  # type: ignore[misc]
    def submit(self, *call: Any) -> Any:
        with _block_interrupts():
            return super().submit(*call)


def count_cpus() -> int:
    """Return the number of cores that this process may use."""
    return int(loky.cpu_count())


def create_process_pool(worker_count: int) -> Any:
    """Return an executor whose processes ignore SIGINT and exit when idle, as after their parent's death."""
    return _LocalPool(
        worker_count,
        timeout=10,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env=_SINGLE_THREAD_ENVIRONMENT,
    )


def run_in_subprocess[T](progress: str, function: Callable[..., T], *arguments: Any) -> T:
    """Return `function(*arguments)`. All must pickle. A daemon cannot start a process, so it calls it."""
    if current_process().daemon:
        return function(*arguments)
    executor = create_process_pool(1)
    try:
        future = executor.submit(function, *arguments)
        while not wait([future], timeout=0.05).done:
            check_deadline(progress)
        result: T = future.result()
        return result
    except BrokenExecutor:
        raise Undecided(f"the process that was {progress} died, perhaps for lack of memory") from None
    finally:
        executor.shutdown(kill_workers=True)
