"""The public ContextualBandit class."""

from typing import Any

from pgproof.core.model.mdp import ContextualBanditData
from pgproof.problems.ambiguity import check_pair_tables, check_state_keys
from pgproof.problems.decoder import InputDecoder
from pgproof.problems.policies import MultiStateProblem


class ContextualBandit(MultiStateProblem, ContextualBanditData):
    """Contexts s drawn from `initial`, with the policy π(a|s) ∝ reference[s][a]·exp(features[s][a]·θ).

    A reward of None or −inf marks an unavailable action.
    """

    def __init__(
        self,
        features: Any,
        rewards: Any,
        initial: Any = None,
        reference: Any = None,
        *,
        contexts: Any = None,
        actions: Any = None,
    ) -> None:
        check_pair_tables(rewards, initial, reference)
        decoder = InputDecoder()
        data = decoder.decode_contextual_bandit(features, rewards, initial, reference, contexts, actions)
        check_state_keys(data.states, [], initial)
        self._assign_data(data, decoder.notes)

    @property
    def contexts(self) -> tuple[str, ...]:
        return self.states

    def _format_size(self) -> str:
        return f"{self.S} contexts, {self.A} actions and {self.d} features"

    def __repr__(self) -> str:
        return self._format_call("features", "rewards")
