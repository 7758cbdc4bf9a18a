"""How often `converges` from θ = 0 is decided on Gaussian bandits of 1,000 × 32, within the default budget.

python -m benchmarks.coverage_large_bandits COUNT [STEP]

The seeds are 0 to COUNT − 1. A flow's limit is compared with a simulation at unit speed, which crosses a
plateau of any length.
"""

import statistics
import sys
import time

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import softmax

import pgproof
from benchmarks.large_runs import generate_gaussian_bandit

DISTANCE = 300


def simulate_final_action(features, rewards):
    def compute_direction(_, theta):
        logits = features @ theta
        top = logits.argmax()
        differences = rewards - rewards[top]
        advantages = differences - softmax(logits) @ differences
        logits[top] = -np.inf
        gradient = (softmax(logits) * advantages) @ (features - features[top])
        return gradient / np.linalg.norm(gradient)

    start = np.zeros(features.shape[1])
    return (features @ solve_ivp(compute_direction, (0, DISTANCE), start, rtol=1e-6).y[:, -1]).argmax()


def main(count, step=None):
    decided_seconds, contradiction_count = [], 0
    for seed in range(int(count)):
        arrays = generate_gaussian_bandit(1000, 32, seed)
        start_time = time.perf_counter()
        result = pgproof.converges(pgproof.Bandit(*arrays), start=0, step=step)
        seconds = time.perf_counter() - start_time
        print(f"seed {seed}: {result.verdict} in {seconds:.0f} s", flush=True)
        if result.verdict != "undecided":
            decided_seconds.append(seconds)
            if step is None:
                limit = np.array(result.values["limit_policy"], float)
                contradiction_count += limit.argmax() != simulate_final_action(*arrays)
    comparison = "not compared" if step else f"{contradiction_count} contradicted"
    median = statistics.median(decided_seconds or [0])
    print(f"{len(decided_seconds)} of {count} decided, in a median of {median:.0f} s; {comparison}")


if __name__ == "__main__":
    main(*sys.argv[1:])
