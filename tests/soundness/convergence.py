"""Comparisons of verdicts on convergence with simulations. Each generator yields one truth value per test."""

from math import ceil

import numpy as np
from soundness.simulation import (
    BanditSimulation,
    FeatureSimulation,
    advance_run,
    advance_stable_run,
    is_close,
)

from benchmarks.reference_model import SimulationError


def classify_bandit_run(simulation, theta, step):
    """Return True if the run from θ converges, False if it is trapped, and None if neither shows by t = 10³⁰.

    After its first steps a run is continued as the flow, in the time log t. It is trapped if it is stationary
    at a finite point, or if every better action loses mass faster than 1/t.
    """
    X, r = simulation.X, simulation.r
    if simulation.npg_velocity is not None:
        fit = X @ simulation.npg_velocity
        margin = (fit.max() - fit)[r < r.max()].min()
        return None if 1e-12 < margin < 1e-9 else bool(margin > 1e-10)
    if step:
        theta = advance_run(simulation, theta, 300, step)
        is_large_step = step * np.ptp(r) * np.ptp(X, axis=0).max() ** 2 > 16
        if is_large_step and simulation.compute_policy(theta).max() < 0.99:
            raise SimulationError
    for log_time in range(0, 70, 10):
        previous, times = theta, (log_time, log_time + 10)
        theta = simulation.integrate_in_log_time(theta, times, tolerance=1e-7, max_evaluations=2000)
        if simulation.compute_gap(theta) < 1e-4 * np.diff(np.unique(r))[-1]:
            return True
        if simulation.compute_policy(theta).max() < 0.99 and np.abs(theta - previous).max() < 1e-6:
            return False
    argmax = simulation.compute_policy(theta).argmax()
    decay_exponents = (X[argmax] - X[r > r[argmax]]) @ (theta - previous) / 10
    return False if len(decay_exponents) and decay_exponents.min() > 1.05 else None


def compare_final_gap(values, simulation):
    """A flow that ends at `time` has a gap just before then that extrapolates to the one claimed."""
    end, final_gap = float(values["time"]), float(values.get("gap", 0))
    thetas = (
        advance_stable_run(simulation, x * end, None) if end else simulation.start for x in (0.96, 0.98)
    )
    far, near = map(simulation.compute_gap, thetas)
    yield near - 2 * (far - near) - 1e-5 <= final_gap <= near + 1e-5


def _compare_tabular(result, simulation, step):
    values = result.values
    if step and result.verdict == "refuted":
        theta = simulation.start
        for _ in range(40):
            theta = (
                theta
                if simulation.compute_logit_error(theta) > 10
                else advance_run(simulation, theta, 1, step)
            )
        yield not simulation.compute_logit_error(theta) < 1e-9
    elif step and result.claim.method == "kakade" and step * simulation.regularize <= 1:
        later_gap = simulation.compute_gap(advance_stable_run(simulation, 20, step))
        yield later_gap <= simulation.compute_gap(simulation.start) + 1e-6
    elif "time" in values:
        yield from compare_final_gap(values, simulation)
    elif "bregman" in values:
        yield (
            simulation.compute_gap(advance_stable_run(simulation, 1, None)) <= float(values["bregman"]) + 1e-6
        )


def _choose_trapped_start(values, simulation):
    """Return a start so far along the trap's direction that only a better action could cause an escape."""
    i, direction, r = values["stuck_on"], np.array(values["direction"], float), simulation.r
    margins, is_copy = (simulation.X[i] - simulation.X) @ direction, (simulation.X[i] == simulation.X).all(1)
    if len(np.unique(simulation.X, axis=0)) < len(r) and np.ptp(r[is_copy]):
        raise SimulationError
    worse, better = margins[r < r[i]].min(), margins[r > r[i]].min()
    if worse < better < 1.25 * worse:
        raise SimulationError
    return 50 * direction / (abs(worse) or 1)


def _compare_stationary_box(box, simulation):
    """The gradient at the centre of the box is at most what the Hessian can cancel inside it."""
    center, radius = np.array(box, float), np.linalg.norm([float(x.upper - x.lower) for x in box])
    curvature = np.ptp(simulation.r) * (np.ptp(simulation.X, axis=0) ** 2).sum()
    yield np.linalg.norm(simulation.compute_velocity(center)) <= curvature * (radius + 1e-12)


