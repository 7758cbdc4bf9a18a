"""F40: enclosures of the objective, its gradient and its Hessian over a box of coordinates.

A ball cannot enclose a positive number that varies by orders of magnitude and stay positive. So the policy
and the state frequencies are kept as separate lower and upper bounds.
"""

from functools import cached_property
from typing import NamedTuple

from flint import arb, arb_mat

from pgproof.core.lemmas.stationary.pair_form import PairForm
from pgproof.core.numerics.balls import Balls, build_column, build_identity
from pgproof.core.numerics.deadline import check_deadline


class Bounds(NamedTuple):
    """Each entry of a vector is at least some number in `lower`, and at most some number in `upper`."""

    lower: list[arb]
    upper: list[arb]

    def to_balls(self) -> list[arb]:
        return list(map(arb.union, self.lower, self.upper))

    def intersect_with(self, balls: Balls) -> Bounds:
        """Return the intersection with those of `balls` that are finite."""
        return Bounds(
            [x.max(y.lower()) if y.is_finite() else x for x, y in zip(self.lower, balls, strict=True)],
            [x.min(y.upper()) if y.is_finite() else x for x, y in zip(self.upper, balls, strict=True)],
        )


def _intersect_enclosures(left: Balls, right: Balls) -> list[arb]:
    """Combine two enclosures of one vector, either of which may have entries that are not finite."""
    terms = zip(left, right, strict=True)
    return [y if not x.is_finite() else x if not y.is_finite() else x.intersection(y) for x, y in terms]


def _enclose_entropy_term(lower: arb, upper: arb) -> arb:
    """Return the range of the concave function −p log p, whose maximum 1/e is where log p = −1."""
    log_lower, log_upper = lower.log(), upper.log()
    at_endpoints = (-lower * log_lower).union(-upper * log_upper)
    return at_endpoints if log_lower > -1 or log_upper < -1 else at_endpoints.union(arb(-1).exp())


def _invert_resolvent(transitions: arb_mat) -> arb_mat:
    """Return (I − `transitions`)⁻¹. On the transpose the pivots are diagonal, which keeps tiny entries."""
    identity = build_identity(transitions.nrows())
    return (identity - transitions).transpose().solve(identity, nonstop=True, algorithm="lu").transpose()


