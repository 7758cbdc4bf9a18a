"""A vector field at all the nodes of a segment at once. Rows are coordinates of θ, and columns are nodes."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
from flint import arb, ctx

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.fields import build_vector_field
from pgproof.core.numerics.arithmetic import Arithmetic
from pgproof.solvers.integrator.linearized import Array, Jacobian

MAX_UNKNOWNS = 4_000
"""The largest product of coordinates and coefficients for which the complex step computes a Jacobian."""
_COMPLEX_STEP = 2.0**-80


class BatchField(Protocol):
    max_coefficients: int
    """The longest polynomial that time and memory allow."""
    is_vectorized: bool
    """Whether floats cost much less than the working precision."""
    supplies_evaluation: bool
    """Whether `compute_velocity` returns the rows of a segment's `evaluation` too."""

    def linearize(self, points: Array, factor: float) -> tuple[Array, Jacobian]:
        """Return `factor` times the velocity and its Jacobian at `points`, in floats."""

    def compute_velocity(self, points: Array, tolerance: arb | None = None) -> Array:
        """Return the velocity at the working precision, or at least to within `tolerance`."""


def _get_middle_entry(x: Any) -> Any:
    return x.flat[x.size // 2] if isinstance(x, np.ndarray) else x


DOUBLES = Arithmetic(lambda q: float(arb(q)), lambda x: _get_middle_entry(x).real, np.exp, np.log)
WORKING_PRECISION = Arithmetic(arb, lambda x: arb(_get_middle_entry(x)).mid(), np.exp, np.log)


def _stack_entries(entries: Sequence[Any], shape: tuple[int, ...], dtype: type) -> Array:
    """Return a velocity as one array. An entry that does not depend on θ is a scalar."""
    result: Array = np.empty((len(entries), *shape), dtype)
    for i, entry in enumerate(entries):
        result[i] = entry
    return result


class GenericBatchField:
    """The checker's own formula for any method, with an array of nodes for each number."""

    is_vectorized = supplies_evaluation = False

    def __init__(self, problem: Any, claim: RunClaim) -> None:
        self._doubles = build_vector_field(problem, claim, DOUBLES)
        self._get_precise_field = cache(lambda bits: build_vector_field(problem, claim, WORKING_PRECISION))
        self.max_coefficients = MAX_UNKNOWNS // len(self._doubles.enclose_start())

    def linearize(self, points: Array, factor: float) -> tuple[Array, Jacobian]:
        perturbed = points[:, None, :] + 1j * _COMPLEX_STEP * np.eye(len(points))[:, :, None]
        velocity = factor * _stack_entries(
            self._doubles.compute_velocity(list(perturbed)), perturbed.shape[1:], complex
        )
        return velocity.real[:, 0], np.nan_to_num(velocity.imag / _COMPLEX_STEP, posinf=0, neginf=0)

    def compute_velocity(self, points: Array, tolerance: arb | None = None) -> Array:
        return _stack_entries(
            self._get_precise_field(ctx.prec).compute_velocity(list(points)), points.shape[1:], object
        )
