"""The second talk's discrete steps and vanilla gradient: Theorem 30, and those cells of its table."""

from functools import partial
from typing import Any, Literal

from pgproof.api.claims import converges, rate, reaches, state
from pgproof.core.model.claims import StatementClaim
from pgproof.core.rules.iterations.errata import ErratumWitness, check_newton_erratum
from pgproof.problems.mdp import MDP
from pgproof.provers.certify import certify_witness
from pgproof.reproduction.rows import Evidence, Row
from pgproof.results import Result

TITLE = "Natural policy gradients: discrete steps and the vanilla gradient"

ZERO_REWARD_MDP = MDP([[[1], [1]]], [[0, 0]], 0)
ONE_STATE_MDP = MDP([[[1], [1]]], [[1, 0]], 0)


def _build_path(name: str) -> str:
    return f"iterations/{name}.json"


def _build_proof_evidence(name: str, decide: Any, problem: Any = "two-state", **options: Any) -> Evidence:
    return Evidence(_build_path(name), "proved", partial(decide, problem, **options))


def _build_convergence_evidence(name: str, verdict: Literal["proved", "refuted"], **options: Any) -> Evidence:
    return Evidence(_build_path(name), verdict, partial(converges, "two-state", **options))


def _build_erratum_evidence(name: str, problem: MDP) -> Evidence:
    claim = StatementClaim(name=name)
    return Evidence(
        _build_path(name),
        "refuted",
        lambda: Result.from_theorem(certify_witness(check_newton_erratum, problem, claim, ErratumWitness())),
    )


def _build_step_evidence(name: str, **method: Any) -> tuple[Evidence, Evidence]:
    """With λ = 1/2: the printed step λ, and the step 1/λ."""
    return (
        _build_proof_evidence(f"{name}-step-lambda", rate, regularize="1/2", step="1/2", digits=6, **method),
        _build_proof_evidence(f"{name}-step-inverse", rate, regularize="1/2", step=2, **method),
    )


_KAKADE = _build_step_evidence("kakade", method="kakade")
_MORIMURA = _build_step_evidence("morimura", method="morimura")
_SIGMA = _build_step_evidence("sigma2", method="sigma", sigma=2)
_REPAIR = (
    "With λ = 1/2 on two-state, the step λ is linear with factor 3/4 and not quadratic. The step 1/λ is "
    "quadratic, with an explicit radius and constant."
)

