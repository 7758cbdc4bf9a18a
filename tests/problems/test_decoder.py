"""The decoder's fast paths give the results of its general ones."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import pgproof
from benchmarks.mdps import generate_garnet


@given(st.floats(allow_nan=False, allow_infinity=False))
@example(-0.05)
@example(1.5e-7)
@example(1e22)
def test_a_float_means_the_decimal_that_prints_it(number):
    assert pgproof.Bandit([[1]], [number]).rewards[0] == Fraction(repr(number))


def test_an_array_that_is_mostly_zero_equals_its_lists():
    transitions, rewards = generate_garnet(60, 2)
    from_array, from_lists = (pgproof.MDP(x, rewards, 0.9) for x in (transitions, transitions.tolist()))
    assert (from_array, from_array.notes) == (from_lists, from_lists.notes)
    transitions[3, 1, 7] = np.nan
    with pytest.raises(pgproof.InputError, match=r"transitions\[3\]\[1\].*\[7\]"):
        pgproof.MDP(transitions, rewards, 0.9)


def test_each_copy_of_a_repaired_row_is_counted():
    mdp = pgproof.MDP([[[0.3333333, 0.6666666], [1, 0]]] * 2, [[0, 1]] * 2, 0.9)
    assert mdp.transitions[1][0] == {0: Fraction(1, 3), 1: Fraction(2, 3)}
    assert "transitions[0][0] (state s1, action a1) and 1 more" in mdp.notes[0]


def test_a_boolean_is_refused_after_an_equal_row_of_integers():
    with pytest.raises(pgproof.InputError, match="expected a rational number"):
        pgproof.MDP([[[1], [True]]], [[0, 1]], 0.9)
