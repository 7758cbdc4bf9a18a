"""Derivations for log-linear bandits. Each records its steps and returns the expression to certify."""

import sympy
from flint import fmpq
from sympy import Add, ImmutableMatrix

from pgproof.core.model.bandit import BanditData
from pgproof.core.rules.identities.definitions import declare_symbols, format_name
from pgproof.core.rules.identities.log_linear import SymbolicLogLinear
from pgproof.core.rules.identities.scope import Scope
from pgproof.symbolic.context import DerivationContext, build_matrix, build_vector, collect_coefficients
from pgproof.symbolic.gradients import define_policy, derive_jacobian
from pgproof.symbolic.projection import derive_least_squares
from pgproof.symbolic.steps import Expr


def derive_softmax_jacobian(context: DerivationContext, scope: Scope) -> Expr:
    bandit = define_policy(context, scope)
    J = derive_jacobian(context, bandit)
    return (
        context.record_step("By the chain rule, ∂π/∂θ = JX.", J * ImmutableMatrix(bandit.X))
        if scope.problem
        else J
    )


def derive_pg_decomposition(context: DerivationContext, scope: Scope) -> Expr:
    bandit = define_policy(context, scope)
    J = derive_jacobian(context, bandit)
    scores = bandit.compute_logits(declare_symbols(context, "w", len(bandit.theta)))
    names = [context.define(format_name("rprime", a), z) for a, z in enumerate(scores)]
    context.record_equation("Along a direction w the logits move by r′ = Xw, so that w·∇f = r′ᵀJr.", names)

    def homogenize_entry(entry: Expr) -> Expr:
        return Add(
            *(y * Add(*bandit.pi.values()) if y.is_Symbol else y for y in Add.make_args(entry))
        ).expand()

    J = build_matrix(J.rows, J.cols, lambda a, c: homogenize_entry(J[a, c]), symmetric=True)
    context.record_step(
        "Multiply the linear terms of J by Σ π = 1. Only products of two different actions remain.", J
    )
    derivative = Add(*(names[a] * x * bandit.r[0, c] for (a, c), x in J.todok().items()))
    known = {} if scope.is_symbolic("features") else dict(zip(names, scores))
    pairs = [
        (pair, c.xreplace(known)) for pair, c in collect_coefficients(derivative, bandit.pi.values()).items()
    ]
    factored = build_matrix(len(pairs), 1, lambda k, _: pairs[k][0] * context.factor_cached(pairs[k][1]))
    return context.record_step("Collect r′ᵀJr on each pair of actions, and factor.", Add(*factored))


def _derive_weights(context: DerivationContext, scope: Scope, bandit: SymbolicLogLinear) -> Expr:
    """X⁺r. It is linear in r, so symbolic rewards take one fit for each action."""

    def fit_rewards(problem: BanditData) -> Expr:
        return build_vector(map(context.make_constant, derive_least_squares(problem)))

    if not scope.is_symbolic("rewards"):
        return fit_rewards(scope.problem)
    units = [[fmpq(int(a == b)) for b in range(len(bandit.pairs))] for a in range(len(bandit.pairs))]
    return ImmutableMatrix.hstack(
        *(fit_rewards(BanditData(scope.problem.X, unit)) for unit in units)
    ) * build_vector(bandit.r.values())


def derive_npg_ratio(context: DerivationContext, scope: Scope) -> Expr:
    bandit = define_policy(context, scope)
    K, step, X = len(bandit.pairs), context.declare_symbol("eta"), ImmutableMatrix(bandit.X)
    w = declare_symbols(context, "w", len(bandit.theta))
    if scope.is_symbolic("features"):
        context.record_equation(
            "A step adds ηw to θ, where w solves the normal equations.",
            X.T * X * build_vector(w),
            X.T * build_vector(bandit.r.values()),
        )
    else:
        context.witness["weights"] = _derive_weights(context, scope, bandit)
        context.record_equation(
            "A step adds ηw to θ, where w solves XᵀXw = Xᵀr.", w, context.witness["weights"]
        )
        w = list(context.witness["weights"])
    fit = [
        context.define(format_name("rhat", a), sympy.expand(z))
        for a, z in enumerate(bandit.compute_logits(w))
    ]
    context.record_equation("So it adds ηr̂ to the logits, where r̂ = Xw.", fit)
    fit = fit if scope.is_symbolic("features") else [context.definitions[x] for x in fit]
    odds = [p * sympy.exp(step * x) for p, x in zip(bandit.pi.values(), fit)]
    context.record_step("The policy after the step is proportional to", build_vector(odds))

    def compute_ratio_factor(a: int, c: int) -> Expr:
        factor = sympy.powsimp(odds[a] / odds[c] / (bandit.pi[0, a] / bandit.pi[0, c]))
        return factor.replace(sympy.exp, lambda exponent: sympy.exp(step * sympy.expand(exponent / step)))

    words = "The normaliser cancels in a ratio. Entry (a, b) is the factor by which π_a/π_b changes."
    return context.record_step(words, build_matrix(K, K, compute_ratio_factor))
