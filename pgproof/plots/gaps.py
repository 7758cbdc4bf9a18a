"""The gap of each run on logarithmic axes, inside the bounds that `rate` certifies."""

from collections.abc import Callable
from math import ceil, log10
from typing import Any

import numpy as np
from flint import arb, fmpq
from matplotlib.axes import Axes

from pgproof.api.decision import decide_within_fraction
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.model.fields import build_vector_field
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.model.potentials import Potential
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.deadline import DeadlineExceeded
from pgproof.plots.canvas import (
    CERTIFIED_COLOR,
    SIMULATED_COLOR,
    Array,
    ProblemFigure,
    create_panels,
    set_caption,
)
from pgproof.plots.closed_forms import compute_npg_gaps, has_closed_form
from pgproof.plots.runs import Point, Run, run_with_shared_deadline, simulate_run
from pgproof.results import Result

MAX_SIMULATED_PAIRS = 24
"""On a larger MDP, certified points of a natural flow cost less than its integration."""
MAX_DECADES = 45
"""The powers of ten by which an MDP's simulated gap may fall."""


def _has_direct_gap(run: Run) -> bool:
    """Return whether the gap is a sum of positive terms, and not a difference of objectives."""
    return run.problem.family != "tabular" and not run.problem.gamma and not run.claim.regularize


def _build_log_linear_gap(run: Run) -> Callable[[list[arb]], arb] | None:
    field = LogLinearField(run.problem, run.claim, BALLS)
    if _has_direct_gap(run):
        return field.compute_gap
    options = {"regularize": run.claim.regularize, "digits": MAX_DECADES + 10} if run.claim.regularize else {}
    optimum = decide_within_fraction(run.problem, "optimum", 0.5, **options).exact_values
    if not optimum.keys() & {"objective", "reward"}:
        return None
    maximum = optimum["objective"].upper if run.claim.regularize else optimum["reward"]
    return lambda theta: maximum - field.compute_objective(theta)


def _build_gap_function(run: Run) -> Callable[[list[arb]], arb] | None:
    """Return θ ↦ gap. On a tabular MDP that is the certified initial gap, less the gain in R − λφ."""
    if run.problem.family != "tabular":
        return _build_log_linear_gap(run)
    field, potential = MDPField(run.problem, run.claim, BALLS), Potential(run.claim.sigma, BALLS)

    def compute_objective(theta: list[arb]) -> arb:
        policy = field.reachable.restrict(field.compute_policy(theta))
        eta = field.evaluator.compute_frequencies(policy)
        penalty = run.claim.regularize * potential.compute_value(policy, eta) if run.claim.regularize else 0
        return sum((x * r for x, r in zip(eta, field.evaluator.r)), arb(0)) - penalty

    initial_gap = run.decide_claim(
        "state", 0.5, digits=MAX_DECADES + 10, **{"steps" if run.claim.step else "time": 0}
    ).exact_values.get("gap")
    if initial_gap is None:
        return None
    best = compute_objective(field.enclose_start()) + initial_gap.upper
    return lambda theta: best - compute_objective(theta)


def _simulate_gaps(run: Run, until: fmpq, target_gap: float) -> tuple[Array, bool]:
    """Return rows (t, gap), and whether they are truncated. `target_gap` is where the curve should end.

    A gap that is a difference ends where that cancels. A regularised gap is quadratic in θ's
    error, so it needs half as many digits of θ as the powers of ten by which it falls.
    """
    if has_closed_form(run):
        counts = (until * fmpq(k, 300) for k in range(301))
        times = np.unique([float(arb((x.ceil() if run.claim.step else x) * run.time_unit)) for x in counts])
        return np.column_stack([times, compute_npg_gaps(run, run.problem, times)]), False
    try:
        gap = _build_gap_function(run)
        initial_gap = (
            float(gap(build_vector_field(run.problem, run.claim, BALLS).enclose_start())) if gap else 0
        )
    except DeadlineExceeded:
        gap = None
    if gap is None:
        return np.empty((0, 2)), True
    decades, digits = MAX_DECADES, 6 if run.problem.family == "tabular" else 12
    if run.claim.regularize:
        decades = (
            min(max(ceil(log10(initial_gap / target_gap)) + 2, 18), MAX_DECADES)
            if 0 < target_gap < initial_gap
            else 18
        )
        digits = decades // 2 + 3
    min_gap = 0 if _has_direct_gap(run) else initial_gap * 10.0**-decades

    def measure_gap(point: Point) -> tuple[float, float]:
        value = float(gap(point.theta))
        return float(arb(point.t)), value if value > min_gap else 0

    rows, is_truncated = simulate_run(run, until, measure_gap, lambda row: row[1] == 0, digits)
    return np.reshape(rows, (-1, 2)), is_truncated


