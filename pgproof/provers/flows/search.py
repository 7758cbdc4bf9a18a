"""What the provers of a flow share: its exact optimum, and its points at one precision."""

from collections.abc import Callable
from functools import cached_property
from math import ceil

from flint import arb, fmpq

from pgproof.core.kernel.rule import Rule
from pgproof.core.kernel.theorem import Theorem
from pgproof.core.kernel.witness import MAX_BITS, Witness
from pgproof.core.lemmas.bellman import Optimum
from pgproof.core.lemmas.flows.geometry import Geometry
from pgproof.core.model.claims import RunClaim, StateClaim
from pgproof.core.model.reachability import Restriction, restrict_to_reachable
from pgproof.core.numerics.balls import Balls, use_precision
from pgproof.core.numerics.rationals import Vector
from pgproof.core.rules.flows.flow import Flow, is_legendre_type
from pgproof.core.rules.flows.positions import PositionWitness, enclose_position
from pgproof.provers.certify import certify_witness, retry_with_higher_precision
from pgproof.provers.flows.continuation import ContinuationSolver, count_integer_bits
from pgproof.solvers.errors import Undecided
from pgproof.solvers.integrator.threads import limit_blas_threads

BITS_PER_DIGIT = 3.33


class FlowSearch:
    """A flow and the solver of its points. It must be used inside `use_precision(bits)`."""

    def __init__(self, claim: RunClaim, reachable: Restriction, optimum: Optimum, bits: int) -> None:
        self.claim, self.bits, self.optimal_values = claim, bits, optimum.values
        self.flow = Flow(claim, reachable, optimum)

    @cached_property
    def solver(self) -> ContinuationSolver:
        return ContinuationSolver(self.flow.mdp, self.claim.sigma, self.flow.start_gradient)

    def find_dual_on_pairs(self, pairs: list[int], right_hand_side: Balls) -> Vector:
        """Return the dual vector with only `pairs`, which for a σ-metric must visit every state."""
        solver = ContinuationSolver(self.flow.mdp.restrict_to_pairs(pairs), self.claim.sigma)
        return solver.find_dual([right_hand_side[j] for j in pairs])

    @cached_property
    def optimum_dual(self) -> Vector:
        """The regularised optimum's dual vector. For σ < 1 an active-set iteration finds its support."""
        mdp, right_hand_side = self.flow.mdp, self.flow.compute_limit_right_hand_side()
        support = set(range(len(right_hand_side)))
        if is_legendre_type(self.claim):
            return self.find_dual_on_pairs(sorted(support), right_hand_side)
        tolerance = fmpq(1, 2 ** (self.bits // 3))
        for _ in range(20 + len(right_hand_side)):
            dual = self._find_dual_on_support(support, right_hand_side)
            slopes = [x.mid() for x in self.flow.geometry.subtract_dual(right_hand_side, dual)]
            positive = {j for j, x in enumerate(slopes) if x > (-tolerance if j in support else tolerance)}
            next_support = positive | {max(block, key=slopes.__getitem__) for block in mdp.of_state}
            if next_support == support:
                return dual
            support = next_support
        raise Undecided("the support of the regularised optimum was not found; try a larger λ")

    def _find_dual_on_support(self, support: set[int], right_hand_side: Balls) -> Vector:
        """Return the dual vector with only `support`. At a state that it does not visit, max (c − Bᵀu) = 0.

        That is a Bellman equation, which Kakade's equation approaches as c is scaled up.
        """
        mdp, visited = self.flow.mdp, restrict_to_reachable(self.flow.mdp, support)
        dual = ContinuationSolver(visited.mdp, self.claim.sigma).find_dual(visited.restrict(right_hand_side))
        if visited.mdp.S == mdp.S:
            return dual
        negated = Geometry(visited.mdp, None).subtract_dual([arb(0)] * len(visited.pairs), dual)
        tight = {j: -x for j, x in zip(visited.pairs, negated, strict=True)}
        pairs = [j for j, (s, _) in enumerate(mdp.pairs) if j in tight or s not in visited.states]
        scale = 2**self.bits
        with use_precision(2 * self.bits):
            scaled = [tight.get(j, right_hand_side[j]) * scale for j in pairs]
            return tuple(
                x / scale for x in ContinuationSolver(mdp.restrict_to_pairs(pairs), None).find_dual(scaled)
            )

    def find_position(self, time: fmpq) -> PositionWitness:
        """Once exp(−λ·time) is below the precision, the optimum's dual vector serves for the point."""
        flow = self.flow
        if flow.regularization_weight * time > self.bits // 4:
            return PositionWitness(dual=self.optimum_dual)
        dual = self.solver.find_dual(flow.compute_right_hand_side(flow.compute_path_parameter(time)))
        return PositionWitness(dual=dual, optimum=self.optimum_dual if flow.regularization_weight else None)

    def enclose_gap(self, time: fmpq) -> arb:
        return enclose_position(self.flow, time, self.find_position(time)).gap

    def certify_witness[W: Witness](
        self, rule: Rule[W], witness: W, claim: RunClaim | None = None
    ) -> Theorem:
        return certify_witness(rule, self.flow.reachable.original, claim or self.claim, witness, self.bits)


def _estimate_bits(claim: RunClaim, optimum: Optimum) -> int:
    """Return the precision that the claim's digits and the size of L1's right side need."""
    speed = max(optimum.max_delta, claim.regularize)
    horizon = claim.until if isinstance(claim, StateClaim) else fmpq(0)
    if claim.regularize:
        horizon = max(horizon, 1 / claim.regularize)
    bits = ceil(claim.digits * BITS_PER_DIGIT)
    if (sigma := claim.sigma) is not None and sigma < 1:
        # The endpoint's time and gap need digits after the decimal point, whatever their scales.
        bits = int(max(fmpq(3), 2 - 3 * sigma) * (bits + count_integer_bits([speed, 1 / speed])))
    elif claim.regularize:
        bits *= 3
    return (
        64 + bits + count_integer_bits([horizon * speed]) + count_integer_bits([1 / (1 - optimum.mdp.gamma)])
    )


def run_search(
    claim: RunClaim, reachable: Restriction, optimum: Optimum, prove_claim: Callable[[FlowSearch], Theorem]
) -> Theorem:
    """Call `prove_claim` with searches of increasing precision, until it returns."""

    def attempt_proof(bits: int) -> Theorem:
        with use_precision(bits), limit_blas_threads():
            return prove_claim(FlowSearch(claim, reachable, optimum, bits))

    bits = _estimate_bits(claim, optimum)
    return retry_with_higher_precision(attempt_proof, bits, min(64 * bits, MAX_BITS))
