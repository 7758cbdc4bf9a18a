"""The linear equations of one Newton step of the collocation method, in floats."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.linalg.lapack import dgetrf, dgetrs
lazy from scipy.sparse.linalg import LinearOperator, gmres

type Array = np.typing.NDArray[Any]

MIN_ITERATIVE_DIMENSION = 12
"""From this dimension on, iteration costs less than a factorization."""
MAX_FACTORED_UNKNOWNS = 800
"""Above this size, a shorter segment costs less than a factorization."""
MAX_ITERATIONS = 60


@dataclass(frozen=True)
class SplitJacobian:
    """The Jacobians J_k = M + R_k at the nodes, with one symmetric M = axes·diag(eigenvalues)·axesᵀ."""

    eigenvalues: Array
    axes: Any
    """An orthogonal matrix, dense or sparse."""
    multiply_remainder: Callable[[Array], Array]
    """Multiplies column k of its argument by R_k."""
    norm: float
    """An estimate of the largest ‖J_k‖."""
    estimate_expansion: Callable[[], float] | None = None
    """Returns an estimate of the checker's bound on the eigenvalues."""


type Jacobian = Array | SplitJacobian
"""An array has the shape (dimension, dimension, node count)."""


def estimate_norm(jacobian: Jacobian) -> float:
    return jacobian.norm if isinstance(jacobian, SplitJacobian) else float(np.abs(jacobian).sum(axis=1).max())


def _split_dense(jacobian: Array) -> SplitJacobian:
    mean = jacobian.mean(axis=2)
    eigenvalues, axes = np.linalg.eigh(symmetric := (mean + mean.T) / 2)
    remainder = np.ascontiguousarray(jacobian.transpose(2, 0, 1)) - symmetric
    return SplitJacobian(eigenvalues, axes, lambda x: np.matvec(remainder, x.T).T, estimate_norm(jacobian))


class LinearizedSystem:
    """Solves (x·Sᵀ)_k − J_k (x·Vᵀ)_k = residual_k for x, a row of coefficients for each coordinate.

    Row k of `slopes` S and of `values` V belongs to equation k, and so does the Jacobian J_k.
    """

    def __init__(self, slopes: Array, values: Array, jacobian: Jacobian) -> None:
        self.slopes, self.values, self.jacobian = slopes, values, jacobian
        self.is_iterative = isinstance(jacobian, SplitJacobian) or len(jacobian) >= MIN_ITERATIVE_DIMENSION

    def solve(self, residual: Array, tolerance: float = 1e-14) -> Array:
        """Return x to the relative `tolerance`, or raise LinAlgError."""
        if self.is_iterative and (solution := self._solve_by_iteration(residual, tolerance)) is not None:
            return solution
        self.is_iterative = False
        is_large = len(residual) >= MIN_ITERATIVE_DIMENSION and residual.size > MAX_FACTORED_UNKNOWNS
        if is_large or isinstance(self.jacobian, SplitJacobian):
            return self._solve_by_gmres(residual)
        return self._solve_factored(residual.ravel()).reshape(residual.shape)

    @cached_property
    def _solve_factored(self) -> Callable[[Array], Array]:
        jacobian = np.asarray(self.jacobian)
        dimension, size = len(jacobian), len(self.slopes)
        blocks = -np.einsum("ilj,jk->ijlk", jacobian, self.values)
        blocks[range(dimension), :, range(dimension)] += self.slopes
        matrix = blocks.reshape(dimension * size, dimension * size)
        if len(matrix) < 200:  # Caching the factors would save less time than importing SciPy takes.
            return lambda residual: np.linalg.solve(matrix, residual)
        factors = dgetrf(matrix)[:2]
        return lambda residual: dgetrs(*factors, residual)[0]

    @cached_property
    def _split(self) -> SplitJacobian:
        return self.jacobian if isinstance(self.jacobian, SplitJacobian) else _split_dense(self.jacobian)

    @cached_property
    def _inverses(self) -> Array:
        return np.linalg.inv(self.slopes - self._split.eigenvalues[:, None, None] * self.values)

    def _apply_preconditioner(self, residual: Array) -> Array:
        """Return the solution with M in place of each J_k. The equations decouple along M's axes."""
        solution: Array = self._split.axes @ np.matvec(self._inverses, self._split.axes.T @ residual)
        return solution

    def _compute_remaining_residual(self, preconditioned: Array) -> Array:
        return self._split.multiply_remainder(preconditioned @ self.values.T)

    def _solve_by_iteration(self, residual: Array, tolerance: float) -> Array | None:
        """Sum the Neumann series of the preconditioned system. Return None unless it converges quickly."""
        total = np.zeros_like(residual)
        for _ in range(MAX_ITERATIONS):
            total += (term := self._apply_preconditioner(residual))
            if np.abs(term).max() <= tolerance * np.abs(total).max() < np.inf:
                return total
            residual = self._compute_remaining_residual(term)
        return None

    def _solve_by_gmres(self, residual: Array) -> Array:
        def multiply(x: Array) -> Array:
            return (
                x
                - self._compute_remaining_residual(
                    self._apply_preconditioner(x.reshape(residual.shape))
                ).ravel()
            )

        operator = LinearOperator((residual.size, residual.size), multiply, dtype=float)
        solution, _ = gmres(operator, residual.ravel(), rtol=1e-12, restart=MAX_ITERATIONS, maxiter=1)
        if not np.abs(multiply(solution) - residual.ravel()).max() <= 1e-4 * np.abs(residual).max():
            raise np.linalg.LinAlgError("GMRES did not converge: the segment is too long")
        return self._apply_preconditioner(solution.reshape(residual.shape))
