"""Regularised problems with features: python -m benchmarks.coverage_regularized [count [seed]].

Each small instance has 2 or 3 states, 3 actions, 2 features, the discount 0 or 1/2, and λ = 1/2 or 1.
Half have small integer data, and half Gaussian floats. Every verdict is compared with a float simulation.
Times are CPU seconds.
"""

import random
import statistics
import sys
import time
from collections import defaultdict
from fractions import Fraction

import numpy as np

import pgproof
from benchmarks.reference_model import ReferenceModel

START_COUNT = 12
TOLERANCE = 1e-7


def draw_instance(generator, has_floats):
    """Return a problem, its λ and its float reference."""
    state_count, discount = generator.choice([2, 3]), generator.choice([0, Fraction(1, 2)])
    regularize = generator.choice([Fraction(1, 2), 1])

    def draw_table(draw_entry):
        return [[draw_entry() for _ in range(3)] for _ in range(state_count)]

    def draw_number(low, high):
        return generator.gauss(0, 1) if has_floats else generator.randint(low, high)

    def draw_distribution():
        weights = [generator.randint(0, 3) for _ in range(state_count)]
        weights[generator.randrange(state_count)] += 1
        return [Fraction(weight, sum(weights)) for weight in weights]

    features = draw_table(lambda: [draw_number(-3, 3), draw_number(-3, 3)])
    rewards, transitions = draw_table(lambda: draw_number(0, 9)), draw_table(draw_distribution)
    problem = pgproof.ContextualBandit(features, rewards)
    if discount:
        problem = pgproof.MDP(transitions, rewards, discount, features=features)
    return (
        problem,
        regularize,
        ReferenceModel.from_arrays(features, rewards, transitions, discount, regularize=regularize),
    )


def to_floats(enclosures):
    return np.array([float(x) for x in enclosures])


def contradicts_optimum(values, reference, starts):
    """Test the maximum against simulated ascents, and the stationary points against simulated ones."""
    best = max(reference.compute_objective(reference.find_local_maximum(start)) for start in starts)
    listed = [to_floats(point["theta"]) for point in values.get("stationary_points", ())]
    found = [point for start in starts if (point := reference.find_stationary_point(start)) is not None]
    return (
        best > float(values["objective"]) + TOLERANCE
        or abs(reference.compute_objective(to_floats(values["theta"])) - float(values["objective"]))
        > TOLERANCE
        or any(np.abs(reference.compute_velocity(theta)).max() > TOLERANCE for theta in listed)
        or any(listed and min(np.abs(point - theta).max() for theta in listed) > 1e-3 for point in found)
    )


def contradicts_every_start(result, reference, starts):
    values = result.values
    if result.verdict == "proved":
        natural = reference.replace_method("kakade")
        ends = (natural.integrate_flow(start, 60 / reference.regularize) for start in starts[:4] / 4)
        return any(
            abs(reference.compute_objective(x) - float(values["limit_objective"])) > TOLERANCE for x in ends
        )
    end = reference.integrate_flow(to_floats(values["stationary_point"]), 1)
    return (
        reference.compute_objective(end)
        > reference.compute_objective(to_floats(values["better_theta"])) + 1e-12
    )


def contradicts_one_start(result, reference, starts):
    limit = float(result.values["limit_objective"])
    best = max(reference.compute_objective(reference.find_local_maximum(start)) for start in starts)
    end = reference.integrate_flow(np.zeros(starts.shape[1]), 1e7)
    return abs(reference.compute_objective(end) - limit) > 1e-5 or (
        result.verdict == "proved" and best > limit + TOLERANCE
    )


CLAIMS = {
    "optimum": (pgproof.optimum, {}, lambda result, *context: contradicts_optimum(result.values, *context)),
    "converges": (pgproof.converges, {}, contradicts_every_start),
    "converges --almost-all": (pgproof.converges, {"almost_all": True}, contradicts_every_start),
    "converges --start 0": (pgproof.converges, {"start": 0}, contradicts_one_start),
}


def measure_small_instances(count, seed):
    generator, verdicts, seconds, contradictions = (
        random.Random(seed),
        defaultdict(list),
        defaultdict(list),
        0,
    )
    for index in range(count):
        problem, regularize, reference = draw_instance(generator, has_floats=index % 2)
        starts = np.random.default_rng(index).normal(0, 3, (START_COUNT, 2))
        for name, (decide, options, contradicts) in CLAIMS.items():
            start_time = time.process_time()
            result = decide(problem, regularize=regularize, **options)
            seconds[name].append(time.process_time() - start_time)
            verdicts[name].append(result.verdict)
            if result.verdict == "undecided" or contradicts(result, reference, starts):
                contradictions += result.verdict != "undecided"
                print(f"instance {index}, {name}, {result.verdict}: {result.statement}")
    for name, found in verdicts.items():
        counts = ", ".join(
            f"{found.count(verdict)} {verdict}" for verdict in ("proved", "refuted", "undecided")
        )
        print(
            f"{name}: {counts}; median {statistics.median(seconds[name]):.2f} s, "
            f"maximum {max(seconds[name]):.1f} s"
        )
    print(f"contradicted by the simulation: {contradictions}")


def measure_large_instance(seed):
    """Find where PG from θ = 0 ends, for 100 contexts, 4 actions and 16 float features."""
    generator = np.random.default_rng(seed)
    features, rewards = generator.normal(size=(100, 4, 16)), generator.normal(size=(100, 4))
    start_time = time.process_time()
    result = pgproof.converges(pgproof.ContextualBandit(features, rewards), regularize="1/2", start=0)
    seconds, end = (
        time.process_time() - start_time,
        ReferenceModel.from_arrays(features, rewards, regularize=0.5).integrate_flow(np.zeros(16), 1e4),
    )
    error = (
        np.abs(to_floats(result.values["limit_theta"]) - end).max()
        if "limit_theta" in result.values
        else np.nan
    )
    print(f"100 × 4 × 16: {result.verdict} in {seconds:.1f} s; limit_theta is within {error:.0e} of floats")


if __name__ == "__main__":
    instance_count, first_seed = [*map(int, sys.argv[1:]), *(60, 2027)[len(sys.argv) - 1 :]]
    measure_small_instances(instance_count, first_seed)
    measure_large_instance(first_seed)
