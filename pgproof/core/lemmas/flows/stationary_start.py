"""L16: runs on a tabular MDP that start at a maximiser, where every method's velocity is 0."""

from collections.abc import Iterator, Sequence

from flint import arb, fmpq

from pgproof.core.conclusions.stationary_start import StationaryStart
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import enclose_probability
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.model.claims import RunClaim, StateClaim
from pgproof.core.model.evaluation import Evaluator
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.potentials import Potential
from pgproof.core.model.reachability import restrict_to_reachable
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.sparse import EXACT


def _generate_components(
    evaluator: Evaluator, claim: RunClaim, policy: Sequence[fmpq]
) -> Iterator[Sequence[fmpq]]:
    """Yield rational vectors of which r − λ∇φ(η₀) is a real linear combination."""
    rewards, sigma = evaluator.mdp.r, claim.sigma
    if claim.regularize and sigma is not None and sigma.q == 1 and sigma != 1:
        gradient = (x ** int(1 - sigma) / (1 - sigma) for x in evaluator.compute_frequencies(policy))
        yield [r - claim.regularize * g for r, g in zip(rewards, gradient, strict=True)]
        return
    yield rewards
    if claim.regularize:
        arguments = policy if sigma is None else evaluator.compute_frequencies(policy)
        for argument in sorted(set(arguments)):
            if argument != 1 or not Potential(sigma, EXACT).is_entropic:
                yield [fmpq(int(x == argument)) for x in arguments]


def is_stationary_start(mdp: MDPData, claim: RunClaim) -> bool:
    """Test a sufficient condition for r − λ∇φ(η₀) ≡ 0: no action has an advantage in any component."""
    reachable = restrict_to_reachable(mdp)
    if len(reachable.pairs) == reachable.mdp.S:
        return True
    if claim.policy is None and claim.regularize:
        return False
    first_pairs = [block.start for block in reachable.mdp.of_state]
    evaluator, chain = (
        Evaluator(reachable.mdp, EXACT),
        Evaluator(reachable.mdp.restrict_to_pairs(first_pairs), EXACT),
    )
    policy = reachable.restrict(claim.policy) if claim.policy else ()
    for rewards in _generate_components(evaluator, claim, policy):
        check_deadline()
        values = chain.compute_values([1] * len(first_pairs), [rewards[j] for j in first_pairs])
        if any(evaluator.compute_advantages(values, rewards)):
            return False
    return True


def verify_stationary_start(mdp: MDPData, claim: RunClaim) -> StationaryStart:
    """Conclude that the run of `claim` is constant, as a flow or with any step."""
    require("rest.stationary", is_stationary_start(mdp, claim), "==", True, "the start is a maximiser")
    cite_lemmas("L16")
    reported_policy = claim.policy if isinstance(claim, StateClaim) and claim.policy else ()
    return StationaryStart(tuple(enclose_probability(arb(p), claim.digits) for p in reported_policy))
