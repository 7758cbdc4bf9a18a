"""Statements that one point decides: where the slides are false as printed, and that ∇²ψ is not g^K."""

from itertools import chain

from flint import arb

from pgproof.core.conclusions.identities import Proposition
from pgproof.core.conclusions.phrases import format_number, join_truncated
from pgproof.core.errors import InputError
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import round_outward
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.numerics.rationals import Vector, dot
from pgproof.core.rules.identities.comparison import (
    require_equal,
    require_expression,
)
from pgproof.core.rules.identities.definitions import SymbolicMDP
from pgproof.core.rules.identities.field import DifferentialField
from pgproof.core.rules.identities.matrices import (
    compute_dot,
    compute_hessian,
    subtract_matrices,
    sum_terms,
    transpose,
)
from pgproof.core.rules.identities.metrics import (
    compute_cross_term,
    compute_kakade_metric,
    compute_psi_hessian,
)
from pgproof.core.rules.identities.points import (
    build_mdp,
    decode_point,
    decode_policy,
    decode_positive_point,
    enclose_distance,
    format_point,
    get_required_sigma,
    normalize_weights,
    require_violation,
)
from pgproof.core.rules.identities.policies import verify_closed_form
from pgproof.core.rules.identities.rational_functions import RationalFunction
from pgproof.core.rules.identities.scope import Scope
from pgproof.core.rules.identities.witnesses import IdentityWitness, PointWitness


def check_psi_is_not_kakade(field: DifferentialField, scope: Scope, witness: IdentityWitness) -> Proposition:
    mdp = build_mdp(field, scope, all_reachable=False)
    difference = subtract_matrices(compute_psi_hessian(mdp, mdp.rho), compute_kakade_metric(mdp, mdp.rho))
    require_expression(field, witness, difference, "∇²ψ − g^K")
    rho = verify_closed_form(mdp, "rho", witness.rho)
    H, G = compute_psi_hessian(mdp, rho), compute_kakade_metric(mdp, rho)
    domain = mdp.format_domain()
    if witness.point is None:
        require_equal(H, G, "∇²ψ = g^K")
        statement = f"On {domain}, Kakade's metric is the Hessian of ψ = Σ η log π at every policy π > 0."
        cite_lemmas("D1", "D3")
        return Proposition(statement, holds=False)
    policy, enclose = decode_policy(witness, mdp)
    require_violation(enclose_distance(enclose, H, G), "∇²ψ differs from Kakade's metric")
    hessian, metric = ([[round_outward(enclose(x)) for x in row] for row in m] for m in (H, G))
    statement = (
        f"On {domain}, Kakade's metric is not the Hessian of ψ = Σ η log π: they differ at the policy "
        f"{join_truncated(map(format_point, policy))}."
    )
    masses = dict(zip(mdp.pairs, chain.from_iterable(policy), strict=True))
    table = scope.problem.build_table(map(masses.get, scope.problem.pairs))
    values = {"policy": table, "hessian": hessian, "kakade": metric}
    cite_lemmas("D1", "D3")
    return Proposition(statement, values)


def check_printed_psi_hessian(field: DifferentialField, scope: Scope, witness: PointWitness) -> Proposition:
    """The scalar Σ ∇Hᵀ∇ρ replaces Σ ∇ρ∇Hᵀ. It could be meant for each entry, or the diagonal."""
    mdp = build_mdp(field, scope)
    cross = compute_cross_term(mdp, verify_closed_form(mdp, "rho", witness.rho))
    policy, enclose = decode_policy(witness, mdp)
    scalar, indices = sum_terms(row[i] for i, row in enumerate(cross)), range(len(cross))
    for is_dense in (True, False):
        printed = [[scalar * int(is_dense or i == j) for j in indices] for i in indices]
        require_violation(
            enclose_distance(enclose, printed, transpose(cross)), "the scalar differs from Σ ∇ρ∇Hᵀ"
        )
    statement = (
        f"On this MDP at the policy {join_truncated(map(format_point, policy))}, ∇²ψ is not "
        "Σ_s (ρ∇²H + H∇²ρ + ∇Hᵀ∇ρ + ∇H∇ρᵀ), whether the scalar ∇Hᵀ∇ρ is added to every entry or to the "
        "diagonal."
    )
    cite_lemmas("D1", "D3")
    return Proposition(statement, holds=False)


def check_reward_not_convex(field: DifferentialField, scope: Scope, witness: PointWitness) -> Proposition:
    mdp = build_mdp(field, scope)
    eta = mdp.compute_joint(verify_closed_form(mdp, "rho", witness.rho))
    H = compute_hessian(compute_dot(mdp.r.values(), eta.values()), mdp.variables)
    policy, enclose = decode_policy(witness, mdp)
    curvatures = [enclose(row[i]) for i, row in enumerate(H)]
    require_violation(sum(x > 0 for x in curvatures), "a second derivative is positive")
    require_violation(sum(x < 0 for x in curvatures), "a second derivative is negative")
    statement = (
        "On this MDP the reward is neither convex nor concave in the policy: at "
        f"{join_truncated(map(format_point, policy))} it curves upwards along one line and downwards along "
        "another."
    )
    cite_lemmas("D1", "D3")
    return Proposition(statement)


def check_printed_barrier(field: DifferentialField, scope: Scope, witness: PointWitness) -> Proposition:
    (point,) = decode_positive_point(witness, 1)
    x = field.declare_symbol("x")
    ((curvature,),) = compute_hessian(field.log(x), [x])
    require_violation(-field.enclose_at(curvature, {"x": point}), "the second derivative is negative")
    statement = f"Σ log x induces no metric: its second derivative is negative at x = {format_number(point)}."
    cite_lemmas("D1")
    return Proposition(statement, holds=False)


