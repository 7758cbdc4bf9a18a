"""`prove_identity`, and the rules `equality` and `equality-counterexample`."""

import json
import pickle
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
import sympy
from support import assert_fails_only_on, edit_certificate
from sympy import Matrix, Rational, exp, log, sqrt

import pgproof
from pgproof import prove_identity

x, y, z = sympy.symbols("x y z")
p, q = sympy.symbols("p q", positive=True)
m, n = sympy.Symbol("m", negative=True), sympy.Symbol("n", integer=True)
NORMALIZER = exp(x) + exp(y) + exp(z)


def assert_certificate_checks(result):
    checked = pgproof.check(json.loads(json.dumps(result.certificate)))
    assert (checked.verdict, checked.statement) == (result.verdict, result.statement)


@pytest.mark.parametrize(
    ("left", "right", "conditions"),
    [
        ((x + y) ** 2, x**2 + 2 * x * y + y**2, []),
        ((x**2 - y**2) / (x - y), x + y, ["x - y ≠ 0"]),
        (log(x * y), log(x) + log(y), ["x > 0", "y > 0", "x*y > 0"]),
        (log(p * q), log(p) + log(q), []),
        (log(x**2), 2 * log(x), ["x > 0", "x^2 > 0"]),
        (log(m**2), 2 * log(-m), ["m^2 > 0", "-m > 0"]),
        (exp(log(x * y), evaluate=False), x * y, ["x*y > 0"]),
        (sqrt(x) * sqrt(y), sqrt(x * y), ["x > 0", "y > 0", "x*y > 0"]),
        (sqrt((1 + x**2) ** 2), 1 + x**2, []),
        (x**n * x, x ** (n + 1), ["x > 0"]),
        (log(exp(x) / NORMALIZER), x - log(NORMALIZER), []),
        (log(1 + exp(x)) - log(1 + exp(-x)), x, []),
        (log(exp(x + z) + exp(y + z)), z + log(exp(x) + exp(y)), []),
        ((exp(x / 2) + exp(x / 3)) ** 2, exp(x) + 2 * exp(5 * x / 6) + exp(2 * x / 3), []),
        (exp(1 / (1 + p)) * exp(p / (1 + p)), sympy.E, []),
        (exp((x + q * log(p)) / q), p * exp(x / q), []),
        (sympy.tanh(x / 2), 2 / (1 + exp(-x)) - 1, []),
        (sympy.Derivative(x * exp(x), x), (1 + x) * exp(x), []),
        (sympy.Derivative(log(x), x), 1 / sqrt(x**2), ["x > 0", "x^2 > 0"]),
        (sympy.cosh(log(x)), (sqrt(x**2) + 1 / sqrt(x**2)) / 2, ["x > 0", "x^2 > 0"]),
        (sympy.sinh(x) + sympy.cosh(x), exp(x), []),
        (
            sympy.Sum(1 / (n + x) - 1 / (n + x + 1), (n, 0, 1)),
            2 / x / (x + 2),
            ["x ≠ 0", "1 + x ≠ 0", "2 + x ≠ 0"],
        ),
        (sympy.Sum(y * x, (y, 1, n), (n, 0, 3)), 10 * x, []),
        (sympy.Sum(sympy.Derivative(x**n, x), (n, 1, 2)), 1 + 2 * x, []),
        (log(Rational(12, 5)), 2 * log(2) + log(3) - log(5), []),
        ((sqrt(2) + 1) * (sqrt(2) - 1), 1, []),
        (log(2 * x - 2000), log(x - 1000) + log(2), ["-1000 + x > 0", "-2000 + 2*x > 0"]),
        (Matrix([[x * (y + 1) - x * y - x, 0]]), 0, []),
        ([x * (1 + y), Fraction(1, 2)], np.array([x + x * y, 0.5]), []),
    ],
    ids=str,
)
def test_an_identity_is_proved_with_its_conditions(left, right, conditions):
    result = prove_identity(left, right)
    assert result.verdict == "proved", result.statement
    assert sorted(result.values.get("conditions", [])) == sorted(conditions)
    assert all(condition in result.statement for condition in conditions)
    assert_certificate_checks(result)


