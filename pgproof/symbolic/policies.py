"""Derivations for policies on an MDP. ρ and V are symbols, with closed forms where the MDP is small."""

from collections.abc import Iterable, Sequence
from math import prod

import sympy
from sympy import Add, Eq, ImmutableMatrix, Symbol
from sympy.polys.matrices import DomainMatrix

from pgproof.core.rules.identities.definitions import PairValues, StateValues, SymbolicMDP, get_sigma
from pgproof.core.rules.identities.matrices import compute_dot
from pgproof.core.rules.identities.scope import Scope
from pgproof.symbolic.context import DerivationContext, build_matrix, build_vector
from pgproof.symbolic.steps import Expr

MAX_CLOSED_TERMS = 100
"""Closed forms are left out when their estimated length, in short terms, is above this."""


def solve_closed_form(
    context: DerivationContext, mdp: SymbolicMDP, key: str, unknowns: StateValues, residuals: StateValues
) -> None:
    """Define the unknowns by the solution of their linear equations, if it is short enough to be of use."""
    S, is_symbolic = len(mdp.states), mdp.scope.is_symbolic
    term_count = prod(map(len, mdp.actions.values())) * (S**S if mdp.scope.problem is None else 1)
    term_count *= (S if is_symbolic("discount") else 1) * (S if key == "V" and is_symbolic("rewards") else 1)
    numbers = build_vector(residuals.values()).atoms(sympy.Rational)
    term_count *= 1 + max(((x.p * x.q).bit_length() for x in numbers), default=0) // 256
    if term_count > MAX_CLOSED_TERMS or S > 8:
        return
    equations = [context.eliminate_last_probabilities(x) for x in residuals.values()]
    system = ImmutableMatrix.hstack(*sympy.linear_eq_to_matrix(equations, list(unknowns.values())))
    augmented = DomainMatrix.from_Matrix(system)
    numerators, denominator = augmented[:, :S].solve_den(augmented[:, S:])
    field = augmented.domain.get_field()
    solution = list((numerators.to_field() / field.convert_from(denominator, augmented.domain)).to_Matrix())
    context.record_equation("Solve them.", unknowns.values(), solution)
    context.witness[key] = solution
    context.closed_forms |= dict(zip(unknowns.values(), solution))


def _define_frequencies(context: DerivationContext, mdp: SymbolicMDP) -> None:
    if not mdp.direct:
        context.record_equation("The policy is the softmax of the logits in each state.", mdp.pi.values())
    context.record_equation("The state-action frequencies are η = ρπ.", mdp.eta.values())
    balance = mdp.compute_balance_residuals(mdp.eta)
    context.record_equation(
        "The state frequencies ρ solve the equations ℓ(η) = 0.", balance.values(), [0] * len(balance)
    )
    solve_closed_form(context, mdp, "rho", mdp.rho, mdp.compute_balance_residuals(mdp.compute_joint(mdp.rho)))


def _derive_tangents(context: DerivationContext, mdp: SymbolicMDP) -> Expr:
    """∂η, with a row for each pair and a column for each variable."""
    context.record_step(
        "The variables. ρ′ with the indices s and i is the derivative of ρ(s) in variable i.",
        build_vector(mdp.variables).T,
    )
    return context.record_step(
        "Differentiate η, with a column for each variable.",
        context.compute_jacobian(mdp.eta.values(), mdp.variables),
    )


def _compute_gram(context: DerivationContext, tangents: Expr, weights: Iterable[Expr]) -> Expr:
    """Σ_k weight_k·∂_i·∂_j, unsimplified."""
    rows = list(zip(weights, tangents.tolist()))
    return build_matrix(
        tangents.cols, tangents.cols, lambda i, j: Add(*(w * u[i] * u[j] for w, u in rows)), symmetric=True
    )


def _simplify_symmetric(context: DerivationContext, G: Expr) -> Expr:
    return build_matrix(G.rows, G.cols, lambda i, j: context.simplify(G[i, j]), symmetric=True)


def _derive_scores(context: DerivationContext, mdp: SymbolicMDP) -> Expr:
    tangents, eta = _derive_tangents(context, mdp), list(mdp.compute_joint(mdp.rho).values())
    scores = build_matrix(
        tangents.rows, tangents.cols, lambda k, i: sympy.expand_mul(tangents[k, i] / eta[k])
    )
    return context.record_step("Divide by η, for the scores ∂log η.", scores)


def _derive_morimura_metric(context: DerivationContext, mdp: SymbolicMDP) -> Expr:
    G = _compute_gram(context, _derive_scores(context, mdp), mdp.compute_joint(mdp.rho).values())
    return context.record_step(
        "G_M = Σ η ∂log η ∂log η. Expand, and use Σ_a π = 1.", _simplify_symmetric(context, G)
    )


