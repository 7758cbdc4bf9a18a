"""What the checker rejects."""

import json
from functools import cache

import pytest
import sympy
from flint import arb
from hypothesis import given
from hypothesis import strategies as st
from support import assert_fails_only_on, edit_certificate

import pgproof
from pgproof.core.numerics.balls import use_precision
from pgproof.core.rules.identities.catalog import IDENTITIES, STATEMENTS
from pgproof.core.rules.identities.comparison import decode_tree
from pgproof.core.rules.identities.field import DifferentialField
from pgproof.provers.identities.named import encode_tree
from pgproof.reproduction import algebra, derivatives, geometry
from pgproof.symbolic.catalog import DERIVATIONS

EVIDENCE = {
    e.file: e for module in (algebra, derivatives, geometry) for row in module.ROWS for e in row.evidence
}


@cache
def get_certificate(label):
    return json.loads(json.dumps(EVIDENCE[f"identities/{label}.json"].build_result().certificate))


def iterate_leaves(node, path):
    if isinstance(node, list):
        for k, child in enumerate(node):
            yield from iterate_leaves(child, f"{path}.{k}")
    else:
        yield path, node


def derive_certificate(name):
    return pgproof.derive(name).certificate


def test_every_name_has_a_derivation_a_summary_and_a_row():
    assert set(IDENTITIES) == set(DERIVATIONS) == set(pgproof.derive())
    results = {file: evidence.build_result() for file, evidence in EVIDENCE.items()}
    assert {result.certificate["claim"].get("name") for result in results.values()} >= {
        *IDENTITIES,
        *STATEMENTS,
    }
    for file, result in results.items():
        assert pgproof.check(json.loads(json.dumps(result.certificate))).verdict == EVIDENCE[file].verdict


@pytest.mark.parametrize("name", IDENTITIES)
def test_a_flipped_sign_and_a_dropped_term_are_rejected(name):
    result = pgproof.derive(name)
    entry = result.expression[0] if result.expression.is_Matrix else result.expression
    assert result.witness["expression"][0][0] == encode_tree(entry)
    dropped = entry - sympy.Add.make_args(sympy.expand_mul(entry))[0]
    for wrong in (-entry, dropped):
        assert_fails_only_on(
            "identity.equal",
            edit_certificate(result.certificate, {"witness.expression.0.0": encode_tree(wrong)}),
        )


@pytest.mark.parametrize(
    ("label", "path"),
    [
        ("conditional-entropy-hessian", "kernel.1.2"),
        ("conditional-entropy-hessian", "squares.0.1"),
        ("softmax-regularity", "kernel.0.0"),
        ("softmax-regularity", "inverse.3.3"),
        ("npg-ratio-example1", "weights.0.0"),
        ("policy-gradient-theorem", "rho.1"),
        ("policy-gradient-theorem", "V.0"),
        ("psi-is-not-kakade", "rho.0"),
        ("printed-psi-hessian", "rho.0"),
        ("reward-not-convex", "rho.0"),
        ("concave-bounded", "point.0"),
        ("concave-bounded-above", "point.0"),
    ],
)
def test_each_other_part_of_a_witness_is_checked(label, path):
    with pytest.raises(pgproof.Rejected) as rejection:
        pgproof.check(edit_certificate(get_certificate(label), {f"witness.{path}": "1/7"}))
    assert rejection.value.condition == "identity.equal"


def test_a_rejection_shows_both_sides_in_the_definitions_names():
    with pytest.raises(pgproof.Rejected, match=r"row 0, column 0: x_2 == .*/\(x_1\).* does not hold"):
        pgproof.check(
            edit_certificate(derive_certificate("fisher-invariance"), {"witness.expression.0.0": "x_2"})
        )


def test_an_expression_is_defined_wherever_the_statement_claims_it():
    base = derive_certificate("fisher-invariance")
    entry, divisor = base["witness"]["expression"][0][0], ["+", "x_1", "-1"]
    singular = ["*", entry, divisor, ["^", divisor, "-1"]]
    assert_fails_only_on("identity.divisors", edit_certificate(base, {"witness.expression.0.0": singular}))
    imaginary = ["+", entry, ["*", "0", ["log", ["*", "-1", "x_1"]]]]
    assert_fails_only_on("identity.functions", edit_certificate(base, {"witness.expression.0.0": imaginary}))


def test_a_certificate_is_invalid_for_another_problem_size_or_sigma():
    for modified in (
        edit_certificate(
            get_certificate("npg-ratio-example1"), {"problem": pgproof.load("example2").as_dict()}
        ),
        edit_certificate(get_certificate("pg-decomposition"), {"claim.options.actions": 5}),
        edit_certificate(get_certificate("sigma-hessian-2"), {"claim.options.sigma": "3"}),
        edit_certificate(get_certificate("kakade-gram"), {"claim.name": "morimura-gram"}),
        edit_certificate(get_certificate("legendre-type-euclidean"), {"claim.verdict": "proved"}),
        edit_certificate(get_certificate("psi-is-not-kakade"), {"problem.discount": "1/2"}),
    ):
        with pytest.raises(pgproof.Rejected):
            pgproof.check(modified)


