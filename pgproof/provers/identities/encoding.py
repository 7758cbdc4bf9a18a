"""SymPy expressions as the nodes of a claim. Nothing is converted through text."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial

import sympy
from flint import fmpq

from pgproof.core.errors import InputError, format_value
from pgproof.core.model.claims import IdentityClaim
from pgproof.core.model.expressions import MAX_NODES, SIGNS, Node, decode_equation
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import parse_rational
from pgproof.solvers.errors import Undecided
from pgproof.symbolic.steps import Expr

MAX_FLOAT_DIGITS = 12
"""A Float with more significant digits is probably a rounded value, such as 1/3 or 0.1 + 0.2."""

type Decomposition = tuple[type | None, tuple[Expr, ...]]

OPERATIONS = {sympy.Add: "+", sympy.Mul: "*", sympy.Pow: "^", sympy.exp: "exp", sympy.log: "log"}


def encode_equation(left: Sequence[Sequence[Expr]], right: Sequence[Sequence[Expr]]) -> IdentityClaim:
    """Return the claim that two matrices are equal. Raise Undecided if the checker cannot represent them."""
    entries = [entry for side in (left, right) for row in side for entry in row]
    subexpressions = _sort_topologically(entries)
    # The checker restarts when an exponential needs a higher root, which is cheap if those come first.
    exponentials = [x for x, (function, _) in subexpressions.items() if function is sympy.exp]
    indices = {x: index for index, x in enumerate(_sort_topologically([*exponentials, *entries]))}
    nodes = [
        (OPERATIONS[function], *map(indices.get, operands)) if operands else _encode_leaf(x)
        for x, (function, operands) in zip(indices, map(subexpressions.__getitem__, indices))
    ]
    symbols: dict[str, Expr] = {}
    for x in indices:
        if isinstance(x, sympy.Symbol) and symbols.setdefault(x.name, x) != x:
            raise Undecided(
                f"two different symbols are named {format_value(x.name)}; SymPy distinguishes symbols by "
                "their assumptions, so use one Symbol object for both, or rename one"
            )
    sources = (x for x in indices if isinstance(x, sympy.Float | sympy.Sum))
    floats = list(dict.fromkeys(number for x in sources for number in sorted(x.atoms(sympy.Float))))
    notes = tuple(f"the float {_format_float(x)} is read as {_read_float(x)}" for x in floats[:8])
    sides = ([[indices[entry] for entry in row] for row in side] for side in (left, right))
    try:
        return IdentityClaim(**decode_equation(nodes, *sides), notes=notes)
    except InputError as error:
        raise Undecided(f"the claim cannot be stored: {error}") from None


def _decompose_expression(x: Expr) -> Decomposition:
    """Return the operation and the operands of x, which a leaf does not have."""
    if x is sympy.E:
        return sympy.exp, (sympy.S.One,)
    if x.func is sympy.log and len(x.args) == 2:
        return sympy.Mul, (sympy.log(x.args[0]), 1 / sympy.log(x.args[1]))
    if isinstance(x, sympy.sinh | sympy.cosh | sympy.tanh):
        return sympy.Mul, _factorize_hyperbolic(x)
    if isinstance(x, sympy.Sum):
        return sympy.Add, (*_expand_sum(_rationalize_floats(x)), sympy.S.Zero, sympy.S.Zero)
    if isinstance(x, sympy.Derivative) and all(order.is_Integer for _, order in x.variable_count):
        derivative = sympy.diff(_rationalize_floats(x.expr), *x.variable_count)
        if derivative != x:
            # The zero summand keeps the domain of x.expr, which can be smaller than the derivative's.
            return sympy.Add, (derivative, sympy.Mul(0, x.expr, evaluate=False))
    return (x.func, x.args) if x.func in OPERATIONS else (None, ())


def _factorize_hyperbolic(x: Expr) -> tuple[Expr, Expr]:
    """Return two factors of sinh, cosh or tanh. They are unevaluated, which keeps the argument's domain."""
    negate = partial(sympy.Mul, -1, evaluate=False)
    forward, backward = (sympy.exp(u, evaluate=False) for u in (x.args[0], negate(x.args[0])))
    total, difference = (sympy.Add(forward, y, evaluate=False) for y in (backward, negate(backward)))
    if isinstance(x, sympy.tanh):
        return difference, sympy.Pow(total, -1, evaluate=False)
    return sympy.S.Half, total if isinstance(x, sympy.cosh) else difference


