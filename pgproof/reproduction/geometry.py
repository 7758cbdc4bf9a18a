"""The second talk's statements that are not about convergence."""

from functools import partial
from typing import Any, Literal

from pgproof.api.claims import condition, converges, optimum
from pgproof.api.decision import decide_claim
from pgproof.api.derivations import derive
from pgproof.core.model.claims import StatementClaim
from pgproof.core.rules.identities.catalog import check_point
from pgproof.core.rules.identities.witnesses import PointWitness
from pgproof.problems.loading import Source, load
from pgproof.problems.mdp import MDP
from pgproof.provers.certify import certify_witness
from pgproof.reproduction.algebra import build_derivation_evidence
from pgproof.reproduction.rows import Evidence, Row
from pgproof.results import Result

TITLE = "Natural policy gradients (Müller and Montúfar): the geometry"

_CONTROLLABLE = MDP([[[1, 0], [0, 1]]] * 2, [[0, 0]] * 2, "1/2")
"""Action k moves to state k."""
_AVOIDABLE = MDP([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[1, 0], [0, 0]], "1/2", [1, 0])
"""The first state may stay, or leave for an absorbing state."""
_ONE_STATE = MDP([[[1], [1]]], [[2, 1]], "1/2")
_UNIFORM = ["53/200", "53/200", "47/200", "47/200"]
"""The frequencies of the uniform policy on two-state."""


def _certify_point(name: str, point: list[Any], source: Source | None, options: dict[str, str]) -> Result:
    needs_rho = name in ("printed-psi-hessian", "reward-not-convex")
    witness = PointWitness(
        point=point, rho=derive("frequencies", source).witness["rho"] if needs_rho else None
    )
    problem, claim = None if source is None else load(source), StatementClaim(name=name, options=options)
    return Result.from_theorem(certify_witness(check_point, problem, claim, witness))


def _build_point_evidence(
    name: str,
    point: list[Any],
    problem: Source | None = None,
    verdict: Literal["proved", "refuted"] = "refuted",
    **options: str,
) -> Evidence:
    """A named statement, settled by a point."""
    return Evidence(
        f"identities/{name}.json", verdict, partial(_certify_point, name, point, problem, options)
    )


def _certify_polytope() -> Result:
    return decide_claim(load("two-state"), StatementClaim(name="polytope"), 60)


_FREQUENCIES = build_derivation_evidence("frequencies")
_SIGMA = build_derivation_evidence("sigma-hessian")
_ENTROPY = build_derivation_evidence("conditional-entropy-hessian")
_PSI = build_derivation_evidence("psi-hessian")
_FLOWS = (
    build_derivation_evidence("state-action-flow", "sigma"),
    build_derivation_evidence("state-action-flow", "kakade", method="kakade"),
)
_AVOIDED = Evidence("mdps/avoidable-positivity.json", "refuted", partial(condition, _AVOIDABLE, "positivity"))
_VERTICES = Evidence("mdps/two-state-polytope.json", "proved", _certify_polytope)
_SIZE = "Certified for every MDP of 2 × 2 pairs."

