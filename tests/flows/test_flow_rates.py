"""`rate` and `converges`."""

import math
from fractions import Fraction

import pytest
from textbook_mdp import generate_random_mdp
lazy import gymnasium

import pgproof
from pgproof.reproduction.flows import ROWS

METRICS = [
    {"method": "kakade"},
    {"method": "morimura"},
    *({"method": "sigma", "sigma": s} for s in (1.5, 2, 3)),
]


def compute_log(x):
    return math.log(x.numerator) - math.log(x.denominator)


def compute_log_bound(bound, t):
    return compute_log(bound["scale"]) - bound["exponent"] * (
        compute_log(t + bound["shift"]) if "shift" in bound else t
    )


def assert_bounds_hold(mdp, **options):
    """The bounds are within a factor 2, hold at sampled points, and surround the constant."""
    result = pgproof.rate(mdp, **options)
    values = result.values
    assert pgproof.check(result.certificate).values == values
    start = values["from_time"]
    assert compute_log_bound(values["upper"], start) - compute_log_bound(values["lower"], start) <= math.log(
        2
    )
    for t in (start, 3 * start, 1000 * start):
        point = pgproof.state(mdp, time=t, **options).values
        log_gap = float(point["log_gap"]) if "log_gap" in point else compute_log(point["gap"].lower)
        assert (
            compute_log_bound(values["lower"], t) - 1e-9
            <= log_gap
            <= compute_log_bound(values["upper"], t) + 1e-9
        )
        assert "bregman" not in values or log_gap <= compute_log(values["bregman"].upper / t)
    limit = values["upper"] | {"scale": values["constant"].lower}
    assert log_gap == pytest.approx(compute_log_bound(limit, t), abs=0.05)
    return values


@pytest.mark.parametrize("method", ["kakade", "morimura"])
@pytest.mark.parametrize(("name", "exponent"), [("two-state", "4/5"), ("two-state-variant", "11/10")])
def test_the_exponent_is_the_advantage_gap(name, exponent, method):
    values = assert_bounds_hold(name, method=method)
    assert (values["kind"], values["exponent"]) == ("exponential", Fraction(exponent))


