"""B34 to B36: warped, pruned and retimed segments, compared with runs that SciPy and NumPy follow."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from flint import arb, arb_poly, fmpq, fmpz
from numpy.polynomial.chebyshev import chebfit
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.special import softmax
from support import assert_fails_only_on, edit_certificate

import pgproof
from pgproof.core.lemmas.runs.enclosure import verify_path
from pgproof.core.lemmas.runs.path import CurveSegment
from pgproof.core.lemmas.runs.pruning import PrunedObjective, prune_actions
from pgproof.core.lemmas.runs.warped_curves import WarpedCurve
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.taylor import TAYLOR, Taylor, enclose_range
from pgproof.problems.claim_options import parse_claim

SCALE = 50
FEATURES = np.array([[1.0, 0], [0, 1], [-1, -1], [0, -2], [-2, -1]])
REWARDS = np.array([1, 0.5, 0, 0.25, 0.125])
BANDIT = pgproof.Bandit(FEATURES, REWARDS)
PLATEAU_START = [0, 6.25]
"""The second action holds the run until about t = 500."""


def compute_gradient(theta, features=FEATURES, rewards=REWARDS):
    """Return the gradient with the sums centered on the most probable action, which keeps its digits."""
    policy = softmax(features @ theta)
    differences = rewards - rewards[policy.argmax()]
    return (policy * (differences - policy @ differences)) @ (features - features[policy.argmax()])


@cache
def simulate_plateau(step):
    """Return θ as a function of the time, or of a real count of steps by cubic interpolation."""
    if step is None:
        options = {"method": "DOP853", "rtol": 1e-12, "atol": 1e-13, "dense_output": True}
        return solve_ivp(lambda _, x: compute_gradient(x), (0, 900), PLATEAU_START, **options).sol
    points = [np.array(PLATEAU_START, float)]
    for _ in range(4000):
        points.append(points[-1] + float(step) * compute_gradient(points[-1]))
    return CubicSpline(range(len(points)), np.array(points).T, axis=1)


def fit_segment(run, begin, length, warp, speed=1.0, **keys):
    """Return a warped segment for the part of `run` from `begin` on, traversed `speed` times too fast."""
    nodes = np.cos(np.linspace(0, np.pi, 40))
    times = length * np.expm1(float(warp) * (nodes + 1)) / np.expm1(2 * float(warp))
    coefficients = chebfit(nodes, run(begin + speed * times).T, 13).T
    curve = [[fmpz(round(x * 2**SCALE)) for x in row] for row in coefficients]
    return CurveSegment(length=fmpq(length), bits=128, order=14, scale=SCALE, curve=curve, warp=warp, **keys)


def verify_segments(step, segments, start=PLATEAU_START, **options):
    claim = parse_claim(BANDIT, {"kind": "rate", "step": step, "start": start})
    with use_precision(128):
        return verify_path(BANDIT, claim, segments, **options)


def measure_distances(end, points):
    return np.linalg.norm(points.T - np.array(end.center, float), axis=-1)


@pytest.mark.parametrize("cutoff", [None, 4, 30])
@pytest.mark.parametrize("warp", [fmpq(-1, 2), fmpq(1, 3)])
@pytest.mark.parametrize(("step", "length"), [(None, 200), (fmpq(1, 4), 800)])
def test_a_warped_curve_of_the_wrong_speed_encloses_the_run(step, length, warp, cutoff):
    run = simulate_plateau(step)
    end = verify_segments(step, [fit_segment(run, 0, length, warp, 1 + 1e-5, cutoff=cutoff)])
    assert (end.time, end.time_error) == (length, 0)
    assert 1e-6 < measure_distances(end, run(length)) <= float(end.radius) < 1e-2 + 2.0 ** -(cutoff or 99)


@pytest.mark.parametrize("offset", [(1e-8, 0), (0, 1e-8), (-1e-8, 1e-8)])
@pytest.mark.parametrize(("step", "unit"), [(None, 1), (fmpq(1, 4), 4)])
def test_a_retimed_path_encloses_a_nearby_run_at_some_time_in_its_interval(step, unit, offset):
    run, times = simulate_plateau(step), np.array([0, 200, 350, 440, 490]) * unit
    segments = [fit_segment(run, int(a), int(b - a), fmpq(-1, 4), gain=3) for a, b in pairwise(times)]
    start = (PLATEAU_START + np.array(offset)).tolist()
    end = verify_segments(step, segments, start, allow_retiming=True)
    earliest, latest = float(end.time - end.time_error), float(end.time)
    assert 0.9 * times[-1] < earliest < times[-1] < latest < 1.1 * times[-1]
    if step is None:
        options = {"method": "DOP853", "rtol": 1e-13, "atol": 1e-14, "dense_output": True}
        nearby = solve_ivp(lambda _, x: compute_gradient(x), (0, latest), start, **options).sol
        points = nearby(times[-1] + np.linspace(-1e-4, 1e-4, 2001))
    else:
        points = [np.array(start)]
        for _ in range(int(latest)):
            points.append(points[-1] + float(step) * compute_gradient(points[-1]))
        points = np.array(points[int(earliest) :]).T
    assert measure_distances(end, points).min() <= float(end.radius) < 1e-2


@pytest.mark.parametrize(("step", "length"), [(None, 300), (fmpq(1, 4), 1200)])
def test_retiming_removes_the_growth_along_the_curve(step, length):
    segment = fit_segment(simulate_plateau(step), 0, length, fmpq(-2, 5))
    claim = parse_claim(BANDIT, {"kind": "rate", "step": step, "start": PLATEAU_START})
    with use_precision(128):
        field = LogLinearField(BANDIT, claim, TAYLOR)
        plain, retimed = (
            WarpedCurve(BANDIT, claim, replace(segment, gain=gain), "", field).bound_expansion(arb(1e-9))
            for gain in (None, 3)
        )
    speeds = [np.linalg.norm(compute_gradient(simulate_plateau(step)(n))) for n in (0, length)]
    assert 0 <= 3 * retimed < np.log(speeds[1] / speeds[0]) / 2 <= plain


def test_a_retimed_path_proves_no_first_crossing():
    certificate = pgproof.reaches(pgproof.Bandit(*build_large_bandit(0)), "1/4", digits=2).certificate
    assert_fails_only_on("path.time", edit_certificate(certificate, {"witness.path.0.gain": 1}))


@pytest.mark.parametrize("seed", range(4))
def test_pruning_bounds_the_weighted_probability_and_the_gap(seed):
    rng = np.random.default_rng(seed)
    features, rewards, lines = (
        rng.normal(size=(60, 3)),
        rng.random(60),
        rng.normal(size=(3, 3)) * [6, 0.5, 0.1],
    )
    bandit = pgproof.Bandit(features, rewards)
    with use_precision(128):
        field = LogLinearField(bandit, parse_claim(bandit, {"kind": "rate"}), TAYLOR)
        theta = [Taylor(arb_poly(row), 20) for row in lines.tolist()]
        pruned, mass = prune_actions(field, theta, arb_poly([1, 2]), arb(0.01))
        gap = PrunedObjective(bandit, field, arb(0.01)).compute_gap(theta)
        removed = [a for a, reward in enumerate(bandit.r) if reward not in pruned.problem.r]
        assert len(removed) > 20
        for s in np.linspace(-1, 1, 9):
            policy = softmax(features @ lines @ [1, s, s * s])
            assert np.exp(1 + 2 * s) * policy[removed].sum() <= float(mass) < 0.01
            assert gap.poly(arb(s)).overlaps(arb(rewards.max() - policy @ rewards, 1e-14))
        assert enclose_range(gap).rad() < 1


@cache
def build_large_bandit(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(60, 6)), rng.random(60)


@cache
def prove_large_state():
    return pgproof.state(pgproof.Bandit(*build_large_bandit(0)), step="1/2", steps=3000, digits=8)


def test_a_warped_state_of_a_large_bandit_agrees_with_the_steps():
    theta, result = np.zeros(6), prove_large_state()
    for _ in range(3000):
        theta += compute_gradient(theta, *build_large_bandit(0)) / 2
    assert {"B34", "B35"} <= set(result.relies_on)
    assert np.array(result.values["theta"], float) == pytest.approx(theta, abs=1e-8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"witness.path.-1.warp": "0"}, "warp: expected a nonzero number"),
        ({"witness.path.-1.warp": "17"}, "warp: expected a nonzero number"),
        ({"witness.path.-1.warp": "-2"}, r"path\.tube"),
        ({"claim.regularize": "1"}, "warp: applies only to"),
        ({"problem.reference": ["1"] * 59 + ["2"]}, "cutoff: applies only to"),
    ],
)
def test_a_changed_warped_segment_is_rejected(change, message):
    with pytest.raises(pgproof.Rejected, match=message):
        pgproof.check(edit_certificate(prove_large_state().certificate, change))


def find_final_action(features, rewards, start):
    """Return the most probable action after the flow has moved a distance of 100, at unit speed."""

    def compute_direction(_, theta):
        gradient = compute_gradient(theta, features, rewards)
        return gradient / np.linalg.norm(gradient)

    end = solve_ivp(compute_direction, (0, 100), start, method="LSODA", rtol=1e-8).y[:, -1]
    return (features @ end).argmax()


@pytest.mark.parametrize("step", [None, "1/16"])
def test_a_trap_is_found_after_a_long_plateau(step):
    (features, rewards), start = build_large_bandit(2), [-11, 7, 6, -9, 1, 7]
    result = pgproof.converges(pgproof.Bandit(features, rewards), start=start, step=step)
    final_action = find_final_action(features, rewards, start)
    assert (result.verdict, "B36" in result.relies_on) == ("refuted", True)
    assert final_action != (features @ start).argmax()
    assert np.array(result.values["limit_policy"], float).argmax() == final_action


def test_a_rate_after_a_retimed_path_bounds_the_gap():
    rng = np.random.default_rng(0)
    features = np.vstack([FEATURES[:2], -rng.uniform(0.5, 1, (48, 2))])
    rewards, start = np.append(REWARDS[:2], rng.uniform(0, 0.4, 48)), [0, 16]
    result = pgproof.rate(pgproof.Bandit(features, rewards), start=start)
    times = float(result.values["from_time"]) * np.array([1, 1.5, 10, 1000])
    options = {"method": "DOP853", "rtol": 1e-10, "atol": 1e-10, "t_eval": times}
    run = solve_ivp(lambda _, x: compute_gradient(x, features, rewards), (0, times[-1]), start, **options)
    gaps = (1 - rewards) @ softmax(features @ run.y, axis=0)
    lower, upper = (
        float(bound["scale"]) / (times + float(bound["shift"]))
        for bound in (result.values["lower"], result.values["upper"])
    )
    assert "B36" in result.relies_on
    assert (lower <= gaps).all()
    assert (gaps <= upper).all()
    assert upper[-1] < 2 * lower[-1]


def test_a_finite_maximum_is_held_by_uniform_segments():
    features = np.random.default_rng(1).normal(size=(60, 2))
    rewards = -((features - 0.3) ** 2).sum(axis=1)
    result = pgproof.state(pgproof.Bandit(features, rewards), start=0, time=10**40, digits=8)
    gradient = compute_gradient(np.array(result.values["theta"], float), features, rewards)
    assert "warp" not in result.certificate["witness"]["path"][-1]
    assert gradient == pytest.approx(0, abs=1e-6)
