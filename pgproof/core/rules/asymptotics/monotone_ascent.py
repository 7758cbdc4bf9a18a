"""B24: the reward only increases, so B5 is needed only on the reward levels that it has not passed."""

from collections.abc import Sequence
from typing import Annotated, Any

from flint import arb

from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import Conclusion, define_rule
from pgproof.core.lemmas.ascent import require_ascent
from pgproof.core.lemmas.escape import EscapeWitness, verify_escape
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim, RunClaim
from pgproof.core.model.documents import decode_integer
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.tails import ConvergentTail
from pgproof.core.rules.asymptotics.verdicts import TailWitness, apply_after_path


def _decode_level_count(data: Any, field_path: str, bandit: BanditData) -> int:
    return decode_integer(data, field_path, 1, len(bandit.levels) - 1)


class MonotoneAscentWitness(EscapeWitness, TailWitness):
    levels: Annotated[int, _decode_level_count]


def verify_monotone_ascent(
    solved: SolvedProblem[BanditData], claim: RunClaim, theta: Sequence[arb], witness: MonotoneAscentWitness
) -> ConvergentTail:
    bandit = solved.problem
    verify_escape(bandit, witness, witness.levels)
    require_ascent(bandit, claim)
    if witness.levels < len(bandit.levels) - 1:
        gap = solved.compute_gap(claim, theta)
        next_gap = max(bandit.r) - bandit.r[bandit.levels[witness.levels][0]]
        require("climb.passed", gap, "<", next_gap, "the reward is above the other levels")
    return ConvergentTail(("B24",))


@define_rule("climb", families={"bandit"}, methods={"pg"})
def check_monotone_ascent(
    bandit: BanditData, claim: ConvergesClaim, witness: MonotoneAscentWitness
) -> Conclusion:
    return apply_after_path(bandit, claim, witness, verify_monotone_ascent)
