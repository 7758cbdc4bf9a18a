"""Results and enclosures as Python objects."""

import pickle

import pytest

import pgproof


def test_check_takes_a_result_and_refuses_other_objects():
    result = pgproof.converges("example2")
    assert pgproof.check(result).as_dict() == result.as_dict()
    with pytest.raises(pgproof.InputError, match="expected a path"):
        pgproof.check(0)


@pytest.mark.parametrize("name", ["example2", "two-state"])
def test_results_round_trip_between_processes(name):
    for result in pgproof.analyze(name).values():
        assert pickle.loads(pickle.dumps(result)).as_dict() == result.as_dict()


@pytest.mark.parametrize(
    ("problem", "start", "texts"),
    [
        ("example1", [6, "log(2)"], ["6,log(2)", " (6, log(2))", '["6", "log(2)"]']),
        (
            "two-state",
            [[0.5, 0.5], [0.25, 0.75]],
            ["1/2,1/2;1/4,3/4", "[[0.5, 0.5], [0.25, 0.75]]", "(1/2, 1/2); (1/4, 3/4)"],
        ),
    ],
)
def test_a_start_can_be_pasted_from_a_result(problem, start, texts):
    expected = pgproof.state(problem, start=start, time=0).claim
    assert [pgproof.state(problem, start=text, time=0).claim for text in texts] == [expected] * 3


@pytest.mark.parametrize(
    ("gap", "text"), [("1e-50", "below 1e-50 "), ("1/3" + "0" * 50, "below ≈3.33333333333e-51 ")]
)
def test_a_statement_marks_a_number_as_approximate_only_if_it_is(gap, text):
    assert text in pgproof.reaches("example1", gap, method="npg", step=1).statement


@pytest.mark.parametrize(
    ("problem", "options"), [("example1", {"time": 3}), ("two-state", {"step": "1/10", "steps": 3})]
)
def test_a_pickled_trajectory_returns_the_same_points(problem, options):
    restored = pickle.loads(pickle.dumps(pgproof.integrate(problem, digits=30, **options)))
    assert restored(2) == pgproof.integrate(problem, digits=30, **options)(2)
