"""The frame of a cover by bounds on the objective (F49)."""

from collections.abc import Callable

from flint import arb, arb_mat

from pgproof.core.lemmas.stationary.objective_cover import (
    MAX_DOUBLINGS,
    MIN_CELL_RADIUS,
    Cell,
    CoverFrame,
    ObjectiveCover,
)
from pgproof.core.lemmas.stationary.pair_form import PairForm
from pgproof.core.lemmas.stationary.points import StationaryPoint
from pgproof.core.numerics.balls import build_column, compute_inner_product, use_precision
from pgproof.core.numerics.rationals import Vector

AXIS_BITS = 48
CUBE_RADII = tuple(2 ** (-k / 4) for k in range(-4, 80))
CONE_DISTANCE = 6
"""Cones first start at about this distance from the maximum, in standard deviations of the logits."""


def _orthonormalize_axes(metric: arb_mat) -> list[list[arb]]:
    """Return an orthonormal basis for the positive definite `metric`, by the Gram–Schmidt process."""
    basis: list[list[arb]] = []
    for i, row in enumerate(metric.tolist()):
        vector = [arb(int(i == j)) for j in range(len(row))]
        for other in basis:
            projection = compute_inner_product(row, other)
            vector = [(x - projection * y).mid() for x, y in zip(vector, other, strict=True)]
        norm = compute_inner_product(row, vector).sqrt()
        basis.append([(x / norm).mid() for x in vector])
    return basis


def _round_axes(axes: list[list[arb]], scale: float) -> list[Vector]:
    with use_precision(AXIS_BITS):
        return [tuple((x * scale).mid().fmpq() for x in axis) for axis in axes]


def _find_axes(form: PairForm, point: StationaryPoint) -> tuple[list[Vector], float] | None:
    """Return axes in which the Hessian is a multiple of I, scaled so that F48 holds on the unit cube."""
    axes = _orthonormalize_axes(-point.enclosure.hessian.mid() / form.regularize)
    if not all(x.is_finite() for axis in axes for x in axis):
        return None
    cover = ObjectiveCover(form, point, _round_axes(axes, 1))
    radius = next(filter(cover.is_maximum_in_cube, CUBE_RADII), None)
    return None if radius is None else (_round_axes(axes, 0.99 * radius), radius)


def find_frame(
    form: PairForm, point: StationaryPoint, check_cell: Callable[[], None]
) -> CoverFrame | list[arb] | None:
    """Return a frame for `point`, or else any point at which the objective may be as high.

    `check_cell` is called before each bisection, and may end the search with an exception.
    """
    if (found := _find_axes(form, point)) is None:
        return None
    axes, radius = found
    cover, failure = ObjectiveCover(form, point, axes), None

    def is_too_small(cell: Cell) -> bool:
        check_cell()
        return not max(cell.radii) > MIN_CELL_RADIUS

    for doublings in range(int(CONE_DISTANCE / radius).bit_length(), MAX_DOUBLINGS + 1, 2):
        if (failure := next(filter(is_too_small, cover.generate_unresolved_cells(doublings)), None)) is None:
            return CoverFrame(axes=axes, doublings=doublings)
        if not failure.is_cone:
            break
    if failure is None:
        return None
    return list(
        (build_column(point.box) + arb_mat(axes).transpose() * failure.to_columns()[0]).mid().entries()
    )
