"""Surveys on one worker and on two, and the time to refute a false conjecture."""

import pgproof
from benchmarks.coverage_hunting import FALSE_CONJECTURES
from benchmarks.rows import Row, Workload


def _prepare_surveys() -> tuple[Workload, Workload]:
    return lambda: pgproof.survey(count=10_000, workers=2), lambda: pgproof.survey(count=10_000, workers=1)


def _build_search_row(name: str) -> Row:
    return Row(f"search {name}, shrinking included", lambda: (lambda: pgproof.search(name), None), seconds=10)


ROWS = (
    Row(
        "survey of 10,000 bandits on two workers, start-up included",
        _prepare_surveys,
        "one worker",
        speedup=1.7,
    ),
    *map(_build_search_row, FALSE_CONJECTURES),
)
