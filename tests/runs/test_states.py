"""`state`, `reaches` and `integrate` against published values and the textbook formula."""

import json
import random
from fractions import Fraction

import mpmath
import pytest
from flint import fmpq

import pgproof
from pgproof.core.numerics.deadline import ProgressMonitor, progress_monitor
from pgproof.problems.claim_options import parse_claim
from pgproof.provers.runs.paths import RecordingIntegrator
from pgproof.provers.runs.rule import certify_run

RUN = {"start": [6, 8], "step": "1/5"}


def compute_textbook_gradient(bandit, theta):
    X = mpmath.matrix([[mpmath.mpf(x.numerator) / x.denominator for x in row] for row in bandit.features])
    r = mpmath.matrix([mpmath.mpf(x.numerator) / x.denominator for x in bandit.rewards])
    odds = (X * mpmath.matrix(theta)).apply(mpmath.exp)
    pi = odds / sum(odds)
    return X.T * (mpmath.diag(pi) - pi * pi.T) * r, pi, max(r) - (pi.T * r)[0]


def generate_textbook_run(bandit, start, step, count):
    theta = mpmath.matrix(start)
    for _ in range(count):
        yield theta
        theta = theta + compute_textbook_gradient(bandit, theta)[0] * step.numerator / step.denominator
    yield theta


def is_inside(x, enclosure):
    return Fraction(mpmath.nstr(x, 45)) in enclosure


def generate_random_bandit(generator):
    K, d = generator.randint(2, 5), generator.randint(1, 3)
    features = [[generator.randint(-4, 4) for _ in range(d)] for _ in range(K)]
    return pgproof.Bandit(features, [generator.randint(0, 6) for _ in range(K)])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (RUN | {"steps": 10**4, "digits": 19}, ["0.702898618017449299", "10.619063852286629731"]),
        (RUN | {"steps": "1e6"}, ["-6.11024917958", "-9.77959223999"]),
        (RUN | {"steps": 1e12}, ["-3.27395441949", "-15.45250797157"]),
        ({"start": [6, 8], "time": 100, "digits": 42}, ["1.978498074024527513006553621614873885989076"]),
        ({"start": [6, 8], "time": 10**5, "digits": 25}, ["-6.365800427120303086353038"]),
    ],
)
def test_reference_values_of_example1(options, expected):
    result = pgproof.state("example1", **options)
    for enclosure, text in zip(result.values["theta"], expected):
        last_digit = Fraction(1, 10 ** len(text.split(".")[1]))
        assert abs(enclosure.lower - Fraction(text)) < last_digit
        assert enclosure.upper - enclosure.lower <= Fraction(1, 10 ** options.get("digits", 12))


def test_a_certificate_of_1e30_steps_is_small_and_shows_the_limit_constant(tmp_path):
    path = pgproof.state("example1", steps=10**30, **RUN).save(tmp_path / "far.json")
    gap = pgproof.check(path).values["gap"]
    assert path.stat().st_size < 2_000_000
    assert float(gap) * 10**30 / 5 == pytest.approx(0.25, abs=1e-8)
    assert gap.upper - gap.lower <= gap.lower / 10**12


@pytest.mark.parametrize(("gap", "steps"), [("1e-2", 306_982), ("1e-4", 316_889), (3, 0)])
def test_hitting_times_of_example1(gap, steps):
    assert pgproof.reaches("example1", gap, **RUN).values["steps"] == steps


@pytest.mark.parametrize("seed", range(8))
def test_enclosures_contain_the_textbook_run(seed):
    generator = random.Random(seed)
    bandit, step = generate_random_bandit(generator), Fraction(1, generator.choice([3, 10, 50]))
    start = [generator.randint(-3, 3) for _ in range(bandit.d)]
    result = pgproof.state(bandit, start=start, step=step, steps=600, digits=15)
    with mpmath.workdps(120):
        *_, theta = generate_textbook_run(bandit, start, step, 600)
        _, policy, gap = compute_textbook_gradient(bandit, theta)
        assert all(map(is_inside, theta, result.values["theta"]))
        assert all(map(is_inside, policy, result.values["policy"]))
        assert is_inside(gap, result.values["gap"]) or len(bandit.levels) == 1


