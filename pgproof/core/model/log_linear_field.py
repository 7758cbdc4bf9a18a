"""The velocity of each method for a log-linear policy π(a|s) ∝ ρ(a|s) exp(x_{s,a}·θ), in any arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add, mul

from flint import arb, ctx, fmpq, fmpq_mat

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.evaluation import Evaluator, PolicyEvaluation
from pgproof.core.model.problem import Problem
from pgproof.core.numerics.arithmetic import (
    Arithmetic,
    Number,
    compute_softmax,
    find_argmax,
    solve_by_elimination,
    sum_products,
)
from pgproof.core.numerics.deadline import iterate_with_deadline
from pgproof.core.numerics.linear_maps import LinearMap, solve_least_squares
lazy from pgproof.core.model.fisher import FisherSolver

MAX_ELIMINATION_STATES = 24
"""Up to this size balls are solved by elimination, which keeps the relative accuracy of tiny frequencies."""


@dataclass(frozen=True)
class CenteredState:
    """The rewards and the feature rows of one state, minus those of one of its pairs."""

    rewards: list[Number]
    rows: list[list[fmpq]]
    combine_rows: LinearMap
    """w ↦ Σ w_a·rows[a]."""


def compute_least_squares_rows(mdp: Problem) -> list[list[fmpq]]:
    """Return X⁺(r | γP), with X as given. For discount 0 it is X⁺r alone."""
    targets = fmpq_mat(len(mdp.r), 1 + (mdp.S if mdp.gamma else 0))
    for k, (reward, successors) in enumerate(zip(mdp.r, mdp.P)):
        targets[k, 0] = reward
        for t, p in successors if mdp.gamma else ():
            targets[k, 1 + t] = mdp.gamma * p
    rows: list[list[fmpq]] = solve_least_squares(fmpq_mat(mdp.X), targets).tolist()
    return rows


class LogLinearField:
    """A bandit is the case of one state, and a contextual bandit that of discount 0.

    Sums over the actions of a state are centered on its most probable one, so no large terms cancel on a
    plateau.
    """

    def __init__(self, problem: Problem, claim: RunClaim, arithmetic: Arithmetic) -> None:
        self.problem, self.claim, self.arithmetic = problem, claim, arithmetic
        is_small = self.problem.S <= MAX_ELIMINATION_STATES
        self.evaluator = Evaluator(
            self.problem, replace(arithmetic, solve=solve_by_elimination) if is_small else arithmetic
        )
        self._multiply_features = LinearMap(problem.X, arithmetic)
        log_reference = [arithmetic.log(arithmetic.constant(x)) for x in problem.reference or ()]
        self._log_reference = log_reference or [0] * len(problem.r)
        self._weight = arithmetic.constant(claim.regularize)
        self._centered_states: dict[tuple[int, int], CenteredState] = {}

    def enclose_start(self) -> list[arb]:
        return [entry.to_ball() for entry in self.claim.theta or ()]

    def compute_logits(self, theta: Sequence[Number]) -> list[Number]:
        """Return x·θ + log ρ."""
        scores = self._multiply_features(theta)
        return list(map(add, scores, self._log_reference)) if self.problem.reference else scores

    def compute_policy(self, theta: Sequence[Number]) -> list[Number]:
        return self._compute_softmax_by_state(self.compute_logits(theta))[0]

    def compute_gap(self, theta: Sequence[Number], slacks: Sequence[fmpq] | None = None) -> Number:
        """Return R* − R = Σ d(s)π(a|s)·`slacks`(s,a), for the slacks V* − Q*. Discount 0 needs none."""
        losses = self._regrets if slacks is None else list(map(self.arithmetic.constant, slacks))
        return self._average_by_policy(self.compute_policy(theta), losses)

    def compute_objective(self, theta: Sequence[Number]) -> Number:
        """Return J = Σ d(s)π(a|s)(r − λ log(π/ρ))."""
        logits = self.compute_logits(theta)
        policy, argmax_pairs = self._compute_softmax_by_state(logits)
        return self._average_by_policy(policy, self._regularize_rewards(logits, policy, argmax_pairs))

    def compute_velocity(self, theta: Sequence[Number]) -> list[Number]:
        if self.claim.method == "npg":
            return self._compute_least_squares_velocity(theta)
        point = self.evaluate_policy(theta)
        if self.claim.method == "kakade":
            return self._fisher_solver.solve(point) or [0 * x for x in theta]
        return self.compute_gradient(point, point.advantages)

    def compute_gradient(self, point: PolicyEvaluation, advantages: Sequence[Number]) -> list[Number]:
        """Return Σ d(s)π(a|s)·`advantages`(s,a)·ψ(s,a), for `advantages` of mean 0 in each state."""
        gradients = self.combine_by_state(list(map(mul, point.policy, advantages)), point.argmax_pairs)
        if self.problem.S == 1:
            return gradients[0]
        return [sum_products(column, point.state_frequencies) for column in zip(*gradients)]

    def evaluate_policy(self, theta: Sequence[Number]) -> PolicyEvaluation:
        logits = self.compute_logits(theta)
        policy, argmax_pairs = self._compute_softmax_by_state(logits)
        # q is Q − λ log(π/ρ), minus its value at the state's most probable pair.
        q = [reward for k in argmax_pairs for reward in self.center_state(k).rewards]
        if self.claim.regularize:
            scores = self._center_by_state(
                [z - offset for z, offset in zip(logits, self._log_reference)], argmax_pairs
            )
            q = [x - score * self._weight for x, score in zip(q, scores)]
        if self.problem.gamma:
            values = self._compute_values(logits, policy, argmax_pairs)
            next_values = self._center_by_state(self.evaluator.compute_next_values(values), argmax_pairs)
            q = [x + next_value for x, next_value in zip(q, next_values)]
        advantages = self.evaluator.subtract_state_means(policy, q)
        return PolicyEvaluation(
            logits, policy, argmax_pairs, self._compute_state_frequencies(policy), advantages
        )

    def combine_by_state(self, weights: Sequence[Number], argmax_pairs: Sequence[int]) -> list[list[Number]]:
        """Return Σ_a weights(s,a)·(x_{s,a} − x_k) for each state s, with k = argmax_pairs[s]."""
        return [
            self.center_state(k).combine_rows(weights[block.start : block.stop])
            for block, k in zip(iterate_with_deadline(self.problem.of_state), argmax_pairs)
        ]

    def center_state(self, pair: int) -> CenteredState:
        """Return the state of `pair`, centered on `pair`, with constants at the current precision."""
        if (key := (pair, ctx.prec)) not in self._centered_states:
            block, X, r = self.problem.of_state[self.problem.pairs[pair][0]], self.problem.X, self.problem.r
            rows = [list(map(fmpq.__sub__, X[k], X[pair])) for k in iterate_with_deadline(block)]
            rewards = [self.arithmetic.constant(r[k] - r[pair]) for k in block]
            self._centered_states[key] = CenteredState(
                rewards, rows, LinearMap(list(zip(*rows)), self.arithmetic)
            )
        return self._centered_states[key]

    def _compute_softmax_by_state(self, logits: list[Number]) -> tuple[list[Number], list[int]]:
        """Return π, and the most probable pair of each state."""
        blocks = self.problem.of_state
        argmax_pairs = [find_argmax(logits, block, self.arithmetic) for block in blocks]
        policy: list[Number] = []
        for block, k in zip(blocks, argmax_pairs):
            policy += compute_softmax(logits[block.start : block.stop], self.arithmetic, k - block.start)
        return policy, argmax_pairs

    def _center_by_state(self, x: Sequence[Number], argmax_pairs: Sequence[int]) -> list[Number]:
        pairs = enumerate(self.problem.pairs)
        return [0 if k == argmax_pairs[s] else x[k] - x[argmax_pairs[s]] for k, (s, _) in pairs]

    def _regularize_rewards(
        self, logits: list[Number], policy: list[Number], argmax_pairs: list[int]
    ) -> list[Number]:
        """Return r − λ log(π/ρ). log π is taken from the most probable pair, where it is accurate."""
        if not self.claim.regularize:
            return self.evaluator.r
        log_maxima = [self.arithmetic.log(policy[k]) for k in argmax_pairs]
        terms = zip(
            self.problem.pairs,
            self.evaluator.r,
            self._center_by_state(logits, argmax_pairs),
            self._log_reference,
        )
        return [r - (z + log_maxima[s] - offset) * self._weight for (s, _), r, z, offset in terms]

    def _compute_values(
        self, logits: list[Number], policy: list[Number], argmax_pairs: list[int]
    ) -> list[Number]:
        return self.evaluator.compute_values(policy, self._regularize_rewards(logits, policy, argmax_pairs))

    def _compute_state_frequencies(self, policy: list[Number]) -> list[Number]:
        return (
            self.evaluator.compute_state_frequencies(policy) if self.problem.gamma else self.evaluator.source
        )

    def _average_by_policy(self, policy: list[Number], x: Sequence[Number]) -> Number:
        terms = zip(self.evaluator.compute_state_means(policy, x), self._compute_state_frequencies(policy))
        return sum(mean * frequency for mean, frequency in terms)

    @cached_property
    def _regrets(self) -> list[Number]:
        if self.problem.gamma:
            raise ValueError("with a positive discount, the gap needs the slacks of a verified optimum")
        rewards = [self.problem.r[block.start : block.stop] for block in self.problem.of_state]
        return [
            self.arithmetic.constant(best - r) for row, best in zip(rewards, map(max, rewards)) for r in row
        ]

    @cached_property
    def _fisher_solver(self) -> FisherSolver:
        return FisherSolver(self.problem, self.arithmetic)

    @cached_property
    def _least_squares_rows(self) -> list[list[fmpq]]:
        return compute_least_squares_rows(self.problem)

    def _compute_least_squares_velocity(self, theta: Sequence[Number]) -> list[Number]:
        """Return X⁺Q − λθ = X⁺(r | γP)(1, V) − λθ."""
        vector = [1]
        if self.problem.gamma:
            logits = self.compute_logits(theta)
            vector += self._compute_values(logits, *self._compute_softmax_by_state(logits))
        fit = LinearMap(self._least_squares_rows, self.arithmetic)(vector)
        return [x - coordinate * self._weight for x, coordinate in zip(fit, theta, strict=True)]
