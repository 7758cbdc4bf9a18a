"""Workers, on this machine or on a Dask cluster. Records are returned in order, from a bounded queue."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any

from pgproof.core.errors import InputError, format_value
from pgproof.core.numerics.deadline import check_deadline
from pgproof.extras import import_optional
from pgproof.solvers.isolation import count_cpus, create_process_pool
from pgproof.surveys.records import Record

BATCH_SIZE = 8
BATCHES_PER_WORKER = 16
MAX_ATTEMPTS = 3

type Task = Callable[[list[Record]], list[Record]]
type Job = Future[list[Record]]


class WorkersLostError(Exception):
    """The workers fail repeatedly, or the scheduler is unreachable."""


def _poll_job(future: Job, worker_count: int) -> bool:
    """Return whether `future` ends within 0.2 s."""
    check_deadline(None if worker_count else "waiting for the cluster to have a worker")
    return bool(wait([future], timeout=0.2).done) or future.cancelled()


def _is_successful(future: Job) -> bool:
    return future.done() and not future.cancelled() and future.exception() is None


class WorkerPool:
    """An executor that is restarted after a failure."""

    def __init__(
        self, start_executor: Callable[[], Any], count_workers: Callable[[], int], task: Task
    ) -> None:
        self.start_executor, self.count_workers, self.task = start_executor, count_workers, task
        self.executor = start_executor()

    def _submit_batch(self, batch: list[Record]) -> Job:
        future: Job = Future()
        try:
            future = self.executor.submit(self.task, batch)
        except Exception as error:  # A broken pool and a closed client have no narrower type in common.
            future.set_exception(error)
        return future

    def _restart_executor(self) -> None:
        self.executor.shutdown(wait=False)
        self.executor = self.start_executor()

    def _retry_in_isolation(self, batch: list[Record]) -> list[Record]:
        """Decide a batch with no other pending, so that a failure is attributable to it.

        An instance whose worker dies MAX_ATTEMPTS times gets an error, provided that an empty batch succeeds.
        """
        for _ in range(1 if len(batch) > 1 else MAX_ATTEMPTS):
            future = self._submit_batch(batch)
            while not _poll_job(future, self.count_workers()):
                pass
            try:
                return future.result()
            except Exception as error:
                cause = format_value(error, 200)
                self._restart_executor()
        if not batch:
            raise WorkersLostError(f"the workers failed {MAX_ATTEMPTS} times in a row with {cause}")
        if len(batch) > 1:
            return [record for entry in batch for record in self._retry_in_isolation([entry])]
        self._retry_in_isolation([])
        return [
            batch[0] | {"error": f"its worker died {MAX_ATTEMPTS} times in a row, perhaps for lack of memory"}
        ]

    def decide_entries(self, entries: Iterable[Record], batch_size: int = BATCH_SIZE) -> Iterator[Record]:
        """Yield the records of `entries`, in order. The batches of a lost worker are resubmitted."""
        remaining_entries = iter(entries)
        pending_batches: deque[tuple[list[Record], Job]] = deque()
        while True:
            worker_count = self.count_workers()
            max_pending = BATCHES_PER_WORKER * (worker_count or 1)
            while len(pending_batches) < max_pending and (
                batch := list(islice(remaining_entries, batch_size))
            ):
                pending_batches.append((batch, self._submit_batch(batch)))
            if not pending_batches:
                return
            if not _poll_job(pending_batches[0][1], worker_count):
                continue
            batch, future = pending_batches.popleft()
            if _is_successful(future):
                yield from future.result()
                continue
            self._restart_executor()
            yield from self._retry_in_isolation(batch)
            pending_batches = deque(
                (batch, job if _is_successful(job) else self._submit_batch(batch))
                for batch, job in pending_batches
            )


@contextmanager
def start_local_workers(count: int | None, task: Task) -> Iterator[WorkerPool]:
    worker_count = count or count_cpus()
    pool = WorkerPool(lambda: create_process_pool(worker_count), lambda: worker_count, task)
    try:
        yield pool
    finally:
        pool.executor.shutdown(kill_workers=True)


@contextmanager
def connect_to_cluster(scheduler: str, task: Task) -> Iterator[WorkerPool]:
    distributed = import_optional("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"scheduler: no Dask scheduler at {format_value(scheduler)}: {error}") from None

    def count_workers() -> int:
        try:
            return len(client.nthreads())
        except Exception as error:  # The type depends on the state of the client's reconnection.
            raise WorkersLostError(
                f"the scheduler at {format_value(scheduler)} no longer responds"
            ) from error

    with client:
        yield WorkerPool(lambda: client.get_executor(pure=False), count_workers, task)
