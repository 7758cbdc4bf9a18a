"""F30: the velocity of a run as a rational function of odds, which extends to odds of 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from flint import fmpq, fmpq_mat

from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.witness import validate_length
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.log_linear_field import compute_least_squares_rows
from pgproof.core.model.problem import Problem
from pgproof.core.model.reachability import find_reachable_states
from pgproof.core.numerics.arithmetic import Arithmetic, Number, solve_by_elimination
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.linear_maps import LinearMap, reduce_columns, solve_least_squares

type Monomial = tuple[int, int]
"""(k, j) is the odds of pair k divided by the odds of pair j. The odds of an anchor are 1."""


@dataclass(frozen=True)
class MonomialPoint:
    """The policy that some values of the monomials give, with its values."""

    monomials: Mapping[Monomial, Number]
    arithmetic: Arithmetic
    policy: list[Number]
    state_values: list[Number]
    state_weights: list[Number]
    """m = d(s)·π(anchor|s), over states."""
    anchor_advantages: list[Number]
    """τ = Q(s, anchor) − Q(s,a), over pairs."""


class MonomialField:
    """The field of `method`, relative to one anchor pair in each state.

    `kakade` needs the deviations `basis`, whose rows are a basis of the span of all deviations' rows.
    """

    def __init__(
        self, problem: Problem, method: str, anchors: Sequence[int], basis: Sequence[int] = ()
    ) -> None:
        self.problem, self.method, self.basis = problem, method, basis
        self.anchors = validate_length(anchors, problem.S, "anchors")
        misplaced = [k for k, block in zip(anchors, problem.of_state, strict=True) if k not in block]
        require("face.anchors", misplaced, "==", [], "each anchor is a pair of its own state")
        self.state_of = [s for s, _ in problem.pairs]
        self.anchor_of = [anchors[s] for s in self.state_of]
        states = range(problem.S) if method == "npg" else find_reachable_states(problem)
        self.deviations = [k for s in states for k in problem.of_state[s] if k != anchors[s]]
        """The pairs other than anchors whose odds affect the run."""
        self.rows = [tuple(map(fmpq.__sub__, problem.X[a], x)) for a, x in zip(self.anchor_of, problem.X)]
        """y, over pairs."""
        self.monomials = [(k, self.anchor_of[k]) for k in self.deviations]
        self._coordinates = self._verify_basis() if method == "kakade" else []
        self.monomials += [(k, j) for j, row in zip(basis, self._coordinates) for k in row]

    def _verify_basis(self) -> list[dict[int, fmpq]]:
        """Return, for each j in the basis, the nonzero C_kj over the deviations k."""
        pairs = [*self.basis, *self.deviations]
        rows = fmpq_mat(len(pairs), self.problem.d, [x for k in pairs for x in self.rows[k]])
        pivots, coordinates = reduce_columns(rows.transpose())
        is_basis = pivots == list(range(len(self.basis))) and set(self.basis) <= set(self.deviations)
        require(
            "drift.basis", is_basis, "==", True, "the deviations of `basis` are a basis of all deviations"
        )
        return [
            {k: c for k, c in zip(pairs, row, strict=True) if c} for row in coordinates[: len(self.basis)]
        ]

    def evaluate_policy(self, monomials: Mapping[Monomial, Number], arithmetic: Arithmetic) -> MonomialPoint:
        """A state whose odds do not affect the run plays its anchor."""
        check_deadline()
        problem, evaluator = self.problem, Evaluator(self.problem, arithmetic)
        odds = [
            arithmetic.constant(fmpq(1)) if k == a else monomials.get((k, a), 0)
            for k, a in enumerate(self.anchor_of)
        ]
        scales = [1 / sum(odds[k] for k in block) for block in problem.of_state]
        policy = [scales[s] * x for s, x in zip(self.state_of, odds, strict=True)]
        advantages = [arithmetic.constant(problem.r[a] - r) for a, r in zip(self.anchor_of, problem.r)]
        values, frequencies = [], evaluator.source
        if problem.gamma:
            values, frequencies = (
                evaluator.compute_values(policy),
                evaluator.compute_state_frequencies(policy),
            )
            next_values = evaluator.compute_next_values(values)
            for k in self.deviations:
                advantages[k] = next_values[self.anchor_of[k]] - next_values[k] + advantages[k]
        weights = [scale * d for scale, d in zip(scales, frequencies, strict=True)]
        return MonomialPoint(monomials, arithmetic, policy, values, weights, advantages)

    def _center_by_state(self, point: MonomialPoint, h: Mapping[int, Number]) -> dict[int, Number]:
        """Return h̃ over the deviations. A missing entry of `h` is 0."""
        means: list[Number] = [0] * self.problem.S
        for k, x in h.items():
            means[self.state_of[k]] += point.policy[k] * x
        return {k: h.get(k, 0) - means[self.state_of[k]] for k in self.deviations}

    def _center_advantages(self, point: MonomialPoint) -> dict[int, Number]:
        return self._center_by_state(point, {k: point.anchor_advantages[k] for k in self.deviations})

    def compute_gradient_coefficients(self, point: MonomialPoint) -> dict[int, Number]:
        """Return m·τ̃ for each deviation. Times its odds, that is the coefficient of its row in g."""
        return {
            k: point.state_weights[self.state_of[k]] * x for k, x in self._center_advantages(point).items()
        }

    def _solve_fisher_system(self, point: MonomialPoint) -> list[Number]:
        """Return y_j·f over the basis."""
        coordinates = [{k: point.arithmetic.constant(c) for k, c in row.items()} for row in self._coordinates]
        columns, advantages = (
            [self._center_by_state(point, row) for row in coordinates],
            self._center_advantages(point),
        )
        matrix, right_side, weights = [], [], point.state_weights
        for j, row in zip(self.basis, coordinates, strict=True):
            check_deadline()
            t = self.state_of[j]
            ratios = [1 if s == t else weight / weights[t] for s, weight in enumerate(weights)]
            terms = {k: point.monomials[k, j] * ratios[self.state_of[k]] * c for k, c in row.items()}
            matrix.append(
                {i: sum(x * column[k] for k, x in terms.items()) for i, column in enumerate(columns)}
            )
            right_side.append(sum(x * advantages[k] for k, x in terms.items()))
        return solve_by_elimination(matrix, right_side)

    @cached_property
    def _output_rows(self) -> list[list[fmpq]]:
        """The matrix whose product with the vector of `compute_velocity` is f."""
        if self.method == "npg":
            return compute_least_squares_rows(self.problem)
        if self.method == "pg":
            return [[self.rows[k][i] for k in self.deviations] for i in range(self.problem.d)]
        size = len(self.basis)
        identity = fmpq_mat(size, size, [int(i == j) for i in range(size) for j in range(size)])
        rows = fmpq_mat(size, self.problem.d, [x for j in self.basis for x in self.rows[j]])
        return solve_least_squares(rows, identity).tolist()

    def compute_velocity(self, point: MonomialPoint) -> list[Number]:
        if self.method == "npg":
            vector = [1, *point.state_values]
        elif self.method == "pg":
            coefficients = self.compute_gradient_coefficients(point).items()
            vector = [point.monomials[k, self.anchor_of[k]] * x for k, x in coefficients]
        else:
            vector = self._solve_fisher_system(point)
        return LinearMap(self._output_rows, point.arithmetic)(vector)
