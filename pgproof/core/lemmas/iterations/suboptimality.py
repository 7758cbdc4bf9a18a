"""The suboptimality of a policy, for the unregularised reward."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from flint import arb, fmpq

from pgproof.core.kernel.conditions import require
from pgproof.core.lemmas.bellman import OptimumWitness, verify_optimum
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.model.reachability import find_reachable_states
from pgproof.core.numerics.arithmetic import BALLS, Number
from pgproof.core.numerics.rationals import RATIONAL_ORDER, Vector


class OptimalFace:
    """`optimal_pairs` are those with δ = V* − Q* = 0 on the reachable part `mdp`. The claim must have λ = 0.

    `visited_states` are those that some optimal policy visits, and `exits` are their pairs with δ > 0.
    """

    def __init__(self, field: MDPField, optimal_pairs: Iterable[Iterable[int]]) -> None:
        self.field, self.mdp, self.evaluator = field, field.reachable.mdp, field.evaluator
        self.optimal_pairs = optimal = {k for pairs in optimal_pairs for k in pairs}
        self.visited_states = find_reachable_states(self.mdp, optimal)
        self.exits = [k for s in self.visited_states for k in self.mdp.of_state[s] if k not in optimal]

    def require_exits(self) -> None:
        require("losses.exits", len(self.exits), ">", 0, "some policy is not optimal")


class SuboptimalityGaps(OptimalFace):
    """The exact δ, from the V* `values` of the reachable part."""

    def __init__(self, mdp: MDPData, claim: RunClaim, values: Vector) -> None:
        field = MDPField(mdp, claim, BALLS)
        optimum = verify_optimum(field.reachable.mdp, OptimumWitness(values=values))
        super().__init__(field, optimum.optimal_pairs)
        self.delta = optimum.delta

    def require_min_exit_gap(self) -> fmpq:
        """Return Δ, the minimum δ of an exit. There must be an exit."""
        self.require_exits()
        return self._min_exit_gap

    @cached_property
    def _min_exit_gap(self) -> fmpq:
        return min((self.delta[k] for k in self.exits), key=RATIONAL_ORDER, default=fmpq(1))

    def compute_value_gaps(self, policy: Sequence[arb]) -> list[arb]:
        """Return E = V* − V, which is the value of the reward δ."""
        return self.evaluator.compute_values(policy, self.delta)

    def compute_gap(self, field: MDPField, theta: Sequence[Number]) -> Number:
        """Return ⟨δ, η⟩."""
        eta = field.evaluator.compute_frequencies(field.reachable.restrict(field.compute_policy(theta)))
        return sum(x * field.arithmetic.constant(delta) for x, delta in zip(eta, self.delta, strict=True))
