"""F15: PG leaves every plateau. On a bandit this is B5 and B13."""

from collections.abc import Callable, Sequence
from itertools import groupby, islice
from operator import itemgetter

from flint import fmpq

from pgproof.core.conclusions.actions import format_pairs
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import FeatureVector, PairWeights, Witness, validate_length
from pgproof.core.lemmas.conflicts import Conflict, verify_conflicts
from pgproof.core.lemmas.feature_geometry import combine_deviations
from pgproof.core.lemmas.policies import Deviation, Deviations, Policy
from pgproof.core.lemmas.ranking import Ranking, rank_actions, verify_separators
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import ScaledVector, dot


class PlateauWitness(Witness):
    h: FeatureVector
    weights: PairWeights


class SeparatorWitness(Witness):
    separators: Sequence[FeatureVector]
    conflicts: Sequence[Conflict] | None = None


class EscapeWitness(SeparatorWitness):
    plateaus: Sequence[PlateauWitness]


def _select_scores(
    scores: ScaledVector, deviations: Sequence[Deviation], select: Callable[..., fmpq]
) -> dict[int, fmpq]:
    """Return the least or greatest score of each chosen pair's `deviations`, which are adjacent."""
    numerators, denominator = scores
    groups = groupby(deviations, itemgetter(0))
    return {i: select([numerators[a] for _, a in group]) / denominator for i, group in groups}


def verify_plateau(problem: Problem, deviations: Deviations, witness: PlateauWitness) -> bool:
    """Verify hypothesis 2 of F15 for one policy. Return whether it holds only with equality (B13)."""
    policy, better, tied, worse, _ = deviations
    scores, label = problem.log_linear.compute_scaled_logits(witness.h), format_pairs(problem, policy)
    lo = _select_scores(scores, tied, min)
    hi = _select_scores(scores, tied, max) if len(policy) > 1 else lo
    beta = min(lo[i] - score for i, score in _select_scores(scores, worse, max).items())
    max_better = max(hi[i] - score for i, score in _select_scores(scores, better, min).items())
    require(
        "escape.better", max_better, "<=", beta, "no better margin of h exceeds a worse one", action=label
    )
    require("escape.rise", beta, ">", 0, "h puts the level's rows above the worse ones", action=label)
    nu, min_weight = witness.weights, min(witness.weights.values(), default=0)
    require("escape.sign", min_weight, ">=", 0, "no weight is negative", action=label)
    weights = {(i, a): nu[a] for i, a in better + tied + worse if a in nu}
    margins = {j: lo[i] - scores.get_entry(j) for i, j in worse if j in nu}
    margins |= {k: hi[i] - scores.get_entry(k) for i, k in better if k in nu}
    v = [x + y for x, y in zip(witness.h, combine_deviations(problem, weights), strict=True)]
    norm_squared, upper_bound = dot(v, v), 4 * beta * sum((nu[a] for a in margins), fmpq(0))
    relation = "<=" if any(nu[a] and margin != beta for a, margin in margins.items()) else "<"
    require("escape.plateau", norm_squared, relation, upper_bound, "‖h + Σνy‖² is below 4βΛ", action=label)
    return norm_squared == upper_bound


def match_plateaus[T](
    ranking: Ranking, is_excluded: Callable[[Policy], bool], entries: Sequence[T]
) -> list[tuple[Policy, T]]:
    """Pair each policy that is neither extreme nor excluded with its entry of the witness's `plateaus`."""
    plateaus = (policy for policy in ranking.generate_policies(is_excluded) if not ranking.is_extreme(policy))
    policies = list(islice(plateaus, len(entries) + 1))
    return list(zip(policies, validate_length(entries, len(policies), "plateaus"), strict=True))


def verify_ranked_escape(ranking: Ranking, witness: EscapeWitness, level_count: int | None = None) -> bool:
    """Verify F15's hypotheses on the best `level_count` levels. Return whether one holds with equality."""
    verify_separators(ranking, witness.separators, level_count)
    has_conflict, uses_equality = verify_conflicts(ranking.problem, witness.conflicts or ()), False

    def is_excluded(policy: Policy) -> bool:
        is_below = level_count is not None and any(ranking.ranks[k] >= level_count for k in policy)
        return is_below or has_conflict(policy)

    for policy, plateau in match_plateaus(ranking, is_excluded, witness.plateaus):
        check_deadline()
        uses_equality |= verify_plateau(ranking.problem, ranking.list_deviations(policy), plateau)
    return uses_equality


def verify_escape(bandit: BanditData, witness: EscapeWitness, level_count: int) -> None:
    """Verify B5's hypotheses on the best `level_count` ≥ 1 of `bandit.levels`, without averaging copies."""
    cite_lemmas("B1", "B5")
    if verify_ranked_escape(rank_actions(bandit), witness, level_count):
        cite_lemmas("B13")
    if witness.conflicts:
        cite_lemmas("F15")