def test_the_statement_quantifies_each_symbol():
    statement = prove_identity(p**n * exp(x), exp(x + n * log(p))).statement
    assert statement.endswith("for all integer n and positive real p and real x.")


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (sqrt(x**2), x),
        (sqrt(x**2), -x),
        (log(x**2) / 2, log(sqrt(x**2) + x + 1)),
        (sqrt((x - 1000) ** 2), 1000 - x),
        (log(p + q), log(p) + log(q)),
        (exp(x * y), exp(x) * exp(y)),
        (log(-m) + n, n**2),
        (x + Rational(1, 10**500), x),
        (x + exp(-1000), x),
        (x * 10**2000, x),
        (sympy.Integer(1), sympy.Integer(2)),
    ],
    ids=range(11),
)
def test_a_refutation_has_a_rational_point_of_the_domain(left, right):
    result = prove_identity(left, right)
    assert result.verdict == "refuted", result.statement
    symbols = left.free_symbols | right.free_symbols
    point = {symbol: Rational(result.values["point"][symbol.name]) for symbol in symbols}
    assert all(
        sympy.check_assumptions(value, symbol) for symbol, value in point.items() if symbol in (m, n, p, q)
    )
    assert left.subs(point).is_real and right.subs(point).is_real
    assert (left - right).subs(point).is_zero is False
    assert_certificate_checks(result)


def test_a_refuted_matrix_names_the_entry_and_encloses_both_sides():
    values = prove_identity(Matrix([[x, y], [1, x * y]]), Matrix([[x, y], [1, x]])).values
    assert values["entry"] == [1, 1]
    assert values["point"]["x"] * values["point"]["y"] in values["left"]
    assert values["point"]["x"] in values["right"]


@pytest.mark.parametrize(
    ("left", "right", "reason"),
    [
        (sympy.sin(x) ** 2 + sympy.cos(x) ** 2, 1, "is not supported"),
        (sympy.I * x, x, "ImaginaryUnit is not supported"),
        (sympy.nan, sympy.nan, "NaN is not supported"),
        (sympy.Function("f")(x).diff(x), 0, "Derivative is not supported"),
        (sympy.Derivative(sympy.Piecewise((x, x > 0), (x + 1, True)), x), 1, "Piecewise is not supported"),
        (sympy.Derivative(x + log(-1 - y**2), x), 1, "no point was found"),
        (sympy.Sum(1 / (n * (n + 1)), (n, -200, 200)), Rational(-401, 40200), "ComplexInfinity is not"),
        (sympy.Sum(y, (y, 1, x)), x * (x + 1) / 2, "a Sum from 1 to x is not supported"),
        (sympy.Sum(n, (n, 3, 1)), 0, "a Sum from 3 to 1 is not supported"),
        (sqrt(3 + 2 * sqrt(2)), 1 + sqrt(2), "do not make the sides equal"),
        (log(x) + log(-x), 0, "no point was found"),
        (1 / ((x + 1) ** 2 - x**2 - 2 * x - 1), 0, "no point was found"),
        ((-1) ** n, (-1) ** (n + 2), "no point was found"),
        (x / 3.0, x / 3, "probably rounded"),
        (0.1 * 3 * x, 0.3 * x, "0.30000000000000004 is probably rounded"),
        (sympy.N(Rational(1, 3), 5), Rational(1, 3), "probably rounded"),
        (x, sympy.Symbol("x", positive=True), "two different symbols are named 'x'"),
        (sympy.Symbol("k", even=True), 1, "assumption that is not supported"),
        (log(exp(sympy.Symbol("w", complex=True))), 0, "assumption that is not supported"),
        (sympy.Symbol("A", commutative=False), 0, "assumption that is not supported"),
        (sympy.Symbol("a\nb"), 0, "printable characters"),
        (x**1000 * (1 + x), x**1000 + x**1001, "exceeds the maximum of 400"),
    ],
    ids=range(22),
)
def test_an_unsupported_expression_is_undecided_with_the_reason(left, right, reason):
    result = prove_identity(left, right)
    assert result.verdict == "undecided"
    assert reason in str(result)
    json.dumps(result.as_dict())


