"""The limits of single runs when features are shared among states, which both talks leave as future work."""

from functools import partial

from pgproof.api.claims import converges, rate, reaches
from pgproof.problems.bandit import Bandit
from pgproof.reproduction.rows import Evidence, Row
from pgproof.results import Result

TITLE = "Beyond the talks: where one run ends, with shared features"

_TRAP, _START = "two-context-trap", [0, -8]


def _prove_escape() -> Result:
    rows = [[1, 0], [0, 1], *([-k, -1] for k in range(1, 49))]
    return converges(Bandit(rows, [2, 1, *[0] * 48]), start=[0, 30], step="1/4")


ROWS = (
    Row(
        "Two contexts, one run of each method",
        "With rewards that are linear in each context, PG and Fisher NPG converge.",
        "false",
        "From θ = (0, −8), PG tends to the first action of both contexts, and its gap never falls below 1/2. "
        "Fisher NPG converges from there, with a gap of order exp(−2t), and so does PG from θ = 0, at the "
        "rate 1/t.",
        (
            Evidence("limits/trapped.json", "refuted", partial(converges, _TRAP, start=_START, step="1/10")),
            Evidence(
                "limits/never.json", "refuted", partial(reaches, _TRAP, "1/2", start=_START, step="1/10")
            ),
            Evidence(
                "limits/fisher-rate.json", "proved", partial(rate, _TRAP, start=_START, method="kakade")
            ),
            Evidence("limits/pg-rate.json", "proved", partial(rate, _TRAP, start=0)),
        ),
    ),
    Row(
        "Fifty actions, one long plateau",
        "A run of PG that stays at a suboptimal action for 10¹³ steps is trapped there.",
        "false",
        "From θ = (0, 30), steps of 1/4 leave the second action after about 2·10¹³ steps, and converge.",
        (Evidence("limits/long-plateau.json", "proved", _prove_escape),),
    ),
)
