"""Frequencies, gradients and natural flows of policies on an MDP (lemmas D3 and D7).

An identity that needs ρ and V to be the policy's own is checked with the residuals ℓ and b of their defining
equations in it. At the true ρ and V those vanish.
"""

from collections.abc import Sequence
from typing import Any, Literal

from pgproof.core.conclusions.identities import Proposition
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import get_required, validate_length
from pgproof.core.rules.identities.comparison import (
    decode_matrix,
    decode_tree,
    require_equal,
    require_expression,
)
from pgproof.core.rules.identities.definitions import StateValues, SymbolicMDP, get_sigma
from pgproof.core.rules.identities.field import DifferentialField
from pgproof.core.rules.identities.matrices import (
    Matrix,
    build_column,
    compute_derivatives,
    compute_dot,
    multiply_transposed,
    subtract_matrices,
    sum_terms,
    transpose,
)
from pgproof.core.rules.identities.potentials import format_sigma, verify_conditional_metric
from pgproof.core.rules.identities.scope import Scope
from pgproof.core.rules.identities.witnesses import IdentityWitness, Tree


def verify_closed_form(
    mdp: SymbolicMDP, key: Literal["rho", "V"], trees: Sequence[Tree] | None
) -> StateValues:
    """Return the witness's formula for `rho` or for `V`, which must solve the defining equations."""

    def compute_residuals(x: StateValues) -> StateValues:
        return (
            mdp.compute_balance_residuals(mdp.compute_joint(x))
            if key == "rho"
            else mdp.compute_bellman_residuals(x)
        )

    compute_residuals(mdp.rho)  # This declares the symbols that the formula may use.
    entries = zip(mdp.states, validate_length(get_required(trees, key), len(mdp.states), key), strict=True)
    solution = {s: decode_tree(mdp.algebra, x, f"witness.{key}[{k}]") for k, (s, x) in enumerate(entries)}
    residuals = build_column(compute_residuals(solution).values())
    require_equal(residuals, 0, f"the closed form of {key} solves its equations")
    return solution


def verify_optional_closed_forms(witness: IdentityWitness, mdp: SymbolicMDP) -> str:
    """Return the sentence on the witness's closed forms. Call it last: their divisors may be 0 somewhere."""
    solved = []
    if witness.rho is not None:
        verify_closed_form(mdp, "rho", witness.rho)
        solved.append("ρ")
    if witness.V is not None:
        verify_closed_form(mdp, "V", witness.V)
        solved.append("V")
    return f" The closed form of {' and '.join(solved)} holds wherever its denominators are not 0." * bool(
        solved
    )


def conclude_policy_identity(
    witness: IdentityWitness, mdp: SymbolicMDP, identity: str, *lemmas: str, **values: Any
) -> Proposition:
    """Return the proposition that `identity` holds at every policy on the MDPs of the scope."""
    closed_forms = verify_optional_closed_forms(witness, mdp)
    policies = "every policy π > 0" if mdp.direct else "every θ, with π = softmax(θ) in each state"
    cite_lemmas("D1", *(() if mdp.direct else ("D2",)), "D3", *lemmas)
    return Proposition(f"For {mdp.format_domain()}, at {policies}: {identity}.{closed_forms}", values)


def _compute_reward_gradient(mdp: SymbolicMDP, v: StateValues) -> Matrix:
    """∇(⟨r, η⟩ − ⟨v, ℓ(η)⟩) with v held fixed, which is ∇R for any v."""
    reward = compute_dot(mdp.r.values(), mdp.eta.values()) - compute_dot(
        v.values(), mdp.compute_balance_residuals(mdp.eta).values()
    )
    return compute_derivatives([reward], mdp.variables)


def _compute_policy_gradient(mdp: SymbolicMDP) -> Matrix:
    """That gradient at v = V, less Σ_s b_s ∇ρ_s. No derivative of ρ is left in it."""
    residual_term = multiply_transposed(
        compute_derivatives(mdp.rho.values(), mdp.variables),
        [list(mdp.compute_bellman_residuals(mdp.V).values())],
    )
    return subtract_matrices(_compute_reward_gradient(mdp, mdp.V), residual_term)


