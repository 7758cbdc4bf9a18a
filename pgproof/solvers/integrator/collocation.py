"""One segment: the polynomial that meets the run's equation at Chebyshev-Radau nodes, by Newton's method.

With s in [−1, 1] and a shift δ (one step, or 0 for the flow) the equation is (c(s+δ) − c(s))/δ = h·g(c(s)).
On a warped segment δ and h depend on s.
It is implicit, so stiff runs take long segments too. This is the integrator's inner loop: Newton's matrix is
in doubles, and the residuals are in FLINT's floats, whose products are nine times faster than mpmath's.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import inf

import mpmath
import numpy as np
from flint import arb, arb_mat, arb_poly, ctx
from numpy.polynomial.chebyshev import chebvander

from pgproof.core.numerics.balls import enclose_max
from pgproof.core.numerics.chebyshev import build_chebyshev_to_power_matrix, get_coefficient_rows
from pgproof.core.numerics.deadline import check_deadline
from pgproof.solvers.integrator.arrays import to_array, to_matrix
from pgproof.solvers.integrator.batch_fields import BatchField
from pgproof.solvers.integrator.clocks import Clock
from pgproof.solvers.integrator.linearized import Array, Jacobian, LinearizedSystem, estimate_norm
from pgproof.solvers.integrator.segments import Point

MAX_FLOAT_STIFFNESS = 1e10
"""Above this value of h‖J‖, doubles cannot separate the fast directions from the slow ones."""
MAX_FLOAT_ITERATIONS = 10
MAX_FLOAT_CORRECTION = 1e-4
"""A vectorized field abandons a segment if Newton's method in doubles ends with a larger correction."""
MAX_FLOAT_ACCURACY_BITS = 47
"""Up to this accuracy, a residual in doubles can accept a segment."""


@dataclass(frozen=True)
class Grid:
    """`size` − 1 nodes that include s = 1, and then two probes: s = −1, and between the first two nodes."""

    points: Array
    chebyshev: Array
    """Entry (j, k) is T_k at point j."""
    to_powers: arb_mat

    @cached_property
    def _powers(self) -> arb_mat:
        degrees = range(len(self.points) - 1)
        return arb_mat([[arb(s) ** k if k else 1 for s in self.points] for k in degrees]).mid()

    @cached_property
    def _interpolation(self) -> arb_mat:
        values = [[arb(s).chebyshev_t(k) for s in self.points[:-1]] for k in range(len(self.points) - 1)]
        return arb_mat(values).inv().mid()

    def evaluate(self, polys: list[arb_poly]) -> arb_mat:
        """Return the values at the points. These are doubles, so Horner's rule is faster at high degrees."""
        if len(self.points) < 150:
            return get_coefficient_rows(polys, len(self.points) - 1) * self._powers
        return arb_mat([poly.evaluate(self.points.tolist(), "iter") for poly in polys])

    def interpolate_values(self, values: Array) -> arb_mat:
        """Return the Chebyshev coefficients of the polynomials with `values` at all points but the last."""
        return (to_matrix(values[:, :-1]).mid() * self._interpolation).mid()

    def compute_difference_quotients(self, shift: Array) -> Array:
        """Return (T_k(s+δ) − T_k(s))/δ at the points, by a recurrence that holds at δ = 0 too."""
        T, doubled_points = self.chebyshev.T, 2 * (self.points + shift)
        rows = [np.zeros_like(doubled_points), np.ones_like(doubled_points)]
        for k in range(1, len(T) - 1):
            rows.append(doubled_points * rows[k] + 2 * T[k] - rows[k - 1])
        return np.array(rows)


@lru_cache(maxsize=16)
def _build_grid(size: int, bits: int) -> Grid:
    angles = [mpmath.mpf(2 * j) / (2 * size - 3) for j in (*range(size - 1), size - 1.5, 0.5)]
    points = np.array([float(mpmath.cospi(angle)) for angle in angles])
    return Grid(points, chebvander(points, size - 1), arb_mat(build_chebyshev_to_power_matrix(size)))


@dataclass(frozen=True)
class Solution:
    coefficients: arb_mat
    polys: list[arb_poly]
    """The same curve in powers of s."""
    evaluation: arb_mat | None
    """The coefficients of the further rows of the field's velocity, if it has any."""
    log_defect: float
    """log₂ of the residual between the nodes."""
    jacobian: Jacobian
    """h·J at the nodes."""


