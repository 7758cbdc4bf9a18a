"""The choice between the generic batch field and the vectorized ones."""

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem
from pgproof.solvers.integrator.batch_fields import BatchField, GenericBatchField
lazy from pgproof.solvers.integrator.contextual_gradient import ContextualGradient
lazy from pgproof.solvers.integrator.feature_gradient import FeatureGradient
lazy from pgproof.solvers.integrator.tabular_gradient import TabularGradient

MIN_FEATURE_ENTRIES = 64
MIN_TRANSITIONS = 120


def is_large_contextual_gradient(problem: Problem, claim: RunClaim) -> bool:
    """Return whether the run is PG at discount 0, with enough features to benefit from vectorization."""
    if claim.method != "pg" or problem.family == "tabular" or problem.gamma:
        return False
    return len(problem.r) * problem.d >= MIN_FEATURE_ENTRIES


def is_large_tabular_gradient(problem: Problem, claim: RunClaim) -> bool:
    """Return whether the run is PG on a tabular MDP that is large enough to benefit from vectorization."""
    return problem.family == "tabular" and is_vectorized_gradient(problem, claim)


def is_vectorized_gradient(problem: Problem, claim: RunClaim) -> bool:
    """Return whether the run is PG on a large problem of any family."""
    has_transitions = problem.family == "tabular" or problem.gamma
    if has_transitions and claim.method == "pg":
        return sum(map(len, problem.P)) >= MIN_TRANSITIONS
    return is_large_contextual_gradient(problem, claim)


def select_batch_field(problem: Problem, claim: RunClaim) -> BatchField:
    """Return the fastest field for the run."""
    if is_large_tabular_gradient(problem, claim):
        return TabularGradient(problem, claim)
    if is_large_contextual_gradient(problem, claim):
        return ContextualGradient(problem, claim)
    if is_vectorized_gradient(problem, claim):
        field = FeatureGradient(problem, claim)
        if field.supplies_evaluation or not field.has_long_horizon:
            return field
    return GenericBatchField(problem, claim)
