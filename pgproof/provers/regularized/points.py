"""Finding and isolating stationary points of the objective, in the coordinates of a pair form."""

from collections.abc import Iterable, Sequence

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from pgproof.core.errors import Rejected
from pgproof.core.lemmas.stationary.box_enclosure import BoxEnclosure
from pgproof.core.lemmas.stationary.coordinates import compute_span, subtract_first_rows
from pgproof.core.lemmas.stationary.pair_form import PairForm
from pgproof.core.lemmas.stationary.points import IsolatingCube, StationaryPoint, verify_stationary_point
from pgproof.core.lemmas.stationary.preconditioner import get_preconditioner
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.balls import Balls, compute_inner_product, use_precision
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import Vector

MAX_ASCENT_STEPS = 60
MAX_NEWTON_STEPS = 24
MAX_BACKTRACKS = 12
MAX_RADIUS_HALVINGS = 44
MAX_FINELY_ISOLATED_PAIRS = 500
"""With more pairs of actions, a trial radius costs more than a larger cube saves."""
GUARD_BITS = 16
BASIS_BITS = 24


def _select_pivot_rows(rows: fmpq_mat, count: int) -> tuple[list[int], int]:
    """Return `count` rows by Gram–Schmidt with pivoting, and about log₂ of their condition number."""
    with use_precision(128 + 4 * max(x.height_bits() for x in rows.entries())):
        residuals, indices, pivot_norms = arb_mat(rows), [], []
        for _ in range(count):
            check_deadline()
            residual_rows = residuals.tolist()
            norms = [compute_inner_product(row, row).mid() for row in residual_rows]
            indices.append(index := max(range(len(norms)), key=norms.__getitem__))
            pivot = arb_mat([residual_rows[index]])
            residuals = (residuals - residuals * pivot.transpose() * (pivot / norms[index])).mid()
            pivot_norms.append(norms[index])
        return indices, int(float((pivot_norms[0] / pivot_norms[-1]).log_base(4)))


def select_basis(problem: Problem, states: Sequence[int]) -> list[Vector]:
    """Return a basis in which each coordinate is a logit difference, and no other one changes much faster.

    A basis with long entries is rounded, as all later exact arithmetic would grow with them.
    """
    if not (dimension := compute_span(problem, states).nrows()):
        return []
    rows = subtract_first_rows(problem, states, problem.X)
    indices, condition_bits = _select_pivot_rows(rows, dimension)
    matrix = fmpq_mat(list(map(rows.tolist().__getitem__, indices)))
    basis = (matrix * matrix.transpose()).solve(matrix).tolist()
    with use_precision(BASIS_BITS + condition_bits):
        if any(x.height_bits() > 4 * ctx.prec for row in basis for x in row):
            basis = [[arb(x).mid().fmpq() for x in row] for row in basis]
    return list(map(tuple, basis))


def round_midpoints(point: Balls) -> Vector:
    """Return the midpoints on the binary grid of the current precision."""
    scale = fmpq(2) ** ctx.prec
    return tuple((x.mid() * scale).mid().floor().fmpq() / scale for x in point)


def measure_vector(vector: Iterable[arb]) -> float:
    """Return the maximum norm of the midpoints, or infinity if an entry is not finite."""
    return max((abs(float(x)) if x.is_finite() else float("inf") for x in vector), default=0.0)


def _move_point(point: Balls, direction: Balls, length: float) -> list[arb]:
    return [(x + y.mid() * length).mid() for x, y in zip(point, direction, strict=True)]


class PointFinder:
    """Newton's method and ascent for `form`, at the precision at which it was built."""

    def __init__(self, form: PairForm) -> None:
        self.form, self._preconditioner = form, get_preconditioner(form)

    def _solve_gradient(self, enclosure: BoxEnclosure, jacobian: arb_mat) -> list[arb]:
        """Return (Zᵀ·jacobian)⁻¹g."""
        return list(
            (self._preconditioner.invert_jacobian(enclosure, jacobian) * enclosure.coefficients).entries()
        )

    def refine_point(self, point: Balls, max_step: float) -> Vector | None:
        """Return the limit of Newton's method, or None unless its steps start below `max_step` and halve."""
        point = [x.mid() for x in point]
        for _ in range(MAX_NEWTON_STEPS):
            enclosure = BoxEnclosure(self.form, point)
            step = self._solve_gradient(enclosure, enclosure.coefficient_jacobian)
            if not (size := measure_vector(step)) <= max_step:
                return None
            point, max_step = _move_point(point, step, -1), size / 2
            tolerance = arb(2) ** (-ctx.prec // 2 - GUARD_BITS // 2)
            if all(abs(x.mid()) < tolerance or x.contains(0) for x in step):
                return round_midpoints(point)
        return None

    def isolate_point(self, center: Vector) -> StationaryPoint | None:
        """Return the stationary point at `center` with nearly the largest cube that passes, or None."""
        stride = 1 if len(self.form.pairs) <= MAX_FINELY_ISOLATED_PAIRS else 4
        for exponent in range(1 + stride, MAX_RADIUS_HALVINGS, stride):
            try:
                return verify_stationary_point(
                    self.form, IsolatingCube(center=center, radius=fmpq(1, 2**exponent))
                )
            except Rejected:
                continue
        return None

    def ascend_objective(self, start: Sequence[arb]) -> tuple[list[arb], arb]:
        """Return a point near a local maximum, and its objective.

        It takes Newton steps where the objective is concave, and elsewhere natural steps of size 1/λ.
        """
        form, point = self.form, list(start)
        enclosure = BoxEnclosure(form, point)
        for _ in range(MAX_ASCENT_STEPS):
            if self._preconditioner.classify_hessian(enclosure) == "maximum":
                jacobian = -enclosure.coefficient_jacobian
            else:
                terms = zip(enclosure.weight_bounds.upper, form.differences.tolist(), strict=True)
                jacobian = arb_mat([[weight * x for x in row] for weight, row in terms]) * form.regularize
            direction = self._solve_gradient(enclosure, jacobian)
            if not 1e-4 < measure_vector(direction) < float("inf"):
                break
            for halvings in range(MAX_BACKTRACKS):
                trial = BoxEnclosure(form, trial_point := _move_point(point, direction, 2.0**-halvings))
                if not trial.objective < enclosure.objective:
                    break
            else:
                break
            point, enclosure = trial_point, trial
        return point, enclosure.objective
