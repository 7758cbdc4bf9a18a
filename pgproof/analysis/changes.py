"""Candidate changes to a problem with features, and the test that one problem is such a change of another.

`Q` is the vector of optimal action values over pairs, which for γ = 0 is the vector of rewards.
"""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import islice, product
from typing import NamedTuple

from flint import fmpq

from pgproof.core.conclusions.phrases import join_truncated
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.parametrization import LogLinear, Tabular
from pgproof.core.model.problem import Problem
from pgproof.core.model.problem_format import validate_feature_size
from pgproof.core.numerics.rationals import Vector, dot
from pgproof.formatting.numbers import format_decimal
from pgproof.formatting.text import format_result_value
from pgproof.problems.documents import AnyProblem, parse_problem
lazy from pgproof.provers.representation.fit import find_fit_witness
lazy from pgproof.solvers.rounding import round_to_decimal_grid

MAX_DIRECTION_BITS = 64
"""Tied rewards can force a w with many digits, which is too long to report."""
MAX_OPTIMAL_POLICIES = 100


class Change(NamedTuple):
    description: str
    problem: AnyProblem


def _format_exact(x: fmpq) -> str:
    """Format `x` exactly, with a long run of zeros as an exponent."""
    return re.sub(r"^(\d+?)(0{7,})$", lambda match: f"{match[1]}e{len(match[2])}", format_decimal(x))


def _name_action_value(problem: Problem) -> str:
    return "Q*" if problem.gamma else "the reward"


def _replace_numbers(problem: Problem, X: Sequence[Vector], r: Vector) -> AnyProblem:
    """Return `problem` with other features and rewards. Raise InputError if it exceeds an input limit."""
    changed = copy(problem)
    changed.parametrization, changed.r = LogLinear(tuple(X), problem.reference), r
    return parse_problem(changed.as_dict())


def _append_feature(problem: Problem, column: Sequence[fmpq]) -> AnyProblem:
    return _replace_numbers(problem, [(*row, x) for row, x in zip(problem.X, column, strict=True)], problem.r)


def _generate_multipliers(unit: fmpq) -> Iterator[fmpq]:
    """Yield round multiples of about `unit`, small ones first: a large change lowers the maximum step."""
    (first,) = round_to_decimal_grid([unit], 1)
    for factor in (1, 2, 4, 10, 30, *(10**2**k for k in range(1, 11))):
        yield first * factor


def generate_stretches(problem: Problem, w: Vector) -> Iterator[Change]:
    """Stretch the features along the order-preserving direction `w`. A large stretch suffices (B12)."""
    if max(x.height_bits() for x in w) > MAX_DIRECTION_BITS:
        return
    scores = problem.log_linear.compute_logits(w)
    for t in _generate_multipliers(1 / dot(w, w)):
        X = [tuple(x + t * score * e for x, e in zip(row, w)) for row, score in zip(problem.X, scores)]
        description = (
            f"stretch the features, x ← x + {_format_exact(t)}·(w·x)·w with w = {format_result_value(w)}"
        )
        yield Change(description, _replace_numbers(problem, X, problem.r))


def generate_rank_features(problem: Problem, Q: Vector) -> Iterator[Change]:
    """Add a multiple of each action's rank in its state. On a bandit a large multiple suffices (B12)."""
    ranks = []
    for block in problem.of_state:
        rank_by_value = {value: rank for rank, value in enumerate(sorted({Q[k] for k in block}))}
        ranks += [rank_by_value[Q[k]] for k in block]
    level_count = max(ranks) + 1
    width = max(max(column) - min(column) for column in zip(*problem.X)) or fmpq(level_count)
    subject = f"the rank of {_name_action_value(problem)}"
    if problem.S > 1:
        subject += f" within each {'state' if problem.gamma else 'context'}"
    for t in _generate_multipliers(width / level_count):
        description = f"add the feature {_format_exact(t)} × {subject} (0 for the worst)"
        yield Change(description, _append_feature(problem, [t * rank for rank in ranks]))


def _list_optimal_pairs(problem: Problem, Q: Vector) -> list[list[int]]:
    maxima = (max(Q[k] for k in block) for block in problem.of_state)
    return [[k for k in block if Q[k] == maximum] for block, maximum in zip(problem.of_state, maxima)]


def _fit_targets(problem: Problem, targets: Vector) -> list[fmpq]:
    return problem.log_linear.compute_logits(find_fit_witness(BanditData(problem.X, targets)).weights)


