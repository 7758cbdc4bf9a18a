import json

import pytest
from flint import fmpq

import pgproof
from pgproof.core.model.claim_format import encode_claim
from pgproof.problems.claim_options import parse_claim

BANDIT, MDP = pgproof.load("example1"), pgproof.load("two-state")


@pytest.mark.parametrize(
    ("problem", "data"),
    [
        (BANDIT, {"kind": "converges"}),
        (BANDIT, {"kind": "converges", "step": "any", "start": "-log(2), 1/3"}),
        (BANDIT, {"kind": "state", "step": 0.2, "steps": "1e12", "digits": 30}),
        (BANDIT, {"kind": "reaches", "method": "npg", "gap": "1e-4"}),
        (MDP, {"kind": "state", "time": 0, "method": "morimura", "start": "1/2,1/2;1/4,3/4"}),
        (MDP, {"kind": "rate", "method": "sigma", "sigma": 0, "regularize": "1/2", "step": 2}),
        (MDP, {"kind": "condition", "name": "positivity"}),
    ],
)
def test_a_claim_round_trips_through_its_certificate_form(problem, data):
    claim = parse_claim(problem, data)
    assert parse_claim(problem, json.loads(json.dumps(encode_claim(problem, claim)))) == claim


def test_no_start_means_every_start_for_converges_and_the_uniform_policy_otherwise():
    assert parse_claim(MDP, {"kind": "converges"}).policy is None
    assert parse_claim(MDP, {"kind": "rate"}).policy == (fmpq(1, 2),) * 4
    assert [x.rational for x in parse_claim(BANDIT, {"kind": "rate"}).theta] == [0, 0]


@pytest.mark.parametrize(
    ("problem", "data", "message"),
    [
        (BANDIT, {"kind": "condition", "name": "positivity"}, "must be an MDP"),
        (BANDIT, {"kind": "rate", "method": "morimura"}, "one of pg, npg"),
        (BANDIT, {"kind": "rate", "step": 0}, "step: must be positive"),
        (BANDIT, {"kind": "rate", "step": "any"}, "needs one step size"),
        (BANDIT, {"kind": "rate", "start": [1]}, "start: expected 2 entries"),
        (BANDIT, {"kind": "rate", "start": ["log(1e15000)+log(2e15000)", 0]}, "exceeds the limit"),
        (BANDIT, {"kind": "rate", "gap": 1}, "unknown key 'gap'"),
        (BANDIT, {"kind": "state", "steps": 3}, "with a `step` size"),
        (MDP, {"kind": "rate", "method": "sigma"}, "sigma: "),
        (MDP, {"kind": "rate", "regularize": -1}, "cannot be negative"),
        (MDP, {"kind": "rate", "start": [[1, 0], [0.5, 0.5]]}, r"start\[0\]\[1\]"),
    ],
)
def test_bad_claims_are_refused(problem, data, message):
    with pytest.raises(pgproof.InputError, match=message):
        parse_claim(problem, data)
