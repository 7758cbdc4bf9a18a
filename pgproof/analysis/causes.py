"""A verdict on every start, and the cause of a failure, as lines of text."""

from collections.abc import Iterable

from flint import fmpq

from pgproof.analysis.phrases import MAX_COORDINATES, format_point, format_short, get_reason
from pgproof.core.conclusions import escape, every_start, traps
from pgproof.core.conclusions.actions import format_pairs
from pgproof.core.conclusions.bad_starts import BadStart, StationaryPoint
from pgproof.core.conclusions.convergence import Convergence
from pgproof.core.conclusions.phrases import join_truncated
from pgproof.core.conclusions.plateaus import RayTrap
from pgproof.core.conclusions.regularized import SuboptimalFixedPoint
from pgproof.core.model.problem import Problem
from pgproof.formatting.numbers import format_decimal
from pgproof.results import Result

_ANY_STEP_CONCLUSIONS = (
    every_start.NpgConvergence,
    escape.ConstantReward,
    every_start.Elimination,
    every_start.ExactFit,
)
_TRAP_CAUSES = {
    "pg": "the probability of every better action decays faster than that of the worse {}",
    "npg": "the least-squares fit of that policy's Q is largest at that policy's own actions",
    "kakade": "the Fisher weights fit only the worse {}, and that fit lowers every better action faster",
}


def _format_start(start: Iterable[fmpq]) -> str:
    return f"bad start: θ = ({join_truncated(map(format_decimal, start), MAX_COORDINATES)})"


def _describe_trap(problem: Problem, method: str, trap: traps.PolicyTrap) -> list[str]:
    return [
        f"for each step size, an open set of starts stays on {format_pairs(problem, trap.policy)} for ever",
        f"cause: {_TRAP_CAUSES[method].format(format_pairs(problem, trap.responsible))}",
    ]


def format_step_scope(proof: Result) -> str:
    """Return the clause, if one is needed, that limits a proof of convergence to small steps or the flow."""
    if max_step := proof.exact_values.get("max_step"):
        return f", with any step below {format_short(max_step)}"
    return "" if isinstance(proof.conclusion, _ANY_STEP_CONCLUSIONS) else ", as a flow"


def _describe_convergence(result: Result) -> str:
    match result.conclusion:
        case every_start.NpgConvergence(exponent=fmpq() as exponent):
            scope = f"with any step; the gap falls exponentially, at the rate {format_short(exponent)}"
        case every_start.ExactFit(is_averaged=False):
            scope = "as a flow or with any step: the features fit the action values exactly"
        case conclusion if isinstance(conclusion, _ANY_STEP_CONCLUSIONS):
            scope = "as a flow or with any step"
        case _ if "max_step" in result.exact_values:
            scope = f"as a flow or with any step below {format_short(result.exact_values['max_step'])}"
        case _:
            return result.statement
    return f"converges from every start, {scope}"


def _describe_total_failure(problem: Problem, result: Result) -> str | None:
    """Return the cause of a failure from all starts, or None for any other conclusion."""
    match result.conclusion:
        case every_start.NpgNonConvergence(maximizers=maximizers):
            return f"the fit r̂ is largest at {format_pairs(problem, maximizers)}"
        case traps.OutOfReach(responsible=responsible):
            return (
                f"each best action's features are an average of those of {format_pairs(problem, responsible)}"
            )
        case traps.UnattainableOptimum(optimal=optimal, responsible=responsible):
            conflict = f"{format_pairs(problem, optimal)} to {format_pairs(problem, responsible)}"
            return f"the features cannot express an optimal policy, as no θ prefers {conflict}"
        case every_start.RepellingOptimum(optimal=optimal, responsible=responsible):
            transfer = f"from {format_pairs(problem, optimal)} to {format_pairs(problem, responsible)}"
            return f"on a convergent run, the fit of Q would move mass {transfer}"
    return None


def describe_verdict(problem: Problem, method: str, result: Result) -> list[str]:
    """Describe `result`. A conclusion with no short form here is given by its statement."""
    if cause := _describe_total_failure(problem, result):
        return [f"converges from no start: {cause}"]
    match result.conclusion:
        case Convergence():
            return [_describe_convergence(result)]
        case StationaryPoint(box=box):
            return [f"one start never moves: the gradient is 0 at {format_point(box)}"]
        case RayTrap(action=action):
            return [
                f"for each step size, at least one start stays on {format_pairs(problem, [action])} for ever"
            ]
        case traps.PolicyTrap() as trap:
            return _describe_trap(problem, method, trap)
        case BadStart(margin_trap=traps.MarginTrap() as trap, start=start, max_step=max_step):
            steps = "" if max_step is None else f" up to {max_step}"
            start_line = f"{_format_start(start)}, as a flow or with any step{steps}"
            return [*_describe_trap(problem, method, trap), start_line]
        case BadStart(start=start, failing_starts="point"):
            return ["one start never moves: the gradient is 0 there", _format_start(start)]
        case BadStart(start=start):
            return [result.statement, _format_start(start)]
        case SuboptimalFixedPoint(theta=theta, gap_lower_bound=gap, is_attracting=is_attracting):
            point = "a fixed point of the update" if method == "npg" else "a local maximum"
            return [
                f"an open set of starts tends to {point}, {format_point(theta)}"
                if is_attracting
                else f"one start never moves: the velocity is 0 at {format_point(theta)}",
                f"cause: the objective there is at least {format_decimal(gap)} below its maximum",
            ]
    return [get_reason(result)]