def check_printed_entropy(field: DifferentialField, scope: Scope, witness: PointWitness) -> Proposition:
    """Shannon's H(μ) − H(μ_X) is −φ_C."""
    mdp = SymbolicMDP(field, Scope(None, {"states": 1, "actions": 2}), is_direct=True)
    ((curvature,),) = compute_hessian(-mdp.compute_conditional_entropy(mdp.pi), mdp.variables)
    (point,), enclose = decode_policy(witness, mdp)
    require_violation(-enclose(curvature), "the second derivative is negative")
    statement = (
        "With Shannon's entropy H, the function H(μ) − H(μ_X) is not convex: on 1 × 2 pairs its second "
        f"derivative along the simplex is negative at {format_point(point)}."
    )
    cite_lemmas("D1")
    return Proposition(statement, holds=False)


def check_sigma_metric_everywhere(
    field: DifferentialField, scope: Scope, witness: PointWitness
) -> Proposition:
    sigma, (x,) = get_required_sigma(scope), decode_point(witness, 1)
    if sigma.q != 1 or sigma > 0:
        raise InputError("sigma: x^−σ is defined on all of R only for an integer σ ≤ 0")
    length = x ** int(-sigma)
    require("point.degenerate", length, "<=", 0, "the vector 1 has no positive length at the point")
    at = f"g(1, 1) = {format_number(length)} at x = {format_number(x)}"
    return Proposition(f"For σ = {sigma}, g = v w/x^σ is no metric on all of R: {at}.", holds=False)


def check_sigma_invariance(field: DifferentialField, scope: Scope, witness: PointWitness) -> Proposition:
    """Splitting an outcome of mass x by q turns its term u²/x^σ into Σ_j q_j^(2−σ)·u²/x^σ."""
    sigma, q = get_required_sigma(scope), normalize_weights(decode_positive_point(witness, 2))
    factor, term = sum_terms(arb(x) ** arb(2 - sigma) for x in q), arb(2) ** arb(sigma)
    require_violation(abs(factor - 1), "the split changes the length of a vector")
    statement = (
        f"For σ = {sigma}, the metric Σ u v/x^σ is not invariant: splitting the first outcome of (1/2, 1/2) "
        f"in the proportions {format_point(q)} changes the squared length of (1, −1)."
    )
    return Proposition(
        statement,
        {"before": round_outward(2 * term), "after": round_outward((factor + 1) * term)},
        holds=False,
    )


def _decode_frequencies(witness: PointWitness, mdp: SymbolicMDP) -> tuple[Vector, list[RationalFunction]]:
    eta = decode_positive_point(witness, len(mdp.pairs))
    frequencies = dict(zip(mdp.pairs, map(mdp.algebra.make_constant, eta)))
    return eta, list(mdp.compute_balance_residuals(frequencies).values())


def check_polytope_is_orthant(field: DifferentialField, scope: Scope, witness: PointWitness) -> Proposition:
    eta, balance = _decode_frequencies(witness, build_mdp(field, scope))
    require_violation(sum(map(bool, balance)), "the point violates an equation of the polytope")
    return Proposition(
        f"The positive point {format_point(eta)} lies outside this MDP's polytope.", holds=False
    )


def check_euclidean_projection(field: DifferentialField, scope: Scope, witness: PointWitness) -> Proposition:
    """With one state, TL = {Σ d = 0}, and the Euclidean projection subtracts the mean."""
    if len(build_mdp(field, scope).states) != 1:
        raise InputError("this statement needs an MDP with one state")
    r = scope.problem.r
    eta = normalize_weights(decode_positive_point(witness, len(r)))
    velocity = tuple(x * reward - dot(eta, r) / len(r) for x, reward in zip(eta, r))
    require_violation(-dot(r, velocity), "the reward decreases")
    statement = (
        f"On this MDP at η = {format_point(eta)}, with σ = 1, the Euclidean projection of ∇²φ⁻¹r onto "
        "the tangent space lowers the reward, so it is not the velocity of a gradient flow."
    )
    return Proposition(statement, {"velocity": velocity, "slope": dot(r, velocity)}, holds=False)


def _verify_interior_point(witness: PointWitness, mdp: SymbolicMDP) -> Vector:
    eta, balance = _decode_frequencies(witness, mdp)
    require_equal([balance], 0, "the point solves the equations of the polytope")
    return eta


def check_concave_bounded(field: DifferentialField, scope: Scope, witness: PointWitness) -> Proposition:
    mdp = build_mdp(field, scope)
    mdp.validate_multiple_policies()
    statement = (
        "Σ log η is concave, and continuous where it is finite, but not bounded on this MDP's polytope: it "
        f"tends to −∞ on the way from {format_point(_verify_interior_point(witness, mdp))} to a vertex."
    )
    cite_lemmas("D3", "D8")
    return Proposition(statement, holds=False)


def check_concave_bounded_above(field: DifferentialField, scope: Scope, witness: PointWitness) -> Proposition:
    eta = _verify_interior_point(witness, build_mdp(field, scope))
    bound = sum((arb(x).log() for x in eta), arb(1 / min(eta) - len(eta)))
    statement = (
        f"On this MDP's polytope, every concave function that is differentiable at {format_point(eta)} "
        "is bounded above by the largest value of its tangent plane there. For Σ log η that is at most "
        "`bound`."
    )
    cite_lemmas("D3", "D8")
    return Proposition(statement, {"bound": round_outward(bound).upper})
