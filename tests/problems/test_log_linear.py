"""Contextual bandits, MDPs with features, and reference weights."""

import pickle
from fractions import Fraction

import gymnasium
import numpy as np
import pytest

import pgproof
from pgproof import MDP, Bandit, ContextualBandit, InputError
from pgproof.core.model.problem_format import decode_problem
from pgproof.problems.claim_options import parse_claim

FEATURES = [[[1, 0], [0, 1]], [[2, "1/3"], None]]
REWARDS = [[1, 0], [2, None]]
TRANSITIONS = [[[1, 0], [0, 1]], [["1/2", "1/2"], None]]
REFERENCE = [[1, 3], [2, None]]
PROBLEMS = [
    Bandit([[0], [1]], [1, "1/2"], ["left", "right"], reference=[1, 3]),
    ContextualBandit(FEATURES, REWARDS, ["1/4", "3/4"], REFERENCE, contexts=["day", "7"]),
    MDP(TRANSITIONS, REWARDS, "1/2", features=FEATURES),
    MDP(TRANSITIONS, REWARDS, "1/2", reference=REFERENCE),
]


@pytest.mark.parametrize("problem", [*PROBLEMS, pgproof.load("example1"), pgproof.load("two-state")])
def test_round_trips_preserve_class_numbers_and_labels(problem, tmp_path):
    copies = [
        pgproof.load(pgproof.save(problem, tmp_path / "problem.json")),
        pickle.loads(pickle.dumps(problem)),
        eval(repr(problem), {"Bandit": Bandit, "ContextualBandit": ContextualBandit, "MDP": MDP}),
    ]
    for copy in copies:
        assert (type(copy), copy, copy.as_dict()) == (type(problem), problem, problem.as_dict())
    assert decode_problem(problem.as_dict()) == problem


@pytest.mark.parametrize("problem", PROBLEMS)
def test_log_linear_problems_start_from_theta(problem):
    assert problem.family == "log-linear"
    for method in ("pg", "npg", "kakade"):
        claim = parse_claim(problem, {"kind": "rate", "method": method, "regularize": 1, "start": "0"})
        assert list(map(str, claim.theta)) == ["0"] * problem.d


def test_equality_covers_features_and_reference():
    assert len({MDP(TRANSITIONS, REWARDS, "1/2"), *PROBLEMS, Bandit([[0], [1]], [1, "1/2"])}) == 6
    assert PROBLEMS[3].features == [[(1, 0, 0), (0, 1, 0)], [(0, 0, 1), None]]


@pytest.mark.parametrize("key", ["reference", "features"])
def test_a_certificate_does_not_carry_over_to_another_parametrization(key):
    result = pgproof.rate("two-state", method="kakade", step=1)
    certificate = result.certificate
    certificate["problem"][key] = [[1, 2], [1, 2]] if key == "reference" else [[[0], [0]], [[0], [0]]]
    with pytest.raises(pgproof.Rejected):
        pgproof.check(certificate)
    assert type(pgproof.check(result).problem) is MDP


def test_restriction_keeps_features_and_weights_aligned():
    restriction = PROBLEMS[1].restrict_to_pairs([1, 2])
    assert restriction.features == [[None, (0, 1)], [(2, Fraction(1, 3)), None]]
    assert restriction.reference == (3, 2)


def test_contextual_reward_is_the_mean_over_contexts():
    assert PROBLEMS[1].reward() == Fraction(1, 4) * Fraction(1, 2) + Fraction(3, 4) * 2


def test_to_numpy():
    bandit, contextual, mdp, _ = (problem.to_numpy() for problem in PROBLEMS)
    assert (bandit.features.tolist(), bandit.reference.tolist(), bandit.transitions) == (
        [[0], [1]],
        [1, 3],
        None,
    )
    assert contextual.features.tolist() == [[[1, 0], [0, 1]], [[2, 1 / 3], [0, 0]]]
    assert contextual.rewards.tolist() == [[1, 0], [2, -np.inf]]
    assert contextual.initial.tolist() == [0.25, 0.75]
    assert mdp.transitions.tolist() == [[[1, 0], [0, 1]], [[0.5, 0.5], [0, 0]]]
    assert (mdp.discount, mdp.reference.tolist()) == (0.5, [[1, 1], [1, 0]])
    arrays = pgproof.load("two-state").to_numpy()
    assert MDP(**vars(arrays)) == pgproof.load("two-state")


def test_gymnasium_terminal_state_has_zero_features():
    mdp = MDP.from_gymnasium(gymnasium.make("CliffWalking-v1"), 0.9, features=np.ones((48, 4, 2)))
    assert (mdp.states[-1], mdp.features[-1]) == ("end", [(0, 0), None, None, None])


def test_table_with_contexts(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(
        "context,action,x1,x2,reward,reference,initial\nday,a,1,0,1,1,0.25\n7,a,2,1/3,2,2,0.75\nday,b,0,1,0,3,0.25"
    )
    problem = pgproof.load(path)
    assert (problem, problem.contexts, problem.actions) == (PROBLEMS[1], ("day", "7"), ("a", "b"))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Bandit([[0], [1]], [1, 0], reference=[1, 0]), r"reference\[1\]: .* must be positive"),
        (lambda: Bandit([[0], [1]], [1, 0], reference=[1]), "reference: expected 2 entries"),
        (lambda: ContextualBandit([[1, 0], [0, 1]], REWARDS), r"features\[0\]\[0\]: expected a list"),
        (lambda: ContextualBandit(FEATURES, [[1, 0], [2, 0]]), r"features\[1\]\[1\]: expected a list"),
        (lambda: ContextualBandit([[[1], [1, 2]]], [[1, 0]]), r"features\[0\]\[1\]: expected 1 entries"),
        (lambda: ContextualBandit(FEATURES, REWARDS, [1, 1]), "initial: the probabilities sum to 2"),
        (lambda: MDP(TRANSITIONS, REWARDS, 0, reference=[[1, -1], [1, 1]]), r"reference\[0\]\[1\]"),
        (lambda: MDP([[{0: 1}] * 501], [[0] * 501], 0, reference=[[1] * 501]), "exceeds the limit"),
    ],
)
def test_invalid_arguments_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()
