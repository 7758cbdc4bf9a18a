"""The inequalities of the lemmas on stationary points, against a float implementation."""

import random
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, arb_mat, fmpq

import pgproof
from benchmarks.reference_model import ReferenceModel
from pgproof.core.lemmas.smoothness import bound_smoothness
from pgproof.core.lemmas.stationary.box_enclosure import BoxEnclosure
from pgproof.core.lemmas.stationary.cover import enclose_stationary_region
from pgproof.core.lemmas.stationary.objective_bound import bound_objective
from pgproof.core.lemmas.stationary.pair_form import PairForm
from pgproof.core.lemmas.stationary.uniqueness import generate_circuit_bounds

IDENTITY = [(fmpq(1), fmpq(0)), (fmpq(0), fmpq(1))]
SEEDS = range(8)


def build_instance(seed):
    """Return the pair form and the float reference of a random MDP. Odd seeds start in one state."""
    generator = np.random.default_rng(seed)
    features, rewards = generator.integers(-3, 4, (3, 3, 2)), generator.integers(0, 5, (3, 3))
    counts = generator.integers(0, 2, (3, 3, 3)) + np.eye(3, dtype=int)
    transitions = [[[Fraction(int(x), int(row.sum())) for x in row] for row in rows] for rows in counts]
    discount, weights = (
        [Fraction(9, 10), Fraction(1, 2), 0, Fraction(99, 100)][seed % 4],
        generator.integers(1, 5, (3, 3)),
    )
    initial = [1, 0, 0] if seed % 2 else [0.5, 0.25, 0.25]
    mdp = pgproof.MDP(transitions, rewards, discount, initial, features=features, reference=weights)
    reference = ReferenceModel.from_arrays(
        features, rewards, transitions, discount, initial, weights, regularize=0.5
    )
    return PairForm(mdp, fmpq(1, 2), IDENTITY), reference


def assert_encloses(matrix, expected, tolerance):
    for ball, value in zip(matrix.entries(), np.ravel(expected), strict=True):
        assert ball.overlaps(arb(value, tolerance))


@pytest.mark.parametrize("seed", SEEDS)
def test_smoothness_bounds_the_hessian(seed):
    form, reference = build_instance(seed)
    points = np.random.default_rng(seed).normal(0, 1, (20, 2))
    largest = max(np.linalg.norm(reference.compute_jacobian(theta), 2) for theta in points)
    assert largest < float(bound_smoothness(form.problem, form.regularize))


@pytest.mark.parametrize("action_count", [2, 10, 300])
def test_smoothness_is_within_a_constant_of_the_entropy_hessian(action_count):
    features = [[1]] + [[0]] * (action_count - 1)
    reference = ReferenceModel.from_arrays([features], [[0] * action_count], regularize=1)
    thetas = np.linspace(-5, 15, 401)
    largest = np.abs(np.diff([reference.compute_velocity([x])[0] for x in thetas])).max() / 0.05
    assert (
        largest < float(bound_smoothness(pgproof.Bandit(features, [0] * action_count), fmpq(1))) < 3 * largest
    )


@pytest.mark.parametrize("radius", [0, 2**-10, 2**-4, 2])
@pytest.mark.parametrize("seed", SEEDS)
def test_box_enclosure_contains_the_values_at_its_points(seed, radius):
    (form, reference), generator = build_instance(seed), random.Random(seed)
    center = np.array([generator.uniform(-2, 2) for _ in range(2)])
    enclosure = BoxEnclosure(form, [arb(x, radius) for x in center])
    gradient = form.differences.transpose() * enclosure.coefficients
    for theta in center + radius * np.array([[1, 1], [-1, 1], [1, -1], [-1, -1], [0.3, -0.2]]):
        assert_encloses(arb_mat([[enclosure.objective]]), reference.compute_objective(theta), 1e-10)
        assert not bound_objective(enclosure) < reference.compute_objective(theta) - 1e-10
        assert_encloses(gradient, reference.compute_velocity(theta), 1e-10)
        assert_encloses(enclosure.hessian, reference.compute_jacobian(theta), 1e-6)
    assert radius or abs(bound_objective(enclosure) - enclosure.objective) < 1e-6
    assert radius or all(x.rad() < 1e-8 for x in enclosure.hessian.entries())


@pytest.mark.parametrize("seed", SEEDS)
def test_natural_gradient_target_lies_in_the_stationary_region(seed):
    form, reference = build_instance(seed)
    region = enclose_stationary_region(form)
    for theta in np.random.default_rng(seed).normal(0, 1, (10, 2)):
        velocity = reference.replace_method("kakade").compute_velocity(theta)
        assert_encloses(arb_mat([region]), theta + velocity / 0.5, 1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_circuits_bound_the_advantages_at_a_stationary_point(seed):
    form, reference = build_instance(seed)
    limit = reference.replace_method("kakade").integrate_flow([0, 0], 200)
    advantages = reference.evaluate_policy(limit).advantages.reshape(3, 3)
    assert (
        np.abs(advantages[form.states]).max()
        <= max(float(x.upper()) for x in generate_circuit_bounds(form)) + 1e-6
    )
