"""Assertions that compare users' own updates with certified ones, on problems that Hypothesis draws."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import hypothesis
import numpy as np
from hypothesis import strategies as st
from scipy.special import softmax

from pgproof.core.errors import InputError, format_value
from pgproof.hunting.isolation import call_outside_test_context, remove_new_caches
from pgproof.problems.arrays import FloatArray, ProblemArrays
from pgproof.problems.coercion import coerce_integer
from pgproof.problems.loading import load
from pgproof.strategies import bandits
from pgproof.testing.cases import Case, Update, draw_cases
from pgproof.testing.diagnosis import METHOD_TITLES, Observation, format_failure
from pgproof.testing.reference import compute_reference, detect_single_precision

CALIBRATION_EXAMPLES = 15


class _Mismatch(Exception):
    """Reports a failing case to Hypothesis."""


def _run_examples(
    test: Callable[[Case], None], cases: st.SearchStrategy[Case], count: int, seed: int
) -> None:
    """Call `test` on `count` cases. If it raises, its last call is on the smallest failing case."""
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )

    def run_case(case: Case) -> None:
        try:
            test(case)
        except Exception as error:
            error.add_note(f"The case:\n{case.format_setup()}")
            raise

    with remove_new_caches():
        call_outside_test_context(
            lambda: hypothesis.seed(seed)(settings(hypothesis.given(cases)(run_case)))()
        )


def _build_cases(problems: Any) -> st.SearchStrategy[Case]:
    if problems is None:
        problems = bandits()
    elif not isinstance(problems, st.SearchStrategy):
        sources = problems if isinstance(problems, list | tuple) else [problems]
        if not sources:
            raise InputError("problems: expected a strategy or at least one problem, got an empty list")
        problems = st.sampled_from(list(map(load, sources)))
    return draw_cases(problems.map(load))


def _compare_update(
    update: Update,
    call: str,
    method: str,
    problems: Any,
    regularize: Any,
    dtype: Any,
    examples: int,
    seed: int,
) -> None:
    """Raise AssertionError if `update`, which the code `call` invokes, differs from `method` on some case."""
    __tracebackhide__ = True
    cases, observations, single_precision_votes = _build_cases(problems), list[Observation](), list[bool]()

    def calibrate_case(case: Case) -> None:
        if reference := compute_reference(case, method, regularize):
            with suppress(Exception):  # The comparison reports an error, on a smaller case.
                single_precision_votes.append(detect_single_precision(case, update, reference))

    def compare_case(case: Case) -> None:
        if reference := compute_reference(case, method, regularize):
            observations.append(Observation(case, case.call_update(update)[0], reference))
            if not reference.accepts_case(case, observations[-1].theta, dtype):
                raise _Mismatch

    examples = coerce_integer(examples, "examples", 1, 10**9)
    if dtype is None:
        _run_examples(calibrate_case, cases, CALIBRATION_EXAMPLES, seed)
        dtype = np.float32 if any(single_precision_votes) else np.float64
    try:
        _run_examples(compare_case, cases, examples, seed)
    except _Mismatch:
        raise AssertionError(format_failure(observations, method, regularize, dtype, call)) from None
    if not observations:
        raise AssertionError("no step of these problems was certified in time, so nothing was compared")


def _get_function_name(function: Any, default: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else default


def assert_update_matches(
    update: Update,
    method: str = "pg",
    problems: Any = None,
    *,
    regularize: Any = None,
    dtype: Any = None,
    examples: int = 100,
    seed: int = 0,
) -> None:
    """Assert that `update(arrays, theta, step)` returns the next θ of `method`, up to rounding.

    - arrays: `problem.to_numpy()`. On a tabular MDP, `theta` is an S × A table of logits.
    - problems: a strategy, a problem or a list of problems. The default is `strategies.bandits()`.
    - dtype: the precision in which `update` computes. By default it is measured.
    """
    __tracebackhide__ = True
    if method not in METHOD_TITLES:
        raise InputError(f"method: expected one of {', '.join(METHOD_TITLES)}, got {format_value(method)}")
    call = f"{_get_function_name(update, 'update')}(arrays, theta, step)"
    _compare_update(update, call, method, problems, regularize, dtype, examples, seed)


def compute_mean_estimate(
    estimator: Callable[..., Any], arrays: ProblemArrays, theta: FloatArray
) -> FloatArray:
    """Return the exact mean of `estimator` over the action and, on a contextual bandit, the context."""
    if arrays.transitions is not None or arrays.features is None or arrays.reference is None:
        raise InputError("problems: an estimator is tested on bandits and contextual bandits, not on MDPs")
    with np.errstate(divide="ignore"):
        masses = softmax(arrays.features @ theta + np.log(arrays.reference), axis=-1)
    if arrays.initial is not None:
        masses *= arrays.initial[:, None]
    mean = np.zeros_like(theta)
    for index in np.argwhere(masses > 0).tolist():
        context = {"context": index[0]} if len(index) == 2 else {}
        estimate = estimator(arrays, theta.copy(), index[-1], arrays.rewards[*index], **context)
        mean += masses[*index] * np.asarray(estimate, float)
    return mean


def assert_estimator_unbiased(
    estimator: Callable[..., Any],
    problems: Any = None,
    *,
    regularize: Any = None,
    dtype: Any = None,
    examples: int = 100,
    seed: int = 0,
) -> None:
    """Assert that the mean of `estimator(arrays, theta, action, reward)` over the actions is the gradient.

    On a contextual bandit it also receives `context=`. The options are those of `assert_update_matches`.
    """
    __tracebackhide__ = True

    def update(arrays: ProblemArrays, theta: FloatArray, step: float) -> FloatArray:
        return theta + step * compute_mean_estimate(estimator, arrays, theta)

    name = _get_function_name(estimator, "estimator")
    call = f"theta + step * pgproof.testing.compute_mean_estimate({name}, arrays, theta)"
    _compare_update(update, call, "pg", problems, regularize, dtype, examples, seed)
