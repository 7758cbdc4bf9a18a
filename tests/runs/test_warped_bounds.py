"""B34 to B36: each bound on a coarse warped curve, compared with the quantity that NumPy samples."""

from contextlib import contextmanager

import numpy as np
import pytest
from flint import arb, arb_mat, fmpq, fmpz
from numpy.polynomial.chebyshev import chebder, chebfit, chebval
from scipy.special import softmax

import pgproof
from pgproof.core.lemmas.runs.contextual_hessian import HessianEnclosure, enclose_hessian
from pgproof.core.lemmas.runs.enclosure import verify_path
from pgproof.core.lemmas.runs.path import CurveSegment, RepeatedSteps
from pgproof.core.lemmas.runs.retiming import bound_retimed_expansion
from pgproof.core.lemmas.runs.warped_curves import WarpedCurve
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.eigenvalues import bound_largest_eigenvalue
from pgproof.core.numerics.taylor import TAYLOR, enclose_range
from pgproof.problems.claim_options import parse_claim

SCALE = 40
SPEED_ERROR = 1 / 16
GRID = np.linspace(-1, 1, 21)
FEATURES, REWARDS = np.array([[1.0], [0]]), np.array([1.0, 0])
BANDIT = pgproof.Bandit(FEATURES, REWARDS)


def compute_derivatives(theta, features=FEATURES, rewards=REWARDS):
    """Return the gradient and the Hessian of a bandit's reward."""
    policy = softmax(features @ theta)
    centered, weights = features - policy @ features, policy * (rewards - policy @ rewards)
    return weights @ centered, centered.T * weights @ centered


def compute_clock_rate(s, length, warp):
    return length * warp / (2 * np.sinh(warp)) * np.exp(warp * s)


def compute_parameter(n, length, warp):
    """Return the s at which the clock of B34 is n."""
    return np.log1p(n / length * np.expm1(2 * warp)) / warp - 1


def build_segment(rows, length, warp, **keys):
    curve = [[fmpz(round(x * 2**SCALE)) for x in row] for row in rows]
    warp, order = fmpq(*float(warp).as_integer_ratio()), len(rows[0])
    return CurveSegment(
        length=fmpq(length), bits=96, order=order, scale=SCALE, curve=curve, warp=warp, **keys
    )


@contextmanager
def open_curve(problem, step, segment):
    claim = parse_claim(problem, {"kind": "rate", "step": step, "start": [0] * problem.d})
    with use_precision(96):
        yield WarpedCurve(problem, claim, segment, "", LogLinearField(problem, claim, TAYLOR))


@pytest.mark.parametrize("gain", [None, 1])
@pytest.mark.parametrize(("length", "warp"), [(2, 1), (5, 2), (40, -0.5), (1000, 0.25)])
def test_the_weighted_length_bounds_the_sum_for_the_slowest_clock(length, warp, gain):
    clock = np.arange(0, length, 1 - SPEED_ERROR * bool(gain))
    rates = compute_clock_rate(compute_parameter(clock, length, warp), length, warp)
    with open_curve(BANDIT, 1, build_segment([[0, 1]], length, warp, gain=gain)) as curve:
        assert curve.weighted_length > (1 / rates).sum()


@pytest.mark.parametrize("length", [2, 17, 18, 100])
def test_the_durations_contain_those_of_the_fastest_and_slowest_clocks(length):
    segment, fast, slow = build_segment([[0, 1]], length, 0.25, gain=1), fmpq(17, 16), fmpq(15, 16)
    with open_curve(BANDIT, None, segment) as curve:
        assert curve.durations == (length / fast, length / slow)
    with open_curve(BANDIT, 1, segment) as curve:
        assert curve.durations[0] <= ((length - fast) / fast).ceil()
        assert curve.durations[1] >= (length / slow).ceil()


@pytest.mark.parametrize("warp", [-0.5, 0.5])
def test_the_slopes_enclose_the_derivative_within_two_steps(warp):
    row, length = [0, 1, 0.5, 0.25], 12
    with open_curve(BANDIT, 1, build_segment([row], length, warp, gain=1)) as curve:
        for n in np.linspace(0, length, 7):
            s, *later = compute_parameter(n + np.array([0, 0.1, 1, 1.99]), length, warp)
            slopes = chebval(later, chebder(row)) * np.exp(warp * (s - np.array(later)))
            assert all(curve.auxiliary[1](arb(s)).contains(arb(x)) for x in slopes)


