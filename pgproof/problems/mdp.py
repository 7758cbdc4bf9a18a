"""The public MDP class."""

from fractions import Fraction
from functools import cached_property
from typing import Any

from pgproof.core.model.problem_format import validate_table_size
from pgproof.core.numerics.rationals import to_fraction
from pgproof.problems.ambiguity import check_pair_tables, check_state_keys
from pgproof.problems.decoder import InputDecoder
from pgproof.problems.policies import MultiStateProblem
lazy from pgproof.problems.adapters import convert_gymnasium, convert_mdptoolbox, convert_quantecon

UNAVAILABLE_HINT = "; to mark an action unavailable, set its reward to null (None in Python)"


class MDP(MultiStateProblem):
    """A finite discounted MDP, from `transitions[s][a][s']` and `rewards[s][a]`.

    The policy is a tabular softmax, or π(a|s) ∝ reference[s][a]·exp(features[s][a]·θ) if either is given.
    A reward of None or −inf marks an unavailable action.
    """

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        discount: Any,
        initial: Any = None,
        *,
        states: Any = None,
        actions: Any = None,
        features: Any = None,
        reference: Any = None,
    ) -> None:
        if getattr(rewards, "ndim", None) == 2:
            validate_table_size(rewards.shape[0], rewards.shape[1], "rewards")
        check_pair_tables(rewards, initial, reference)
        decoder = InputDecoder(UNAVAILABLE_HINT)
        data = decoder.decode_mdp(
            transitions, rewards, discount, initial, states, actions, features, reference
        )
        check_state_keys(data.states, transitions, initial)
        self._assign_data(data, decoder.notes)

    @classmethod
    def from_gymnasium(
        cls, env: Any, discount: Any, initial: Any = None, *, features: Any = None, reference: Any = None
    ) -> MDP:
        """Read a tabular environment, or its table `P`. The default `initial` is the environment's own.

        States keep their indices. Where `terminated` needs one, an absorbing state `end` comes after them.
        """
        return cls.from_data(*convert_gymnasium(env, discount, initial, features, reference))

    @classmethod
    def from_mdptoolbox(
        cls,
        P: Any,
        R: Any,
        discount: Any,
        initial: Any = None,
        *,
        features: Any = None,
        reference: Any = None,
    ) -> MDP:
        """Read `P[a][s][s']`, dense or sparse, with `R[s]`, `R[s][a]` or `R[a][s][s']`."""
        return cls.from_data(*convert_mdptoolbox(P, R, discount, initial, features, reference))

    @classmethod
    def from_quantecon(
        cls, ddp: Any, initial: Any = None, *, features: Any = None, reference: Any = None
    ) -> MDP:
        """Read a `DiscreteDP` in either of its layouts. A reward of −inf marks an unavailable action."""
        return cls.from_data(*convert_quantecon(ddp, initial, features, reference))

    @cached_property
    def transitions(self) -> list[list[dict[int, Fraction] | None]]:
        return self.build_table({t: to_fraction(p) for t, p in row} for row in self.P)

    @property
    def discount(self) -> Fraction:
        return to_fraction(self.gamma)

    def _format_size(self) -> str:
        features = "" if self.family == "tabular" else f", {self.d} features"
        return f"{self.S} states, {self.A} actions{features} and discount {self.gamma}"

    def __repr__(self) -> str:
        return self._format_call("transitions", "rewards", "discount")