def test_a_short_float_is_its_decimal():
    result = prove_identity(0.1 * x, x / 10)
    assert (result.verdict, result.notes) == ("proved", ("the float 0.1 is read as 1/10",))


def test_a_sparse_numerator_of_high_degree_is_not_expanded_by_division():
    variables = sympy.symbols("v:7")
    ratio = sum(v**100 for v in variables) / sum(variables)
    assert prove_identity(ratio * (1 + x), ratio + ratio * x).verdict == "proved"


def test_a_timeout_is_undecided():
    assert prove_identity((x + y + z + 1) ** 200, 0, budget="1e-9").values["cause"] == "timeout"


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ("x + 1", x + 1, "left: expected a SymPy expression"),
        (x, sympy.Eq(x, y), "right: expected a SymPy expression"),
        (x, None, "right: "),
        (Matrix([x, y]), Matrix([[x, y]]), "it is 1 × 2, but left is 2 × 1"),
        (Matrix([x, y]), 1, "it is 1 × 1"),
        ([[x], [x, y]], 0, "rows of one positive length"),
        ([], [], "rows of one positive length"),
    ],
    ids=range(7),
)
def test_invalid_sides_are_input_errors(left, right, message):
    with pytest.raises(pgproof.InputError, match=message):
        prove_identity(left, right)


@pytest.mark.parametrize("name", ["exponent", "1 + x", r"\alpha", "<b>$"])
def test_a_symbols_name_is_only_data(name, tmp_path):
    result = prove_identity(sympy.Symbol(name), 1 + x)
    assert pgproof.check(result.save(tmp_path / "c.json")).values["point"].keys() == {name, "x"}
    assert (repr(name) in str(result)) != name.isidentifier()
    assert "<b>" not in result._repr_markdown_()
    assert pickle.loads(pickle.dumps(result)).statement == result.statement


def test_each_condition_fails_alone():
    proof, refutation = prove_identity(log(x * p), log(x) + log(p)), prove_identity(n * p, p)
    assert [node[1] for node in proof.claim.nodes if node[0] == "symbol"] == ["x", "p"]
    assert_fails_only_on("equality.domain", edit_certificate(proof.certificate, {"witness.point.0": "-1"}))
    assert_fails_only_on(
        "equality.assumptions", edit_certificate(refutation.certificate, {"witness.point": ["1/2", "1"]})
    )
    assert_fails_only_on(
        "equality.assumptions", edit_certificate(refutation.certificate, {"witness.point": ["2", "-1"]})
    )
    assert_fails_only_on(
        "equality.differs", edit_certificate(refutation.certificate, {"witness.point": ["1", "1"]})
    )
    assert_fails_only_on("equality.equal", build_equality_certificate(prove_identity(sqrt(x**2), x)))


def test_a_pole_is_no_counterexample():
    certificate = prove_identity((x**2 - 1) / (x - 1), x + 1).certificate
    changes = {"claim.verdict": "refuted", "witness.rule": "equality-counterexample", "witness.point": ["1"]}
    with pytest.raises(pgproof.Rejected, match="equality.domain"):
        pgproof.check(edit_certificate(certificate, changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"claim.nodes.2": ["+", 0, 2]}, r"nodes\[2\]: expected an integer from 0 to 1"),
        ({"claim.nodes.2": ["sin", 0]}, "expected a number, a symbol"),
        ({"claim.nodes.2": ["exp", 0]}, "neither side depends on it"),
        ({"claim.nodes.0": ["number", "__import__('os')"]}, "not a finite number"),
        ({"claim.nodes.1.1": "x"}, "same name"),
        ({"claim.nodes.1.2": "complex"}, "expected a number, a symbol"),
        ({"claim.right": [[2, 2]]}, "right: expected 1 entries"),
        ({"claim.left": []}, "empty"),
        ({"claim.nodes": None}, "nodes: expected a list"),
        ({"witness.point": ["1"]}, "expected 2 entries"),
        ({"problem": {"features": [[1]], "rewards": [1]}}, "rule.scope"),
    ],
    ids=range(11),
)
def test_a_malformed_certificate_is_rejected(changes, message):
    with pytest.raises(pgproof.Rejected, match=message):
        pgproof.check(edit_certificate(prove_identity(x + y, y + x).certificate, changes))


