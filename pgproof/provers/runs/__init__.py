"""Provers that follow one run for a finite time."""

from pgproof.provers.runs.rule import prove_claim

__all__ = ["prove_claim"]
