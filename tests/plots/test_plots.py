"""What the plots draw, against NumPy and SciPy computations from the definitions."""

import io
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import same_color
from scipy.integrate import solve_ivp
from support import run_command

import pgproof
from benchmarks.reference_model import ReferenceModel
from pgproof.cli import main
from pgproof.plots import gaps, runs
from pgproof.plots.canvas import CERTIFIED_COLOR

X, R = np.array([[0, -2], [-1, 0], [0, 1], [2, 0]]), np.array([9, 8, 7, 6])
P, REWARDS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]]]), np.array([[1, 0], [2, 0]])
BANDIT_MODEL = ReferenceModel.from_arrays([X], [R])
TWO_STATE_MODEL = ReferenceModel.from_arrays(np.eye(4), REWARDS, P, 0.9, [0.8, 0.2], method="kakade")
LABELS = ["$5 & $6", r"a\$b_c^", "100% <b>x</b>", "Привет é"]


def get_curves(axes, label):
    return [line.get_xydata() for line in axes.lines if label in line.get_label()]


def get_bound_curves(axes):
    """The times and the two sides of the certified bounds."""
    lower, upper = (line.get_xydata() for line in axes.lines if line.get_label().startswith("_"))
    return lower[:, 0], lower[:, 1], upper[:, 1]


def compute_frequencies(pi):
    return TWO_STATE_MODEL.compute_frequencies(np.log(np.maximum(pi, 1e-300)).ravel()).reshape(2, 2)


def integrate_kakade(pi, times):
    thetas = TWO_STATE_MODEL.sample_flow(np.log(pi).ravel(), times)
    return TWO_STATE_MODEL.compute_policy(thetas).reshape(-1, 2, 2)


def test_the_landscape_shows_the_iterates_over_the_reward():
    axes = pgproof.plot("example1", start=[1, 2], step="1/5", steps=40).axes[0]
    iterates = [np.array([1.0, 2.0])]
    for _ in range(40):
        iterates.append(iterates[-1] + BANDIT_MODEL.compute_velocity(iterates[-1]) / 5)
    pg, npg = get_curves(axes, "PG, simulated")
    assert pg[-1] == pytest.approx(iterates[-1], abs=1e-6)
    assert all(abs(iterates - point).sum(axis=1).min() < 1e-6 for point in pg)
    assert npg == pytest.approx(np.array([[1, 2], [1, 2] + 8 * np.linalg.lstsq(X, R)[0]]))
    (bands,) = axes.collections
    for theta in ([3, -10], [-3, -0.2], [0, 4]):
        k = np.searchsorted(bands.levels, 9 - BANDIT_MODEL.compute_gap(np.array(theta))) - 1
        assert bands.get_paths()[k].contains_point(theta)


def test_large_features_only_scale_the_path():
    axes = pgproof.plot(pgproof.Bandit(X * 10**9, R), method="pg", time="1e-17").axes[0]
    expected = BANDIT_MODEL.integrate_flow([0, 0], 10)
    assert get_curves(axes, "simulated")[0][-1] * 1e9 == pytest.approx(expected, rel=1e-6)


def test_a_bandits_gaps_lie_inside_their_bounds():
    pg, npg = pgproof.plot("example1", "gap").axes
    flow = solve_ivp(
        lambda _, x: BANDIT_MODEL.compute_velocity(x),
        (0, 1e5),
        [0, 0],
        dense_output=True,
        rtol=1e-10,
        atol=1e-10,
    )
    weights = np.linalg.lstsq(X, R)[0]
    for axes, theta in ((pg, flow.sol), (npg, lambda t: t * weights)):
        ((times, gaps),) = (curve.T for curve in get_curves(axes, "simulated"))
        assert gaps == pytest.approx([BANDIT_MODEL.compute_gap(theta(t)) for t in times], rel=1e-6)
        assert gaps[-1] < 1e-4
        assert all(
            lower <= BANDIT_MODEL.compute_gap(theta(t)) <= upper
            for t, lower, upper in zip(*get_bound_curves(axes))
        )
    assert [(axes.get_xscale(), axes.get_yscale()) for axes in (pg, npg)] == [("log",) * 2, ("linear", "log")]


def test_a_trapped_run_shows_its_limit_and_no_bounds():
    (axes,) = pgproof.plot("example2", "gap", method="pg", start=[6, 8], step="1/5").axes
    assert get_curves(axes, "certified limit")[0][0, 1] == 1
    assert get_curves(axes, "simulated")[0][-1, 1] == pytest.approx(1, abs=1e-3)
    assert not axes.collections


