"""The first talk's statements that exact arithmetic settles."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from pgproof.api.claims import condition, converges, projection
from pgproof.core.lemmas.margin_trap import MarginTrapWitness
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.rules.every_start.traps import check_margin_trap
from pgproof.problems.bandit import Bandit
from pgproof.problems.loading import load
from pgproof.provers.certify import certify_witness
from pgproof.provers.every_start.pg import find_pg_witness
from pgproof.reproduction.rows import Evidence, Row
from pgproof.results import Result

TITLE = "Ordering-based conditions (Mei et al.): the examples and the theorems"

_EXTRA_BANDITS = {
    "tied-optima": Bandit([[1, 0], [0, 1], [0, 0]], [2, 2, 1]),
    "inner-optimum": Bandit([[0], [1], [-1]], [3, 2, 1]),
    "constant-rewards": Bandit([[1], [2]], [1, 1]),
}


def _certify_exact_trap(name: str) -> Result:
    """B10 alone, in rationals. `converges` adds an explicit start, whose check needs balls."""
    bandit = load(name)
    witness = find_pg_witness(bandit) if isinstance(bandit, Bandit) else None
    if not isinstance(witness, MarginTrapWitness):
        raise ValueError(f"{name} has no margin trap")
    return Result.from_theorem(
        certify_witness(check_margin_trap, bandit, ConvergesClaim(method="pg"), witness)
    )


_CLAIMS: dict[str, Callable[..., Result]] = {
    "projection": projection,
    "order": partial(condition, name="order"),
    "feature": partial(condition, name="feature"),
    "speculated": partial(condition, name="speculated"),
    "pg": converges,
    "trap": _certify_exact_trap,
    "npg": partial(converges, method="npg"),
}


def _build_evidence(problem: str, proved: str = "", refuted: str = "") -> tuple[Evidence, ...]:
    """The certificates of the claims named in `proved` and in `refuted`."""
    verdicts: dict[Literal["proved", "refuted"], str] = {"proved": proved, "refuted": refuted}
    source = _EXTRA_BANDITS.get(problem, problem)
    return tuple(
        Evidence(f"bandits/{problem}-{name}.json", verdict, partial(_CLAIMS[name], source))
        for verdict, names in verdicts.items()
        for name in names.split()
    )


ROWS = (
    Row(
        "Example 1",
        "The squared approximation error is 202.6, (i) and (ii) hold, and both PG and NPG converge.",
        "holds",
        "Both converge from every start, PG with any step below 16/27.",
        _build_evidence("example1", "projection order feature pg npg"),
    ),
    Row(
        "Example 2",
        "The squared error is 205, (i) fails, PG fails and NPG converges.",
        "holds",
        "(ii) fails too. For each step size, an open set of starts keeps PG on a2.",
        _build_evidence("example2", "projection npg", "order feature pg"),
    ),
    Row(
        "Example 3",
        "The squared error is 212, PG converges and NPG fails.",
        "holds",
        "(i) and (ii) hold. PG converges from every start, and NPG from none.",
        _build_evidence("example3", "projection order feature pg", "npg"),
    ),
    Row(
        "Example 5",
        "(i) and (ii) are not necessary for PG to converge.",
        "holds",
        "(i) fails and (ii) holds, and PG converges from every start with any step below 2/5. The squared "
        "error is 259, and NPG fails.",
        _build_evidence("example5", "projection feature pg", "order npg"),
    ),
    Row(
        "Proposition",
        "The rewards (4, 2, −2) are a linear function of the features, and yet PG has a bad start.",
        "holds",
        "(i) holds and (ii) fails. The bad starts include an open set, for every step. NPG converges.",
        _build_evidence("proposition", "projection order npg", "feature pg"),
    ),
    Row(
        "Finding 1",
        "PG and NPG can converge although the approximation error is not zero.",
        "holds",
        "Example 1.",
        _build_evidence("example1", "projection pg npg"),
    ),
    Row(
        "Finding 2",
        "The approximation error does not characterise the convergence of either method.",
        "holds",
        "PG converges at the squared errors 1013/5 and 212, and fails at 205. NPG converges at 205, fails at "
        "212, and fails at 16 on the second counterexample.",
        _build_evidence("example1", "projection pg")
        + _build_evidence("example2", "projection npg", "pg")
        + _build_evidence("example3", "projection pg", "npg")
        + _build_evidence("counterexample2", "projection", "npg"),
    ),
    Row(
        "Finding 3",
        "An approximation error of zero does not make PG converge.",
        "holds",
        "The Proposition.",
        _build_evidence("proposition", "projection", "pg"),
    ),
    Row(
        "PG theorem",
        "Conditions (i) and (ii) suffice for PG to converge.",
        "false as printed",
        "Two counterexamples with 4 actions and 3 features meet both conditions, and an open set of starts "
        "stays on a2 for every step. Condition (ii) tests the worse actions one at a time, and misses "
        "their joint pull. Lemma B5 is a sufficient condition that holds.",
        _build_evidence("counterexample1", "order feature", "pg")
        + _build_evidence("counterexample2", "order feature", "pg"),
    ),
    Row(
        "The role of (ii)",
        "Condition (ii) keeps the suboptimal plateaus free of bad local maxima.",
        "false as printed",
        "The first counterexample meets (ii), and yet the plateau of a2 holds an open set of starts for "
        "ever. The maximum is at infinity, in the direction (1, 1, 0).",
        _build_evidence("counterexample1", "feature", "trap"),
    ),
    Row(
        "Speculation",
        "A condition is offered as a guess: each suboptimal i has a better k with "
        "(x_i − x_j)·(x_k − x_j) ≥ 0 for all worse j.",
        "neither sufficient nor necessary",
        "The slides do not say which is meant. The first counterexample meets (i) and this condition, and PG "
        "does not converge from every start. The third meets (i) and not this condition, and PG does.",
        _build_evidence("counterexample1", "order speculated", "pg")
        + _build_evidence("counterexample3", "order pg", "speculated"),
    ),
    Row(
        "NPG theorem",
        "NPG converges from every start exactly when the fit r̂ is largest at the optimal action alone, "
        "and then at a linear rate.",
        "holds",
        "Lemma B4 proves it for a unique optimal action. With tied optima, it is enough that every "
        "maximiser of r̂ be optimal.",
        _build_evidence("example1", "npg")
        + _build_evidence("example3", refuted="npg")
        + _build_evidence("tied-optima", "npg"),
    ),
    Row(
        "Summary, for PG",
        "The approximation error is irrelevant to the convergence of PG.",
        "holds",
        "Every verdict here on PG from every start uses only the order of the rewards. At the extremes: if "
        "the optimal row is an average of other rows, PG converges for no rewards in that order (B3), and "
        "with constant rewards it converges whatever the fit.",
        _build_evidence("example1", "pg")
        + _build_evidence("example2", refuted="pg")
        + _build_evidence("inner-optimum", refuted="pg")
        + _build_evidence("constant-rewards", "projection pg"),
    ),
    Row(
        "Summary, for NPG",
        "The condition for NPG is weaker than an approximation error of zero.",
        "holds",
        "With no error r̂ = r, so B4 gives convergence, as on the Proposition. Example 1 converges with an "
        "error.",
        _build_evidence("proposition", "projection npg") + _build_evidence("example1", "projection npg"),
    ),
)
