"""The prover of a user's equation: a search for a counterexample, and then the checker's normal forms."""

from collections.abc import Iterator
from itertools import islice
from random import Random

from flint import fmpq

from pgproof.core.errors import Rejected
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import IdentityClaim
from pgproof.core.model.expressions import SIGNS, Node, get_symbols
from pgproof.core.rules.identities.equality import DomainPointWitness, check_counterexample, check_equality
from pgproof.provers.certify import certify_witness
from pgproof.solvers.errors import Undecided

MAX_POINTS = 600
INITIAL_POINT_COUNT = 3
"""The number of points of the domain that are tried before the normal forms."""
PRECISE_POINTS = 20


def prove_claim(problem: None, claim: IdentityClaim) -> Theorem:
    """Return a proof or a counterexample. Unequal normal forms refute nothing, since they are not unique."""
    numbers = [fmpq(node[1]) for node in claim.nodes if node[0] == "number"]
    bits = min(4096 + 4 * max((x.height_bits() for x in numbers), default=0), 100_000)
    witnesses = _generate_witnesses(get_symbols(claim.nodes), numbers)
    attempts = (_test_point(claim, witness, 128) for witness in witnesses)
    outcomes = filter(None, attempts)
    interior_points: list[DomainPointWitness] = []
    for outcome in islice(outcomes, INITIAL_POINT_COUNT):
        if isinstance(outcome, Theorem):
            return outcome
        interior_points.append(outcome)
    if not interior_points:
        raise Undecided(
            "no point was found at which every divisor is non-zero, and every argument of a logarithm and "
            "base of a non-integer power is positive"
        )
    try:
        return certify_witness(check_equality, None, claim, interior_points[0], 128)
    except Rejected as error:
        is_unequal = error.condition == "equality.equal"
        reason = (
            "the checker's rules for exp, log and powers do not make the sides equal" if is_unequal else error
        )
    for outcome in outcomes:
        if isinstance(outcome, Theorem):
            return outcome
        interior_points.append(outcome)
    for witness in interior_points[:PRECISE_POINTS]:
        if isinstance(precise_outcome := _test_point(claim, witness, bits), Theorem):
            return precise_outcome
    raise Undecided(f"{reason}, and no difference was found at {len(interior_points)} points")


def _test_point(
    claim: IdentityClaim, witness: DomainPointWitness, bits: int
) -> Theorem | DomainPointWitness | None:
    """Return the refutation at the point, or else `witness` if the point lies in the domain, or else None."""
    try:
        return certify_witness(check_counterexample, None, claim, witness, bits)
    except Rejected as error:
        return witness if error.condition == "equality.differs" else None


def _generate_witnesses(symbols: list[Node], numbers: list[fmpq]) -> Iterator[DomainPointWitness]:
    """Yield distinct points that satisfy the symbols' assumptions, in the same order on every call.

    The first have coordinates in (0, 1), which suit probabilities and discounts. Later ones have either sign,
    other scales, or lie near the claim's own numbers, where the domain may have a boundary.
    """
    random, seen = Random(0), set()
    centers = [x for x in numbers if x.height_bits() < 1000] or [fmpq(1)]
    for attempt_proof in range(MAX_POINTS):
        scale = fmpq(10) ** (
            random.randint(-1 - attempt_proof // 40, 1 + attempt_proof // 40) if attempt_proof > 5 else 0
        )
        point = []
        for _, _, sign, number_type in symbols:
            denominator = random.randint(2, 7 + attempt_proof)
            x = fmpq(random.randint(1, denominator - 1), denominator)
            if attempt_proof % 3 == 0:
                x *= scale
            elif attempt_proof % 3 == 1 or attempt_proof < 10:
                x *= random.choice((-4, 4)) * random.choice((1, scale))
            else:
                x = random.choice((-1, 1)) * (random.choice(centers) + x * random.choice((-scale, scale)))
            if number_type == "integer":
                x = fmpq((4 * x).ceil())
            allowed = SIGNS[sign]
            point.append(x if (x > 0) - (x < 0) in allowed else (abs(x) or fmpq(1)) * max(allowed, key=abs))
        if (key := tuple(point)) not in seen:
            seen.add(key)
            yield DomainPointWitness(point=key)
