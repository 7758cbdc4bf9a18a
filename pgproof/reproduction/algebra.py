"""The first talk's algebra."""

from typing import Any, Literal

from pgproof.api.derivations import derive
from pgproof.reproduction.rows import Evidence, Row

TITLE = "Ordering-based conditions (Mei et al.): the algebra"


def build_derivation_evidence(
    name: str, label: str = "", verdict: Literal["proved", "refuted"] = "proved", **options: Any
) -> Evidence:
    """The certificate of a derivation. The label distinguishes those of one name."""
    file = f"identities/{name}{f'-{label}' if label else ''}.json"
    return Evidence(file, verdict, lambda: derive(name, **options))


ROWS = (
    Row(
        "Algorithm 1, the gradient",
        "The gradient of π·r is Xᵀ(diag π − ππᵀ)r.",
        "holds",
        "Certified for all features and rewards with K = 4 and d = 2, with the Jacobian of softmax. The "
        "Hessian, which the slides do not print, is certified too.",
        (
            build_derivation_evidence("softmax-jacobian", actions=4),
            build_derivation_evidence("pg-gradient", actions=4),
            build_derivation_evidence("pg-hessian", actions=4),
        ),
    ),
    Row(
        "The decomposition",
        "With r′ = Xw, the gradient along w is Σ_{i<j} π(i)π(j)(r′(i) − r′(j))(r(i) − r(j)), so under (i) no "
        "finite θ is stationary.",
        "holds",
        "Certified for all features and rewards with K = 4 and d = 2. The sum is positive under (i) unless "
        "all rewards are equal, when every θ is stationary and optimal.",
        (build_derivation_evidence("pg-decomposition", actions=4),),
    ),
    Row(
        "NPG's ratio recursion",
        "A step multiplies π(a*)/π(a) by exp(η(r̂(a*) − r̂(a))), which is exp(26η/5) on Example 1.",
        "holds, with the number true of one action only",
        "The exponents on Example 1 are 26/5, 33/5 and 14/5 against a2, a3 and a4. The smallest, 14/5, sets "
        "the rate. The recursion is certified for all features and rewards with K = 4 and d = 2.",
        (
            build_derivation_evidence("npg-ratio", actions=4),
            build_derivation_evidence("npg-ratio", "example1", problem="example1"),
        ),
    ),
)
