"""A mutated certificate is rejected, or else still true."""

import copy
import json
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import currently_in_test_context, event, given, settings
from soundness.comparisons import SYMBOLIC_KINDS, generate_comparisons
from soundness.corpus import (
    BY_RULE,
    CERTIFICATES,
    check_either_verdict,
    draw_mutants,
    flip_verdict,
    list_locations,
)

import pgproof
from pgproof.api.decision import decide_claim
from pgproof.core.rules.table import RULES
from pgproof.problems.claim_options import parse_claim
from pgproof.problems.documents import parse_problem
from pgproof.surveys.families import FAMILIES
from pgproof.surveys.instances import select_instances

every_rule = pytest.mark.parametrize("rule", RULES)
INVARIANTS = (
    *(
        "error_squared",
        "projection",
        "values",
        "reward",
        "optimal_actions",
        "advantage_gap",
        "vertices",
        "rank",
    ),
    *("theta", "policy", "gap", "log_gap", "steps", "time"),
)


def are_values_consistent(a, b):
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(are_values_consistent, a, b))
    if isinstance(a, pgproof.Enclosure) and isinstance(b, pgproof.Enclosure):
        return a.lower <= b.upper and b.lower <= a.upper
    return (
        a in b if isinstance(b, pgproof.Enclosure) else b in a if isinstance(a, pgproof.Enclosure) else a == b
    )


def assert_true(result):
    """The textbook formulas do not contradict the result."""
    outcomes = list(generate_comparisons(result))
    if currently_in_test_context():
        event(f"accepted, and {'compared with' if outcomes else 'beyond'} the textbook formulas")
    assert all(outcomes), json.dumps(result.certificate)


def assert_consistent_with_prover(result):
    """No certificate that is newly found for the same claim contradicts the result."""
    try:
        new_result = decide_claim(result.problem, result.claim, 0.5)
    except pgproof.InputError:
        return
    if new_result.verdict != "undecided":
        assert new_result.verdict == result.verdict, json.dumps(result.certificate)
        for key in {*INVARIANTS} & result.values.keys() & new_result.values.keys():
            unique = result.claim.kind not in ("derive", "condition", "converges")
            assert not unique or are_values_consistent(result.values[key], new_result.values[key]), (
                key,
                result.certificate,
            )


_verified_statements = set()
"""Most accepted mutants state what their original does, and a statement that is true once stays true."""


def assert_rejected_or_true(certificate):
    result = check_either_verdict(certificate)
    if (
        result is not None
        and (statement_key := json.dumps([certificate["problem"], result.as_dict()]))
        not in _verified_statements
    ):
        assert_true(result)
        assert_consistent_with_prover(result)
        _verified_statements.add(statement_key)


@every_rule
def test_the_opposite_verdict_is_rejected(rule):
    assert BY_RULE[rule], "the rule has no certificate under certificates/"
    for certificate in BY_RULE[rule]:
        with pytest.raises(pgproof.Rejected, match="claim.verdict"):
            pgproof.check(flip_verdict(certificate))


