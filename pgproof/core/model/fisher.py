"""Lemma F60: the Fisher natural gradient F⁺g of a log-linear policy, in any arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import inf, isfinite

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from pgproof.core.model.evaluation import PolicyEvaluation
from pgproof.core.model.problem import Problem
from pgproof.core.model.reachability import find_reachable_states
from pgproof.core.numerics.arithmetic import Arithmetic, Number, SparseMatrix, solve_by_elimination
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.linear_maps import LinearMap, reduce_columns, solve_least_squares

MAX_LOG_RATIO = 4
"""Weights whose logarithms differ by less count as equal in the choice of a basis and of scales."""


@dataclass(frozen=True)
class _Basis:
    """A basis of the differences y_k = x_k − x_argmax, over the other pairs k of the reachable states."""

    argmax_pairs: list[int]
    bits: int
    pairs: list[int]
    coordinates: list[dict[int, Number]]
    """Entry j maps each pair k to the coordinate c_jk of y_k on the j-th vector, if that is not 0."""
    combine_coordinates: LinearMap
    """t ↦ Σ_k t_k c_k, for a vector t over all pairs."""
    to_features: LinearMap
    """The map from (y_j·v)_j to the vector v in the span."""


class FisherSolver:
    """Solves Fv = g in a basis of maximum weight, with each equation divided by its largest weight.

    The weights d(s)π(a|s) can span thousands of orders of magnitude, but that system has bounded entries.
    Every basis and every scale give the same v.
    """

    def __init__(self, problem: Problem, arithmetic: Arithmetic) -> None:
        self.X, self.mdp, self.arithmetic = problem.X, problem, arithmetic
        self._states = [s for s, _ in self.mdp.pairs]
        self._reachable_states = find_reachable_states(self.mdp)
        self._basis: _Basis | None = None

    def solve(self, point: PolicyEvaluation) -> list[Number] | None:
        """Return F⁺g, or None if F = 0."""
        states, argmax_pairs = self._states, point.argmax_pairs
        log_odds = [z - point.logits[argmax_pairs[s]] for z, s in zip(point.logits, states)]
        argmax_weights = [point.policy[k] * d for k, d in zip(argmax_pairs, point.state_frequencies)]
        offsets = list(map(self._estimate_log, argmax_weights))
        log_weights = [float(self.arithmetic.estimate(z)) + offsets[s] for z, s in zip(log_odds, states)]
        if (basis := self._select_basis(argmax_pairs, log_weights)) is None:
            return None

        @cache
        def divide_argmax_weights(s: int, t: int) -> Number:
            return 1 if s == t else argmax_weights[s] / argmax_weights[t]

        @cache
        def divide_weights(k: int, scale: int) -> Number:
            odds_ratio = 1 if k == scale else self.arithmetic.exp(log_odds[k] - log_odds[scale])
            return odds_ratio * divide_argmax_weights(states[k], states[scale])

        means = [
            self._sum_by_state({k: point.policy[k] * c for k, c in row.items()}) for row in basis.coordinates
        ]
        matrix, right_side, scale = [], [], basis.pairs[0]
        for pair, row in zip(basis.pairs, basis.coordinates):
            check_deadline()
            if not abs(log_weights[scale] - log_weights[pair]) < MAX_LOG_RATIO:
                scale = pair
            terms = {k: divide_weights(k, scale) * c for k, c in row.items()}
            totals = self._sum_by_state(terms)
            moments = basis.combine_coordinates([terms.get(k, 0) for k in range(len(states))])
            corrections = (sum(x * mean[s] for s, x in totals.items() if s in mean) for mean in means)
            matrix.append({i: x - y for i, (x, y) in enumerate(zip(moments, corrections))})
            right_side.append(sum(x * point.advantages[k] for k, x in terms.items()))
        return basis.to_features(solve_by_elimination(*self._apply_preconditioner(matrix, right_side)))

    def _apply_preconditioner(
        self, matrix: SparseMatrix, right_side: list[Number]
    ) -> tuple[SparseMatrix, list[Number]]:
        """Multiply the system by an approximate inverse, so that elimination widens enclosures little."""
        if not (multiply := self.arithmetic.multiply):
            return matrix, right_side
        estimates = arb_mat([list(map(self.arithmetic.estimate, row.values())) for row in matrix])
        inverse = estimates.inv(nonstop=True).mid()
        columns = [multiply(inverse, [row[i] for row in matrix]) for i in range(len(matrix))]
        return [dict(enumerate(row)) for row in zip(*columns)], multiply(inverse, right_side)

    def _sum_by_state(self, terms: dict[int, Number]) -> dict[int, Number]:
        totals: dict[int, Number] = {}
        for k, x in terms.items():
            totals[self._states[k]] = totals.get(self._states[k], 0) + x
        return totals

    def _estimate_log(self, x: Number) -> float:
        logarithm = float(arb(self.arithmetic.estimate(x)).log())
        return logarithm if isfinite(logarithm) else -inf

    def _select_basis(self, argmax_pairs: list[int], log_weights: Sequence[float]) -> _Basis | None:
        """Keep the last basis unless some y_k has a coordinate on a vector of a much smaller weight."""
        basis = self._basis
        if (
            basis is None
            or (basis.argmax_pairs, basis.bits) != (argmax_pairs, ctx.prec)
            or any(
                max(map(log_weights.__getitem__, row)) > log_weights[pair] + MAX_LOG_RATIO
                for pair, row in zip(basis.pairs, basis.coordinates)
            )
        ):
            self._basis = self._build_basis(argmax_pairs, log_weights)
        return self._basis

    def _build_basis(self, argmax_pairs: list[int], log_weights: Sequence[float]) -> _Basis | None:
        """Choose the basis greedily, in the order of decreasing weight."""
        pairs = [k for s in self._reachable_states for k in self.mdp.of_state[s]]
        pairs.sort(key=log_weights.__getitem__, reverse=True)
        differences = [
            list(map(fmpq.__sub__, self.X[k], self.X[argmax_pairs[self._states[k]]])) for k in pairs
        ]
        pivots, rows = reduce_columns(fmpq_mat(differences).transpose())
        if not pivots:
            return None
        coordinates = [{k: c for k, c in zip(pairs, row) if c} for row in rows]
        dense_rows = [[row.get(k, fmpq(0)) for k in range(len(self.X))] for row in coordinates]
        identity = fmpq_mat([[int(i == j) for j in pivots] for i in pivots])
        pseudoinverse = solve_least_squares(fmpq_mat([differences[j] for j in pivots]), identity)
        return _Basis(
            argmax_pairs,
            ctx.prec,
            [pairs[j] for j in pivots],
            [{k: self.arithmetic.constant(c) for k, c in row.items()} for row in coordinates],
            LinearMap(dense_rows, self.arithmetic),
            LinearMap(pseudoinverse.tolist(), self.arithmetic),
        )
