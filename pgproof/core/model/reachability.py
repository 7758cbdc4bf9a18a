"""The states that an MDP can reach from its start, and the MDP on those alone."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from pgproof.core.model.environment import Environment
lazy from pgproof.core.model.mdp import MDPData


def compute_distances(mdp: Environment, allowed: Container[int] | None = None) -> dict[int, int]:
    """Return the fewest transitions from a starting state to each state that the `allowed` pairs reach.

    By default all pairs are allowed. With discount 0 only the starting states count as reached.
    """
    distances = {s: 0 for s, p in enumerate(mdp.mu) if p}
    queue = list(distances) if mdp.gamma else []
    for s in queue:
        for k in mdp.of_state[s]:
            if allowed is None or k in allowed:
                for t, _ in mdp.P[k]:
                    if t not in distances:
                        distances[t] = distances[s] + 1
                        queue.append(t)
    return distances


def find_reachable_states(mdp: Environment, allowed: Container[int] | None = None) -> list[int]:
    """Return the states with ρ > 0 under a policy that plays exactly the `allowed` pairs."""
    return sorted(compute_distances(mdp, allowed))


@dataclass(frozen=True)
class Restriction[E: Environment = MDPData]:
    """`mdp` is a part of `original`: its state s is `states[s]` there, and its pair k is `pairs[k]`."""

    original: E
    mdp: E
    states: list[int]
    pairs: list[int]

    def restrict[T](self, over_pairs: Sequence[T]) -> list[T]:
        """Return the entries of a vector over the pairs of `original` that belong to `mdp`."""
        return [over_pairs[k] for k in self.pairs]

    def extend[T](self, over_pairs: Sequence[T], defaults: Sequence[T]) -> list[T]:
        """Return a vector over the pairs of `original`: `over_pairs` on those of `mdp`, else `defaults`."""
        entries = list(defaults)
        for k, entry in zip(self.pairs, over_pairs, strict=True):
            entries[k] = entry
        return entries


def restrict_to_reachable[E: Environment](mdp: E, allowed: Container[int] | None = None) -> Restriction[E]:
    """Return the MDP of the reachable states and their `allowed` pairs, of which each must have one."""
    states = find_reachable_states(mdp, allowed)
    pairs = [k for s in states for k in mdp.of_state[s] if allowed is None or k in allowed]
    return Restriction(
        mdp, mdp if len(pairs) == len(mdp.pairs) else mdp.restrict_to_pairs(pairs), states, pairs
    )
