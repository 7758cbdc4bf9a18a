"""Each condition of the rules about the limit of a run has a certificate that fails on it alone."""

from fractions import Fraction

import pytest
from support import assert_fails_only_on, edit_certificate

import pgproof
from pgproof import Bandit

SYMMETRIC_BANDIT = Bandit([[0], [1], [-1]], [1, 2, 2])


def prove_certificate(decide, problem, *arguments, rule, **options):
    result = decide(problem, *arguments, **options)
    assert result.witness["rule"] == rule
    return result.certificate


def build_certificate(features, rewards, claim, witness):
    problem = {"features": features, "rewards": rewards}
    return {"format": 1, "problem": problem, "claim": {"kind": "converges"} | claim, "witness": witness}


def make_vertex_cone():
    return prove_certificate(pgproof.converges, "counterexample1", start=[3, 3, 0], step="1/5", rule="cone")


def make_finite_maximum():
    witness = {"rule": "cone", "face": [1, 0], "held": [], "radius": "1/100", "curvature": "1/10", "path": []}
    claim = {"start": [0], "step": "1/10", "verdict": "refuted"}
    return build_certificate([[-1], [0], [1]], [0, 3, 0], claim, witness)


def make_optimal_cone():
    witness = {"rule": "cone", "face": [0], "held": [], "direction": [1], "pace": "1/2", "path": []}
    return build_certificate([[1], [0]], [1, 0], {"start": [9], "verdict": "proved"}, witness)


def make_capture_rate():
    return prove_certificate(pgproof.rate, "example1", start=[0, -9], step="1/5", rule="capture")


def make_capture():
    return edit_certificate(
        make_capture_rate(), {"claim": {"kind": "converges", "start": [0, -9], "verdict": "proved"}}
    )


def make_trapping_ratios():
    return prove_certificate(
        pgproof.converges, "proposition", start="-log(2),log(2)", step="any", rule="ratios"
    )


def make_converging_ratios():
    return prove_certificate(pgproof.converges, "example1", start=[0, -3], step="any", rule="ratios")


def make_stationary_start():
    return prove_certificate(pgproof.converges, SYMMETRIC_BANDIT, start=[0], rule="at-rest")


def make_npg_crossing(**options):
    return prove_certificate(pgproof.reaches, "example1", "1/10", method="npg", rule="npg-reaches", **options)


def make_equal_rows(count, rewards, verdict, **extra_keys):
    invariant = {"pair": [0, 1], "bound": 2, "covers": []}
    claim = {"start": [0], "verdict": verdict}
    return build_certificate(
        [[0]] * count, rewards, claim, {"rule": "ratios", "walls": [invariant]} | extra_keys
    )


def make_ratios_with_tied_optima():
    witness = {"rule": "ratios", "walls": [{"pair": [2, 0], "bound": "1/2", "covers": []}], "direction": [1]}
    return build_certificate([[1], [1], [0]], [1, 1, 0], {"start": [3], "verdict": "proved"}, witness)


def make_loose_ratios():
    entries = [{"pair": [a, 0], "bound": 9, "covers": []} for a in (1, 2)]
    witness = {"rule": "ratios", "walls": entries, "direction": [1]}
    return build_certificate([[2], [1], [0]], [2, 1, 0], {"start": [0], "verdict": "proved"}, witness)


def make_rate_with_tied_optima():
    witness = {"rule": "capture", "direction": [1, 1], "path": [], "nearest": [[2, "1/5"]]}
    claim = {"kind": "rate", "start": [3, 3], "verdict": "proved"}
    return build_certificate([[1, 0], [0, 1], [-1, -1]], [1, 1, 0], claim, witness)


def make_stationary_point():
    return prove_certificate(
        pgproof.converges, Bandit([[0], [1], [-1], [-2]], [0, 3, 1, 3]), rule="stationary-point"
    )


def make_stationary_start_with_trap():
    """The start never moves, so it must not be reported as stuck on the trap's action."""
    witness = {"rule": "bad-start", "start": [0], "step": 1, "trap": {"action": 3, "weights": [[2, 1]]}}
    return build_certificate([[-1], [0], [1], [2]], [5, 0, 3, 4], {"verdict": "refuted"}, witness)


def append_to_witness(certificate, path, entry):
    changed = edit_certificate(certificate, {})
    node = changed["witness"]
    for key in path:
        node = node[key]
    node.append(entry)
    return changed


