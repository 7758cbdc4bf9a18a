"""Newton's method and continuation for the dual vector u of a point with ∇φ(η) = c − Bᵀu."""

from collections.abc import Iterable
from typing import Any

import mpmath
import numpy as np
from flint import arb, ctx, fmpq

from pgproof.core.lemmas.flows.geometry import MAX_ENTRIES, Geometry
from pgproof.core.lemmas.flows.optimum import compute_regularized_right_hand_side
from pgproof.core.model.claim_format import decode_interior_policy
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.numerics.balls import Balls, use_precision
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import Vector
from pgproof.provers.flows.equations import (
    FLOATS,
    MULTIPRECISION,
    Array,
    PathEquations,
    convert_to_mpf,
)
from pgproof.solvers.errors import InsufficientPrecision, Undecided
from pgproof.solvers.integrator.threads import set_mpmath_precision

PATH_TOLERANCE = 1e-7
"""The residual, divided by 1−γ, at which a point serves as the base of the next."""
GUARD_BITS = 24
MIN_FRACTION_BITS = 48
MIN_FLOAT_RATIO = 1e-8
"""For σ < 1, floats are not used once an x is this small relative to c, as they may lose its sign."""
MAX_CONSECUTIVE_FAILURES = 40
MAX_CONTINUATION_STEPS = 3000


def require_supported_size(mdp: MDPData, sigma: fmpq | None) -> None:
    if sigma is not None and (size := mdp.S * len(mdp.pairs)) > MAX_ENTRIES:
        raise Undecided(
            f"reachable states × pairs is {size:,}, above this method's maximum of {MAX_ENTRIES:,}"
        )


def count_integer_bits(numbers: Iterable[arb | fmpq]) -> int:
    """Return about the number of bits before the binary point of the largest of `numbers`."""
    balls = [arb(x) for x in numbers]
    if not all(x.is_finite() for x in balls):
        raise InsufficientPrecision("an enclosure is not finite")
    parts = (x.mid().man_exp() for x in balls)
    return max(0, *(int(mantissa.bit_length() + exponent) for mantissa, exponent in parts))


def _solve_by_newton(equations: PathEquations, target: Array, dual: Array, tolerance: float) -> Array | None:
    """Return None unless the residual keeps decreasing.

    For Kakade's potential this is soft policy iteration, whose residual may stall for some iterations.
    """
    best_residual, allowed_stalls = np.inf, 0 if equations.sigma is not None else 20 + equations.state_count
    while (linearization := equations.linearize(target, dual)) is not None:
        check_deadline()
        if (residual := abs(linearization.residual).max()) <= tolerance:
            return dual + equations.compute_newton_step(linearization)
        allowed_stalls -= not residual < best_residual * 0.8
        if allowed_stalls < 0 or not residual < np.inf:
            break
        best_residual, dual = (
            min(best_residual, residual),
            dual + equations.compute_newton_step(linearization),
        )
    return None


def _continue_path(
    equations: PathEquations, current: Array, dual: Array, target: Array, max_steps: int
) -> tuple[Array, Array]:
    """Follow the solutions along the segment from c = `current` to `target`, and return the last (c, u).

    The step's factor is squared at each further success or failure, so 10¹² takes few more steps than 1.
    """
    one = equations.number_type.arithmetic.constant(fmpq(1))
    fraction, growth, reduction = one, 2 * one, 2 * one
    linearization, failure_count = equations.linearize(current, dual), 0
    for _ in range(max_steps):
        if linearization is None or failure_count > MAX_CONSECUTIVE_FAILURES:
            break
        trial = target if fraction >= 1 else current + (target - current) * fraction
        prediction = dual + equations.compute_newton_step(linearization, trial - current)
        tolerance = PATH_TOLERANCE * equations.termination_probability
        if (solution := _solve_by_newton(equations, trial, prediction, tolerance)) is None:
            failure_count += 1
            fraction, growth, reduction = fraction / reduction, 2 * one, min(reduction**2, 2**64 * one)
            continue
        if fraction >= 1:
            return target, solution
        current, dual, failure_count = trial, solution, 0
        fraction, growth, reduction = min(fraction * growth, one), growth * growth, 2 * one
        linearization = equations.linearize(current, dual)
    return current, dual


def _convert_to_mpf_array(numbers: Iterable[Any]) -> Array:
    return np.array([convert_to_mpf(x) for x in numbers])


