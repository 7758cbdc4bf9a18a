"""F26: lower bounds on affine functions of V, over all policies on given supports."""

from itertools import product
from math import prod

from flint import fmpq, fmpq_mat

from pgproof.core.lemmas.policies import Supports, compute_extreme_values, evaluate_policy, get_outcome
from pgproof.core.model.problem import Problem

MAX_VERTICES = 1024


def build_action_value_map(problem: Problem) -> fmpq_mat:
    """Return the matrix [r | γP], which maps (1, V) to Q. For γ = 0 it has the first column only."""
    matrix = fmpq_mat(len(problem.r), 1 + problem.S if problem.gamma else 1)
    for k in range(len(problem.r)):
        matrix[k, 0], successors = get_outcome(problem, k)
        for state, probability in successors:
            matrix[k, 1 + state] = problem.gamma * probability
    return matrix


class ValueSet:
    """A polytope that holds (1, V) for every policy on `supports`.

    It is the convex hull of the deterministic policies if there are at most MAX_VERTICES, up to equivalent
    pairs, and otherwise the box between the least and the greatest V.
    """

    def __init__(self, problem: Problem, supports: Supports) -> None:
        self._vertices, self._radius = fmpq_mat([[1]]), None
        if not problem.gamma:
            return
        choices = [list({get_outcome(problem, k): k for k in support}.values()) for support in supports]
        if prod(map(len, choices)) <= MAX_VERTICES:
            points = [[fmpq(1), *evaluate_policy(problem, policy)] for policy in product(*choices)]
        else:
            lower, upper = (compute_extreme_values(problem, choices, select) for select in (min, max))
            points = [[fmpq(1), *((x + y) / 2 for x, y in zip(lower, upper, strict=True))]]
            self._radius = fmpq_mat([[fmpq(0)], *([(y - x) / 2] for x, y in zip(lower, upper, strict=True))])
        self._vertices = fmpq_mat(points).transpose()

    def minimize_rows(self, functions: fmpq_mat) -> list[fmpq]:
        """Return the minimum over the polytope of each row of `functions`, applied to (1, V)."""
        minima = list(map(min, (functions * self._vertices).tolist()))
        if self._radius is None:
            return minima
        magnitudes = fmpq_mat(functions.nrows(), functions.ncols(), list(map(abs, functions.entries())))
        return [x - y for x, y in zip(minima, (magnitudes * self._radius).entries(), strict=True)]


def subtract_rows(matrix: fmpq_mat, pairs: list[tuple[int, int]]) -> fmpq_mat:
    """Return the matrix with the row matrix[a] − matrix[b] for each (a, b) in `pairs`."""
    columns = range(matrix.ncols())
    return fmpq_mat(
        len(pairs), len(columns), [matrix[a, j] - matrix[b, j] for a, b in pairs for j in columns]
    )