class BoxEnclosure:
    """Quantities of `form` at every point of `box`. An enclosure that is not finite gives no information."""

    def __init__(self, form: PairForm, box: Balls) -> None:
        check_deadline()
        self.form = form
        self._score_differences = (form.differences * build_column(box)).entries()
        largest_sums, smallest_sums = [arb(1)] * len(form.actions), [arb(1)] * len(form.actions)
        for (_, a, b), score in zip(form.pairs, self._score_differences, strict=True):
            log_odds = score + (form.log_reference[a] - form.log_reference[b])
            smallest_odds, largest_odds = log_odds.lower().exp(), log_odds.upper().exp()
            largest_sums[a] += 1 / smallest_odds
            largest_sums[b] += largest_odds
            smallest_sums[a] += 1 / largest_odds
            smallest_sums[b] += smallest_odds
        self.policy_bounds = Bounds([1 / x for x in largest_sums], [1 / x for x in smallest_sums])

    @cached_property
    def policy(self) -> list[arb]:
        return self.policy_bounds.to_balls()

    @cached_property
    def mean_outcomes(self) -> tuple[arb_mat, list[list[arb]]]:
        """The column r_π and the rows of γP_π. Each mean is centered on the most probable action."""
        form, (lower, upper), rewards, transitions = self.form, self.policy_bounds, [], []
        for s, block in enumerate(form.blocks):
            policy = self.policy[block.start : block.stop]
            center, offsets = form.get_centered_outcomes(
                s, max(range(len(block)), key=lambda a: policy[a].mid())
            )
            reward, *row = (center + arb_mat([policy]) * offsets).entries()
            rewards.append(
                reward + sum(_enclose_entropy_term(lower[a], upper[a]) for a in block) * form.regularize
            )
            transitions.append(row)
        return build_column(rewards), transitions

    @cached_property
    def _deflated_resolvent(self) -> arb_mat:
        """M⁻¹, for M = I − γP_π + γ1μᵀ."""
        form, identity = self.form, build_identity(len(self.form.states))
        restarts = arb_mat([(form.initial * form.problem.gamma).entries()] * len(form.states))
        matrix = identity - arb_mat(self.mean_outcomes[1]) + restarts
        return matrix.solve(identity, nonstop=True, algorithm="precond")

    @cached_property
    def _resolvent_bounds(self) -> tuple[arb_mat, arb_mat]:
        """Entrywise bounds on N = (I − γP_π)⁻¹."""
        form, rows = self.form, []
        for block, outcomes, means in zip(
            form.blocks, form.state_outcomes, self.mean_outcomes[1], strict=True
        ):
            lower, upper = (
                arb_mat([x[block.start : block.stop] for x in self.policy_bounds]) * outcomes
            ).tolist()
            rows.append(Bounds(lower[1:], upper[1:]).intersect_with(means))
        upper_bound = _invert_resolvent(arb_mat([row.upper for row in rows]))
        if not all(x >= 0 for x in upper_bound.entries()):
            upper_bound = arb_mat([[1 / (1 - form.problem.gamma)] * len(rows)] * len(rows))
        return _invert_resolvent(arb_mat([row.lower for row in rows])), upper_bound

    @cached_property
    def frequency_bounds(self) -> Bounds:
        initial, gamma = self.form.initial.transpose(), self.form.problem.gamma
        if not gamma:
            return Bounds(initial.entries(), initial.entries())
        lower, upper = ((initial * bound * (1 - gamma)).entries() for bound in self._resolvent_bounds)
        return Bounds(lower, upper).intersect_with((initial * self._deflated_resolvent).entries())

    @cached_property
    def _deflated_sensitivities(self) -> arb_mat:
        """The rows L_e, from M⁻¹."""
        return self.form.transition_differences * self._deflated_resolvent

    @cached_property
    def residuals(self) -> list[arb]:
        """t_e − λz_e·θ."""
        form, targets = self.form, self.form.target_bounds
        if form.problem.gamma:
            solved = form.reward_differences + self._deflated_sensitivities * self.mean_outcomes[0]
            targets = _intersect_enclosures(targets, solved.entries())
        weight = arb(form.regularize)
        return [t - score * weight for t, score in zip(targets, self._score_differences, strict=True)]

    @cached_property
    def weight_bounds(self) -> Bounds:
        """Bounds on ω_e = d(s)π(a|s)π(b|s)."""
        terms = zip(self.frequency_bounds, self.policy_bounds, strict=True)
        return Bounds(*([d[s] * p[a] * p[b] for s, a, b in self.form.pairs] for d, p in terms))

    @cached_property
    def coefficient_bounds(self) -> Bounds:
        """Bounds on c_e = ω_e·(t_e − λz_e·θ)."""
        bounds = Bounds([], [])
        for residual, smallest, largest in zip(self.residuals, *self.weight_bounds, strict=True):
            lower, upper = residual.lower(), residual.upper()
            bounds.lower.append(lower * (smallest if lower > 0 else largest))
            bounds.upper.append(upper * (smallest if upper < 0 else largest))
        return bounds

    @cached_property
    def coefficients(self) -> arb_mat:
        """The column of the c_e."""
        return build_column(self.coefficient_bounds.to_balls())

    @cached_property
    def objective(self) -> arb:
        weights = self.form.initial.transpose()
        if self.form.problem.gamma:
            weights *= self._deflated_resolvent
        return (weights * self.mean_outcomes[0])[0, 0]

    @cached_property
    def coefficient_jacobian(self) -> arb_mat:
        """The matrix whose row e is the gradient of c_e."""
        form, policy, frequencies = self.form, self.policy, self.frequency_bounds.to_balls()
        weights, regularize = self.weight_bounds.to_balls(), arb(form.regularize)
        terms = zip(form.pairs, self.residuals, strict=True)
        state_coefficients = [policy[a] * policy[b] * residual for (_, a, b), residual in terms]
        sensitivities = self._enclose_sensitivities() if form.problem.gamma else None
        entries = []
        for slopes in form.differences.transpose().tolist():
            check_deadline()
            scores, state_gradients = [arb(0)] * len(policy), [arb(0)] * len(frequencies)
            for (s, a, b), slope, coefficient in zip(form.pairs, slopes, state_coefficients, strict=True):
                scores[a] += policy[b] * slope
                scores[b] -= policy[a] * slope
                state_gradients[s] += coefficient * slope
            target_slopes, frequency_slopes = [arb(0)] * len(slopes), [arb(0)] * len(frequencies)
            if sensitivities is not None:
                target_slopes = (sensitivities * build_column(state_gradients)).entries()
                frequency_slopes = (
                    arb_mat([list(map(arb.__mul__, weights, slopes))]) * sensitivities
                ).entries()
            entries += [
                state_coefficients[e] * (frequency_slopes[s] + frequencies[s] * (scores[a] + scores[b]))
                + weights[e] * (target_slopes[e] - regularize * slopes[e])
                for e, (s, a, b) in enumerate(form.pairs)
            ]
        return arb_mat(form.dimension, len(form.pairs), entries).transpose()

    def _enclose_sensitivities(self) -> arb_mat:
        """Return the rows L_e, from both M⁻¹ and N."""
        state_count = len(self.form.states)
        resolvent = Bounds(*(bound.entries() for bound in self._resolvent_bounds)).to_balls()
        direct = self.form.transition_differences * arb_mat(state_count, state_count, resolvent)
        entries = _intersect_enclosures(direct.entries(), self._deflated_sensitivities.entries())
        return arb_mat(len(self.form.pairs), state_count, entries)

    @property
    def hessian(self) -> arb_mat:
        return self.form.differences.transpose() * self.coefficient_jacobian
