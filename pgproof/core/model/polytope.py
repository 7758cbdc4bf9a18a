"""The state-action polytope N = {η ≥ 0 : Bη = (1−γ)μ}: its equations, its vertices, and conditioning."""

from collections.abc import Iterator
from itertools import islice

from flint import fmpq

from pgproof.core.errors import InputError
from pgproof.core.model.environment import Sparse
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.sparse import solve_exact
lazy from pgproof.core.model.mdp import MDPData

MAX_VERTEX_PAIRS = 500
MAX_VERTEX_ENTRIES = 200_000
"""The maximum of vertices × pairs."""


def build_constraint_columns(mdp: MDPData) -> list[dict[int, fmpq]]:
    """Return the sparse column of B for each pair (s,a): 1 at the state s, minus γP(s,a)."""
    columns = [{t: -mdp.gamma * p for t, p in successors if mdp.gamma} for successors in mdp.P]
    for (s, _), column in zip(mdp.pairs, columns, strict=True):
        column[s] = column.get(s, fmpq(0)) + 1
    return columns


def build_polytope_equations(mdp: MDPData) -> list[tuple[dict[int, fmpq], fmpq]]:
    """Return each state's row of B and right-hand side: Σ_a η(s,a) − γ(Pᵀη)(s) = (1−γ)μ(s)."""
    rows: list[dict[int, fmpq]] = [{} for _ in range(mdp.S)]
    for k, column in enumerate(build_constraint_columns(mdp)):
        for s, entry in column.items():
            rows[s][k] = entry
    return [(row, (1 - mdp.gamma) * p) for row, p in zip(rows, mdp.mu, strict=True)]


def _generate_supports(mdp: MDPData) -> Iterator[list[int]]:
    pending: list[tuple[dict[int, int], set[int]]] = [({}, {s for s, p in enumerate(mdp.mu) if p})]
    while pending:
        check_deadline()
        chosen, undecided = pending.pop()
        if not undecided:
            yield sorted(chosen.values())
            continue
        s = min(undecided)
        for k in reversed(mdp.of_state[s]):
            extended = chosen | {s: k}
            new_states = {t for t, _ in mdp.P[k] if mdp.gamma and t not in extended}
            pending.append((extended, undecided - {s} | new_states))


def list_vertex_supports(mdp: MDPData) -> list[list[int]]:
    """M3: return each set of pairs that a deterministic policy visits. There is one for each vertex."""
    max_count = MAX_VERTEX_ENTRIES // len(mdp.pairs) if len(mdp.pairs) <= MAX_VERTEX_PAIRS else 0
    supports = list(islice(_generate_supports(mdp), max_count + 1)) if max_count else []
    if not 0 < len(supports) <= max_count:
        raise InputError(
            f"vertices: the MDP exceeds the maximum of {MAX_VERTEX_PAIRS} pairs, "
            f"or of {MAX_VERTEX_ENTRIES:,} for vertices × pairs"
        )
    return supports


def compute_vertices(mdp: MDPData) -> list[Sparse]:
    """Return, for each support, the only solution of the equations on it."""
    system, points = build_polytope_equations(mdp), []
    for support in list_vertex_supports(mdp):
        equations = [system[mdp.pairs[k][0]] for k in support]
        rows = [{n: row[k] for n, k in enumerate(support) if k in row} for row, _ in equations]
        points.append(tuple(zip(support, solve_exact(rows, [b for _, b in equations]), strict=True)))
    return points
