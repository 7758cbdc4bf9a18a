"""Plots of contextual bandits, MDPs with features and regularized objectives, against SciPy computations."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import pgproof
from benchmarks.reference_model import ReferenceModel

FEATURES, REWARDS = np.array([[[0, 0], [2, 2]], [[0, 0], [0, 1]]]), np.array([[0, 2], [2, 0]])
REFERENCE = np.array([[1, 2], [3, 1]])
CONTEXTUAL = pgproof.ContextualBandit(FEATURES, REWARDS, reference=REFERENCE)
CORRIDOR = pgproof.MDP(
    np.eye(4)[[[0, 1], [2, 0], [1, 3], [3, 3]]],
    [[-1, -1]] * 3 + [[0, None]],
    "0.99",
    [1, 0, 0, 0],
    features=[[[0], [1]]] * 3 + [[[0], None]],
)


def get_curves(axes, label):
    return [line.get_xydata() for line in axes.lines if label in line.get_label()]


def build_contextual_model(weight=0):
    return ReferenceModel.from_arrays(FEATURES, REWARDS, reference=REFERENCE, regularize=weight)


def compute_corridor_reward(theta):
    p = expit(theta)
    transitions = np.array([[1 - p, p, 0], [p, 0, 1 - p], [0, 1 - p, 0]])
    return 0.01 * np.linalg.solve(np.eye(3) - 0.99 * transitions, -np.ones(3))[0]


@pytest.mark.parametrize("weight", [0, 0.5])
def test_the_landscape_includes_the_reference_and_the_regularizer(weight):
    axes = pgproof.plot(CONTEXTUAL, method="pg", time=5, regularize=weight).axes[0]
    (path,), (bands,) = get_curves(axes, "simulated"), axes.collections
    assert path[-1] == pytest.approx(build_contextual_model(weight).integrate_flow([0, 0], 5), abs=1e-6)
    for theta in ([2, -3], [-3, -0.4], [0.5, 2]):
        index = np.searchsorted(bands.levels, build_contextual_model(weight).compute_objective(theta)) - 1
        assert bands.get_paths()[index].contains_point(theta)


def test_the_landscape_marks_every_certified_stationary_point():
    axes = pgproof.plot("example2", method="pg", regularize="1/2", time=1).axes[0]
    maxima = sorted(point[0].tolist() for point in get_curves(axes, "certified maximum"))
    assert np.array(maxima) == pytest.approx(
        np.array([[-0.619736, 2.546731], [-0.521690, -2.102599]]), abs=1e-5
    )
    assert get_curves(axes, "certified saddle")[0][0] == pytest.approx([-0.427325, 1.052870], abs=1e-5)


def test_with_one_feature_the_path_lies_on_the_curve_of_the_reward():
    axes = pgproof.plot(CORRIDOR, method="kakade", start=[-2]).axes[0]
    (path,) = get_curves(axes, "simulated")
    assert path[[0, -1], 0] == pytest.approx([-2, 0.3513259862], abs=1e-4)
    for thetas, rewards in (path.T, axes.lines[0].get_xydata().T):
        assert rewards == pytest.approx([compute_corridor_reward(theta) for theta in thetas])


def test_the_gap_of_an_mdp_with_features_is_to_the_best_of_all_policies():
    (axes,) = pgproof.plot(CORRIDOR, "gap", method="kakade", time=10).axes
    gaps = get_curves(axes, "simulated")[0][[0, -1], 1]
    assert gaps == pytest.approx(
        [0.99**3 - 1 - compute_corridor_reward(theta) for theta in (0, 0.3513259862)]
    )


def test_a_regularized_gap_is_to_the_maximum_over_theta():
    (axes,) = pgproof.plot(CONTEXTUAL, "gap", method="pg", regularize="1/2", time=5).axes
    times, gaps = get_curves(axes, "simulated")[0].T
    # The features are independent, so the maximum is that over all policies.
    maximum = np.log((REFERENCE * np.exp(2 * REWARDS)).sum(axis=1)).mean() / 2
    model = build_contextual_model(0.5)
    expected = maximum - model.compute_objective(model.sample_flow([0, 0], times))
    assert gaps == pytest.approx(expected, rel=1e-5)


def test_paths_in_the_square_start_at_the_default_policies_or_at_theta():
    axes = pgproof.plot(CONTEXTUAL, "policy", method="pg", time=1).axes[0]
    assert [path[0] for path in get_curves(axes, "simulated")][1] == pytest.approx([0.2, 0.6], abs=1e-3)
    (path,) = get_curves(
        pgproof.plot(CONTEXTUAL, "policy", method="pg", start=0, time=5).axes[0], "simulated"
    )
    logits = FEATURES @ build_contextual_model().integrate_flow([0, 0], 5) + np.log(REFERENCE)
    assert path[-1] == pytest.approx(softmax(logits, axis=1)[:, 0], abs=1e-4)


def test_a_kind_that_does_not_apply_lists_those_that_do():
    with pytest.raises(pgproof.InputError, match="are landscape, policy, polytope, gap"):
        pgproof.plot(CONTEXTUAL, "hull")
