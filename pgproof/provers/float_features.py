"""The feature rows in floats, for unverified estimates."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from pgproof.core.model.problem import Problem


class FloatFeatures:
    """`X` holds the rows less the first row, divided by `scale` so that they lie in [−1, 1]."""

    def __init__(self, problem: Problem) -> None:
        entries = [x - origin for row in problem.X for x, origin in zip(row, problem.X[0])]
        self.scale = max(map(abs, entries)) or 1
        self.X = np.array([float(x / self.scale) for x in entries]).reshape(-1, problem.d)
        self._squared_norms = (self.X * self.X).sum(axis=1)

    def subtract_rows(self, pairs: Iterable[tuple[int, int]]) -> NDArray[np.float64]:
        """Return the row X[a] − X[b] for each (a, b) in `pairs`."""
        first, second = np.fromiter(chain.from_iterable(pairs), np.intp).reshape(-1, 2).T
        differences: NDArray[np.float64] = self.X[first] - self.X[second]
        return differences

    def classify_angles(self, i: int, k: int, actions: Sequence[int]) -> tuple[list[int], list[int]]:
        """Return the j with (x_i − x_j)·(x_k − x_j) < 0, and those whose sign is below the rounding error."""
        x, y, indices = self.X[i], self.X[k], np.array(actions)
        products = (x @ y - self.X @ (x + y) + self._squared_norms)[indices]
        error = 1e-14 * (len(x) + 4) ** 2
        return indices[products < -error].tolist(), indices[abs(products) <= error].tolist()