ROWS = (
    Row(
        "Theorem 30, step size",
        "Regularised natural gradients with step λ converge locally quadratically.",
        "false as printed",
        f"The step is 1/λ; the two agree only at λ = 1. {_REPAIR}",
        (*_KAKADE, *_MORIMURA, *_SIGMA),
    ),
    Row(
        "Theorem 30, sign",
        "The objective is R + λφ, and its maximiser is assumed interior.",
        "misprint",
        "The objective is R − λφ. With the plus sign, no MDP with a choice of action meets the assumption.",
        (_build_erratum_evidence("newton-plus-sign", ONE_STATE_MDP),),
    ),
    Row(
        "Theorem 30, parameters",
        "For any regular parametrisation, θ converges once the regularised reward does.",
        "false as printed",
        "It fails even with the sign and the step repaired. It holds for the tabular softmax, whose steps "
        "keep the sum of each state's logits.",
        (_build_erratum_evidence("newton-any-parameters", ZERO_REWARD_MDP), _KAKADE[1]),
    ),
    Row(
        "Theorem 30, smoothness",
        "It is enough that φ is twice continuously differentiable.",
        "false as printed",
        "The order can then be 3/2. The potentials of Kakade, Morimura and every σ are smooth, so it is 2.",
        (_build_erratum_evidence("newton-twice-differentiable", ZERO_REWARD_MDP),),
    ),
    Row(
        "Tables 1 and 2: vanilla, steps",
        "The gap is O(1/t).",
        "holds",
        "It is sharp: t·gap tends to 1 on two-state. Every step size converges, from every interior policy.",
        (
            _build_proof_evidence("vanilla-steps", rate, step=1),
            _build_convergence_evidence("vanilla-any-step", "proved", step="any"),
            _build_proof_evidence("vanilla-eventual", rate, step=10**6),
            _build_proof_evidence("vanilla-reaches", reaches, gap="1/1000", step=1),
        ),
    ),
    Row(
        "Tables 1 and 2: vanilla, flow",
        "Blank, with and without a regulariser.",
        "no claim",
        "The flow closes the gap like 1/t, and at least linearly with the entropy regulariser.",
        (
            _build_proof_evidence("vanilla-flow", rate),
            _build_proof_evidence("vanilla-regularised-flow", rate, regularize=1),
        ),
    ),
    Row(
        "Tables 1 and 2: vanilla, regularised steps",
        "Convergence is linear.",
        "holds for short steps",
        "Steps up to 1/λ converge from every start. Longer ones are certified from a given start.",
        (
            _build_proof_evidence("vanilla-regularised-steps", rate, regularize=1, step=1),
            _build_convergence_evidence("vanilla-regularised-every-start", "proved", regularize=1),
            _build_convergence_evidence(
                "vanilla-regularised-inverse-step", "proved", regularize=2, step="1/2"
            ),
        ),
    ),
    Row(
        "Tables 1 and 2: Kakade, steps",
        "Convergence is linear.",
        "holds",
        "The sharp exponent is the advantage gap, 4/5 on two-state and 11/10 on its variant, at any step.",
        (
            _build_proof_evidence("kakade-steps", rate, method="kakade", step=1),
            _build_proof_evidence("kakade-steps-variant", rate, "two-state-variant", method="kakade", step=1),
            _build_proof_evidence("kakade-far", state, method="kakade", step=1, steps=10**12),
        ),
    ),
    Row(
        "Table 1: natural gradients, regularised steps",
        "Convergence is quadratic for Kakade, Morimura and σ > 1, or linear for Kakade. No step is named.",
        "holds",
        "It is locally quadratic at the step 1/λ, and linear at shorter steps. The certificates for σ have "
        "σ = 2.",
        (*_KAKADE, _MORIMURA[1], _SIGMA[1]),
    ),
    Row(
        "Table 2: Kakade, regularised steps",
        "Convergence is quadratic at the step λ.",
        "false as printed",
        _REPAIR,
        _KAKADE,
    ),
    Row(
        "Table 2: Kakade, shorter regularised steps",
        "Convergence is linear at every step up to λ.",
        "false as printed",
        "With λ = 2, the step 2 diverges. Steps up to 1/λ converge from every start, with the factor "
        "1 − hλ, so the cell holds for λ ≤ 1. A start at the optimum stays there at any step.",
        (
            _build_convergence_evidence(
                "kakade-overshoot", "refuted", method="kakade", regularize=2, step=2, start="uniform"
            ),
            _build_convergence_evidence(
                "kakade-short-steps", "proved", method="kakade", regularize=2, step="1/2"
            ),
            _KAKADE[0],
            _build_proof_evidence(
                "kakade-at-rest", rate, ZERO_REWARD_MDP, method="kakade", regularize=2, step=2
            ),
        ),
    ),
    Row(
        "Table 2: Morimura, regularised steps",
        "Convergence is quadratic at the step λ.",
        "false as printed",
        _REPAIR,
        _MORIMURA,
    ),
    Row(
        "Table 2: σ > 1, regularised steps",
        "Convergence is quadratic at the step λ.",
        "false as printed",
        f"{_REPAIR} The certificates are for σ = 2.",
        _SIGMA,
    ),
    Row(
        "Tables 1 and 2: Morimura and σ > 1, steps",
        "Blank without a regulariser.",
        "no claim",
        "No lemma here gives a rate either. Any one step of such a run can be enclosed.",
        (_build_proof_evidence("morimura-steps", state, method="morimura", step="1/10", steps=100),),
    ),
)