def check_frequencies(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    mdp = SymbolicMDP(field, scope, is_direct=True)
    require_expression(field, witness, build_column(mdp.eta.values()), "ρπ")
    rho, free = mdp.compute_marginal(mdp.eta), mdp.declare_pair_symbols("free")
    require_equal(
        [[mdp.eta[s, a] / rho[s] for s, a in mdp.pairs]], [list(mdp.pi.values())], "conditioning gives π"
    )
    mass = (1 - mdp.gamma) * (sum_terms(free.values()) - 1)
    require_equal(
        [[sum_terms(mdp.compute_balance_residuals(free).values())]], [[mass]], "Σ_s ℓ_s(η) = (1−γ)(Σ η − 1)"
    )
    balance, b = mdp.compute_balance_residuals(mdp.eta), mdp.compute_bellman_residuals(mdp.V)
    by_values = sum_terms(
        mdp.V[s] * ((1 - mdp.gamma) * mdp.mu[s] + balance[s]) + mdp.rho[s] * b[s] for s in mdp.states
    )
    require_equal([[compute_dot(mdp.r.values(), mdp.eta.values())]], [[by_values]], "⟨r, η⟩ = (1−γ)μ·V")
    identity = (
        "η = ρπ has mass 1 and the reward ⟨r, η⟩ = (1−γ)μ·V. The map π ↦ η is a rational bijection onto the "
        "positive solutions of ℓ(η) = 0, and conditioning inverts it"
    )
    return conclude_policy_identity(witness, mdp, identity)


def check_softmax_regularity(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    """J has tangent columns, and J·inverse = I − π1ᵀ in each state, which fixes every tangent vector."""
    mdp = SymbolicMDP(field, scope)
    n, S, J = len(mdp.pairs), len(mdp.states), transpose(compute_derivatives(mdp.pi.values(), mdp.variables))
    require_expression(field, witness, J, "∂π/∂θ")
    indicators = [[field.make_constant(int(s == t)) for t, _ in mdp.pairs] for s in mdp.states]
    require_equal(multiply_transposed(indicators, transpose(J)), 0, "each column sums to 0 in every state")
    require_equal(
        decode_matrix(field, witness.kernel, "kernel", S, n),
        indicators,
        "the kernel vectors are the states' indicators",
    )
    require_equal(multiply_transposed(J, indicators), 0, "the Jacobian annihilates the kernel vectors")
    centering = [
        [(int(k == j) / mdp.pi[k] - int(k[0] == j[0])) * mdp.pi[k] for j in mdp.pairs] for k in mdp.pairs
    ]
    require_equal(
        multiply_transposed(J, transpose(decode_matrix(field, witness.inverse, "inverse", n, n))),
        centering,
        "J·inverse = I − π1ᵀ",
    )
    identity = f"softmax is regular: ∂π/∂θ has rank {n - S}, and its range is the policies' tangent space"
    return conclude_policy_identity(witness, mdp, identity, rank=n - S)


def check_policy_gradient(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    mdp = SymbolicMDP(field, scope)
    gradient, b = _compute_policy_gradient(mdp), mdp.compute_bellman_residuals(mdp.V)
    tangents, scores = (
        compute_derivatives(x, mdp.variables) for x in (mdp.pi.values(), map(field.log, mdp.pi.values()))
    )
    require_equal(
        gradient,
        multiply_transposed(tangents, [[mdp.rho[s] * mdp.Q[s, a] for s, a in mdp.pairs]]),
        "∂R = Σ ρ ∂π Q",
    )
    require_equal(
        gradient,
        multiply_transposed(scores, [[mdp.eta[k] * mdp.Q[k] for k in mdp.pairs]]),
        "∂R = Σ η ∂log π Q",
    )
    gradient = subtract_matrices(gradient, build_column(-mdp.eta[s, a] * b[s] for s, a in mdp.pairs))
    require_equal(
        gradient,
        build_column(mdp.eta[s, a] * (mdp.Q[s, a] - mdp.V[s]) for s, a in mdp.pairs),
        "∇R = η(Q − V)",
    )
    require_expression(field, witness, gradient, "∇R")
    return conclude_policy_identity(
        witness, mdp, "∂R = Σ ρ ∂π Q = Σ η ∂log π Q, and so ∂R/∂θ(s,a) = η(s,a)(Q(s,a) − V(s))"
    )


def check_state_action_flow(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    """D7: g(∂η, η̇) = ∂R for each variable, whatever u is. `covector` is g·η̇."""
    mdp = SymbolicMDP(field, scope)
    u = mdp.declare_state_symbols("u")
    if scope.method == "kakade":
        velocity = [mdp.eta[s, a] * (mdp.Q[s, a] - mdp.V[s] + u[s]) for s, a in mdp.pairs]
        covector = [compute_dot(row, velocity).cancel() for row in verify_conditional_metric(mdp, mdp.eta)]
        gradient, lemmas = _compute_policy_gradient(mdp), ["D4", "D6", "D7"]
        flow = "Kakade's flow θ̇ = G_K⁺∇R moves η by η̇ = η(Q − V + u)"
    else:
        sigma = get_sigma(field, scope)
        covector = [q - u[s] for (s, _), q in mdp.compute_action_values(u).items()]
        velocity = [field.power(x, sigma) * y for x, y in zip(mdp.eta.values(), covector)]
        gradient, lemmas = _compute_reward_gradient(mdp, u), ["D6", "D7"]
        flow = f"for {format_sigma(scope)}, the flow θ̇ = G_σ⁺∇R moves η by η̇ = η^σ(r + γPu − u)"
    require_expression(field, witness, build_column(velocity), "η̇")
    require_equal(
        multiply_transposed(compute_derivatives(mdp.eta.values(), mdp.variables), [covector]),
        gradient,
        "g(∂η, η̇) = ∂R",
    )
    identity = (
        f"{flow}, with the one u over states that makes η̇ tangent to the polytope. That is the gradient flow "
        "of ⟨r, η⟩ in the metric restricted to the polytope"
    )
    return conclude_policy_identity(witness, mdp, identity, *lemmas)
