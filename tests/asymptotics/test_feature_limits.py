"""One run on problems with shared features, against a float simulation that shares no code with them."""

from fractions import Fraction

import numpy as np
import pytest

import pgproof
from benchmarks.coverage_limits import is_contradicted
from benchmarks.reference_model import ReferenceModel
from pgproof import MDP, Bandit, ContextualBandit
from pgproof.core.numerics.deadline import DeadlineExceeded
from pgproof.provers.asymptotics.integration import TailIntegration
from pgproof.solvers.errors import Undecided

METHODS = ("pg", "npg", "kakade")
TWO_STATES = {
    "features": [[[1, 0], [0, 0]], [[0, 0], [1, 1]]],
    "rewards": [[1, 0], [0, 2]],
    "transitions": [[[0.5, 0.5], [1, 0]], [[0.25, 0.75], [0, 1]]],
    "discount": 0.5,
    "initial": [0.5, 0.5],
}


def draw_arrays(seed):
    """Return a small MDP with reference weights, every state of which is reachable from the first."""
    rng = np.random.default_rng(seed)
    successors = rng.integers(3, size=(3, 2, 2))
    successors[:, 0, 0] = [1, 2, 0]
    return {
        "features": rng.integers(-2, 3, (3, 2, 2)),
        "rewards": rng.integers(0, 5, (3, 2)),
        "transitions": np.eye(3)[successors].mean(axis=2),
        "discount": 0.5,
        "initial": [0.5, 0.25, 0.25] if seed % 2 else [1, 0, 0],
        "reference": rng.integers(1, 4, (3, 2)),
    }


def to_floats(table):
    return np.array([[float(x) for x in row] for row in table])


def evaluate_bound(bound, time):
    scale, exponent = float(bound["scale"]), float(bound["exponent"])
    return scale / (time + float(bound["shift"])) if "shift" in bound else scale * np.exp(-exponent * time)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(4))
def test_random_limits_agree_with_a_simulation(seed, method):
    arrays, step = draw_arrays(seed), Fraction(1, 4) if seed > 1 else None
    result = pgproof.converges(MDP(**arrays), start=0, method=method, step=step)
    assert "limit_policy" in result.values
    assert not is_contradicted(result, ReferenceModel.from_arrays(**arrays, method=method), step)


@pytest.mark.parametrize("step", [None, Fraction(1, 2)])
@pytest.mark.parametrize("method", ["npg", "kakade"])
def test_exponential_bounds_hold_along_a_simulation(method, step):
    values = pgproof.rate(MDP(**TWO_STATES), start=0, method=method, step=step).values
    run = ReferenceModel.from_arrays(**TWO_STATES, method=method)
    for time in (float(values["from_time"]) + delay for delay in (0, 10, 100)):
        gap = run.compute_gap(run.simulate_long_run(time, step))
        assert evaluate_bound(values["lower"], time) <= gap * (1 + 1e-6)
        assert gap * (1 - 1e-6) <= evaluate_bound(values["upper"], time)
    assert gap * np.exp(float(values["exponent"]) * time) == pytest.approx(
        float(values["constant"]), rel=1e-5
    )


def test_pg_has_the_sharp_constant_of_its_largest_margin():
    """The deviations have the rows (1, 0) and (1, 1), so u = (1, 0)."""
    values = pgproof.rate(MDP(**TWO_STATES), start=0).values
    assert (values["kind"], values["constant"]) == ("power", 1)
    run = ReferenceModel.from_arrays(**TWO_STATES)
    for time in (float(values["from_time"]) * factor for factor in (1, 10, 1e6)):
        gap = run.compute_gap(run.simulate_long_run(time))
        assert evaluate_bound(values["lower"], time) <= gap <= evaluate_bound(values["upper"], time)
    assert gap * time == pytest.approx(1, rel=0.2)


@pytest.mark.parametrize("method", ["pg", "kakade"])
def test_a_limit_that_is_stochastic_in_one_context(method):
    """The first feature is best at a finite value, where the outer actions of context 1 have equal odds."""
    features = [[[-1, 0], [0, 0], [1, 0]], [[0, 1], [0, 0], None]]
    problem = ContextualBandit(features, [[0, 3, 0], [1, 0, None]], reference=[[4, 1, 1], [1, 1, None]])
    values = pgproof.converges(problem, start=0, method=method, digits=20).values
    expected = [[Fraction(2, 5), Fraction(1, 5), Fraction(2, 5)], [1, 0, 0]]
    for row, enclosures in zip(expected, values["limit_policy"], strict=True):
        assert all(p in x and x.upper - x.lower < 1e-20 for p, x in zip(row, enclosures, strict=True))
    assert Fraction(6, 5) in values["limit_gap"]
    assert "limit_theta" not in values


def test_the_short_corridor_has_a_finite_limit():
    values = pgproof.converges("short-corridor", start=0).values
    assert float(values["limit_theta"][0]) == pytest.approx(0.3513259862, abs=1e-10)
    assert float(values["limit_objective"]) == pytest.approx(-0.106830861718, abs=1e-11)


def test_fisher_npg_keeps_the_proportions_of_tied_actions():
    bandit = Bandit([[1, 0], [0, 1], [0, 0]], [1, 1, 0], reference=[1, 3, 1])
    policy = pgproof.converges(bandit, start=0, method="kakade").values["limit_policy"]
    assert all(p in x and x.upper - x.lower < 1e-5 for p, x in zip([0.25, 0.75, 0], policy, strict=True))
    assert pgproof.rate(bandit, start=0, method="kakade").values["exponent"] == 1


