"""PG from one start, against textbook simulations in NumPy."""

import random
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from flint import arb

import pgproof
from pgproof import Bandit
from pgproof.core.rules.asymptotics.faces import Face
from pgproof.provers.traps.cones import ConeSearch

SLIDE_RUN = {"start": [6, 8], "step": "1/5"}


def simulate_pg(bandit, start, step, count):
    """The policies and the gaps before each of `count` textbook steps."""
    X, r = np.array(bandit.features, float), np.array(bandit.rewards, float)
    theta, policies = np.array(start, float), np.empty((count, bandit.K))
    for n in range(count):
        odds = np.exp(X @ theta - max(X @ theta))
        policies[n] = pi = odds / odds.sum()
        theta += step * X.T @ (pi * (r - pi @ r))
    return policies, policies @ (r.max() - r)


def recheck_result(result):
    rechecked = pgproof.check(result.certificate)
    assert (rechecked.verdict, rechecked.statement, rechecked.values) == (
        result.verdict,
        result.statement,
        result.values,
    )
    return result


def evaluate_bound(entry, t):
    return float(entry["scale"]) / (t + float(entry["shift"])) ** float(entry["exponent"])


@pytest.mark.parametrize(
    ("name", "verdict"), [("example1", "proved"), ("example2", "refuted"), ("example3", "proved")]
)
def test_the_runs_of_the_slides(name, verdict):
    result = recheck_result(pgproof.converges(name, **SLIDE_RUN))
    assert result.verdict == verdict
    assert result.values.get("stuck_on") == (1 if verdict == "refuted" else None)


def test_a_step_above_the_ascent_bound_is_followed_to_its_capture():
    assert recheck_result(pgproof.converges("example1", start=[6, 8], step=5)).relies_on == ("B9", "B1", "B2")


def test_a_distant_start_needs_no_path():
    result = recheck_result(pgproof.converges("example1", start=[1000, -1000], step="1/5"))
    assert (result.verdict, result.witness["path"]) == ("proved", [])


def test_a_plateau_too_long_to_follow_converges_by_ascent_although_a_lower_level_is_a_trap():
    bandit = Bandit([[0, -2], [-1, 0], [0, 1], [2, 0], [3, 3]], [9, 8, 6, 5, 7])
    assert pgproof.converges(bandit).verdict == "refuted"
    result = recheck_result(pgproof.converges(bandit, start=[-1000, 0]))
    assert (result.verdict, result.witness["path"]) == ("proved", [])


def test_the_proposition_fails_for_every_step_with_its_falling_ratio():
    result = recheck_result(pgproof.converges("proposition", start="-log(2),log(2)", step="any"))
    assert (result.verdict, result.relies_on) == ("refuted", ("B7",))
    assert [0, 2] in result.values["falling"]
    for step in (0.01, 1, 20):
        policies, gaps = simulate_pg(result.problem, [-np.log(2), np.log(2)], step, 50)
        assert np.all(np.diff(policies[:, 0] / policies[:, 2]) < 0)
        assert gaps.min() >= result.values["least_gap"]


def test_every_step_converges_where_all_ratios_fall():
    result = recheck_result(pgproof.converges("example1", start=[0, -3], step="any"))
    assert result.verdict == "proved"
    assert simulate_pg(result.problem, [0, -3], 1e4, 100)[1][-1] < 1e-5


def test_one_bad_step_refutes_every_step():
    result = recheck_result(
        pgproof.converges(Bandit([[-1], [0], [1], [2]], [0, 3, -9, 4]), start=[-2], step="any")
    )
    assert result.verdict == "refuted"
    assert simulate_pg(result.problem, [-2], float(result.values["step"]), 2000)[1][-1] > 1


@pytest.mark.parametrize("step", [None, "1/10"])
@pytest.mark.parametrize(
    ("features", "rewards", "start", "support"),
    [
        ([[-1], [0], [1], [2]], [0, 3, -9, 4], [-1], [0, 1, 2, 3]),
        ([[-1, -2], [0, 0], [1, 2], [2, 4]], [0, 3, -9, 4], [-1, 0], [0, 1, 2, 3]),
        ([[-1, 0], [0, 0], [2, 0], [0, -1], [0, -3]], [1, 3, 1, 0, 4], [0, 2], [0, 1, 2]),
    ],
    ids=["finite maximum", "rank-deficient", "face"],
)
def test_runs_that_end_on_a_mixture(features, rewards, start, support, step):
    result = recheck_result(pgproof.converges(Bandit(features, rewards), start=start, step=step))
    assert (result.verdict, result.values["support"]) == ("refuted", support)
    limit = result.values["limit_gap"]
    slack = 1e-9 if len(support) == len(rewards) else 0.01
    assert limit.lower - slack < simulate_pg(result.problem, start, 0.1, 5000)[1][-1] < limit.upper + slack
    assert limit.upper - limit.lower < 0.01


