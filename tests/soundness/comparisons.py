"""What textbook formulas say about a checked result.

`generate_comparisons` yields a truth value for each comparison that floats can make. It yields nothing for
extreme numbers, chaotic or very long runs, and symbolic identities.
"""

import warnings
from fractions import Fraction
from itertools import chain, permutations
from math import ceil, log

import numpy as np
from scipy.optimize import linprog
from soundness.convergence import compare_convergence, compare_final_gap
from soundness.simulation import (
    FeatureSimulation,
    TabularSimulation,
    advance_run,
    advance_stable_run,
    build_simulation,
    get_run,
    is_close,
    to_fraction,
)

from benchmarks.reference_model import SimulationError

SYMBOLIC_KINDS = ("derive", "identity", "statement")


def is_feasible(rows, equalities=()):
    """Return whether some w has rows·w ≥ 1 and equalities·w = 0."""
    if len(rows) == 0:
        return True
    ties = {"A_eq": equalities, "b_eq": np.zeros(len(equalities))} if len(equalities) else {}
    return linprog(0 * rows[0], -np.array(rows), -np.ones(len(rows)), bounds=(None, None), **ties).status == 0


def evaluate_condition(problem, name):
    X, r = np.array([list(map(to_fraction, row)) for row in problem.X]), problem.r
    actions = range(len(r))

    def is_acute(i, k):
        return all((X[i] - X[j]) @ (X[k] - X[j]) >= 0 for j in actions if r[j] < r[i])

    if name == "order":
        blocks = (block for block, mass in zip(problem.of_state, problem.mu) if mass)
        pairs = [(r[a] - r[b], (X[a] - X[b]).astype(float)) for x in blocks for a, b in permutations(x, 2)]
        return is_feasible(
            [y for reward_difference, y in pairs if reward_difference > 0],
            [y for reward_difference, y in pairs if reward_difference == 0],
        )
    if name == "feature":
        return all(is_acute(i, k) for i in actions for k in actions if r[i] < r[k] == max(r))
    return all(any(is_acute(i, k) for k in actions if r[k] > r[i]) for i in actions if r[i] < max(r))


def _evaluate_bound(bound, t):
    if not bound.keys() >= {"scale", "exponent"} or "log_shift" in bound:
        raise SimulationError
    scale = bound["scale"]
    decay = np.log(float(t + bound["shift"])) if "shift" in bound else float(t)
    return scale and np.exp(log(scale.numerator) - log(scale.denominator) - float(bound["exponent"]) * decay)


def _compare_rate(result, simulation, step):
    values = result.values
    if result.verdict == "refuted":
        yield from compare_convergence(result, simulation, step)
        return
    if values["kind"] == "finite-time":
        yield from compare_final_gap(values, simulation)
        return
    first = ceil(values.get("from_time", 0) / (step or 1))
    for until in (first, first + 1, 2 * first + 3):
        theta, t = advance_stable_run(simulation, until, step), until * (step or 1)
        gap = simulation.compute_gap(theta)
        if values["kind"] == "zero":
            yield is_close(0, gap)
        elif values["kind"] == "quadratic":
            next_error = simulation.compute_logit_error(advance_stable_run(simulation, until + 1, step))
            yield next_error <= float(values["constant"]) * simulation.compute_logit_error(theta) ** 2 + 1e-6
        else:
            yield "upper" not in values or gap <= _evaluate_bound(values["upper"], t) * 1.0001 + 1e-9
            yield "lower" not in values or gap >= _evaluate_bound(values["lower"], t) * 0.9999 - 1e-9


