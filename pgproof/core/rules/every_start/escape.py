"""PG converges from every start (F15, or B5 on a bandit)."""

from pgproof.core.conclusions.escape import ConstantReward, Escape
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.ascent import compute_max_step, require_ascent
from pgproof.core.lemmas.escape import EscapeWitness, verify_ranked_escape
from pgproof.core.lemmas.feature_geometry import require_every_start
from pgproof.core.lemmas.ranking import verify_ranking
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem


@define_rule("escape", families={"bandit", "log-linear"}, methods={"pg"})
def check_escape(problem: Problem, claim: ConvergesClaim, witness: EscapeWitness) -> Escape | ConstantReward:
    """Each conclusion covers every start. On a problem other than a plain bandit, `claim` may name one."""
    ranking = verify_ranking(problem)
    if not ranking.levels:
        return ConstantReward()
    if problem.family == "bandit":
        require_every_start(claim)
    uses_equality, is_ordinal = verify_ranked_escape(ranking, witness), ranking.problem is problem
    if problem.family == "bandit" and is_ordinal and not witness.conflicts:
        cite_lemmas("B1", "B5", *("B13",) * uses_equality)
    else:
        cite_lemmas("F1" if problem.gamma else "B1", "F15")
    require_ascent(problem, claim)
    return Escape(compute_max_step(problem), is_ordinal=is_ordinal and not problem.gamma)
