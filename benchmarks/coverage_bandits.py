"""How often PG's convergence from every start is decided: python -m benchmarks.coverage_bandits [COUNT]

The instances have 3 to 8 actions, 2 to 4 integer features within ±4, and distinct rewards ordered by a
Gaussian w. Each verdict is then compared with plain NumPy simulation that shares no code with pgproof.
"""

import random
import sys
from collections import Counter

import numpy as np

import pgproof
from benchmarks.reference_model import ReferenceModel


def generate_order_preserving_bandit(
    rng: random.Random, K: int, d: int, max_entry: int = 4
) -> pgproof.Bandit:
    """Distinct integer rows, with the rewards 1 to K in the order of a Gaussian w."""
    rows: dict[tuple[int, ...], None] = {}
    while len(rows) < K:
        rows[tuple(rng.randint(-max_entry, max_entry) for _ in range(d))] = None
    w = [rng.gauss(0, 1) for _ in range(d)]
    scores = [sum(x * t for x, t in zip(row, w)) for row in rows]
    ranks = {score: rank for rank, score in enumerate(sorted(scores), 1)}
    return pgproof.Bandit(list(rows), [ranks[score] for score in scores])


def simulate_pg_flow(bandit: pgproof.Bandit, starts: np.ndarray, step_count: int) -> np.ndarray:
    """For each start, whether PG's flow gives the best actions 99% of the mass in `step_count` steps."""
    model, theta = ReferenceModel.from_problem(bandit), np.array(starts, dtype=float)
    reached = np.zeros(len(theta), dtype=bool)
    for index in range(step_count):
        theta += model.compute_rescaled_step(theta)
        if index % 50 == 0:
            reached |= model.compute_policy(theta) @ (model.slacks == 0) > 0.99
            if reached.all():
                break
    return reached


def compare_with_simulation(result: pgproof.Result, seed: int) -> str:
    """Return whether simulation confirms the verdict. A slow run does not contradict it."""
    bandit = result.problem
    if result.verdict == "proved":
        starts = np.random.default_rng(seed).normal(size=(8, bandit.d))
        return "confirmed" if simulate_pg_flow(bandit, starts, 30_000).all() else "too slow to confirm"
    if "start" not in result.values:
        return "no start to try"
    return "CONTRADICTED" if simulate_pg_flow(bandit, [result.values["start"]], 3_000).any() else "confirmed"


def main(count: int) -> None:
    rng, counts, decided = random.Random(0), Counter(), 0
    for seed in range(count):
        result = pgproof.converges(
            generate_order_preserving_bandit(rng, rng.randint(3, 8), rng.randint(2, 4))
        )
        decided += result.verdict != "undecided"
        counts[result.verdict, result.values.get("cause") or compare_with_simulation(result, seed)] += 1
    print(f"{decided} of {count} decided ({decided / count:.1%})")
    for (verdict, detail), number in sorted(counts.items()):
        print(f"{number:6}  {verdict}, {detail}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
