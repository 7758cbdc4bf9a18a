"""Newton's linear equations, by iteration and by factorization."""

import numpy as np
import pytest

from pgproof.solvers.integrator.linearized import LinearizedSystem


@pytest.mark.parametrize(
    ("d", "jacobian_scale", "is_iterative"),
    [(2, 1, False), (14, 0.02, True), (14, 50, False), (60, 0.16, False)],
)
def test_the_solution_meets_each_equation(d, jacobian_scale, is_iterative):
    rng, n = np.random.default_rng(0), 16
    slopes, values = 8 * np.eye(n) + rng.normal(size=(n, n)), rng.normal(size=(n, n))
    jacobian, residual = jacobian_scale * rng.normal(size=(d, d, n)), rng.normal(size=(d, n))
    solver = LinearizedSystem(slopes, values, jacobian)
    x = solver.solve(residual)
    assert solver.is_iterative == is_iterative
    for k in range(n):
        assert x @ slopes[k] - jacobian[:, :, k] @ x @ values[k] == pytest.approx(residual[:, k])


def test_a_large_system_raises_if_iteration_does_not_converge():
    rng, d, n = np.random.default_rng(0), 60, 16
    solver = LinearizedSystem(np.eye(n), rng.normal(size=(n, n)), 50 * rng.normal(size=(d, d, n)))
    with pytest.raises(np.linalg.LinAlgError):
        solver.solve(rng.normal(size=(d, n)))
