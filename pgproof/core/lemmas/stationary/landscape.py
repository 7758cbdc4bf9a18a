"""The supremum of a regularised objective over θ, and the stationary points that attain it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from flint import arb, fmpq

from pgproof.core.conclusions.regularized import PointEnclosure
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import enclose_absolute
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import (
    FeatureVector,
    Numbers,
    PairIndex,
    Witness,
    get_required,
    validate_length,
)
from pgproof.core.lemmas.stationary.objective_cover import CoverFrame, verify_objective_cover
from pgproof.core.lemmas.stationary.pair_form import PairForm
from pgproof.core.lemmas.stationary.points import IsolatingCube, StationaryPoint, verify_stationary_point
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.balls import build_column, enclose_max
lazy from pgproof.core.lemmas.stationary import uniqueness
lazy from pgproof.core.lemmas.stationary.cover import verify_cover
lazy from pgproof.core.lemmas.stationary.symmetry import verify_symmetry

type Argument = Literal[
    "cover", "pruned-cover", "realizable", "circuits", "aggregation", "near-optimum", "frame"
]

INCOMPLETE_ARGUMENTS = ("pruned-cover", "near-optimum", "frame")
"""These show that no global maximum is missing, but other stationary points may be."""


class LandscapeWitness(Witness):
    """Stationary points in the coordinates of `basis`, and the `argument` that no maximum is missing."""

    basis: Sequence[FeatureVector]
    points: Sequence[IsolatingCube]
    argument: Argument
    fit: Numbers | None = None
    frame: CoverFrame | None = None
    symmetries: Sequence[Sequence[PairIndex]] | None = None


@dataclass(frozen=True)
class Landscape:
    """`points` are distinct, and include every global maximum, or every stationary point if `is_complete`.

    `candidates` are the points that may attain the `supremum`, and `maxima` those that certainly do.
    """

    form: PairForm
    points: list[StationaryPoint]
    is_complete: bool
    supremum: arb
    candidates: list[StationaryPoint]
    maxima: list[StationaryPoint]

    def enclose_points(self, digits: int) -> tuple[PointEnclosure, ...]:
        return tuple(
            PointEnclosure(
                tuple(enclose_absolute(x, digits) for x in self.form.coordinates.lift_point(point.box)),
                enclose_absolute(point.objective, digits),
                point.kind,
                is_isolated=self.form.dimension == self.form.problem.d,
            )
            for point in self.points
        )


def require_regularizer(regularize: fmpq) -> None:
    require("landscape.regularized", regularize, ">", 0, "λ is positive")


def _verify_argument(
    form: PairForm, witness: LandscapeWitness, points: list[StationaryPoint], best: arb
) -> None:
    match witness.argument:
        case "cover":
            cite_lemmas("F3", "F4")
            verify_cover(form, points, None)
        case "pruned-cover":
            cite_lemmas("F3", "F4", "F47")
            verify_cover(form, points, best)
        case "realizable":
            cite_lemmas("F4", "F6")
            is_realizable = uniqueness.is_realizable(form.problem)
            require(
                "unique.realizable",
                is_realizable,
                "==",
                True,
                "the features span the differences of r and γP",
            )
        case "circuits":
            cite_lemmas("F4", "F19", "F20")
            uniqueness.require_small_advantages(
                form, enclose_max([arb(0), *uniqueness.generate_circuit_bounds(form)])
            )
        case "aggregation":
            cite_lemmas("F4", "F19", "F20")
            fit = validate_length(get_required(witness.fit, "fit"), form.dimension, "fit")
            uniqueness.require_small_advantages(form, uniqueness.bound_aggregation_advantages(form, fit))
        case "near-optimum":
            cite_lemmas("F4", "F21")
            uniqueness.require_near_unrestricted_optimum(form, best)
        case "frame":
            cite_lemmas("F47", "F48", "F49")
            verify_objective_cover(form, points[0], get_required(witness.frame, "frame"))


def _has_equal_objectives(form: PairForm, witness: LandscapeWitness, points: list[StationaryPoint]) -> bool:
    """Return whether each later one of `points` is the image of the first under one of the symmetries."""
    images = []
    for permutation in witness.symmetries or ():
        cite_lemmas("F44")
        images.append((verify_symmetry(form, permutation) * build_column(points[0].box)).entries())
    return all(any(map(point.contains_box, images)) for point in points[1:])


def verify_landscape(problem: Problem, regularize: fmpq, witness: LandscapeWitness) -> Landscape:
    require_regularizer(regularize)
    cite_lemmas("F1", "F40", "F5")
    form = PairForm(problem, regularize, witness.basis)
    points = [verify_stationary_point(form, cube) for cube in witness.points]
    are_distinct = all(not all(map(arb.overlaps, p.box, q.box)) for p, q in combinations(points, 2))
    require(
        "landscape.distinct",
        bool(points) and are_distinct,
        "==",
        True,
        "there are points, and no two coincide",
    )
    supremum = enclose_max(point.objective for point in points)
    _verify_argument(form, witness, points, supremum)
    candidates = [point for point in points if not point.objective < supremum]
    maxima = candidates if _has_equal_objectives(form, witness, candidates) else []
    is_complete = witness.argument not in INCOMPLETE_ARGUMENTS
    return Landscape(form, points, is_complete, supremum, candidates, maxima)
