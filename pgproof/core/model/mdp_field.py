"""The velocity G(θ)⁺∇R_λ(θ) of each method on an MDP with the tabular softmax, in any arithmetic."""

from collections.abc import Sequence
from dataclasses import replace

from flint import arb, fmpq

from pgproof.core.model.claims import RunClaim
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.numerics.arithmetic import (
    BALLS,
    Arithmetic,
    Number,
    SparseMatrix,
    compute_softmax,
    find_argmax,
    solve_by_elimination,
)
from pgproof.core.numerics.sparse import EXACT

MAX_ELIMINATION_STATES = 64
"""Up to this size a sparse MDP is evaluated by elimination: pivoting widens balls at absorbing states."""


class MDPField:
    """θ has one logit for each pair, and starts at log π₀.

    G vanishes on a constant added to the logits of one state, and on the logits of unreachable states. So the
    velocity sums to 0 in each state and is 0 at unreachable ones. It is computed on `reachable.mdp`.
    """

    def __init__(self, mdp: MDPData, claim: RunClaim, arithmetic: Arithmetic) -> None:
        self.mdp, self.claim, self.arithmetic = mdp, claim, arithmetic
        self.reachable = restrict_to_reachable(mdp)
        if arithmetic is BALLS and mdp.S <= MAX_ELIMINATION_STATES and sum(map(len, mdp.P)) <= 4 * len(mdp.P):
            arithmetic = replace(BALLS, solve=solve_by_elimination)
        self.evaluator = Evaluator(self.reachable.mdp, arithmetic)
        self._rewards, self._shaped_pairs = self.evaluator.r, list[int]()

    def enclose_start(self) -> list[arb]:
        return [arb(p).log() for p in self.claim.policy or ()]

    def compute_policy(self, theta: Sequence[Number]) -> list[Number]:
        blocks = (theta[block.start : block.stop] for block in self.mdp.of_state)
        return [p for logits in blocks for p in compute_softmax(logits, self.arithmetic)]

    def compute_velocity(self, theta: Sequence[Number]) -> list[Number]:
        """With A the advantage of r − λ log π, return ρπA for `pg`, and A minus its mean for `kakade`."""
        policy, argmax_pairs = self.compute_reachable_policy(theta)
        if self.claim.method == "pg":
            advantages = self.compute_advantages(theta, policy, argmax_pairs)
            velocity = [x * a for x, a in zip(self.evaluator.compute_frequencies(policy), advantages)]
        elif self.claim.sigma is None:
            velocity = self._center_by_state(self._compute_action_values(theta, policy, argmax_pairs))
        else:
            velocity = self._center_by_state(
                self._compute_relative_change(self.claim.sigma, policy, argmax_pairs)
            )
        return self.reachable.extend(velocity, [0 * theta[0]] * len(theta))

    def compute_reachable_policy(self, theta: Sequence[Number]) -> tuple[list[Number], list[int]]:
        """Return π on the reachable part, and the most probable pair of each of its states."""
        policy = self.reachable.restrict(self.compute_policy(theta))
        return policy, [find_argmax(policy, block, self.arithmetic) for block in self.reachable.mdp.of_state]

    def compute_advantages(
        self, theta: Sequence[Number], policy: list[Number], argmax_pairs: list[int]
    ) -> list[Number]:
        """Return Q − Σ_a πQ for the reward r − λ log π. Centering on `argmax_pairs` avoids cancellation."""
        q, pairs = self._compute_action_values(theta, policy, argmax_pairs), self.reachable.mdp.pairs
        differences = [
            0 * q[k] if k == argmax_pairs[s] else q[k] - q[argmax_pairs[s]] for k, (s, _) in enumerate(pairs)
        ]
        return self.evaluator.subtract_state_means(policy, differences)

    def _compute_action_values(
        self, theta: Sequence[Number], policy: list[Number], argmax_pairs: list[int]
    ) -> list[Number]:
        """Return Q of the reward r − λ log π, up to a constant in each state."""
        rewards = self._shape_rewards(argmax_pairs)
        if self.claim.regularize:
            logits, weight = self.reachable.restrict(theta), self.arithmetic.constant(self.claim.regularize)
            offsets = [self.arithmetic.log(policy[k]) - logits[k] for k in argmax_pairs]
            terms = zip(self.reachable.mdp.pairs, rewards, logits)
            rewards = [r - (z + offsets[s]) * weight for (s, _), r, z in terms]
        next_values = self.evaluator.compute_next_values(self.evaluator.compute_values(policy, rewards))
        return [reward + next_value for reward, next_value in zip(rewards, next_values)]

    def _compute_relative_change(
        self, sigma: fmpq, policy: list[Number], argmax_pairs: list[int]
    ) -> list[Number]:
        """Return d/η for the d in ker B with d/η^σ ≡ w = r − λφ'(η): the change of logits that induces d.

        d = η^σ(w − Bᵀv), where v solves the definite system B diag(η^σ) Bᵀ v = B(η^σ w).
        """
        mdp, arithmetic, constant = self.reachable.mdp, self.arithmetic, self.arithmetic.constant
        eta, w = self.evaluator.compute_frequencies(policy), self._shape_rewards(argmax_pairs)
        logs = [arithmetic.log(x) for x in eta] if sigma != 1 or self.claim.regularize else []
        scales = [1 if sigma == 1 else arithmetic.exp(logs[k] * constant(sigma - 1)) for k in range(len(eta))]
        if self.claim.regularize:
            slopes = logs if sigma == 1 else [constant(1 / (1 - sigma)) / x for x in scales]
            w = [r - slope * constant(self.claim.regularize) for r, slope in zip(w, slopes)]
        rows: SparseMatrix = [{} for _ in range(mdp.S)]
        right_side: list[Number] = [0] * mdp.S
        for k, ((s, _), successors) in enumerate(zip(mdp.pairs, self.evaluator.discounted)):
            column: dict[int, Number] = {t: -p for t, p in successors}
            column[s], weight = column.get(s, 0) + 1, eta[k] * scales[k]
            for i, entry in column.items():
                weighted, row = weight * entry, rows[i]
                right_side[i] = right_side[i] + weighted * w[k]
                for j, other in column.items():
                    row[j] = row.get(j, 0) + weighted * other
        v = arithmetic.solve(rows, right_side)
        return [x * scale for x, scale in zip(self.evaluator.compute_advantages(v, w), scales)]

    def _shape_rewards(self, argmax_pairs: list[int]) -> list[Number]:
        """Return a reward ≡ r. If λ = 0 it vanishes on `argmax_pairs`, so nearby values are small."""
        if not self.claim.regularize and argmax_pairs != self._shaped_pairs:
            mdp, self._shaped_pairs = self.reachable.mdp, argmax_pairs
            # Any `values` are valid. Only PG's plateaus need exact zeros, which are slow on many states.
            if self.claim.method == "pg" or mdp.S <= MAX_ELIMINATION_STATES:
                values = Evaluator(mdp.restrict_to_pairs(argmax_pairs), EXACT).compute_values([1] * mdp.S)
            else:
                estimates = Evaluator(mdp.restrict_to_pairs(argmax_pairs), BALLS).compute_values([1] * mdp.S)
                values = [x.mid().fmpq() if x.is_finite() else fmpq(0) for x in estimates]
            self._rewards = list(
                map(self.arithmetic.constant, Evaluator(mdp, EXACT).compute_advantages(values))
            )
        return self._rewards

    def _center_by_state(self, x: list[Number]) -> list[Number]:
        """Return `x` minus its unweighted mean in each state."""
        blocks = self.reachable.mdp.of_state
        means = [sum(x[block.start : block.stop]) / len(block) for block in blocks]
        return [x[k] - mean for block, mean in zip(blocks, means) for k in block]