@pytest.mark.parametrize("start", [-1, 1])
@pytest.mark.parametrize("warp", [-0.5, 0.5])
def test_an_arc_spans_the_longest_advance_of_the_clock(warp, start):
    row, length = [0, 1, 0.5, 0.25], 12
    clock = length * (start + 1) / 2 + (1 + SPEED_ERROR) * (GRID + 1) / 2
    with open_curve(BANDIT, 1, build_segment([row], length, warp, gain=1)) as curve:
        (arc,) = curve.restrict_to_arc(start)
        for s, expected in zip(GRID, chebval(compute_parameter(clock, length, warp), row)):
            assert arc(arb(s)).overlaps(arb(expected, 1e-13))
            assert arc(arb(s)).rad() < 1e-4


@pytest.mark.parametrize(("step", "theta"), [(None, -1.25), (fmpq(1, 2), -1.25), (fmpq(40), 1.25)])
@pytest.mark.parametrize("state_count", [1, 2])
def test_the_rate_bounds_the_weighted_jacobian(state_count, step, theta):
    """The step 40 is unstable, so the lowest eigenvalue determines the rate."""
    row, length, warp = [theta, 0.125, 0, 0], 100, 0.25
    problem = BANDIT if state_count == 1 else pgproof.ContextualBandit([FEATURES] * 2, [REWARDS] * 2)
    hessians = np.array([compute_derivatives(np.array([x]))[1].item() for x in chebval(GRID, row)])
    rates = hessians if step is None else abs(1 + float(step) * hessians) - 1
    expected = (compute_clock_rate(GRID, length, warp) * rates).max()
    with open_curve(problem, step, build_segment([row], length, warp)) as curve:
        assert 1 < expected <= curve.bound_expansion(arb(1e-9)) < 1.5 * expected


@pytest.mark.parametrize("step", [None, fmpq(4)])
def test_the_defect_and_the_rate_include_the_pruned_actions(step):
    """Only the second action remains, so the pruned field is 0."""
    theta, length, warp = -14, 100, 0.25
    weight = float(step or 1) * compute_clock_rate(1, length, warp)
    gradient, hessian = compute_derivatives(np.array([theta]))
    with open_curve(BANDIT, step, build_segment([[theta] + [0] * 5], length, warp, cutoff=1)) as curve:
        assert 1.5 * gradient.item() < curve.bound_defect() / weight < 2.5 * gradient.item()
        assert 2.5 * hessian.item() < curve.bound_expansion(arb(1e-9)) / weight < 3.5 * hessian.item()
        assert enclose_range(curve.field.compute_gap(curve.to_models(arb(0)))).contains(
            arb(softmax([theta, 0])[1])
        )


def test_the_hessian_radius_bounds_the_scaled_cross_terms():
    theta, scale = 0.125, 1000
    cross_term = 2 * compute_derivatives(np.array([theta]))[0].item() * (softmax([theta, 0])[0] - 0.5)
    with open_curve(BANDIT, None, build_segment([[0, theta]], 1, 1)) as curve:
        assert enclose_hessian(curve.field, curve.to_models(arb(0)), arb(scale)).radius > scale * cross_term


def bound_retimed_rate(matrix, center, error, gain, radius, clock_rate):
    """Return the rate of B36 for σηJ = `matrix`, and σb within `error` of `center` in the last coordinate."""
    values, vectors = np.linalg.eigh(matrix)
    with use_precision(96):
        hessian = HessianEnclosure(list(map(arb, values)), [list(map(arb, v)) for v in vectors.T], arb(0))
        return bound_retimed_expansion(
            hessian,
            [*map(arb, center[:-1]), arb(center[-1], error)],
            gain=gain,
            radius=arb(radius),
            min_clock_rate=clock_rate and arb(clock_rate),
            negligible=arb(1 / 256),
        )


