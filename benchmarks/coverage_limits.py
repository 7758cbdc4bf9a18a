"""How often `converges` from θ = 0 is decided on random MDPs with features.

    python -m benchmarks.coverage_limits [COUNT [BUDGET [FAMILY [METHOD [SEED]]]]]

The MDPs have 2 to 10 states, 2 or 3 actions and 1 to 4 features. Half of the runs are flows, and half take
steps of 1/10. Each verdict and each limit is compared with a simulation, unless that exceeds its limit on
evaluations.
"""

import sys
import time
from collections import Counter
from fractions import Fraction
from statistics import median

import numpy as np

import pgproof
from benchmarks.reference_model import ReferenceModel, SimulationError

METHODS = ("pg", "npg", "kakade")
POLICY_TOLERANCE = 1e-2
GAP_TOLERANCE = 1e-4


def draw_shape(rng):
    return rng.integers(2, 11), rng.integers(2, 4), rng.integers(1, 5)


def draw_dense_mdp(rng):
    """Gaussian features, uniform rewards and dense transitions, with three decimals."""
    S, A, d = draw_shape(rng)
    counts = rng.multinomial(1000, rng.dirichlet(np.ones(S), size=(S, A)))
    return {
        "features": rng.normal(size=(S, A, d)).round(3),
        "rewards": rng.random((S, A)).round(3),
        "transitions": counts * np.array(Fraction(1, 1000)),
        "discount": Fraction(rng.choice(["1/2", "9/10"])),
        "initial": [Fraction(1, int(S))] * S,
    }


def draw_sparse_mdp(rng):
    """Small integers, which cause ties, with at most two successors and one initial state.

    The first action can lead to the next state, so that every state is reachable.
    """
    S, A, d = draw_shape(rng)
    successors = rng.integers(S, size=(S, A, 2))
    successors[:, 0, 0] = (np.arange(S) + 1) % S
    return {
        "features": rng.integers(-3, 4, (S, A, d)),
        "rewards": rng.integers(0, 6, (S, A)),
        "transitions": np.eye(S, dtype=int)[successors].sum(axis=2) * np.array(Fraction(1, 2)),
        "discount": Fraction(rng.choice(["1/2", "9/10"])),
        "initial": [1] + [0] * (S - 1),
    }


def draw_contextual_bandit(rng):
    """Small integers with discount 0."""
    arrays = draw_sparse_mdp(rng)
    S = len(arrays["initial"])
    return arrays | {"discount": 0, "initial": [Fraction(1, S)] * S}


FAMILIES = {"dense": draw_dense_mdp, "sparse": draw_sparse_mdp, "contextual": draw_contextual_bandit}


def classify_result(result):
    values = result.values
    if result.verdict == "undecided":
        return f"undecided: {values.get('cause')}"
    if "limit_policy" not in values:
        return f"{result.verdict}, limit unknown"
    if "limit_theta" in values:
        return "finite limit"
    is_deterministic = all(float(p) in (0, 1) for row in values["limit_policy"] for p in row)
    return f"{result.verdict}, {'deterministic' if is_deterministic else 'stochastic'} limit"


def is_contradicted(result, run, step):
    """Return whether the simulation, followed well past the certificate's path, disagrees with `result`."""
    path = result.witness.get("path", [])
    length = sum(float(Fraction(segment.get("length", segment.get("steps", 0)))) for segment in path)
    length *= float(step or 1)
    theta = run.simulate_long_run(
        max(1e10, 100 * length) if run.method == "pg" else max(2000, 3 * length), step
    )
    gap, values = run.compute_gap(theta), result.values
    if "limit_policy" in values:
        lower, upper = (
            np.array([[float(getattr(p, end)) for p in row] for row in values["limit_policy"]])
            for end in ("lower", "upper")
        )
        policy = run.compute_policy(theta).reshape(lower.shape)
        if max((lower - policy).max(), (policy - upper).max()) > POLICY_TOLERANCE:
            return True
    if result.verdict == "proved":
        return gap > GAP_TOLERANCE
    return gap < max(float(values.get("least_gap", 0)) - 1e-7, 1e-9)


def measure_family(family, method, count, budget, seed):
    outcome_counts, times, contradicted_count, uncompared_count = Counter(), [], 0, 0
    for index in range(count):
        arrays = FAMILIES[family](np.random.default_rng([seed, index]))
        step = Fraction(1, 10) if index % 2 else None
        start_time = time.process_time()
        result = pgproof.converges(pgproof.MDP(**arrays), start=0, method=method, step=step, budget=budget)
        times.append(time.process_time() - start_time)
        outcome_counts[classify_result(result)] += 1
        if result.verdict == "undecided":
            print(f"  instance {index}: {result.statement}", flush=True)
            continue
        try:
            if is_contradicted(result, ReferenceModel.from_arrays(**arrays, method=method), step):
                contradicted_count += 1
                print(f"  instance {index} is contradicted: {result.statement}", flush=True)
        except SimulationError as error:
            uncompared_count += 1
            print(f"  instance {index} is too slow to simulate: {error}", flush=True)
    decided_count = sum(n for outcome, n in outcome_counts.items() if not outcome.startswith("undecided"))
    print(
        f"{family}, {method}: {decided_count} of {count} decided, {contradicted_count} contradicted, "
        f"{uncompared_count} too slow to simulate, "
        f"median {median(times):.2f} s, maximum {max(times):.1f} s; {dict(outcome_counts)}",
        flush=True,
    )


def main(count="100", budget="60", family="all", method="all", seed="0"):
    for name in FAMILIES if family == "all" else [family]:
        for method_name in METHODS if method == "all" else [method]:
            measure_family(name, method_name, int(count), budget, int(seed))


if __name__ == "__main__":
    main(*sys.argv[1:])
