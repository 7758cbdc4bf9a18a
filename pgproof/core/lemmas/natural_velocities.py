"""F10 and F22: the velocities of both natural gradients, as matrices that map (1, V) to θ'."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

from flint import fmpq, fmpq_mat

from pgproof.core.lemmas.policies import Deviation, average_copies, find_visited_states, group_copies
from pgproof.core.lemmas.value_sets import ValueSet, build_action_value_map, subtract_rows
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.deadline import check_deadline


def _generate_forests(blocks: Sequence[Sequence[int]], size: int) -> Iterator[list[Deviation]]:
    """Yield each choice of subsets of `blocks`, as `size` differences from the first pair of each subset."""
    if not size:
        yield []
    for index, block in enumerate(blocks if size else ()):
        for count in range(1, min(size, len(block) - 1) + 1):
            for first, *others in combinations(block, count + 1):
                check_deadline()
                for forest in _generate_forests(blocks[index + 1 :], size - count):
                    yield [(first, a) for a in others] + forest


class NaturalVelocities(ABC):
    """At every policy, the velocity of a method is a convex combination of `generate_maps()` times (1, V)."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.features = problem, fmpq_mat([list(row) for row in problem.X])
        self.action_values = build_action_value_map(problem)
        self.reachable_states = find_visited_states(problem, problem.of_state)
        self.differences = [
            (k, block[0]) for block in map(problem.of_state.__getitem__, self.reachable_states) for k in block
        ]
        """Differences of pairs that span all those within the reachable states."""

    @abstractmethod
    def generate_maps(self) -> Iterator[fmpq_mat]: ...

    @abstractmethod
    def is_exact(self) -> bool:
        """Return whether the logits move as Q does, up to a constant in each reachable state."""

    def filter_dominated(self, pairs: list[tuple[int, int]], values: ValueSet) -> list[tuple[int, int]]:
        """Return the (a, b) in `pairs` for which the logit of b less that of a grows at all `values`."""
        rows = subtract_rows(self.features, [(b, a) for a, b in pairs])
        for velocity in self.generate_maps():
            if min(margins := values.minimize_rows(rows * velocity), default=0) <= 0:
                if not (pairs := [pair for pair, margin in zip(pairs, margins, strict=True) if margin > 0]):
                    break
                rows = subtract_rows(self.features, [(b, a) for a, b in pairs])
        return pairs


class LeastSquaresVelocities(NaturalVelocities):
    @cached_property
    def velocity_map(self) -> fmpq_mat:
        """X⁺[r | γP]. If the columns of N span the kernel of G = XᵀX, then X⁺ = (G + NNᵀ)⁻¹Xᵀ."""
        gram = self.features.transpose() * self.features
        kernel, _ = gram.numer_denom()[0].nullspace()
        return (gram + kernel * kernel.transpose()).solve(self.features.transpose() * self.action_values)

    def generate_maps(self) -> Iterator[fmpq_mat]:
        yield self.velocity_map

    def is_exact(self) -> bool:
        residuals = self.features * self.velocity_map - self.action_values
        return not any(subtract_rows(residuals, self.differences).entries())


class FisherVelocities(NaturalVelocities):
    """The maps v_B of the averaged problem. A basis is given by its `rank` differences within states."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(average_copies(problem))
        self.rank = subtract_rows(self.features, self.differences).rank()
        blocks = ([k for k, *_ in group_copies(problem, s)] for s in self.reachable_states)
        self.blocks = [block for block in blocks if len(block) > 1]
        """The first copy of each row, in each reachable state that has different rows."""

    def invert_basis(self, basis: list[Deviation]) -> fmpq_mat | None:
        """Return Z⁺ for the matrix Z of the differences of rows in `basis`, or None if they are dependent."""
        rows = subtract_rows(self.features, basis)
        gram = rows * rows.transpose()
        return rows.transpose() * gram.inv() if gram.det() else None

    def solve_basis(self, basis: list[Deviation]) -> fmpq_mat | None:
        """Return the map v_B, or None if `basis` is dependent."""
        rows, targets = (subtract_rows(matrix, basis) for matrix in (self.features, self.action_values))
        if rows.rank() < len(basis):
            return None
        if rows.nrows() == rows.ncols():
            return rows.solve(targets)
        return rows.transpose() * (rows * rows.transpose()).solve(targets)

    def generate_maps(self) -> Iterator[fmpq_mat]:
        maps = map(self.solve_basis, _generate_forests(self.blocks, self.rank))
        return (velocity for velocity in maps if velocity is not None)

    def is_exact(self) -> bool:
        """The fit is exact if each column of Q's differences lies in the span of those of the features."""
        features, targets = (
            subtract_rows(m, self.differences).tolist() for m in (self.features, self.action_values)
        )
        return fmpq_mat([x + t for x, t in zip(features, targets, strict=True)]).rank() == self.rank

    def list_deviations(self, policy: Sequence[int]) -> list[Deviation]:
        """Return a deviation from `policy`, which has a pair in each of the `blocks`, to each other row."""
        pairs, X = self.problem.pairs, self.problem.X
        chosen = {pairs[k][0]: k for k in policy}
        deviations = ((chosen[pairs[a][0]], a) for block in self.blocks for a in block)
        return [(i, a) for i, a in deviations if X[i] != X[a]]


def create_velocities(problem: Problem, method: str) -> NaturalVelocities:
    return {"npg": LeastSquaresVelocities, "kakade": FisherVelocities}[method](problem)


def build_value_column(problem: Problem, values: Sequence[fmpq]) -> fmpq_mat:
    """Return (1, V) as the column to which a velocity map applies."""
    return fmpq_mat([[1], *([x] for x in values if problem.gamma)])