ROWS = (
    Row(
        "The reward",
        "R = ⟨r, η⟩ is a rational function of π, and is not convex.",
        "holds",
        "The closed form is certified for every MDP of 2 × 2 pairs. On two-state R is neither convex nor "
        "concave.",
        (_FREQUENCIES, _build_point_evidence("reward-not-convex", [9, 1, 9, 1], "two-state", "proved")),
    ),
    Row(
        "Proposition 1",
        "The state-action frequencies form a polytope: the solutions η ≥ 0 of ℓ(η) = 0 with mass 1.",
        "holds",
        "Mass 1 follows from the equations. Equation 1 includes η ≥ 0, so the tangent space TL must be read "
        "as the kernel of the equations' linear part. The vertices are certified on two-state.",
        (_VERTICES, _FREQUENCIES),
    ),
    Row(
        "Corollary 2",
        "An MDP is a linear program over η.",
        "holds",
        "On two-state a primal and a dual solution both have the value 46/25.",
        (Evidence("mdps/two-state-optimum.json", "proved", partial(optimum, "two-state")), _FREQUENCIES),
    ),
    Row(
        "Assumption 1",
        "Under every policy, Σ_s η(s,a) > 0. It is enough that μ > 0.",
        "misprint",
        "On two-state μ > 0, and yet the vertex that never plays a2 has Σ_s η(s,a2) = 0. The sum must run "
        "over actions. Then the assumption holds on two-state, and fails on an MDP with an avoidable state.",
        (
            _VERTICES,
            Evidence(
                "mdps/two-state-positivity.json", "proved", partial(condition, "two-state", "positivity")
            ),
            _AVOIDED,
        ),
    ),
    Row(
        "Note to Assumption 1",
        "Positivity is required for the global convergence of PG methods.",
        "not on every MDP",
        "On the MDP with an avoidable state positivity fails, and yet PG converges from every start. This "
        "says nothing against a theorem that assumes it.",
        (_AVOIDED, Evidence("iterations/avoidable-pg.json", "proved", partial(converges, _AVOIDABLE))),
    ),
    Row(
        "Proposition 3",
        "Under Assumption 1, π ↦ η is a rational bijection onto the polytope, and conditioning inverts it.",
        "holds",
        "Certified for positive policies on every MDP of 2 × 2 pairs, with the closed form. Lemma D3 extends "
        "it to the boundary, where the assumption is needed: policies that differ only in an avoided state "
        "share one η.",
        (_FREQUENCIES, _AVOIDED),
    ),
    Row(
        "Example 4, equations 7, 8 and 10",
        "The Gram matrices of Fisher's metric, of Kakade's and of Morimura's have the stated sums.",
        "holds",
        f"{_SIZE} So is the Gram matrix of Definition 15, for every σ.",
        (
            build_derivation_evidence("kakade-gram"),
            build_derivation_evidence("morimura-gram"),
            build_derivation_evidence("sigma-gram"),
        ),
    ),
    Row(
        "Theorem 6",
        "The natural gradient moves the model along the projection of the Riemannian gradient.",
        "holds",
        "The projection is orthogonal in the metric g. Certified for a 3 × 2 Jacobian of any rank.",
        (build_derivation_evidence("natural-gradient-projection"),),
    ),
    Row(
        "Definition 7",
        "Fisher's metric is the one invariant under congruent embeddings by Markov mappings.",
        "holds for invariance; uniqueness is not certified",
        "Certified for splitting each of 2 outcomes in 2. The metric with σ = 2 is not invariant: a split "
        "takes a squared length from 8 to 12. The slides cite the uniqueness without proof.",
        (
            build_derivation_evidence("fisher-invariance"),
            _build_point_evidence("sigma-invariance", [1, 1], sigma="2"),
        ),
    ),
    Row(
        "Examples 8.1 and 8.2, equation 2",
        "φ_σ has the Hessian diag(x^−σ): Euclid's metric for σ = 0, and Fisher's for σ = 1.",
        "holds",
        "Certified for every real σ in 2 dimensions.",
        (_SIGMA,),
    ),
    Row(
        "Example 8.3",
        "Σ log x induces the Itakura-Saito metric.",
        "false as printed",
        "Its second derivative is −1 at x = 1. The potential is −Σ log x, as in equation 2.",
        (
            _build_point_evidence("printed-barrier", [1]),
            build_derivation_evidence("sigma-hessian", "2", sigma=2),
        ),
    ),
    Row(
        "Equation 3",
        "Σ v w/x^σ is a Riemannian metric on all of R^d for σ ≤ 0, and on the positive orthant for σ > 0.",
        "false as printed",
        "For σ = −1, g(1, 1) = −1 at x = −1, and for every σ < 0 it vanishes at 0. It is a metric on the "
        "positive orthant for every σ.",
        (_build_point_evidence("sigma-metric-everywhere", [-1], sigma="-1"), _SIGMA),
    ),
    Row(
        "Equation 4",
        "φ_C = H(μ) − H(μ_X) is convex.",
        "holds only if H is the negative entropy",
        "With Shannon's H it is concave. With H = Σ p log p, as in the slides' ψ, it is convex, but not "
        "strictly, although Example 8 says so of all its functions.",
        (_build_point_evidence("printed-entropy", [1, 1]), _ENTROPY),
    ),
    Row(
        "Equation 5",
        "φ_C has the Hessian δ_xx′(δ_yy′/μ(x,y) − 1/μ_X(x)), which is a metric on the polytope.",
        "holds",
        f"With H the negative entropy. It has rank SA − S, and is positive definite on TL. {_SIZE}",
        (_ENTROPY,),
    ),
    Row(
        "Definition 9",
        "A parametrisation is regular if its derivatives span the tangent space of the policies.",
        "holds for tabular softmax",
        f"Its Jacobian has rank S(A − 1). {_SIZE}",
        (build_derivation_evidence("softmax-regularity"),),
    ),
    Row(
        "Theorem 10",
        "∂R = Σ ρ ∂π Q = Σ η ∂log π Q.",
        "holds",
        "No factor 1 − γ is missing, since ρ carries it. Certified for softmax on every MDP of 2 × 2 pairs; "
        "Lemma D3 extends it to any parametrisation.",
        (build_derivation_evidence("policy-gradient-theorem"),),
    ),
    Row(
        "Theorem 12",
        "Kakade's metric is the pull-back of the conditional entropy's Hessian along π ↦ η.",
        "holds",
        f"With H the negative entropy. {_SIZE}",
        (build_derivation_evidence("kakade-pullback"),),
    ),
    Row(
        "Equation 9, and the comparison with Morimura",
        "G_K = G_M − F_ρ.",
        "holds",
        _SIZE,
        (build_derivation_evidence("kakade-morimura"),),
    ),
    Row(
        "The Hessian of ψ",
        "∇²ψ = Σ ρ∇²H + Σ H∇²ρ + Σ (∇Hᵀ∇ρ + ∇H∇ρᵀ).",
        "misprint",
        "∇Hᵀ∇ρ is a scalar, and the formula fails whether it is added to every entry or to the diagonal. The "
        f"cross term is ∇ρ∇Hᵀ + ∇H∇ρᵀ, and H is the negative entropy. {_SIZE}",
        (_build_point_evidence("printed-psi-hessian", [1, 1, 1, 3], _CONTROLLABLE), _PSI),
    ),
    Row(
        "Kakade's metric and ψ",
        "Kakade's metric is not the Hessian of ψ, but only its first term.",
        "holds",
        "They differ on two-state, and on the MDP in which action k moves to state k. They agree when ρ does "
        "not depend on the policy.",
        (
            build_derivation_evidence("psi-is-not-kakade"),
            build_derivation_evidence("psi-is-not-kakade", "steered", problem=_CONTROLLABLE),
            _PSI,
        ),
    ),
    Row(
        "Proposition 16, equation 12",
        "Under a regular parametrisation, the natural flow moves η by the gradient flow on the polytope.",
        "holds",
        "Certified for softmax and a linear reward, for Kakade's metric and every σ, on every MDP of 2 × 2 "
        "pairs. Lemma D7 proves it for any metric and objective.",
        _FLOWS,
    ),
    Row(
        "Proposition 16, the interior",
        "The interior of the polytope equals the positive orthant.",
        "misprint",
        "It is the part of the orthant where ℓ(η) = 0.",
        (_build_point_evidence("polytope-is-orthant", [1, 1, 1, 1], "two-state"), _FREQUENCIES),
    ),
    Row(
        "Equation 13",
        "The Hessian gradient flow is η̇ = Π(∇²φ⁻¹∇R), with Π the projection onto TL.",
        "false for the Euclidean projection, and undefined for φ_C",
        "With one state, the rewards (2, 1) and η = (1/4, 3/4), the Euclidean projection gives η̇₁ = −1/8, "
        "which lowers the reward. ∇²φ_C has no inverse. In every case η̇ is the vector of TL with "
        "dᵀ∇²φ η̇ = d·∇R for all d in TL.",
        (_build_point_evidence("euclidean-projection", [1, 3], _ONE_STATE), _ENTROPY, *_FLOWS),
    ),
    Row(
        "Footnote to Setting 17",
        "A concave objective is bounded on the polytope.",
        "false as printed",
        "Σ log η is not bounded below. A concave objective is bounded above, which is all that is used.",
        (
            _build_point_evidence("concave-bounded", _UNIFORM, "two-state"),
            _build_point_evidence("concave-bounded-above", _UNIFORM, "two-state", "proved"),
        ),
    ),
    Row(
        "Definition 19, Example 20.1",
        "φ_σ is of Legendre type for σ ≥ 1, and the Euclidean potential is not.",
        "holds",
        f"It is of Legendre type for no σ < 1. {_SIZE}",
        (
            build_derivation_evidence("legendre-type", "sigma"),
            build_derivation_evidence("legendre-type", "euclidean", "refuted", sigma=0),
        ),
    ),
    Row(
        "Example 20.2",
        "φ_C is of Legendre type. Its gradient blows up at the polytope's boundary, not at the simplex's.",
        "holds",
        f"The gradient is log π, which stays bounded when all of one state's mass tends to 0. {_SIZE}",
        (build_derivation_evidence("legendre-type", "kakade", method="kakade"),),
    ),
)
