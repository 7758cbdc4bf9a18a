"""A problem with its verified optimum, and the constants of B2 for its bandit of arms (F11 and F13).

An arm is a deterministic policy. On a bandit the arms are the actions, and every bound here is exact.
"""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

from flint import arb, fmpq

from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import Numbers, Witness, get_required
from pgproof.core.lemmas.bellman import Optimum, OptimumWitness, verify_optimum
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.problem import Problem
from pgproof.core.model.reachability import find_reachable_states
from pgproof.core.numerics.arithmetic import BALLS, Number
from pgproof.core.numerics.balls import bound_norm
from pgproof.core.numerics.rationals import Vector
lazy from pgproof.core.model.log_linear_field import LogLinearField


class ValuesWitness(Witness):
    values: Numbers | None = None
    """V*, which is needed for a positive discount."""


class SolvedProblem[P: Problem = Any]:
    """With discount 0 the optimum needs no witness."""

    def __init__(self, problem: P, witness: ValuesWitness | None = None) -> None:
        self.problem, self.witness = problem, witness or ValuesWitness()
        if problem.gamma:
            values = get_required(self.witness.values, "values")
            self.optimum = verify_optimum(problem, OptimumWitness(values=values))
            cite_lemmas("M1")
        else:
            self.optimum = Optimum(problem, tuple(max(problem.r[k] for k in b) for b in problem.of_state))
        self.slacks = self.optimum.delta
        """G = V* − Q*, over pairs."""
        self.blocks = {s: problem.of_state[s] for s in find_reachable_states(problem)}
        """The pairs of each state that some policy visits."""
        self.arm_lemmas = () if problem.family == "bandit" else ("F11", "F13")

    def evaluate_gap(self, field: LogLinearField, theta: Sequence[Number]) -> Number:
        """Return δ in the arithmetic of `field`."""
        return field.compute_gap(theta, self.slacks)

    def compute_gap(self, claim: RunClaim, theta: Sequence[arb]) -> arb:
        return arb(self.evaluate_gap(LogLinearField(self.problem, claim, BALLS), theta))

    @cached_property
    def first_errors(self) -> list[int]:
        """The suboptimal pairs of the states that optimal actions reach. Each suboptimal arm has one."""
        optimal = {k for k, slack in enumerate(self.slacks) if not slack}
        states = find_reachable_states(self.problem, optimal)
        return [k for s in states for k in self.blocks[s] if self.slacks[k]]

    @cached_property
    def optimal_arm_pairs(self) -> dict[int, Sequence[int]]:
        """For each reachable state, a superset of the pairs that optimal arms take there."""
        problem, optimal_pairs = self.problem, self.optimum.optimal_pairs
        initial_states = [s for s, p in enumerate(problem.mu) if p]
        for s in initial_states if problem.gamma else ():
            successors = [{t for t, _ in problem.P[k]} for k in optimal_pairs[s]]
            initial_states += set.intersection(*successors).difference(initial_states)
        return {**self.blocks, **{s: optimal_pairs[s] for s in initial_states}}

    @cached_property
    def single_optimal_arm(self) -> tuple[int, ...] | None:
        """An optimal arm, as a pair for each state, if all optimal arms are known to have its row."""
        if any(len({self.problem.X[k] for k in pairs}) > 1 for pairs in self.optimal_arm_pairs.values()):
            return None
        return tuple(pairs[0] for pairs in self.optimum.optimal_pairs)

    @cached_property
    def minimum_gap(self) -> fmpq:
        """A lower bound on Δ, the least gap of a suboptimal arm, or 0 if there is none."""
        problem, weights = self.problem, self.problem.mu
        if not all(weights):
            least_transition = problem.gamma * min(p for row in problem.P for _, p in row)
            path_weight = min(filter(None, weights)) * least_transition ** (len(self.blocks) - 1)
            weights = tuple(p or path_weight for p in weights)
        gaps = (weights[problem.pairs[k][0]] * self.slacks[k] for k in self.first_errors)
        return (1 - problem.gamma) * min(gaps, default=fmpq(0))

    @cached_property
    def diameter_squared(self) -> arb:
        """The square of a bound on D, the largest distance between the rows of two arms."""
        features = self.problem.log_linear
        if self.problem.S == 1:
            return arb(features.diameter_squared)
        diameter = sum(arb(features.select_pairs(b).diameter_squared).sqrt() for b in self.blocks.values())
        return arb(diameter * diameter)

    @cached_property
    def weighted_arm_count(self) -> fmpq:
        """A bound on the number of arms times the ratio of their largest and least reference weights."""
        weights = self.problem.reference or (fmpq(1),) * len(self.slacks)
        blocks = (weights[block.start : block.stop] for block in self.blocks.values())
        return prod((len(b) * max(b) / min(b) / (1 - self.problem.gamma) for b in blocks), start=fmpq(1))

    def bound_suboptimal_score(self, scores: Sequence[fmpq]) -> fmpq:
        """Return an upper bound on the sum of `scores` over the pairs of a suboptimal arm."""
        maxima = {s: max(scores[k] for k in block) for s, block in self.blocks.items()}
        losses = (maxima[self.problem.pairs[k][0]] - scores[k] for k in self.first_errors)
        return sum(maxima.values(), fmpq(0)) - min(losses, default=0)

    def verify_separation(self, direction: Vector) -> arb:
        """Return a lower bound on m/‖w‖, the margin by which w = `direction` favours the optimal arms."""
        scores = self.problem.log_linear.compute_logits(direction)
        optimal_score = sum(min(scores[k] for k in pairs) for pairs in self.optimal_arm_pairs.values())
        margin = optimal_score - self.bound_suboptimal_score(scores)
        require("capture.margin", margin, ">", 0, "the direction puts each optimal row above each other row")
        return margin / bound_norm(map(arb, direction))

    def verify_descent_factor(self, step: fmpq | None, gap: arb) -> arb:
        """Return κ > 0: from a gap of at most `gap`, a step of PG lowers the gap by at least ηκ‖g‖²."""
        scaled_step = step * self.diameter_squared * gap if step else arb(0)
        factor = 1 - scaled_step * scaled_step.exp()
        require("capture.step", factor, ">", 0, "the gap is small enough for the step")
        return factor

    def get_optimal_policy(self) -> list[fmpq | None] | None:
        """Return the limit of every convergent run, if it is known, with None in unreachable states."""
        if any(len(pairs) > 1 for pairs in self.optimal_arm_pairs.values()):
            return None
        arm = self.optimal_arm_pairs
        return [fmpq(k in arm[s]) if s in arm else None for k, (s, _) in enumerate(self.problem.pairs)]
