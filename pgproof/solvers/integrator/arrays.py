"""Arrays of floats or of FLINT's floats, with one row for each pair or state and one column for each node."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq

from pgproof.solvers.integrator.linearized import Array


def to_array(matrix: arb_mat) -> Array:
    """Return the midpoints of `matrix` as an array of objects."""
    shape = matrix.nrows(), matrix.ncols()
    return np.fromiter(matrix.mid().entries(), object, shape[0] * shape[1]).reshape(shape)


def to_matrix(array: Array) -> arb_mat:
    return arb_mat(array.shape[0], array.shape[1], array.ravel().tolist())


def to_column(numbers: Iterable[fmpq | arb], dtype: Any) -> Array:
    """Return `numbers` as a column of floats or, for the dtype `object`, of balls."""
    return np.fromiter(map(arb, numbers), object).astype(dtype)[:, None]


class StateBlocks:
    """Operations over the pairs of each state."""

    def __init__(self, states: Array) -> None:
        self.states = states
        """The state of each pair, in increasing order."""
        self.starts = np.flatnonzero(np.diff(states, prepend=-1))

    def sum_by_state(self, x: Array) -> Array:
        return np.add.reduceat(x, self.starts) if len(self.starts) > 1 else x.sum(axis=0, keepdims=True)

    def subtract_mean(self, policy: Array, x: Array) -> Array:
        centered: Array = x - self.sum_by_state(policy * x)[self.states]
        return centered

    def compute_softmax(self, logits: Array) -> tuple[Array, Array]:
        """Return π and, for each pair, the most probable pair of its state at the middle node."""
        estimates = logits[:, logits.shape[1] // 2].astype(float)
        argmax = np.lexsort((-estimates, self.states))[self.starts][self.states]
        odds = np.exp(logits - logits[argmax])
        return odds * (1 / self.sum_by_state(odds))[self.states], argmax
