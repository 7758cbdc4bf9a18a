"""Whether every policy visits every state, by a backward search from each state that is not a start."""

from pgproof.core.kernel.theorem import Theorem
from pgproof.core.model.claims import ConditionClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.reachability import compute_distances
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.rules.optimum.geometry import (
    AvoidedWitness,
    UnavoidableWitness,
    check_avoided,
    check_unavoidable,
)
from pgproof.provers.certify import certify_witness


def prove_positivity(mdp: MDPData, claim: ConditionClaim) -> Theorem:
    incoming: list[list[int]] = [[] for _ in range(mdp.S)]
    for k, row in enumerate(mdp.P if mdp.gamma else ()):
        for t, _ in row:
            incoming[t].append(k)
    visited = {s for s, p in enumerate(mdp.mu) if p}
    routes = []
    distances = compute_distances(mdp)
    # Breadth-first order keeps the routes short.
    for target in sorted(set(range(mdp.S)) - visited, key=lambda s: (distances.get(s, mdp.S), s)):
        check_deadline(f"{len(visited):,} of {mdp.S:,} states cannot be avoided")
        route, entering_pairs = [target], set[int]()
        avoiding_counts: dict[int, int] = {}
        for k in (k for t in route for k in incoming[t] if k not in entering_pairs):
            entering_pairs.add(k)
            s = mdp.pairs[k][0]
            avoiding_counts[s] = avoiding_counts.get(s, len(mdp.of_state[s])) - 1
            if avoiding_counts[s] == 0 and s != target:
                route.append(s)
                if s in visited:
                    break
        else:
            ranks = [min(block, key=entering_pairs.__contains__) - block.start for block in mdp.of_state]
            return certify_witness(check_avoided, mdp, claim, AvoidedWitness(state=target, policy=ranks))
        routes.append(route)
        visited.add(target)
    return certify_witness(check_unavoidable, mdp, claim, UnavoidableWitness(routes=routes))