def build_equality_certificate(result):
    return edit_certificate(result.certificate, {"claim.verdict": "proved", "witness.rule": "equality"})


def generate_expression(generator, depth):
    if not depth:
        return generator.choice([x, y, x, -x, x - y, p, m, Rational(-2, 3), Rational(6)])
    u, v = (generate_expression(generator, generator.randrange(depth)) for _ in range(2))
    exponent = generator.choice([-1, Rational(1, 2), Rational(1, 2), Rational(-3, 2), Rational(1, 3), y])
    return generator.choice(
        [u + v, u * v, log(u * v), log(u**2), exp(u / 2), (u * v) ** exponent, (u**2) ** exponent]
    )


def flatten_powers(expression, force):
    return expression.replace(
        lambda u: u.is_Pow and u.base.is_Pow, lambda u: u.base.base ** (u.base.exp * u.exp)
    )


def generate_rewritten_pairs(seed, count):
    """Yield pairs by rewrites that ignore signs, so that some are false."""
    generator = random.Random(seed)
    rewrites = [
        sympy.expand,
        sympy.powdenest,
        sympy.logcombine,
        sympy.powsimp,
        flatten_powers,
        flatten_powers,
    ]
    for _ in range(count):
        left = generate_expression(generator, 3)
        if (right := generator.choice(rewrites)(left, force=True)) != left:
            yield left, right


def is_in_domain(expression, point):
    bases = [u.args[0] for u in expression.atoms(log, sympy.Pow) if not (u.is_Pow and u.exp.is_Integer)]
    return (
        all((base.xreplace(point) - 1e-9).is_positive for base in bases)
        and expression.xreplace(point).is_real
    )


def verify_against_sympy(left, right):
    """Return the verdict, after testing a proof numerically and a refutation against the rule `equality`."""
    result = prove_identity(left, right)
    if result.verdict == "refuted":
        with pytest.raises(pgproof.Rejected, match="equality.equal"):
            pgproof.check(build_equality_certificate(result))
    for coordinates in product((-1.7, 0.6), (-0.4, 1.3), (0.8,), (-1.1,)):
        point = dict(zip((x, y, p, m), map(sympy.Float, coordinates)))
        if result.verdict == "proved" and is_in_domain(left, point) and is_in_domain(right, point):
            assert float(left.xreplace(point)) == pytest.approx(float(right.xreplace(point)), abs=1e-9)
    return result.verdict


def test_verdicts_on_random_rewrites_agree_with_sympys_values():
    verdicts = [verify_against_sympy(*pair) for pair in generate_rewritten_pairs(0, 250)]
    assert verdicts.count("proved") > 10 and verdicts.count("refuted") > 2


@pytest.mark.parametrize(
    ("left", "rounded"),
    [
        (sympy.Sum(x * sympy.Float(1e-20) ** n, (n, 0, 1)), x),
        (sympy.Derivative(x * (y + 1e-20) + 1.0 * x, x), y + 1),
    ],
    ids=str,
)
def test_floats_are_not_rounded_while_a_sum_or_a_derivative_is_evaluated(left, rounded):
    result = prove_identity(left, rounded)
    assert result.verdict == "refuted"
    assert any("1e-20" in note for note in result.notes)


def test_the_statement_omits_the_zero_summand_that_keeps_a_domain():
    statement = prove_identity(sympy.Derivative(log(x), x), 1 / x).statement
    assert statement.startswith("x^(-1) = x^(-1) for all real x such that x > 0")
