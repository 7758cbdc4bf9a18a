"""The analysis of an MDP: its optimum, and the second talk's table of rates from one starting policy."""

from contextlib import suppress
from functools import partial
from typing import Any

from flint import fmpq

from pgproof.analysis.mdp_defaults import ProblemScales, compute_scales
from pgproof.analysis.mdp_text import RateCell, format_optimum, format_rate_table
from pgproof.analysis.preferred_numbers import round_down_to_preferred
from pgproof.analysis.scheduling import run_tasks
from pgproof.analysis.summary import Analysis
from pgproof.api.decision import decide_within_fraction
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.numerics.deadline import DeadlineExceeded
from pgproof.problems.claim_options import parse_claim
from pgproof.problems.coercion import coerce_positive, coerce_rational
from pgproof.problems.mdp import MDP
from pgproof.results import Result

RATE_DIGITS = 6
"""The precision of the limit constants. `rate` gives more on request."""
MAX_SEQUENTIAL_PAIRS = 24
"""Up to this size, the table takes less time than starting worker processes."""


def _list_cells(
    scales: ProblemScales, step: fmpq | None, regularize: fmpq | None, sigma: fmpq
) -> list[RateCell]:
    """Return the cells in order of evaluation: Kakade's first, and last those that the talk omits."""
    regularize = regularize or round_down_to_preferred(scales.max_slack)
    natural_step = step or round_down_to_preferred(4 / scales.min_slack)
    cells = []
    for method in ("kakade", "morimura", "sigma"):
        is_claimed = method != "sigma" or sigma >= 1
        cells += [
            RateCell(f"{method}-flow", method, None, None, is_claimed),
            RateCell(f"{method}-steps", method, natural_step, None, method == "kakade"),
            RateCell(f"{method}-regularized-flow", method, None, regularize, is_claimed),
            RateCell(f"{method}-regularized-steps", method, 1 / regularize, regularize, is_claimed),
        ]
    cells.insert(
        4, RateCell("kakade-regularized-short-steps", "kakade", 1 / (2 * regularize), regularize, True)
    )
    cells += [
        RateCell("pg-regularized-steps", "pg", step or 1 / (2 * regularize), regularize, True),
        RateCell("pg-steps", "pg", step or round_down_to_preferred(1 / scales.max_slack), None, True),
        RateCell("pg-regularized-flow", "pg", None, regularize, False),
        RateCell("pg-flow", "pg", None, None, False),
    ]
    return sorted(cells, key=lambda cell: not cell.is_claimed)


def _compute_scales_or_default(mdp: MDP, optimum: Result) -> ProblemScales:
    with suppress(DeadlineExceeded):
        if optimum.verdict == "proved":
            return compute_scales(mdp, optimum.exact_values)
    return ProblemScales()


def _decide_rate(mdp: MDP, cell: RateCell, start: Any, sigma: fmpq) -> Result:
    """`digits` bounds an absolute width, so raise it until a finite end time has 5 significant digits."""
    options = {"method": cell.method, "step": cell.step, "regularize": cell.regularize, "start": start}
    options["sigma"] = sigma if cell.method == "sigma" else None
    result = decide_within_fraction(mdp, "rate", digits=RATE_DIGITS, **options)
    for digits in (RATE_DIGITS * 2**k for k in range(1, 7)):
        time = result.exact_values.get("time")
        if not isinstance(time, Interval) or (time.upper - time.lower) * 10**5 <= time.lower:
            break
        refined = decide_within_fraction(mdp, "rate", digits=digits, **options)
        if refined.verdict != "proved":
            break
        result = refined
    return result


def analyze_mdp(mdp: MDP, start: Any, step: Any, sigma: Any, regularize: Any) -> Analysis:
    sigma = coerce_rational("3/2" if sigma is None else sigma, "sigma")
    step = None if step is None else coerce_positive(step, "step")
    regularize = None if regularize is None else coerce_positive(regularize, "regularize")
    run = parse_claim(mdp, {"kind": "rate", "method": "sigma", "sigma": sigma, "start": start})
    results = {
        "optimum": decide_within_fraction(mdp, "optimum"),
        "positivity": decide_within_fraction(mdp, "condition", 0.1, name="positivity"),
    }
    cells = _list_cells(_compute_scales_or_default(mdp, results["optimum"]), step, regularize, sigma)
    tasks = {cell.name: partial(_decide_rate, mdp, cell, start, sigma) for cell in cells}
    results |= run_tasks(tasks, in_parallel=len(mdp.pairs) > MAX_SEQUENTIAL_PAIRS)
    parts = [format_optimum(mdp, results), format_rate_table(cells, results, sigma, start is None)]
    parts += [f"note: {note}" for note in run.notes]
    required_names = ("optimum", *(cell.name for cell in cells if cell.is_claimed))
    return Analysis(mdp, results, required_names, "\n\n".join(parts))