def test_a_stiff_maximum_gets_the_digits_that_it_needs():
    """Scaling a feature moves the maximum but keeps its gap, so the unscaled bandit is the reference."""
    rows, rewards = [[0, 0], [-1, -3], [-1, 2], [3, -3], [3, 1], [3, 0], [4, 0]], [30, 1, 0, 3, 0, -60, 31]
    result = pgproof.converges(Bandit([[x, Fraction(y, 100)] for x, y in rows], rewards), start=[0, -2])
    gap = simulate_pg(Bandit(rows, rewards), [-1, 0], 0.02, 2000)[1][-1]
    assert float(result.values["limit_gap"]) == pytest.approx(gap, abs=1e-9)


def test_no_face_is_built_where_it_cannot_hold_a_maximum():
    """A face costs K·d² operations on long fractions."""
    rng = random.Random(0)
    bandit = Bandit([[rng.randint(-9, 9) for _ in range(12)] for _ in range(40)], range(40))
    with mock.patch("pgproof.provers.traps.cones.Face", wraps=Face) as face_mock:
        for scale in (0, 1, 10):
            list(ConeSearch(bandit, None).generate_witnesses([arb(scale * rng.random()) for _ in range(12)]))
    assert {len(call.args[1]) for call in face_mock.call_args_list} == {1}


def test_a_lower_bound_comes_with_the_time_from_which_it_holds():
    bandit = Bandit([[-1], [0], [1], [2]], [0, 3, -9, 4])
    result = pgproof.converges(bandit, start=[-1], step="1/10")
    steps, lower_bound = result.values["from_time"] * 10, result.values["least_gap"]
    assert f"after {steps} steps: from then on the gap is at least {float(lower_bound)}," in result.statement
    assert simulate_pg(bandit, [-1], 0.1, 1000)[1][int(steps) :].min() >= lower_bound


def test_copies_of_a_row_share_a_trap():
    result = recheck_result(
        pgproof.converges(Bandit([[1], [1], [0], [-3]], [4, 1, 0, 5]), start=[2], step="1/10")
    )
    assert (result.values["stuck_on"], result.values["limit_gap"]) == (1, Fraction(5, 2))


def test_optimal_actions_on_opposite_sides():
    result = recheck_result(pgproof.rate(Bandit([[2], [0], [-1]], [1, 0, 1]), start=[1], step="1/2"))
    assert (result.verdict, result.values["constant"]) == ("proved", Fraction(1, 4))


def test_a_run_that_tends_to_a_mixture_of_optimal_actions():
    bandit = Bandit([[1, 1], [1, -1], [0, 0], [-1, 0]], [1, 1, 0, 1])
    result = recheck_result(pgproof.rate(bandit, start=[10, 0], step=100))
    values = result.values
    assert "B25" in result.relies_on
    assert values["lower"]["scale"] < 1 < values["upper"]["scale"]
    assert recheck_result(pgproof.converges(bandit, start=[1, 0], step=1)).verdict == "proved"


def test_a_start_where_the_gradient_is_exactly_zero():
    result = recheck_result(pgproof.converges(Bandit([[0], [1], [-1]], [0, 1, 1]), start=[0], step="any"))
    assert (result.relies_on, result.values["limit_gap"]) == (("B8",), Fraction(1, 3))


@pytest.mark.parametrize("method", ["pg", "npg"])
def test_equal_rewards(method):
    flat = Bandit([[1], [2]], [3, 3])
    assert recheck_result(pgproof.converges(flat, start=[5], method=method)).verdict == "proved"
    assert recheck_result(pgproof.rate(flat, method=method)).values["time"] == 0
    assert recheck_result(pgproof.reaches(flat, "1/2", step=1, method=method)).values["steps"] == 0


def test_example1_has_the_sharp_constant():
    values = recheck_result(pgproof.rate("example1", **SLIDE_RUN)).values
    assert (values["kind"], values["exponent"], values["constant"]) == ("power", 1, Fraction(1, 4))
    assert values["lower"]["scale"] < Fraction(1, 4) < values["upper"]["scale"] < 2 * values["lower"]["scale"]


def test_a_gap_too_small_to_write_has_its_shift_as_a_logarithm():
    values = recheck_result(pgproof.rate("example1", start=[0, -10_000], step="1/5")).values
    assert 19_990 < values["upper"]["log_shift"] < 20_000


