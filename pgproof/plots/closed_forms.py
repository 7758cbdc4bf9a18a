"""Least-squares NPG on a bandit, whose path is a straight line."""

import numpy as np
from scipy.special import softmax

from pgproof.api.decision import decide_within_fraction
from pgproof.plots.canvas import (
    Array,
    convert_to_floats,
)
from pgproof.plots.runs import Run
from pgproof.problems.bandit import Bandit


def convert_features(bandit: Bandit) -> Array:
    return np.array([convert_to_floats(row) for row in bandit.X])


def convert_start(run: Run) -> Array:
    return convert_to_floats(x.to_ball() for x in run.claim.theta or ())


def compute_npg_velocity(bandit: Bandit) -> tuple[Array, Array]:
    """Return NPG's constant velocity w = X⁺r, and the rates max Xw − Xw at which the odds decay.

    The exact fit keeps ties exact. After a timeout, the fit is computed in doubles.
    """
    values = decide_within_fraction(bandit, "projection").exact_values
    if "weights" in values:
        max_logit_rate = max(values["projection"])
        return convert_to_floats(values["weights"]), convert_to_floats(
            max_logit_rate - x for x in values["projection"]
        )
    X = convert_features(bandit)
    w = np.linalg.lstsq(X, convert_to_floats(bandit.r))[0]
    return w, (X @ w).max() - X @ w


def compute_npg_gaps(run: Run, bandit: Bandit, times: Array) -> Array:
    logits, decay_rates = convert_features(bandit) @ convert_start(run), compute_npg_velocity(bandit)[1]
    best = max(bandit.r)
    losses = convert_to_floats(best - r for r in bandit.r)
    return np.array([softmax(logits - t * decay_rates) @ losses for t in times])


def has_closed_form(run: Run) -> bool:
    return run.problem.family == "bandit" and run.claim.method == "npg" and not run.claim.regularize
