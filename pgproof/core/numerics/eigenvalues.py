"""Upper bounds on eigenvalues and on spectral norms."""

from collections.abc import Sequence
from operator import mul, truediv

from flint import acb_mat, arb, arb_mat, ctx

from pgproof.core.numerics.balls import bound_norm, enclose_max

POWER_ITERATIONS = 5


def _is_positive_definite(rows: list[list[arb]]) -> bool:
    """Return whether every pivot of a symmetric matrix is certainly positive. Overwrites `rows`."""
    for k, pivot_row in enumerate(rows):
        if not pivot_row[k] > 0:
            return False
        for i in range(k + 1, len(rows)):
            factor = pivot_row[i] / pivot_row[k]
            rows[i][i:] = [x - factor * y for x, y in zip(rows[i][i:], pivot_row[i:])]
    return True


def bound_largest_eigenvalue(matrix: arb_mat, guess: arb | None = None) -> arb:
    """Return an upper bound on the eigenvalues of every symmetric matrix in a matrix of balls.

    An estimate g holds if gI minus the midpoints is positive definite. The radii add at most their norm.
    `guess` is tried before an eigenvalue is computed.
    """
    norm = bound_norm(matrix.entries())
    if not (norm.is_finite() and norm > 0):
        return norm
    center = ((matrix + matrix.transpose()) / 2).mid()

    def is_upper_bound(g: arb) -> bool:
        rows = enumerate(center.tolist())
        return _is_positive_definite([[g * int(i == j) - x for j, x in enumerate(row)] for i, row in rows])

    if (estimate := guess) is None or not is_upper_bound(estimate):
        estimate = enclose_max(x.real.mid() for x in acb_mat(center).eig(algorithm="approx"))
        estimate = (estimate + norm * arb((1, 8 - ctx.prec // 2))).upper()
        if not is_upper_bound(estimate):
            return norm
    return estimate + bound_norm((matrix - center).entries())


def bound_scaled_norm(left: Sequence[arb], matrix: arb_mat, right: Sequence[arb]) -> arb:
    """Return an upper bound on the spectral norm of M = diag(left)·matrix·diag(right). No entry is negative.

    For any x > 0, ‖M‖² ≤ max_i (MᵀMx)_i/x_i. The power method improves x.
    """
    x, left_squares = [arb(1)] * len(right), [w * w for w in left]
    for _ in range(POWER_ITERATIONS):
        image = matrix * arb_mat(len(x), 1, list(map(mul, right, x)))
        row = arb_mat(1, len(left), list(map(mul, left_squares, image.entries())))
        product = [y.upper() for y in map(mul, right, (row * matrix).entries())]
        square, largest = enclose_max(map(truediv, product, x)), enclose_max(product)
        if not largest > 0:
            break
        x = [(abs(y) / largest + arb((1, -12))).upper() for y in product]
    return square.upper().sqrt()