def _derive_state_fisher(context: DerivationContext, mdp: SymbolicMDP) -> Expr:
    F = _compute_gram(
        context, context.compute_jacobian(mdp.rho.values(), mdp.variables), (1 / x for x in mdp.rho.values())
    )
    return context.record_step("The Fisher information of the states is F_ρ = Σ ∂ρ ∂ρ/ρ.", F)


def _derive_kakade_metric(context: DerivationContext, mdp: SymbolicMDP) -> Expr:
    tangents = context.record_step(
        "Differentiate π, with a column for each variable.",
        context.compute_jacobian(mdp.pi.values(), mdp.variables),
    )
    G = _compute_gram(context, tangents, (mdp.rho[s] / mdp.pi[s, a] for s, a in mdp.pairs))
    return context.record_step(
        "Kakade's metric is Σ_s ρ Σ_a ∂π ∂π/π. Expand, and use Σ_a π = 1.", _simplify_symmetric(context, G)
    )


def _define_advantages(context: DerivationContext, mdp: SymbolicMDP) -> tuple[list[Expr], list[Expr]]:
    """Symbols for Q − V over pairs, and their averages over states, which the Bellman equations make 0."""
    V, Q = mdp.V, mdp.Q
    context.record_equation("The action values are Q = r + γPV.", Q.values())
    expected = mdp.compute_marginal({k: mdp.pi[k] * Q[k] for k in mdp.pairs})
    context.record_equation("The values V solve the Bellman equations.", V.values(), expected.values())
    solve_closed_form(context, mdp, "V", V, mdp.compute_bellman_residuals(V))
    advantages = {(s, a): Q[s, a] - V[s] for s, a in mdp.pairs}
    return list(advantages.values()), [expected[s] - V[s] for s, _ in mdp.pairs]


def _compute_softmax_product(
    context: DerivationContext, mdp: SymbolicMDP, advantages: Sequence[Expr], residuals: Sequence[Expr]
) -> list[Expr]:
    """(∂π/∂θ)(Q − V), simplified by the Bellman equations."""
    product = context.compute_jacobian(mdp.pi.values(), mdp.variables) * build_vector(advantages)
    shifted = (x + q * b for x, q, b in zip(product, mdp.pi.values(), residuals))
    return [sympy.factor(context.simplify(x)) for x in shifted]


def derive_frequencies(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope, is_direct=True)
    _define_frequencies(context, mdp)
    eta = mdp.compute_joint(mdp.rho)
    totals = {s: context.simplify(x) for s, x in mdp.compute_marginal(eta).items()}
    context.record_step(
        "Conditioning η on the state gives the policy back.",
        build_vector(eta[s, a] / totals[s] for s, a in mdp.pairs),
    )
    return context.record_step("The frequencies.", build_vector(eta.values()))


def derive_softmax_regularity(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope)
    context.record_equation("The policy is the softmax of the logits in each state.", mdp.pi.values())
    J = context.record_step(
        "Its Jacobian J has a block for each state.", context.compute_jacobian(mdp.pi.values(), mdp.variables)
    )
    kernel = ImmutableMatrix([[int(s == t) for t, _ in mdp.pairs] for s in mdp.states])
    context.witness["kernel"] = context.record_step(
        "Shifting one state's logits changes nothing: J annihilates these rows.", kernel
    )
    context.witness["inverse"] = inverse = ImmutableMatrix.diag(*(1 / x for x in mdp.pi.values()))
    words = "J·diag(1/π) fixes each vector that sums to 0 in every state, so J reaches all of those."
    context.record_step(
        words, build_matrix(J.rows, J.cols, lambda i, j: sympy.expand(J[i, j] * inverse[j, j]))
    )
    return J


def derive_policy_gradient(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope)
    _define_frequencies(context, mdp)
    advantages, residuals = _define_advantages(context, mdp)
    words = "The reward is R = ⟨r, η⟩. Subtract V·ℓ(η) = 0, holding V fixed: up to a constant, R is"
    context.record_step(words, compute_dot(mdp.eta.values(), advantages))
    _derive_tangents(context, mdp)
    product = _compute_softmax_product(context, mdp, advantages, residuals)
    words = "Each ρ′ multiplies Σ_a π(Q − V) = 0. What remains is ∇R = Σ ρ ∂π (Q − V)."
    return context.record_step(words, build_vector(mdp.rho[s] * x for (s, _), x in zip(mdp.pairs, product)))


def derive_kakade_gram(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope)
    _define_frequencies(context, mdp)
    return _derive_kakade_metric(context, mdp)


def derive_morimura_gram(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope)
    _define_frequencies(context, mdp)
    return _derive_morimura_metric(context, mdp)


def derive_sigma_gram(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope)
    _define_frequencies(context, mdp)
    G = _compute_gram(
        context,
        _derive_scores(context, mdp),
        (x ** (2 - get_sigma(context, scope)) for x in mdp.eta.values()),
    )
    return context.record_step("G_σ = Σ ∂η ∂η/η^σ = Σ η^(2−σ) ∂log η ∂log η.", G)