def _expand_sum(x: Expr) -> Iterator[Expr]:
    """Yield the terms of the outermost summation. SymPy's closed forms are unchecked, and can omit poles."""
    *inner_limits, (index, lower, upper) = x.limits
    if not (lower.is_Integer and upper.is_Integer and -1 <= upper - lower < MAX_NODES):
        raise Undecided(
            f"a Sum from {format_value(lower)} to {format_value(upper)} is not supported: its limits must be "
            f"integers in increasing order, with at most {MAX_NODES:,} terms"
        )
    summand = sympy.Sum(x.function, *inner_limits) if inner_limits else x.function
    for value in range(lower, upper + 1):
        check_deadline()
        yield summand.subs(index, value)


def _rationalize_floats(x: Expr) -> Expr:
    """Replace each Float by the rational that it denotes, so that SymPy's arithmetic does not round."""
    return x.xreplace({number: sympy.Rational(str(_read_float(number))) for number in x.atoms(sympy.Float)})


def _sort_topologically(roots: Sequence[Expr]) -> dict[Expr, Decomposition]:
    """Return each distinct subexpression of `roots` with its decomposition, after its operands."""
    ordered: dict[Expr, Decomposition] = {}
    stack: list[tuple[Expr, Decomposition | None]] = [(root, None) for root in reversed(roots)]
    while stack:
        x, parts = stack.pop()
        if parts is not None:
            ordered[x] = parts
        elif x not in ordered:
            check_deadline()
            parts = _decompose_expression(x)
            stack += [(x, parts), *((operand, None) for operand in reversed(parts[1]))]
        if len(ordered) > MAX_NODES:
            raise Undecided(f"the two sides have more than {MAX_NODES:,} distinct subexpressions")
    return ordered


def _encode_leaf(x: Expr) -> Node:
    if x.is_Rational:
        return "number", str(fmpq(x.p, x.q))
    if x.is_Float:
        return "number", str(_read_float(x))
    if isinstance(x, sympy.Symbol):
        return _encode_symbol(x)
    raise Undecided(
        f"{type(x).__name__} is not supported: the checker covers rational numbers, real symbols, sums, "
        "products, powers, exp and log"
    )


def _format_float(x: Expr) -> str:
    """Return the shortest decimal of a double, whose 15 digits in SymPy would hide a rounding error."""
    return repr(float(x)) if x == sympy.Float(float(x)) else str(x)


def _read_float(x: Expr) -> fmpq:
    text = _format_float(x)
    digit_count = len("".join(map(str, Decimal(text).as_tuple().digits)).rstrip("0"))
    if digit_count > MAX_FLOAT_DIGITS or digit_count >= len(Decimal(str(x)).as_tuple().digits) > 1:
        raise Undecided(f"the float {text[:40]} is probably rounded; write it exactly, with sympy.Rational")
    return parse_rational(text, "float")


def _encode_symbol(symbol: Expr) -> Node:
    """A symbol that has no assumption is real. Any other must have exactly those that its node states."""
    sign = next((key for key in SIGNS if getattr(symbol, f"is_{key}", False)), "any")
    number_type = "integer" if symbol.is_integer else "real"
    assumptions = sympy.Symbol("x", **dict.fromkeys({sign, number_type} - {"any"}, True)).assumptions0
    if symbol.assumptions0 not in (assumptions, {"commutative": True}):
        raise Undecided(
            f"the symbol {format_value(symbol.name)} has an assumption that is not supported; use only real, "
            "integer, positive, negative, nonnegative, nonpositive and nonzero"
        )
    return "symbol", symbol.name, sign, number_type
