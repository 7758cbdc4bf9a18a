"""Dual numbers over Taylor models or balls: a value together with one directional derivative."""

from collections.abc import Sequence
from functools import partial

from flint import arb, arb_mat

from pgproof.core.numerics.arithmetic import Arithmetic, Number, SparseMatrix, solve_by_elimination
from pgproof.core.numerics.taylor import TAYLOR, Taylor, get_center_value, multiply_models
lazy from pgproof.core.numerics.ball_matrices import solve_componentwise

MIN_FACTORED_SIZE = 40
"""From this size on, two solves in FLINT cost far less than one elimination in dual numbers."""


class Dual:
    """value + derivative·ε, with ε² = 0."""

    __slots__ = ("derivative", "value")

    def __init__(self, value: Number, derivative: Number) -> None:
        self.value, self.derivative = value, derivative

    def __add__(self, other: Number) -> Dual:
        other = _to_dual(other)
        return Dual(self.value + other.value, self.derivative + other.derivative)

    __radd__ = __add__

    def __neg__(self) -> Dual:
        return Dual(-self.value, -self.derivative)

    def __sub__(self, other: Number) -> Dual:
        return self + -_to_dual(other)

    def __rsub__(self, other: Number) -> Dual:
        return _to_dual(other) + -self

    def __mul__(self, other: Number) -> Dual:
        if type(other) is not Dual:
            return Dual(self.value * other, self.derivative * other)
        return Dual(self.value * other.value, self.value * other.derivative + self.derivative * other.value)

    __rmul__ = __mul__

    def __rtruediv__(self, other: Number) -> Dual:
        inverse = 1 / self.value
        return Dual(inverse * other, -(inverse * inverse) * self.derivative * other)

    def __truediv__(self, other: Number) -> Dual:
        return self * (1 / _to_dual(other))


def _to_dual(x: Number) -> Dual:
    return x if type(x) is Dual else Dual(arb(x), 0)


def _compute_exp(x: Number) -> Dual:
    value = TAYLOR.exp(_to_dual(x).value)
    return Dual(value, value * _to_dual(x).derivative)


def _compute_log(x: Number) -> Dual:
    x = _to_dual(x)
    return Dual(TAYLOR.log(x.value), x.derivative / x.value)


def _multiply_duals(matrix: arb_mat, vector: Sequence[Number]) -> list[Number]:
    duals = list(map(_to_dual, vector))
    values = multiply_models(matrix, [x.value for x in duals])
    return list(map(Dual, values, multiply_models(matrix, [x.derivative for x in duals])))


def _solve_duals(matrix: SparseMatrix, right_side: Sequence[Number]) -> list[Number]:
    """Over balls, x = A⁻¹b has the derivative A⁻¹(b' − A'x)."""
    if len(matrix) < MIN_FACTORED_SIZE:
        return solve_by_elimination(matrix, right_side)
    rows = [{j: _to_dual(x) for j, x in row.items()} for row in matrix]
    sides = list(map(_to_dual, right_side))
    entries = [*sides, *(x for row in rows for x in row.values())]
    if any(Taylor in (type(x.value), type(x.derivative)) for x in entries):
        return solve_by_elimination(matrix, right_side)
    solve = partial(solve_componentwise, [{j: arb(x.value) for j, x in row.items()} for row in rows])
    values = solve([arb(b.value) for b in sides])
    changes = [
        b.derivative - sum(x.derivative * values[j] for j, x in row.items()) for b, row in zip(sides, rows)
    ]
    return list(map(Dual, values, solve(changes)))


DUALS = Arithmetic(
    constant=arb,
    estimate=lambda x: get_center_value(_to_dual(x).value),
    exp=_compute_exp,
    log=_compute_log,
    solve=_solve_duals,
    multiply=_multiply_duals,
)
