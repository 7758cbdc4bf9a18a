"""Time every claim at a usual size and at ten times that: python -m benchmarks.scaling [KEYWORD ...]

A line is selected if its family and command contain every keyword. The instances are seeded, with
full-precision floats. Both times include reading the problem's file; only the command line's includes
start-up. A call that takes Python over 3 s is not repeated on the command line. After a timeout, the
larger size is skipped.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

import pgproof
from benchmarks.large_runs import generate_gaussian_bandit
from benchmarks.mdps import generate_garnet
from benchmarks.table import format_duration

BUDGET_SECONDS = 10
MAX_REPEATED_SECONDS = 3
POSITIONAL_OPTIONS = ("problem", "name", "path")

type Arrays = dict[str, Any]


def generate_bandit(action_count: int, dimension: int) -> Arrays:
    features, rewards = generate_gaussian_bandit(action_count, dimension)
    return {"features": features, "rewards": rewards}


def generate_contextual_bandit(context_count: int, action_count: int, dimension: int) -> Arrays:
    arrays = generate_bandit(context_count * action_count, dimension)
    return {key: x.reshape(context_count, action_count, *x.shape[1:]) for key, x in arrays.items()}


def generate_tabular_mdp(state_count: int, action_count: int) -> Arrays:
    transitions, rewards = generate_garnet(state_count, action_count)
    return {"transitions": transitions, "rewards": rewards, "discount": 0.9}


def generate_feature_mdp(state_count: int, action_count: int, dimension: int) -> Arrays:
    arrays = generate_contextual_bandit(state_count, action_count, dimension)
    return arrays | generate_tabular_mdp(state_count, action_count)


class Call(NamedTuple):
    command: str
    options: dict[str, Any]

    def list_arguments(self) -> list[str]:
        positional = [str(self.options[key]) for key in POSITIONAL_OPTIONS if key in self.options]
        named = [
            f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
            for key, value in self.options.items()
            if key not in POSITIONAL_OPTIONS
        ]
        return [self.command, *positional, *named]


def build_call(command: str, **options: Any) -> Call:
    return Call(command, options)


COMMON_CALLS = (
    build_call("optimum"),
    build_call("optimum", regularize="1/2"),
    build_call("check"),
    build_call("converges"),
    build_call("state", step="1/10", steps=1000),
    build_call("reaches", gap="1/10"),
    build_call("rate"),
    build_call("rate", regularize="1/2"),
    build_call("analyze"),
)
FEATURE_CALLS = (
    *COMMON_CALLS,
    build_call("converges", method="npg"),
    build_call("converges", start=0),
    build_call("converges", regularize="1/2"),
)
CONTEXTUAL_CALLS = (
    build_call("projection"),
    build_call("condition", name="order"),
    build_call("compute-gradient-moments"),
    *FEATURE_CALLS,
)
BANDIT_CALLS = (
    *CONTEXTUAL_CALLS,
    build_call("condition", name="feature"),
    build_call("converges", almost_all=True),
    build_call("converges", sampled=True),
)
TABULAR_CALLS = (
    build_call("condition", name="positivity"),
    *COMMON_CALLS,
    build_call("state", method="kakade", time=10),
    build_call("rate", method="kakade"),
    build_call("rate", method="kakade", step=1),
    build_call("rate", method="morimura", regularize="1/2"),
)


class Family(NamedTuple):
    """The larger instance has ten times the first entry of `shape`."""

    title: str
    generate: Callable[..., Arrays]
    shape: tuple[int, ...]
    calls: tuple[Call, ...]


FAMILIES = (
    Family("bandit", generate_bandit, (20, 4), BANDIT_CALLS),
    Family("contextual", generate_contextual_bandit, (10, 4, 4), CONTEXTUAL_CALLS),
    Family("tabular MDP", generate_tabular_mdp, (20, 4), TABULAR_CALLS),
    Family("MDP with features", generate_feature_mdp, (10, 4, 4), FEATURE_CALLS),
)
DERIVATIONS = (
    build_call("derive", name="pg-gradient"),
    build_call("derive", name="pg-gradient", actions=30),
)


def measure_python(call: Call) -> tuple[str, float]:
    """Return the verdict, or `timeout`, and the seconds."""
    start_time = time.perf_counter()
    result = getattr(pgproof, call.command.replace("-", "_"))(**call.options)
    seconds = time.perf_counter() - start_time
    if call.command == "analyze":
        verdict = "decided" if result.decided else "undecided"
        causes = [result[name].exact_values.get("cause") for name in result.required_names]
    else:
        verdict, causes = result.verdict, [result.exact_values.get("cause")]
    return "timeout" if verdict == "undecided" and "timeout" in causes else verdict, seconds


def measure_command(call: Call) -> float:
    start_time = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-m", "pgproof", *call.list_arguments()], capture_output=True, check=False, text=True
    )
    if process.returncode not in (0, 3):
        raise RuntimeError(f"{call.command} exited with {process.returncode}: {process.stderr}")
    return time.perf_counter() - start_time


def measure_cells(calls: Iterator[Call]) -> Iterator[str]:
    """Yield the verdict, Python's time and the command's time for each size, until one times out."""
    for call in calls:
        limited_call = Call(call.command, call.options | {"budget": BUDGET_SECONDS})
        verdict, seconds = measure_python(limited_call)
        yield from (verdict, format_duration(seconds))
        if verdict == "timeout":
            return
        yield format_duration(measure_command(limited_call)) if seconds <= MAX_REPEATED_SECONDS else ""


def prepare_calls(family: Family, call: Call, directory: Path) -> Iterator[Call]:
    """Write each size's input file. `check` reads the certificate of `optimum`."""
    for factor in (1, 10):
        path = directory / "problem.npz"
        np.savez(path, **family.generate(factor * family.shape[0], *family.shape[1:]))
        if call.command == "check":
            pgproof.optimum(path).save(certificate_path := directory / "optimum.json")
            yield build_call("check", path=certificate_path)
        else:
            yield Call(call.command, {"problem": path} | call.options)


def list_lines(directory: Path) -> Iterator[tuple[str, Call, Iterator[Call]]]:
    for family in FAMILIES:
        for call in family.calls:
            title = f"{family.title} {' × '.join(map(str, family.shape))}"
            yield title, call, prepare_calls(family, call, directory)
    yield "symbolic, 3 actions", DERIVATIONS[0], iter(DERIVATIONS)


def import_provers() -> None:
    """Keep import times out of Python's column."""
    for module in walk_packages(import_module("pgproof.provers").__path__, "pgproof.provers."):
        import_module(module.name)


def main(keywords: list[str]) -> None:
    import_provers()
    print(f"Each call has `--budget {BUDGET_SECONDS}`. The larger size multiplies the first number by 10.\n")
    print("| family | command | verdict | Python | command line | verdict at 10x | Python | command line |")
    print("|---" * 8 + "|")
    with TemporaryDirectory() as directory:
        for title, call, calls in list_lines(Path(directory)):
            label = f"{title} | `{' '.join(call.list_arguments())}`"
            if all(keyword in label for keyword in keywords):
                cells = list(measure_cells(calls))
                print(f"| {label} | {' | '.join(cells + [''] * (6 - len(cells)))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