class Collocation:
    """The equations of one segment with `size` coefficients. Rows of a matrix are coordinates of θ."""

    def __init__(self, field: BatchField, start: Point, size: int, clock: Clock) -> None:
        self.field, self.grid, self.size = field, _build_grid(size, ctx.prec), size
        self.start, (self.shift, self.h) = [arb(x) for x in start], clock.compute_rates(self.grid.points)
        self.slopes = self.grid.compute_difference_quotients(np.array(self.shift, float))
        self._float_h = np.array(self.h, float)

    def _linearize_at(self, points: Array) -> tuple[Array, Jacobian]:
        """Return h·g and its Jacobian in doubles, for the values `points` at the first nodes."""
        if not self._float_h.ndim:
            return self.field.linearize(points, float(self._float_h))
        velocity, jacobian = self.field.linearize(points, largest := float(self._float_h.max()) or 1.0)
        ratios = self._float_h[: points.shape[1]] / largest
        return velocity * ratios, np.asarray(jacobian) * ratios

    def _linearize_field(self, coefficients: Array) -> tuple[Array, Jacobian]:
        """Return h·g and its Jacobian at all points but the last, in doubles."""
        return self._linearize_at(coefficients @ self.grid.chebyshev[:-1].T)

    def _differentiate_field(self, points: Array, directions: Array) -> Array:
        """Return the derivatives of h·g along the columns of `directions`, by finite differences."""
        increment, dimension = arb((1, -ctx.prec // 2)), len(points)
        perturbed = points[:, None, :] + directions[:, :, None] * increment
        velocity = self.field.compute_velocity(perturbed.reshape(dimension, -1)).reshape(perturbed.shape)
        derivatives: Array = (velocity - self.field.compute_velocity(points)[:, None, :]) * (
            np.resize(self.h, points.shape[1]) / increment
        )
        return derivatives

    def _compute_stiff_axes(self) -> Array:
        """Return axes that separate the fast directions from the slow ones, at full precision."""
        identity = np.eye(len(self.start), dtype=int).astype(object)
        J = mpmath.matrix(
            self._differentiate_field(np.array(self.start)[:, None], identity)[:, :, 0].tolist()
        )
        try:
            return np.array([[arb(x) for x in row] for row in mpmath.eigsy(J + J.T)[1].tolist()])
        except RuntimeError as error:
            raise np.linalg.LinAlgError(str(error)) from None

    def _build_system(self, jacobian: Jacobian) -> LinearizedSystem:
        """The last equation fixes the start, where the Jacobian has no part."""
        last, T = self.size - 1, self.grid.chebyshev
        slopes, values = (
            np.vstack([self.slopes.T[:last], T[last]]),
            np.vstack([T[:last], np.zeros(self.size)]),
        )
        return LinearizedSystem(slopes, values, jacobian)

    @cached_property
    def _power_quotients(self) -> arb_mat:
        """((s + δ)^k − s^k)/δ at each point, for a δ that depends on s."""
        points = np.array(list(map(arb, self.grid.points)))
        rows = [points * 0, points * 0 + 1]
        for k in range(1, self.size - 1):
            rows.append(rows[k] * (points + self.shift) + points**k)
        return to_matrix(np.array(rows))

    def _compute_residual(self, polys: list[arb_poly], points: Array, velocity: Array) -> Array:
        """Return the residual at the points and then the error at the start, at full precision."""
        if isinstance(self.shift, np.ndarray):
            slopes = get_coefficient_rows(polys, self.size) * self._power_quotients
        elif self.shift == 0:
            slopes = self.grid.evaluate([c.derivative() for c in polys])
        else:
            slopes = self.grid.evaluate(
                [(c(arb_poly([self.shift, 1])) - c) * (1 / self.shift) for c in polys]
            )
        is_uniform = isinstance(self.h, arb)
        residual = slopes - (to_matrix(velocity) * self.h if is_uniform else to_matrix(velocity * self.h))
        return np.column_stack([to_array(residual), points[:, self.size - 1] - self.start])

    def _solve_in_doubles(self) -> tuple[Array, Jacobian, LinearizedSystem | None]:
        """Return Newton's change of a constant curve. The system is None if no iteration was possible."""
        constant, change = np.zeros((2, len(self.start), self.size))
        constant[:, 0], system = [float(x) for x in self.start], None
        tolerance, sizes = 1e-11 if self.field.is_vectorized else 1e-7, [inf, inf]
        for _ in range(MAX_FLOAT_ITERATIONS):
            check_deadline()
            velocity, jacobian = self._linearize_field(constant + change)
            if estimate_norm(jacobian) > MAX_FLOAT_STIFFNESS or not np.isfinite(velocity).all():
                break
            residual = change @ self.slopes[:, :-1] - velocity
            residual[:, -1] = change @ self.grid.chebyshev[self.size - 1]
            system = self._build_system(jacobian)
            correction = system.solve(residual, min(max(np.abs(residual).max() ** 2, 1e-7), 1e-3))
            change -= correction
            sizes.append(np.abs(correction).max())
            if not sizes[-1] > tolerance or (self.field.is_vectorized and sizes[-1] > sizes[-3]):
                break
        if self.field.is_vectorized and system is not None and not sizes[-1] < MAX_FLOAT_CORRECTION:
            raise np.linalg.LinAlgError("Newton's method did not converge: the segment is too long")
        return change, jacobian, system

    def _estimate_defect_in_doubles(self, change: Array, accuracy_bits: int) -> float | None:
        """Return log₂ of the residual at the probes, or None if rounding errors hide one that matters."""
        points = np.array(self.start, float)[:, None] + change @ self.grid.chebyshev.T
        residual = np.abs(change @ self.slopes - self._linearize_at(points)[0])
        at_nodes, at_probes = residual[:, :-2].max(), residual[:, -2:].max()
        if at_nodes < at_probes / 4:
            return float(np.log2(at_probes))
        return -inf if max(at_nodes, at_probes) < 2.0**-accuracy_bits else None

    def solve(self, accuracy_bits: int) -> Solution | None:
        """Return the polynomial, whatever its defect, or None if Newton's method fails."""
        change, jacobian, system = self._solve_in_doubles()
        coefficients = to_matrix(change)
        for i, x in enumerate(self.start):
            coefficients[i, 0] += x
        if self.field.is_vectorized and system is not None:
            log_defect = self._estimate_defect_in_doubles(change, accuracy_bits)
            is_final = accuracy_bits <= MAX_FLOAT_ACCURACY_BITS and not self.field.supplies_evaluation
            min_rejected = max(-accuracy_bits, 6 - MAX_FLOAT_ACCURACY_BITS)
            if log_defect is not None and (is_final or log_defect > min_rejected):
                return self._build_solution(coefficients, None, log_defect, jacobian)
        return self._refine_solution(coefficients, jacobian, system, accuracy_bits)

    def _convert_to_powers(self, coefficients: arb_mat) -> list[arb_poly]:
        return [arb_poly(row) for row in (coefficients * self.grid.to_powers).mid().tolist()]

    def _build_solution(
        self, coefficients: arb_mat, evaluation: arb_mat | None, log_defect: float, jacobian: Jacobian
    ) -> Solution:
        polys = self._convert_to_powers(coefficients)
        return Solution(coefficients.mid(), polys, evaluation, log_defect, jacobian)

    def _refine_solution(
        self, coefficients: arb_mat, jacobian: Jacobian, system: LinearizedSystem | None, accuracy_bits: int
    ) -> Solution | None:
        """Iterate until the residual at the nodes is well below that at the probes or 2^−accuracy_bits."""
        is_stiff = system is None and estimate_norm(jacobian) > MAX_FLOAT_STIFFNESS
        axes = self._compute_stiff_axes() if is_stiff and isinstance(jacobian, np.ndarray) else None
        history, equations, dimension = (inf, inf), [*range(self.size - 1), self.size + 1], len(self.start)
        tolerance = arb((1, -accuracy_bits - 16)) / enclose_max([arb(1), *np.ravel(self.h)])
        while True:
            check_deadline()
            coefficients = coefficients.mid()
            polys = self._convert_to_powers(coefficients)
            points = to_array(self.grid.evaluate(polys))
            outputs = self.field.compute_velocity(points, tolerance)
            precise = self._compute_residual(polys, points, outputs[:dimension])
            exponent = float((max(map(abs, precise.ravel())) + arb((1, -accuracy_bits - 20))).log_base(2))
            if not exponent < 1e6:
                return None
            unit = arb((1, int(exponent)))
            residual = ((precise if axes is None else axes.T @ precise) / unit).astype(float)
            # An error at the start appears in the defect multiplied by h‖J‖.
            at_start = residual[:, -1] * (1 + min(estimate_norm(jacobian), 1e300))
            at_nodes, at_probes = (
                float(np.log2(np.abs(part).max())) + int(exponent)
                for part in (np.column_stack([residual[:, : self.size - 1], at_start]), residual[:, -3:-1])
            )
            if at_nodes < max(at_probes - 5, -accuracy_bits - 12):
                evaluation = (
                    self.grid.interpolate_values(outputs[dimension:]) if len(outputs) > dimension else None
                )
                log_defect = at_probes if at_nodes < at_probes - 3 else -inf
                return self._build_solution(coefficients, evaluation, log_defect, jacobian)
            if not at_nodes < history[0] - 2:
                return None
            if axes is not None:
                derivatives = self._differentiate_field(points[:, :-1], axes)
                system = self._build_system(np.tensordot(axes.T, derivatives, 1).astype(float))
            elif system is None or at_nodes > history[1] - 16:
                jacobian = self._linearize_field(to_array(coefficients).astype(float))[1]
                system = self._build_system(jacobian)
            history = (history[1], at_nodes)
            correction = system.solve(residual[:, equations])
            coefficients -= to_matrix(correction if axes is None else axes @ correction) * unit
