"""The message of a failed comparison: what the update matches instead, and code that reproduces it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pgproof.problems.arrays import FloatArray
from pgproof.testing.cases import Case
from pgproof.testing.reference import Reference, compute_reference

METHOD_TITLES = frozendict(
    pg="the policy gradient",
    npg="the least-squares NPG, θ + η(X⁺Q − λθ)",
    kakade="the Fisher NPG, θ + ηF⁺g",
)
MAX_DIAGNOSED_CASES = 30


class Observation(NamedTuple):
    """The next θ that the user's update gave on a case."""

    case: Case
    theta: FloatArray
    reference: Reference


def _generate_explanations(
    observations: Sequence[Observation], method: str, regularize: Any, dtype: Any
) -> Iterator[str]:
    """Yield each common alternative that accounts for every observation."""
    for other, title in METHOD_TITLES.items():
        for weight in (regularize, None) if regularize else (None,):
            references = (
                (case, theta, compute_reference(case, other, weight)) for case, theta, _ in observations
            )
            if all(
                reference and reference.accepts_case(case, theta, dtype)
                for case, theta, reference in references
            ):
                regularizer = " with no regulariser" if regularize and not weight else ""
                yield f'It matches method="{other}", {title}{regularizer}.'
    for explanation, get_factor in (
        ("It has the opposite sign: pgproof's updates ascend.", lambda case: -1),
        (
            "It is too long by the factor 1/(1 − γ): pgproof's objective is R = (1 − γ)μ·V.",
            lambda case: 1 / float(1 - case.model.gamma),
        ),
        ("It ignores `step`.", lambda case: 1 / case.step),
    ):
        rescaled = (
            (case, case.theta + (theta - case.theta) / get_factor(case), ref)
            for case, theta, ref in observations
        )
        if all(reference.accepts_case(case, theta, dtype) for case, theta, reference in rescaled):
            yield explanation


def format_failure(
    observations: Sequence[Observation], method: str, regularize: Any, dtype: Any, call: str
) -> str:
    """Describe the last of `observations`, which is a mismatch. `call` is code for the user's θ."""
    case, theta, reference = observations[-1]
    sample = [observations[-1], *observations[:MAX_DIAGNOSED_CASES]]
    is_finite = np.isfinite(theta).all()
    tolerance = reference.compute_tolerance(case, theta if is_finite else reference.theta, dtype)
    regularizer = f" with regularize={regularize!r}" if regularize else ""
    return "\n".join(
        [
            f'The update does not match method="{method}", {METHOD_TITLES[method]}{regularizer}.',
            *_generate_explanations(sample, method, regularize, dtype),
            f"On the smallest failing case it returns {case.to_user_layout(theta).tolist()}.",
            f"The error is {reference.compute_error(theta) if is_finite else np.nan:.3g}, and "
            f"{np.dtype(dtype)} rounding allows {tolerance:.3g}. To reproduce it:",
            "",
            case.format_setup(),
            f"expected = np.array({case.to_user_layout(reference.theta).tolist()})",
            f"np.testing.assert_allclose({call}, expected, rtol=0, atol={tolerance:.3g})",
        ]
    )
