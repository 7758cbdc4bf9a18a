"""The certified next θ of a case, and how far rounding may take a correct implementation from it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.linalg import orth

from pgproof.api.decision import decide_claim
from pgproof.core.model.reachability import find_reachable_states
from pgproof.problems.arrays import FloatArray
from pgproof.problems.claim_options import parse_claim
from pgproof.provers.runs import prove_claim
from pgproof.testing.cases import Case, Update

DIGITS = 18
TIMEOUT_SECONDS = 60
ROUNDING_FACTOR = 16
"""The allowance, as a multiple of the first-order estimate of the rounding error."""
PROBE_SPACING = 1e-5
MAX_DOUBLE_NOISE = 1e4
"""Rounding noise above this multiple of float64's allowance shows that the code computes in float32."""


@dataclass(frozen=True)
class Reference:
    """`theta` is within 10^−18 of the true step. An error is measured after multiplying by `projection`."""

    theta: FloatArray
    projection: FloatArray
    error_scale: float
    """The rounding error in the step, divided by the machine epsilon."""
    condition_number: float
    """The same, per unit length of the step, for a method that solves a linear system."""

    def compute_error(self, theta: FloatArray) -> float:
        return float(abs(self.projection @ (theta - self.theta)).max())

    def compute_tolerance(self, case: Case, theta: FloatArray, dtype: Any) -> float:
        length = max(abs(self.theta - case.theta).max(), abs(theta - case.theta).max())
        scale = self.error_scale + self.condition_number * length
        return float(ROUNDING_FACTOR * np.finfo(dtype).eps.item() * scale + 10.0**-DIGITS)

    def accepts_case(self, case: Case, theta: FloatArray, dtype: Any) -> bool:
        is_finite = bool(np.isfinite(theta).all())
        return is_finite and self.compute_error(theta) <= self.compute_tolerance(case, theta, dtype)


def _compute_fisher_spectrum(case: Case) -> tuple[FloatArray, float]:
    """Return the projection onto the directions that change the policy, and F's least eigenvalue there."""
    model, X, policy = case.model, case.features, case.compute_policy(case.theta)
    states, chain = np.array([s for s, _ in model.pairs]), np.eye(model.S)
    for s, mass, successors in zip(states, policy, model.P, strict=True):
        for t, p in successors:
            chain[t, s] -= float(model.gamma * p) * mass
    frequencies = np.linalg.solve(chain, np.array(model.mu, float) * float(1 - model.gamma))[states] * policy
    blocks = [model.of_state[s] for s in find_reachable_states(model)]
    basis = orth(np.concatenate([X[block] - X[block[0]] for block in blocks]).T, 1e-12)
    scores = (X - np.array([policy[block] @ X[block] for block in model.of_state])[states]) @ basis
    eigenvalues = np.linalg.eigvalsh((scores.T * frequencies) @ scores)
    return basis @ basis.T, max(eigenvalues.min(initial=np.inf), 1e-300)


def compute_reference(case: Case, method: str, regularize: Any) -> Reference | None:
    """Return the reference for one step of `method`, or None if that step is not certified in time."""
    model, X = case.model, case.features
    options = {"method": method, "regularize": regularize, "start": list(map(Fraction, case.theta))}
    claim: Any = parse_claim(
        model, options | {"kind": "state", "step": case.step, "steps": 1, "digits": DIGITS}
    )
    result = decide_claim(model, claim, TIMEOUT_SECONDS, prove_claim)
    if result.verdict != "proved":
        return None
    max_feature, horizon = abs(X).max(), 1 / float(1 - model.gamma)
    max_logit = (
        1 + (abs(X) @ abs(case.theta)).max() + abs(np.log(np.array(model.reference or 1, float))).max()
    )
    max_reward = float(max(map(abs, model.r))) + float(claim.regularize) * (2 * max_logit + np.log(model.A))
    # Each logit's error is a relative error of π, and the resolvent amplifies the errors in V by the horizon.
    amplification = horizon * (horizon + max_logit)
    gain, condition_number, projection = max_feature, 1.0, np.eye(model.d)
    if method == "npg":
        singular_values = np.linalg.svd(X, compute_uv=False)
        smallest = singular_values[singular_values > 1e-12 * singular_values[0]].min(initial=np.inf)
        gain = (singular_values[0] * np.sqrt(len(X)) / smallest + 1) / smallest
        condition_number += (singular_values[0] / smallest) ** 2
    elif method == "kakade":
        projection, smallest = _compute_fisher_spectrum(case)
        gain /= smallest
        condition_number += model.d * max_feature * gain * (horizon + max_logit)
    regularizer_scale = case.step * float(claim.regularize) * abs(case.theta).max()
    error_scale = abs(case.theta).max() + regularizer_scale + case.step * gain * max_reward * amplification
    return Reference(np.array(result.values["theta"], float), projection, error_scale, condition_number)


def detect_single_precision(case: Case, update: Update, reference: Reference) -> bool:
    """Return whether `update` rounds as float32 does, even if it returns float64.

    Along a short line of inputs, the fourth differences of a smooth function are its rounding noise alone.
    """
    generator, outputs = np.random.default_rng(0), []
    theta_direction = generator.uniform(-1, 1, case.theta.shape) / (abs(case.features).max() or 1)
    reward_direction = generator.uniform(-1, 1, case.problem.to_numpy().rewards.shape)
    for offset in PROBE_SPACING * np.arange(1, 9):
        arrays = case.problem.to_numpy()
        arrays = replace(arrays, rewards=arrays.rewards * (1 + offset * reward_direction))
        theta, dtype = replace(case, theta=case.theta + offset * theta_direction).call_update(update, arrays)
        if dtype == np.float32:
            return True
        outputs.append(theta)
    noise = abs(np.diff(outputs, 4, axis=0) @ reference.projection).max()
    return bool(noise > MAX_DOUBLE_NOISE * reference.compute_tolerance(case, outputs[0], np.float64))