def _compute_uniform_gradient(mdp: MDPData, sigma: fmpq | None) -> Balls:
    geometry = Geometry(mdp, sigma)
    policy = [arb(p) for p in decode_interior_policy(mdp, None, "policy")]
    eta = [] if sigma is None else geometry.evaluator.compute_frequencies(policy)
    return geometry.potential.compute_gradient(policy, eta)


class ContinuationSolver:
    """Finds u for a sequence of right sides c, each from the previous one, at FLINT's current precision.

    `start_gradient` is ∇φ at a point of the polytope, where u = 0. The default is that of the uniform policy.
    """

    def __init__(self, mdp: MDPData, sigma: fmpq | None, start_gradient: Balls | None = None) -> None:
        require_supported_size(mdp, sigma)
        self.mdp, self.sigma, self.bits = mdp, sigma, ctx.prec
        self._current = np.array(start_gradient or _compute_uniform_gradient(mdp, sigma))
        self._dual = np.zeros(mdp.S)
        self._float_equations = PathEquations(mdp, sigma, FLOATS)
        self._equations = PathEquations(mdp, sigma, MULTIPRECISION)
        self._equations.transposed_constraints = self._float_equations.transposed_constraints

    def _continue_in_floats(self, right_hand_side: Balls) -> bool:
        """Advance as far as floats allow, and return whether that is up to `right_hand_side`."""
        equations, target = self._float_equations, np.array(right_hand_side, dtype=float)
        current, dual = self._current.astype(float), self._dual.astype(float)
        if self.sigma is not None and self.sigma < 1:
            smallest = abs(current - equations.apply_transpose(dual)).min()
            if smallest < MIN_FLOAT_RATIO * abs(current).max():
                return False
        reached, dual = _continue_path(equations, current, dual, target, 4 if self.sigma is None else 80)
        if reached is not current and np.isfinite(dual).all():
            self._current, self._dual = reached, dual
        return reached is target

    def _solve_dual(
        self, right_hand_side: Balls, target: Array, tolerance: float, refine: bool
    ) -> Array | None:
        """Return u at `target`, or None. Without `refine`, a solution in floats is returned as it is."""
        if self._continue_in_floats(right_hand_side):
            dual = _convert_to_mpf_array(self._dual)
            dual = _solve_by_newton(self._equations, target, dual, tolerance) if refine else dual
            if dual is not None:
                return dual
        current, dual = _convert_to_mpf_array(self._current), _convert_to_mpf_array(self._dual)
        reached, dual = _continue_path(self._equations, current, dual, target, MAX_CONTINUATION_STEPS)
        if reached is not target:
            return None
        refined = _solve_by_newton(self._equations, target, dual, tolerance)
        return dual if refined is None else refined

    def find_dual(self, right_hand_side: Balls, allowed_residual: fmpq = fmpq(0)) -> Vector:
        """Return u on a binary grid. A residual of `allowed_residual`·(1−γ) is accurate enough."""
        integer_bits = count_integer_bits(right_hand_side) + count_integer_bits([1 / (1 - self.mdp.gamma)])
        if (fraction_bits := self.bits - GUARD_BITS - integer_bits) < MIN_FRACTION_BITS:
            raise InsufficientPrecision("the numbers are too large for the precision")
        with set_mpmath_precision(self.bits), np.errstate(all="ignore"):
            target, scale = _convert_to_mpf_array(right_hand_side), self._equations.termination_probability
            # For σ < 0, an error ε in x may be an error of ε^(1/(1−σ)) in the mass.
            attainable_bits = int(fmpq(fraction_bits - 36) / max(1, 1 - (self.sigma or 0)))
            tolerance = max(mpmath.ldexp(1, -attainable_bits), convert_to_mpf(allowed_residual) * scale)
            refine = float(allowed_residual) < MIN_FLOAT_RATIO
            dual = self._solve_dual(right_hand_side, target, min(tolerance, PATH_TOLERANCE * scale), refine)
            if dual is None or not np.all(abs(dual) < mpmath.ldexp(1, self.bits)):
                raise InsufficientPrecision("Newton's method did not converge to the central path")
            self._current, self._dual = target, dual
            return tuple(fmpq(int(mpmath.ldexp(x, fraction_bits)), 1 << fraction_bits) for x in dual)


def find_regularized_dual(mdp: MDPData, claim: RunClaim, bits: int) -> Vector:
    """Return the dual vector for `enclose_regularized_optimum`, accurate enough for a check at `bits`."""
    with use_precision(bits):
        return ContinuationSolver(mdp, claim.sigma).find_dual(compute_regularized_right_hand_side(mdp, claim))
