"""The second talk's statements about natural gradient flows."""

from collections.abc import Callable
from typing import Any, Literal

from pgproof.api.claims import converges, rate, reaches, state
from pgproof.problems.mdp import MDP
from pgproof.reproduction.rows import Evidence, Row
from pgproof.results import Result

TITLE = "Geometry and convergence of natural policy gradients: the flows"


def _build_evidence(
    name: str,
    decide: Callable[..., Result],
    metric: str,
    problem: str | MDP = "two-state",
    verdict: Literal["proved", "refuted"] = "proved",
    **options: Any,
) -> Evidence:
    """`metric` is a method's name, or else σ."""
    method: dict[str, Any] = {"method": metric} if metric.isalpha() else {"method": "sigma", "sigma": metric}
    return Evidence(f"flows/{name}.json", verdict, lambda: decide(problem, **method, **options))


def _build_one_state_mdp(*rewards: int) -> MDP:
    return MDP([[[1]] * len(rewards)], [rewards], "1/2")


def _build_constant_evidence(name: str, start: list[str], regularize: int) -> tuple[Evidence, ...]:
    """The gap at time 0, and D(η*, η₀), where all rewards are 0 and so η* is uniform."""
    run: dict[str, Any] = {
        "problem": _build_one_state_mdp(*[0] * len(start)),
        "start": [start],
        "regularize": regularize,
    }
    return (
        _build_evidence(f"{name}-start", state, "morimura", time=0, **run),
        _build_evidence(f"{name}-divergence", rate, "morimura", **run),
    )


_SIGMAS = {"3/2": "sigma-1.5", "2": "sigma-2", "3": "sigma-3", "4": "sigma-4"}
_KAKADE, _MORIMURA = (_build_evidence(f"{name}-rate", rate, name) for name in ("kakade", "morimura"))
_POWERS = tuple(_build_evidence(f"{name}-rate", rate, sigma) for sigma, name in _SIGMAS.items())
_REGULARISED = {
    metric: _build_evidence(f"{_SIGMAS.get(metric, metric)}-regularised-rate", rate, metric, regularize="1/2")
    for metric in ("kakade", "morimura", "2")
}
_VARIANT = {
    name: _build_evidence(f"{name}-variant-rate", rate, name, "two-state-variant")
    for name in ("kakade", "morimura")
}
_EUCLIDEAN = _build_evidence("sigma-0-boundary", rate, "0", digits=6)
_TIED: dict[str, Any] = {"problem": _build_one_state_mdp(1, 1, 0), "start": [["1/2", "1/4", "1/4"]]}
_NOT_SHARP = "holds, not sharp"
_ON_EXAMPLE = "Certified on `two-state` from the uniform policy"

