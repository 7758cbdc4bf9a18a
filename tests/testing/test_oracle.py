"""The oracle for users' code: injected bugs fail, correct updates pass, and a failure can be reproduced."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from injected_bugs import BUGS, apply_update, build_arguments
from scipy.special import softmax

import pgproof
from pgproof import strategies
from pgproof.testing import assert_estimator_unbiased, assert_update_matches, assert_verdict


@pytest.mark.parametrize(
    "bug", ["epsilon in the score", "clipped policy", "damped Fisher", "dropped discount"]
)
def test_an_injected_bug_is_detected_and_its_message_reproduces_it(bug):
    arguments = build_arguments(*BUGS[bug], bug=bug)
    with pytest.raises(AssertionError, match="does not match") as failure:
        assert_update_matches(**arguments)
    assert "It matches" not in str(failure.value)
    code = str(failure.value).partition("To reproduce it:")[2]
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        exec(code, {"update": arguments["update"]})
    exec(code, {"update": build_arguments(*BUGS[bug])["update"]})


@pytest.mark.parametrize(
    ("problems", "method", "precision"),
    [
        ("deficient", "kakade", {}),
        ("contexts", "npg", {"dtype": np.float32}),
        ("features", "kakade", {"dtype": np.float32, "returns": np.float64}),
        ("tabular", "pg", {}),
    ],
)
def test_a_correct_update_passes(problems, method, precision):
    calls, arguments = [], build_arguments(problems, method, 0.5, **precision)

    def count_calls(*inputs):
        calls.append(inputs)
        return arguments["update"](*inputs)

    assert_update_matches(**arguments | {"update": count_calls}, examples=40)
    assert len(calls) >= 40


@pytest.mark.parametrize(
    ("written", "asked", "explanation"),
    [
        ({"method": "kakade"}, {"method": "npg"}, 'matches method="kakade", the Fisher NPG'),
        ({}, {"regularize": "1/2"}, "the policy gradient with no regulariser"),
        ({"bug": "descent"}, {}, "opposite sign"),
    ],
)
def test_a_failure_names_what_the_update_matches(written, asked, explanation):
    with pytest.raises(AssertionError, match=explanation):
        assert_update_matches(lambda *inputs: apply_update(*inputs, **written), **asked)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda arrays, theta, step: None, "expected the next theta"),
        (lambda arrays, theta, step: theta * np.nan, "nan"),
    ],
)
def test_an_output_that_is_no_vector_of_numbers_fails(function, message):
    with pytest.raises(AssertionError, match=message):
        assert_update_matches(function, problems="example1")


def estimate_gradient(arrays, theta, action, reward, context=..., baseline=3):
    rows = arrays.features[context]
    return (reward - baseline) * (rows[action] - softmax(rows @ theta) @ rows)


def test_an_estimator_is_compared_by_its_exact_mean():
    assert_estimator_unbiased(
        estimate_gradient, strategies.bandits() | strategies.contextual_bandits(), examples=40
    )
    with pytest.raises(AssertionError, match="compute_mean_estimate"):
        assert_estimator_unbiased(lambda arrays, theta, action, reward: reward * arrays.features[action])


@settings(max_examples=2)
@given(st.integers(1, 5))
def test_the_oracle_runs_inside_a_property_test(reward):
    with pytest.raises(AssertionError, match="does not match"):
        assert_update_matches(
            lambda arrays, theta, step: theta, problems=pgproof.Bandit([[0], [1]], [0, reward])
        )


def test_a_wrong_verdict_fails_with_its_reason():
    assert_verdict(pgproof.converges("example1"))
    with pytest.raises(AssertionError, match="got undecided\n.*only for steps below 16/27"):
        assert_verdict(pgproof.converges("example1", step=100), "proved")


def test_an_empty_list_of_problems_is_an_input_error():
    with pytest.raises(pgproof.InputError, match="problems: expected a strategy or at least one problem"):
        assert_update_matches(lambda arrays, theta, step: theta, problems=[])
