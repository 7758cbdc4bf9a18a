"""Other libraries' layouts, against their own solvers and their published answers."""

from fractions import Fraction
from types import SimpleNamespace

import gymnasium
import mdptoolbox.example
import mdptoolbox.mdp
import numpy as np
import pytest
import scipy.sparse as sparse
from quantecon.markov import DiscreteDP

import pgproof
from pgproof import MDP, InputError
from pgproof.problems.claim_options import parse_claim


def compute_optimal_values(mdp):
    return pgproof.optimum(mdp).values["values"]


def convert_to_floats(mdp):
    return np.array(compute_optimal_values(mdp), dtype=float)


def generate_random_arrays(S, A):
    draw = np.random.default_rng(S)
    return draw.dirichlet(np.ones(S), (A, S)), draw.normal(size=(A, S, S))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_forest_example_of_mdptoolbox(is_sparse):
    mdp = MDP.from_mdptoolbox(*mdptoolbox.example.forest(is_sparse=is_sparse), 0.9)
    assert compute_optimal_values(mdp) == [Fraction("26.244"), Fraction("29.484"), Fraction("33.484")]


def test_small_has_as_many_actions_as_states():
    mdp = MDP.from_mdptoolbox(*mdptoolbox.example.small(), 0.9)
    assert compute_optimal_values(mdp) == [Fraction(1825, 43), Fraction(1550, 43)]


@pytest.mark.parametrize(
    ("A", "rewards"), [(4, lambda R: R), (4, lambda R: R[:, :, 0].T), (2, lambda R: R[0, 0])]
)
def test_each_reward_shape_of_mdptoolbox(A, rewards):
    P, R = generate_random_arrays(4, A)
    solver = mdptoolbox.mdp.PolicyIteration(P, rewards(R), 0.9)
    solver.run()
    mdp = MDP.from_mdptoolbox(P, rewards(R), 0.9)
    assert convert_to_floats(mdp) == pytest.approx(solver.V)
    assert MDP.from_mdptoolbox(P.tolist(), rewards(R).tolist(), 0.9) == mdp


def test_sparse_matrices_of_mdptoolbox():
    P, R = generate_random_arrays(4, 2)
    assert MDP.from_mdptoolbox(
        *(list(map(sparse.csr_matrix, x)) for x in (P, R)), 0.9
    ) == MDP.from_mdptoolbox(P, R, 0.9)


def test_putermans_example_in_each_layout_of_quantecon():
    Q = [[0.5, 0.5], [0, 1], [0, 1]]
    for ddp in (
        DiscreteDP([[5, 10], [-1, -np.inf]], [Q[:2], [Q[2], [0.5, 0.5]]], 0.95),
        DiscreteDP([5, 10, -1], Q, 0.95, [0, 0, 1], [0, 1, 0]),
        DiscreteDP([5, 10, -1], sparse.csr_matrix(Q), 0.95, [0, 0, 1], [0, 1, 0]),
    ):
        mdp = MDP.from_quantecon(ddp)
        assert mdp.rewards == [[5, 10], [-1, None]]
        assert compute_optimal_values(mdp) == [Fraction(-60, 7), -20]


def test_quantecon_solver():
    P, R = generate_random_arrays(6, 3)
    ddp = DiscreteDP(R[:, :, 0].T.copy(), P.transpose(1, 0, 2).copy(), 0.95)
    assert convert_to_floats(MDP.from_quantecon(ddp)) == pytest.approx(ddp.solve("policy_iteration").v)


def test_frozen_lake_round_trips_through_a_file(tmp_path):
    mdp = MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"), 0.99)
    assert (mdp.S, mdp.initial[0], mdp.transitions[0][0]) == (16, 1, {0: Fraction(2, 3), 4: Fraction(1, 3)})
    assert convert_to_floats(mdp)[0] == pytest.approx(0.5420259320, abs=1e-10)
    loaded = pgproof.load(pgproof.save(mdp, tmp_path / "lake.json"))
    assert (loaded, loaded.states, loaded.notes) == (mdp, mdp.states, ())


@pytest.mark.parametrize("name", ["Taxi-v4", "CliffWalking-v1"])
def test_playing_the_optimal_policy_earns_the_optimal_value(name):
    env = gymnasium.make(name)
    mdp = MDP.from_gymnasium(env, "99/100")
    found = pgproof.optimum(mdp).values
    assert mdp.states[env.observation_space.n :] == ("end",)
    for seed in range(5):
        start = state = env.reset(seed=seed)[0]
        total_reward, weight, is_terminated = 0, Fraction(1), False
        while not is_terminated:
            state, reward, is_terminated, *_ = env.step(found["optimal_actions"][state][0])
            total_reward, weight = total_reward + weight * int(reward), weight * mdp.discount
        assert total_reward == found["values"][start]


def test_terminated_ends_the_episode_although_the_next_state_has_a_reward():
    table = {0: {0: [(1.0, 1, 5, True)]}, 1: {0: [(1.0, 1, 1, False)]}}
    assert compute_optimal_values(MDP.from_gymnasium(table, "1/2")) == [5, 2, 0]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: MDP.from_gymnasium(gymnasium.make("Blackjack-v1"), 0.9), "no table P"),
        (lambda: MDP.from_gymnasium(gymnasium.make("Taxi-v4", fickle_passenger=True), 0.9), "no table P"),
        (lambda: MDP.from_gymnasium({0: {0: [(1.0, 3, 0, False)]}}, 0.9), r"P\[0\]\[0\].*next state"),
        (lambda: MDP.from_mdptoolbox(np.ones((2, 3, 3)), np.ones((3, 2)), 0.9), r"P\[0\]\[0\].*sum to 3"),
        (
            lambda: MDP.from_mdptoolbox(generate_random_arrays(3, 2)[0], np.ones((2, 3)), 0.9),
            "R: expected 3 entries",
        ),
        (lambda: MDP.from_quantecon("ddp"), "expected a quantecon"),
    ],
)
def test_bad_input_is_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize("terminal_row", [{}, [], {0: [], 1: []}])
def test_a_gymnasium_state_with_no_actions_is_absorbing(terminal_row):
    assert MDP.from_gymnasium({0: {0: [(1.0, 1, 5, True)]}, 1: terminal_row}, 0.9).values() == [5, 0]


def test_the_pair_limit_counts_available_pairs():
    states = np.repeat(np.arange(1001), 2)
    actions = (states + np.tile([0, 1], 1001)) % 1001
    Q = sparse.csr_array((np.ones(2002), (np.arange(2002), actions)))
    ddp = SimpleNamespace(
        R=np.ones(2002), Q=Q, beta=0.5, s_indices=states, a_indices=actions, num_states=1001
    )
    assert pgproof.optimum(MDP.from_quantecon(ddp)).values["values"] == [2] * 1001


def test_a_start_needs_no_row_for_the_added_terminal_state():
    mdp = MDP.from_gymnasium(gymnasium.make("CliffWalking-v1"), 0.9)
    assert mdp.values(np.full((48, 4), 0.25)) == mdp.values()
    claims = [parse_claim(mdp, {"kind": "rate", "start": start}) for start in (np.full((48, 4), 0.25), None)]
    assert claims[0] == claims[1]