ROWS = (
    Row(
        "Lemma 18",
        "Along a Hessian flow, R(η') − R(η_t) ≤ D(η', η₀)/t, so the reward tends to its maximum.",
        "holds",
        f"The limit needs a flow that exists for all time. L14 is the general proof. {_ON_EXAMPLE}.",
        (
            _build_evidence("kakade-bregman", converges, "kakade", start="uniform"),
            _build_evidence("morimura-bregman", converges, "morimura", start="uniform"),
        ),
    ),
    Row(
        "Theorem 21",
        "Kakade's flow exists for all time, and its gap is at most D(η*, η₀)/t. So its distance from the "
        "maximisers is O(1/t).",
        _NOT_SHARP,
        "The gap is of the order e^(−Δt), and on a polytope the distance is of the order of the gap. "
        "On `two-state` D = log 2, which promises a gap of 10⁻⁶ by the "
        "time 693,148; the flow is there at 13.83.",
        (
            _build_evidence("kakade-converges", converges, "kakade"),
            _KAKADE,
            _build_evidence("kakade-reaches", reaches, "kakade", gap="1e-6"),
        ),
    ),
    Row(
        "Theorem 22",
        "For σ ≥ 1 the flow exists for all time, with a gap of O(1/t) for σ < 2, O(log t/t) for σ = 2 and "
        "O(t^(σ−3)) above.",
        _NOT_SHARP,
        "The gap is of the order t^(−1/(σ−1)) for every σ > 1: there is no logarithm at σ = 2, and σ ≥ 3 "
        f"converges too. Each certificate gives the slides' bound with its constants. {_ON_EXAMPLE}.",
        (_build_evidence("sigma-4-converges", converges, "4"), _MORIMURA, *_POWERS),
    ),
    Row(
        "Remark 23, σ < 1",
        "For σ < 1 the flow may reach a face of the polytope in finite time.",
        _NOT_SHARP,
        "Without a regulariser it always does, unless every action is optimal (L6). With one, it may stay "
        "inside.",
        (
            _EUCLIDEAN,
            _build_evidence("sigma-0.5-boundary", rate, "1/2", digits=6),
            _build_evidence("sigma-0.5-inside", converges, "1/2", start="uniform", regularize=2),
            _build_evidence("sigma-0-rest", rate, "0", _build_one_state_mdp(1, 1)),
        ),
    ),
    Row(
        "Remark 23, the limit",
        "The flow tends to the maximiser that is nearest to η₀ in the Bregman divergence.",
        "holds for σ < 2; void above",
        "For σ ≥ 2 the divergence of every maximiser is infinite. The limit is nearest once the pairs that "
        "vanish are left out. With the rewards (1, 1, 0) and the start (1/2, 1/4, 1/4), the first action "
        "tends to 2/3 for σ = 1 and to 1/√2 for σ = 2.",
        (
            _build_evidence("tied-morimura", rate, "morimura", **_TIED),
            _build_evidence("tied-sigma-2", rate, "2", **_TIED),
        ),
    ),
    Row(
        "Lemma 24",
        "If gap ≥ ω·D(η*, η)^τ near η*, then D(η*, η_t) is O(e^(−ωt)) for τ = 1 and O(t^(−1/(τ−1))) for τ "
        "> 1.",
        "holds",
        "It follows from dD/dt ≤ −gap, in the proof of L14. The certificates are the rates that the slides "
        "draw from it, for Kakade (τ = 1) and for σ = 3/2 (τ = 2), on `two-state`.",
        (_KAKADE, _POWERS[0]),
    ),
    Row(
        "Theorem 25",
        "With a unique maximiser, the gap of Kakade's flow is O(e^(−ct)) for some c > 0.",
        _NOT_SHARP,
        "The best c is Δ, the least loss of a suboptimal action at a state that optimal policies visit: "
        "4/5 on `two-state` and 11/10 on its variant. The maximiser need not be unique.",
        (_KAKADE, _VARIANT["kakade"], _build_evidence("tied-kakade", rate, "kakade", **_TIED)),
    ),
    Row(
        "Theorem 26",
        "With a unique maximiser, the gap is O(e^(−ct)) for σ = 1 and O(t^(−1/(σ−1))) for 1 < σ < 2.",
        _NOT_SHARP,
        "The best c is Kakade's Δ if optimal policies visit every state, and may be less otherwise. "
        "Neither uniqueness nor σ < 2 is needed.",
        (_MORIMURA, _VARIANT["morimura"], *_POWERS[:2]),
    ),
    Row(
        "Figure 5",
        "For σ < 1, convergence in finite time is observed in the plots.",
        "false for the flow of equation 13",
        "The flow ends on the boundary, as a rule short of the maximum. On `two-state` from the uniform "
        "policy, σ = 0 ends at t = 0.3027 with a gap of 0.273. A path that goes on along the boundary no "
        "longer solves the flow's equation.",
        (
            _build_evidence("sigma-0-stops-short", converges, "0", verdict="refuted", start="uniform"),
            _EUCLIDEAN,
        ),
    ),
    Row(
        "Theorem 27, the rate",
        "With a regulariser, D(η*, η_t) ≤ K·e^(−ct) for every c < λ and some K.",
        _NOT_SHARP,
        f"c = λ serves, with K = D(η*, η₀), and the gap is of the order e^(−2λt). {_ON_EXAMPLE}, with λ = "
        "1/2.",
        tuple(_REGULARISED.values()),
    ),
    Row(
        "Theorem 27, the bound by κ",
        "This implies gap ≤ κλK·e^(−ct) for every κ above the condition number of the Hessian at η*.",
        "holds for some K; the implication is false",
        "It fails for the least K, which is D(η*, η₀). Take three actions with reward 0, the start (1/2, "
        "1/4, 1/4), Morimura's metric and λ = 1. The condition number is 1 and K = 0.05663, but the gap at "
        "t = 0 is 0.05889.",
        _build_constant_evidence("kappa", ["1/2", "1/4", "1/4"], 1),
    ),
    Row(
        "Corollary 28",
        "Kakade's regularised flow has D(η*, η_t) ≤ K·e^(−ωt) for every ω < λ, and so gap ≤ κK·e^(−ωt).",
        "holds for some K, not sharp",
        "The exponent of the gap is 2λ. The Hessian is singular, so its condition number must be taken on "
        "the tangent space. With one state, Kakade's flow is Morimura's, and the witness of Corollary 29 "
        "applies.",
        (_REGULARISED["kakade"],),
    ),
    Row(
        "Corollary 29",
        "For σ ≥ 1 the regularised flow has D(η*, η_t) ≤ K·e^(−ωt) for every ω < λ, and so gap ≤ κK·e^(−ωt).",
        "holds for some K, not sharp",
        "The exponent of the gap is 2λ. The second bound fails for the least K: with two actions of reward "
        "0, the start (1/4, 3/4), σ = 1 and λ = 2, κ may be near 1 and K = 0.1438, but the gap at t = 0 is "
        "0.2616.",
        (_REGULARISED["morimura"], _REGULARISED["2"], *_build_constant_evidence("factor", ["1/4", "3/4"], 2)),
    ),
    *(
        Row(f"Tables 1 and 2, {cell}", printed, "holds", f"{sharp} {_ON_EXAMPLE}.", evidence)
        for cell, printed, sharp, evidence in (
            ("Kakade, flow", "The convergence is linear.", "The exponent is Δ = 4/5.", (_KAKADE,)),
            ("Morimura, flow", "The convergence is linear.", "The exponent is Δ = 4/5.", (_MORIMURA,)),
            ("σ > 1, flow", "The gap is O(t^(−1/(σ−1))).", "The order is sharp, for every σ > 1.", _POWERS),
            *(
                (
                    f"{name}, regularised flow",
                    "The convergence is linear.",
                    "The exponent is 2λ.",
                    (evidence,),
                )
                for name, evidence in zip(("Kakade", "Morimura", "σ > 1"), _REGULARISED.values())
            ),
        )
    ),
)
