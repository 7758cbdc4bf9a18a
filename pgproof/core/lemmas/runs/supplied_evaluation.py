"""Lemmas F61 and F62: PG on a large tabular MDP, from approximations of V and d that the witness supplies."""

from collections.abc import Sequence

from flint import arb, arb_mat

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.environment import Environment
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.numerics.arithmetic import Number
from pgproof.core.numerics.ball_matrices import require_dense_solve_time
from pgproof.core.numerics.balls import bound_norm, enclose_max, make_error_ball, use_precision
from pgproof.core.numerics.chebyshev import bound_polynomials
from pgproof.core.numerics.deadline import check_deadline, iterate_with_deadline
from pgproof.core.numerics.eigenvalues import bound_scaled_norm
from pgproof.core.numerics.taylor import TAYLOR, Taylor, enclose_range

MAX_RESPONSE_ENTRIES = 4_000_000
"""The largest product of states and pairs for which `bound_coupling_by_response` builds its matrix."""


class ResidualEvaluator(Evaluator):
    """Lemma F61: encloses V and d by the residuals of the Taylor models `values` and `frequencies`."""

    def __init__(self, mdp: Environment, values: Sequence[Taylor], frequencies: Sequence[Taylor]) -> None:
        super().__init__(mdp, TAYLOR)
        self._values, self._frequencies = values, frequencies

    def compute_values(
        self, policy: Sequence[Number], rewards: Sequence[Number] | None = None
    ) -> list[Number]:
        return self.enclose_values(policy, rewards, self._values)

    def enclose_values(
        self, policy: Sequence[Number], rewards: Sequence[Number] | None, estimates: Sequence[Taylor]
    ) -> list[Number]:
        """Return the values of `rewards`, from any `estimates` of them."""
        residuals = self.compute_state_means(policy, self.compute_advantages(estimates, rewards))
        error = enclose_max(bound_polynomials([x.poly for x in residuals])) / (1 - self.mdp.gamma)
        return [value + make_error_ball(error) for value in estimates]

    def compute_state_frequencies(self, policy: Sequence[Number]) -> list[Number]:
        residuals = [source - d for source, d in zip(self.source, self._frequencies, strict=True)]
        for (s, _), p, successors in zip(
            self.mdp.pairs, policy, iterate_with_deadline(self.discounted), strict=True
        ):
            occupancy = self._frequencies[s] * p
            for t, probability in successors:
                residuals[t] += occupancy * probability
        bounds, horizon = bound_polynomials([x.poly for x in residuals]), 1 / (1 - self.mdp.gamma)
        uniform = sum(bounds, arb(0)) * horizon
        ratio = enclose_max(x * horizon / mu for x, mu in zip(bounds, self.mdp.mu) if mu)
        rest = sum((x for x, mu in zip(bounds, self.mdp.mu) if not mu), arb(0)) * horizon

        def bound_error(d: Taylor) -> arb:
            return uniform.min((ratio * abs(enclose_range(d)) + rest) / (1 - ratio)) if ratio < 1 else uniform

        return [d + make_error_ball(bound_error(d)) for d in self._frequencies]


class SuppliedField(MDPField):
    """The field in Taylor models, with no solve. `supplied` holds V and then d on the reachable states."""

    def __init__(self, mdp: MDPData, claim: RunClaim, supplied: Sequence[Taylor]) -> None:
        super().__init__(mdp, claim, TAYLOR)
        state_count = self.reachable.mdp.S
        self.evaluator = ResidualEvaluator(self.reachable.mdp, supplied[:state_count], supplied[state_count:])

    def _shape_rewards(self, argmax_pairs: list[int]) -> list[Number]:
        return self.evaluator.r


def _enclose_response(evaluator: Evaluator, reference: list[arb]) -> arb_mat:
    """Return the absolute values of R, which maps c to y − Σ_a π̄y with y = γP(I − γP_π̄)⁻¹c."""
    mdp = evaluator.mdp
    system, centered = arb_mat(mdp.S, mdp.S), arb_mat(len(reference), mdp.S)
    for s, row in enumerate(evaluator.build_resolvent_rows(reference)):
        for t, entry in row.items():
            system[s, t] = entry
            for k in mdp.of_state[s]:
                centered[k, t] = entry - int(s == t)
    for k, successors in enumerate(evaluator.discounted):
        for t, p in successors:
            centered[k, t] += p
    require_dense_solve_time(mdp.S)
    inverse = system.inv(nonstop=True)
    check_deadline()
    return arb_mat(len(reference), mdp.S, list(map(abs, (centered * inverse).entries())))


def bound_coupling_by_response(
    evaluator: Evaluator, policy: list[arb], slopes: list[arb], weights: list[arb]
) -> arb:
    """Lemma F62: bound the coupling by the response R of one policy π̄, from which π differs by `radii`."""
    blocks = evaluator.mdp.of_state
    if len(blocks) * len(policy) > MAX_RESPONSE_ENTRIES:
        return arb.nan()
    with use_precision(64):
        totals = [sum(policy[k].mid() for k in block) for block in blocks]
        reference = [policy[k].mid() / total for block, total in zip(blocks, totals) for k in block]
        radii = [(p - x).abs_upper() for p, x in zip(policy, reference, strict=True)]
        pair_roots = [x.sqrt() for x in radii]
        state_roots = [sum((radii[k] for k in block), arb(0)).upper().sqrt() for block in blocks]
        response = _enclose_response(evaluator, reference)
        loop_gain = bound_scaled_norm(pair_roots, response, state_roots)
        if not loop_gain < 1:
            return arb.nan()
        perturbation = bound_scaled_norm(pair_roots, response, slopes) / (1 - loop_gain)
        own_state = enclose_max(bound_norm(weights[k] for k in b) * x for b, x in zip(blocks, state_roots))
        gain = bound_scaled_norm(weights, response, state_roots) + own_state
        return bound_scaled_norm(weights, response, slopes) + gain * perturbation
