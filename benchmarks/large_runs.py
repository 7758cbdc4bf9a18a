"""PG on Gaussian bandits, Garnet MDPs and Gymnasium's environments, beside unproved NumPy loops."""

from functools import partial

import numpy as np

import pgproof
from benchmarks.mdps import generate_garnet, load_gymnasium
from benchmarks.rows import Row
from benchmarks.runs import bind_claim

STEP, DISCOUNT = 0.1, 0.9


def generate_gaussian_bandit(action_count, dimension, seed=0):
    """Return standard normal features, and rewards that are uniform on [0, 1]."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(action_count, dimension)), rng.random(action_count)


def simulate_bandit(features, rewards, step_count):
    theta = np.zeros(features.shape[1])
    for _ in range(step_count):
        logits = features @ theta
        policy = np.exp(logits - logits.max())
        policy /= policy.sum()
        theta += STEP * ((policy * (rewards - policy @ rewards)) @ features)
    return theta


def simulate_mdp(transitions, rewards, step_count):
    state_count = len(rewards)
    theta, source = np.zeros(rewards.shape), np.full(state_count, (1 - DISCOUNT) / state_count)
    for _ in range(step_count):
        policy = np.exp(theta)
        policy /= policy.sum(axis=1, keepdims=True)
        system = np.eye(state_count) - DISCOUNT * np.vecmat(policy, transitions)
        values = np.linalg.solve(system, (policy * rewards).sum(axis=1))
        advantages = rewards + DISCOUNT * (transitions @ values) - values[:, None]
        theta += STEP * np.linalg.solve(system.T, source)[:, None] * policy * advantages
    return theta


def prepare_bandit(action_count, dimension):
    arrays = generate_gaussian_bandit(action_count, dimension)
    prove_claim = bind_claim(pgproof.state, problem=pgproof.Bandit(*arrays), step=STEP, steps=10**6, digits=6)
    return prove_claim, partial(simulate_bandit, *arrays, 10**6)


def prepare_garnet(state_count, step_count, simulated_step_count, digits):
    arrays = generate_garnet(state_count, 4)
    mdp = pgproof.MDP(*arrays, DISCOUNT)
    prove_claim = bind_claim(pgproof.state, problem=mdp, step=STEP, steps=step_count, digits=digits)
    return prove_claim, partial(simulate_mdp, *arrays, simulated_step_count) if simulated_step_count else None


def prepare_rate(build_mdp):
    return bind_claim(pgproof.rate, problem=build_mdp()), None


def build_garnet_mdp(state_count, action_count):
    return pgproof.MDP(*generate_garnet(state_count, action_count), DISCOUNT)


def build_gymnasium_mdp(name):
    return pgproof.MDP(**load_gymnasium(name))


LOOP_PEER = "an unproved NumPy loop"
RATE_PROBLEMS = {
    "FrozenLake 4×4": partial(build_gymnasium_mdp, "FrozenLake-v1"),
    "CliffWalking": partial(build_gymnasium_mdp, "CliffWalking-v1"),
    "Taxi": partial(build_gymnasium_mdp, "Taxi-v4"),
    "Garnet 50 × 4": partial(build_garnet_mdp, 50, 4),
    "Garnet 250 × 2": partial(build_garnet_mdp, 250, 2),
}

ROWS = (
    Row("10^6 PG steps, 6 digits, Gaussian bandit 200 × 16", partial(prepare_bandit, 200, 16), LOOP_PEER, 2),
    Row(
        "10^6 PG steps, 6 digits, Gaussian bandit 1,000 × 32", partial(prepare_bandit, 1000, 32), LOOP_PEER, 2
    ),
    Row("10^6 PG steps, 6 digits, Garnet 50 × 4", partial(prepare_garnet, 50, 10**6, 10**6, 6), LOOP_PEER, 2),
    Row(
        "10^6 PG steps, 6 digits, Garnet 200 × 4",
        partial(prepare_garnet, 200, 10**6, 10**5, 6),
        f"{LOOP_PEER}, only 10^5 steps",
        1 / 5,
        60,
    ),
    Row("1,000 PG steps, 12 digits, Garnet 50 × 4", partial(prepare_garnet, 50, 1000, 0, 12), seconds=3),
    *(
        Row(f"rate of PG's flow, {name}", partial(prepare_rate, build), seconds=60)
        for name, build in RATE_PROBLEMS.items()
    ),
)
