"""Lemma B35: PG on a bandit, with its improbable actions bounded and not evaluated."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from flint import arb, arb_poly, fmpq

from pgproof.core.model.bandit import BanditData
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.numerics.arithmetic import Number
from pgproof.core.numerics.balls import make_error_ball
from pgproof.core.numerics.taylor import Taylor

MAX_KEPT_FRACTION = 0.7
"""With more of the actions, building their field costs more than it saves."""


def prune_actions(
    field: LogLinearField, theta: Sequence[Taylor], log_weight: arb_poly, max_mass: arb
) -> tuple[LogLinearField, arb]:
    """Return the field of fewer actions, and a bound m < `max_mass` on the weighted probability of the rest.

    The weight is the exponential of the line `log_weight`, and π_a ≤ exp(z_a − z_k) for any action k.
    """
    lines, actions = [x.truncate(2).poly for x in theta], range(len(field.problem.r))
    values, slopes = (field.compute_logits([x[degree] for x in lines]) for degree in (0, 1))
    argmax = max(actions, key=lambda a: values[a].mid())
    offset, drift = log_weight[0] - values[argmax], log_weight[1] - slopes[argmax]
    bounds = [(z + offset + abs(dz + drift)).upper().exp() for z, dz in zip(values, slopes)]
    order = sorted((a for a in actions if a != argmax), key=lambda a: float(bounds[a]))
    masses = list(takewhile(lambda m: m < max_mass, accumulate(bounds[a] for a in order)))
    kept = sorted([argmax, *order[len(masses) :]])
    if len(kept) > MAX_KEPT_FRACTION * len(actions):
        return field, arb(0)
    return LogLinearField(field.problem.restrict_to_pairs(kept), field.claim, field.arithmetic), masses[-1]


@dataclass(frozen=True)
class PrunedObjective:
    """The reward and the gap of `bandit` in Taylor models. Actions of probability m change them by mR."""

    bandit: BanditData
    field: LogLinearField
    max_mass: arb

    def compute_objective(self, theta: Sequence[Taylor]) -> Number:
        field, mass = prune_actions(self.field, theta, arb_poly(), self.max_mass)
        best_reward = arb(max(field.problem.r)) + make_error_ball(mass * self.bandit.reward_range)
        return best_reward - field.compute_gap(theta)

    def compute_gap(self, theta: Sequence[Taylor], slacks: Sequence[fmpq] | None = None) -> Number:
        """Return max r − π·r. A bandit needs no `slacks`."""
        return arb(max(self.bandit.r)) - self.compute_objective(theta)
