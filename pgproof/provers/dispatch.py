"""The table of provers. The imports are lazy, since each family's libraries take long to load."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import (
    Claim,
    ConditionClaim,
    ConvergesClaim,
    DeriveClaim,
    GradientMomentsClaim,
    IdentityClaim,
    OptimumClaim,
    ProjectionClaim,
    ReachesClaim,
    RunClaim,
    StateClaim,
)
from pgproof.core.model.problem import Family, Problem
from pgproof.solvers.errors import Undecided
lazy from pgproof.provers import flows, iterations, optimum, pg_every_start, runs
lazy from pgproof.provers.asymptotics import claims as asymptotics
lazy from pgproof.provers.every_start import claims as every_start
lazy from pgproof.provers.identities import equality
lazy from pgproof.provers.identities import named as identities
lazy from pgproof.provers.regularized import claims as regularized
lazy from pgproof.provers.representation import claims as representation
lazy from pgproof.provers.sampling import claims as sampling


class Prover(NamedTuple):
    """A package with a function `prove_claim(problem, claim)`, and the problems and claims that it covers."""

    get_package: Callable[[], Any]
    families: tuple[Family | None, ...]
    covers: Callable[[Any], bool]


def _is_natural_flow(claim: RunClaim) -> bool:
    return claim.method != "pg" and claim.step is None and not claim.any_step


def _is_pg_from_every_start(claim: Claim) -> bool:
    return isinstance(claim, RunClaim) and claim.method == "pg" and _is_unregularized_every_start(claim)


def _is_finite_run(claim: Claim) -> bool:
    """Without a regularizer, `reaches` goes to the prover that also looks for a trap."""
    return isinstance(claim, StateClaim) or (isinstance(claim, ReachesClaim) and bool(claim.regularize))


def _is_unregularized_run(claim: Claim) -> bool:
    return isinstance(claim, RunClaim) and claim.theta is not None and not claim.regularize


def _is_regularized_optimum(claim: Claim) -> bool:
    return isinstance(claim, OptimumClaim) and claim.regularize > 0


def _is_sampled(claim: Claim) -> bool:
    return isinstance(claim, GradientMomentsClaim) or "sampled" in claim.modifiers


def _is_representation_claim(claim: Claim) -> bool:
    return isinstance(claim, ProjectionClaim) or (
        isinstance(claim, ConditionClaim) and claim.name != "positivity"
    )


def _is_unregularized_every_start(claim: Claim) -> bool:
    return isinstance(claim, ConvergesClaim) and claim.theta is None and not claim.regularize


PROVERS = (
    Prover(lambda: sampling, ("bandit", "log-linear", "tabular"), _is_sampled),
    Prover(lambda: equality, (None,), lambda claim: isinstance(claim, IdentityClaim)),
    Prover(
        lambda: identities,
        ("bandit", "log-linear", "tabular", None),
        lambda claim: isinstance(claim, DeriveClaim),
    ),
    Prover(lambda: regularized, ("bandit", "log-linear"), lambda claim: "regularize" in claim.modifiers),
    Prover(lambda: regularized, ("tabular",), _is_regularized_optimum),
    Prover(lambda: representation, ("bandit", "log-linear"), _is_representation_claim),
    Prover(
        lambda: optimum,
        ("bandit", "log-linear"),
        lambda claim: isinstance(claim, OptimumClaim | ConditionClaim),
    ),
    Prover(lambda: pg_every_start, ("bandit", "log-linear"), _is_pg_from_every_start),
    Prover(lambda: every_start, ("bandit", "log-linear"), _is_unregularized_every_start),
    Prover(
        lambda: asymptotics, ("bandit",), lambda claim: _is_unregularized_run(claim) and claim.method == "npg"
    ),
    Prover(lambda: runs, ("bandit", "log-linear"), _is_finite_run),
    Prover(lambda: asymptotics, ("bandit", "log-linear"), _is_unregularized_run),
    Prover(lambda: optimum, ("tabular",), lambda claim: not isinstance(claim, RunClaim)),
    Prover(lambda: flows, ("tabular",), _is_natural_flow),
    Prover(lambda: iterations, ("tabular",), lambda claim: True),
)
"""The first prover that covers a claim receives it."""


def select_prover(problem: Problem | None, claim: Claim) -> Callable[[Any, Any], Theorem]:
    """Import and return the function that proves or refutes `claim`, or raises Undecided."""
    family = None if problem is None else problem.family
    for prover in PROVERS:
        if family in prover.families and prover.covers(claim):
            prove_claim: Callable[[Any, Any], Theorem] = prover.get_package().prove_claim
            return prove_claim
    return _raise_undecided


def _raise_undecided(problem: Problem | None, claim: Claim) -> Theorem:
    raise Undecided(f"no lemma covers `{claim.kind}` with these options on this problem")
