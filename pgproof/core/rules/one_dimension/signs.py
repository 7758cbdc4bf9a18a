"""F17: on a line, the signs of the gradient determine the limit of PG."""

from flint import fmpq, fmpq_mat, fmpq_mpoly

from pgproof.core.conclusions.one_dimension import LineConvergence, LineFailure
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.bellman import OptimumWitness, verify_optimum
from pgproof.core.lemmas.feature_geometry import require_every_start
from pgproof.core.lemmas.smoothness import bound_smoothness
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.exponential_sums import POLYNOMIALS, count_zeros
from pgproof.core.numerics.sparse import compute_common_denominator

MAX_TERM_PRODUCTS = 4_000_000


def build_difference_matrix(problem: Problem) -> fmpq_mat:
    """Return, for each pair, its row less the first row of its state."""
    origins = (problem.X[block[0]] for block in problem.of_state for _ in block)
    return fmpq_mat(
        [list(map(fmpq.__sub__, row, origin)) for row, origin in zip(problem.X, origins, strict=True)]
    )


def _list_exponents(problem: Problem) -> list[int]:
    """Return integers k ≥ 0 over pairs with π ∝ ρ·y^k, where log y is a linear function of θ."""
    differences = build_difference_matrix(problem)
    require("line.dimension", differences.rank(), "<=", 1, "the differences of rows span at most a line")
    column = max(differences.transpose().tolist(), key=any)
    denominator = compute_common_denominator(column)
    minima = (min(column[k] for k in block) for block in problem.of_state for _ in block)
    return [int(((x - minimum) * denominator).p) for x, minimum in zip(column, minima, strict=True)]


def _multiply_bounded(left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq_mpoly:
    require(
        "line.size",
        len(left) * len(right),
        "<=",
        MAX_TERM_PRODUCTS,
        "the product of the term counts is within the limit",
    )
    return left * right


def _compute_reward_ratio(problem: Problem) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    """Return polynomials with R = N/Z and Z > 0, by Bareiss's elimination of Bellman's bordered system."""
    S, zero = problem.S, POLYNOMIALS.constant(0)
    rows = [[zero] * (S + 1) for _ in range(S)] + [
        [zero - (1 - problem.gamma) * p for p in problem.mu] + [zero]
    ]
    for k, ((s, _), exponent) in enumerate(zip(problem.pairs, _list_exponents(problem), strict=True)):
        weight = POLYNOMIALS.from_dict({(exponent,): problem.reference[k] if problem.reference else 1})
        rows[s][s] += weight
        rows[s][S] += weight * problem.r[k]
        for t, p in problem.P[k]:
            rows[s][t] -= weight * (problem.gamma * p)
    minor = zero + 1
    for s, pivot_row in enumerate(rows[:S]):
        for row in rows[s + 1 :]:
            check_deadline()
            for t in range(s + 1, S + 1):
                row[t] = (
                    _multiply_bounded(pivot_row[s], row[t]) - _multiply_bounded(row[s], pivot_row[t])
                ) / minor
        minor = pivot_row[s]
    return rows[S][S], minor


@define_rule("one-dimension", families={"bandit", "log-linear"}, methods={"pg"}, modifiers={"almost_all"})
def check_signs(
    problem: Problem, claim: ConvergesClaim, witness: OptimumWitness
) -> LineConvergence | LineFailure:
    cite_lemmas("M1", "F17")
    require_every_start(claim)
    part = restrict_to_reachable(problem).mdp
    best_reward = verify_optimum(part, witness).reward
    N, Z = _compute_reward_ratio(part)
    slope = _multiply_bounded(N.derivative(0), Z) - _multiply_bounded(N, Z.derivative(0))
    zero_count = count_zeros(slope) if slope else 0
    # The terms are sorted by falling degree, so the index 0 is the end y → ∞ and −1 is the end y → 0.
    attracting_ends = [end for end, sign in ((0, 1), (-1, -1)) if not slope or sign * slope.coeffs()[end] > 0]
    for end in attracting_ends:
        if limit_gap := best_reward - N[Z.monoms()[end]] / Z.coeffs()[end]:
            return LineFailure("end", "all" if zero_count == 0 else "open set", limit_gap)
    require("line.zeros", zero_count is not None, "==", True, "the zeros of the gradient can be counted")
    if zero_count == 0:
        return LineConvergence(has_minimum=False)
    if zero_count == 1 and len(attracting_ends) == 2:
        return (
            LineConvergence(has_minimum=True)
            if claim.almost_all
            else LineFailure("stationary point", "point")
        )
    is_ascent = not claim.any_step and (claim.step or 0) * bound_smoothness(problem, fmpq(0)) < 2
    require("line.step", claim.almost_all, "<=", is_ascent, "an open set fails only for a step with ηβ < 2")
    if not is_ascent:
        return LineFailure("stationary point", "point")
    cite_lemmas("F1")
    return LineFailure("attractor", "open set")
