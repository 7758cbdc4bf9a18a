"""Witnesses for the natural gradient flows on an MDP."""

from pgproof.provers.flows.claims import prove_claim

__all__ = ["prove_claim"]
