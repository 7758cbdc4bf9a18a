"""B2, B20 and B21: two-sided 1/t bounds on the gap of a captured run, and their sharp constant."""

from collections.abc import Mapping, Sequence

from flint import arb, fmpq

from pgproof.core.conclusions.rates import Magnitude, RateBound, RateBounds, is_representable, round_magnitude
from pgproof.core.conclusions.run_rates import InverseTimeRate
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import Interval, round_outward
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.log_linear_field import LogLinearField
from pgproof.core.model.reachability import find_reachable_states
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import bound_norm
from pgproof.core.numerics.rationals import dot
from pgproof.core.rules.asymptotics.solved_problem import SolvedProblem
from pgproof.core.rules.asymptotics.tails import BOUND_DIGITS, GradientDominatedTail


def bound_rate_scales(
    solved: SolvedProblem, claim: RunClaim, theta: Sequence[arb], tail: GradientDominatedTail
) -> tuple[arb, arb]:
    """Return (lower, upper): from `theta` on, 1/δ grows at a rate between 1/upper and 1/lower."""
    gap, step, squared_slope = solved.compute_gap(claim, theta), claim.step or 0, solved.diameter_squared
    upper = 1 / (solved.verify_descent_factor(claim.step, gap) * tail.slope * tail.slope)
    if solved.single_optimal_arm:
        growth = squared_slope * (step * squared_slope * gap).exp() * gap * upper / solved.minimum_gap
        gradient = LogLinearField(solved.problem, claim, BALLS).compute_velocity(theta)
        slope = bound_norm(x / gap for x in gradient) * growth.exp()
        if (local_bound := (slope * slope).upper()) < squared_slope:
            squared_slope = local_bound
    return 1 / (squared_slope * (step * squared_slope * gap).exp()), upper


def _round_bound(scale: arb, gap: arb, time: fmpq, *, upward: bool) -> RateBound:
    """Round scale/(t + shift), which equals `gap` at t = `time`, in the given direction."""
    offset = scale / gap
    shift: Magnitude
    if is_representable(offset) or not offset - time > 1:
        ends = round_outward(offset, BOUND_DIGITS)
        shift = max(ends.lower if upward else ends.upper, fmpq(0)) - time
    else:
        shift = round_magnitude(offset - time, upward=not upward, digits=BOUND_DIGITS)
    return RateBound(round_magnitude(scale, upward=upward, digits=BOUND_DIGITS), fmpq(1), shift)


def verify_sharp_constant(
    solved: SolvedProblem, limit_arm: Sequence[int] | None, weights: Mapping[int, fmpq]
) -> fmpq:
    """Return ‖u‖², where u = Σ q_k y_k is the shortest vector with margin 1 over each suboptimal arm.

    Each k stands for the arm that deviates from `limit_arm` to the pair k.
    """
    require("rate.leader", limit_arm is not None, "==", True, "one optimal row takes all the probability")
    problem, arm = solved.problem, limit_arm or [block.start for block in solved.problem.of_state]
    visited = set(find_reachable_states(problem, set(arm)))
    invalid = [
        k for k, q in weights.items() if not (q > 0 and solved.slacks[k] and problem.pairs[k][0] in visited)
    ]
    require("rate.weights", invalid, "==", [], "the weights are positive, and on suboptimal actions")
    u = [
        sum(
            (q * (problem.X[arm[problem.pairs[k][0]]][i] - problem.X[k][i]) for k, q in weights.items()),
            fmpq(0),
        )
        for i in range(problem.d)
    ]
    scores = problem.log_linear.compute_logits(u)
    margin = sum(scores[arm[s]] for s in solved.blocks) - solved.bound_suboptimal_score(scores)
    require("rate.margin", margin, ">=", 1, "u has margin 1 over each suboptimal action")
    require("rate.shortest", dot(u, u), "==", sum(weights.values()), "no shorter vector has that margin")
    cite_lemmas("B21")
    return dot(u, u)


def verify_power_rate(
    solved: SolvedProblem,
    claim: RunClaim,
    time: Interval,
    theta: Sequence[arb],
    tail: GradientDominatedTail,
    weights: Mapping[int, fmpq] | None,
) -> InverseTimeRate:
    """Return the rate of a run that is at `theta` at some t in `time`. `weights` are those of B21."""
    cite_lemmas("B1", "B2", *tail.lemmas, "B20")
    gap = solved.compute_gap(claim, theta)
    lower, upper = bound_rate_scales(solved, claim, theta, tail)
    constant = None if weights is None else verify_sharp_constant(solved, tail.limit_arm, weights)
    bounds = (
        _round_bound(upper, gap, time.upper, upward=True),
        _round_bound(lower, gap, time.lower, upward=False),
    )
    return InverseTimeRate(RateBounds(time.upper, *bounds), constant)
