"""Time each row beside its peer and print a Markdown table: python -m benchmarks [KEYWORD ...]

Keywords select the rows whose module or description contains one. Each row runs in a process of its own, so
that its peak memory, read before the peer runs, is its own.
"""

import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from pkgutil import iter_modules

from benchmarks.rows import Row, Workload


def measure_median_seconds(workload: Workload) -> float:
    """Return the median time of up to 25 runs within about 3 s. A first run under 5 s only warms up."""
    times: list[float] = []
    while len(times) < 2 or (len(times) <= 25 and sum(times[1:]) < 3):
        start_time = time.perf_counter()
        workload()
        times.append(time.perf_counter() - start_time)
        if times[0] > 5:
            return times[0]
    return statistics.median(times[1:])


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def measure_row(module: str, index: int) -> str:
    row: Row = import_module(module).ROWS[index]
    run_pgproof, run_peer = row.prepare_workloads()
    pgproof_seconds = measure_median_seconds(run_pgproof)
    processes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    megabytes = max(resource.getrusage(scope).ru_maxrss for scope in processes) / 1024
    peer, ratio, goals, met = "", "", [], True
    if run_peer:
        peer_seconds = measure_median_seconds(run_peer)
        speedup = peer_seconds / pgproof_seconds
        peer, ratio = f"{row.peer}: {format_duration(peer_seconds)}", f"{float(f'{speedup:.3g}'):g}x"
        if row.speedup:
            goals.append(f"{row.speedup:g}x")
            met = speedup >= row.speedup
    if row.seconds:
        goals.append(format_duration(row.seconds))
        met = met and pgproof_seconds <= row.seconds
    goal = f"{', '.join(goals)}: {'met' if met else '**missed**'}" if goals else ""
    return (
        f"| {row.title} | {format_duration(pgproof_seconds)} | {megabytes:.0f} | {peer} | {ratio} | {goal} |"
    )


def main(keywords: list[str]) -> None:
    print("| work | pgproof | peak MB | peer | speed-up | goal |\n|---|---|---|---|---|---|")
    for module in iter_modules([str(Path(__file__).parent)], "benchmarks."):
        for index, row in enumerate(getattr(import_module(module.name), "ROWS", ())):
            if not keywords or any(keyword in module.name or keyword in row.title for keyword in keywords):
                with ProcessPoolExecutor(1, get_context("forkserver")) as process:
                    line = process.submit(measure_row, module.name, index)
                    failure = line.exception()
                print(f"| {row.title} | **failed**: {failure} |" if failure else line.result(), flush=True)
