"""The enclosures under the rule `run`, against mpmath and NumPy."""

from unittest import mock

import mpmath
import numpy as np
import pytest
from flint import arb, arb_mat, arb_poly, ctx, fmpq
from hypothesis import given
from hypothesis import strategies as st

import pgproof
from pgproof.core.lemmas.runs.expansion import (
    build_dense_expansion_bound,
    select_expansion_bound,
)
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.chebyshev import bound_polynomials
from pgproof.core.numerics.duals import DUALS, Dual
from pgproof.core.numerics.eigenvalues import bound_largest_eigenvalue
from pgproof.core.numerics.taylor import Taylor
from pgproof.problems.claim_options import parse_claim

small_integers = st.integers(-40, 40)
FORMULAS = [
    lambda x, m: m.exp(x) * m.exp(-x * x),
    lambda x, m: 1 / (1 + m.exp(x)),
    lambda x, m: m.log(2 + m.exp(x)) / (3 + x * x) - x,
]


@given(
    st.lists(small_integers, min_size=2, max_size=4),
    st.integers(4, 20),
    st.sampled_from(FORMULAS),
    st.integers(32, 150),
)
def test_taylor_models_contain_the_function(numerators, order, formula, bits):
    with use_precision(bits), mpmath.workprec(300):
        model = formula(Taylor(arb_poly([fmpq(n, 64) for n in numerators]), order), Taylor)
        for s in (-1, -0.375, 0, 0.75, 1):
            value = formula(sum(n * mpmath.mpf(s) ** k for k, n in enumerate(numerators)) / 64, mpmath)
            assert model.poly(arb(s)).contains(arb(value))


def test_taylor_models_are_tight_where_the_series_converges():
    with use_precision(128):
        for formula in FORMULAS:
            assert formula(Taylor(arb_poly([1, 0.125]), 30), Taylor).poly(arb(1)).rad() < 1e-25


def test_a_pole_or_a_truncated_series_gives_no_finite_model():
    with use_precision(64):
        assert not (1 / Taylor(arb_poly([1, 2]), 10)).poly(arb(0)).is_finite()
        assert not Taylor(arb_poly([1, 2]), 10).log().poly(arb(0)).is_finite()
        ctx.cap = 3
        assert Taylor(arb_poly([0, 1]), 10).exp().poly(arb(1)).contains(arb(1).exp())


@given(st.lists(small_integers, min_size=1, max_size=20))
def test_the_bound_on_a_polynomial_is_the_sum_of_its_chebyshev_coefficients(coefficients):
    with use_precision(128):
        (size,) = bound_polynomials([arb_poly(coefficients)])
    assert float(size) == pytest.approx(np.abs(np.polynomial.chebyshev.poly2cheb(coefficients)).sum())


@given(
    st.lists(st.lists(small_integers, min_size=4, max_size=4), min_size=1, max_size=4),
    st.sampled_from([1, -1]),
)
def test_the_largest_eigenvalue_bound_is_tight(rows, sign):
    matrix = sign * np.array(rows).T @ np.array(rows)
    with use_precision(128):
        bound = float(bound_largest_eigenvalue(arb_mat(matrix.tolist())))
    assert bound == pytest.approx(np.linalg.eigvalsh(matrix)[-1], abs=1e-9)


@given(
    st.lists(small_integers, min_size=4, max_size=4),
    st.sampled_from([None, "1/5", "8"]),
    st.sampled_from([1, 2]),
)
def test_expansion_rates_bound_the_hessian_along_a_curve(numbers, step, max_eigenvalue_size):
    bandit = pgproof.load("example5")
    X, r = np.array(bandit.features, dtype=float), np.array(bandit.rewards, dtype=float)
    claim = parse_claim(bandit, {"kind": "rate", "step": step})
    center, slope = np.array(numbers[:2]) / 8, np.array(numbers[2:]) / 256
    with (
        use_precision(128),
        mock.patch("pgproof.core.lemmas.runs.contextual_hessian.MAX_EIGENVALUE_SIZE", max_eigenvalue_size),
    ):
        curve = [Taylor(arb_poly([a, b]), 12) for a, b in zip(center, slope)]
        bounds = [
            select_expansion_bound(bandit, claim)(curve),
            build_dense_expansion_bound(bandit, claim)(curve),
        ]
    for s in np.linspace(-1, 1, 9):
        pi = np.exp(X @ (center + s * slope))
        pi /= pi.sum()
        v = X - pi @ X
        eigenvalues = np.linalg.eigvalsh(v.T @ np.diag(pi * (r - pi @ r)) @ v)
        expected = eigenvalues[-1] if step is None else np.abs(1 + float(claim.step) * eigenvalues).max() - 1
        assert all(expected - 1e-12 <= float(bound.upper()) < np.inf for bound in bounds)


@pytest.mark.parametrize("step", [None, 3])
@pytest.mark.parametrize("seed", range(5))
def test_expansion_rates_bound_the_hessian_with_more_features_than_actions(seed, step):
    generator = np.random.default_rng(seed)
    X, r, theta = generator.integers(-3, 4, (5, 12)), generator.permutation(5), generator.normal(size=12) / 8
    bandit = pgproof.Bandit(X, r)
    pi = np.exp(X @ theta) / np.exp(X @ theta).sum()
    v = X - pi @ X
    eigenvalues = np.linalg.eigvalsh(v.T @ np.diag(pi * (r - pi @ r)) @ v)
    expected = eigenvalues[-1] if step is None else np.abs(1 + step * eigenvalues).max() - 1
    with use_precision(128):
        bound = select_expansion_bound(bandit, parse_claim(bandit, {"kind": "rate", "step": step}))(
            list(map(arb, theta))
        )
    assert expected - 1e-9 <= float(bound)
    if step is None:
        positive_part = v.T @ np.diag(np.maximum(pi * (r - pi @ r), 0)) @ v
        assert float(bound) == pytest.approx(np.linalg.eigvalsh(positive_part)[-1])


@pytest.mark.parametrize("size", [5, 45])
def test_a_solve_in_dual_numbers_encloses_the_derivative(size):
    rng = np.random.default_rng(0)
    matrix = np.eye(size) - 0.9 * rng.dirichlet(np.ones(size), size)
    change, (right_side, side_change) = rng.normal(size=(size, size)), rng.normal(size=(2, size))
    expected = np.linalg.solve(matrix + 1e-30j * change, right_side + 1e-30j * side_change)
    with use_precision(128):
        rows = [dict(enumerate(map(Dual, map(arb, a), map(arb, b)))) for a, b in zip(matrix, change)]
        solution = DUALS.solve(rows, list(map(Dual, map(arb, right_side), map(arb, side_change))))
    assert [float(x.value) for x in solution] == pytest.approx(expected.real)
    assert [float(x.derivative) for x in solution] == pytest.approx(expected.imag * 1e30)
