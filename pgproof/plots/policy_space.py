"""The state-action polygon and the square of policies of a problem with states, with each method's paths."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from flint import arb, fmpq
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import softmax

from pgproof.api.decision import decide_within_fraction
from pgproof.core.errors import InputError
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.numerics.logarithms import LogSum
from pgproof.core.numerics.rationals import Vector
from pgproof.plots.canvas import (
    CERTIFIED_COLOR,
    LITERAL_TEXT,
    NEUTRAL_COLOR,
    REWARD_COLORMAP,
    SIMULATED_COLOR,
    Array,
    ProblemFigure,
    compute_contour_levels,
    compute_hull_vertices,
    convert_to_floats,
    create_panels,
    set_caption,
    truncate_label,
)
from pgproof.plots.objective import FloatObjective
from pgproof.plots.runs import Point, Run, run_with_shared_deadline, simulate_run
from pgproof.solvers.integrator.batch_fields import DOUBLES

MAX_STATES = 30
_DEFAULT_STARTS = [(1, 1), (2, 6), (5, 1), (5, 5), (9, 1), (9, 7)]
"""The two free probabilities of the default starts, in tenths."""

type Projection = Callable[[Sequence[Any]], Array]
"""The two coordinates of a policy on the reachable part, whose entries may be arrays."""


def _list_choice_blocks(reachable: MDPData) -> list[range]:
    return [block for block in reachable.of_state if len(block) > 1]


def has_policy_square(mdp: MDPData) -> bool:
    reachable = restrict_to_reachable(mdp).mdp
    return reachable.S <= MAX_STATES and [len(block) for block in _list_choice_blocks(reachable)] == [2, 2]


def _build_policy(reachable: MDPData, x: Any, y: Any) -> list[Any]:
    """Map the unit square to policies: two choices between two actions, or one among three."""
    pairs = [k for block in _list_choice_blocks(reachable) for k in block]
    masses = dict(
        zip(pairs, [x, 1 - x, y, 1 - y] if len(pairs) == 4 else [x, (1 - x) * y, (1 - x) * (1 - y)])
    )
    return [masses.get(k, 0 * x + 1) for k in range(len(reachable.pairs))]


def _move_start(run: Run, policy: Vector) -> Run:
    """Return `run` from `policy` or, with features, from the θ whose log-odds are nearest to its own."""
    if run.problem.family == "tabular":
        return replace(run, claim=replace(run.claim, policy=policy))
    objective = FloatObjective(run.problem, run.claim.regularize)
    logits = np.log(convert_to_floats(policy)) - objective.log_reference
    first_pairs = np.array(objective.block_starts)[objective.pair_states]
    theta = np.linalg.lstsq(objective.X - objective.X[first_pairs], logits - logits[first_pairs])[0]
    return replace(
        run, claim=replace(run.claim, theta=tuple(LogSum.parse(f"{x:.3e}", "start") for x in theta))
    )


def _draw_paths(
    axes: Axes, run: Run, starts: list[Vector], project_policy: Projection, suboptimal_pairs: list[int]
) -> None:
    """Draw a path from each policy in `starts` or, if there is none, from the run's own start.

    A path ends when `suboptimal_pairs` have negligible probability or, for σ < 1, at the boundary.
    """
    mdp, claim = run.problem, run.claim
    reachable, truncations = restrict_to_reachable(mdp), []
    objective = None if mdp.family == "tabular" else FloatObjective(mdp, claim.regularize)
    time_horizon = 10**4 if claim.sigma is None or claim.sigma <= 1 else 10 ** int(3 * claim.sigma)
    default_time = time_horizon / (max(mdp.r) - min(mdp.r) or fmpq(1))
    until = run.get_horizon(run.estimate_settling_time() if objective else default_time)

    def compute_policy(point: Point) -> list[float]:
        theta = np.array([float(x) for x in point.theta])
        if objective:
            return reachable.restrict(np.exp(objective.compute_log_policy(theta)).tolist())
        return reachable.restrict(
            [p for block in mdp.of_state for p in softmax(theta[block.start : block.stop])]
        )

    def draw_path(path_run: Run) -> None:
        min_probability = float(arb(min(path_run.claim.policy or [fmpq(1, 10)]))) * 0.02

        def is_final(pi: list[float]) -> bool:
            if run.can_reach_boundary:
                return min(pi) < min_probability
            return sum(pi[k] for k in suboptimal_pairs) < min_probability and not claim.regularize

        policies, is_truncated = simulate_run(path_run, until, compute_policy, is_final, 5)
        truncations.append(is_truncated)
        if not policies:
            return
        path = project_policy(list(np.transpose(policies)))
        axes.plot(*path, c=SIMULATED_COLOR, lw=1.2, label="simulated path", clip_on=False)
        axes.plot(*path[:, 0], "o", ms=3.5, mfc="white", mec=NEUTRAL_COLOR, mew=0.7, label="start")

    run_with_shared_deadline([_move_start(run, start) for start in starts] or [run], draw_path)
    set_caption(axes, run.title + " (truncated)" * any(truncations))


def _draw_panels(
    mdp: MDPData, runs: list[Run], project_policy: Projection, configure_axes: Callable[[Axes], None]
) -> ProblemFigure:
    """Draw a panel for each method, over the reward of every policy."""
    restriction = restrict_to_reachable(mdp)
    reachable, evaluator = restriction.mdp, Evaluator(restriction.mdp, DOUBLES)
    grid = _build_policy(reachable, *np.meshgrid(*[(1 - np.cos(np.linspace(0, np.pi, 60))) / 2] * 2))
    rewards = np.tensordot(convert_to_floats(reachable.r), np.array(evaluator.compute_frequencies(grid)), 1)
    policies = (
        []
        if "start" in runs[0].options
        else [_build_policy(reachable, fmpq(x, 10), fmpq(y, 10)) for x, y in _DEFAULT_STARTS]
    )
    uniform = [fmpq(1, len(block)) for block in mdp.of_state for _ in block]
    starts = [tuple(restriction.extend(policy, uniform)) for policy in policies]
    optimal = decide_within_fraction(reachable, "optimum").exact_values.get("optimal_actions", [[]])
    vertices = [[float(a == chosen[s]) for s, a in reachable.pairs] for chosen in product(*optimal)]
    suboptimal_pairs = [k for k in range(len(reachable.pairs)) if not any(vertex[k] for vertex in vertices)]

    figure, all_axes = create_panels(len(runs), (3.1, 3.1))
    for axes in all_axes:
        bands = axes.contourf(
            *project_policy(grid),
            rewards,
            compute_contour_levels(rewards, 10),
            cmap=REWARD_COLORMAP,
            alpha=0.7,
        )
        for vertex in vertices:
            label = "certified maximiser of R"
            axes.plot(
                *project_policy(vertex),
                "*",
                ms=13,
                mfc=CERTIFIED_COLOR,
                mec="white",
                clip_on=False,
                zorder=4,
                label=label,
            )
        configure_axes(axes)
    figure.colorbar(bands, ax=all_axes, label="reward R", shrink=0.8, pad=0.02, ticks=MaxNLocator(5))
    run_with_shared_deadline(
        list(zip(all_axes, runs)),
        lambda task: _draw_paths(task[0], task[1], starts, project_policy, suboptimal_pairs),
    )
    figure.add_shared_legend()
    return figure


def _format_pair(reachable: MDPData, k: int, template: str) -> str:
    s, a = reachable.pairs[k]
    return template.format(s=truncate_label(reachable.states[s]), a=truncate_label(reachable.actions[a]))


def draw_policy_square(mdp: MDPData, runs: list[Run]) -> ProblemFigure:
    """The axes are the probabilities of the first action in the two states that have a choice."""
    if not has_policy_square(mdp):
        raise InputError(
            f"policy: it needs at most {MAX_STATES} reachable states, of which exactly two have a choice, "
            "each of two actions; try gap"
        )
    reachable = restrict_to_reachable(mdp).mdp
    x_pair, y_pair = (block[0] for block in _list_choice_blocks(reachable))

    def configure_axes(axes: Axes) -> None:
        axes.set(xlim=(0, 1), ylim=(0, 1), xticks=(0, 1), yticks=(0, 1), aspect="equal")
        axes.set_xlabel(_format_pair(reachable, x_pair, "π({a} | {s})"), labelpad=-8, **LITERAL_TEXT)
        axes.set_ylabel(_format_pair(reachable, y_pair, "π({a} | {s})"), labelpad=-6, **LITERAL_TEXT)

    return _draw_panels(mdp, runs, lambda pi: np.array([pi[x_pair], pi[y_pair]]), configure_axes)


def draw_polytope(mdp: MDPData, runs: list[Run]) -> ProblemFigure:
    """The axes are the frequencies of two pairs, which determine the others."""
    reachable = restrict_to_reachable(mdp).mdp
    if len(reachable.pairs) - reachable.S != 2 or reachable.S > MAX_STATES:
        raise InputError(
            f"polytope: it needs a polygon on at most {MAX_STATES} states, and this MDP's has dimension "
            f"{len(reachable.pairs) - reachable.S:,} on {reachable.S:,}; try gap"
        )
    x_pair, y_pair = (k for block in _list_choice_blocks(reachable) for k in block[:-1])
    evaluator = Evaluator(reachable, DOUBLES)

    def project_policy(pi: Sequence[Any]) -> Array:
        eta = evaluator.compute_frequencies(pi)
        return np.array([eta[x_pair], eta[y_pair]])

    def configure_axes(axes: Axes) -> None:
        vertices = np.array(
            [project_policy(_build_policy(reachable, x, y)) for x, y in product((0.0, 1.0), repeat=2)]
        )
        axes.fill(*compute_hull_vertices(vertices).T, fc="none", ec=NEUTRAL_COLOR, lw=0.8)
        axes.set_xlabel(_format_pair(reachable, x_pair, "η({s}, {a})"), **LITERAL_TEXT)
        axes.set_ylabel(_format_pair(reachable, y_pair, "η({s}, {a})"), **LITERAL_TEXT)
        axes.use_sticky_edges = False
        axes.tick_params(labelsize=8)

    return _draw_panels(mdp, runs, project_policy, configure_axes)
