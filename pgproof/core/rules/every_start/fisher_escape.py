"""Fisher NPG converges from every start, as a flow or with small steps (F24). A claim may name a start."""

from collections.abc import Sequence
from itertools import combinations

from flint import arb, fmpq

from pgproof.core.conclusions.actions import format_pairs
from pgproof.core.conclusions.escape import Escape
from pgproof.core.errors import InputError
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import PairIndex, PairWeights, Witness
from pgproof.core.lemmas.conflicts import verify_conflicts
from pgproof.core.lemmas.escape import SeparatorWitness, match_plateaus
from pgproof.core.lemmas.feature_geometry import require_no_discount
from pgproof.core.lemmas.natural_velocities import FisherVelocities, build_value_column
from pgproof.core.lemmas.policies import Policy, complete_policy, evaluate_policy, get_outcome
from pgproof.core.lemmas.ranking import verify_ranking, verify_separators
from pgproof.core.lemmas.value_sets import subtract_rows
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline

type BasisMargins = dict[frozenset[int], dict[int, fmpq]]
"""For each basis of deviations, y·v_B of every deviation. A deviation is named by the pair that it plays."""


class FisherPlateauWitness(Witness):
    exchanges: Sequence[tuple[PairIndex, PairIndex, PairWeights]]
    """Deviations e and f, with the weights that show that y_e − y_f grows."""
    weights: PairWeights
    """The weights that show that the zero vector grows, after those exchanges."""


class FisherEscapeWitness(SeparatorWitness):
    plateaus: Sequence[FisherPlateauWitness]
    max_step: fmpq | None = None


def compute_basis_margins(fisher: FisherVelocities, policy: Policy) -> BasisMargins:
    """Return the bases that contain `policy`, which has a pair in each state."""
    deviations = fisher.list_deviations(policy)
    column = build_value_column(fisher.problem, evaluate_policy(fisher.problem, policy))
    rows, names, bases = subtract_rows(fisher.features, deviations), [a for _, a in deviations], {}
    for basis in combinations(deviations, fisher.rank):
        check_deadline()
        if (velocity := fisher.solve_basis(list(basis))) is not None:
            margins = (rows * (velocity * column)).entries()
            bases[frozenset(a for _, a in basis)] = dict(zip(names, margins, strict=True))
    return bases


class BasisList:
    """The list of F24 at the plateau of `policy`. `names` are its deviations that are not tied."""

    def __init__(self, fisher: FisherVelocities, policy: Policy) -> None:
        problem, policy = fisher.problem, complete_policy(fisher.problem, policy)
        deviations = fisher.list_deviations(policy)
        untied = [(i, a) for i, a in deviations if get_outcome(problem, i) != get_outcome(problem, a)]
        self.names = [a for _, a in untied]
        self._bases = compute_basis_margins(fisher, policy) if untied == deviations else {}
        self._removable_margins = dict(self._bases)
        self._fixed_margins: list[dict[int, fmpq]] = []
        if untied != deviations:
            require_no_discount(problem)
            margins = (subtract_rows(fisher.features, untied) * v for v in fisher.generate_maps())
            self._fixed_margins = [dict(zip(self.names, column.entries(), strict=True)) for column in margins]

    def get_margins(self) -> list[dict[int, fmpq]]:
        """Return y·v_B over the deviations, for each listed basis."""
        return [*self._fixed_margins, *self._removable_margins.values()]

    def list_exchangeable(self, e: int, f: int) -> list[frozenset[int]]:
        """Return the listed bases in which exchanging e for f gives a basis. With a tie there are none."""
        return [basis for basis in self._removable_margins if e in basis and basis - {e} | {f} in self._bases]

    def remove_exchangeable(self, e: int, f: int) -> None:
        for basis in self.list_exchangeable(e, f):
            del self._removable_margins[basis]


def _verify_plateau(fisher: FisherVelocities, policy: Policy, witness: FisherPlateauWitness) -> None:
    bases, label = BasisList(fisher, policy), format_pairs(fisher.problem, policy)
    for e, f, weights in (*witness.exchanges, (bases.names[0], bases.names[0], witness.weights)):
        check_deadline()
        if not {e, f, *weights}.issubset(bases.names):
            raise InputError(f"witness.plateaus: expected only deviations from {label} that are not tied")
        min_weight = min(weights.values(), default=0)
        require("fisher.sign", min_weight, ">", 0, "there are weights, all positive", action=label)
        slacks = (
            m[e] - m[f] - sum(weight * m[a] for a, weight in weights.items()) for m in bases.get_margins()
        )
        meaning = "(y_e − y_f − Σνy)·v_B is never negative on the list"
        require("fisher.growth", min(slacks, default=0), ">=", 0, meaning, action=label)
        bases.remove_exchangeable(e, f)


def compute_step_constants(fisher: FisherVelocities) -> tuple[fmpq, fmpq]:
    """Return R̄ and Γ, the largest ranges of r and of x·v_B within a context."""

    def compute_max_range(entries: Sequence[fmpq]) -> fmpq:
        ranges = (max(entries[k] for k in block) - min(entries[k] for k in block) for block in fisher.blocks)
        return max(ranges, default=fmpq(0))

    logit_ranges = (compute_max_range((fisher.features * v).entries()) for v in fisher.generate_maps())
    return compute_max_range(fisher.problem.r), max(logit_ranges)


@define_rule("fisher-escape", families={"bandit", "log-linear"}, methods={"kakade"})
def check_fisher_escape(problem: Problem, claim: ConvergesClaim, witness: FisherEscapeWitness) -> Escape:
    cite_lemmas("F15", "F22", "F24")
    ranking, fisher = verify_ranking(problem), FisherVelocities(problem)
    verify_separators(ranking, witness.separators)
    for policy, plateau in match_plateaus(
        ranking, verify_conflicts(problem, witness.conflicts or ()), witness.plateaus
    ):
        _verify_plateau(fisher, policy, plateau)
    require("ascent.bounded", claim.any_step, "==", False, "the claim is not about every step size")
    if (max_step := witness.max_step) is not None:
        require_no_discount(problem)
        require("fisher.positive", max_step, ">", 0, "`max_step` is positive")
        reward_range, logit_range = compute_step_constants(fisher)
        scaled_step = max_step * reward_range * arb(max_step * logit_range).exp()
        require("fisher.step", scaled_step, "<", 2, "ηR̄·exp(ηΓ) is small enough for every step to gain")
    if claim.step is not None:
        require("ascent.step", claim.step, "<", max_step or 0, "the step is below `max_step`")
    return Escape(max_step)
