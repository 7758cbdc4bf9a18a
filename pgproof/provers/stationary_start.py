"""Whether a run on a tabular MDP starts at a maximiser, tested in balls before the slow exact test."""

from flint import arb

from pgproof.core.lemmas.flows.stationary_start import is_stationary_start
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.potentials import Potential
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import use_precision

BITS = 96


def _has_nonzero_advantage(mdp: MDPData, claim: RunClaim) -> bool:
    """At a maximiser, the reward r − λ∇φ(η₀) gives no action an advantage under any policy."""
    reachable = restrict_to_reachable(mdp)
    evaluator, first_pairs = (
        Evaluator(reachable.mdp, BALLS),
        [block.start for block in reachable.mdp.of_state],
    )
    rewards = evaluator.r
    if claim.regularize and claim.policy:
        policy = [arb(p) for p in reachable.restrict(claim.policy)]
        eta = [] if claim.sigma is None else evaluator.compute_frequencies(policy)
        gradient = Potential(claim.sigma, BALLS).compute_gradient(policy, eta)
        rewards = [r - g * claim.regularize for r, g in zip(rewards, gradient, strict=True)]
    chain = Evaluator(reachable.mdp.restrict_to_pairs(first_pairs), BALLS)
    values = chain.compute_values([1] * len(first_pairs), [rewards[k] for k in first_pairs])
    return any(x > 0 or x < 0 for x in evaluator.compute_advantages(values, rewards))


def starts_at_maximizer(mdp: MDPData, claim: RunClaim) -> bool:
    """Return whether the rules for a stationary start apply."""
    with use_precision(BITS):
        if _has_nonzero_advantage(mdp, claim):
            return False
    return is_stationary_start(mdp, claim)
