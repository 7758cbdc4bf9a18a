"""Submitting a witness to the checker."""

from collections.abc import Callable
from typing import Any

from pgproof.core.errors import Rejected
from pgproof.core.kernel.rule import Rule
from pgproof.core.kernel.theorem import Theorem, apply_rule
from pgproof.core.kernel.witness import MAX_BITS, Witness, encode_witness
from pgproof.core.model.claims import Claim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.solvers.errors import InsufficientPrecision, Undecided


def certify_witness[W: Witness](
    rule: Rule[W], problem: Problem | None, claim: Claim, witness: W, bits: int | None = None
) -> Theorem:
    """Apply `rule` to `witness` exactly as it will be saved, at the precision `bits`, or raise Rejected."""
    header: dict[str, Any] = {"rule": rule.name} | ({} if bits is None else {"bits": bits})
    return apply_rule(rule, problem, claim, header | encode_witness(witness))


def retry_with_higher_precision[T](
    attempt_proof: Callable[[int], T], initial: int, maximum: int = MAX_BITS, unit: str = "bits"
) -> T:
    """Call `attempt_proof(precision)`, doubling the precision up to `maximum` while it is insufficient."""
    precision = initial
    while True:
        check_deadline()
        try:
            return attempt_proof(min(precision, maximum))
        except (Rejected, InsufficientPrecision) as error:
            if precision >= maximum:
                raise Undecided(f"the precision reached its maximum of {maximum:,} {unit}: {error}") from None
            precision *= 2