@pytest.mark.parametrize(
    ("matrix", "error", "gain", "radius", "clock_rate"),
    [
        pytest.param([[1, 0], [0, 0]], 0.75, 1, 1e-6, None, id="uncertain slope"),
        pytest.param([[1, 0], [0, 0]], 0, 5, 0.25, None, id="limited feedback"),
        pytest.param([[0, 0], [0, 0]], 0, 5, 1e-6, 2, id="overshooting feedback"),
        pytest.param([[0, 8], [8, 0]], 0, 1, 1e-6, 17, id="indefinite matrix"),
        pytest.param([[1, 0], [0, -90]], 0, 1, 1e-6, 100, id="damped feedback"),
    ],
)
def test_the_retimed_rate_bounds_the_error_equation(matrix, error, gain, radius, clock_rate):
    matrix, center = np.array(matrix, float), np.array([1.0, 0])
    beta, bound = (
        min(2 * gain, SPEED_ERROR / radius),
        bound_retimed_rate(matrix, center, error, gain, radius, clock_rate),
    )
    feedback = beta * np.outer(center + [0, error], center)
    if clock_rate is None:
        expected = np.linalg.eigvalsh(2 * matrix - feedback - feedback.T)[-1] / 2
    else:
        values = np.linalg.eigvalsh(matrix)
        damping = 1 + (values[-1] - abs(values).sum()) / clock_rate
        expected = np.linalg.norm(clock_rate * np.eye(2) + matrix - damping * feedback, 2) - clock_rate
    assert bound.is_finite()
    assert 0 < expected <= bound


def test_a_jacobian_as_large_as_the_clock_rate_has_no_retimed_rate():
    assert not bound_retimed_rate(np.diag([0.0, -30]), [1, 0], 0, 1, 1e-6, 10).is_finite()


def test_a_guess_below_the_largest_eigenvalue_is_not_returned():
    assert bound_largest_eigenvalue(arb_mat([[0, 1], [1, 0]]), arb(0.5)) >= 1


def simulate_steps(start, step, step_count):
    points = [np.array([start], float)]
    for _ in range(step_count):
        points.append(points[-1] + float(step) * compute_derivatives(points[-1])[0])
    return np.array(points)[:, 0]


def fit_retimed_segment(points, warp=0.125):
    length = len(points) - 1
    row = chebfit(compute_parameter(np.arange(length + 1), length, warp), points, 5)
    return build_segment([row], length, warp, gain=1)


def verify_steps(start, step, path):
    claim = parse_claim(BANDIT, {"kind": "rate", "step": step, "start": [start]})
    with use_precision(96):
        return verify_path(BANDIT, claim, path, allow_retiming=True)


@pytest.mark.parametrize("step_count", [0, 5])
def test_a_retimed_segment_continues_from_the_end_of_the_previous_segment(step_count):
    """The second curve starts where the first ends, so it lags the run by `step_count` steps."""
    step = fmpq(1, 64)
    points = simulate_steps(1, step, 60)
    steps = [RepeatedSteps(repeat=step_count)] if step_count else []
    first, second = fit_retimed_segment(points[:21]), fit_retimed_segment(points[20:41])
    end = verify_steps(1, step, [first, *steps, second])
    assert end.time - end.time_error <= 2 * 18 + step_count
    assert abs(end.center[0] - points[40 + step_count]) < end.radius
    assert abs(end.center[0] - points[41]) < end.radius


def test_a_jump_between_retimed_segments_adds_to_the_radius():
    step = fmpq(1, 64)
    points = simulate_steps(1, step, 60)
    end = verify_steps(1, step, [fit_retimed_segment(points[:21]), fit_retimed_segment(points[23:44])])
    assert abs(end.center[0] - points[40]) < end.radius


@pytest.mark.parametrize("warp", [-16, -2, -0.75])
def test_a_clock_that_stops_within_one_step_of_the_end_is_rejected(warp):
    assert compute_clock_rate(1, 3, warp) + warp < 0
    with pytest.raises(pgproof.Rejected, match=r"path\.tube"):
        verify_steps(1, fmpq(1, 64), [build_segment([[1, 2**-10]], 3, warp, gain=1)])
