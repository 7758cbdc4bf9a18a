"""How often `converges` from every start is decided on contextual bandits and MDPs with features.

    python -m benchmarks.coverage_every_start [COUNT [FAMILY [METHOD]]]

Each verdict is compared with a NumPy simulation that shares no code with pgproof.
"""

import statistics
import sys
import time
from collections import Counter
from itertools import product

import numpy as np

import pgproof
from benchmarks.reference_model import ReferenceModel


def generate_ordered(rng: np.random.Generator, max_entry: int | None = 4) -> pgproof.ContextualBandit:
    """2 to 4 contexts, 2 or 3 actions and 2 or 3 features, with rewards from 0 to 9 ordered by a Gaussian w.

    The rows of a context are distinct, with integer entries within ±`max_entry`, or Gaussian if that is None.
    """
    shape = rng.integers(2, 5), rng.integers(2, 4), rng.integers(2, 4)
    while True:
        X = rng.normal(size=shape) if max_entry is None else rng.integers(-max_entry, max_entry + 1, shape)
        if all(len(np.unique(rows, axis=0)) == len(rows) for rows in X):
            break
    ranks = (X @ rng.normal(size=shape[2])).argsort().argsort()
    return pgproof.ContextualBandit(
        X, [np.sort(rng.choice(10, shape[1], replace=False))[row] for row in ranks]
    )


def generate_contextual(rng: np.random.Generator) -> pgproof.ContextualBandit:
    """Independent entries, so that ties, equal rows, reference weights and contexts without mass occur."""
    S, A, d = rng.integers(1, 4), rng.integers(2, 4), rng.integers(1, 5)
    masses = rng.integers(0, 4, S) + np.eye(S, dtype=int)[0]
    initial = [f"{mass}/{masses.sum()}" for mass in masses]
    return pgproof.ContextualBandit(
        rng.integers(-2, 3, (S, A, d)),
        rng.integers(0, 4, (S, A)),
        initial,
        reference=rng.integers(1, 4, (S, A)),
    )


def generate_mdp(rng: np.random.Generator) -> pgproof.MDP:
    """2 to 4 states, 2 or 3 actions, 2 to 4 features, two sampled successors, and γ = 1/2 or 9/10."""
    S, A, d = rng.integers(2, 5), rng.integers(2, 4), rng.integers(2, 5)
    transitions = rng.multinomial(2, np.ones(S) / S, (S, A)) / 2
    initial = np.eye(S)[0] if rng.random() < 0.25 else None
    discount, features = str(rng.choice(["1/2", "9/10"])), rng.integers(-4, 5, (S, A, d))
    return pgproof.MDP(transitions, rng.integers(0, 10, (S, A)), discount, initial, features=features)


FAMILIES = {
    "ordered": generate_ordered,
    "ordered-small": lambda rng: generate_ordered(rng, 2),
    "ordered-floats": lambda rng: generate_ordered(rng, None),
    "contextual": generate_contextual,
    "mdp": generate_mdp,
}


def simulate_gaps(model: ReferenceModel, starts: np.ndarray, step_count: int) -> np.ndarray:
    """Return the gap from each start after `step_count` steps, or soon after all gaps are below 1e-4."""
    theta = np.array(starts, dtype=float)
    for index in range(step_count):
        if index % 10 == 0 and model.compute_gap(theta).max() < 1e-4:
            break
        theta += model.compute_rescaled_step(theta)
    return model.compute_gap(theta)


def compare_with_simulation(result: pgproof.Result, method: str, seed: int) -> str:
    """Return whether simulation confirms the verdict. A slow run does not contradict it."""
    model, values = ReferenceModel.from_problem(result.problem, method), result.values
    starts = np.random.default_rng(seed).normal(size=(6, model.X.shape[1]))
    if result.verdict == "proved":
        return "confirmed" if simulate_gaps(model, starts, 10_000).max() < 1e-4 else "too slow to confirm"
    if result.conclusion.failing_starts != "all":
        if not values.keys() >= {"direction", "limit_gap"}:
            return "no start to try"
        gaps = simulate_gaps(model, starts / 10 + 3000 * np.array(values["direction"], dtype=float), 300)
        return "confirmed" if np.allclose(gaps, float(values["limit_gap"]), atol=1e-6) else "CONTRADICTED"
    min_gap = float(values.get("least_gap", 1e-4))
    return "confirmed" if simulate_gaps(model, starts, 300).min() >= min_gap - 1e-9 else "CONTRADICTED"


def measure_coverage(count: int, family: str, method: str) -> None:
    rng, counts, seconds = np.random.default_rng(2027), Counter(), []
    for seed in range(count):
        problem, start_time = FAMILIES[family](rng), time.process_time()
        result = pgproof.converges(problem, method=method)
        seconds.append(time.process_time() - start_time)
        if result.verdict == "undecided":
            counts["undecided", result.values.get("cause", result.statement)] += 1
        else:
            outcome = compare_with_simulation(result, method, seed)
            counts[result.verdict, f"{result.certificate['witness']['rule']}, {outcome}"] += 1
    decided = sum(number for (verdict, _), number in counts.items() if verdict != "undecided")
    timing = f"median {statistics.median(seconds):.3f} s, maximum {max(seconds):.2f} s of CPU"
    print(f"{family}, {method}: {decided} of {count} decided ({decided / count:.1%}), {timing}")
    for (verdict, detail), number in sorted(counts.items()):
        print(f"{number:6}  {verdict}, {detail}")


if __name__ == "__main__":
    for family, method in product(sys.argv[2:3] or FAMILIES, sys.argv[3:4] or ("pg", "npg", "kakade")):
        measure_coverage(int(sys.argv[1]) if len(sys.argv) > 1 else 200, family, method)