@every_rule
def test_a_truncated_witness_is_rejected_or_true(rule):
    certificate = copy.deepcopy(min(BY_RULE[rule], key=lambda c: len(str(c))))
    lists = [
        (node, key) for node, key in list_locations(certificate["witness"]) if isinstance(node[key], list)
    ]
    for node, key in lists[: settings().max_examples // 4]:
        entries = node[key]
        for node[key] in (entries[:-1], entries[1:], []):
            assert_rejected_or_true(certificate)
        node[key] = entries


@every_rule
def test_a_certificate_moved_onto_another_published_problem_is_rejected_or_true(rule):
    certificate = min(BY_RULE[rule], key=lambda c: len(str(c)))
    problems = {str(other["problem"]): other["problem"] for other in CERTIFICATES}
    for problem in problems.values():
        if (
            problem != certificate["problem"]
            and (result := check_either_verdict(certificate | {"problem": problem})) is not None
        ):
            assert_true(result)


@every_rule
def test_a_mutant_is_rejected_or_true(rule):
    given(draw_mutants(rule))(lambda mutant: assert_rejected_or_true(mutant))()


@pytest.mark.parametrize(
    "rule",
    [name for name in RULES if any(c["claim"]["kind"] not in SYMBOLIC_KINDS for c in BY_RULE[name])],
)
def test_what_is_newly_proved_near_a_published_claim_is_true(rule):
    """A witness that is found for the changed claim passes more conditions than a copied one."""

    @settings(max_examples=settings().max_examples // 6)
    @given(draw_mutants(rule, ("problem", "claim")))
    def prove_claim(mutant):
        try:
            problem = parse_problem(mutant["problem"])
            result = decide_claim(problem, parse_claim(problem, mutant["claim"] | {"verdict": None}), 0.5)
        except pgproof.InputError:
            return
        if result.verdict != "undecided":
            assert_true(pgproof.check(result.certificate))

    prove_claim()


@pytest.mark.parametrize(
    "family", [name for name in FAMILIES if "states" not in FAMILIES[name].default_sizes]
)
def test_the_verdicts_of_a_survey_are_true(family):
    instances = select_instances(family, settings().max_examples // 8)
    for n, method in product(range(instances.count), ("pg", "npg")):
        result = pgproof.converges(parse_problem(instances.build_entry(n)["problem"]), method=method)
        if result.verdict != "undecided":
            assert_true(result)


@pytest.mark.parametrize(
    ("claim", "options", "problem", "other"),
    [
        ("projection", {}, "example1", "example2"),
        ("condition", {"name": "order"}, "example1", "example2"),
        ("condition", {"name": "feature"}, "example2", "example1"),
        ("converges", {}, "example1", "example2"),
        ("converges", {"start": [6, 8]}, "example1", "example2"),
        ("converges", {"start": [6, 8], "step": 0.2}, "example2", "example1"),
        ("converges", {"method": "npg"}, "example1", "example3"),
        ("state", {"steps": 5, "step": 1}, "example1", "example2"),
        ("reaches", {"gap": 0.1}, "example1", "example3"),
        ("rate", {"method": "npg"}, "example1", "example2"),
        ("optimum", {}, "two-state", "two-state-variant"),
        ("optimum", {"regularize": 1}, "example1", "example2"),
        ("converges", {"regularize": 1, "start": 0, "method": "kakade"}, "example1", "example2"),
        ("state", {"time": 1, "method": "kakade"}, "example1", "example2"),
        ("compute_gradient_moments", {}, "example1", "example2"),
        ("state", {"steps": 5, "step": 1}, "two-state", "two-state-variant"),
        ("rate", {"method": "kakade", "step": 0.2}, "two-state", "two-state-variant"),
    ],
)
def test_the_oracle_distinguishes_a_true_result_from_one_about_another_problem(
    claim, options, problem, other
):
    original = getattr(pgproof, claim)(problem, **options)
    assert set(generate_comparisons(original)) == {True}
    assert not all(generate_comparisons(replace(original, problem=pgproof.load(other))))


@pytest.mark.parametrize(
    "rule", ["margin-trap", "stationary-point", "ratios", "flat", "vertices", "flow-boundary", "mdp-tail"]
)
def test_the_oracle_contradicts_a_published_result_once_its_problem_is_changed(rule):
    original = pgproof.check(BY_RULE[rule][0])
    data = original.problem.as_dict()
    if "features" in data:
        data["features"] = [
            [len(data["rewards"]) - a] * original.problem.d for a in range(original.problem.K)
        ]
        data["rewards"] = list(range(original.problem.K, 0, -1))
    else:
        size = 0.1 if rule == "flow-boundary" else 1  # A flow that ends too soon is beyond the oracle.
        data["transitions"], data["rewards"] = data["transitions"][::-1], [[0, size], [0, 2 * size]]
    assert set(generate_comparisons(original)) == {True}
    assert not all(generate_comparisons(replace(original, problem=parse_problem(data))))
