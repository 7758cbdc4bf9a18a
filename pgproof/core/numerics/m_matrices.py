"""Large sparse systems such as I − γP, solved by iteration in floats and verified by their residual in balls.

Let A have no positive entry off its diagonal, and let y > 0 and Ay > 0. Then A⁻¹ ≥ 0 (M5), so a residual with
|b − Ax| ≤ c·Ay gives |A⁻¹b − x| ≤ c·y. Only `_enclose_error` is trusted: the rest chooses x and y.
"""

from collections.abc import Callable
from math import hypot, sumprod
from operator import itemgetter

from flint import arb

from pgproof.core.numerics.balls import Balls, enclose_max, make_error_ball
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.factorization import Rows, Solver

MAX_ITERATIONS = 60
TOLERANCE = 2.0**-44
MIN_WEIGHT = 2.0**-30
"""The least entry of Ay, relative to the largest. It exceeds the error of a solve in floats."""

type Floats = list[float]


def _add_multiple(x: Floats, factor: float, y: Floats) -> Floats:
    return [a + factor * b for a, b in zip(x, y, strict=True)]


def _run_bicgstab(multiply: Callable[[Floats], Floats], right_side: Floats) -> Floats:
    """Return an approximate solution by the BiCGSTAB method, or raise ArithmeticError."""
    x, residual, direction = [0.0] * len(right_side), right_side, right_side
    shadow_residual = [i * 0.618 % 1 + b for i, b in enumerate(right_side)]
    for _ in range(MAX_ITERATIONS):
        check_deadline()
        image, rho = multiply(direction), sumprod(shadow_residual, residual)
        alpha = rho / sumprod(shadow_residual, image)
        x, residual = _add_multiple(x, alpha, direction), _add_multiple(residual, -alpha, image)
        if hypot(*residual) <= TOLERANCE:
            return x
        product = multiply(residual)
        omega = sumprod(product, residual) / sumprod(product, product)
        x, residual = _add_multiple(x, omega, residual), _add_multiple(residual, -omega, product)
        beta = sumprod(shadow_residual, residual) / rho * alpha / omega
        direction = _add_multiple(residual, beta, _add_multiple(direction, -omega, image))
    raise ArithmeticError(f"BiCGSTAB did not converge in {MAX_ITERATIONS} iterations")


def _build_float_solver(matrix: Rows) -> Solver:
    """Return an approximate inverse, for vectors of exact balls of any magnitude."""
    rows = []
    for row in matrix:
        entries = {j: y for j, x in row.items() if abs(y := float(x)) > TOLERANCE / 16}
        # With the two padding entries, `itemgetter` always returns a tuple.
        rows.append(((0.0, 0.0, *entries.values()), itemgetter(0, 0, *entries)))

    def multiply(x: Floats) -> Floats:
        return [sumprod(entries, select(x)) for entries, select in rows]

    def solve(vector: Balls) -> list[arb]:
        scale = enclose_max(map(abs, vector))
        return [(scale * x).mid() for x in _run_bicgstab(multiply, [float(x / scale) for x in vector])]

    return solve


def _enclose_error(matrix: Rows, multiply: Solver, residual: Balls, y: Balls) -> list[arb] | None:
    """Return an enclosure of A⁻¹·residual, or None unless A and the exact vector `y` meet the hypotheses."""
    image = multiply(list(y))
    has_signs = all(x <= 0 for i, row in enumerate(matrix) for j, x in row.items() if i != j)
    if not (has_signs and all(x > 0 for x in (*y, *image))):
        return None
    factor = enclose_max(r.abs_upper() / x.lower() for r, x in zip(residual, image, strict=True))
    return [make_error_ball(factor * x) for x in y]


def solve_m_matrix(matrix: Rows, multiply: Solver, right_side: Balls) -> list[arb] | None:
    """Return A⁻¹b, or None if the iteration fails. `multiply` encloses products with A = `matrix`."""
    residual = list(map(arb, right_side))
    if not all(x.is_finite() for x in residual) or any(
        sum(x > 0 for x in row.values()) > 1 for row in matrix
    ):
        return None
    solve, x, size = _build_float_solver(matrix), [arb(0)] * len(matrix), arb.pos_inf()
    try:
        while (new_size := enclose_max(abs(r.mid()) for r in residual)) > enclose_max(map(arb.rad, residual)):
            if not new_size * 1024 < size:
                return None
            steps, size = solve([r.mid() for r in residual]), new_size
            x = [(entry + step).mid() for entry, step in zip(x, steps, strict=True)]
            residual = [b - y for b, y in zip(right_side, multiply(x), strict=True)]
        min_entry = enclose_max(map(arb.abs_upper, residual)) * MIN_WEIGHT
        y = solve([arb(1) if min_entry.is_zero() else (r.abs_upper() + min_entry).mid() for r in residual])
    except ArithmeticError:
        return None
    errors = _enclose_error(matrix, multiply, residual, y)
    return errors and [entry + error for entry, error in zip(x, errors, strict=True)]
