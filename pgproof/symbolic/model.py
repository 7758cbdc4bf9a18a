"""A log-linear policy on a problem with SymPy entries, and its derivatives in closed form."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import sympy
from sympy import Add, ImmutableMatrix
from sympy.polys.matrices import DomainMatrix

from pgproof.symbolic.steps import Expr

type Pair = tuple[int, int]


@dataclass(frozen=True, repr=False, eq=False)
class SymbolicModel:
    """π(a|s) ∝ reference(s,a)·exp(x(s,a)·θ), with J = Σ_s d(s) Σ_a π(r − λ log(π/reference)).

    Each quantity is an explicit function of `theta`, built on first access. A table over pairs is an S × A
    matrix with 0 at unavailable actions, or a column for a bandit. `prove_identity` certifies equations
    between them.
    """

    theta: Expr
    """The parameters, as a column."""
    _features: Mapping[Pair, Sequence[Expr]]
    _rewards: Mapping[Pair, Expr]
    _reference: Mapping[Pair, Expr]
    _transitions: Mapping[Pair, Sequence[Expr]]
    _initial: Sequence[Expr]
    _discount: Expr
    _regularize: Expr
    _action_count: int
    _is_bandit: bool

    @cached_property
    def policy(self) -> Expr:
        """The table of π."""
        return self._build_table(self._probabilities)

    @cached_property
    def state_distribution(self) -> Expr:
        """The discounted state distribution d = (1−γ)(I − γP_πᵀ)⁻¹μ, as a column."""
        return ImmutableMatrix(
            [(1 - self._discount) * x for x in self._solve_resolvent(self._initial, transpose=True)]
        )

    @cached_property
    def values(self) -> Expr:
        """The regularized values V, as a column."""
        return ImmutableMatrix(self._solve_resolvent(self._mean_rewards))

    @cached_property
    def advantages(self) -> Expr:
        """The table of A = r − λ log(π/reference) + γPV − V."""
        return self._build_table(self._advantages)

    @cached_property
    def objective(self) -> Expr:
        """J, which is (1−γ)μ·V."""
        return _compute_dot(self.state_distribution, self._mean_rewards)

    @cached_property
    def gradient(self) -> Expr:
        """∇J = Σ dπAψ as a column, where ψ = ∇log π."""
        return ImmutableMatrix([_compute_dot(self.state_distribution, x) for x in self._state_gradients])

    @cached_property
    def hessian(self) -> Expr:
        """∇²J = Σ dπ((A − λ)ψψᵀ + ψ∇Qᵀ + ∇Qψᵀ), where ∇Q = γP∇V and ∇V = (I − γP_π)⁻¹ Σ_a πAψ."""
        psi, A = self._scores, self._advantages
        dQ = [self._discount_successors(self._solve_resolvent(x)) for x in self._state_gradients]
        return self._average_symmetric(
            lambda k, i, j: (
                (A[k] - self._regularize) * psi[i][k] * psi[j][k]
                + psi[i][k] * dQ[j][k]
                + dQ[i][k] * psi[j][k]
            )
        )

    @cached_property
    def fisher(self) -> Expr:
        """The Fisher matrix Σ dπψψᵀ."""
        return self._average_symmetric(lambda k, i, j: self._scores[i][k] * self._scores[j][k])

    def __repr__(self) -> str:
        return f"<SymbolicModel: {len(self._initial)} × {self._action_count} pairs, θ = {tuple(self.theta)}>"

    @cached_property
    def _logits(self) -> dict[Pair, Expr]:
        return {k: _compute_dot(row, self.theta) for k, row in self._features.items()}

    @cached_property
    def _normalizers(self) -> list[Expr]:
        return self._sum_by_state({k: self._reference[k] * sympy.exp(z) for k, z in self._logits.items()})

    @cached_property
    def _probabilities(self) -> dict[Pair, Expr]:
        weights = {k: self._reference[k] * sympy.exp(z) for k, z in self._logits.items()}
        normalizers = {k: self._normalizers[k[0]] for k in weights}
        return {k: sympy.S.One if x == normalizers[k] else x / normalizers[k] for k, x in weights.items()}

    @cached_property
    def _regularized_rewards(self) -> dict[Pair, Expr]:
        logarithms = [sympy.log(x) for x in self._normalizers]
        return {
            k: r - self._regularize * (self._logits[k] - logarithms[k[0]]) for k, r in self._rewards.items()
        }

    @cached_property
    def _mean_rewards(self) -> list[Expr]:
        return self._average_by_policy(self._regularized_rewards)

    @cached_property
    def _advantages(self) -> dict[Pair, Expr]:
        successors = self._discount_successors(self.values)
        return {k: r + successors[k] - self.values[k[0]] for k, r in self._regularized_rewards.items()}

    @cached_property
    def _scores(self) -> list[dict[Pair, Expr]]:
        """∂log π/∂θ_i = x_i − Σ_a πx_i, for each i."""
        columns = [{k: row[i] for k, row in self._features.items()} for i in range(len(self.theta))]
        means = map(self._average_by_policy, columns)
        return [{k: x - mean[k[0]] for k, x in column.items()} for column, mean in zip(columns, means)]

    @cached_property
    def _state_gradients(self) -> list[list[Expr]]:
        """Σ_a πAψ_i over states, for each i."""
        return [
            self._average_by_policy({k: self._advantages[k] * x for k, x in psi.items()})
            for psi in self._scores
        ]

    @cached_property
    def _resolvent(self) -> tuple[Expr, Expr]:
        """The adjugate and the determinant of I − γP_π, expanded in placeholders for its non-zero entries."""
        S = len(self._initial)
        columns = [
            self._average_by_policy({k: row[t] for k, row in self._transitions.items()}) for t in range(S)
        ]
        system = sympy.Matrix(S, S, lambda s, t: int(s == t) - self._discount * columns[t][s])
        pattern = system.applyfunc(lambda x: x if x.is_Rational else sympy.Dummy())
        entries = {x: entry for x, entry in zip(pattern, system) if x.is_Symbol}
        matrix = DomainMatrix.from_Matrix(pattern)
        adjugate, determinant = matrix.adj_det()
        return adjugate.to_Matrix().xreplace(entries), matrix.domain.to_sympy(determinant).xreplace(entries)

    def _solve_resolvent(self, right: Sequence[Expr], transpose: bool = False) -> list[Expr]:
        """Return (I − γP_π)⁻¹·right, or the same with the transposed matrix."""
        if self._discount == 0:
            return list(right)
        adjugate, determinant = self._resolvent
        return [
            _compute_dot(row, right) / determinant for row in (adjugate.T if transpose else adjugate).tolist()
        ]

    def _discount_successors(self, values: Sequence[Expr]) -> dict[Pair, Expr]:
        """Return γP·values."""
        return {k: self._discount * _compute_dot(row, values) for k, row in self._transitions.items()}

    def _sum_by_state(self, table: Mapping[Pair, Expr]) -> list[Expr]:
        return [Add(*(x for (t, _), x in table.items() if t == s)) for s in range(len(self._initial))]

    def _average_by_policy(self, table: Mapping[Pair, Expr]) -> list[Expr]:
        """Return Σ_a π·table for each state."""
        return self._sum_by_state({k: p * table[k] for k, p in self._probabilities.items()})

    def _average_symmetric(self, get_entry: Callable[[Pair, int, int], Expr]) -> Expr:
        """Return the symmetric matrix Σ_k dπ·get_entry(k, i, j)."""
        size, upper = len(self.theta), {}
        for i, j in combinations_with_replacement(range(size), 2):
            means = self._average_by_policy({k: get_entry(k, i, j) for k in self._rewards})
            upper[i, j] = _compute_dot(self.state_distribution, means)
        return ImmutableMatrix(size, size, lambda i, j: upper[min(i, j), max(i, j)])

    def _build_table(self, entries: Mapping[Pair, Expr]) -> Expr:
        table = ImmutableMatrix(len(self._initial), self._action_count, lambda s, a: entries.get((s, a), 0))
        return table.T if self._is_bandit else table


def _compute_dot(u: Iterable[Expr], v: Iterable[Expr]) -> Expr:
    return Add(*(x * y for x, y in zip(u, v, strict=True)))
