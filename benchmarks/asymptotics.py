"""Verdicts on one bandit run for all time, beside a simulation that would settle nothing."""

import random
from functools import partial

import numpy as np

import pgproof
from benchmarks.large_runs import generate_gaussian_bandit
from benchmarks.rows import Row


def make_claim_task(decide, problem, verdict, **options):
    def run_task():
        result = decide(problem, **options)
        assert result.verdict == verdict, result

    return run_task


def make_simulation_task(name, steps):
    """Plain NumPy steps of size 1/5 from (6, 8)."""
    bandit = pgproof.load(name)
    X, r = np.array(bandit.features, float), np.array(bandit.rewards, float)

    def run_task():
        theta = np.array([6.0, 8.0])
        for _ in range(steps):
            odds = np.exp(X @ theta)
            pi = odds / odds.sum()
            theta += X.T @ (pi * (r - pi @ r)) / 5

    return run_task


def make_example_tasks(decide, name, verdict, steps):
    return make_claim_task(decide, name, verdict, start=[6, 8], step="1/5"), make_simulation_task(name, steps)


def make_large_bandit_tasks(decide, verdict, **options):
    rng = random.Random(1)
    features = [[rng.randint(-9, 9) for _ in range(10)] for _ in range(200)]
    bandit = pgproof.Bandit(features, rng.sample(range(1000), 200))
    return make_claim_task(decide, bandit, verdict, start=[0] * 10, **options), None


def make_gaussian_bandit_tasks(decide, *arguments):
    """The run leaves a plateau of about 10¹⁰, and is then trapped."""
    bandit = pgproof.Bandit(*generate_gaussian_bandit(1000, 32, seed=3))
    return make_claim_task(lambda problem: decide(problem, *arguments, start=0), bandit, "refuted"), None


ROWS = (
    Row(
        "Example 1 from (6, 8): the rate of PG, with its constant",
        partial(make_example_tasks, pgproof.rate, "example1", "proved", 307_000),
        "NumPy, the 307,000 steps to the escape, unproved",
        speedup=2,
    ),
    Row(
        "Example 2 from (6, 8): trapped for ever",
        partial(make_example_tasks, pgproof.converges, "example2", "refuted", 10_000),
        "NumPy, 10,000 steps, unproved",
        speedup=2,
    ),
    Row(
        "200 × 10 bandit: where the flow from 0 ends",
        partial(make_large_bandit_tasks, pgproof.converges, "refuted"),
        seconds=10,
    ),
    *(
        Row(
            f"1,000 × 32 Gaussian bandit with a plateau of 10^10: `{decide.__name__}` of the flow from 0",
            partial(make_gaussian_bandit_tasks, decide, *arguments),
            seconds=60,
        )
        for decide, *arguments in ([pgproof.converges], [pgproof.reaches, "1/100"], [pgproof.rate])
    ),
)
