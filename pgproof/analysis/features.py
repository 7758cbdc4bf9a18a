"""The analysis of a problem with features: each method's convergence, the cause of a failure, and repairs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flint import fmpq

from pgproof.analysis.feature_text import format_analysis
from pgproof.analysis.methods import MethodAnalysis
from pgproof.analysis.regularization import search_regularization
from pgproof.analysis.repairs import Repair, find_repair
from pgproof.analysis.summary import Analysis
from pgproof.api.decision import compute_timeout, decide_claim, decide_within_fraction
from pgproof.core.model.claims import ConvergesClaim, ProjectionClaim
from pgproof.core.numerics.deadline import get_remaining_seconds, limit_time
from pgproof.problems.bandit import Bandit
from pgproof.problems.claim_options import parse_claim
from pgproof.problems.documents import AnyProblem
from pgproof.problems.mdp import MDP
from pgproof.provers.representation.claims import prove_projection
from pgproof.results import Result

_TIME_FRACTIONS = {"npg": 0.3, "pg": 0.6, "kakade": 0.2}
"""For each verdict on every start, in order of evaluation: its fraction of the remaining time."""
_METHODS = ("pg", "npg", "kakade")


def _decide_properties(problem: AnyProblem, regularize: fmpq) -> dict[str, Result]:
    """Decide the claims that involve no run."""
    if regularize:
        return {"optimum": decide_within_fraction(problem, "optimum", 0.3, regularize=regularize)}
    results = (
        {} if isinstance(problem, Bandit) else {"optimum": decide_within_fraction(problem, "optimum", 0.3)}
    )
    if not isinstance(problem, MDP):
        results["projection"] = decide_claim(
            problem, ProjectionClaim(), compute_timeout(0.5), prove_projection
        )
        for name in ("order", "feature", "speculated") if problem.family == "bandit" else ("order",):
            results[name] = decide_within_fraction(problem, "condition", 0.5, name=name)
    return results


def _locate_failures(problem: AnyProblem, analysis: MethodAnalysis) -> None:
    """Decide θ = 0 and almost every start, unless the verdict on every start settles them."""
    options = {"method": analysis.method, "regularize": analysis.regularize}
    if analysis.method == "pg" or not analysis.fails_from_all_starts:
        time_fraction = 0.1 if analysis.method == "pg" else 0.04
        if analysis.every_start.verdict == "undecided":  # θ = 0 may then be the method's only verdict.
            time_fraction *= 4
        analysis.zero = decide_within_fraction(problem, "converges", time_fraction, start=0, **options)
    result = analysis.every_start
    if result.verdict == "undecided" and analysis.method != "pg" and not analysis.regularize:
        # The natural gradients have no rule for almost every start alone, so the search would repeat.
        analysis.almost_all = replace(result, claim=ConvergesClaim(method=analysis.method, almost_all=True))
    elif analysis.is_almost_all_open:
        analysis.almost_all = decide_within_fraction(problem, "converges", 0.15, almost_all=True, **options)


def analyze_features(problem: AnyProblem, options: Mapping[str, Any]) -> Analysis:
    """Analyze with the `method`, `start`, `step` and `regularize` in `options`. Repairs are sought last."""
    claim = parse_claim(problem, {"kind": "converges", **options})  # Bad options fail before any work.
    assert isinstance(claim, ConvergesClaim)
    methods = [claim.method] if "method" in options else _METHODS
    verdicts = {
        method: decide_within_fraction(
            problem, "converges", fraction, method=method, regularize=claim.regularize
        )
        for method, fraction in _TIME_FRACTIONS.items()
        if method in methods
    }
    analyses = [MethodAnalysis(method, claim.regularize, verdicts[method]) for method in methods]
    run = {}
    if options.keys() & {"start", "step"}:
        run[f"{claim.method}-run"] = decide_within_fraction(problem, "converges", 0.6, **options)
    properties = _decide_properties(problem, claim.regularize)
    unproved = [analysis for analysis in analyses if analysis.every_start.verdict != "proved"]
    for analysis in unproved:
        _locate_failures(problem, analysis)
    for analysis in unproved:
        with limit_time(get_remaining_seconds() / 4):
            analysis.repair = find_repair(problem, analysis.method, claim.regularize, properties)
    for analysis in unproved:
        if analysis.method == "pg" and not analysis.fails_from_all_starts:
            with limit_time(get_remaining_seconds() / 8):
                analysis.regularization = search_regularization(problem, claim.regularize)

    results = {name: result for analysis in analyses for name, result in analysis.get_results().items()}
    repairs = {f"{x.method}-repaired": x.repair.problem for x in analyses if isinstance(x.repair, Repair)}
    failures = {x.method: x.failure for x in analyses if x.failure}
    text = format_analysis(problem, analyses, list(run.values()), properties)
    return Analysis(problem, results | run | properties, (*methods[:2], *run), text, repairs, failures)
