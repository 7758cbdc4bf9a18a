"""The search for F18's convex quadratic, by adding one square at a time to an exact linear program."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from pgproof.core.model.bandit import BanditData
from pgproof.core.numerics.rationals import Vector, dot
from pgproof.core.rules.plateaus.quadratic import QuadraticWitness, list_facets
from pgproof.solvers.linear import FeasibilityResult, solve_inequalities
from pgproof.solvers.rounding import round_to_decimal_grid, to_primitive_vector

MAX_SQUARES = 25


def _solve_separator(
    bandit: BanditData, reward: fmpq, actions: Sequence[int], squares: Sequence[Vector]
) -> FeasibilityResult:
    """Solve for w, an offset and weights ≥ 0 of the `squares` that separate `reward` on `actions`."""
    linear_count, rows = bandit.d + 1, []
    for a in actions:
        x, sign = bandit.X[a], 1 if bandit.r[a] >= reward else -1
        rows.append([sign * entry for entry in (*x, fmpq(1), *(dot(v, x) ** 2 for v in squares))])
    rows += [
        [fmpq(j == linear_count + n) for j in range(linear_count + len(squares))] for n in range(len(squares))
    ]
    return solve_inequalities(rows, [1] * len(actions) + [0] * len(squares))


def find_quadratic_witness(bandit: BanditData, reward: fmpq) -> QuadraticWitness | None:
    """Return the data of F18 for `reward`, or None if none are found."""
    facets, d = list_facets(bandit), bandit.d
    if any(bandit.r[a] == reward < max(bandit.r) for facet in facets for a in facet):
        return None
    separators = [
        point[:d] for facet in facets if (point := _solve_separator(bandit, reward, facet, ()).point)
    ]
    if len(separators) < len(facets):
        return None
    rows, squares = np.array(bandit.compute_differences(0), float), list[Vector]()
    signs = np.where([r >= reward for r in bandit.r], 1, -1)
    for _ in range(MAX_SQUARES):
        point, weights = _solve_separator(bandit, reward, range(bandit.K), squares)
        if point:
            point = to_primitive_vector(point)
            terms = [(weight, v) for weight, v in zip(point[d + 1 :], squares) if weight]
            return QuadraticWitness(w=point[:d], squares=terms, facets=separators)
        # The Farkas weights rule out every square along which this matrix is not positive.
        masses = signs * [float(weights.get(a, 0)) for a in range(bandit.K)]
        eigenvalues, eigenvectors = np.linalg.eigh((rows.T * masses) @ rows)
        if eigenvalues[-1] <= 1e-9 * abs(eigenvalues).max():
            break
        squares.append(round_to_decimal_grid(eigenvectors[:, -1], 4))
    return None