def _certify_points(run: Run, until: fmpq, is_linear_time: bool) -> tuple[Array, bool]:
    times = [until * fmpq(k, 12) if is_linear_time else until / 4 ** (12 - k) for k in range(1, 13)]
    gaps = ((t, run.decide_claim("state", 1, time=t, digits=3).values.get("gap")) for t in times)
    rows = [(float(arb(t)), float(gap)) for t, gap in gaps if gap is not None]
    return np.reshape(rows, (-1, 2)), len(rows) < len(times)


def _evaluate_bound(bound: dict[str, fmpq], t: arb) -> float:
    def get_parameter(key: str) -> arb:
        return arb(bound[key]) if key in bound else arb(bound[f"log_{key}"]).exp()

    if "shift" in bound or "log_shift" in bound:
        return float(get_parameter("scale") / (t + get_parameter("shift")) ** arb(bound["exponent"]))
    return float(get_parameter("scale") * (-t * bound["exponent"]).exp())


def _select_time_span(run: Run, values: dict[str, Any]) -> tuple[fmpq, bool]:
    """Return a t by which the rate is visible, and whether the time axis should be linear."""
    kind, start_time = values.get("kind"), values.get("from_time", fmpq(0))
    if kind == "exponential":
        exponent = values.get("lower", values["upper"])["exponent"]
        return max(
            start_time * 5 / 4 + 10 / exponent, start_time + 10 * run.time_unit * bool(run.claim.step)
        ), True
    if kind == "quadratic":
        return start_time + 8 * run.time_unit, True
    if isinstance(values.get("time"), Interval):
        return values["time"].lower * fmpq(999, 1000), True
    if kind == "power":
        return 1000 * max(start_time, 10 * run.time_unit), False
    if run.problem.family != "tabular" and not has_closed_form(run):
        return run.estimate_settling_time(), False
    if run.claim.method == "npg" or run.claim.method != "pg" and run.claim.step:
        return 100 * run.time_unit, True
    reward_range = max(run.problem.r) - min(run.problem.r) or fmpq(1)
    horizon_factor = 1 / (1 - run.problem.gamma) ** (3 if run.claim.method == "pg" else 1)
    return max(100 * horizon_factor / reward_range, 10**4 * (run.claim.step or fmpq(0))), False


def _describe_rate(rate: Result) -> str:
    values = rate.exact_values
    if rate.verdict != "proved":
        return "certified: does not converge" if rate.verdict == "refuted" else "its rate is undecided"
    if "tower_height" in values:
        return "certified: eventually $Θ(t^{-1})$"
    if "log_exponent" in values:
        return "certified: linear, with an exponent below $10^{-999}$"
    if "upper" not in values:
        ends = "meets the boundary" if isinstance(values.get("time"), Interval) else "the gap is 0"
        return f"certified: {'quadratic' if values['kind'] == 'quadratic' else ends}"
    exponent = values["upper"]["exponent"]
    order = "Θ" if values.get("lower", {}).get("exponent") == exponent else "O"
    text = str(exponent)
    if len(text) >= 8:
        digits, _, power = f"{float(arb(exponent)):.4g}".partition("e")
        text = f"{digits}…" + (rf"\cdot 10^{{{int(power)}}}" if power else "")
    decay = f"t^{{-{text}}}" if values["kind"] == "power" else rf"\exp(-{text}\cdot t)"
    return f"certified: ${order}({decay})$"


