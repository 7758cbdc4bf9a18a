"""Changes to a problem after which a method converges from every start. Each comes with its proof."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from flint import fmpq

from pgproof.analysis import changes
from pgproof.analysis.phrases import get_reason
from pgproof.api.decision import compute_timeout, decide_claim, decide_within_fraction
from pgproof.core.errors import InputError, Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.lemmas.escape import EscapeWitness
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import DeadlineExceeded, check_deadline
from pgproof.core.numerics.rationals import Vector
from pgproof.problems.documents import AnyProblem
from pgproof.provers.certify import certify_witness
from pgproof.results import Result
from pgproof.solvers.errors import Undecided
lazy from pgproof.core.rules.every_start.escape import check_escape
lazy from pgproof.provers.every_start.pg import find_pg_witness

MAX_MULTIPLIERS = 6
"""The number of rank features that are tried where no lemma guarantees that a large one suffices."""


class Repair(NamedTuple):
    description: str
    problem: AnyProblem
    proof: Result


def _compute_action_values(problem: AnyProblem, properties: Mapping[str, Result]) -> Vector | None:
    """Return Q* over pairs, or None if it needs a V* that `properties` lacks."""
    if not problem.gamma:
        return problem.r
    if (V := properties["optimum"].exact_values.get("values")) is None:
        return None
    return tuple(r + problem.gamma * sum(p * V[t] for t, p in row) for r, row in zip(problem.r, problem.P))


def _generate_changes(
    problem: AnyProblem, method: str, regularize: fmpq, properties: Mapping[str, Result]
) -> Iterator[Iterator[changes.Change]]:
    """Yield the candidates of each kind of change, the smallest change first."""
    if (Q := _compute_action_values(problem, properties)) is None:
        return
    if regularize:
        yield changes.generate_value_feature(problem, Q)
    elif method == "pg":
        if "order" in properties and (w := properties["order"].exact_values.get("w")):
            yield changes.generate_stretches(problem, w)
        yield islice(changes.generate_rank_features(problem, Q), MAX_MULTIPLIERS if problem.gamma else None)
    else:
        if method == "npg":
            yield changes.generate_reward_shifts(problem, Q)
        yield changes.generate_indicator_feature(problem, Q)
        yield changes.generate_value_feature(problem, Q)
    if method == "pg" and problem.gamma and not regularize:
        yield changes.generate_tabular_mdp(problem)
    elif problem.S > 1:
        yield changes.generate_one_hot_features(problem)


def _prove_escape(problem: Problem, claim: ConvergesClaim) -> Theorem:
    """Prove that PG converges by F15 alone, without the slow search for a failing start."""
    if not isinstance(witness := find_pg_witness(problem), EscapeWitness):
        raise Undecided("PG may not leave some plateau")
    return certify_witness(check_escape, problem, claim, witness)


def _decide_convergence(problem: AnyProblem, method: str, regularize: fmpq) -> Result:
    if (problem.family, method) == ("bandit", "pg") and not regularize:
        return decide_claim(problem, ConvergesClaim(), compute_timeout(1), _prove_escape)
    return decide_within_fraction(problem, "converges", 0.5, method=method, regularize=regularize)


def find_repair(
    problem: AnyProblem, method: str, regularize: fmpq, properties: Mapping[str, Result]
) -> Repair | str:
    """Return a certified repair of `method`, or why there is none. `properties` holds earlier results."""
    timeout = None
    try:
        for candidates in _generate_changes(problem, method, regularize, properties):
            for description, changed in candidates:
                check_deadline()
                proof = _decide_convergence(changed, method, regularize)
                if proof.verdict == "proved":
                    return Repair(description, changed, proof)
                if proof.exact_values.get("cause") == DeadlineExceeded.cause:
                    timeout = f"none was found: {get_reason(proof)}"
                    break  # The next multiplier has as many plateaus, and less time.
    except (DeadlineExceeded, Rejected, Undecided) as error:
        return f"none was found: {error}"
    except InputError:
        return timeout or "none was found within the limits on a problem's size"
    return timeout or "none was found"
