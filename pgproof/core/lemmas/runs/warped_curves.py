"""Lemma B34: a curve of PG at discount 0 whose time is exponential in s, as suits a long plateau."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flint import arb, arb_poly, fmpq

from pgproof.core.errors import InputError
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.runs.contextual_hessian import enclose_hessian
from pgproof.core.lemmas.runs.curves import Curve
from pgproof.core.lemmas.runs.path import CurveSegment
from pgproof.core.lemmas.runs.pruning import PrunedObjective, prune_actions
from pgproof.core.lemmas.runs.retiming import MAX_SPEED_ERROR, bound_retimed_expansion
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.numerics.balls import bound_norm
from pgproof.core.numerics.chebyshev import bound_polynomials, get_coefficient_rows
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.taylor import Taylor, enclose_range, multiply_models

MAX_WARP = 16
MAX_POWER_BITS = 2**30
"""The largest product of the precision and the squared number of coefficients, which limits memory."""
NEGLIGIBLE_RATE = fmpq(1, 256)
"""A bound on σμ that is not worth sharpening."""
SUFFICIENT_RETIMED_RATE = fmpq(1, 16)
"""A smaller bound of B36 is not compared with the bound that has no feedback."""


class WarpedCurve(Curve):
    """The time n, or the count of steps, has dn/ds = σ = κ·exp(as), from 0 at s = −1 to the length at s = 1.

    The defect and μ are multiplied by σ, and `weighted_length` bounds the run's sum or integral of 1/σ.
    """

    tube_factors = (8, 1024)

    def __init__(
        self, problem: Any, claim: RunClaim, segment: CurveSegment, field_path: str, field: Any
    ) -> None:
        super().__init__(claim, segment, field_path)
        if problem.family == "tabular" or problem.gamma or claim.method != "pg" or claim.regularize:
            raise InputError(f"{field_path}.warp: applies only to `pg` with features, discount 0 and λ = 0")
        if not (segment.warp and abs(segment.warp) <= MAX_WARP):
            raise InputError(f"{field_path}.warp: expected a nonzero number from -{MAX_WARP} to {MAX_WARP}")
        if self.size**2 * segment.bits > MAX_POWER_BITS:
            raise InputError(
                f"{field_path}.bits: expected at most {MAX_POWER_BITS // self.size**2} with `warp`"
            )
        cite_lemmas("B34")
        self._problem, self._full_field, self._warp = problem, field, arb(segment.warp)
        self._gain, self._step = segment.gain, claim.step
        self._log_clock_rate = arb_poly(
            [(segment.length * self._warp / (2 * self._warp.sinh())).log(), self._warp]
        )
        self.field, self.auxiliary, self.weighted_length = field, [self._log_clock_rate], arb(2)
        self._is_pruned, self._max_error = segment.cutoff is not None, arb((1, -(segment.cutoff or 0)))
        if self._is_pruned:
            if problem.family != "bandit":
                raise InputError(f"{field_path}.cutoff: applies only to a bandit without reference weights")
            cite_lemmas("B35")
            self.field = PrunedObjective(
                problem, field, self._max_error / (segment.length * (claim.step or 1))
            )
        inverse_rate = arb(0) if self._step is None else (abs(self._warp) - self._log_clock_rate[0]).exp()
        if self._gain:
            cite_lemmas("B36")
            self._retime_curve(segment.length, inverse_rate)
        self.weighted_length += inverse_rate

    def _retime_curve(self, length: fmpq, inverse_rate: arb) -> None:
        """Add σ·dc/dn, within the next two steps, to `auxiliary`. `inverse_rate` bounds 1/σ for steps."""
        lower, upper = length / (1 + MAX_SPEED_ERROR), length / (1 - MAX_SPEED_ERROR)
        self.durations = (
            (lower, upper) if self._step is None else (fmpq(lower.floor() - 1), fmpq(upper.ceil()))
        )
        self.weighted_length /= 1 - MAX_SPEED_ERROR
        shift = arb(0).union((2 * self._warp * inverse_rate).log1p() / self._warp)
        self.auxiliary += [
            c.derivative()(arb_poly([shift, 1])) * (-self._warp * shift).exp() for c in self.polys
        ]

    def _advance_curve(self, start: arb_poly, step_count: arb_poly) -> list[Taylor]:
        """Return the curve `step_count` steps after s = `start`, at s + log(1 + a·`step_count`/σ(s))/a."""
        order = 2 * self.size
        ratio = Taylor(-self._log_clock_rate(start), order).exp() * Taylor(step_count * self._warp, order)
        position = (ratio + 1).log() / self._warp + Taylor(start, order)
        powers = [arb(1), position]
        while len(powers) < self.size:
            check_deadline()
            powers.append(powers[-1] * position)
        return multiply_models(get_coefficient_rows(self.polys, self.size), powers)

    def restrict_to_arc(self, start: int) -> list[arb_poly] | None:
        if self._step is None or not self._gain:
            return None
        half_width = arb((1 + MAX_SPEED_ERROR) / 2)
        return [x.poly for x in self._advance_curve(arb_poly([start]), arb_poly([half_width, half_width]))]

    def enclose_end(self) -> list[arb]:
        return [c(arb(1)) for c in self.polys]

    def _prune_actions(
        self, theta: Sequence[Taylor], log_rate: arb_poly, power: int, max_error: arb
    ) -> tuple[LogLinearField, arb]:
        """Return a field, and a bound on the error of ση times its gradient (`power` 1) or Hessian (2)."""
        if not self._is_pruned:
            return self._full_field, arb(0)
        diameter = arb(self._problem.diameter_squared).sqrt()
        factor = (power + 1) * (self._step or 1) * self._problem.reward_range * diameter**power
        field, mass = prune_actions(self._full_field, theta, log_rate, max_error / factor)
        return field, mass * factor

    def bound_defect(self) -> arb:
        theta, rate = self.to_models(arb(0)), Taylor(self._log_clock_rate, 2 * self.size).exp()
        field, error = self._prune_actions(theta, self._log_clock_rate, 1, self._max_error)
        velocity = field.compute_velocity(theta)
        if self._step is None:
            residuals = [c.derivative() - (rate * v).poly for c, v in zip(self.polys, velocity, strict=True)]
        else:
            terms = zip(self._advance_curve(arb_poly([0, 1]), arb_poly([1])), theta, velocity, strict=True)
            residuals = [(rate * (later - x - v * arb(self._step))).poly for later, x, v in terms]
        return bound_norm(bound_polynomials(residuals)) + error

    def bound_piece(self, theta: Sequence[Taylor], auxiliary: Sequence[Taylor], radius: arb) -> arb:
        (log_rate, *slopes), negligible = auxiliary, arb(NEGLIGIBLE_RATE)
        field, error = self._prune_actions(theta, log_rate.poly, 2, negligible)
        hessian = enclose_hessian(field, theta, log_rate.exp() * arb(self._step or 1))
        hessian = replace(hessian, radius=hessian.radius + error)
        min_rate = None if self._step is None else enclose_range(log_rate).lower().exp()
        retimed = arb.pos_inf()
        if self._gain:
            retimed = bound_retimed_expansion(
                hessian,
                list(map(enclose_range, slopes)),
                gain=self._gain,
                radius=radius,
                min_clock_rate=min_rate,
                negligible=negligible,
            )
            if retimed < SUFFICIENT_RETIMED_RATE:
                return retimed
        plain = hessian.bound_highest(negligible).max(arb(0))
        if min_rate is not None:
            plain = plain.max(-2 * min_rate - hessian.bound_lowest(1 / min_rate))
        return retimed if retimed < plain else plain
