"""Each of the two methods for domination weights finds a start in a margin trap by itself."""

import random

import pytest

import pgproof
from pgproof.provers.traps.domination import DominationSearch


@pytest.mark.parametrize("disabled_method", ["_search_weights", "_estimate_weights"])
def test_every_margin_trap_gets_an_explicit_start(disabled_method, monkeypatch):
    monkeypatch.setattr(DominationSearch, disabled_method, lambda *arguments: None)
    rng, trap_count = random.Random(0), 0
    for _ in range(40):
        bandit = pgproof.Bandit([[rng.randint(-9, 9) for _ in range(3)] for _ in range(6)], range(6))
        result = pgproof.converges(bandit)
        if "B10" in result.relies_on:
            trap_count += 1
            assert pgproof.check(result.certificate).witness["rule"] == "bad-start"
    assert trap_count > 15