def test_an_mdps_gap_lies_inside_its_bounds():
    (axes,) = pgproof.plot("two-state", "gap", method="kakade").axes

    def compute_gaps(times):
        return np.array(
            [
                1.84 - (compute_frequencies(pi) * REWARDS).sum()
                for pi in integrate_kakade([[0.5] * 2] * 2, times)
            ]
        )

    times, curve = get_curves(axes, "simulated")[0].T
    assert curve == pytest.approx(compute_gaps(times), rel=1e-4)
    times, lower, upper = get_bound_curves(axes)
    assert (lower < compute_gaps(times)).all() and (compute_gaps(times) < upper).all()


def test_a_regularised_curve_reaches_its_bounds():
    (axes,) = pgproof.plot("two-state", "gap", method="morimura", step=1, regularize="1/10").axes
    (end, last), (times, lower, upper) = get_curves(axes, "simulated")[0][-1], get_bound_curves(axes)
    assert end == times[-1]
    assert 0 < lower[-1] <= last <= upper[-1] < 1e-20


def test_certified_points_replace_the_curve_of_a_large_mdp(monkeypatch):
    monkeypatch.setattr(gaps, "MAX_SIMULATED_PAIRS", 3)
    (axes,) = pgproof.plot("two-state", "gap", method="kakade", time=6).axes
    times, values = get_curves(axes, "certified points")[0].T
    expected = [
        1.84 - (compute_frequencies(pi) * REWARDS).sum() for pi in integrate_kakade([[0.5] * 2] * 2, times)
    ]
    assert values == pytest.approx(expected, rel=2e-3)
    assert not get_curves(axes, "simulated")


@pytest.mark.parametrize(
    ("kind", "project", "best"),
    [
        ("policy", lambda pi: pi[:, 0], [0, 1]),
        ("polytope", lambda pi: compute_frequencies(pi)[:, 0], [0, 0.92]),
    ],
)
def test_paths_in_the_square_and_in_the_polygon(kind, project, best):
    start = np.array([[0.75, 0.25], [0.2, 0.8]])
    axes = pgproof.plot("two-state", kind, method="kakade", start=start, time=2).axes[0]
    (path,) = get_curves(axes, "simulated")
    assert path[[0, -1]] == pytest.approx(
        np.array([project(pi) for pi in integrate_kakade(start, [0, 2])]), abs=1e-4
    )
    assert get_curves(axes, "maximiser")[0][0] == pytest.approx(best)
    if kind == "polytope":
        vertices = {tuple(project(np.eye(2)[[a, b]]).round(9)) for a in (0, 1) for b in (0, 1)}
        assert set(map(tuple, axes.patches[0].get_xy().round(9))) == vertices


def test_the_euclidean_flow_is_a_straight_line_to_the_boundary():
    axes = pgproof.plot("two-state", "polytope", sigma=0).axes[0]
    paths = get_curves(axes, "simulated")
    slopes = np.concatenate([np.divide(*(path[1:] - path[0]).T) for path in paths])
    assert len(paths) == 6
    assert slopes == pytest.approx(slopes[0], abs=1e-3)
    assert "truncated" not in axes.get_title()


@pytest.mark.parametrize(("name", "margin"), [("example2", 3), ("counterexample1", 2)])
def test_along_the_trapping_direction_the_best_action_lies_beyond_the_responsible_ones(name, margin):
    axes = pgproof.plot(name, "hull").axes[0]
    ((tail, head),), (responsible,) = get_curves(axes, "trapping direction"), get_curves(axes, "responsible")
    assert tail == pytest.approx(get_curves(axes, "stuck here")[0][0])
    margins = (tail - responsible) @ (head - tail)
    assert margins == pytest.approx([margins[0]] * 2)
    assert (tail - get_curves(axes, "best")[0][0]) @ (head - tail) == pytest.approx(margin * margins[0])


def test_the_ordering_direction_sorts_the_rows_by_reward():
    axes = pgproof.plot("example1", "hull").axes[0]
    ((tail, head),) = get_curves(axes, "ordering direction")
    assert (np.diff(X @ (head - tail)) < 0).all()
    (markers,) = (x for x in axes.collections if isinstance(x, PathCollection))
    assert dict(zip(markers.get_array(), markers.get_offsets().tolist())) == dict(zip(R, X.tolist()))


def test_the_graph_lists_each_transition():
    mdp = pgproof.MDP([[["1/3", "2/3"], [1, 0]], [[0, 1], None]], [[1, 5], [-2, None]], "1/2")
    texts = {text.get_text() for text in pgproof.plot(mdp, "graph").axes[0].texts} - {""}
    assert texts == {"s1", "s2", "a1: r = 1, p = 1/3\na2: r = 5", "a1: r = 1, p = 2/3", "a1: r = -2"}


