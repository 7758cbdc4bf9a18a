"""The equations of a point of the central path, on arrays of floats or of mpmath numbers."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import mpmath
import numpy as np
from flint import arb, fmpq
from mpmath.libmp import from_man_exp
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.linalg import gmres

from pgproof.core.model.mdp import MDPData
from pgproof.core.model.potentials import Potential
from pgproof.core.numerics.arithmetic import Arithmetic
from pgproof.core.numerics.ball_matrices import (
    is_cheaper_than_dense,
    require_dense_solve_time,
    sum_outer_products,
)
from pgproof.core.numerics.balls import build_column, build_matrix
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.factorization import Rows, SparseFactorization

type Array = Any

MAX_FLOAT_CONDITION_NUMBER = 1e11
"""Above this, a linear system is solved at the working precision instead of in floats.

For σ < 0 the maximum is its square root, since the smallest x shrinks as the condition number grows.
"""
MAX_DENSE_ENTRIES = 100_000
"""Up to this size of B, dense products take less time than importing SciPy."""
MAX_INVERTED_STATES = 600
"""With more states, the sparse I − γP of Kakade's potential is solved by iteration."""


def estimate_solution(matrix: Rows, right_side: list[arb]) -> list[arb]:
    """Solve without an error bound. Unknowns are eliminated sparsely only in a large system."""

    def solve_dense(rows: Rows, right_side: list[arb]) -> list[arb]:
        require_dense_solve_time(len(rows))
        return list(build_matrix(rows, len(rows)).solve(build_column(right_side), True, "approx").entries())

    if len(matrix) < 100:
        return solve_dense(matrix, right_side)
    factors = SparseFactorization(matrix, arb, is_cheaper_than_dense, lambda rows: partial(solve_dense, rows))
    return [x.mid() for x in factors.solve(right_side)]


def _solve_by_iteration(matrix: Array, right: Array) -> Array:
    return gmres(
        matrix, right, rtol=1e-12, restart=50, maxiter=100, callback=_check_iterate, callback_type="x"
    )[0]


def _check_iterate(_: Array) -> None:
    check_deadline("solving a linear system in floats")


def _solve_scaled(solve_in_floats: Callable[[Array], Array], right: Array) -> Array:
    """Apply a linear solver to a vector whose entries may be outside the range of floats."""
    scale = abs(right).max() or 1
    return solve_in_floats((right / scale).astype(float)).astype(right.dtype) * scale


def convert_to_mpf(x: Any) -> mpmath.mpf:
    """Return a number, or the midpoint of a ball, while FLINT and mpmath have the same precision."""
    if not (ball := arb(x)).is_finite():
        return mpmath.nan
    mantissa, exponent = ball.mid().man_exp()
    return mpmath.mp.make_mpf(from_man_exp(int(mantissa), int(exponent)))


class NumberType(NamedTuple):
    """An arithmetic on arrays. Sums over all transitions take most of the time, and use a faster `kernel`."""

    arithmetic: Arithmetic
    kernel: Callable[[fmpq], Any]
    to_kernel: Callable[[Array], Array]
    from_kernel: Callable[[Array], Array]


FLOATS = NumberType(Arithmetic(float, float, np.exp, np.log), float, np.asarray, np.asarray)
MULTIPRECISION = NumberType(
    Arithmetic(convert_to_mpf, float, np.frompyfunc(mpmath.exp, 1, 1), np.frompyfunc(mpmath.log, 1, 1)),
    arb,
    np.frompyfunc(arb, 1, 1),
    np.frompyfunc(convert_to_mpf, 1, 1),
)


class Linearization(NamedTuple):
    """The residual F over states at x = c − Bᵀu, and the sparse entries of ∂F/∂x in the kernel's type."""

    residual: Array
    compute_derivative: Callable[[], Array]