def _compare_gap_lower_bound(values, simulation, step):
    first = ceil(values.get("from_time", 0) / (step or 1))
    thetas = [advance_stable_run(simulation, first + n, step) for n in (0, 1, 10)]
    yield min(map(simulation.compute_gap, thetas)) >= values["least_gap"] - 1e-6
    for a, b in values.get("falling", ()):
        yield (np.diff([(simulation.X[a] - simulation.X[b]) @ theta for theta in thetas]) < 1e-6).all()


def _draw_starts(simulation, count):
    return (
        np.random.default_rng(0).normal(size=(count, len(simulation.start)))
        * 2
        / (abs(simulation.X).max() or 1)
    )


def _list_bandit_starts(result, simulation):
    X, values = simulation.X, result.values
    if result.claim.theta is not None:
        return [simulation.start]
    if result.verdict == "proved" and "almost_all" in result.claim.modifiers:
        return _draw_starts(simulation, 4)
    if result.verdict == "proved":
        return [simulation.start, *(3 * (X - X.mean(axis=0)) / np.abs(X).max())]
    if "start" in values:
        return [np.array(values["start"], float)]
    has_open_set = "direction" in values and result.conclusion.failing_starts == "open set"
    return [_choose_trapped_start(values, simulation)] if has_open_set else []


def _compare_bandit(result, simulation, step):
    claim, values, is_proved = result.claim, result.values, result.verdict == "proved"
    if np.ptp(simulation.r) == 0:
        yield is_proved
        return
    if "stationary_point" in values:
        yield from _compare_stationary_box(values["stationary_point"], simulation)
    if "least_gap" in values and claim.theta:
        yield from _compare_gap_lower_bound(values, simulation, step)
    if not step and (claim.any_step or claim.theta is None):
        step = values.get("step", claim.any_step and is_proved and 5 or None)
    for theta in _list_bandit_starts(result, simulation):
        is_stationary = np.abs(simulation.compute_velocity(theta)).max() < 1e-14 and "direction" not in values
        if not is_proved and simulation.npg_velocity is None and is_stationary:
            yield simulation.compute_gap(theta) > 0
        # Rounding can move a run off B7's invariant set, which has no interior, so its escape shows nothing.
        elif (is_proved or "B7" not in result.relies_on) and (
            converges := classify_bandit_run(simulation, theta, step)
        ) is not None:
            yield converges == is_proved


def _find_finite_limit(simulation, theta, step):
    """Return the limit of the run from θ, or None unless it converges to a stochastic policy."""
    theta = advance_run(simulation, theta, simulation.max_steps if step else simulation.max_time, step)
    is_interior = simulation.compute_policy(theta).min() > 1e-5
    return theta if is_interior and abs(simulation.compute_velocity(theta)).max() < 1e-10 else None


def _compare_features(result, simulation, step):
    claim, values, is_proved = result.claim, result.values, result.verdict == "proved"
    if "limit_theta" in values:
        limit = np.array(values["limit_theta"], float)
        yield is_close(
            values["limit_objective"], simulation.compute_objective(limit), 10.0 ** -min(claim.digits - 2, 6)
        )
        yield not is_proved or simulation.compute_gap(limit) < max(1e-6, 10.0 ** (2 - claim.digits))
        yield claim.digits < 8 or abs(simulation.compute_velocity(limit)).max() < 1e-5
    if "least_gap" in values and claim.theta:
        yield from _compare_gap_lower_bound(values, simulation, step)
    elif "least_gap" in values and result.conclusion.failing_starts == "all":
        yield min(map(simulation.compute_gap, _draw_starts(simulation, 50))) >= values["least_gap"] - 1e-9
    if values.keys() >= {"direction", "limit_gap"} and not claim.theta:
        direction = np.array(values["direction"], float)
        remote = 300 * direction / abs(simulation.X @ direction).max()
        yield simulation.compute_gap(remote) > float(values["limit_gap"]) / 2
    if claim.theta or is_proved:
        for start in [simulation.start] if claim.theta else _draw_starts(simulation, 3):
            if (limit := _find_finite_limit(simulation, start, step)) is not None:
                gap = simulation.compute_gap(limit)
                yield gap < 1e-6 if is_proved else gap > -1e-6 and (gap > 1e-9 or "limit_objective" in values)


def compare_convergence(result, simulation, step):
    if isinstance(simulation, BanditSimulation):
        return _compare_bandit(result, simulation, step)
    compare = _compare_features if isinstance(simulation, FeatureSimulation) else _compare_tabular
    return compare(result, simulation, step)
