"""An optimal policy in place of exact values, against those values and against value iteration in floats."""

from unittest import mock

import numpy as np
import pytest
from support import assert_fails_only_on, edit_certificate

import pgproof
from benchmarks.mdps import generate_garnet
from pgproof.provers.iterations import vanilla
from pgproof.provers.optimum import policy_iteration


def replace_witness(result, policy):
    certificate = result.certificate
    return certificate | {"witness": {"rule": certificate["witness"]["rule"], "policy": policy}}


def generate_large_mdp(state_count):
    """Return an MDP with five successors to an action, and its successors, probabilities and rewards."""
    rng = np.random.default_rng(1)
    successors = np.array([rng.choice(state_count, 5, replace=False) for _ in range(2 * state_count)])
    probabilities, rewards = rng.dirichlet(np.ones(5), 2 * state_count), rng.random((state_count, 2))
    rows = [dict(zip(*row)) for row in zip(successors.tolist(), probabilities.tolist())]
    return pgproof.MDP(list(zip(rows[::2], rows[1::2])), rewards, 0.9), successors, probabilities, rewards


@pytest.mark.parametrize("state_count", [10, 140])
def test_the_enclosures_contain_the_exact_values(state_count):
    exact = pgproof.optimum(pgproof.MDP(*generate_garnet(state_count, 3), 0.9))
    values = exact.values
    enclosed = pgproof.check(replace_witness(exact, [a for (a,) in values["optimal_actions"]])).values
    assert enclosed["optimal_actions"] == values["optimal_actions"]
    assert all(values[key] in enclosed[key] for key in ("reward", "advantage_gap"))
    assert all(x in y and y.width <= 1e-12 for x, y in zip(values["values"], enclosed["values"], strict=True))


def test_copies_of_the_best_action_are_optimal():
    mdp = pgproof.MDP([[[1], [1], [1]]], [[2, 1, 2]], "1/2")
    values = pgproof.check(replace_witness(pgproof.optimum(mdp), [2])).values
    assert values["optimal_actions"] == [[0, 2]]
    assert 1 in values["advantage_gap"]


def test_a_suboptimal_policy_is_rejected():
    witness = {"rule": "vanilla-eventual", "policy": [0, 0]}
    with pytest.raises(pgproof.Rejected, match=r"bellman\.strict"):
        pgproof.check(pgproof.rate("two-state").certificate | {"witness": witness})
    with pytest.raises(pgproof.Rejected, match=r"bellman\.strict"):
        pgproof.check(replace_witness(pgproof.optimum("two-state"), [0, 0]))


def test_a_tie_between_different_actions_is_rejected():
    mdp = pgproof.MDP([[[1, 0], [0, 1]], [[0, 1], None]], [[1, 1], [1, None]], "1/2")
    certificate = replace_witness(pgproof.optimum(mdp), [0, 0])
    assert_fails_only_on("bellman.strict", certificate)
    with pytest.raises(pgproof.Rejected, match=r"witness\.policy\[1\]: the action a2 is not available"):
        pgproof.check(edit_certificate(certificate, {"witness.policy.1": 1}))


def test_the_prover_computes_exact_values_if_actions_tie():
    transitions, _ = generate_garnet(12, 2)
    with mock.patch.multiple(policy_iteration, MAX_ELIMINATED_STATES=0, MAX_EXACT_BITS=0):
        values = pgproof.optimum(pgproof.MDP(transitions, np.ones((12, 2)), 0.9)).values
    assert (values["values"], values["optimal_actions"]) == ([10] * 12, [[0, 1]] * 12)


def test_both_witnesses_give_the_same_eventual_rate():
    mdp = pgproof.MDP(*generate_garnet(8, 3), 0.9)
    with mock.patch.object(policy_iteration.DeterministicPolicy, "has_long_values", lambda self: True):
        from_values = pgproof.rate(mdp)
        with mock.patch.object(vanilla, "MAX_EXACT_STATES", 0):
            from_policy = pgproof.rate(mdp)
    assert "values" in from_values.certificate["witness"]
    assert "policy" in from_policy.certificate["witness"]
    assert from_policy.values == from_values.values


def test_an_mdp_with_1600_coupled_states_agrees_with_value_iteration():
    mdp, successors, probabilities, rewards = generate_large_mdp(1600)
    values, soft_values = np.zeros(1600), np.zeros(1600)
    for _ in range(400):
        q, soft_q = (
            rewards + 0.9 * np.vecdot(probabilities, v[successors]).reshape(-1, 2)
            for v in (values, soft_values)
        )
        values, soft_values = q.max(axis=1), np.logaddexp(*soft_q.T)
    optimum = pgproof.optimum(mdp).values
    assert list(map(float, optimum["values"])) == pytest.approx(values, abs=1e-11)
    assert optimum["optimal_actions"] == q.argmax(axis=1)[:, None].tolist()
    objective = pgproof.optimum(mdp, regularize=1).values["objective"]
    assert float(objective) == pytest.approx(soft_values.mean() / 10, abs=1e-11)
    assert pgproof.rate(mdp).values["constant"] == 800
    assert "maximum of 5,000,000" in pgproof.rate(mdp, method="morimura", step=1, regularize=1).statement
