"""The maximiser of the regularised reward, and the distance of a policy from it."""

from collections.abc import Sequence
from functools import cached_property

from flint import arb, fmpq

from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.witness import Numbers
from pgproof.core.lemmas.flows.optimum import enclose_regularized_optimum
from pgproof.core.lemmas.runs.path import PathWitness
from pgproof.core.model.claims import RunClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.mdp_field import MDPField
from pgproof.core.numerics.arithmetic import BALLS
from pgproof.core.numerics.balls import enclose_max, enclose_min
from pgproof.core.numerics.rationals import Vector


class RegularizedPathWitness(PathWitness):
    dual: Numbers


def require_regularizer(claim: RunClaim) -> None:
    require("target.regularised", claim.regularize, ">", 0, "the reward is regularised")


class RegularizedOptimum:
    """π* and η* on the reachable part `mdp`, enclosed from `dual`. They must be positive."""

    def __init__(self, mdp: MDPData, claim: RunClaim, dual: Vector) -> None:
        require_regularizer(claim)
        self.claim, self.field = claim, MDPField(mdp, claim, BALLS)
        self.mdp = self.field.reachable.mdp
        self.point = enclose_regularized_optimum(self.mdp, claim, dual)
        self.lemma = "L2" if claim.sigma is None else "L13"
        self._sigma = fmpq(1) if claim.sigma is None else claim.sigma
        masses = self.point.policy if claim.sigma is None else self.point.frequencies
        empty_count = sum(not x > 0 for x in masses)
        require("target.interior", empty_count, "==", 0, "every pair of the optimum is positive")

    def compute_logit_error(self, theta: Sequence[arb]) -> arb:
        """Return ℓ, the maximum over states of the span of log π − log π*."""
        x = [
            z - p.log() for z, p in zip(self.field.reachable.restrict(theta), self.point.policy, strict=True)
        ]
        rows = [x[block.start : block.stop] for block in self.mdp.of_state if len(block) > 1]
        return enclose_max([arb(0), *(enclose_max(row) - enclose_min(row) for row in rows)])

    def compute_log_ratios(self, theta: Sequence[arb]) -> list[arb]:
        """Return log(η/η*), or log(π/π*) for Kakade's potential."""
        masses, optimal_masses = (
            self.field.reachable.restrict(self.field.compute_policy(theta)),
            self.point.policy,
        )
        if self.claim.sigma is not None:
            masses, optimal_masses = self.field.evaluator.compute_frequencies(masses), self.point.frequencies
        return [(x / y).log() for x, y in zip(masses, optimal_masses, strict=True)]

    @cached_property
    def weights(self) -> list[arb]:
        """η*^(2−σ), with σ = 1 for Kakade's potential."""
        return [(x.log() * (2 - self._sigma)).exp() for x in self.point.frequencies]

    def bound_gap(self, log_ratios: Sequence[arb], logit_error: arb) -> tuple[arb, arb]:
        """L22(b): the gap is (λ/2) Σ weight·(log ratio)², within a factor exp(±(2 + |σ|)Sℓ)."""

        def compute_quadratic_form(z: list[arb]) -> arb:
            terms = (w * x * x for w, x in zip(self.weights, z, strict=True))
            return sum(terms, arb(0)) * self.claim.regularize / 2

        factor = (logit_error * (self.mdp.S * (2 + abs(self._sigma)))).exp()
        lower = compute_quadratic_form([z.abs_lower() for z in log_ratios])
        upper = compute_quadratic_form([z.abs_upper() for z in log_ratios])
        return (lower / factor).lower(), (upper * factor).upper()
