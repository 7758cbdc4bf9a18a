"""The convex hull of a bandit's features, with the direction that traps PG or orders the rewards."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pgproof.api.decision import decide_within_fraction
from pgproof.core.conclusions.phrases import join_truncated
from pgproof.plots.canvas import (
    CERTIFIED_COLOR,
    LITERAL_TEXT,
    NEUTRAL_COLOR,
    REWARD_COLORMAP,
    SIMULATED_COLOR,
    Array,
    ProblemFigure,
    compute_hull_vertices,
    convert_to_floats,
    create_panels,
    set_caption,
    truncate_label,
)
from pgproof.plots.closed_forms import (
    convert_features,
)
from pgproof.problems.bandit import Bandit

MAX_LABELS = 25


def _select_projection_plane(X: Array, direction: Array | None) -> tuple[Array, tuple[str, str]]:
    """Return two orthonormal columns and their labels. They span `direction`, which preserves its margins."""
    d = X.shape[1]
    if d <= 2:
        return np.eye(d, 2), ("feature 1", "feature 2" if d == 2 else "")
    centered = X - X.mean(axis=0)
    leading = np.linalg.eigh(centered.T @ centered)[1][:, ::-1]
    if direction is None:
        return leading[:, :2], ("first principal component", "second principal component")
    first = direction / np.linalg.norm(direction)
    residuals = centered - np.outer(centered @ first, first)
    second = np.linalg.eigh(residuals.T @ residuals - np.outer(first, first))[1][:, -1]
    return np.column_stack([first, second]), ("features along the arrow", "their widest direction across it")


def _draw_arrow(axes: Axes, tail: Array, vector: Array, label: str) -> None:
    axes.annotate(
        "",
        tuple(tail + vector),
        tuple(tail),
        arrowprops={"arrowstyle": "-|>", "color": CERTIFIED_COLOR, "lw": 2},
    )
    axes.plot(*np.array([tail, tail + 0.9 * vector]).T, c=CERTIFIED_COLOR, lw=2, label=label)
    axes.update_datalim([tail + vector])


def _draw_labels(axes: Axes, points: Array, names: dict[int, str]) -> None:
    """Label `points`. Coincident points share a label, and a long label extends towards the center."""
    size, middle = np.ptp(points, axis=0).max() or 1, (points[:, 0].min() + points[:, 0].max()) / 2
    groups: dict[tuple[float, ...], list[int]] = {}
    for a in names:
        groups.setdefault(tuple(np.round(points[a] / size, 2)), []).append(a)
    for group in groups.values():
        (x, y), text = points[group[0]], join_truncated((names[a] for a in group), 3)
        side = -1 if len(text) > 6 and x > middle else 1
        axes.annotate(
            textwrap.fill(text, 18),
            (x, y),
            (9 * side, 9 * side),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="baseline" if side > 0 else "top",
            bbox={"fc": "white", "ec": "none", "alpha": 0.75, "pad": 1},
            zorder=4,
            in_layout=False,
            **LITERAL_TEXT,
        )


def draw_hull(bandit: Bandit) -> ProblemFigure:
    X, result = convert_features(bandit), decide_within_fraction(bandit, "converges", 0.7)
    values = result.exact_values
    is_trapped = "direction" in values
    exact_direction = (
        values["direction"]
        if is_trapped
        else decide_within_fraction(bandit, "condition", name="order").exact_values.get("w")
    )
    size = max(map(abs, exact_direction or [0]))
    direction = convert_to_floats(x / size for x in exact_direction) if exact_direction and size else None
    plane, (x_label, y_label) = _select_projection_plane(X, direction)
    points = X @ plane

    figure, (axes,) = create_panels(1)
    axes.fill(*compute_hull_vertices(points).T, fc="#eeeeee", ec="#999999")
    shows_all_labels, r = bandit.K <= MAX_LABELS, convert_to_floats(bandit.r)
    x, y, colors = np.column_stack([points, r])[np.argsort(r)].T
    markers = axes.scatter(
        x, y, 70 if shows_all_labels else 20, colors, cmap=REWARD_COLORMAP, ec=NEUTRAL_COLOR, lw=0.6, zorder=3
    )
    figure.colorbar(markers, label="reward")
    best, responsible = list(bandit.levels[0]), list(values.get("responsible", []))
    trapping_actions = [values["stuck_on"]] if "stuck_on" in values else []
    for group, marker, color, label in (
        (best, "o", NEUTRAL_COLOR, "best"),
        (trapping_actions, "s", SIMULATED_COLOR, "stuck here"),
        (responsible, "D", CERTIFIED_COLOR, "responsible"),
    ):
        if group:
            axes.plot(
                *points[group].T,
                marker,
                ms=15 if shows_all_labels else 10,
                mfc="none",
                mec=color,
                label=label,
            )
    labeled = range(bandit.K) if shows_all_labels else trapping_actions + responsible[:4] + best[:4]
    _draw_labels(axes, points, {a: truncate_label(bandit.labels[a]) for a in labeled})
    if direction is not None:
        projected = direction @ plane
        projected *= 0.3 * (np.ptp(points, axis=0).max() or 1) / np.linalg.norm(projected)
        label = "trapping direction" if is_trapped else "ordering direction w"
        _draw_arrow(axes, points[(trapping_actions + best)[0]], projected, f"{label} (certified)")
        if is_trapped and responsible:
            boundary_style: dict[str, Any] = {
                "c": CERTIFIED_COLOR,
                "ls": ":",
                "label": "all better actions lie beyond",
            }
            axes.axline(
                points[responsible[0]],
                points[responsible[0]] + [-projected[1], projected[0]],
                **boundary_style,
            )
    axes.set(xlabel=x_label, ylabel=y_label)
    if bandit.d == 1:
        axes.set_yticks([])
    limits = axes.dataLim.get_points()
    half_width = 0.6 * (np.ptp(limits, axis=0).max() or 1)
    axes.update_datalim(limits.mean(axis=0) + [[-half_width], [half_width]])
    axes.set_aspect("equal", "datalim")
    axes.margins(0)
    sentence = result.statement.partition(". ")[0]
    set_caption(axes, sentence if result.verdict == "undecided" else f"Certified: {sentence}")
    figure.add_shared_legend()
    return figure
