"""Random problems with features."""

from fractions import Fraction

import numpy as np

import pgproof


def generate_feature_problem(seed, states=3, actions=3, dimension=2, discount="0", has_reference=False):
    """Return a bandit for one state, a contextual bandit for discount 0, and otherwise an MDP."""
    rng = np.random.default_rng(seed)
    features = rng.integers(-4, 5, (states, actions, dimension)) / 2
    rewards = rng.integers(0, 9, (states, actions)) / 4
    reference = rng.integers(1, 5, (states, actions)) if has_reference else None
    if states == 1:
        return pgproof.Bandit(features[0], rewards[0], reference=None if reference is None else reference[0])
    if not Fraction(discount):
        return pgproof.ContextualBandit(features, rewards, reference=reference)
    counts = rng.multinomial(8, np.ones(states) / states, (states, actions))
    return pgproof.MDP(counts / 8, rewards, discount, features=features, reference=reference)
