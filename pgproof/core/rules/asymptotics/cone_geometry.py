"""The part of B6 that is orthogonal to the face: an invariant cone in which the odds decay."""

from collections.abc import Collection, Mapping, Sequence

from flint import arb, fmpq, fmpq_mat

from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.witness import FeatureVector, PairIndex, PairWeights, Witness, get_required
from pgproof.core.numerics.balls import bound_norm, enclose_max
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import Vector, dot

type DominationWeights = Mapping[int, Mapping[int, fmpq]]
"""For each dominated action, its weights μ on the worse actions."""


class ConeGeometryWitness(Witness):
    held: Sequence[tuple[PairIndex, PairWeights]]
    direction: FeatureVector | None = None
    pace: fmpq | None = None
    """γ', the growth rate of M for each unit of length."""


def verify_domination_weights(off_face: Collection[int], witness: ConeGeometryWitness) -> DominationWeights:
    """Return the witness's weights. The actions in `off_face` that have none are the worse ones."""
    given = dict(witness.held)
    require("cone.arms", sorted(given.keys() - off_face), "==", [], "only arms off the face are dominated")
    worse = set(off_face) - given.keys()
    valid = {
        a: {j: m for j, m in mu.items() if j in worse and m > 0} for a, mu in given.items() if a in off_face
    }
    invalid = [a for a, mu in valid.items() if mu != given[a]]
    require("cone.weights", invalid, "==", [], "each dominated arm's weights are positive, and on worse arms")
    return valid


class Cone:
    """The points v with γ'‖v‖ ≤ M(v) = −log L(v), where L = Σ w_j exp(−y_j·v) over the worse actions.

    `rows` holds each y off the face, and `row_weights` each o_j·d_j, which is C·w_j. In the cone, a dominated
    action has exp(−y_a·v) ≤ A_a·L, or only ≤ A_a if it is `neutral`.
    """

    def __init__(
        self,
        rows: Mapping[int, Vector],
        row_weights: Mapping[int, arb],
        weights: DominationWeights,
        neutral: Collection[int],
    ) -> None:
        self.rows, self.worse, self.weights, self.neutral = rows, list(row_weights), weights, neutral
        self.lengths = {a: arb(dot(y, y)).sqrt() for a, y in rows.items()}
        self.total_weight = sum(row_weights.values(), arb(0))
        self.odds_factors: dict[int, arb] = {}
        """A_a for each dominated action."""
        for a, mu in weights.items():
            check_deadline()
            total_weight = sum(mu.values())
            terms = (m * (m / total_weight * self.total_weight / row_weights[j]).log() for j, m in mu.items())
            self.odds_factors[a] = sum(terms, arb(0)).exp()

    def verify_invariance(self, error: arb, step: arb, witness: ConeGeometryWitness) -> arb:
        """Check hypotheses 3 and 4 for ε = `error` and η/Z = `step`, and return γ − ε."""
        direction, pace = get_required(witness.direction, "direction"), get_required(witness.pace, "pace")
        min_product = min((dot(direction, self.rows[j]) for j in self.worse), default=0)
        margin = min_product / bound_norm(map(arb, direction))
        require("cone.margin", error, "<", margin, "the worse arms' margin γ exceeds the error ε")
        max_length = enclose_max([arb(0), *(self.lengths[j] for j in self.worse)])
        step_length = step * self.total_weight * (max_length + error)
        growth_rate = (margin * margin - error * error).sqrt() - max_length * max_length * step_length / 2
        require("cone.forward", pace, ">", 0, "the pace is positive")
        require("cone.pace", pace, "<", growth_rate, "M gains more than the pace for each unit of length")
        for a, mu in self.weights.items():
            check_deadline()
            rows = fmpq_mat([self.rows[j] for j in (a, *mu)])
            residual = (fmpq_mat([[-1, *mu.values()]]) * rows).entries()
            bound = (sum(mu.values()) - (a not in self.neutral)) * pace
            relation, meaning = "<" if a in self.neutral else "<=", "the worse arms dominate the arm"
            require("cone.held", dot(residual, residual), relation, bound * abs(bound), meaning, action=a)
        return margin - error
