"""The rate table's discrete and vanilla cells, and long runs on MDPs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pgproof
from benchmarks.mdps import generate_dense_mdp, load_gymnasium
from benchmarks.rows import Row, Workload

CELLS: dict[str, dict[str, Any]] = {
    "vanilla": {"step": 1},
    "vanilla, regularised": {"step": 1, "regularize": 1},
    "Kakade": {"method": "kakade", "step": 1},
    "Kakade, step 1/λ": {"method": "kakade", "step": 2, "regularize": "1/2"},
    "Kakade, step 1/(2λ)": {"method": "kakade", "step": 1, "regularize": "1/2"},
    "Morimura, step 1/λ": {"method": "morimura", "step": "1/2", "regularize": 2},
    "σ = 2, step 1/λ": {"method": "sigma", "sigma": 2, "step": 2, "regularize": "1/2"},
}


def benchmark_claims(
    problem: Callable[[], Any], decide: Callable[..., pgproof.Result], *runs: dict[str, Any]
) -> Any:
    def prepare_workloads() -> tuple[Workload, None]:
        mdp = problem()

        def workload() -> None:
            for options in runs:
                if (result := decide(mdp, **options)).verdict != "proved":
                    raise RuntimeError(result.statement)

        return workload, None

    return prepare_workloads


def _load_mdp(name: str) -> pgproof.MDP:
    return pgproof.MDP(**load_gymnasium(name))


_TWO_STATE = partial(pgproof.load, "two-state")
_LONG_RUN = {"step": 1, "steps": 10**12}

ROWS = (
    Row(
        "discrete cells of the table, two-state",
        benchmark_claims(_TWO_STATE, pgproof.rate, *CELLS.values()),
        seconds=2.5,
    ),
    Row(
        "discrete cells of the table, dense 20 × 4",
        benchmark_claims(lambda: pgproof.MDP(**generate_dense_mdp(20, 4)), pgproof.rate, *CELLS.values()),
        seconds=40,
    ),
    Row(
        "rate of Kakade's steps, FrozenLake 4×4",
        benchmark_claims(partial(_load_mdp, "FrozenLake-v1"), pgproof.rate, CELLS["Kakade"]),
    ),
    Row(
        "rate of Kakade's steps, Taxi",
        benchmark_claims(partial(_load_mdp, "Taxi-v4"), pgproof.rate, CELLS["Kakade"]),
    ),
    Row("10¹² vanilla steps, two-state", benchmark_claims(_TWO_STATE, pgproof.state, _LONG_RUN)),
    Row(
        "10¹² of Kakade's steps, two-state",
        benchmark_claims(_TWO_STATE, pgproof.state, _LONG_RUN | {"method": "kakade"}),
    ),
)