def _find_tabular_limit(simulation, step):
    """Return θ late in the run, if the policy has reached the optimum and is stationary."""
    earlier = advance_run(simulation, simulation.start, simulation.max_steps // 2, step)
    theta = advance_run(simulation, earlier, 10, step)
    change = np.abs(simulation.compute_policy(theta) - simulation.compute_policy(earlier)).max()
    if not (simulation.compute_gap(theta) < 1e-10 and change < 1e-10):
        raise SimulationError
    return theta


def _select_pairs(problem, table):
    """Return a reported policy or fit as a list over pairs."""
    return [table[s][a] for s, a in problem.pairs] if isinstance(table[0], list) else table


def _compare_state(result, simulation, step):
    values, until = result.values, to_fraction(result.claim.until)
    is_long = step and isinstance(simulation, TabularSimulation) and until > simulation.max_steps
    theta = _find_tabular_limit(simulation, step) if is_long else advance_stable_run(simulation, until, step)
    yield "gap" not in values or is_close(values["gap"], simulation.compute_gap(theta))
    yield "objective" not in values or is_close(values["objective"], simulation.compute_objective(theta))
    yield all(map(is_close, values.get("theta", ()), theta))
    yield all(
        map(is_close, _select_pairs(result.problem, values["policy"]), simulation.compute_policy(theta))
    )


def _compare_crossing(result, simulation, step):
    threshold = float(result.claim.gap)
    if result.verdict == "refuted":
        earlier = [0, 1, 2, 5, 30]
    else:
        crossing = result.values["steps"] if step else Fraction(float(result.values["time"]))
        yield simulation.compute_gap(advance_stable_run(simulation, crossing, step)) < threshold + 1e-6
        earlier = {0, crossing // 3, crossing // 2, crossing - 1 if step else crossing} if crossing else ()
    for until in earlier:
        yield simulation.compute_gap(advance_stable_run(simulation, until, step)) > threshold - 1e-6


def _compare_optimum(result, simulation, step):
    values = result.values
    if not isinstance(simulation, FeatureSimulation):
        yield is_close(
            values.get("objective", values.get("reward")), simulation.compute_objective(simulation.optimum)
        )
    elif "objective" not in values:
        yield is_close(values["reward"], simulation.best_objective)
    else:
        yield simulation.best_objective <= float(values["objective"].upper) + 1e-6
        for point in [values, *values.get("stationary_points", ())] if result.claim.digits >= 8 else ():
            if "theta" in point:
                yield is_close(point["objective"], simulation.compute_objective(point["theta"]))
                yield abs(simulation.compute_velocity(np.array(point["theta"], float))).max() < 1e-5


def _compare_moments(result, simulation, step):
    yield all(map(is_close, result.values["mean"], simulation.compute_velocity(simulation.start)))


def _compare_projection(result, simulation, step):
    fit = simulation.X @ np.linalg.pinv(simulation.X) @ simulation.r
    yield all(map(is_close, _select_pairs(result.problem, result.values["projection"]), fit))


def _compare_condition(result, simulation, step):
    problem, is_proved = result.problem, result.verdict == "proved"
    if result.claim.name == "positivity":
        vertices = TabularSimulation(problem, get_run(result)).list_vertices()
        yield ((vertices @ np.eye(problem.S)[[s for s, _ in problem.pairs]]).min() > 1e-14) == is_proved
    else:
        yield evaluate_condition(problem, result.claim.name) == is_proved


def _compare_vertices(result, simulation, step):
    listed = np.array([_select_pairs(result.problem, table) for table in result.values["vertices"]], float)
    is_same = np.abs(listed[:, None] - simulation.list_vertices()).max(axis=2) < 1e-9
    yield is_same.any(axis=0).all() and is_same.any(axis=1).all()


COMPARISONS = {
    "converges": compare_convergence,
    "rate": _compare_rate,
    "state": _compare_state,
    "reaches": _compare_crossing,
    "optimum": _compare_optimum,
    "gradient-moments": _compare_moments,
    "projection": _compare_projection,
    "condition": _compare_condition,
    "statement": _compare_vertices,
}


def _has_moderate_numbers(result):
    problem, run = result.problem, get_run(result)
    numbers = [*problem.r, 1 - problem.gamma, *(() if problem.family == "tabular" else chain(*problem.X))]
    numbers += [
        run.step or 0,
        run.regularize,
        *(x.rational for x in run.theta or ()),
        *(problem.reference or ()),
    ]
    numbers += [] if run.sigma is None else [run.sigma - 1, run.sigma - 2]  # φ has poles there.
    levels = np.diff(np.unique([float(x) for x in problem.r if abs(x) < 1000]))
    return all(x == 0 or 1e-3 < float(abs(x)) < 1000 for x in numbers) and (levels > 1e-4).all()


def generate_comparisons(result):
    is_symbolic = result.claim.kind in SYMBOLIC_KINDS and "vertices" not in result.values
    if is_symbolic or not _has_moderate_numbers(result):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            compare = COMPARISONS[result.claim.kind]
            yield from compare(result, build_simulation(result), to_fraction(get_run(result).step))
    except SimulationError, np.linalg.LinAlgError:
        return