def _generate_shifts(problem: Problem, Q: Vector) -> Iterator[fmpq]:
    """Yield round numbers c for which optimal actions maximize the fit of Q + c, which is affine in c."""
    base, slope = _fit_targets(problem, Q), _fit_targets(problem, (fmpq(1),) * len(Q))
    for policy in islice(product(*_list_optimal_pairs(problem, Q)), MAX_OPTIMAL_POLICIES):
        margins = [
            (base[i] - base[k], slope[i] - slope[k])
            for i, block in zip(policy, problem.of_state)
            for k in block
            if Q[k] < Q[i]
        ]
        lower = max((-offset / rate for offset, rate in margins if rate > 0), default=None)
        upper = min((-offset / rate for offset, rate in margins if rate < 0), default=None)
        if not (bounds := [bound for bound in (lower, upper) if bound is not None]):
            continue
        center = sum(bounds, fmpq(0)) / 2
        if len(bounds) == 1:
            center = bounds[0] + (abs(bounds[0]) + max(Q) - min(Q)) / 2 * (1 if upper is None else -1)
        candidates = (*(round_to_decimal_grid([center], digits)[0] for digits in (1, 2, 4, 8)), center)
        yield from islice(
            (c for c in candidates if all(offset + c * rate > 0 for offset, rate in margins)), 1
        )


def generate_reward_shifts(problem: Problem, Q: Vector) -> Iterator[Change]:
    """Add a constant to the rewards, which changes only least-squares NPG."""
    for shift in (c * (1 - problem.gamma) for c in _generate_shifts(problem, Q)):
        verb = f"add {_format_exact(shift)} to" if shift > 0 else f"subtract {_format_exact(-shift)} from"
        yield Change(
            f"{verb} every reward", _replace_numbers(problem, problem.X, tuple(r + shift for r in problem.r))
        )


def generate_indicator_feature(problem: Problem, Q: Vector) -> Iterator[Change]:
    optimal = {k for pairs in _list_optimal_pairs(problem, Q) for k in pairs}
    labels = (
        join_truncated(problem.actions[k] for k in sorted(optimal)) if problem.S == 1 else "the best actions"
    )
    column = [fmpq(k in optimal) for k in range(len(Q))]
    yield Change(f"add a feature that is 1 on {labels} and 0 elsewhere", _append_feature(problem, column))


def generate_value_feature(problem: Problem, Q: Vector) -> Iterator[Change]:
    """For γ = 0 this makes the rewards realizable."""
    yield Change(f"add {_name_action_value(problem)} itself as a feature", _append_feature(problem, Q))


def _build_one_hot_features(pair_count: int) -> tuple[Vector, ...]:
    return tuple(tuple(fmpq(j == k) for j in range(pair_count)) for k in range(pair_count))


def generate_one_hot_features(problem: Problem) -> Iterator[Change]:
    validate_feature_size(len(problem.r), len(problem.r))
    X = _build_one_hot_features(len(problem.r))
    yield Change("give each state-action pair a feature of its own", _replace_numbers(problem, X, problem.r))


def generate_tabular_mdp(problem: Problem) -> Iterator[Change]:
    """Without λ, dropping the reference weights only shifts θ."""
    changed = copy(problem)
    changed.parametrization = Tabular()
    yield Change("drop the features for a tabular softmax", parse_problem(changed.as_dict()))


def _is_stretch(original: Problem, changed: Problem) -> bool:
    """Return whether each row x becomes x + t·(w·x)·w, for one vector w and one t > 0."""
    differences = [tuple(map(fmpq.__sub__, y, x)) for x, y in zip(original.X, changed.X, strict=True)]
    x, w = next((x, difference) for x, difference in zip(original.X, differences) if any(difference))
    scale = dot(w, x)
    return scale > 0 and all(
        [scale * y for y in difference] == [dot(w, row) * e for e in w]
        for row, difference in zip(original.X, differences)
    )


def is_change_of(original: Problem, changed: Problem) -> bool:
    """Return whether `changed` has the form of one of this module's changes to `original`."""
    if original.family == "tabular" or any(
        getattr(original, name) != getattr(changed, name) for name in ("pairs", "P", "gamma", "mu")
    ):
        return False
    if changed.family == "tabular":
        return original.r == changed.r
    if original.reference != changed.reference:
        return False
    if original.X == changed.X:
        return len(set(map(fmpq.__sub__, changed.r, original.r))) == 1
    if original.r != changed.r:
        return False
    if original.S > 1 and changed.d == len(changed.r) and _build_one_hot_features(changed.d) == changed.X:
        return True
    if changed.d == original.d:
        return _is_stretch(original, changed)
    return tuple(row[:-1] for row in changed.X) == original.X