def test_omitting_the_point_does_not_prove_that_psi_gives_kakades_metric():
    opposite = edit_certificate(get_certificate("psi-is-not-kakade"), {"claim.verdict": "refuted"})
    del opposite["witness"]["point"]
    assert_fails_only_on("identity.equal", opposite)


@pytest.mark.parametrize(
    ("condition", "label", "changes"),
    [
        ("point.positive", "polytope-is-orthant", {"witness.point.0": "-1"}),
        ("point.positive", "printed-barrier", {"witness.point.0": "-1"}),
        (
            "point.violates",
            "polytope-is-orthant",
            {"witness.point": ["53/200", "53/200", "47/200", "47/200"]},
        ),
        ("point.violates", "sigma-invariance", {"claim.options.sigma": "1"}),
        ("point.violates", "reward-not-convex", {"witness.point": [1, 1, 1, 1]}),
        (
            "point.violates",
            "reward-not-convex",
            {"witness.point": [1] * 4, "problem.rewards": [[-1, 0], [-2, 0]]},
        ),
        ("point.violates", "euclidean-projection", {"witness.point": [1, 1]}),
        ("point.violates", "printed-psi-hessian", {"witness.point": [1, 1, 1, 1]}),
        ("point.degenerate", "sigma-metric-everywhere", {"witness.point.0": 1}),
        ("point.degenerate", "sigma-metric-everywhere", {"claim.options.sigma": "0"}),
    ],
)
def test_a_point_must_violate_the_statement(condition, label, changes):
    assert_fails_only_on(condition, edit_certificate(get_certificate(label), changes))


@pytest.mark.parametrize("label", ["psi-is-not-kakade", "sigma-metric-everywhere"])
def test_a_long_point_is_rejected(label):
    with pytest.raises(pgproof.Rejected, match=r"point\[0\].*exceeds the limit"):
        pgproof.check(edit_certificate(get_certificate(label), {"witness.point.0": "1e-9999"}))


def build_nested_tree(depth):
    return ["+", build_nested_tree(depth - 1)] if depth else "x_1"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (["^", ["+", "x_1", "x_2", "q_1_1", "q_2_1", "1e9999"], "400"], "exceeds the maximum"),
        (["^", ["^", ["^", "1e9999", "400"], "400"], "400"], "exceeds the maximum"),
        (["+", "1", ["^", ["^", "q_1_2", "-400"], "400"]], "exceeds the maximum"),
        (["^", "x_1", "1e30"], "exceeds the maximum"),
        (["^", "0", "-1"], "division by zero"),
        (build_nested_tree(200), "deep"),
        ("__import__('os')", "not a finite number"),
        ("y", "no name 'y'"),
        (["sin", "x_1"], "expected one of"),
        (["log", "x_1", "x_1"], "expected 2 entries"),
        ([], "expected an operation"),
        (None, "expected a rational"),
    ],
    ids=range(12),
)
def test_an_invalid_tree_is_rejected_by_name(entry, message):
    with pytest.raises(pgproof.Rejected, match=message):
        pgproof.check(
            edit_certificate(derive_certificate("fisher-invariance"), {"witness.expression.0.0": entry}),
            budget=60,
        )


JSON = st.recursive(
    st.none()
    | st.integers(-3, 3)
    | st.sampled_from(["+", "*", "^", "log", "pi_1_1", "rho_1", "1/2", "sigma"]),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "label", ["sigma-gram", "psi-is-not-kakade", "softmax-regularity", "sigma-invariance"]
)
@given(data=st.data())
def test_any_change_is_rejected_or_preserves_the_verdict(label, data):
    base = get_certificate(label)
    parts = {f"witness.{key}": part for key, part in base["witness"].items()}
    parts |= {f"claim.options.{key}": part for key, part in base["claim"]["options"].items()}
    paths = [*parts, *(path for root, part in parts.items() for path, _ in iterate_leaves(part, root))]
    try:
        result = pgproof.check(edit_certificate(base, {data.draw(st.sampled_from(paths)): data.draw(JSON)}))
    except pgproof.Rejected:
        return
    assert result.verdict == base["claim"]["verdict"]


X, Y = sympy.symbols("x y")
FUNCTIONS = st.recursive(
    st.sampled_from([X, Y, sympy.Rational(2, 3), sympy.Integer(5)]),
    lambda inner: st.one_of(
        st.builds(sympy.Add, inner, inner),
        st.builds(sympy.Mul, inner, inner),
        st.builds(lambda numerator, denominator: numerator / (denominator + X), inner, inner),
    ),
    max_leaves=8,
)


@given(FUNCTIONS, FUNCTIONS)
def test_the_fields_derivatives_agree_with_sympys(f, g):
    field = DifferentialField()
    x, y = map(field.declare_symbol, "xy")
    u, v = (decode_tree(field, encode_tree(h), "tree") for h in (f, g))
    actual = field.differentiate(field.differentiate(u * field.log(v + y) + field.exp(u / 9), x), y)
    expected = (f * sympy.log(g + Y) + sympy.exp(f / 9)).diff(X, Y).subs({X: 2, Y: 3})
    reference = arb(str(expected.evalf(30)))
    with use_precision(256):
        assert abs(field.enclose_at(actual, {"x": 2, "y": 3}) - reference) < 1e-14 * (1 + abs(reference))
