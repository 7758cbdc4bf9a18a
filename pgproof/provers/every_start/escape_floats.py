"""Estimates of F15's data (h, ν) for one plateau, in floats."""

from itertools import chain

import highspy
import numpy as np
from numpy.typing import NDArray

from pgproof.core.lemmas.escape import PlateauWitness
from pgproof.core.lemmas.policies import Deviations
from pgproof.provers.float_features import FloatFeatures
from pgproof.solvers.linear_floats import (
    Array,
    add_rows,
    compute_multipliers,
    create_linear_program,
    solve_linear_program,
)
from pgproof.solvers.rounding import to_rational


class _DeviationRows:
    """The vectors y of the deviations as the rows of `Y`, in the slices `worse`, `tied` and `better`."""

    def __init__(self, features: FloatFeatures, deviations: Deviations) -> None:
        _, better, tied, worse, _ = deviations
        self.chosen_pairs: NDArray[np.intp]
        self.chosen_pairs, self._deviating_pairs = (
            np.fromiter(chain(*worse, *tied, *better), np.intp).reshape(-1, 2).T
        )
        self.Y, self._scale = (
            features.X[self.chosen_pairs] - features.X[self._deviating_pairs],
            features.scale,
        )
        self.worse, self.tied = slice(len(worse)), slice(len(worse), len(worse) + len(tied))
        self.better = slice(self.tied.stop, None)

    def to_witness(self, h: Array, weights: Array) -> PlateauWitness:
        support = np.flatnonzero(weights > 0)
        exact_weights = {
            int(self._deviating_pairs[k]): to_rational(weights[k]) / self._scale for k in support
        }
        return PlateauWitness(h=tuple(map(to_rational, h)), weights=exact_weights)


def estimate_by_projection(features: FloatFeatures, deviations: Deviations) -> PlateauWitness | None:
    """Return a short h with slack for rounding, and the best ν for it. This is fast, and usually suffices."""
    rows = _DeviationRows(features, deviations)
    Y, constraints, bounds = rows.Y, -rows.Y, np.ones(len(rows.Y))
    constraints[rows.worse], bounds[rows.tied], bounds[rows.better] = Y[rows.worse], 0, -0.99
    if (q := compute_multipliers(constraints, bounds)) is None or not np.isfinite(q).all():
        return None
    h, bounds[rows.better] = q @ constraints, 1
    if (q := compute_multipliers(Y, bounds - Y @ h / 2)) is None or not np.isfinite(q).all():
        return None
    return rows.to_witness(h, 2 * q)


def estimate_by_quadratic_program(features: FloatFeatures, deviations: Deviations) -> PlateauWitness | None:
    """Solve the convex program ‖h + Σνy‖² < 4βΛ.

    It is homogeneous, so put Λ = 1 − β and minimise ‖v‖² + 4β² − 4β, with v = h + Σνy. The variables are
    v, β, h, the offsets h·x_i − lo and h·x_i − hi of each state, and ν. With one state, the offsets coincide.
    """
    rows, state_count = _DeviationRows(features, deviations), len(deviations.policy)
    (row_count, d), states = rows.Y.shape, np.unique(rows.chosen_pairs, return_inverse=True)[1]
    v, beta, h, weights = slice(d), d, slice(d + 1, 2 * d + 1), slice(2 * d + 1 + 2 * state_count, None)
    size = weights.start + row_count
    lower, cost = np.full(size, -np.inf), np.zeros(size)
    lower[weights], cost[beta] = 0, -4
    highs = create_linear_program(lower, cost)
    highs.setOptionValue("qp_iteration_limit", 20 * size)

    equations = np.zeros((d + 1, size))
    equations[:d, v], equations[:d, h], equations[:d, weights] = -np.eye(d), np.eye(d), rows.Y.T
    equations[d, beta] = equations[d, weights][rows.worse] = equations[d, weights][rows.better] = 1
    totals = np.eye(d + 1)[d]
    add_rows(highs, equations, totals, totals)

    def build_margins(first_offset: int) -> Array:
        """Return the coefficients of h·y less the offset of its state."""
        margins = np.zeros((row_count, weights.start))
        margins[:, h], margins[np.arange(row_count), first_offset + states] = rows.Y, -1
        return margins

    low, high = build_margins(h.stop), build_margins(h.stop + state_count * (state_count > 1))
    unit = np.eye(weights.start)[beta]
    blocks = [low[rows.worse] - unit, unit - high[rows.better], -low[rows.tied]]
    inequalities = np.vstack(blocks + [high[rows.tied]] * (state_count > 1))
    add_rows(highs, inequalities, np.zeros(len(inequalities)))

    starts, diagonal = np.minimum(np.arange(size + 1, dtype=np.int32), d + 1), np.append(np.full(d, 2.0), 8)
    highs.passHessian(size, d + 1, int(highspy.HessianFormat.kTriangular), starts, starts[: d + 1], diagonal)
    if not solve_linear_program(highs) or highs.getObjectiveValue() >= 0:
        return None
    solution = np.array(highs.getSolution().col_value)
    return rows.to_witness(solution[h], solution[weights])
