"""The choice of a bound on the expansion rate μ for each problem and method."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from flint import arb, arb_mat

from pgproof.core.lemmas.runs.jacobian_bounds import (
    bound_matrix_expansion,
    bound_symmetric_expansion,
    enclose_jacobian,
)
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.fields import build_vector_field
from pgproof.core.numerics.arithmetic import Number
from pgproof.core.numerics.taylor import TAYLOR
lazy from pgproof.core.lemmas.runs.contextual_hessian import enclose_hessian
lazy from pgproof.core.lemmas.runs.tabular_jacobian_bounds import (
    bound_gradient_expansion,
    bound_kakade_expansion,
)
lazy from pgproof.core.numerics.duals import DUALS

type ExpansionBound = Callable[[Sequence[Number]], arb]
"""Returns μ over a set of points θ, given as Taylor models or as balls."""


def has_dense_jacobian_bound(problem: Any, claim: RunClaim) -> bool:
    """Return whether no lemma bounds the run's Jacobian by its structure."""
    if problem.family == "tabular":
        return claim.method not in ("pg", "kakade")
    return bool(problem.gamma) or claim.method == "kakade"


def build_dense_expansion_bound(
    problem: Any, claim: RunClaim, basis: arb_mat | None = None
) -> ExpansionBound:
    """Return the bound for any field, in the norm ‖B⁻¹v‖ if the matrix B = `basis` is given."""
    field = build_vector_field(problem, claim, DUALS)
    return lambda theta: bound_matrix_expansion(enclose_jacobian(field, theta, basis), claim.step)


def select_expansion_bound(problem: Any, claim: RunClaim, taylor_field: Any = None) -> ExpansionBound:
    """Return the sharpest bound in the Euclidean norm. `taylor_field` is the run's field in Taylor models."""
    taylor_field = taylor_field or build_vector_field(problem, claim, TAYLOR)
    if has_dense_jacobian_bound(problem, claim):
        return build_dense_expansion_bound(problem, claim)
    if problem.family == "tabular":
        return partial(
            bound_gradient_expansion if claim.method == "pg" else bound_kakade_expansion, taylor_field
        )
    if claim.method == "pg":
        return lambda theta: enclose_hessian(taylor_field, theta).bound_expansion(claim.step)
    # Least-squares NPG at discount 0 has the velocity X⁺r − λθ.
    return lambda theta: bound_symmetric_expansion(-arb(claim.regularize), -arb(claim.regularize), claim.step)
