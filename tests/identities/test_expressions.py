"""Derived expressions against derivatives taken numerically, apart from the product."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from textbook_mdp import TabularReferenceModel, generate_random_mdp

import pgproof
from pgproof import MDP, Bandit, derive

BANDITS = {
    "example1": pgproof.load("example1"),
    "one action": Bandit([[1, 2]], [3]),
    "ties and repeated rows": Bandit([[1, 0], [1, 0], [0, 0], ["1/2", -1]], [2, 2, 1, "5/2"]),
    "dependent columns": Bandit([[1, 2], [2, 4], [-1, -2]], [1, 3, 2]),
    "constant rewards": Bandit([[1], [2], [0]], [1, 1, 1]),
    "zero features": Bandit([[0], [0]], [0, 1]),
}
MDPS = {
    "two-state": pgproof.load("two-state"),
    "random": generate_random_mdp(3, states=3, actions=2),
    "unavailable": MDP(
        [[[1, 0], [0, 1], [0.5, 0.5]], [None, [1, 0], None]], [[1, 0, 2], [None, 3, None]], 0.5
    ),
    "unreachable": MDP(
        [[[1, 0, 0]] * 2, [[0, 1, 0], [0, 0, 1]], [[0, 0, 1], [0, 1, 0]]],
        [[5, 4], [1, 0], [2, 0]],
        0.75,
        [0, 1, 0],
    ),
    "discount 0": MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [[1, 0], [2, 0]], 0, [1, 0]),
}
parametrize_bandits = pytest.mark.parametrize("bandit", BANDITS.values(), ids=BANDITS)
parametrize_mdps = pytest.mark.parametrize("mdp", MDPS.values(), ids=MDPS)


def evaluate_at(result, point):
    assert result.verdict == "proved", result.statement
    value = result.explicit.xreplace({sympy.Symbol(name): sympy.Float(x) for name, x in point.items()})
    return np.array(value, dtype=float).squeeze()


def name_entries(stem, values):
    return {"_".join([stem, *(str(k + 1) for k in index)]): x for index, x in np.ndenumerate(values)}


def differentiate(f, x):
    """By a complex step, with a row for each variable."""
    return np.array([f(x + 1e-30j * e).imag * 1e30 for e in np.eye(len(x))])


def differentiate_twice(f, x, h=1e-5):
    return np.array([differentiate(f, x + h * e) - differentiate(f, x - h * e) for e in np.eye(len(x))]) / (
        2 * h
    )


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, np.squeeze(expected), atol=1e-6, rtol=1e-6)


@parametrize_bandits
@pytest.mark.parametrize("symbolic", [(), ("rewards",), ("features", "rewards")])
def test_a_bandits_derivatives_and_npg_step(bandit, symbolic):
    rng = np.random.default_rng(0)
    X, r = np.array(bandit.features, dtype=float), np.array(bandit.rewards, dtype=float)
    X = rng.normal(size=X.shape) if "features" in symbolic else X
    r = rng.normal(size=r.shape) if "rewards" in symbolic else r
    theta, w = rng.normal(size=bandit.d), np.linalg.pinv(X) @ r
    point = (
        name_entries("x", X)
        | name_entries("r", r)
        | name_entries("theta", theta)
        | name_entries("w", w)
        | {"eta": 0.3}
    )

    def compute_policy(theta):
        return np.exp(X @ theta) / np.exp(X @ theta).sum()

    def compute_reward(theta):
        return compute_policy(theta) @ r

    change = compute_policy(theta + 0.3 * w) / compute_policy(theta)
    for name, expected in {
        "softmax-jacobian": differentiate(compute_policy, theta).T,
        "pg-gradient": differentiate(compute_reward, theta),
        "pg-decomposition": differentiate(compute_reward, theta) @ w,
        "pg-hessian": differentiate_twice(compute_reward, theta),
        "npg-ratio": np.outer(change, 1 / change),
    }.items():
        assert_close(evaluate_at(derive(name, bandit, symbolic=symbolic), point), expected)


def test_the_decomposition_is_the_sum_over_pairs():
    pi, r, y = (sympy.symbols(f"{stem}_1:9") for stem in ("pi", "r", "rprime"))
    pairs = sum(pi[a] * pi[b] * (y[a] - y[b]) * (r[a] - r[b]) for b in range(8) for a in range(b))
    assert derive("pg-decomposition", actions=8).expression == pairs


def test_npgs_exponents_on_example_1():
    factors = derive("npg-ratio", "example1").expression.row(0).subs("eta", 5)
    assert list(factors) == [1, sympy.exp(26), sympy.exp(33), sympy.exp(14)]


class SoftmaxPoint:
    """A random θ on an MDP, with everything restricted to the reachable pairs."""

    def __init__(self, mdp):
        self.textbook = TabularReferenceModel(mdp)
        self.is_reachable, self.theta = (
            self.textbook.is_reachable,
            np.random.default_rng(1).normal(size=len(mdp.pairs)),
        )
        self.point = {f"theta_{s + 1}_{a + 1}": x for (s, a), x in zip(mdp.pairs, self.theta)}
        self.eta, self.pi = (
            self.textbook.compute_frequencies(self.theta)[self.is_reachable],
            self.textbook.compute_policy(self.theta)[self.is_reachable],
        )
        self.tangents, self.policy_tangents = (
            self.compute_jacobian(self.textbook.compute_frequencies),
            self.compute_jacobian(self.textbook.compute_policy),
        )
        self.gradient = differentiate(self.textbook.compute_objective, self.theta)[self.is_reachable]

    def compute_jacobian(self, f):
        return differentiate(f, self.theta)[np.ix_(self.is_reachable, self.is_reachable)].T

    def compute_gram(self, sigma):
        if sigma is None:
            return self.policy_tangents.T @ np.diag(self.eta / self.pi**2) @ self.policy_tangents
        return self.tangents.T @ np.diag(self.eta**-sigma) @ self.tangents


@parametrize_mdps
def test_an_mdps_gradient_and_gram_matrices(mdp):
    run = SoftmaxPoint(mdp)
    for name, expected in {
        "softmax-regularity": run.policy_tangents,
        "policy-gradient-theorem": run.gradient,
        "kakade-gram": run.compute_gram(None),
        "kakade-morimura": run.compute_gram(None),
        "morimura-gram": run.compute_gram(1),
        "sigma-gram": run.compute_gram(1.5),
    }.items():
        assert_close(evaluate_at(derive(name, mdp), run.point | {"sigma": 1.5}), expected)
    assert_close(evaluate_at(derive("sigma-gram", mdp, sigma=3), run.point), run.compute_gram(3))


def test_a_symbolic_discount_and_rewards_cover_other_mdps():
    run = SoftmaxPoint(MDP(MDPS["two-state"].as_dict()["transitions"], [[3, 1], [0, 7]], "1/3", [1, 0]))
    result = derive("policy-gradient-theorem", MDPS["discount 0"], symbolic="discount, rewards")
    assert "any discount in (0, 1) and rewards" in result.statement
    assert_close(
        evaluate_at(result, run.point | name_entries("r", [[3, 1], [0, 7]]) | {"gamma": 1 / 3}), run.gradient
    )


@parametrize_mdps
@pytest.mark.parametrize("options", [{"method": "kakade"}, {"sigma": "1/2"}, {"sigma": 2}], ids=str)
def test_the_flow_is_the_image_of_the_pseudo_inverse_step(mdp, options):
    run, result = SoftmaxPoint(mdp), derive("state-action-flow", mdp, **options)
    u = sorted(name for name in map(str, result.explicit.free_symbols) if name.startswith("u_"))
    base, *shifted = (
        np.atleast_1d(evaluate_at(result, run.point | {x: int(x == y) for x in u})) for y in [None, *u]
    )
    B = (run.textbook.state_indicator - run.textbook.gamma * run.textbook.P)[run.is_reachable].T
    directions = np.transpose(shifted) - base[:, None]
    velocity = base - directions @ np.linalg.lstsq(B @ directions, B @ base)[0]
    G = run.compute_gram(float(Fraction(options["sigma"])) if "sigma" in options else None)
    assert_close(velocity, run.tangents @ np.linalg.pinv(G, rcond=1e-10) @ run.gradient)


def test_policy_coordinates_give_frequencies_and_the_hessian_of_psi():
    mdp = MDPS["random"]
    textbook, x = TabularReferenceModel(mdp), np.array([0.3, 0.6, 0.8])

    def compute_policy(x):
        return np.stack([x, 1 - x], axis=1).ravel()

    def compute_psi(x):
        return textbook.compute_frequencies(np.log(compute_policy(x))) @ np.log(compute_policy(x))

    point, eta = name_entries("pi", x[:, None]), textbook.compute_frequencies(np.log(compute_policy(x)))
    metric = np.diag(textbook.state_indicator.T @ eta / (x * (1 - x)))
    assert_close(evaluate_at(derive("frequencies", mdp), point), eta)
    assert_close(evaluate_at(derive("kakade-pullback", mdp), point), metric)
    assert_close(evaluate_at(derive("psi-hessian", mdp), point), differentiate_twice(compute_psi, x))
    assert_close(
        evaluate_at(derive("psi-is-not-kakade", mdp), point), differentiate_twice(compute_psi, x) - metric
    )


def test_a_state_with_one_action_adds_nothing_to_psi():
    mdp = MDP([[[1, 0], [0, 1]], [[1, 0], None]], [[1, 0], [2, None]], "1/2")
    textbook, x = TabularReferenceModel(mdp), np.array([0.3])

    def compute_psi(x):
        logits = np.log([x[0], 1 - x[0], 1])
        return textbook.compute_frequencies(logits) @ logits

    assert_close(
        evaluate_at(derive("psi-hessian", mdp), {"pi_1_1": x[0]}), differentiate_twice(compute_psi, x)
    )
    assert derive("psi-is-not-kakade", mdp).verdict == "proved"


def test_the_separating_policy_keeps_every_state_and_action_at_its_index():
    transitions = [[{0: 1}] * 3, [None, {1: 1}, {2: 1}], [{1: 1}, None, None]]
    mdp = MDP(transitions, [[1, 1, 1], [None, 1, 2], [0, None, None]], "1/3", [0, 1, 0])
    unreachable, with_choice, single_action = derive("psi-is-not-kakade", mdp).values["policy"]
    assert (unreachable, with_choice[0], sum(with_choice[1:]), single_action) == (
        [None] * 3,
        None,
        1,
        [1, None, None],
    )


def test_two_states_reward_is_neither_convex_nor_concave():
    def compute_second_difference(first, second):
        """The second difference at the ledger's policy."""
        low, middle, high = (
            MDPS["two-state"].reward([[x, 1 - x] for x in (Fraction(9 + t * d, 10) for d in (first, second))])
            for t in (-1, 0, 1)
        )
        return low - 2 * middle + high

    assert compute_second_difference(1, 0) * compute_second_difference(0, 1) < 0


