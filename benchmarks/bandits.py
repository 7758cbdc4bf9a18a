"""Exact claims about a bandit. Our time starts from the problem's numbers, with nothing cached."""

import copy
import random
from fractions import Fraction
from functools import partial
from itertools import pairwise

import pgproof
from benchmarks.coverage_bandits import generate_order_preserving_bandit
from benchmarks.rows import Row
from pgproof.analysis.repairs import find_repair


def create_uncached_call(claim, bandit, *arguments, verdict=None):
    """Return a call of `claim` on a copy of `bandit` whose cached properties are empty."""

    def run_call():
        result = claim(copy.copy(bandit), *arguments)
        assert result.verdict == verdict if verdict else result.verdict != "undecided", result

    return run_call


def generate_ranked_bandit(K, d, kind):
    """Integer features within ±100. Rewards follow a Gaussian w, and are kept, swapped or shuffled."""
    rng = random.Random(K)
    bandit = generate_order_preserving_bandit(rng, K, d, 100)
    swap = {K // 2: K // 2 + K // 50, K // 2 + K // 50: K // 2}
    rewards = {
        "feasible": bandit.r,
        "one swap from feasible": [swap.get(int(r), r) for r in bandit.r],
        "in a random order": rng.sample(bandit.r, K),
    }
    return pgproof.Bandit(bandit.X, rewards[kind])


def list_adjacent_differences(bandit):
    rows = sorted(zip(bandit.r, bandit.X), key=lambda entry: entry[0])
    return [[int(x - y) for x, y in zip(upper, lower)] for (_, lower), (_, upper) in pairwise(rows)]


def create_cdd_call(rows):
    import cdd.gmp

    table = [[Fraction(-1), *map(Fraction, row)] for row in rows] + [[Fraction(0)] * (len(rows[0]) + 1)]
    return lambda: cdd.gmp.linprog_solve(cdd.gmp.linprog_from_array(table, cdd.LPObjType.MAX))


def create_z3_call(rows):
    import z3

    w = z3.RealVector("w", len(rows[0]))
    constraints = [z3.Sum([x * t for x, t in zip(row, w)]) >= 1 for row in rows]

    def run_call():
        solver = z3.Solver()
        solver.add(constraints)
        return solver.check()

    return run_call


def set_up_order(K, d, kind, peer):
    bandit = generate_ranked_bandit(K, d, kind)
    verdict = "proved" if kind == "feasible" else "refuted"
    return create_uncached_call(pgproof.condition, bandit, "order", verdict=verdict), peer(
        list_adjacent_differences(bandit)
    )


def set_up_projection():
    import sympy

    bandit = generate_ranked_bandit(1000, 50, "in a random order")
    X, r = sympy.Matrix(bandit.features), sympy.Matrix(bandit.rewards)
    return create_uncached_call(pgproof.projection, bandit), lambda: (X.T * X).solve(X.T * r)


def set_up_small_bandits():
    import numpy as np

    rng = random.Random(0)
    bandits = [generate_order_preserving_bandit(rng, 6, 3) for _ in range(20)]

    def run_numpy_steps():
        for bandit in bandits:
            X, r = np.array(bandit.X, dtype=float), np.array(bandit.r, dtype=float)
            theta = np.zeros(3)
            for _ in range(2000):
                policy = np.exp((logits := X @ theta) - logits.max())
                policy /= policy.sum()
                theta += 0.05 * X.T @ (policy * (r - policy @ r))

    return lambda: [pgproof.converges(copy.copy(bandit)) for bandit in bandits], run_numpy_steps


def set_up_large_bandit(repaired):
    bandit = generate_ranked_bandit(200, 10, "feasible")
    if repaired:
        stretched = find_repair(bandit, "pg", 0, {"order": pgproof.condition(bandit, "order")}).problem
        return create_uncached_call(
            pgproof.converges, pgproof.Bandit(stretched.X, stretched.r), verdict="proved"
        ), None
    return create_uncached_call(pgproof.converges, bandit, verdict="refuted"), None


ROWS = (
    Row(
        "PG from every start, 20 bandits of 6 × 3",
        set_up_small_bandits,
        "2,000 NumPy steps on each",
        speedup=1,
    ),
    Row("PG from every start, 200 × 10, refuted", partial(set_up_large_bandit, False), seconds=5),
    Row("PG from every start, 200 × 10, proved", partial(set_up_large_bandit, True), seconds=5),
    *(
        Row(
            f"order condition, {K:,} × {d}, {kind}",
            partial(set_up_order, K, d, kind, peer),
            name,
            speedup=goal,
        )
        for K, d, peer, name, goal in (
            (200, 10, create_z3_call, "z3", 100),
            (200, 10, create_cdd_call, "pycddlib, exact", None),
            (2000, 30, create_cdd_call, "pycddlib, exact", 2),
        )
        for kind in ("feasible", "one swap from feasible", "in a random order")
    ),
    Row("projection, 1,000 × 50", set_up_projection, "sympy.Matrix.solve", speedup=20),
)
