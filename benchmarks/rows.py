"""A benchmark row: our time, finding and checking included, beside a peer's in the same run."""

from collections.abc import Callable
from dataclasses import dataclass

Workload = Callable[[], object]


@dataclass(frozen=True)
class Row:
    """`prepare_workloads` builds the inputs, untimed, and returns our workload and any peer's.

    The goal is met if peer time / our time is at least `speedup`, and our time is at most `seconds`.
    """

    title: str
    prepare_workloads: Callable[[], tuple[Workload, Workload | None]]
    peer: str = ""
    speedup: float | None = None
    seconds: float | None = None