CASES = {
    "fate.start": lambda: edit_certificate(make_stationary_start(), {"claim.start": None}),
    "fate.kind": lambda: edit_certificate(
        make_converging_ratios(), {"claim.kind": "rate", "claim.step": "1"}
    ),
    "fate.floor": lambda: edit_certificate(make_stationary_start(), {"problem.rewards": [2, 2, 2]}),
    "fate.level": lambda: edit_certificate(
        make_stationary_start(), {"claim.kind": "reaches", "claim.gap": "1/2"}
    ),
    "fate.step": lambda: edit_certificate(make_vertex_cone(), {"claim.step": "any", "witness.step": -1}),
    "fate.any": lambda: edit_certificate(make_capture(), {"claim.step": "any", "witness.step": 1}),
    "fate.trap": make_stationary_start_with_trap,
    "capture.margin": lambda: edit_certificate(make_capture(), {"witness.direction": [0, 1]}),
    "capture.gap": lambda: edit_certificate(make_capture(), {"claim.start": [6, 8]}),
    "capture.step": lambda: edit_certificate(make_capture(), {"claim.step": 10**9}),
    "capture.depth": lambda: edit_certificate(
        make_capture(), {"witness.rule": "deep-capture", "claim.start": [0, 0]}
    ),
    "climb.passed": lambda: edit_certificate(
        prove_certificate(pgproof.converges, "example1", start=[6, 8], rule="climb"),
        {"witness.levels": 1, "witness.separators": [[0, -1]], "witness.plateaus": []},
    ),
    "cone.face": lambda: edit_certificate(make_optimal_cone(), {"witness.face": []}),
    "cone.arms": lambda: append_to_witness(make_vertex_cone(), ["held"], [1, []]),
    "cone.weights": lambda: append_to_witness(make_vertex_cone(), ["held", 0, 1], [0, 1]),
    "cone.curvature": lambda: edit_certificate(
        make_finite_maximum(), {"witness.curvature": "-1/10", "witness.radius": "-1/100"}
    ),
    "cone.concave": lambda: edit_certificate(make_finite_maximum(), {"witness.curvature": 1}),
    "cone.stable": lambda: edit_certificate(make_finite_maximum(), {"claim.step": 4}),
    "cone.ball": lambda: edit_certificate(make_finite_maximum(), {"claim.start": ["1/100"]}),
    "cone.worse": lambda: edit_certificate(
        make_vertex_cone(), {"witness.held": [], "claim.start": [9, 9, 0]}
    ),
    "cone.margin": lambda: edit_certificate(make_optimal_cone(), {"witness.direction": [-1]}),
    "cone.forward": lambda: edit_certificate(make_optimal_cone(), {"witness.pace": 0}),
    "cone.pace": lambda: edit_certificate(make_optimal_cone(), {"claim.step": 10**5}),
    "cone.held": lambda: edit_certificate(make_vertex_cone(), {"witness.held.0.1": [[2, "1/2"], [3, "1/2"]]}),
    "ratio.size": lambda: make_equal_rows(101, [1] + [0] * 100, "refuted"),
    "ratio.start": lambda: edit_certificate(make_trapping_ratios(), {"claim.start": [0, 0]}),
    "ratio.cover": lambda: append_to_witness(
        make_trapping_ratios(), ["walls", 0, "covers"], [[1, 2], [0, 1]]
    ),
    "ratio.falls": lambda: edit_certificate(make_trapping_ratios(), {"witness.walls.0.covers": []}),
    "ratio.bounded": lambda: make_equal_rows(3, [1, 0, 1], "refuted"),
    "ratio.unique": make_ratios_with_tied_optima,
    "ratio.gap": make_loose_ratios,
    "rest.rational": lambda: edit_certificate(make_stationary_start(), {"claim.start": ["1e-9"]}),
    "rest.gradient": lambda: edit_certificate(make_stationary_start(), {"claim.start": ["log(2)"]}),
    "rate.leader": make_rate_with_tied_optima,
    "rate.weights": lambda: append_to_witness(make_capture_rate(), ["nearest"], [2, 0]),
    "rate.margin": lambda: edit_certificate(make_capture_rate(), {"witness.nearest": [[2, "1/9"]]}),
    "rate.shortest": lambda: edit_certificate(make_capture_rate(), {"witness.nearest": [[2, 1]]}),
    "flat.rewards": lambda: edit_certificate(make_capture_rate(), {"witness": {"rule": "flat"}}),
    "stationary.gap": lambda: build_certificate(
        [[1], [1]], [0, 0], {"verdict": "refuted"}, {"rule": "stationary-point", "point": [0], "radius": 1}
    ),
    "stationary.contracts": lambda: edit_certificate(make_stationary_point(), {"witness.point": [1]}),
    "npg.time": lambda: edit_certificate(
        prove_certificate(pgproof.rate, "example1", method="npg", rule="npg-limit"), {"witness.from_time": -1}
    ),
    "crossing.order": lambda: edit_certificate(
        certificate := make_npg_crossing(), {"witness.cuts": ["1/100", 0, *certificate["witness"]["cuts"]]}
    ),
    "crossing.earlier": lambda: edit_certificate(make_npg_crossing(step="1/5"), {"witness.cuts": [100]}),
    "crossing.never": lambda: edit_certificate(
        make_npg_crossing(), {"witness.outcome": "never", "claim.verdict": "refuted"}
    ),
    "crossing.width": lambda: edit_certificate(make_npg_crossing(), {"witness.width": "1/1000"}),
    "crossing.below": lambda: edit_certificate(make_npg_crossing(), {"witness.cuts": []}),
}


@pytest.mark.parametrize("condition", CASES)
def test_a_certificate_fails_on_each_condition_alone(condition):
    assert_fails_only_on(condition, CASES[condition]())


def test_the_handwritten_certificates_hold_before_they_are_edited():
    assert pgproof.check(make_optimal_cone()).verdict == "proved"
    assert Fraction(2) in pgproof.check(make_finite_maximum()).values["limit_gap"]
    assert pgproof.check(make_equal_rows(100, [1] + [0] * 99, "refuted")).verdict == "refuted"


@pytest.mark.parametrize("method", ["pg", "npg"])
def test_a_gap_that_is_always_zero_has_no_rate(method):
    witness = {"rule": "cone", "face": [0], "held": [], "path": [], "nearest": []}
    if method == "npg":
        witness = {"rule": "npg-limit", "weights": [1], "from_time": 0}
    with pytest.raises(pgproof.Rejected):
        pgproof.check(
            build_certificate([[1]], [1], {"kind": "rate", "method": method, "verdict": "proved"}, witness)
        )
