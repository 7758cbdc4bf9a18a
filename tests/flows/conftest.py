import pytest

import pgproof


@pytest.fixture(scope="session")
def build_one_state_mdp():
    return lambda *rewards: pgproof.MDP([[[1]] * len(rewards)], [rewards], "1/2")


@pytest.fixture(scope="session")
def avoided_state_mdp():
    """The first state can stay, for a reward of 1, or leave permanently. Optimal policies stay."""
    return pgproof.MDP([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[1, 0], [0, 0]], "1/2", [1, 0])


@pytest.fixture(scope="session")
def nonuniform_start():
    """A start for three states and three actions."""
    return [[0.2, 0.3, 0.5], [0.6, 0.3, 0.1], [0.25, 0.5, 0.25]]
