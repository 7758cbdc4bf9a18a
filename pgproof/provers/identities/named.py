"""Witnesses for named identities: what SymPy derived, as expression trees."""

from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from pgproof.core.errors import InputError, Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import DeriveClaim
from pgproof.core.model.problem import Problem
from pgproof.core.rules.identities.catalog import IDENTITIES, check_identity
from pgproof.core.rules.identities.definitions import SymbolicMDP
from pgproof.core.rules.identities.scope import Scope
from pgproof.core.rules.identities.witnesses import IdentityWitness, Tree
from pgproof.provers.certify import certify_witness
from pgproof.provers.identities.encoding import OPERATIONS
from pgproof.solvers.errors import Undecided
from pgproof.symbolic.catalog import DERIVATIONS
from pgproof.symbolic.context import DerivationContext
from pgproof.symbolic.steps import Expr


def encode_tree(expression: Expr) -> Tree:
    """Return an expression as a tree, a list as a list of trees, and a matrix as rows of trees."""
    if isinstance(expression, list):
        return list(map(encode_tree, expression))
    if expression.is_Matrix:
        return encode_tree(expression.tolist())
    if expression.is_Rational:
        return str(fmpq(expression.p, expression.q))
    if expression.is_Symbol:
        return expression.name
    return [OPERATIONS[expression.func], *map(encode_tree, expression.args)]


def _certify_psi_comparison(scope: Scope, claim: DeriveClaim, witness: IdentityWitness) -> Theorem:
    """Try two policies at which ∇²ψ may differ from Kakade's metric, and then that the two are equal."""
    if scope.symbolic:
        raise InputError(f"symbolic: {claim.name} is about one MDP, with nothing left symbolic")
    if witness.rho is None:
        raise Undecided(
            "this MDP's numbers make the closed form of ρ too long; try numbers with fewer digits"
        )
    pairs = SymbolicMDP(DerivationContext(), scope).pairs
    for weights in ([1 + 2 * s * a for s, a in pairs], [(2 + s + 3 * a) ** 2 for s, a in pairs]):
        with suppress(Rejected):
            return certify_witness(check_identity, scope.problem, claim, replace(witness, point=weights))
    return certify_witness(check_identity, scope.problem, claim, witness)


def certify_derivation(
    problem: Problem | None, claim: DeriveClaim
) -> tuple[Theorem, Expr, DerivationContext]:
    """Return the theorem, the expression that it certifies, and the context with the recorded steps."""
    scope, context = IDENTITIES[claim.name].decode_scope(problem, claim), DerivationContext()
    expression = DERIVATIONS[claim.name].derive(context, scope)
    parts = {"expression": expression if expression.is_Matrix else [[expression]]} | context.witness
    witness = IdentityWitness(**{key: encode_tree(part) for key, part in parts.items()})
    if claim.name == "psi-is-not-kakade":
        return _certify_psi_comparison(scope, claim, witness), expression, context
    return certify_witness(check_identity, problem, claim, witness), expression, context


def prove_claim(problem: Problem | None, claim: DeriveClaim) -> Theorem:
    return certify_derivation(problem, claim)[0]