@pytest.mark.parametrize(("gap", "verdict"), [(1, "refuted"), ("1/2", "refuted"), ("1.01", "proved")])
def test_a_trapped_run_never_reaches_its_limit(gap, verdict):
    assert recheck_result(pgproof.reaches("example2", gap, **SLIDE_RUN)).verdict == verdict


def test_a_trapped_run_has_no_rate():
    result = recheck_result(pgproof.rate("example2", **SLIDE_RUN))
    assert (result.verdict, result.values["stuck_on"]) == ("refuted", 1)


def make_random_bandit(rng):
    K, d = rng.randint(2, 6), rng.randint(1, 3)
    rewards = [5, *(rng.randint(0, 5) for _ in range(K - 2)), 0]
    return Bandit([[rng.randint(-2, 2) for _ in range(d)] for _ in range(K)], rewards)


@pytest.mark.parametrize("seed", range(40))
def test_random_rates_and_lower_bounds_hold_along_a_simulation(seed):
    rng = random.Random(seed)
    bandit = make_random_bandit(rng)
    start, count = [rng.randint(-1, 1) for _ in range(bandit.d)], 4000
    result = recheck_result(pgproof.rate(bandit, start=start, step="1/8"))
    values, gaps = result.values, simulate_pg(bandit, start, 1 / 8, count)[1]
    if result.verdict == "refuted":
        assert gaps[-1] >= values["least_gap"] - 1e-12
        return
    later = (
        np.arange(int(values["from_time"] * 8), count) if values["from_time"] * 8 < count else np.arange(0)
    )
    assert np.all(evaluate_bound(values["lower"], later / 8) <= gaps[later])
    assert np.all(gaps[later] <= evaluate_bound(values["upper"], later / 8))
    if "constant" in values:
        assert values["lower"]["scale"] <= values["constant"] <= values["upper"]["scale"]


@pytest.mark.parametrize("step", [None, "any", 3])
def test_runs_from_bad_starts_do_not_converge(step):
    rng, found = random.Random(1), set()
    for _ in range(60):
        bandit = make_random_bandit(rng)
        result = pgproof.converges(bandit, step=step)
        if result.verdict == "refuted" and recheck_result(result).witness["rule"] == "bad-start":
            found.add(result.relies_on)
            start = result.values["start"]
            assert pgproof.converges(bandit, start=start, step=step).verdict == "refuted"
            gaps = simulate_pg(bandit, start, float(Fraction(result.witness["step"])), 3)[1]
            assert gaps[-1] > 0.1
    assert ("B10", "B6") in found


def test_an_irrational_stationary_point_is_enclosed():
    bandit = Bandit([[0], [1], [-1], [-2]], [0, 3, 1, 3])
    (box,) = recheck_result(pgproof.converges(bandit)).values["stationary_point"]
    sides = [simulate_pg(bandit, [float(box) + offset], 1, 2)[0][:, 1] for offset in (-1e-6, 1e-6)]
    assert np.diff(sides[0])[0] * np.diff(sides[1])[0] < 0


def test_a_timeout_is_undecided():
    result = pgproof.rate("example1", start=[600, 800], step="1/5", budget="1/2")
    assert result.verdict == "undecided"
    assert "budget" in result.statement


def test_a_plateau_that_exceeds_the_maximum_time():
    with mock.patch("pgproof.solvers.integrator.stepper.MAX_TIME", 10**4):
        assert pgproof.rate("example1", **SLIDE_RUN).values["cause"] == "no lemma"


def test_a_run_that_oscillates_reports_a_large_step():
    bandit = Bandit([[-1], [0], [1], [2]], [0, 3, -9, 4])
    assert np.ptp(simulate_pg(bandit, [-1], 10, 500)[1][-10:]) > 0.01
    with mock.patch("pgproof.solvers.integrator.stepper.MAX_TIME", 300):
        assert pgproof.converges(bandit, start=[-1], step=10).values["cause"] == "large step"


def test_a_plateau_that_needs_more_digits_than_allowed_reports_the_precision():
    bandit = Bandit([[3, 2, 0], [0, 0, -2], [1, 3, 1], [4, -4, 4]], [7, 5, 8, 2])
    with mock.patch("pgproof.provers.asymptotics.integration.MAX_DIGITS", 1):
        assert pgproof.converges(bandit, start=[2, -3, 2], step="1/5").values["cause"] == "precision"


def test_a_trap_is_detected_with_large_features():
    """The best action lies between the others, and the run goes to the last, where the gap is 2."""
    bandit = pgproof.Bandit([[k * 10**30] for k in (1, 2, 3, 4)], [1, 5, 2, 3])
    result = pgproof.reaches(bandit, "3/2", step="1e-61", budget=20)
    assert (result.verdict, result.values["stuck_on"]) == ("refuted", 3)