def test_an_undecided_rate_is_not_drawn_as_certified(monkeypatch):
    def return_undecided(problem, kind, time_fraction, **options):
        return pgproof.Result.undecided(problem, None, "no lemma applies")

    monkeypatch.setattr(runs, "decide_within_fraction", return_undecided)
    for kind in ("gap", "landscape"):
        figure = pgproof.plot("example1", kind, time=20)
        texts = [axes.get_title() for axes in figure.axes] + [x.get_text() for x in figure.legends[0].texts]
        assert "undecided" in texts[0]
        assert "certified" not in " ".join(texts)
        assert len(get_curves(figure.axes[0], "simulated")[0]) > 10
        assert not any(same_color(x.get_color(), CERTIFIED_COLOR) for axes in figure.axes for x in axes.lines)


@pytest.mark.parametrize(
    ("problem", "kind"), [("example1", "landscape"), ("example1", "gap"), ("two-state", "policy")]
)
def test_a_timeout_is_drawn_as_truncated(problem, kind):
    assert "truncated" in pgproof.plot(problem, kind, method="pg", budget="1e-9").axes[0].get_title()


def test_a_run_that_the_integrator_cannot_follow_is_drawn_as_truncated(monkeypatch):
    monkeypatch.setattr("pgproof.solvers.integrator.batch_fields.MAX_UNKNOWNS", 4)
    assert "truncated" in pgproof.plot("two-state", "policy", method="pg").axes[0].get_title()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("features", "rewards"),
    [
        ([[0], [1], [2], [3]], [1, 5, 2, 3]),
        ([[1, 1]], [1]),
        ([[0, 0], [1, 0], [0, 1], [1, 0], [1, 1]], [1, 2, 2, 0, 1]),
        (np.random.default_rng(0).integers(-9, 9, (40, 3)), range(40)),
    ],
    ids=["one feature", "one action", "ties", "many actions"],
)
def test_degenerate_bandits_are_drawn(features, rewards):
    bandit = pgproof.Bandit(features, rewards)
    hull, gap = pgproof.plot(bandit, "hull"), pgproof.plot(bandit, "gap", method="npg", time=1)
    hull.savefig(io.BytesIO(), dpi=20)
    assert len(get_curves(hull.axes[0], "best")[0]) == list(rewards).count(max(rewards))
    assert get_curves(gap.axes[0], "simulated")[0][0] == pytest.approx([0, max(rewards) - np.mean(rewards)])


def test_labels_stay_text(tmp_path):
    pgproof.plot(pgproof.Bandit(X[[0, 2, 1, 3]], R, LABELS), "hull", tmp_path / "hull.svg")
    mdp = pgproof.MDP(P, REWARDS, "9/10", states=LABELS[:2], actions=LABELS[2:])
    pgproof.plot(mdp, "graph", tmp_path / "graph.svg")
    for file in ("hull.svg", "graph.svg"):
        text = "".join(ElementTree.parse(tmp_path / file).getroot().itertext())
        assert [label for label in LABELS if label not in text] == []


def test_the_command_draws_and_notes_a_missing_font_once(tmp_path):
    unknown = "\U00013000\U00018b00\U0001b170\U00030edd"
    pgproof.save(pgproof.Bandit(X, R, [unknown, "b", "c", "d"]), tmp_path / "b.json")
    process = run_command("plot", "b.json", "hull", "-o", "out/hull.png", cwd=tmp_path)
    assert (process.returncode, process.stdout.split()[0]) == (0, "wrote")
    assert (tmp_path / "out/hull.png").read_bytes().startswith(b"\x89PNG")
    assert process.stderr.count("no installed font") == 1
    assert "Glyph" not in process.stderr


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("example1", {"kind": "pie"}, "kind: expected"),
        ("example1", {"output": "a.jpg"}, "a.jpg: expected the suffix"),
        ("example1", {"kind": "polytope"}, "plots of a bandit"),
        ("example1", {"kind": "hull", "step": 1}, "shows no run"),
        ("example1", {"start": [1]}, "start"),
        ("counterexample1", {"kind": "landscape"}, "needs 2 features"),
        ("two-state", {"method": "pg", "sigma": 2}, "sigma: only"),
        (pgproof.MDP([[[1]] * 4], [[1, 2, 3, 4]], 0), {"kind": "polytope"}, "dimension 3"),
        (pgproof.Bandit([["1e200", 0], [0, 1]], [1, 2]), {}, "too large to draw"),
    ],
)
def test_bad_requests_are_refused(problem, options, message):
    with pytest.raises(pgproof.InputError, match=message):
        pgproof.plot(problem, **options)


def test_a_missing_extra_gives_one_line(monkeypatch, capsys, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.setattr(sys, "argv", ["pgproof", "plot", "example1", "-o", str(tmp_path / "a.png")])
    with pytest.raises(SystemExit) as end:
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert end.value.code == 2
    assert "pip install" in line and "plot" in line
