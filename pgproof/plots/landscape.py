"""The objective over one or two parameters, with the path of each method and the stationary points."""

from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pgproof.api.decision import decide_within_fraction
from pgproof.core.errors import InputError
from pgproof.plots.canvas import (
    CERTIFIED_COLOR,
    NEUTRAL_COLOR,
    REWARD_COLORMAP,
    SIMULATED_COLOR,
    Array,
    ProblemFigure,
    compute_contour_levels,
    convert_to_floats,
    create_panels,
    set_caption,
    truncate_label,
)
from pgproof.plots.closed_forms import compute_npg_velocity, convert_start, has_closed_form
from pgproof.plots.objective import FloatObjective
from pgproof.plots.runs import Run, run_with_shared_deadline, simulate_run
from pgproof.results import Result

MAX_DISCOUNTED_STATES = 100
_PATH_STYLES: dict[str, dict[str, Any]] = {
    "pg": {"c": SIMULATED_COLOR, "label": "PG, simulated", "marker": "s"},
    "npg": {"c": NEUTRAL_COLOR, "ls": "--", "label": "NPG, simulated", "marker": "D"},
    "kakade": {"c": NEUTRAL_COLOR, "ls": ":", "label": "Kakade, simulated", "marker": "^"},
}
_POINT_MARKERS = {"maximum": "*", "saddle": "X", "minimum": "v"}


class _Path(NamedTuple):
    method: str
    points: Array
    caption: str


def has_landscape(problem: Any) -> bool:
    return bool(problem.d <= 2 and (not problem.gamma or problem.S <= MAX_DISCOUNTED_STATES))


def _describe_limit(problem: Any, result: Result) -> str:
    if result.verdict == "undecided":
        return "its convergence is undecided"
    outcome = "to converge" if result.verdict == "proved" else "not to converge"
    if problem.S == 1 and "stuck_on" in result.exact_values:
        outcome = f"to get stuck on {truncate_label(problem.actions[result.exact_values['stuck_on']])}"
    return f"certified {outcome} from this start"


def _compute_npg_line(run: Run, objective: FloatObjective, margin: float) -> Array:
    """By default the line ends where the largest logits have a margin of 5, clipped to a drawable range."""
    start, (w, decay_rates) = convert_start(run), compute_npg_velocity(run.problem)
    if run.until is not None:
        return np.array([start, start + convert_to_floats([run.until * run.time_unit])[0] * w])
    logits, speed = objective.X @ start, abs(w).max() or 1
    is_slower = decay_rates > 1e-9 * decay_rates.max()
    t = np.max((logits[is_slower] - logits[~is_slower].max() + 5) / decay_rates[is_slower], initial=0)
    return np.array([start, start + np.clip(t, margin / speed, 8 * (margin + abs(start).max()) / speed) * w])


def _simulate_path(run: Run, objective: FloatObjective, margin: float) -> _Path:
    result, start = run.decide_claim("converges", 0.5), convert_start(run)
    is_divergent_pg = run.claim.method == "pg" and not run.claim.regularize and result.verdict == "proved"

    def is_final(theta: Array) -> bool:
        """PG ends at a deterministic policy, and a natural method, whose θ grows linearly, at a distance."""
        if run.claim.regularize:
            return False
        if run.claim.method != "pg":
            return bool(abs(theta - start).max() > 2 * (margin + abs(start).max()))
        policy = np.exp(objective.compute_log_policy(theta))
        return is_divergent_pg and bool((policy * (1 - policy)).max() <= 1e-7)

    if has_closed_form(run):
        points, is_truncated = _compute_npg_line(run, objective, margin), False
    else:
        until = run.get_horizon(run.estimate_settling_time() * (10**60 if is_divergent_pg else 1))
        samples, is_truncated = simulate_run(run, until, lambda x: convert_to_floats(x.theta), is_final)
        points = np.array(samples or [start])
    caption = f"{run.title}{' (path truncated)' * is_truncated}: {_describe_limit(run.problem, result)}"
    return _Path(run.claim.method, points, caption)


