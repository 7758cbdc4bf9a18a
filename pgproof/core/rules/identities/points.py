"""Reading the point of a witness, and evaluating functions at it."""

from collections.abc import Callable

from flint import arb, fmpq

from pgproof.core.conclusions.phrases import format_number, join_truncated
from pgproof.core.errors import InputError
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.witness import get_required, validate_length
from pgproof.core.numerics.rationals import Vector, parse_rational
from pgproof.core.rules.identities.definitions import SymbolicMDP, format_name
from pgproof.core.rules.identities.field import DifferentialField
from pgproof.core.rules.identities.matrices import (
    Matrix,
    subtract_matrices,
    sum_terms,
)
from pgproof.core.rules.identities.rational_functions import RationalFunction
from pgproof.core.rules.identities.scope import Scope
from pgproof.core.rules.identities.witnesses import PointWitness

MAX_POINT_DIGITS = 100
"""Polynomials are evaluated exactly at a point, so its length bounds the work."""


def format_point(x: Vector) -> str:
    return f"({join_truncated(map(format_number, x), 16)})"


def decode_point(witness: PointWitness, length: int) -> Vector:
    entries = validate_length(get_required(witness.point, "point"), length, "point")
    return tuple(parse_rational(x, "witness.point", MAX_POINT_DIGITS, k) for k, x in enumerate(entries))


def decode_positive_point(witness: PointWitness, length: int) -> Vector:
    point = decode_point(witness, length)
    require("point.positive", min(point), ">", 0, "the point lies in the positive orthant")
    return point


def normalize_weights(weights: Vector) -> Vector:
    return tuple(x / sum_terms(weights) for x in weights)


def require_violation(amount: arb | fmpq | int, meaning: str) -> None:
    require("point.violates", amount, ">", 0, meaning)


def build_mdp(field: DifferentialField, scope: Scope, all_reachable: bool = True) -> SymbolicMDP:
    mdp = SymbolicMDP(field, scope, is_direct=True)
    if scope.problem is None or scope.symbolic or (all_reachable and len(mdp.states) < scope.problem.S):
        raise InputError(
            "this statement needs one MDP, with nothing symbolic" + " or unreachable" * all_reachable
        )
    return mdp


def get_required_sigma(scope: Scope) -> fmpq:
    if scope.sigma is None:
        raise InputError("sigma: this statement needs it")
    return scope.sigma


def decode_policy(
    witness: PointWitness, mdp: SymbolicMDP
) -> tuple[list[Vector], Callable[[RationalFunction], arb]]:
    """The policy that is proportional to the witness's point in each state, and evaluation there."""
    weights = dict(zip(mdp.pairs, decode_positive_point(witness, len(mdp.pairs))))
    rows = [normalize_weights(tuple(weights[s, a] for a in mdp.actions[s])) for s in mdp.states]
    point = {
        format_name("pi", s, a): mass
        for s, row in zip(mdp.states, rows)
        for a, mass in zip(mdp.actions[s], row)
    }
    return rows, lambda f: mdp.algebra.enclose_at(f, point)


def enclose_distance(enclose: Callable[[RationalFunction], arb], left: Matrix, right: Matrix) -> arb:
    return sum((abs(enclose(x)) for row in subtract_matrices(left, right) for x in row), arb(0))