def _draw_bounds(axes: Axes, values: dict[str, Any], end: float, is_linear_time: bool) -> None:
    start_time = float(arb(values.get("from_time", 0)))
    if "upper" in values and start_time < end:
        low = start_time or end * 1e-6
        times = (
            np.linspace(start_time, end, 200)
            if is_linear_time
            else low + np.geomspace(low * 1e-6, end - low, 200)
        )
        sides = [
            [_evaluate_bound(values[key], arb(t)) for t in times]
            for key in ("lower", "upper")
            if key in values
        ]
        for bound in sides:
            axes.plot(times, bound, c=CERTIFIED_COLOR, lw=2.6, alpha=0.55)
        below = sides[0] if len(sides) == 2 else 0
        axes.fill_between(times, below, sides[-1], fc=CERTIFIED_COLOR, alpha=0.25, label="certified bounds")
        axes.axvline(start_time, c=CERTIFIED_COLOR, lw=0.6, ls="--", label="bounds hold from here")
    if isinstance(values.get("time"), Interval) and "gap" in values:
        time, gap = (float(arb(values[key].upper)) for key in ("time", "gap"))
        if time < 1.01 * end:
            axes.plot(time, gap, "X", c=CERTIFIED_COLOR, label="certified end", clip_on=False, zorder=4)
    if (limit := values.get("limit_gap")) is not None:
        axes.axhline(
            float(arb(limit.lower if isinstance(limit, Interval) else limit)),
            c=CERTIFIED_COLOR,
            ls="-.",
            lw=1,
            label="certified limit",
        )


def _configure_scales(axes: Axes, is_linear_time: bool) -> None:
    """The gap's axis is logarithmic unless the gap stays within a factor of 20, where that has few ticks."""
    if not axes.lines:
        note = "Nothing to draw: the problem is too\nlarge, or the budget is too small."
        axes.text(0.5, 0.5, note, ha="center", va="center", size=8, transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return
    axes.set_xscale("linear" if is_linear_time else "log")
    if axes.dataLim.ymax > 20 * axes.dataLim.minposy:
        axes.set_yscale("log")
        axes.tick_params(which="minor", labelleft=False)
    axes.autoscale_view()


def _draw_panel(axes: Axes, run: Run) -> None:
    rate = run.decide_claim("rate", 0.5)
    # Neither kind of bound is visible within the range of floats.
    is_off_scale = rate.exact_values.keys() & {"tower_height", "log_exponent"}
    values, claim = {} if is_off_scale else rate.exact_values, run.claim
    span, is_linear_time = _select_time_span(run, values)
    horizon = until = run.get_horizon(span)
    if values.get("kind") == "exponential":  # doubles end near exp(−700)
        until = min(horizon, fmpq(((span + 500 / values["upper"]["exponent"]) / run.time_unit).ceil()))
    is_linear_time |= run.until is not None and run.until <= 10
    is_large = run.problem.family == "tabular" and len(run.problem.pairs) > MAX_SIMULATED_PAIRS
    if is_large and claim.method != "pg" and claim.step is None:
        rows, is_truncated = _certify_points(run, until, is_linear_time)
        style: dict[str, Any] = {"marker": "o", "ls": "", "c": CERTIFIED_COLOR, "label": "certified points"}
    else:
        target_gap = _evaluate_bound(values["upper"], arb(span)) if "upper" in values else 0
        rows, is_truncated = _simulate_gaps(run, until, target_gap)
        style = {"marker": "." if len(rows) < 40 else "", "c": SIMULATED_COLOR, "label": "simulated"}
    rows = rows[np.isfinite(rows[:, 1]) & (is_linear_time | (rows[:, 0] > 0))]
    rows = rows[rows[:, 1] > 0] if rows[:, 1].any() else rows
    if len(rows):
        axes.plot(*rows.T, lw=1.2, ms=4, zorder=3, **style)
    end = float(arb(until * run.time_unit))
    _draw_bounds(axes, values, end, is_linear_time)
    _configure_scales(axes, is_linear_time)
    if isinstance(values.get("bregman"), Interval) and end > 0:
        times = np.geomspace(end * (1e-2 if is_linear_time else 1e-6), end, 60)
        bregman = float(arb(values["bregman"].upper)) / times
        axes.set_ylim(axes.get_ylim())
        axes.plot(times, bregman, ":", c=CERTIFIED_COLOR, label="certified Bregman bound D/t")
    axes.set(xlabel="t = step × steps" if claim.step else "t")
    unit = " in (1−γ)μ·V" if run.problem.gamma else ""
    axes.set(ylabel=("regularised gap" if claim.regularize else "gap") + unit)
    axes.tick_params(which="both", labelsize=8)
    set_caption(
        axes, run.title + " (truncated)" * (is_truncated or until < horizon), _describe_rate(rate), math=True
    )


def draw_gaps(problem: Any, runs: list[Run]) -> ProblemFigure:
    figure, all_axes = create_panels(len(runs))
    with use_precision(256):
        run_with_shared_deadline(list(zip(all_axes, runs)), lambda task: _draw_panel(*task))
    figure.add_shared_legend()
    return figure
