"""Random MDPs, and θ' = G(θ)⁺∇R_λ(θ) as the talk writes it, in floats."""

from fractions import Fraction
from functools import cached_property
from itertools import product

import numpy as np

from benchmarks.reference_model import ReferenceModel
from pgproof import MDP
from pgproof.provers.optimum.policy_iteration import solve_mdp


def generate_random_mdp(seed, states=3, actions=3, ties=False, point_start=False):
    """Small rational data. With `ties`, one state gets a second optimal action with other successors."""
    rng = np.random.default_rng(seed)

    def draw_distribution():
        weights = rng.integers(0, 4, states) + np.eye(states, dtype=int)[rng.integers(states)]
        return [Fraction(int(w), int(weights.sum())) for w in weights]

    transitions = [[draw_distribution() for _ in range(actions)] for _ in range(states)]
    rewards = [[Fraction(int(x), 2) for x in rng.integers(0, 7, actions)] for _ in range(states)]
    discount = ["1/2", "2/3", "3/4", "9/10"][rng.integers(4)]
    initial = [1] + [0] * (states - 1) if point_start else None
    if ties:
        delta = solve_mdp(MDP(transitions, rewards, discount)).optimum.delta[:actions]
        worst = max(range(actions), key=delta.__getitem__)
        rewards[0][worst] += Fraction(str(delta[worst]))
    return MDP(transitions, rewards, discount, initial)


class TabularReferenceModel(ReferenceModel):
    """A tabular MDP. Derivatives in θ are by complex steps, and G is the Gram matrix of the metric."""

    def __init__(self, mdp, method="pg", sigma=None, regularize=0):
        states, _, r, P, gamma, mu, _ = self.unpack_problem(mdp)
        super().__init__(states, np.eye(len(r)), r, P, gamma, mu, None, method, regularize)
        self.mdp, self.start = mdp, np.zeros(len(self.r))
        self.sigma = 1.0 if method == "morimura" else None if sigma is None else float(Fraction(sigma))

    def compute_objective(self, theta):
        if self.sigma is None or not self.regularize:
            return super().compute_objective(theta)
        eta = self.compute_frequencies(theta)[..., self.is_reachable]
        if self.sigma in (1, 2):
            phi = eta * np.log(eta) if self.sigma == 1 else -np.log(eta)
        else:
            phi = eta ** (2 - self.sigma) / ((2 - self.sigma) * (1 - self.sigma))
        return eta @ self.r[self.is_reachable] - self.regularize * phi.sum(axis=-1)

    def compute_velocity(self, theta):
        def differentiate(f):
            return f(theta + 1e-30j * np.eye(len(theta))).imag * 1e30

        gradient = differentiate(self.compute_objective)
        if self.method == "pg":
            return gradient
        eta = self.compute_frequencies(theta)[self.is_reachable]
        if self.sigma is None and eta.min() < 1e-8:  # G is too near singular, so use Kakade's closed form.
            return self.evaluate_policy(theta).advantages * self.is_reachable
        if self.sigma is None:
            change, weights = differentiate(self.compute_log_policy)[:, self.is_reachable], eta
        else:
            change, weights = differentiate(self.compute_frequencies)[:, self.is_reachable], eta**-self.sigma
        return np.linalg.pinv((change * weights) @ change.T, rtol=1e-14) @ gradient

    def advance_run(self, until, step, theta=None):
        """Return θ after `until` steps, or at that time of the flow if `step` is None."""
        return self.compute_theta(self.start if theta is None else theta, time=until, step=step, steps=until)

    def list_deterministic_thetas(self):
        choices = product(*(np.flatnonzero(column) for column in self.state_indicator.T))
        return np.array([np.isin(range(len(self.r)), pairs) * 100.0 for pairs in choices])

    @cached_property
    def optimum(self):
        """The best deterministic θ, or with a regulariser a zero of the gradient."""
        if not self.regularize:
            return max(self.list_deterministic_thetas(), key=self.compute_objective)
        theta = self.start
        newton = TabularReferenceModel(
            self.mdp, "kakade" if self.sigma is None else "sigma", self.sigma, self.regularize
        )
        for _ in range(60):
            newton_step = newton.compute_velocity(theta) / self.regularize
            theta = theta + newton_step / max(1, abs(newton_step).max())
        return theta

    def compute_gap(self, theta):
        return self.compute_objective(self.optimum) - self.compute_objective(theta)

    def compute_logit_error(self, theta):
        """The largest span of the logits' error."""
        error = (theta - self.optimum)[self.is_reachable]
        return max(
            np.ptp(error[column > 0]) for column in self.state_indicator[self.is_reachable].T if column.any()
        )


def build_reference_model(result):
    claim = result.claim
    reference = TabularReferenceModel(
        result.problem, claim.method, None if claim.sigma is None else str(claim.sigma), str(claim.regularize)
    )
    reference.start = np.log([float(p) for p in claim.policy])
    return reference


def evaluate_bound(bound, t):
    if "shift" in bound:
        return float(bound["scale"] / (t + bound["shift"]))
    return np.exp(float(np.log(float(bound["scale"])) - bound["exponent"] * t))


def sample_bound_violations(result, max_steps=300):
    """For some times from a rate's `from_time` on, whether the textbook run clearly violates a bound."""
    values, reference = result.values, build_reference_model(result)
    step = result.claim.step and Fraction(str(result.claim.step))
    first = values["from_time"] / (step or 1)
    if values["kind"] == "zero" or ((step or result.claim.regularize) and first > max_steps):
        return
    theta, time = reference.start, 0
    for next_time in (first, first + 1, first + 2, 2 * first + 3):
        theta, time = reference.advance_run(next_time - time, step, theta), next_time
        if values["kind"] == "quadratic":
            error = reference.compute_logit_error(theta)
            yield error >= values["radius"]
            yield (
                reference.compute_logit_error(reference.advance_run(1, step, theta))
                > float(values["constant"]) * error**2 + 1e-7
            )
        elif (gap := reference.compute_gap(theta)) > 1e-10:
            t = time * (step or 1)
            low = evaluate_bound(values["lower"], t) if "lower" in values else 0
            yield not low * 0.9999 <= gap <= evaluate_bound(values["upper"], t) * 1.0001
