"""Derivations with their checks. SymPy's cache is cleared before each run."""

from collections.abc import Callable
from typing import Any

import pgproof
from benchmarks.rows import Row, Workload


def prepare_derivation(name: str, **options: Any) -> Workload:
    from sympy.core.cache import clear_cache

    def run_derivation() -> None:
        clear_cache()
        assert pgproof.derive(name, **options).verdict == "proved"

    return run_derivation


def prepare_all_defaults() -> tuple[Workload, None]:
    workloads = [prepare_derivation(name) for name in pgproof.derive()]
    return lambda: [workload() for workload in workloads], None


def prepare_decomposition(actions: int) -> Callable[[], tuple[Workload, Workload]]:
    """The peer is given the formula, and asks SymPy whether it equals the gradient along w."""

    def prepare_workloads() -> tuple[Workload, Workload]:
        import sympy

        X = sympy.Matrix(actions, 2, lambda a, i: sympy.Symbol(f"x{a}_{i}"))
        theta, w, r = (sympy.Matrix(sympy.symbols(s)) for s in ("theta:2", "w:2", f"r:{actions}"))

        def run_peer() -> None:
            sympy.core.cache.clear_cache()
            odds, score = (X * theta).applyfunc(sympy.exp), X * w
            pi = odds / sum(odds)
            derivative = sympy.Matrix([pi.dot(r)]).jacobian(theta).dot(w)
            pairs = ((a, b) for b in range(actions) for a in range(b))
            formula = sum(pi[a] * pi[b] * (score[a] - score[b]) * (r[a] - r[b]) for a, b in pairs)
            assert sympy.expand(sympy.numer(sympy.together(derivative - formula))) == 0

        return prepare_derivation("pg-decomposition", actions=actions), run_peer

    return prepare_workloads


def prepare_regularized_gradient() -> tuple[Workload, Workload]:
    """Both compare SymPy's derivative of an entropy-regularized objective with the textbook formula."""
    import sympy

    X, r = sympy.Matrix(3, 2, sympy.symbols("x:6", real=True)), sympy.Matrix(sympy.symbols("r:3", real=True))
    theta, weight = sympy.Matrix(sympy.symbols("theta:2", real=True)), sympy.Symbol("lambda", positive=True)
    odds = (X * theta).applyfunc(sympy.exp)
    pi = odds / sum(odds)
    regularized = r - weight * pi.applyfunc(sympy.log)
    left = sympy.Matrix([pi.dot(regularized)]).jacobian(theta).T
    right = X.T * (sympy.diag(*pi) - pi * pi.T) * regularized

    def run_proof() -> None:
        sympy.core.cache.clear_cache()
        assert pgproof.prove_identity(left, right).verdict == "proved"

    def run_peer() -> None:
        sympy.core.cache.clear_cache()
        assert all(sympy.expand(sympy.numer(sympy.together(entry))) == 0 for entry in left - right)

    return run_proof, run_peer


ROWS = (
    Row(
        "prove_identity: a regularised gradient, K = 3", prepare_regularized_gradient, "SymPy's expand", 2, 30
    ),
    Row("derive: all derivations at their default sizes", prepare_all_defaults, seconds=5),
    Row(
        "derive: pg-decomposition, K = 8",
        prepare_decomposition(8),
        "SymPy's expand on the given formula",
        2,
        30,
    ),
    Row(
        "derive: conditional-entropy-hessian, 4 × 4",
        lambda: (prepare_derivation("conditional-entropy-hessian", states=4, actions=4), None),
        seconds=30,
    ),
)
