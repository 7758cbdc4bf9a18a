"""The algebra in which SymPy derives: named quantities, the chain rule through them, and the steps so far."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import Any

import sympy
from flint import fmpq
from sympy import Add, Eq, ImmutableMatrix, Symbol

from pgproof.core.numerics.deadline import check_deadline
from pgproof.symbolic.steps import Expr, Step


def build_matrix(rows: int, columns: int, entry: Callable[[int, int], Expr], symmetric: bool = False) -> Expr:
    """A matrix built entry by entry, with a deadline check for each."""
    entries: dict[tuple[int, int], Expr] = {}
    for i in range(rows):
        for j in range(columns):
            check_deadline(f"deriving row {i + 1} of {rows}")
            entries[i, j] = entries[j, i] if symmetric and j < i else entry(i, j)
    return ImmutableMatrix(rows, columns, list(entries.values()))


def build_vector(entries: Iterable[Expr]) -> Expr:
    return ImmutableMatrix(list(entries))


def collect_coefficients(expression: Expr, symbols: Iterable[Expr]) -> dict[Expr, Expr]:
    """The coefficient of each product of the symbols in the expanded expression."""
    selected, groups = set(symbols), defaultdict(list)
    expanded = (sympy.expand_mul(sympy.expand_multinomial(part)) for part in Add.make_args(expression))
    for term in chain.from_iterable(map(Add.make_args, expanded)):
        check_deadline()
        factors, coefficient = sympy.sift(
            sympy.Mul.make_args(term), lambda x: bool(x.free_symbols & selected), True
        )
        groups[sympy.Mul(*factors)].append(sympy.Mul(*coefficient))
    return {product: total for product, parts in groups.items() if (total := Add(*parts)) != 0}


class DerivationContext:
    """The SymPy counterpart of the checker's DifferentialField, so that both read the same definitions.

    Symbols carry no assumptions, so `subs("sigma", 2)` finds them.
    """

    exp, log, power = staticmethod(sympy.exp), staticmethod(sympy.log), staticmethod(sympy.Pow)

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.definitions: dict[Expr, Expr] = {}
        self.closed_forms: dict[Expr, Expr] = {}
        """Closed forms of the unknowns. The derivation continues with their symbols."""
        self.witness: dict[str, Any] = {}
        """The matrices and lists of expressions that the checker needs beside the result."""
        self.rules: dict[Expr, Callable[[Expr], Expr]] = {}
        self.simplices: list[list[Expr]] = []
        self._derivatives: dict[tuple[Expr, Expr], Expr] = {}
        self._differentiate_partially, self._factor = cache(sympy.diff), cache(sympy.factor)
        self._jacobians: dict[tuple[Expr, ...], Expr] = {}

    def record_step(self, words: str, math: Expr) -> Expr:
        check_deadline(words)
        self.steps.append(Step(words, math))
        return math

    def record_equation(self, words: str, left: Iterable[Expr], right: Iterable[Expr] | None = None) -> None:
        """A step that equates two vectors: by default, some symbols and their definitions."""
        names = list(left)
        sides = (
            build_vector(names),
            build_vector(map(self.definitions.get, names) if right is None else right),
        )
        self.record_step(words, Eq(*(side[0] if len(names) == 1 else side for side in sides), evaluate=False))

    def make_constant(self, value: fmpq) -> Expr:
        return sympy.Rational(int(value.p), int(value.q))

    def declare_symbol(self, name: str, rule: Callable[[Expr], Expr] | None = None) -> Expr:
        if rule:
            self.rules[Symbol(name)] = rule
        return Symbol(name)

    def define(self, name: str, value: Expr) -> Expr:
        self.definitions[Symbol(name)] = sympy.S.Zero + value
        return Symbol(name)

    def declare_simplex(self, names: Sequence[str]) -> list[Expr]:
        free = [Symbol(name) for name in names[:-1]]
        self.simplices.append([*free, self.define(names[-1], 1 - sum(free))])
        return self.simplices[-1]

    def define_softmax(self, names: Sequence[str], logits: Sequence[Expr]) -> list[Expr]:
        total = Add(*map(sympy.exp, logits))
        pi = [self.define(name, sympy.exp(z) / total) for name, z in zip(names, logits, strict=True)]
        self.simplices.append(pi)

        def build_rule(a: int) -> Callable[[Expr], Expr]:
            return lambda x: Add(
                *(
                    self.compute_softmax_jacobian(pi)[a, b] * self.differentiate(z, x)
                    for b, z in enumerate(logits)
                    if z.has(x)
                )
            )

        self.rules |= {p: build_rule(a) for a, p in enumerate(pi)}
        return pi

    declare_softmax = define_softmax

    def compute_softmax_jacobian(self, pi: Sequence[Expr]) -> Expr:
        """Differentiate softmax at logits z, then evaluate it at z = log π, where Σ exp z = 1."""
        if tuple(pi) not in self._jacobians:
            z = [sympy.Dummy() for _ in pi]
            total, logs = Add(*map(sympy.exp, z)), dict(zip(z, map(sympy.log, pi)))
            probabilities: list[Expr] = [sympy.exp(logit) / total for logit in z]
            self._jacobians[tuple(pi)] = build_matrix(
                len(z),
                len(z),
                lambda a, b: probabilities[a].diff(z[b]).xreplace({total: 1} | logs),
                symmetric=True,
            )
        return self._jacobians[tuple(pi)]

    def differentiate(self, f: Expr, x: Expr) -> Expr:
        """The total derivative: a symbol with a rule or a definition depends on x through it."""
        check_deadline()
        for y in f.free_symbols:
            if (y, x) not in self._derivatives:
                if y in self.rules:
                    self._derivatives[y, x] = self.rules[y](x)
                else:
                    self._derivatives[y, x] = (
                        self.differentiate(self.definitions[y], x) if y in self.definitions else int(y == x)
                    )
        return Add(
            *(
                self._differentiate_partially(f, y) * self._derivatives[y, x]
                for y in f.free_symbols
                if self._derivatives[y, x] != 0
            )
        )

    def compute_jacobian(self, functions: Iterable[Expr], variables: Sequence[Expr]) -> Expr:
        """The Jacobian matrix, with a row for each function."""
        rows = list(functions)
        return build_matrix(len(rows), len(variables), lambda k, i: self.differentiate(rows[k], variables[i]))

    def get_abbreviations(self) -> dict[Expr, Expr]:
        """The definitions, the closed forms, and the derivatives of those that were taken."""
        known = self.definitions | self.closed_forms
        for (y, x), derivative in self._derivatives.items():
            if y in self.rules and y not in self.definitions and y in known:
                known[derivative] = sympy.Derivative(y, x)
        return known

    def factor_cached(self, expression: Expr) -> Expr:
        """SymPy factors once for all the expressions that differ only in the names of their symbols."""
        symbols = sorted(expression.free_symbols, key=lambda x: (len(x.name), x.name))
        canonical = [Symbol(f"x{k}") for k in range(len(symbols))]
        return self._factor(expression.xreplace(dict(zip(symbols, canonical)))).xreplace(
            dict(zip(canonical, symbols))
        )

    def eliminate_last_probabilities(self, expression: Expr) -> Expr:
        """The expression with the last entry of each probability vector written as 1 − the others."""
        return expression.xreplace({last: sympy.S.One - Add(*others) for *others, last in self.simplices})

    def simplify(self, expression: Expr) -> Expr:
        """Collect on the symbols that are not probabilities, and shorten each coefficient by Σ π = 1."""
        probabilities = {p for simplex in self.simplices for p in simplex}
        restorations = {Add(*others) - 1: -last for *others, last in self.simplices if others}
        terms = []
        for product, coefficient in collect_coefficients(
            expression, expression.free_symbols - probabilities
        ).items():
            check_deadline()
            if coefficient.is_Add:
                factored = sympy.factor(self.eliminate_last_probabilities(coefficient)).xreplace(restorations)
                coefficient = min(coefficient, factored, key=sympy.count_ops)
            terms.append(product * coefficient)
        return Add(*terms)