class PathEquations:
    """F(x) = 0 says that x is ∇φ at a point of the polytope.

    For Kakade's potential, F is log Σ_a exp x. Otherwise it compares each state's outflow with its inflow: as
    the logarithm of their ratio, which scales rare states, or for σ < 1, where masses have either sign, as
    their difference.
    """

    def __init__(self, mdp: MDPData, sigma: fmpq | None, number_type: NumberType) -> None:
        self.state_count, self.sigma, self.number_type = mdp.S, sigma, number_type
        self.potential = Potential(sigma, number_type.arithmetic)
        self.termination_probability = number_type.arithmetic.constant(1 - mdp.gamma)
        kernel, row_lengths, pair_indices = (
            number_type.kernel,
            list(map(len, mdp.P)),
            np.arange(len(mdp.pairs)),
        )
        self._pair_states = np.array([s for s, _ in mdp.pairs])
        self._state_offsets = np.array([block.start for block in mdp.of_state])
        self._transition_pairs = np.repeat(pair_indices, row_lengths)
        self._transition_offsets = np.cumsum([0, *row_lengths[:-1]])
        self._successors = np.array([t for row in mdp.P for t, _ in row])
        probabilities = (kernel(p) for row in mdp.P for _, p in row)
        self._discounted = np.fromiter(probabilities, float if kernel is float else object) * kernel(
            mdp.gamma
        )
        self._source = np.array([kernel((1 - mdp.gamma) * p) for p in mdp.mu])
        self._sparsity_pattern = (
            np.concatenate([self._pair_states, self._successors]),
            np.concatenate([pair_indices, self._transition_pairs]),
        )

    def apply_transpose(self, dual: Array) -> Array:
        """Return Bᵀ·dual."""
        terms = self._discounted * self.number_type.to_kernel(dual)[self._successors]
        next_values = np.add.reduceat(terms, self._transition_offsets)
        return dual[self._pair_states] - self.number_type.from_kernel(next_values)

    def linearize(self, right_hand_side: Array, dual: Array) -> Linearization | None:
        """Return None if x is outside the domain, or too large to have digits after the point."""
        x, is_float = right_hand_side - self.apply_transpose(dual), self.number_type is FLOATS
        if not np.all(abs(x) < (np.inf if is_float else mpmath.ldexp(1, mpmath.mp.prec))):
            return None
        arithmetic, _, to_kernel, from_kernel = self.number_type
        states, offsets = self._pair_states, self._state_offsets
        if (sigma := self.sigma) is None:
            maxima = np.maximum.reduceat(x, offsets)
            odds = arithmetic.exp(x - maxima[states])
            totals = np.add.reduceat(odds, offsets)
            return Linearization(maxima + arithmetic.log(totals), lambda: to_kernel(odds / totals[states]))
        if sigma > 1 and not np.all(x < 0):
            return None
        x = np.where(x == 0, 1e-30 if is_float else +mpmath.eps, x)
        invert = self.potential.invert_derivative
        masses = invert(x) if sigma >= 1 else invert(abs(x)) * (x / abs(x))
        outflow, inflow = np.add.reduceat(masses, offsets), self._source.copy()
        np.add.at(inflow, self._successors, self._discounted * to_kernel(masses)[self._transition_pairs])

        def compute_derivative() -> Array:
            slopes = to_kernel(masses if sigma == 1 else masses / x * arithmetic.constant(1 / (1 - sigma)))
            outgoing, incoming = slopes, -self._discounted * slopes[self._transition_pairs]
            if sigma >= 1:
                outgoing, incoming = (
                    outgoing / to_kernel(outflow)[states],
                    incoming / inflow[self._successors],
                )
            return np.concatenate([outgoing, incoming])

        if sigma < 1:
            return Linearization(outflow - from_kernel(inflow), compute_derivative)
        return Linearization(arithmetic.log(outflow / from_kernel(inflow)), compute_derivative)

    def _build_matrix(self, entries: Array) -> Array:
        """Return the states × pairs matrix with these floats at each pair's state, then at its successors."""
        indices = tuple(indices[: len(entries)] for indices in self._sparsity_pattern)
        shape = self.state_count, len(self._pair_states)
        if shape[0] * shape[1] > max(MAX_DENSE_ENTRIES, 10 * len(entries)):
            return csr_array((entries, indices), shape)
        matrix = np.zeros(shape)
        np.add.at(matrix, indices, entries)
        return matrix

    def _build_constraint_entries(self) -> Array:
        return np.concatenate([np.ones(len(self._pair_states)), -self._discounted])

    @cached_property
    def transposed_constraints(self) -> Array:
        """Bᵀ in floats."""
        return self._build_matrix(self._build_constraint_entries().astype(float)).T

    def _build_columns(self, entries: Array) -> Rows:
        columns: Rows = [{} for _ in self._pair_states]
        for s, k, entry in zip(*(indices.tolist() for indices in self._sparsity_pattern), entries):
            columns[k][s] = columns[k].get(s, 0) + arb(entry)
        return columns

    def _build_solver(self, entries: Array) -> Callable[[Array], Array]:
        """Return multiplication by (LBᵀ)⁻¹, where L has these `entries`. It uses floats if they suffice."""
        matrix = self._build_matrix(entries.astype(float)) @ self.transposed_constraints
        if not isinstance(matrix, np.ndarray):
            if self.sigma is None and self.state_count > MAX_INVERTED_STATES:
                return partial(_solve_scaled, partial(_solve_by_iteration, matrix))
            matrix = matrix.toarray()
        row_norms = abs(matrix).sum(axis=1)
        try:
            inverse = np.linalg.inv(matrix / row_norms[:, None]) / row_norms
        except np.linalg.LinAlgError:
            inverse = matrix * np.nan
        maximum = MAX_FLOAT_CONDITION_NUMBER ** (0.5 if self.sigma is not None and self.sigma < 0 else 1)
        if self.number_type is FLOATS or abs(inverse).sum(axis=1).max() * row_norms.max() < maximum:
            return partial(_solve_scaled, inverse.dot)
        constraints = self._build_columns(self._build_constraint_entries())
        product = sum_outer_products(self._build_columns(entries), constraints, self.state_count)
        return lambda right: self.number_type.from_kernel(
            np.array(estimate_solution(product, list(map(arb, right))))
        )

    def compute_newton_step(self, linearization: Linearization, change: Array | None = None) -> Array:
        """Return the correction (LBᵀ)⁻¹(F + L·change) of u, for L = ∂F/∂x and a `change` of c.

        After a large change, the correction is refined until its digits after the point are right too.
        """
        entries, (_, _, to_kernel, from_kernel) = linearization.compute_derivative(), self.number_type
        solve = self._build_solver(entries)
        if change is None:
            return solve(linearization.residual)
        rows, columns = (indices[: len(entries)] for indices in self._sparsity_pattern)
        correction, previous_size = linearization.residual * 0, np.inf
        while True:
            residual = to_kernel(linearization.residual).copy()
            np.add.at(residual, rows, entries * to_kernel(change - self.apply_transpose(correction))[columns])
            refinement = solve(from_kernel(residual))
            correction, size = correction + refinement, abs(refinement).max()
            if self.number_type is FLOATS or not 1 < size < previous_size / 2:
                return correction
            previous_size = size
