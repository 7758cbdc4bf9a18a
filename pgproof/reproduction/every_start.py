"""Convergence from every start where the features are shared by several states, and for Fisher NPG."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from pgproof.api.claims import condition, converges
from pgproof.problems.contextual_bandit import ContextualBandit
from pgproof.problems.mdp import MDP
from pgproof.reproduction.rows import Evidence, Row

TITLE = "Beyond the talks: shared features and Fisher NPG, from every start"


def _build_mdp(successors: Sequence[Sequence[int]], rewards: Any, features: Any) -> MDP:
    """Return the MDP with the discount 1/2 in which action a leads from s to `successors[s][a]`."""
    return MDP([[{t: 1} for t in row] for row in successors], rewards, "1/2", features=features)


_PROBLEMS: dict[str, ContextualBandit | MDP] = {
    "aliased": ContextualBandit([[[1], [0]], [[1], [0]]], [[1, 0], [0, 1]]),
    "ordered": ContextualBandit([[[1, 0], [0, 0]], [[1, 1], [0, 0]]], [[1, 0], [2, 0]]),
    "one-hot": ContextualBandit(
        [[[1, 0, 0, 0], [0, 1, 0, 0]], [[0, 0, 1, 0], [0, 0, 0, 1]]], [[0, 2], [2, 0]]
    ),
    "eliminable": _build_mdp([[0, 0], [0, 1]], [[0, 2], [0, 0]], [[[1, 0], [0, 1]], [[-2, 0], [0, 0]]]),
    "repelling": _build_mdp([[1, 0], [1, 1]], [[0, 0], [1, 1]], [[[0], [2]], [[-1], [2]]]),
    "self-confirming": _build_mdp(
        [[0, 0], [1, 0]], [[3, 1], [3, 0]], [[[-1, -1], [-1, 0]], [[-1, 1], [2, 0]]]
    ),
}


def _create_evidence(name: str, method: str, verdict: Literal["proved", "refuted"]) -> Evidence:
    build_result = partial(converges, _PROBLEMS.get(name, name), method=method)
    return Evidence(f"every-start/{name}-{method}.json", verdict, build_result)


def _create_order_evidence(name: str) -> Evidence:
    return Evidence(f"every-start/{name}-order.json", "proved", partial(condition, name, "order"))


ROWS = (
    Row(
        "Future directions, general MDPs: PG",
        "The ordering conditions are stated for one state, and their extension is left open.",
        "linear rewards do not suffice for PG",
        "In `two-context-trap` the rewards are linear up to a constant in each context. PG is trapped from "
        "an open set of starts, while Fisher NPG converges from every start. PG does converge from every "
        "start on other contextual bandits, and no method does if aliased contexts have different optimal "
        "actions.",
        (
            _create_order_evidence("two-context-trap"),
            _create_evidence("two-context-trap", "pg", "refuted"),
            _create_evidence("two-context-trap", "kakade", "proved"),
            _create_evidence("ordered", "pg", "proved"),
            _create_evidence("one-hot", "pg", "proved"),
            _create_evidence("aliased", "pg", "refuted"),
        ),
    ),
    Row(
        "Future directions, general MDPs: NPG",
        "NPG converges if the fit of the rewards preserves the best action. That is stated for one state.",
        "on an MDP the fit of the rewards does not decide",
        "The fit of Q changes with the policy. Least-squares NPG can converge from every start, from none, "
        "or be trapped from an open set by a policy that is greedy for the fit of its own Q.",
        (
            _create_evidence("eliminable", "npg", "proved"),
            _create_evidence("repelling", "npg", "refuted"),
            _create_evidence("self-confirming", "npg", "refuted"),
        ),
    ),
    Row(
        "NPG theorem, with the Fisher matrix",
        "The theorem is about the unweighted least-squares update.",
        "does not carry over to Fisher NPG",
        "Fisher NPG converges from every start on Example 5, where least-squares NPG converges from none. "
        "Condition (i) does not suffice for it: `fisher-trap` has an open set of trapped starts.",
        (
            _create_evidence("example5", "kakade", "proved"),
            _create_order_evidence("fisher-trap"),
            _create_evidence("fisher-trap", "kakade", "refuted"),
        ),
    ),
)