def test_the_flow_and_its_hitting_time_match_a_closed_form():
    """With two actions and one feature, θ' = 1/(2 + 2 cosh θ), so t = 2θ + 2 sinh θ."""
    bandit = pgproof.Bandit([[1], [0]], [1, 0])
    with mpmath.workdps(60):
        theta = mpmath.findroot(lambda x: mpmath.log(2 * x + 2 * mpmath.sinh(x)) - mpmath.log(10**20), 46)
        assert is_inside(theta, pgproof.state(bandit, time=10**20, digits=20).values["theta"][0])
        assert abs(pgproof.integrate(bandit, time=10**20)(10**20)[0] - theta) < 1e-12
        theta = mpmath.log(10**6 - 1)
        time = pgproof.reaches(bandit, "1e-6").values["time"]
        assert is_inside(2 * theta + 2 * mpmath.sinh(theta), time)
        assert time.upper - time.lower <= Fraction(1, 10**12)


def test_reaches_finds_the_first_step_of_a_gap_that_is_not_monotone():
    bandit, step = pgproof.Bandit([[0], [1], [-1]], [5, 1, 2]), Fraction(3)
    with mpmath.workdps(80):
        gaps = [
            compute_textbook_gradient(bandit, theta)[2]
            for theta in generate_textbook_run(bandit, [2], step, 30)
        ]
    threshold = Fraction(mpmath.nstr(min(gaps) + 1e-6, 12))
    first = next(n for n, gap in enumerate(gaps) if gap < float(threshold))
    assert gaps != sorted(gaps, reverse=True)
    assert pgproof.reaches(bandit, threshold, start=[2], step=step).values["steps"] == first


def test_a_very_stiff_run_converges_to_the_finite_maximum():
    """The features are dependent, so that one direction stays flat while another is stiff."""
    bandit = pgproof.Bandit([[0, 0], [1, 1], [-1, -1]], [5, 1, 2])
    theta = pgproof.state(bandit, step="1/10", steps=10**30).values["theta"]
    with mpmath.workdps(60):
        maximizer = mpmath.findroot(lambda x: compute_textbook_gradient(bandit, [x, x])[0][0], -0.2)
        assert all(is_inside(maximizer, enclosure) for enclosure in theta)


def test_exact_logarithms_and_huge_logits():
    policy = pgproof.state("proposition", start=["-log(2)", "ln(2)"], time=0, digits=40).values["policy"]
    odds = [Fraction(1, 4), Fraction(2**14), Fraction(2)]
    assert all(x / sum(odds) in enclosure for x, enclosure in zip(odds, policy))
    values = pgproof.state("example1", start=[-1000, -3000], step=1, steps=10**9).values
    assert -3000 in values["theta"][1]
    assert float(values["log_gap"]) == pytest.approx(-5000, abs=1e-9)


def test_a_trajectory_is_callable_at_every_step_and_nowhere_else():
    trajectory = pgproof.integrate("example1", steps=400, **RUN)
    with mpmath.workdps(40):
        for n, theta in enumerate(generate_textbook_run(trajectory.problem, [6, 8], Fraction(1, 5), 400)):
            assert mpmath.norm(mpmath.matrix(trajectory(n)) - theta) < 1e-15
        assert (
            abs(trajectory.policy(400)[1] - compute_textbook_gradient(trajectory.problem, theta)[1][1])
            < 1e-15
        )
    assert isinstance(trajectory(7)[0], mpmath.mpf)
    for outside in (401, -1, "1/2"):
        with pytest.raises(pgproof.InputError, match="steps"):
            trajectory(outside)


