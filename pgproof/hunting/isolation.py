"""Isolation of a search from the caller's own use of Hypothesis, with no change to process-wide settings."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context

from hypothesis import currently_in_test_context
from hypothesis.configuration import storage_directory

from pgproof.core.numerics.deadline import ProgressMonitor, progress_monitor

_CACHE_DIRECTORIES = ("constants", "unicode_data", "tmp")


@contextmanager
def remove_new_caches() -> Iterator[None]:
    """If the block creates Hypothesis's directory, remove it afterwards, unless it holds more than caches."""
    storage_path = storage_directory(intent_to_write=False).path
    existed = storage_path.exists()
    try:
        yield
    finally:
        with suppress(OSError):
            if not existed and {path.name for path in storage_path.iterdir()} <= {
                ".gitignore",
                *_CACHE_DIRECTORIES,
            }:
                shutil.rmtree(storage_path)


def call_outside_test_context[T](function: Callable[[], T]) -> T:
    """Call `function`, in a new thread if a Hypothesis test is running: its context is thread-local."""
    if not currently_in_test_context():
        return function()
    monitor = progress_monitor.get() or ProgressMonitor()
    with progress_monitor.set(monitor), ThreadPoolExecutor(1) as executor:
        future = executor.submit(copy_context().run, function)
        try:
            return future.result()
        finally:
            monitor.interrupted |= not future.done()  # A KeyboardInterrupt reaches only the calling thread.
