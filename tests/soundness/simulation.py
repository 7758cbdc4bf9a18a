"""Float simulations of each kind of problem, with one interface and none of the product's mathematics."""

from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from textbook_mdp import TabularReferenceModel

from benchmarks.reference_model import ReferenceModel, SimulationError
from pgproof.core.model.claims import RunClaim


def to_fraction(x):
    return None if x is None else Fraction(str(x))


def is_close(enclosure, x, tolerance=1e-6):
    lower, upper = (float(getattr(enclosure, end, enclosure)) for end in ("lower", "upper"))
    return lower - tolerance * (1 + abs(x)) <= x <= upper + tolerance * (1 + abs(x))


def get_run(result):
    """Return the run of the claim, or else the default run with the claim's regulariser."""
    claim = result.claim
    return claim if isinstance(claim, RunClaim) else RunClaim(regularize=getattr(claim, "regularize", 0))


def _get_start(problem, run):
    return np.array([float(x.to_ball()) for x in run.theta] if run.theta else [0.0] * problem.d)


class BanditSimulation(ReferenceModel):
    """PG and least-squares NPG on a bandit, without a regulariser."""

    max_steps, max_evaluations, max_time = 3000, 12_000, 1e5

    def __init__(self, bandit, run):
        super().__init__(*self.unpack_problem(bandit), run.method, 0)
        self.start = _get_start(bandit, run)
        self.npg_velocity = self.compute_velocity(self.start) if run.method == "npg" else None


class TabularSimulation(TabularReferenceModel):
    max_steps, max_evaluations, max_time = 100, 800, 40

    def __init__(self, mdp, run):
        super().__init__(mdp, run.method, to_fraction(run.sigma), to_fraction(run.regularize))
        if run.policy:
            self.start = np.log([float(p) for p in run.policy])

    def compute_velocity(self, theta):
        if not np.isfinite(theta).all() or (
            self.sigma is not None and self.compute_frequencies(theta)[self.is_reachable].min() < 1e-5
        ):
            raise SimulationError
        return super().compute_velocity(theta)

    def list_vertices(self):
        """Return the state-action frequencies of each deterministic policy."""
        return self.compute_frequencies(self.list_deterministic_thetas())


class FeatureSimulation(ReferenceModel):
    """Any method and regulariser on any problem with features."""

    max_steps, max_evaluations, max_time = 200, 1500, 200

    def __init__(self, problem, run):
        super().__init__(*self.unpack_problem(problem), run.method, run.regularize)
        self.start = _get_start(problem, run)

    def compute_velocity(self, theta):
        if not self.compute_policy(theta).min() > (1e-8 if self.method == "kakade" else 1e-200):
            raise SimulationError
        return super().compute_velocity(theta)

    def compute_objective(self, theta):
        return super().compute_objective(np.array(theta, float))

    @cached_property
    def best_objective(self):
        """R*, or with a regulariser the best of the local maxima that are found from several starts."""
        if not self.regularize:
            return super().compute_gap(0 * self.start) + self.compute_objective(0 * self.start)
        starts = np.random.default_rng(0).normal(size=(10, len(self.start))) * 3 / (abs(self.X).max() or 1)
        return -np.nanmin([minimize(lambda x: -self.compute_objective(x), start).fun for start in starts])

    def compute_gap(self, theta):
        return self.best_objective - self.compute_objective(theta)


def build_simulation(result):
    problem, run = result.problem, get_run(result)
    if problem.family == "tabular":
        return TabularSimulation(problem, run)
    is_plain = problem.family == "bandit" and run.method != "kakade" and not run.regularize
    return (BanditSimulation if is_plain and result.claim.kind != "optimum" else FeatureSimulation)(
        problem, run
    )


def advance_run(simulation, theta, until, step):
    """Return θ after `until` steps, or at that time of the flow."""
    if until > (simulation.max_steps if step else simulation.max_time):
        raise SimulationError
    options = {"tolerance": 1e-10, "max_evaluations": simulation.max_evaluations}
    return simulation.compute_theta(theta, time=until, step=step, steps=until, **options)


def advance_stable_run(simulation, until, step):
    """Return θ, if a run from a nearby start agrees. A tabular flow is too slow to run twice."""
    if step is None and isinstance(simulation, TabularSimulation):
        return advance_run(simulation, simulation.start, until, step)
    perturbation = 1e-11 * np.arange(1, len(simulation.start) + 1)
    theta, perturbed = (advance_run(simulation, simulation.start + x, until, step) for x in (0, perturbation))
    if not np.abs(theta - perturbed).max() < 1e-7:
        raise SimulationError
    return theta