def test_fisher_npg_is_trapped_on_a_plain_bandit():
    bandit = Bandit([[0, 0], [-2, 0], [0, -2], [-6, 1]], [3, 1, 0, 4])
    values = pgproof.converges(bandit, start=[4, 6], method="kakade").values
    assert (values["stuck_on"], values["limit_gap"]) == (0, 1)
    assert pgproof.rate(bandit, start=[4, 6], method="kakade").verdict == "refuted"
    assert pgproof.reaches(bandit, "0.9", start=[4, 6], method="kakade").verdict == "refuted"
    assert pgproof.converges(bandit, start=[4, 6], method="kakade", step="any").verdict == "refuted"


def test_a_tied_deviation_may_decay_more_slowly_than_the_worse_ones():
    problem = ContextualBandit([[[0], [-2], [-5]], [[0], [-1], None]], [[1, 0, 2], [1, 1, None]])
    result = pgproof.converges(problem, start=[3])
    assert (result.witness["neutral"], result.values["limit_gap"]) == ([4], Fraction(1, 2))


@pytest.mark.parametrize("method", METHODS)
def test_the_gap_on_an_mdp_never_falls_below_its_trap(method):
    """The one feature raises the optimal action of one state and lowers that of the other."""
    arrays = TWO_STATES | {"features": [[[1], [0]], [[1], [0]]], "rewards": [[3, 0], [2, 3]]}
    limit_gap = pgproof.converges(MDP(**arrays), start=0, method=method).values["limit_gap"]
    run = ReferenceModel.from_arrays(**arrays, method=method)
    assert float(limit_gap) == pytest.approx(run.compute_gap(run.simulate_long_run(1e8)), abs=1e-6)
    assert (
        pgproof.reaches(MDP(**arrays), limit_gap * Fraction(9, 10), start=0, method=method).verdict
        == "refuted"
    )
    assert (
        pgproof.reaches(MDP(**arrays), limit_gap * Fraction(11, 10), start=0, method=method).verdict
        == "proved"
    )


def test_an_unreachable_state_has_no_known_limit():
    problem = ContextualBandit([[[1], [0]], [[0], [1]]], [[1, 0], [1, 0]], initial=[1, 0])
    for method in ("pg", "kakade"):
        visited, unvisited = pgproof.converges(problem, start=0, method=method).values["limit_policy"]
        assert list(map(float, visited)) == [1, 0]
        assert all((x.lower, x.upper) == (0, 1) for x in unvisited)


def test_the_statement_of_a_trap_omits_an_unreachable_state():
    features, rewards = [[[0], [-1], [-3]], [[0], [1], [2]]], [[1, 0, 2], [0, 0, 1]]
    result = pgproof.converges(ContextualBandit(features, rewards, initial=[1, 0]), start=[9])
    assert result.statement.endswith("the policy tends to one that plays a1 in s1.")


@pytest.mark.parametrize("method", METHODS)
def test_opposite_contexts_cancel_at_the_start(method):
    problem = ContextualBandit([[[1], [0]], [[-1], [0]]], [[1, 0], [1, 0]])
    result = pgproof.converges(problem, start=0, method=method, step="any")
    assert (result.witness["rule"], result.values["limit_gap"]) == ("at-rest", Fraction(1, 2))


@pytest.mark.parametrize("method", METHODS)
def test_every_policy_is_optimal(method):
    problem = MDP(**TWO_STATES | {"rewards": [[1, 1], [1, 1]]})
    assert pgproof.converges(problem, start=0, method=method).verdict == "proved"
    assert pgproof.rate(problem, start=0, method=method).values["time"] == 0


def test_features_that_change_no_probability():
    problem = ContextualBandit([[[1], [1]], [[2], [2]]], [[1, 0], [1, 0]])
    for method in METHODS:
        policy = pgproof.converges(problem, start=0, method=method).values["limit_policy"]
        assert to_floats(policy).tolist() == [[0.5, 0.5], [0.5, 0.5]]


def test_a_trap_among_many_actions_in_many_dimensions():
    rng = np.random.default_rng(0)
    arrays = {"features": rng.normal(size=(1, 60, 12)).round(2), "rewards": rng.normal(size=(1, 60)).round(2)}
    result = pgproof.converges(Bandit(arrays["features"][0], arrays["rewards"][0]), start=0)
    run = ReferenceModel.from_arrays(**arrays)
    assert result.values["stuck_on"] == run.compute_policy(run.simulate_long_run(1e12)).argmax()


@pytest.mark.parametrize("error", [Undecided("no lemma applied"), DeadlineExceeded("timed out")])
def test_an_unattainable_optimum_is_reported_when_the_integration_fails(error, monkeypatch):
    def raise_error(*arguments):
        raise error

    monkeypatch.setattr(TailIntegration, "_advance_to_candidate", raise_error)
    monkeypatch.setattr(TailIntegration, "prove_crossing", raise_error)
    # The first context needs θ → +∞, and the second θ → −∞.
    problem = ContextualBandit(features=[[[1], [0]], [[1], [0]]], rewards=[[2, 0], [0, 1]])
    assert pgproof.converges(problem, start=0).witness["rule"] == "unattainable-optimum"
    for result in (pgproof.rate(problem, start=0), pgproof.reaches(problem, start=0, gap="1/100")):
        assert result.verdict == "undecided"
        assert result.established[-1].witness["rule"] == "unattainable-optimum"
