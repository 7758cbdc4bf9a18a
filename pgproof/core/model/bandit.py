"""The log-linear bandit: maximize softmax(Xθ)·r over θ."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Self

from flint import fmpq, fmpq_mat

from pgproof.core.model.environment import build_default_labels, build_self_loops
from pgproof.core.model.parametrization import LogLinear
from pgproof.core.model.problem import Family, Problem
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import ScaledVector, Vector, dot, sort_decreasing


class BanditData(Problem):
    """One state with K actions, each with a row of d features and a reward. Pair a is action a."""

    def __init__(
        self,
        X: Sequence[Vector],
        r: Sequence[fmpq],
        labels: tuple[str, ...] | None = None,
        reference: Vector | None = None,
    ) -> None:
        pairs = [(0, a) for a in range(len(r))]
        labels, policies = labels or build_default_labels("a", len(r)), LogLinear(tuple(X), reference)
        super().__init__(
            ("s1",), labels, pairs, build_self_loops(pairs), tuple(r), fmpq(0), (fmpq(1),), policies
        )

    @property
    def family(self) -> Family:
        return "bandit" if self.reference is None else "log-linear"

    @property
    def family_title(self) -> str:
        return "a bandit" if self.reference is None else "a bandit with reference weights"

    @cached_property
    def K(self) -> int:
        return len(self.r)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.actions

    def restrict_to_pairs(self, pairs: Sequence[int]) -> Self:
        """Return the bandit of the actions `pairs`, renumbered from 0."""
        restriction = super().restrict_to_pairs(pairs)
        restriction.actions, restriction.pairs = (
            tuple(self.actions[a] for a in pairs),
            self.pairs[: len(pairs)],
        )
        return restriction

    @cached_property
    def levels(self) -> tuple[tuple[int, ...], ...]:
        """The actions grouped by reward, best first. `levels[0]` holds the optimal actions."""
        ranked = sort_decreasing(range(self.K), self.r)
        return tuple(tuple(group) for _, group in groupby(ranked, self.r.__getitem__))

    @cached_property
    def reward_range(self) -> fmpq:
        """R = max r − min r."""
        return max(self.r) - min(self.r)

    @cached_property
    def normal_equations(self) -> tuple[fmpq_mat, fmpq_mat]:
        """XᵀX and Xᵀr."""
        return self.log_linear.compute_normal_equations(self.r)

    @property
    def diameter_squared(self) -> fmpq:
        return self.log_linear.diameter_squared

    @cached_property
    def _lifted_rows(self) -> LogLinear:
        return LogLinear(tuple((*x, dot(x, x), fmpq(1)) for x in self.X))

    def compute_corner_products(self, i: int, k: int) -> ScaledVector:
        """Return (x_i − x_j)·(x_k − x_j) = (x_j, ‖x_j‖², 1)·(−x_i − x_k, 1, x_i·x_k) for every action j."""
        check_deadline()
        x, y = self.X[i], self.X[k]
        return self._lifted_rows.compute_scaled_logits(
            [*(-s - t for s, t in zip(x, y, strict=True)), fmpq(1), dot(x, y)]
        )

    def compute_min_corner_product(self, i: int, k: int, corners: Iterable[int]) -> fmpq:
        """Return the least (x_i − x_j)·(x_k − x_j) over j in `corners`."""
        products = self.compute_corner_products(i, k)
        return products.get_entry(min(corners, key=products.numerators.__getitem__))

    def compute_differences(self, i: int) -> tuple[Vector, ...]:
        """Return y_a = x_i − x_a for every action a."""
        return tuple(tuple(map(fmpq.__sub__, self.X[i], row)) for row in self.X)

    def as_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "features": [list(map(str, row)) for row in self.X],
            "rewards": list(map(str, self.r)),
        }
        if self.reference:
            data["reference"] = list(map(str, self.reference))
        if self.labels != build_default_labels("a", self.K):
            data["labels"] = list(self.labels)
        return data
