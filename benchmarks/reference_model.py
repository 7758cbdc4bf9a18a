"""The float model with which tests and benchmarks compare results. It imports no part of pgproof."""

import copy
from fractions import Fraction
from functools import cached_property
from itertools import combinations, count
from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import minimize, root
from scipy.special import softmax


class SimulationError(Exception):
    """Floats cannot simulate this run accurately within the limit on evaluations."""


def solve_ode(velocity, times, start, tolerance=1e-11, max_evaluations=200_000):
    """Return the solution of θ' = velocity(t, θ) at each of `times`, from `start` at the first."""
    evaluation_counter = count(1)

    def count_evaluation(t, theta):
        if next(evaluation_counter) > max_evaluations:
            raise SimulationError(f"more than max_evaluations={max_evaluations} evaluations")
        return velocity(t, theta)

    times, start = np.array(times, float), np.array(start, float)
    if times[0] == times[-1]:
        return np.tile(start, (len(times), 1))
    options = {"t_eval": times, "rtol": tolerance, "atol": tolerance / 100}
    solution = solve_ivp(count_evaluation, times[[0, -1]], start, "LSODA", **options)
    if not solution.success:
        raise SimulationError(solution.message)
    return solution.y.T


def _fit_weighted(rows, log_weights, targets):
    """Return the minimum-norm weighted least-squares fit, even for weights of very different sizes.

    The heaviest independent rows are the basis, and each normal equation is divided by its largest weight.
    """
    batch_shape, rank = log_weights.shape[:-1], np.linalg.matrix_rank(rows)
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    residuals = np.tile(rows / np.where(norms, norms, 1), (*batch_shape, 1, 1))
    basis = np.zeros((*batch_shape, rank), int)
    for k in range(rank):
        is_independent = np.vecdot(residuals, residuals) > 1e-22
        basis[..., k] = np.where(is_independent, log_weights, -np.inf).argmax(axis=-1)
        pivot = np.take_along_axis(residuals, basis[..., k, None, None], axis=-2)
        residuals = residuals - residuals @ pivot.mT * pivot / (pivot @ pivot.mT)
    inverse = np.linalg.pinv(rows[basis])
    coordinates = rows @ inverse
    coordinates[abs(coordinates) < 1e-10] = 0
    log_ratios = log_weights[..., None] - np.take_along_axis(log_weights, basis, axis=-1)[..., None, :]
    weighted = (np.exp(np.minimum(log_ratios, 0)) * coordinates).mT
    return (inverse @ np.linalg.solve(weighted @ coordinates, weighted @ targets[..., None]))[..., 0]


class Evaluation(NamedTuple):
    """The values of a policy. Q and A include the regulariser, and A also that of the first action."""

    frequencies: np.ndarray
    state_distribution: np.ndarray
    action_values: np.ndarray
    advantages: np.ndarray
    objective: np.ndarray


