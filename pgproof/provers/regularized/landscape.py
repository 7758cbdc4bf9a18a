"""The search for the stationary points of a regularised objective, and for a proof that none is missing."""

import random
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from math import inf

from flint import arb, fmpq

from pgproof.core.errors import Rejected
from pgproof.core.lemmas.stationary import uniqueness
from pgproof.core.lemmas.stationary.cover import MIN_RADIUS, BoxCover, get_radius
from pgproof.core.lemmas.stationary.landscape import INCOMPLETE_ARGUMENTS, Argument, LandscapeWitness
from pgproof.core.lemmas.stationary.objective_cover import CoverFrame
from pgproof.core.lemmas.stationary.pair_form import PairForm
from pgproof.core.lemmas.stationary.points import IsolatingCube, StationaryPoint, verify_stationary_point
from pgproof.core.model.problem import Problem
from pgproof.core.model.reachability import find_reachable_states
from pgproof.core.numerics.balls import Balls, build_column, enclose_max, use_precision
from pgproof.core.numerics.deadline import DeadlineExceeded, check_deadline, get_remaining_seconds
from pgproof.core.numerics.rationals import Vector
from pgproof.provers.regularized.frames import find_frame
from pgproof.provers.regularized.points import PointFinder, measure_vector, round_midpoints, select_basis
from pgproof.provers.regularized.symmetries import find_symmetries
from pgproof.solvers.errors import InsufficientPrecision, Undecided

SEARCH_BITS = 128
MAX_NEWTON_RADIUS = 1 / 16
"""Newton's method is tried from each box up to this radius that the cover cannot resolve."""
DEGENERATE_RADIUS = 2.0**-14
MAX_DEGENERATE_BOXES = 200
"""More boxes below DEGENERATE_RADIUS than this times dimension³ indicate a singular Hessian."""
MAX_RANDOM_STARTS = 8
START_COST = 20_000
"""The random starts are at most this divided by pairs × (dimension + a tenth of the coupled states)."""
MAX_CHEAP_CIRCUITS = 5_000
MAX_FRAME_DIMENSION = 5
MAX_FAST_COVER_DIMENSION = 2
"""Above this dimension, a frame is tried before a cover of F3's box."""
COVER_TIME_FRACTIONS: dict[Argument, float] = {"cover": 0.25, "pruned-cover": 0.4, "frame": 0.4}
"""The checker repeats a cover, so a search may take less than half of the remaining time."""


