"""How many random runs `converges` decides: python -m benchmarks.coverage_asymptotics [COUNT [BUDGET]]

Features are integers within ±4, with 3 to 8 actions and 2 to 4 columns, and starts are integers within ±3.
Rewards have no relation to the features. The stiff families are built around a finite maximum. Each
refutation is compared with a float simulation of the run.
"""

import random
import sys
import time
from collections import Counter
from functools import partial
from statistics import median

import pgproof
from benchmarks.reference_model import ReferenceModel

Instance = tuple[pgproof.Bandit, list[int]]


def make_plain_instance(rng: random.Random, tied: bool = False) -> Instance:
    K, d = rng.randint(3, 8), rng.randint(2, 4)
    features = [[rng.randint(-4, 4) for _ in range(d)] for _ in range(K)]
    rewards = [rng.randint(0, 4) for _ in range(K)] if tied else rng.sample(range(10), K)
    return pgproof.Bandit(features, rewards), [rng.randint(-3, 3) for _ in range(d)]


def make_stiff_instance(rng: random.Random) -> Instance:
    """A good action ringed by poor ones, and the best behind the worst. The axes differ 100-fold."""
    ring = [(x * rng.randint(1, 3), y * rng.randint(1, 3)) for x in (-1, 1) for y in (-1, 1)]
    rows = [(0, 0), *ring, (3, 0), (4, 0)]
    rewards = [30, *(rng.randint(0, 3) for _ in ring), -60, 31]
    return pgproof.Bandit([[x, f"{y}/100"] for x, y in rows], rewards), [
        rng.randint(-1, 0),
        rng.randint(-3, 3),
    ]


FAMILIES = {
    "distinct rewards, the flow": (make_plain_instance, None),
    "distinct rewards, step 1/50": (make_plain_instance, "1/50"),
    "distinct rewards, step 1/5": (make_plain_instance, "1/5"),
    "tied rewards, step 1/5": (partial(make_plain_instance, tied=True), "1/5"),
    "stiff, the flow": (make_stiff_instance, None),
    "stiff, step 1/50": (make_stiff_instance, "1/50"),
}


def simulate_final_gap(bandit: pgproof.Bandit, start: list[int], step: str | None) -> float:
    """The gap after 3,000 textbook steps, if there is a step size, and then the flow up to the time 10⁸."""
    model = ReferenceModel.from_problem(bandit)
    return float(model.compute_gap(model.simulate_long_run(1e8, step, start, max_steps=3000)))


def classify_result(result: pgproof.Result) -> str:
    if result.verdict == "undecided":
        return f"undecided: {result.values.get('cause', 'budget')}"
    if result.verdict == "proved":
        return "proved"
    if "support" in result.values:
        return "finite maximum" if len(result.values["support"]) == result.problem.K else "face"
    return "one action" if "stuck_on" in result.values else "other trap"


def main(count: int = 200, budget: int = 60) -> None:
    for name, (make_instance, step) in FAMILIES.items():
        rng, counts, times, undecided, contradicted = random.Random(name), Counter(), [], 0, 0
        for _ in range(count):
            bandit, start = make_instance(rng)
            start_time = time.process_time()
            result = pgproof.converges(bandit, start=start, step=step, budget=budget)
            times.append(time.process_time() - start_time)
            counts[classify_result(result)] += 1
            if result.verdict == "undecided":
                undecided += 1
                print(f"  {bandit!r}, start={start}: {result.statement}")
            elif result.verdict == "refuted":
                contradicted += simulate_final_gap(bandit, start, step) < result.values["least_gap"] - 1e-5
        print(
            f"{name}: {1 - undecided / count:.1%} of {count} decided, {contradicted} refutations "
            f"contradicted, median {median(times):.3f} s, mean {sum(times) / count:.2f} s; {dict(counts)}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
