"""Lemma L25: bounds on the Jacobians of the vanilla gradient and of Kakade's natural gradient on an MDP."""

from collections.abc import Callable, Sequence

from flint import arb, arb_mat, fmpq

from pgproof.core.lemmas.runs.jacobian_bounds import bound_symmetric_expansion
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.numerics.arithmetic import Number
from pgproof.core.numerics.balls import bound_norm, enclose_max, use_precision
from pgproof.core.numerics.taylor import enclose_range

MAX_DENSE_STATES = 100
"""Above this size, `bound_coupling_by_frobenius` inverts no matrix."""

type CouplingBound = Callable[[Evaluator, list[arb], list[arb], list[arb]], arb]
"""bound(evaluator, π, slopes, weights) bounds the norm of v ↦ weights·(y − Σ_a πy), or is NaN.

Here y = γPGc, with G = (I − γP_π)⁻¹ and |c(s)| ≤ slopes[s]·‖v(s,·)‖. Gc is the change of V when θ moves by v.
"""


def bound_coupling_by_frobenius(
    evaluator: Evaluator, policy: list[arb], slopes: list[arb], weights: list[arb]
) -> arb:
    """Constants in Gc cancel, so γ/S is added to each entry of G⁻¹, which stays well conditioned as γ → 1.

    A solve in balls spreads its largest error over all states. So Gc is rewritten as N⁻¹(c + (N − G⁻¹)Gc),
    with N the midpoints of G⁻¹.
    """
    mdp, pair_count = evaluator.mdp, len(policy)
    if mdp.S > MAX_DENSE_STATES:
        return arb.nan()
    diagonal = [weight * (1 - p) for weight, p in zip(weights, policy)]
    with use_precision(64):
        transitions = arb_mat(pair_count, mdp.S)
        for k, row in enumerate(evaluator.discounted):
            for t, p in row:
                transitions[k, t] = p
        averaging, centering = arb_mat(mdp.S, pair_count), arb_mat(pair_count, pair_count)
        for s, block in enumerate(mdp.of_state):
            for k in block:
                averaging[s, k] = policy[k]
                for j in block:
                    centering[k, j] = diagonal[k] if j == k else -weights[k] * policy[j]
        states, shift = range(mdp.S), arb(mdp.gamma / mdp.S)
        system = arb_mat([[shift + int(s == t) for t in states] for s in states]) - averaging * transitions
        source = arb_mat([[slopes[s] if s == t else 0 for t in states] for s in states])
        change, midpoints = system.solve(source, True, algorithm="precond"), system.mid()
        response = centering * (transitions * midpoints.inv(nonstop=True))
        return bound_norm((response * (source + (midpoints - system) * change)).entries())


def _bound_coupling(
    evaluator: Evaluator, policy: list[arb], advantages: list[arb], weights: list[arb], bound: CouplingBound
) -> arb:
    """Return the smaller of `bound` and of the bound that needs no matrix."""
    mdp, weights = evaluator.mdp, [x.abs_upper() for x in weights]
    slopes = [bound_norm(policy[k] * advantages[k] for k in block) for block in mdp.of_state]
    weight_norm = bound_norm(weight * (1 - p) for weight, p in zip(weights, policy))
    matrix_free_bound = weight_norm * enclose_max(slopes) * (2 * mdp.gamma / (1 - mdp.gamma))
    matrix_bound = bound(evaluator, policy, slopes, weights)
    return matrix_bound if matrix_bound < matrix_free_bound else matrix_free_bound


def _enclose_policy(field: MDPField, theta: Sequence[Number]) -> tuple[list[Number], list[arb], list[arb]]:
    """Return π in the field's arithmetic, and the ranges of π and of the advantages."""
    policy, argmax_pairs = field.compute_reachable_policy(theta)
    advantages = field.compute_advantages(theta, policy, argmax_pairs)
    return policy, list(map(enclose_range, policy)), list(map(enclose_range, advantages))


def bound_gradient_expansion(
    field: MDPField, theta: Sequence[Number], bound_coupling: CouplingBound = bound_coupling_by_frobenius
) -> arb:
    """Return μ for PG. ∇²R_λ is the blocks Σ η(A − λ)(e_a − π)(e_a − π)ᵀ, plus twice the coupling."""
    policy_models, policy, advantages = _enclose_policy(field, theta)
    eta = list(map(enclose_range, field.evaluator.compute_frequencies(policy_models)))
    negative_parts, positive_parts = [], []
    for block in field.reachable.mdp.of_state:
        negative = positive = arb(0)
        for k in block:
            length = bound_norm(1 - policy[j] if j == k else policy[j] for j in block)
            weight = eta[k] * (advantages[k] - field.claim.regularize)
            if not weight.is_finite():
                return arb.nan()
            negative += (-weight.lower()).max(arb(0)) * length * length
            positive += weight.upper().max(arb(0)) * length * length
        negative_parts.append(negative)
        positive_parts.append(positive)
    coupling = 2 * _bound_coupling(field.evaluator, policy, advantages, eta, bound_coupling)
    lowest, highest = -enclose_max(negative_parts) - coupling, enclose_max(positive_parts) + coupling
    return bound_symmetric_expansion(lowest, highest, field.claim.step)


def bound_kakade_expansion(field: MDPField, theta: Sequence[Number]) -> arb:
    """Return μ for Kakade's NPG. J is −λ on the logits that sum to 0, plus the centered change of Q."""
    _, policy, advantages = _enclose_policy(field, theta)
    weights, step = [arb(1)] * len(policy), field.claim.step
    coupling = _bound_coupling(field.evaluator, policy, advantages, weights, bound_coupling_by_frobenius)
    return coupling if step is None else coupling * step + max(step * field.claim.regularize - 2, fmpq(0))
