from fractions import Fraction

import pytest
from mdps_support import evaluate_in_sympy, generate_random_mdp, list_deterministic_policies
from support import assert_fails_only_on, edit_certificate, run_command

import pgproof


def build_corridor(length, discount, final_reward=1):
    """Action 0 stays and action 1 moves on. Only the last state has a reward."""
    transitions = [[{s: 1}, {min(s + 1, length - 1): 1}] for s in range(length)]
    return pgproof.MDP(transitions, [[0, 0]] * (length - 1) + [[final_reward, final_reward]], discount)


def test_two_state():
    assert pgproof.optimum("two-state").values == {
        "values": [18, 20],
        "reward": Fraction(46, 25),
        "optimal_actions": [[1], [0]],
        "advantage_gap": Fraction(4, 5),
    }
    assert pgproof.optimum("two-state-variant").values["advantage_gap"] == Fraction(11, 10)


def test_the_certificate_holds_the_primal_and_the_dual_solution():
    witness = pgproof.optimum("two-state").certificate["witness"]
    assert (witness["values"], witness["frequencies"]) == (["18", "20"], [[1, "2/25"], [2, "23/25"]])


@pytest.mark.parametrize("seed", range(40))
def test_the_optimum_is_the_best_of_all_deterministic_policies(seed):
    mdp = generate_random_mdp(seed)
    values = {policy: evaluate_in_sympy(mdp, policy)[0] for policy in list_deterministic_policies(mdp)}
    best = [max(column) for column in zip(*values.values())]
    actual = pgproof.check(pgproof.optimum(mdp).certificate).values
    assert actual["values"] == best
    optimal = [policy for policy, v in values.items() if v == best]
    assert actual["optimal_actions"] == [sorted(set(column)) for column in zip(*optimal)]


@pytest.mark.parametrize("seed", range(20))
def test_larger_problems_are_solved(seed):
    mdp = generate_random_mdp(seed, states=80, actions=4)
    actual = pgproof.optimum(mdp).values
    assert mdp.values([actions[-1] for actions in actual["optimal_actions"]]) == actual["values"]


@pytest.mark.parametrize("discount", [Fraction(1, 1000), 1 - Fraction(1, 10**30)])
@pytest.mark.parametrize("final_reward", [1, Fraction(10**400), Fraction(1, 10**400)])
def test_differences_below_float_resolution(discount, final_reward):
    actual = pgproof.optimum(build_corridor(150, discount, final_reward)).values
    assert actual["values"][0] == final_reward * discount**149 / (1 - discount)
    assert actual["optimal_actions"] == [[1]] * 149 + [[0, 1]]


def test_constant_rewards_have_no_advantage_gap():
    result = pgproof.optimum(build_corridor(3, "1/2", final_reward=0))
    assert result.values["advantage_gap"] is None
    assert "Every action is optimal" in result.statement


def test_a_timeout_is_undecided():
    assert pgproof.optimum(build_corridor(5000, "0.9"), budget="1e-3").verdict == "undecided"


@pytest.mark.parametrize(
    ("condition", "changes"),
    [
        ("bellman.equation", {"problem.rewards.0.0": "5"}),
        ("polytope.flow", {"witness.frequencies.0.1": "3/25"}),
        ("polytope.flow", {"witness.frequencies": []}),
        ("optimum.slackness", {"witness.frequencies": [[0, "4/5"], [2, "1/5"]]}),
        ("claim.verdict", {"claim.verdict": "refuted"}),
    ],
)
def test_each_condition_is_needed(condition, changes):
    assert_fails_only_on(condition, edit_certificate(pgproof.optimum("two-state").certificate, changes))


def test_values_above_the_optimum_are_rejected_in_an_unvisited_state():
    mdp = pgproof.MDP([[[1, 0]], [[0, 1]]], [[1], [1]], "1/2", [1, 0])
    assert_fails_only_on(
        "bellman.equation", edit_certificate(pgproof.optimum(mdp).certificate, {"witness.values.1": "3"})
    )


def test_negative_frequencies_are_rejected():
    certificate = pgproof.optimum(pgproof.MDP([[[1], [1]]], [[1, 1]], "1/2")).certificate
    assert_fails_only_on(
        "polytope.sign", edit_certificate(certificate, {"witness.frequencies": [[0, "2"], [1, "-1"]]})
    )


def test_the_commands_optimum_and_condition(tmp_path):
    assert "reward = 46/25" in run_command("optimum", "two-state", "-o", tmp_path / "c.json").stdout
    assert run_command("check", tmp_path / "c.json", "--problem", "two-state").returncode == 0
    assert run_command("condition", "two-state", "positivity", "--expect", "proved").returncode == 0