def _certify_stationary_points(problem: Any, regularize: fmpq) -> list[tuple[str, Array]]:
    """Return the kind and the θ of each stationary point or, if that list is not proved, of the maximum."""
    if not regularize:
        return []
    values = decide_within_fraction(problem, "optimum", 0.3, regularize=regularize).exact_values
    points = values.get("stationary_points") or [values | {"kind": "maximum"}]
    return [
        (x["kind"], convert_to_floats(entry.lower for entry in x["theta"])) for x in points if "theta" in x
    ]


def _draw_contours(
    figure: ProblemFigure, axes: Axes, objective: FloatObjective, limits: Array, label: str
) -> None:
    xs, ys = np.linspace(limits[0], limits[1], 240 if objective.cost <= 200 else 60).T
    values = objective.compute_values(np.stack(np.meshgrid(xs, ys), axis=-1))
    levels = compute_contour_levels(values, 16 if objective.weight else 12)
    bands = axes.contourf(xs, ys, values, levels, cmap=REWARD_COLORMAP, alpha=0.75)
    figure.colorbar(bands, label=label, ticks=MaxNLocator(5))
    axes.set(xlim=limits[:, 0], ylim=limits[:, 1], xlabel="θ₁", ylabel="θ₂")


def draw_landscape(problem: Any, runs: list[Run]) -> ProblemFigure:
    """With one feature, the objective is a curve and the paths lie on it."""
    if not has_landscape(problem):
        raise InputError(
            f"landscape: it needs 2 features or 1, and on an MDP at most {MAX_DISCOUNTED_STATES} states; "
            f"this problem has {problem.d} features, so try gap"
        )
    regularize = runs[0].claim.regularize
    objective = FloatObjective(problem, regularize)
    margin, start = 8 / objective.feature_width, convert_start(runs[0])
    stationary_points = _certify_stationary_points(problem, regularize)
    paths: list[_Path] = []
    run_with_shared_deadline(runs, lambda run: paths.append(_simulate_path(run, objective, margin)))
    visible_points = np.vstack(
        [0 * start, *(path.points for path in paths), *(theta for _, theta in stationary_points)]
    )
    center, half_width = (
        (visible_points.max(0) + visible_points.min(0)) / 2,
        0.53 * np.ptp(visible_points, axis=0).max() + margin,
    )
    limits = np.array([center - half_width, center + half_width])

    def project_theta(thetas: Array) -> Array:
        """Return the two plot coordinates of θ, or of each row of `thetas`."""
        return thetas.T if problem.d == 2 else np.array([thetas[..., 0], objective.compute_values(thetas)])

    figure, (axes,) = create_panels(1)
    label = "regularised objective J" if regularize else "reward R"
    if problem.d == 2:
        _draw_contours(figure, axes, objective, limits, label)
    else:
        axes.plot(*project_theta(np.linspace(limits[0], limits[1], 600)), c="#999999", lw=1)
        axes.set(xlim=limits[:, 0], xlabel="θ", ylabel=label)
    for method, points, _ in paths:
        points = points if problem.d == 2 else np.linspace(points[0], points[-1], 200)
        axes.plot(*project_theta(points), lw=2, markevery=[-1], ms=5, **_PATH_STYLES[method])
    axes.plot(*project_theta(start), "o", mfc="white", mec=NEUTRAL_COLOR, label="start")
    for kind, theta in stationary_points:
        style: dict[str, Any] = {"ms": 19 if kind == "maximum" else 9, "mec": "white", "zorder": 1.9}
        axes.plot(
            *project_theta(theta), _POINT_MARKERS[kind], c=CERTIFIED_COLOR, label=f"certified {kind}", **style
        )
    set_caption(axes, *(path.caption for path in paths), width=75)
    figure.add_shared_legend()
    return figure