@pytest.mark.parametrize(("options", "t"), [({"step": "1/5", "steps": 10**9}, 10**9 // 5), ({"time": 5}, 5)])
def test_a_trajectory_of_npg_moves_along_the_least_squares_weights(options, t):
    trajectory = pgproof.integrate("example1", method="npg", start=[6, 8], **options)
    theta = trajectory(trajectory.end)
    assert mpmath.norm([theta[0] - (6 + 4 * t // 5), theta[1] - (8 - 11 * t // 5)]) < 1e-12


def test_a_run_with_many_features_follows_the_textbook():
    bandit = pgproof.Bandit([[(a * j + a**2) % 7 + 1 for j in range(5)] for a in range(6)], range(6))
    result = pgproof.state(bandit, step="1/100", steps=200)
    assert any("curve" in segment for segment in result.witness["path"])
    with mpmath.workdps(40):
        *_, theta = generate_textbook_run(bandit, [0] * 5, Fraction(1, 100), 200)
    assert list(map(float, result.values["theta"])) == pytest.approx(list(map(float, theta)), abs=1e-12)


def test_a_trajectory_ends_where_the_flow_hits_the_boundary():
    """One state, rewards (2, 1, 0), σ = 0: η = (1/3 + t, 1/3, 1/3 − t)."""
    mdp = pgproof.MDP([[[1], [1], [1]]], [[2, 1, 0]], "1/2")
    trajectory = pgproof.integrate(mdp, method="sigma", sigma=0, time=1, digits=3)
    assert float(trajectory.end) == pytest.approx(1 / 3)
    assert "infinity" in trajectory.stopped
    assert float(trajectory.policy("1/6")[0][0]) == pytest.approx(1 / 2)


def test_a_timeout_keeps_what_was_established():
    result = pgproof.state("example1", steps=10**190, digits=30, budget=2, **RUN)
    assert result.verdict == "undecided"
    assert "budget" in result.statement
    (earlier,) = result.established
    assert pgproof.check(earlier.certificate).verdict == "proved"


def test_an_interrupted_run_does_not_suggest_a_larger_budget():
    token = progress_monitor.set(ProgressMonitor(interrupted=True))
    try:
        statements = [pgproof.state("example1", time=1).statement, pgproof.converges("example1").statement]
    finally:
        progress_monitor.reset(token)
    assert all("interrupted" in text and "budget" not in text for text in statements)


def test_equal_input_gives_equal_bytes():
    first, second = (json.dumps(pgproof.state("example1", time=50).certificate) for _ in range(2))
    assert first == second


def test_scaling_the_features_by_c_speeds_the_flow_up_by_its_square():
    bandit = pgproof.load("example1")
    scaled = pgproof.Bandit([[x * 10**30 for x in row] for row in bandit.features], bandit.rewards)
    slow, fast = pgproof.state(bandit, time=3), pgproof.state(scaled, time="3e-60")
    assert float(fast.values["gap"]) == pytest.approx(float(slow.values["gap"]), rel=1e-11)


def test_decimal_features_keep_their_digits_as_the_segments_grow():
    """A stiff maximum needs more bits with every segment, and 1/10 is exact at none."""
    bandit = pgproof.Bandit([[-0.3], [0.1], [0.7]], [0.1, 2.3, 0.7])
    claim = parse_claim(bandit, {"kind": "state", "time": "1e60"})
    recorded = RecordingIntegrator(bandit, claim, 28).advance_to(claim.until)
    with mpmath.workdps(50):
        maximizer = mpmath.findroot(lambda x: compute_textbook_gradient(bandit, [x])[0][0], 0)
        (interval,) = certify_run(bandit, claim, recorded).values["theta"]
        assert (
            interval.lower < fmpq(*Fraction(mpmath.nstr(maximizer, 45)).as_integer_ratio()) < interval.upper
        )
