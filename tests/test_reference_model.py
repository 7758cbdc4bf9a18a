"""The float model's sums over pairs of actions agree with the definitions of the gradient and the gap."""

import numpy as np
import pytest
from textbook_features import generate_feature_problem

from benchmarks.reference_model import ReferenceModel, SimulationError, solve_ode

THETAS = np.random.default_rng(0).normal(size=(4, 3))


@pytest.mark.parametrize(("discount", "regularize"), [("0", 0), ("0", "1/2"), ("3/4", 0), ("3/4", "1/2")])
def test_the_velocities_are_the_gradient_and_the_natural_gradient(discount, regularize):
    problem = generate_feature_problem(0, dimension=3, discount=discount, has_reference=True)
    model = ReferenceModel.from_problem(problem, "pg", regularize)
    gradients = model.compute_velocity(THETAS)
    natural_gradients = model.replace_method("kakade").compute_velocity(THETAS)
    for theta, gradient, natural_gradient in zip(THETAS, gradients, natural_gradients, strict=True):
        shifted = theta + 1e-30j * np.eye(3)
        assert gradient == pytest.approx(model.compute_objective(shifted).imag * 1e30, abs=1e-12)
        scores = model.compute_log_policy(shifted).imag * 1e30
        fisher = (scores * model.compute_frequencies(theta)) @ scores.T
        assert natural_gradient == pytest.approx(np.linalg.pinv(fisher) @ gradient, abs=1e-9)


def test_the_gap_is_measured_from_the_result_of_value_iteration():
    model = ReferenceModel.from_problem(generate_feature_problem(0, dimension=3, discount="3/4"))
    values = np.zeros(3)
    for _ in range(200):
        values = (model.r + 0.75 * model.P @ values).reshape(3, 3).max(axis=1)
    assert model.compute_gap(THETAS) == pytest.approx(model.mu @ values / 4 - model.compute_objective(THETAS))


def test_the_work_of_an_integration_is_bounded():
    with pytest.raises(SimulationError, match="max_evaluations=100"):
        solve_ode(lambda t, _: np.cos([t]), (0, 1e6), [0], max_evaluations=100)
