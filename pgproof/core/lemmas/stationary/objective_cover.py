"""F49: for γ = 0, a cover of all θ by cells on which the objective is below that of one stationary point."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from flint import arb, arb_mat, ctx, fmpq

from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.witness import Numbers, Witness, expect_integer, validate_length
from pgproof.core.lemmas.stationary.coordinates import build_exact_matrix
from pgproof.core.lemmas.stationary.pair_form import PairForm
from pgproof.core.lemmas.stationary.points import StationaryPoint
from pgproof.core.lemmas.stationary.state_bounds import QuadraticBound, StateBounds
from pgproof.core.numerics.balls import build_column, compute_inner_product, use_precision
from pgproof.core.numerics.deadline import check_deadline

MAX_DOUBLINGS = 24
MIN_CELL_RADIUS = 2.0**-24
"""With these two limits, the corners of cells are exact in floats."""
MAX_QUADRATIC_RADIUS = 8
"""F48 is tried only on boxes up to this radius, as it rarely succeeds on larger ones."""
MAX_BITS = 128


class CoverFrame(Witness):
    """y stands for the stationary point plus Σ y_i·axes_i. Cones start where max |y_i| = 2^doublings."""

    axes: Sequence[Numbers]
    doublings: Annotated[int, expect_integer(0, MAX_DOUBLINGS)]


class Cell(NamedTuple):
    """A box of y. A cone is the multiples t ≥ 1 of its box."""

    center: tuple[float, ...]
    radii: tuple[float, ...]
    is_cone: bool

    def to_columns(self) -> tuple[arb_mat, arb_mat]:
        return build_column(list(map(arb, self.center))), build_column([arb(0, r) for r in self.radii])

    def bisect(self) -> Iterator[Cell]:
        i = self.radii.index(radius := max(self.radii))
        for shift in (-radius / 2, radius / 2):
            center = (*self.center[:i], self.center[i] + shift, *self.center[i + 1 :])
            yield Cell(center, (*self.radii[:i], radius / 2, *self.radii[i + 1 :]), self.is_cone)


def _bound_by_diagonal(matrix: arb_mat) -> list[arb]:
    """Return e with vᵀ·matrix·v ≤ Σ e_i·v_i², for a symmetric matrix."""
    rows = enumerate(matrix.tolist())
    return [sum((x if i == j else abs(x) for j, x in enumerate(row)), arb(0)).upper() for i, row in rows]


def _bound_parabola(slope: arb, curvature: arb, radius: float) -> arb:
    """Bound slope·v + curvature·v² for |v| ≤ `radius`."""
    size = slope.abs_upper()
    if curvature < 0 and not size + 2 * curvature * radius > 0:
        return size * size / (-4 * curvature)
    return (size + curvature * radius) * radius


class ObjectiveCover:
    """Bounds on J/λ around `point`, in the coordinates y of `axes`."""

    def __init__(self, form: PairForm, point: StationaryPoint, axes: Sequence[Sequence[fmpq]]) -> None:
        require("frame.discount", form.problem.gamma, "==", 0, "the discount is 0")
        self.dimension = n = form.dimension
        matrix = build_exact_matrix(
            [validate_length(x, n, "axes") for x in validate_length(axes, n, "axes")], n
        )
        require("frame.axes", matrix.rank(), "==", n, "the axes are independent")
        self._weights, self._threshold = form.initial.entries(), point.objective / form.regularize
        self._states, rows = [], form.features.tolist()
        for block, outcomes in zip(form.blocks, form.state_outcomes, strict=True):
            features, pair_slice = (
                arb_mat(build_exact_matrix(rows[block.start : block.stop], n)),
                slice(block.start, block.stop),
            )
            logits = features * build_column(point.box) + build_column(form.log_reference[pair_slice])
            scores = [row[0] / form.regularize for row in outcomes.tolist()]
            self._states.append(StateBounds(logits, features * arb_mat(matrix.transpose()), scores))

    def bound_by_quadratic(self, cell: Cell) -> QuadraticBound:
        columns, n = cell.to_columns(), self.dimension
        value, gradient, curvature = arb(0), arb_mat(1, n), arb_mat(n, n)
        for weight, state in zip(self._weights, self._states, strict=True):
            bound = state.bound_by_quadratic(*columns)
            value += bound.value * weight
            gradient += bound.gradient * weight
            curvature += bound.curvature * weight
        return QuadraticBound(value, gradient, curvature)

    def is_maximum_in_cube(self, radius: float) -> bool:
        """Return whether J is lower on the cube of `radius` than at its center, where the gradient is 0."""
        cube = Cell((0.0,) * self.dimension, (radius,) * self.dimension, False)
        return all(x < 0 for x in _bound_by_diagonal(self.bound_by_quadratic(cube).curvature))

    def is_resolved(self, cell: Cell) -> bool:
        check_deadline()
        if not cell.is_cone and all(abs(x) + r <= 1 for x, r in zip(cell.center, cell.radii, strict=True)):
            return True
        if not cell.is_cone and all(abs(x) <= r for x, r in zip(cell.center, cell.radii, strict=True)):
            return False  # The cell contains the maximum.
        bound, columns = (
            StateBounds.bound_on_cone if cell.is_cone else StateBounds.bound_on_box,
            cell.to_columns(),
        )
        if compute_inner_product(self._weights, [bound(x, *columns) for x in self._states]) < self._threshold:
            return True
        if cell.is_cone or max(cell.radii) > MAX_QUADRATIC_RADIUS:
            return False
        quadratic = self.bound_by_quadratic(cell)
        increases = map(
            _bound_parabola, quadratic.gradient.entries(), _bound_by_diagonal(quadratic.curvature), cell.radii
        )
        return bool(sum(increases, quadratic.value) < self._threshold)

    def generate_unresolved_cells(self, doublings: int) -> Iterator[Cell]:
        """Yield each cell before it is bisected, from the cones over a cube's faces, then from the cube."""
        n, radius = self.dimension, 2.0**doublings
        pending = [Cell((0.0,) * n, (radius,) * n, False)]
        for i in range(n):
            radii = tuple(radius * (j != i) for j in range(n))
            pending += [Cell(tuple(sign * (radius - r) for r in radii), radii, True) for sign in (-1, 1)]
        while pending:
            if not self.is_resolved(cell := pending.pop()):
                yield cell
                pending += cell.bisect()


def verify_objective_cover(form: PairForm, point: StationaryPoint, frame: CoverFrame) -> None:
    """Require that `point` is the only global maximum."""
    with use_precision(min(ctx.prec, MAX_BITS)):
        cover = ObjectiveCover(form, point, frame.axes)
        require(
            "frame.cube", cover.is_maximum_in_cube(1), "==", True, "J is lower on the rest of the unit cube"
        )
        cells = cover.generate_unresolved_cells(frame.doublings)
        unresolved = next((cell for cell in cells if not max(cell.radii) > MIN_CELL_RADIUS), None)
    require("frame.complete", unresolved, "==", None, "J is lower on every other cell")