class ReferenceModel:
    """`pg`, `npg` or `kakade` on an MDP with a log-linear policy and an optional regulariser.

    Arrays have one row for each state-action pair, and `states` gives the state of each, in ascending order.
    Functions of θ accept leading batch axes and, for complex-step derivatives, complex entries.
    """

    def __init__(self, states, X, r, P, gamma, mu, reference, method, regularize):
        self.states, self.method = np.array(states), method
        self.X, self.r, self.P, self.mu = (np.array(x, float) for x in (X, r, P, mu))
        self.gamma, self.regularize = float(gamma), float(Fraction(str(regularize or 0)))
        self.log_reference = np.log(np.array(1 if reference is None else reference, float)).ravel()
        self.state_indicator = np.eye(len(self.mu))[self.states]
        self._offsets = self.state_indicator.argmax(axis=0)
        self.is_reachable = self.mu[self.states] > 0
        for _ in self.mu if self.gamma else ():
            self.is_reachable |= self.P[self.is_reachable].any(axis=0)[self.states]
        blocks = (np.flatnonzero(column * self.is_reachable) for column in self.state_indicator.T)
        self._first, self._second = (
            np.array([pair for block in blocks for pair in combinations(block, 2)], int).reshape(-1, 2).T
        )
        self.differences = self.X[self._first] - self.X[self._second]

    @staticmethod
    def unpack_problem(problem):
        """Return the first seven arguments of the constructor. A tabular problem has one-hot features."""
        features = np.eye(len(problem.r)) if problem.family == "tabular" else problem.X
        P = [[dict(row).get(t, 0) for t in range(problem.S)] for row in problem.P] if problem.gamma else 0
        reference = getattr(problem, "reference", None)
        return [s for s, _ in problem.pairs], features, problem.r, P, problem.gamma, problem.mu, reference

    @staticmethod
    def from_problem(problem, method="pg", regularize=0):
        return ReferenceModel(*ReferenceModel.unpack_problem(problem), method, regularize)

    @staticmethod
    def from_arrays(
        features,
        rewards,
        transitions=None,
        discount=0,
        initial=None,
        reference=None,
        method="pg",
        regularize=0,
    ):
        """The shapes are features[s, a, i], rewards[s, a], transitions[s, a, s'] and reference[s, a]."""
        S, A = np.shape(rewards)
        X, P = np.reshape(features, (S * A, -1)), np.reshape(transitions, (S * A, S)) if discount else 0
        mu = np.full(S, 1 / S) if initial is None else initial
        states = np.repeat(range(S), A)
        return ReferenceModel(states, X, np.ravel(rewards), P, discount, mu, reference, method, regularize)

    def replace_method(self, method):
        model = copy.copy(self)
        model.method = method
        return model

    def _maximize_by_state(self, values):
        """Return, for each pair, the maximum of `values` over the pairs of its state."""
        return np.maximum.reduceat(values, self._offsets, axis=-1)[..., self.states]

    def compute_log_policy(self, theta):
        logits = np.asarray(theta) @ self.X.T + self.log_reference
        logits = logits - self._maximize_by_state(logits.real)
        return logits - np.log(np.exp(logits) @ self.state_indicator)[..., self.states]

    def compute_policy(self, theta):
        return np.exp(self.compute_log_policy(theta))

    def _evaluate_policy(self, policy, penalty=0):
        state_rewards = (policy * (self.r - penalty)) @ self.state_indicator
        values, distribution, Q = state_rewards, self.mu, self.r
        if self.gamma:
            chain = (self.state_indicator.T * policy[..., None, :]) @ self.P
            resolvent = np.linalg.inv(np.eye(len(self.mu)) - self.gamma * chain)
            values, distribution = np.matvec(resolvent, state_rewards), (1 - self.gamma) * self.mu @ resolvent
            Q = self.r + self.gamma * values @ self.P.T
        frequencies, advantages = (
            distribution[..., self.states] * policy,
            Q - penalty - values[..., self.states],
        )
        return Evaluation(
            frequencies, distribution, Q, advantages, (distribution * state_rewards).sum(axis=-1)
        )

    def _compute_penalty(self, log_policy):
        return self.regularize and self.regularize * (log_policy - self.log_reference)

    def evaluate_policy(self, theta):
        log_policy = self.compute_log_policy(theta)
        return self._evaluate_policy(np.exp(log_policy), self._compute_penalty(log_policy))

    def compute_frequencies(self, theta):
        return self._evaluate_policy(self.compute_policy(theta)).frequencies

    def compute_objective(self, theta):
        return self.evaluate_policy(theta).objective

    @cached_property
    def slacks(self):
        """V* − Q* without the regulariser, by policy iteration."""
        Q = self.r
        for _ in range(50 if self.gamma else 0):
            is_greedy = self._maximize_by_state(Q) == Q
            Q = self._evaluate_policy(
                is_greedy / (is_greedy @ self.state_indicator)[self.states]
            ).action_values
        slacks = self._maximize_by_state(Q) - Q
        return np.where(slacks < 1e-11, 0, slacks) if self.gamma else slacks

    def compute_gap(self, theta):
        """Return R* − R without the regulariser, to full relative precision."""
        return self.compute_frequencies(theta) @ self.slacks

    def _compute_pair_terms(self, theta):
        """Return log d(s)π(a|s)π(b|s) and A(s, a) − A(s, b), for each two actions of a reachable state.

        The gradient and the Fisher matrix are sums over these, with no cancellation near a vertex.
        """
        log_policy = self.compute_log_policy(theta)
        penalty = self._compute_penalty(log_policy)
        distribution, Q = self.mu, self.r
        if self.gamma:
            _, distribution, Q, *_ = self._evaluate_policy(np.exp(log_policy), penalty)
        log_frequencies = np.log(np.maximum(distribution, 1e-300))[..., self.states] + log_policy
        returns = Q - penalty
        log_weights = log_frequencies[..., self._first] + log_policy[..., self._second]
        return log_weights, returns[..., self._first] - returns[..., self._second]

    @cached_property
    def _pseudoinverse(self):
        return np.linalg.pinv(self.X)

    def compute_velocity(self, theta):
        if self.method == "npg":
            fit = self.evaluate_policy(theta).action_values @ self._pseudoinverse.T
            return fit - self.regularize * np.asarray(theta)
        log_weights, targets = self._compute_pair_terms(theta)
        if self.method == "pg":
            return (np.exp(log_weights) * targets) @ self.differences
        return _fit_weighted(self.differences, log_weights, targets)

    def compute_rescaled_step(self, theta):
        """Return an Euler step of the flow, after a change of time that makes plateaus short."""
        if self.method != "pg":
            velocity = self.compute_velocity(theta)
            return velocity / (2 * abs(velocity @ self.differences.T).max(axis=-1, keepdims=True) + 1e-12)
        log_weights, targets = self._compute_pair_terms(theta)
        magnitudes = np.where(abs(targets) > 1e-12, log_weights + np.log(abs(targets) + 1e-300), -1e300)
        scale = (self.differences**2).sum(axis=1).max() or 1
        return softmax(magnitudes, axis=-1) * np.sign(targets) @ self.differences / scale

    def compute_jacobian(self, theta):
        offsets = 1e-5 * np.eye(len(theta))
        return (self.compute_velocity(theta + offsets) - self.compute_velocity(theta - offsets)).T / 2e-5

    def sample_flow(self, start, times, **options):
        """Return θ at each of the increasing `times`, from `start` at time 0."""
        thetas = solve_ode(lambda _, x: self.compute_velocity(x), np.union1d(0, times), start, **options)
        return thetas[-len(times) :]

    def integrate_flow(self, start, time, **options):
        return self.sample_flow(start, [float(time)], **options)[0]

    def integrate_in_log_time(self, start, log_times, **options):
        """Return θ at the second of `log_times`, for dθ/ds = exp(s)·velocity."""
        return solve_ode(lambda s, x: np.exp(s) * self.compute_velocity(x), log_times, start, **options)[-1]

    def take_steps(self, start, step, step_count):
        theta, step = np.array(start, float), float(Fraction(str(step)))
        for _ in range(int(step_count)):
            theta = theta + step * self.compute_velocity(theta)
        return theta

    def compute_theta(self, start, *, time=None, step=None, steps=None, **options):
        """Return θ after `steps` steps, or at `time` on the flow if `step` is None."""
        return (
            self.integrate_flow(start, time, **options)
            if step is None
            else self.take_steps(start, step, steps)
        )

    def simulate_long_run(self, time, step=None, start=None, max_steps=2000):
        """Return θ at t = `time`. After `max_steps` steps the flow replaces them."""
        step = float(Fraction(step or 0))
        step_count = min(round(time / step), max_steps) if step else 0
        theta = self.take_steps(np.zeros(self.X.shape[1]) if start is None else start, step, step_count)
        log_times = np.log1p([step * step_count, time])
        if log_times[1] <= log_times[0] + 1e-12:
            return theta
        return self.integrate_in_log_time(theta, log_times, tolerance=1e-9, max_evaluations=30_000)

    def find_local_maximum(self, start):
        gradient = self.replace_method("pg").compute_velocity
        return minimize(lambda x: -self.compute_objective(x), start, jac=lambda x: -gradient(x)).x

    def find_stationary_point(self, start):
        """Return a zero of the natural gradient near `start` at which floats resolve it, or None."""
        solution = root(self.replace_method("kakade").compute_velocity, start, tol=1e-12)
        is_resolved = self.compute_policy(solution.x).min() > 1e-9
        return solution.x if is_resolved and np.abs(solution.fun).max() < 1e-9 else None
