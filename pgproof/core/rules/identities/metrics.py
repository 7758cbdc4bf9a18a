"""The Gram matrices of the natural policy gradients, and the Hessian of ψ. They hold for any function ρ."""

from collections.abc import Collection

from pgproof.core.conclusions.identities import Proposition
from pgproof.core.rules.identities.comparison import (
    require_equal,
    require_expression,
)
from pgproof.core.rules.identities.definitions import StateValues, SymbolicMDP, get_sigma
from pgproof.core.rules.identities.field import DifferentialField
from pgproof.core.rules.identities.matrices import (
    Matrix,
    compute_derivatives,
    compute_dot,
    compute_gram,
    compute_hessian,
    multiply_transposed,
    subtract_matrices,
    transpose,
)
from pgproof.core.rules.identities.policies import conclude_policy_identity
from pgproof.core.rules.identities.potentials import format_sigma, verify_conditional_metric
from pgproof.core.rules.identities.rational_functions import RationalFunction
from pgproof.core.rules.identities.scope import Scope
from pgproof.core.rules.identities.witnesses import IdentityWitness


def _compute_scores(mdp: SymbolicMDP, x: Collection[RationalFunction]) -> Matrix:
    return compute_derivatives(map(mdp.algebra.log, x), mdp.variables)


def _compute_fisher(mdp: SymbolicMDP, x: Collection[RationalFunction]) -> Matrix:
    """Σ x·∂log x·∂log x."""
    return compute_gram(_compute_scores(mdp, x), list(x))


def compute_kakade_metric(mdp: SymbolicMDP, rho: StateValues) -> Matrix:
    """Σ_s ρ(s) Σ_a ∂π ∂π/π."""
    return compute_gram(
        compute_derivatives(mdp.pi.values(), mdp.variables), [rho[s] / mdp.pi[s, a] for s, a in mdp.pairs]
    )


def compute_psi_hessian(mdp: SymbolicMDP, rho: StateValues) -> Matrix:
    """∇²ψ, for ψ = Σ_s ρH."""
    return compute_hessian(compute_dot(rho.values(), mdp.H.values()), mdp.variables)


def compute_cross_term(mdp: SymbolicMDP, rho: StateValues) -> Matrix:
    """Σ_s ∇H∇ρᵀ."""
    return multiply_transposed(
        compute_derivatives(mdp.H.values(), mdp.variables), compute_derivatives(rho.values(), mdp.variables)
    )


def check_kakade_gram(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    mdp = SymbolicMDP(field, scope)
    G = compute_kakade_metric(mdp, mdp.rho)
    require_expression(field, witness, G, "G_K")
    blocks = [
        [mdp.eta[k] * (int(k == j) - mdp.pi[j] * int(k[0] == j[0])) for j in mdp.pairs] for k in mdp.pairs
    ]
    require_equal(G, blocks, "G_K has the blocks ρ(diag π − ππᵀ)")
    return conclude_policy_identity(
        witness, mdp, "G_K = Σ_s ρ Σ_a ∂π ∂π/π is block diagonal, with the blocks ρ(s)(diag π − ππᵀ)"
    )


def check_morimura_gram(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    mdp = SymbolicMDP(field, scope)
    require_expression(field, witness, _compute_fisher(mdp, mdp.eta.values()), "G_M")
    return conclude_policy_identity(
        witness, mdp, "the expression is G_M = Σ η ∂log η ∂log η, the Gram matrix of Fisher's metric"
    )


def check_sigma_gram(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    """∂η ∂η/η^σ = η^(2−σ) ∂log η ∂log η, which has smaller denominators."""
    mdp, sigma = SymbolicMDP(field, scope), get_sigma(field, scope)
    weights = [field.power(x, 2 - sigma) for x in mdp.eta.values()]
    require_expression(field, witness, compute_gram(_compute_scores(mdp, mdp.eta.values()), weights), "G_σ")
    return conclude_policy_identity(
        witness, mdp, f"the expression is the Gram matrix G_σ = Σ ∂η ∂η/η^σ, for {format_sigma(scope)}"
    )


def check_kakade_pullback(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    mdp = SymbolicMDP(field, scope, is_direct=True)
    tangents = compute_derivatives(mdp.eta.values(), mdp.variables)
    lowered = [
        [x.cancel() for x in row]
        for row in multiply_transposed(tangents, verify_conditional_metric(mdp, mdp.eta))
    ]
    pullback = multiply_transposed(lowered, tangents)
    require_equal(pullback, compute_kakade_metric(mdp, mdp.rho), "the pull-back is Kakade's metric")
    require_expression(field, witness, pullback, "the pull-back of ∇²φ_C")
    return conclude_policy_identity(
        witness, mdp, "Kakade's metric Σ_s ρ Σ_a v w/π is the pull-back of ∇²φ_C along π ↦ η"
    )


def check_kakade_morimura(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    mdp = SymbolicMDP(field, scope)
    G = subtract_matrices(_compute_fisher(mdp, mdp.eta.values()), _compute_fisher(mdp, mdp.rho.values()))
    require_equal(G, compute_kakade_metric(mdp, mdp.rho), "G_M − F_ρ = G_K")
    require_expression(field, witness, G, "G_M − F_ρ")
    return conclude_policy_identity(witness, mdp, "G_K = G_M − F_ρ, where F_ρ = Σ_s ρ ∂log ρ ∂log ρ")


def check_psi_hessian(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    mdp = SymbolicMDP(field, scope, is_direct=True)

    def sum_weighted_hessians(weights: StateValues, functions: StateValues) -> Matrix:
        hessians = (compute_hessian(functions[s], mdp.variables) for s in mdp.states)
        return [[compute_dot(weights.values(), entries) for entries in zip(*rows)] for rows in zip(*hessians)]

    remainder, first, cross = (
        compute_psi_hessian(mdp, mdp.rho),
        sum_weighted_hessians(mdp.rho, mdp.H),
        compute_cross_term(mdp, mdp.rho),
    )
    require_expression(field, witness, remainder, "∇²ψ")
    require_equal(first, compute_kakade_metric(mdp, mdp.rho), "Σ ρ∇²H is Kakade's metric")
    for part in (first, sum_weighted_hessians(mdp.H, mdp.rho), cross, transpose(cross)):
        remainder = subtract_matrices(remainder, part)
    require_equal(remainder, 0, "∇²ψ is the sum of its parts")
    identity = (
        "ψ = Σ_s ρH with H = Σ_a π log π has ∇²ψ = Σ_s (ρ∇²H + H∇²ρ + ∇H∇ρᵀ + ∇ρ∇Hᵀ), of which the first "
        "part is Kakade's metric"
    )
    return conclude_policy_identity(witness, mdp, identity)