class LandscapeSearch:
    """The stationary points found so far, the best θ seen, and the `argument` that proves the maximum."""

    def __init__(self, problem: Problem, regularize: fmpq, max_cover_cost: float = inf) -> None:
        """A cover stops once its bisections times the pairs of actions exceed `max_cover_cost`."""
        self.problem, self.regularize, self._max_cover_cost = problem, regularize, max_cover_cost
        self.basis = select_basis(problem, find_reachable_states(problem))
        self.points: list[StationaryPoint] = []
        self.argument: Argument | None = None
        self._fit: Vector | None = None
        self._frame: CoverFrame | None = None
        self._failures: dict[Argument, Undecided] = {}
        with use_precision(SEARCH_BITS):
            self.form = PairForm(problem, regularize, self.basis)
            self._finder = PointFinder(self.form)
            self._best_point, self.best_objective = [arb(0)] * self.form.dimension, arb.neg_inf()
            self._ascend_from(self._best_point)
            self.argument = self._find_uniqueness_argument() if self.points else None
            if self.argument is None:
                self._ascend_from_random_starts()

    @property
    def best_theta(self) -> Vector:
        with use_precision(SEARCH_BITS):
            return round_midpoints(self.form.coordinates.lift_point(self._best_point))

    def _record_objective(self, point: Balls, objective: arb) -> None:
        if objective.mid() > self.best_objective.mid():
            self._best_point, self.best_objective = list(point), objective

    def _try_newton(self, start: Balls, max_step: float) -> None:
        center = self._finder.refine_point(start, max_step)
        if center is None or any(point.contains_box(list(map(arb, center))) for point in self.points):
            return
        if point := self._finder.isolate_point(center):
            self.points.append(point)
            self._record_objective(point.box, point.objective)

    def _ascend_from(self, start: Balls) -> None:
        point, objective = self._finder.ascend_objective(start)
        self._record_objective(point, objective)
        if not any(known.contains_box(point) for known in self.points):
            self._try_newton(point, 1)

    def _ascend_from_random_starts(self) -> None:
        """Each coordinate is a logit difference, which at a stationary point is typically a few t_e/λ."""
        form, generator = self.form, random.Random(0)
        scale = max(measure_vector(x.abs_upper() / self.regularize for x in form.target_bounds), 1.0)
        cost = len(form.pairs) * (form.dimension + (len(form.states) // 10 if self.problem.gamma else 0))
        for index in range(min(MAX_RANDOM_STARTS, START_COST // max(cost, 1))):
            self._ascend_from(
                [arb(generator.gauss(0, scale * (1 + index % 2))) for _ in range(form.dimension)]
            )

    def _find_uniqueness_argument(self) -> Argument | None:
        form = self.form
        if not form.dimension or uniqueness.is_realizable(self.problem):
            return "realizable" if uniqueness.is_realizable(self.problem) else "cover"
        with suppress(Rejected):
            transposed, targets = form.differences.transpose(), build_column(form.target_bounds).mid()
            fit = round_midpoints((transposed * form.differences).solve(transposed * targets).entries())
            uniqueness.require_small_advantages(form, uniqueness.bound_aggregation_advantages(form, fit))
            self._fit = fit
            return "aggregation"
        if form.dimension > 2 or uniqueness.count_circuit_candidates(form) <= MAX_CHEAP_CIRCUITS:
            with suppress(Rejected):
                for bound in uniqueness.generate_circuit_bounds(form):
                    uniqueness.require_small_advantages(form, bound)
                return "circuits"
        return None

    def _limit_cover(self, argument: Argument) -> Callable[[], None]:
        """Return a function to call at each bisection, which raises Undecided at the cover's limits."""
        stop_at, bisections = get_remaining_seconds() * (1 - COVER_TIME_FRACTIONS[argument]), count()

        def count_bisection() -> None:
            if (
                get_remaining_seconds() < stop_at
                or next(bisections) * len(self.form.pairs) > self._max_cover_cost
            ):
                reason = f"the cover in dimension {self.form.dimension} timed out; try a larger budget"
                raise Undecided(reason, {"cause": DeadlineExceeded.cause})

        return count_bisection

    def _run_frame(self, should_stop: Callable[[], bool]) -> bool:
        """As `_run_cover`, for a frame around the best point. It starts again if it meets a better one."""
        count_bisection, previous = self._limit_cover("frame"), None
        while (best := max(self.points, key=lambda point: point.objective.mid())) is not previous:
            if should_stop():
                return False
            found, previous = find_frame(self.form, best, count_bisection), best
            if isinstance(found, CoverFrame):
                self._frame = found
                return True
            if found is not None:
                self._ascend_from(found)
        raise Undecided("the objective is nearly as high far from the best θ found; try a larger λ")

    def _run_cover(self, argument: Argument, should_stop: Callable[[], bool]) -> bool:
        """Add the points that the cover meets. Return False if `should_stop` ends it, or raise Undecided."""
        if argument == "frame":
            return self._run_frame(should_stop)
        count_bisection = self._limit_cover(argument)
        cover, point_count, degenerate_box_count = BoxCover(self.form, self.points), -1, 0
        for box in cover.generate_unresolved_boxes():
            radius = get_radius(box)
            degenerate_box_count += radius < DEGENERATE_RADIUS
            if not radius > 4 * MIN_RADIUS or degenerate_box_count > MAX_DEGENERATE_BOXES * len(box) ** 3:
                raise Undecided("a stationary point is degenerate, or nearly so; try a slightly different λ")
            if radius <= MAX_NEWTON_RADIUS and not any(
                _is_near(point, box, 4 * radius) for point in self.points
            ):
                self._try_newton(box, 2 * radius)
            if point_count != len(self.points):
                point_count = len(self.points)
                check_deadline(f"covering the stationary points: {point_count} found")
                if should_stop():
                    return False
                if argument == "pruned-cover" and self.points:
                    cover.objective_threshold = enclose_max(point.objective for point in self.points)
            count_bisection()
        return True

    def _try_cover(self, argument: Argument, should_stop: Callable[[], bool]) -> None:
        if self.argument is None and argument not in self._failures:
            try:
                with use_precision(SEARCH_BITS):
                    self.argument = argument if self._run_cover(argument, should_stop) else None
            except Rejected:
                reason = "the problem is too large for a cover, and no other lemma applies"
                self._failures[argument] = Undecided(f"{reason}; try fewer features or a larger λ")
            except Undecided as failure:
                self._failures[argument] = failure

    def complete_points(self, should_stop: Callable[[], bool] = lambda: False) -> bool:
        """Try to find all stationary points, unless `should_stop` holds first. Return whether it succeeds."""
        self._try_cover("cover", should_stop)
        return self.argument not in (None, *INCOMPLETE_ARGUMENTS)

    def find_supremum(self, should_stop: Callable[[], bool] = lambda: False) -> bool:
        """Try to find all global maxima, unless `should_stop` holds first. Return whether it succeeds."""
        if self.argument is None and self.points:
            with use_precision(SEARCH_BITS), suppress(Rejected):
                best = enclose_max(point.objective for point in self.points)
                uniqueness.require_near_unrestricted_optimum(self.form, best)
                self.argument = "near-optimum"
        arguments: list[Argument] = ["pruned-cover"]
        if self.points and not self.problem.gamma and self.form.dimension <= MAX_FRAME_DIMENSION:
            arguments.insert(int(self.form.dimension <= MAX_FAST_COVER_DIMENSION), "frame")
        for argument in arguments:
            self._try_cover(argument, should_stop)
        return self.argument is not None

    def get_failure(self) -> Undecided:
        """Return why the last cover failed. A timeout comes first, as a larger budget may help."""
        failures = sorted(self._failures.values(), key=lambda failure: failure.is_timeout)
        return failures[-1] if failures else Undecided("no stationary point was found")

    def list_suboptimal_points(self) -> list[StationaryPoint]:
        """Return the points that are certainly below the best θ, in order of increasing objective."""
        points = (point for point in self.points if point.objective < self.best_objective)
        return sorted(points, key=lambda point: point.objective.mid())

    def refine_points(self, bits: int) -> list[StationaryPoint]:
        """Return the points with centers that are accurate to `bits`, in order of decreasing objective."""
        with use_precision(bits):
            points = self.points
            if bits != SEARCH_BITS:
                finder = PointFinder(PairForm(self.problem, self.regularize, self.basis))
                points = [_refine_point(finder, point) for point in points]
            return sorted(points, key=lambda point: point.objective.mid(), reverse=True)

    def build_witness(self, bits: int) -> LandscapeWitness:
        """Return the witness for a check at `bits`, or raise the Undecided of the last failure."""
        if self.argument is None:
            raise self.get_failure()
        points = self.refine_points(bits)
        with use_precision(bits):
            candidates = [point for point in points if not point.objective < points[0].objective]
            symmetries = find_symmetries(points[0].enclosure.form, candidates)
        cubes = [point.cube for point in points]
        return LandscapeWitness(
            basis=self.basis,
            points=cubes,
            argument=self.argument,
            fit=self._fit,
            frame=self._frame,
            symmetries=symmetries,
        )


def _is_near(point: StationaryPoint, box: Balls, distance: float) -> bool:
    return measure_vector(map(arb.__sub__, point.box, box)) <= distance


def _refine_point(finder: PointFinder, point: StationaryPoint) -> StationaryPoint:
    if (center := finder.refine_point(point.box, 1)) is None:
        raise InsufficientPrecision("Newton's method did not converge")
    return verify_stationary_point(finder.form, IsolatingCube(center=center, radius=point.cube.radius))
