"""The transition graph of an MDP."""

import textwrap

import numpy as np

from pgproof.core.errors import InputError
from pgproof.formatting.text import format_result_value
from pgproof.plots.canvas import (
    CERTIFIED_COLOR,
    LITERAL_TEXT,
    ProblemFigure,
    create_panels,
    set_caption,
    truncate_label,
)
from pgproof.problems.mdp import MDP

MAX_STATES = 30
MAX_TRANSITIONS = 40


def draw_graph(mdp: MDP) -> ProblemFigure:
    """Draw the states on a circle. Each edge lists its actions, with their rewards and probabilities."""
    if mdp.S > MAX_STATES or sum(map(len, mdp.P)) > MAX_TRANSITIONS:
        raise InputError(
            f"graph: it shows at most {MAX_STATES} states and {MAX_TRANSITIONS} transitions; try gap"
        )
    arrows: dict[tuple[int, int], list[str]] = {}
    for (s, a), r, successors in zip(mdp.pairs, mdp.r, mdp.P):
        for t, p in successors:
            probability = f", p = {format_result_value(p, is_brief=True)}" * (p != 1)
            text = (
                f"{truncate_label(mdp.actions[a])}: r = {format_result_value(r, is_brief=True)}{probability}"
            )
            arrows.setdefault((s, t), []).append(text)
    positions = -np.exp(-2j * np.pi * np.arange(mdp.S) / mdp.S)
    figure, (axes,) = create_panels(1, (3.6, 1.5) if mdp.S <= 2 else (4.4, 4.4))
    parameters = np.linspace(0, 1, 41)
    for (s, t), texts in arrows.items():
        source, target = positions[s], positions[t]
        if s == t:
            curve = source * (1.25 - 0.25 * np.exp(2j * np.pi * parameters))
        else:
            curve = source + (target - source) * (parameters + 0.6j * parameters * (1 - parameters))
        axes.plot(curve.real, curve.imag, c="#777777", lw=1)
        head, tail = ((z.real, z.imag) for z in curve[[31, 30]])
        axes.annotate(
            "", head, tail, arrowprops={"arrowstyle": "-|>", "color": "#777777", "mutation_scale": 16}
        )
        box = {"fc": "white", "ec": "none", "pad": 1}
        middle, text = curve[20], "\n".join(texts)
        if s == t:
            vertical_sign = 1 if source.imag > -0.1 else -1
            middle = 1.25 * source + 0.29j * vertical_sign
        alignment = "center" if s != t else "bottom" if vertical_sign > 0 else "top"
        axes.text(middle.real, middle.imag, text, ha="center", va=alignment, size=8, bbox=box, **LITERAL_TEXT)
    for z, name in zip(positions, mdp.states):
        box = {"boxstyle": "round,pad=0.5", "fc": "#dcecf7", "ec": CERTIFIED_COLOR}
        text = textwrap.fill(truncate_label(name), 12)
        axes.text(z.real, z.imag, text, ha="center", va="center", bbox=box, **LITERAL_TEXT)
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.margins(0.12, 0.3 if mdp.S <= 2 else 0.12)
    set_caption(axes, f"discount {format_result_value(mdp.gamma, is_brief=True)}")
    return figure