def test_a_symbolic_discount_reaches_more_states_and_the_rank_says_so():
    given = derive("conditional-entropy-hessian", MDPS["discount 0"])
    free = derive("conditional-entropy-hessian", MDPS["discount 0"], symbolic="discount")
    assert (given.values["rank"], free.values["rank"]) == (1, 2)
    assert "reachable states" in given.statement
    assert "any discount in (0, 1)" in free.statement


def test_the_hessian_of_psi_is_kakades_metric_only_if_frequencies_ignore_the_policy():
    controllable = derive("psi-is-not-kakade", MDP([[[1, 0], [0, 1]]] * 2, [[0, 0]] * 2, "1/2"))
    assert Fraction(12, 7) in controllable.values["kakade"][0][0]
    hessian = [[round(float(x), 3) for x in row] for row in controllable.values["hessian"]]
    assert hessian == [[1.678, 0.263], [0.263, 3.814]]
    assert derive("psi-is-not-kakade", MDPS["discount 0"]).verdict == "refuted"


@pytest.mark.parametrize(("S", "A"), [(1, 1), (3, 1), (1, 3), (2, 2), (4, 4)])
def test_the_conditional_entropys_hessian_and_its_rank(S, A):
    result = derive("conditional-entropy-hessian", states=S, actions=A)
    eta = np.random.default_rng(2).uniform(0.5, 1, (S, A))

    def compute_phi(x):
        table = x.reshape(S, A)
        return (table * np.log(table / table.sum(axis=1, keepdims=True))).sum()

    expected = differentiate_twice(compute_phi, eta.ravel())
    assert_close(evaluate_at(result, name_entries("eta", eta)), expected)
    assert result.values["rank"] == np.linalg.matrix_rank(expected, tol=1e-6)


@pytest.mark.parametrize("sigma", [None, -1, 0, "1/2", 1, "4/3", 2, 3])
def test_the_sigma_family(sigma):
    power = sympy.Symbol("sigma") if sigma is None else sympy.Rational(sigma)
    x = sympy.symbols("x_1:3")
    assert derive("sigma-hessian", sigma=sigma).expression == sympy.diag(*(y**-power for y in x))
    expected = "refuted" if sigma in (-1, 0, "1/2") else "proved"
    assert derive("legendre-type", sigma=sigma).verdict == expected


def test_the_natural_gradient_solves_the_projections_equations():
    rng = np.random.default_rng(3)
    J, root, y = np.outer(rng.normal(size=3), [1, 2]), rng.normal(size=(3, 3)), rng.normal(size=3)
    g, v = root @ root.T, rng.normal(size=2)
    point = name_entries("J", J) | name_entries("g", g) | name_entries("y", y) | name_entries("v", v)
    assert_close(evaluate_at(derive("natural-gradient-projection"), point), J.T @ g @ (J @ v - y))
