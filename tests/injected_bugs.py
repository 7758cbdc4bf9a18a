"""Updates as a user would write them in NumPy, each with an optional injected bug."""

from functools import partial

import numpy as np

from pgproof import strategies


def apply_update(arrays, theta, step, *, method="pg", regularize=0, bug=None, dtype=np.float64, returns=None):
    """Take one step on any problem. The code computes in `dtype`, and casts its direction to `returns`."""
    r, X, rho = arrays.rewards, arrays.features, arrays.reference
    if X is None:
        X, rho = np.eye(r.size).reshape(*r.shape, -1), np.ones_like(r)
    if r.ndim == 1:
        r, X, rho = r[None], X[None], rho[None]
    S, gamma = len(r), dtype(arrays.discount or 0)
    mu = np.ones(S) / S if arrays.initial is None or bug == "uniform initial" else arrays.initial
    P = np.zeros((*r.shape, S)) if arrays.transitions is None else arrays.transitions
    r, X, rho, mu, P, w = (x.astype(dtype) for x in (r, X, rho, mu, P, theta.ravel()))
    odds = np.exp(X @ w) * (1 if bug == "no reference" else rho)
    policy = odds / odds.sum(0 if bug == "softmax axis" else 1, keepdims=True)
    if bug == "clipped policy":
        policy = policy.clip(1e-6, 1)
    log_ratio = np.log((policy + 1e-8 if bug == "epsilon in the entropy" else policy) / rho)
    reward = r - dtype(regularize * (-1 if bug == "entropy sign" else 1)) * log_ratio
    chain = np.einsum("sa,sat->st", policy, P)
    system = np.eye(S, dtype=dtype) - gamma * (chain.T if bug == "transposed P" else chain)
    values = np.linalg.solve(system, (policy * (r if bug == "unregularized values" else reward)).sum(1))
    frequencies = np.linalg.solve(system if bug == "untransposed frequencies" else system.T, mu)
    frequencies *= 1 if bug == "unnormalized frequencies" else 1 - gamma
    if bug == "dropped discount":
        frequencies = mu @ sum(np.linalg.matrix_power(chain, t) for t in range(50)) / 50
    next_values = (1 if bug == "undiscounted Q" else gamma) * P @ values
    advantages = reward + next_values - (reward.mean(1) if bug == "wrong baseline" else values)[:, None]
    weights = frequencies[:, None] * policy
    scores = X - np.einsum("sa,sad->sd", policy, X)[:, None]
    if bug == "epsilon in the score":
        scores = scores * (policy / (policy + 1e-8))[..., None]
    direction = np.einsum("sa,sad->d", weights * advantages, X if bug == "wrong baseline" else scores)
    rows, cutoff = X.reshape(-1, len(w)), 100 * np.finfo(dtype).eps
    if method == "npg":
        rows = rows - rows.mean(0) if bug == "centered features" else rows
        direction = np.linalg.pinv(rows, cutoff) @ (r + next_values).ravel() - dtype(regularize) * w
    elif method == "kakade":
        scores = X if bug == "uncentered Fisher" else scores
        fisher = np.einsum(
            "sa,sad,sae->de", policy if bug == "unweighted Fisher" else weights, scores, scores
        )
        direction = (
            np.linalg.pinv(
                fisher + dtype(1e-6 * (bug == "damped Fisher")) * np.eye(len(w), dtype=dtype), cutoff
            )
            @ direction
        )
    factor = {"descent": -step, "ignored step": 1}.get(bug, step)
    return theta.astype(returns or dtype) + factor * direction.reshape(theta.shape).astype(returns or dtype)


PROBLEMS = {
    "bandits": strategies.bandits(),
    "deficient": strategies.bandits(rank_deficient=True),
    "contexts": strategies.contextual_bandits(reference=True, full_support=False),
    "features": strategies.mdps(features=True, reference=True),
    "tabular": strategies.mdps(full_support=False),
}
BUGS = {
    "descent": ("bandits", "pg", 0),
    "ignored step": ("bandits", "pg", 0),
    "wrong baseline": ("bandits", "pg", 0),
    "epsilon in the score": ("bandits", "pg", 0),
    "epsilon in the entropy": ("bandits", "pg", 0.5),
    "entropy sign": ("bandits", "pg", 0.5),
    "clipped policy": ("bandits", "pg", 0),
    "centered features": ("bandits", "npg", 0),
    "uncentered Fisher": ("bandits", "kakade", 0),
    "damped Fisher": ("bandits", "kakade", 0),
    "no reference": ("contexts", "pg", 0),
    "uniform initial": ("contexts", "pg", 0),
    "softmax axis": ("contexts", "pg", 0),
    "unweighted Fisher": ("contexts", "kakade", 0),
    "dropped discount": ("features", "pg", 0),
    "transposed P": ("features", "pg", 0),
    "undiscounted Q": ("features", "npg", 0),
    "unregularized values": ("features", "kakade", 0.5),
    "untransposed frequencies": ("tabular", "pg", 0),
    "unnormalized frequencies": ("tabular", "pg", 0),
}
"""For each bug: the problems, the method and λ."""


def build_arguments(problems, method, regularize, **options):
    """Return the keyword arguments of `assert_update_matches`."""
    function = partial(apply_update, method=method, regularize=regularize, **options)
    return {"update": function, "method": method, "problems": PROBLEMS[problems], "regularize": regularize}