def derive_kakade_morimura(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope)
    _define_frequencies(context, mdp)
    difference = _derive_morimura_metric(context, mdp) - _derive_state_fisher(context, mdp)
    return context.record_step(
        "In G_M − F_ρ every derivative of ρ cancels. This is Kakade's G_K.", difference
    )


def derive_kakade_pullback(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope, is_direct=True)
    _define_frequencies(context, mdp)
    G = _compute_gram(
        context, _derive_tangents(context, mdp), (1 / x for x in mdp.compute_joint(mdp.rho).values())
    )
    words = "∇²φ_C is diag(1/η) less a block 1/ρ for each state. The first part pulls back to Σ ∂η ∂η/η."
    difference = context.record_step(words, _simplify_symmetric(context, G)) - _derive_state_fisher(
        context, mdp
    )
    return context.record_step(
        "The second part pulls back to F_ρ. The difference is Kakade's metric.", difference
    )


def _derive_psi_hessian(context: DerivationContext, mdp: SymbolicMDP) -> Expr:
    _define_frequencies(context, mdp)
    context.record_equation("H is the negative entropy of the policy in each state.", mdp.H.values())
    psi, x = Add(*(mdp.rho[s] * mdp.H[s] for s in mdp.states if len(mdp.actions[s]) > 1)), mdp.variables
    context.record_step("The regulariser.", Eq(Symbol("psi"), psi, evaluate=False))
    context.record_step(
        "The variables. The indices of ρ′ and ρ″ name a state, then the variables of the derivative.",
        build_vector(x).T,
    )
    gradient = context.record_step("The gradient of ψ.", context.compute_jacobian([psi], x).T)
    hessian = build_matrix(
        len(x), len(x), lambda i, j: context.differentiate(gradient[i], x[j]), symmetric=True
    )
    return context.record_step("Its Hessian.", hessian)


def derive_psi_hessian(context: DerivationContext, scope: Scope) -> Expr:
    return _derive_psi_hessian(context, SymbolicMDP(context, scope, is_direct=True))


def derive_psi_is_not_kakade(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope, is_direct=True)
    difference = _derive_psi_hessian(context, mdp) - _derive_kakade_metric(context, mdp)

    def simplify_entry(i: int, j: int) -> Expr:
        derivative_terms, remainder = sympy.expand_mul(difference[i, j]).as_independent(
            *mdp.rho.values(), as_Add=True
        )
        return derivative_terms + context.simplify(remainder)

    words = "In the difference, only the terms with a derivative of ρ remain."
    return context.record_step(
        words, build_matrix(difference.rows, difference.cols, simplify_entry, symmetric=True)
    )


def _derive_sigma_flow(context: DerivationContext, mdp: SymbolicMDP, u: StateValues) -> Expr:
    sigma, v = get_sigma(context, mdp.scope), mdp.declare_pair_symbols("v")
    objective = sum(mdp.r[k] * v[k] - v[k] ** 2 * mdp.eta[k] ** -sigma / 2 for k in mdp.pairs)
    words = "The gradient on the polytope is the tangent vector v that maximises ⟨r, v⟩ − g(v, v)/2."
    context.record_step(words, objective)
    lagrangian = objective - compute_dot(u.values(), mdp.compute_balance_residuals(v).values())
    gradient = build_matrix(len(v), 1, lambda k, _: lagrangian.diff(v[mdp.pairs[k]]))
    context.record_equation(
        "With multipliers u for the equations of the polytope, v is stationary.", gradient, [0] * len(v)
    )
    return build_vector(-x.xreplace({y: 0}) / x.diff(y) for x, y in zip(gradient, v.values()))


def _derive_kakade_flow(context: DerivationContext, mdp: SymbolicMDP, u: StateValues) -> Expr:
    product = _compute_softmax_product(context, mdp, *_define_advantages(context, mdp))
    words = "θ̇ = Q − V solves G_K θ̇ = ∇R, and moves the policy by π̇ = (∂π/∂θ)(Q − V). Write ρ̇ = ρu."
    context.record_step(words, build_vector(product))
    return build_vector(
        sympy.factor(mdp.rho[s] * (x + u[s] * mdp.pi[s, a])) for (s, a), x in zip(mdp.pairs, product)
    )


def derive_state_action_flow(context: DerivationContext, scope: Scope) -> Expr:
    mdp = SymbolicMDP(context, scope)
    _define_frequencies(context, mdp)
    flow = (_derive_kakade_flow if scope.method == "kakade" else _derive_sigma_flow)(
        context, mdp, mdp.declare_state_symbols("u")
    )
    context.record_step("This gives the velocity η̇.", flow)
    velocity: PairValues = dict(zip(mdp.pairs, flow))
    residuals = [x + (1 - mdp.gamma) * mdp.mu[s] for s, x in mdp.compute_balance_residuals(velocity).items()]
    context.record_equation(
        "η̇ is tangent to the polytope when u solves these linear equations.", residuals, [0] * len(residuals)
    )
    return flow
