"""The published certificates by rule, and their mutations. A new rule is covered once it has one."""

import copy
import json
from collections import defaultdict
from fractions import Fraction

from hypothesis import strategies as st
from support import ROOT

import pgproof
from pgproof import strategies

CERTIFICATES = [json.loads(file.read_bytes()) for file in sorted((ROOT / "certificates").rglob("*.json"))]
BY_RULE = defaultdict(list)
for _certificate in CERTIFICATES:
    BY_RULE[_certificate["witness"]["rule"]].append(_certificate)

CLAIM_VALUES = {
    "kind": ["converges", "rate", "state", "reaches"],
    "name": sorted({certificate["claim"].get("name", "order") for certificate in CERTIFICATES}),
    "method": ["pg", "npg", "kakade", "morimura"],
    "step": [None, "any", "1/100", "1/5", "1", "3", "50"],
    "start": [None],
    "sigma": ["0", "1/2", "1", "3/2", "2", "3"],
    "regularize": [None, "1/10", "1/2", "1", "4"],
    "almost_all": [None, True],
    "sampled": [None, True],
    "probability": ["1/10", "999/1000", "1"],
    "digits": [1, 6, 30],
    "steps": ["0", "1", "7", "100"],
    "time": ["0", "1/2", "3", "20"],
    "gap": ["10", "1/2", "1/100", "1/1000000"],
}
PERTURBATIONS = [
    lambda x: x + 1,
    lambda x: x - 1,
    lambda x: -x,
    lambda x: 0 * x,
    lambda x: 2 * x,
    lambda x: Fraction(x, 2),
    lambda x: x * Fraction(1001, 1000),
    lambda x: x - Fraction(1, 10**9),
    lambda x: 10 * x,
]


def check_either_verdict(certificate, budget=5):
    """Return the checked result under either verdict, or None if it is rejected. No other error may occur."""
    try:
        return pgproof.check(certificate, budget=budget)
    except pgproof.Rejected as rejection:
        if rejection.condition == "claim.verdict":
            return pgproof.check(flip_verdict(certificate))
        return None
    except pgproof.CheckTimeoutError:
        return None


def flip_verdict(certificate):
    verdict = "refuted" if certificate["claim"]["verdict"] == "proved" else "proved"
    return certificate | {"claim": certificate["claim"] | {"verdict": verdict}}


def list_locations(node):
    """Each (container, key) inside a JSON value."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from list_locations(node[key])


def parse_number(value):
    try:
        return Fraction(value) if type(value) is int or len(value) < 100 else None
    except TypeError, ValueError:
        return None


def perturb_number(draw, part):
    if numbers := [(node, key) for node, key in list_locations(part) if parse_number(node[key]) is not None]:
        node, key = draw(st.sampled_from(numbers))
        perturbed = draw(st.sampled_from(PERTURBATIONS))(parse_number(node[key]))
        node[key] = int(perturbed) if type(node[key]) is int else str(perturbed)


def mutate_structure(draw, part):
    if locations := list(list_locations(part)):
        node, key = draw(st.sampled_from(locations))
        operation = draw(st.sampled_from(["delete", "truncate", "repeat", "swap"]))
        if operation == "delete" or isinstance(node, dict):
            del node[key]
        elif operation == "truncate":
            del node[key:]
        elif operation == "repeat":
            node[key - 1] = copy.deepcopy(node[key])
        else:
            node[key - 1], node[key] = node[key], node[key - 1]


def mutate_claim(draw, claim):
    key = draw(
        st.sampled_from(sorted(CLAIM_VALUES.keys() & {*claim, "step", "regularize", "method", "almost_all"}))
    )
    claim[key] = draw(st.sampled_from(CLAIM_VALUES[key]))


def draw_similar_problems(problem):
    """Problems of the same shape."""
    rewards = problem["rewards"]
    options = {"reference": "reference" in problem}
    if not isinstance(rewards[0], list):
        return strategies.bandits(actions=len(rewards), dimension=len(problem["features"][0]), **options)
    if "features" in problem:
        options["dimension"] = len(next(filter(None, problem["features"][0])))
    if "transitions" not in problem:
        return strategies.contextual_bandits(contexts=len(rewards), actions=len(rewards[0]), **options)
    options |= {"states": len(rewards), "actions": len(rewards[0])}
    return strategies.mdps(**options) | strategies.mdps(**options, deterministic=True, full_support=False)


@st.composite
def draw_mutants(draw, rule, parts=("witness", "problem", "claim")):
    """A certificate of the rule after a few changes, each of which mostly keeps it well formed."""
    original = draw(st.sampled_from(BY_RULE[rule]))
    mutant = copy.deepcopy(original)
    for _ in range(draw(st.integers(1, 3))):
        part = draw(st.sampled_from(parts))
        change = draw(st.sampled_from([perturb_number, perturb_number, mutate_structure, None]))
        if part == "claim" and change is not perturb_number:
            mutate_claim(draw, mutant[part])
        elif change:
            change(draw, mutant[part])
        elif part == "problem" and original[part]:
            mutant[part] = draw(draw_similar_problems(original[part])).as_dict()
        else:
            mutant[part] = copy.deepcopy(draw(st.sampled_from(BY_RULE[rule]))[part])
    return mutant