@pytest.mark.parametrize("regularize", [None, "1/3"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", [0, 1])
def test_bounds_hold_on_random_runs(nonuniform_start, seed, metric, regularize):
    mdp = generate_random_mdp(seed, ties=seed, point_start=seed)
    values = assert_bounds_hold(mdp, start=nonuniform_start, regularize=regularize, **metric)
    assert not regularize or values["exponent"] == Fraction(2, 3)


@pytest.mark.parametrize(("metric", "exponent"), list(zip(METRICS, [2, 1, 2, 1, 0.5])))
def test_avoided_states_change_the_exponent(avoided_state_mdp, metric, exponent):
    assert assert_bounds_hold(avoided_state_mdp, **metric)["exponent"] == exponent


@pytest.mark.parametrize("metric", METRICS[:4])
def test_frozen_lake_is_converted(metric):
    assert_bounds_hold(pgproof.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"), "0.99"), **metric)


def test_kakades_exponent_ignores_states_that_optimal_policies_avoid(avoided_state_mdp):
    mdp = pgproof.MDP(avoided_state_mdp.transitions, [[1, 0], [0, "-1/100"]], "1/2", [1, 0])
    assert assert_bounds_hold(mdp, method="kakade")["exponent"] == 2


def test_taxi_is_converted():
    name = next(name for name in gymnasium.registry if name.startswith("Taxi"))
    assert_bounds_hold(pgproof.MDP.from_gymnasium(gymnasium.make(name), "0.99"), method="kakade")


def test_constants_have_their_closed_forms(build_one_state_mdp):
    assert 1 in pgproof.rate(build_one_state_mdp(1, 0), method="morimura").values["constant"]
    assert 3 in pgproof.rate(build_one_state_mdp(5, 0, 1, 2), method="sigma", sigma=2).values["constant"]
    assert 4 + 2 in pgproof.rate(build_one_state_mdp(2, 0, 1), method="sigma", sigma="3/2").values["constant"]
    constant = pgproof.rate(build_one_state_mdp(1, 0), method="kakade", regularize=1).values["constant"]
    assert float(constant) == pytest.approx(math.e / (2 * (1 + math.e) ** 2), abs=1e-13)


@pytest.mark.parametrize("method", ["kakade", "morimura"])
def test_weak_regularizer_reports_the_logarithm_of_its_constant(build_one_state_mdp, method):
    """The constant is p(1−p)/(2λ), with p = 1/(1 + e^(1/λ))."""
    values = pgproof.rate(build_one_state_mdp(1, 0), method=method, regularize="1e-6").values
    assert float(values["log_constant"]) == pytest.approx(math.log(10**6 / 2) - 10**6, abs=1e-8)


@pytest.mark.parametrize(("sigma", "limit"), [(1, 2 / 3), (2, 0.5**0.5)])
def test_ties_end_at_the_nearest_maximiser(build_one_state_mdp, sigma, limit):
    values = assert_bounds_hold(
        build_one_state_mdp(1, 1, 0), method="sigma", sigma=sigma, start=[[0.5, 0.25, 0.25]]
    )
    assert float(values["limit_policy"][0][0]) == pytest.approx(limit, abs=1e-13)


def test_bregman_bounds_have_their_closed_forms(build_one_state_mdp):
    def get_values(**metric):
        return pgproof.converges(build_one_state_mdp(1, 0), start="uniform", **metric).values

    assert float(get_values(method="kakade")["bregman"]) == pytest.approx(math.log(2))
    assert float(get_values(method="morimura")["bregman"]) == pytest.approx(math.log(2))
    assert float(get_values(method="sigma", sigma="3/2")["bregman"]) == pytest.approx(4 * 2**0.5 - 4)
    growing = get_values(method="sigma", sigma=2)["bregman_growing"]
    assert [float(x) for x in growing.values()] == pytest.approx([1.5 - math.log(2), 1], abs=1e-4)


@pytest.mark.parametrize("metric", METRICS)
def test_legendre_flows_converge_from_every_start(avoided_state_mdp, metric):
    result = pgproof.converges(avoided_state_mdp, **metric)
    assert (result.verdict, "every start" in result.statement) == ("proved", True)


@pytest.mark.parametrize("sigma", [-1, "-1/2", 0, "1/2", "0.999999"])
def test_the_hitting_time_of_two_actions_has_a_closed_form(build_one_state_mdp, sigma):
    """The difference of the two slopes is t, and it ends at 1/(1−σ), at the optimum."""
    options = {"method": "sigma", "sigma": sigma}
    values = pgproof.rate(build_one_state_mdp(1, 0), digits=6, **options).values
    assert (values["kind"], values["gap"].upper) == ("finite-time", 0)
    assert 1 / (1 - Fraction(sigma)) in values["time"]
    assert values["time"].upper - values["time"].lower <= 1e-6
    assert pgproof.converges(build_one_state_mdp(1, 0), start="uniform", **options).verdict == "proved"


@pytest.mark.parametrize("scale", [Fraction(1, 10**9), 10**9])
def test_endpoint_has_the_requested_digits_at_any_scale(build_one_state_mdp, scale):
    values = pgproof.rate(build_one_state_mdp(2 * scale, scale, 0), method="sigma", sigma=0, digits=4).values
    time, gap = values["time"], values["gap"]
    assert Fraction(1, 3) / scale in time and time.upper - time.lower <= 1e-4
    assert Fraction(1, 3) * scale in gap and gap.upper - gap.lower <= 1e-4 * min(gap.lower, 1)


def test_a_limit_on_the_boundary_is_undecided(build_one_state_mdp):
    """The second frequency is e^−t/2."""
    result = pgproof.rate(build_one_state_mdp(1, 0), method="sigma", sigma=0, regularize=1, digits=3)
    assert (result.verdict, "on or next to the boundary" in result.statement) == ("undecided", True)


def test_threshold_near_the_endpoint_is_reached(build_one_state_mdp):
    """The gap is (1 − t)/2."""
    time = pgproof.reaches(build_one_state_mdp(1, 0), "1e-14", method="sigma", sigma=0).values["time"]
    assert 1 - Fraction(2, 10**14) in time


def test_a_constant_too_large_to_write_is_undecided():
    result = pgproof.rate("two-state", method="sigma", sigma="1.001")
    assert (result.verdict, "constant exceeds" in result.statement) == ("undecided", True)


def test_euclidean_flow_ends_at_a_suboptimal_point(build_one_state_mdp):
    mdp, options = build_one_state_mdp(2, 1, 0), {"method": "sigma", "sigma": 0}
    refutation = pgproof.converges(mdp, **options)
    assert (refutation.verdict, refutation.values["start"]) == ("refuted", [[Fraction(1, 3)] * 3])
    assert Fraction(1, 3) in refutation.values["time"] and Fraction(1, 3) in refutation.values["gap"]
    assert pgproof.reaches(mdp, "0.3", **options).verdict == "refuted"
    assert Fraction(1, 4) in pgproof.reaches(mdp, "0.5", **options).values["time"]
    late = pgproof.state(mdp, time="0.34", **options)
    assert (late.verdict, late.established[0].values["kind"]) == ("undecided", "finite-time")
    assert pgproof.converges(build_one_state_mdp(1, 0), **options).verdict == "undecided"


def test_strong_regularizer_keeps_the_euclidean_flow_interior(build_one_state_mdp):
    """The first frequency is 1/2 + (1 − e^−2t)/4, so the gap is e^−4t/8."""
    options = {"method": "sigma", "sigma": 0, "regularize": 2, "start": "uniform"}
    assert Fraction(1, 8) in assert_bounds_hold(build_one_state_mdp(1, 0), **options)["constant"]
    assert pgproof.converges(build_one_state_mdp(1, 0), **options).verdict == "proved"


@pytest.mark.parametrize(
    ("rewards", "options"),
    [
        ((3,), {"method": "sigma", "sigma": "1/2", "regularize": 1}),
        ((1, 1), {"method": "morimura", "start": [[0.1, 0.9]]}),
        ((1, 1, 1), {"method": "kakade", "regularize": 1}),
        (("8/3", 0), {"method": "sigma", "sigma": 2, "regularize": 1, "start": [[0.75, 0.25]]}),
    ],
)
def test_stationary_start_has_the_rate_kind_zero(build_one_state_mdp, rewards, options):
    mdp = build_one_state_mdp(*rewards)
    assert pgproof.rate(mdp, **options).values["kind"] == "zero"
    assert pgproof.state(mdp, time=5, **options).values["gap"].upper == 0
    assert pgproof.reaches(mdp, "1e-9", **options).values["time"].upper == 0
    assert pgproof.converges(mdp, **options).verdict == "proved"


def test_regularizer_moves_a_flow_with_constant_rewards(build_one_state_mdp):
    assert_bounds_hold(build_one_state_mdp(1, 1), method="kakade", regularize=1, start=[[0.1, 0.9]])


def test_the_ledger_is_reproduced():
    evidence = {entry.file: entry for row in ROWS for entry in row.evidence}
    for entry in evidence.values():
        assert pgproof.check(entry.build_result().certificate).verdict == entry.verdict, entry.file
