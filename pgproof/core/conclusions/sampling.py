"""Conclusions about the REINFORCE estimator, and about the random runs that it drives."""

from dataclasses import dataclass
from typing import Any

from flint import fmpq

from pgproof.core.conclusions.convergence import Convergence
from pgproof.core.conclusions.phrases import format_number, format_theta, join_truncated
from pgproof.core.conclusions.rates import format_decimal
from pgproof.core.conclusions.traps import MarginTrap
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.kernel.rule import Conclusion
from pgproof.core.model.claims import ConvergesClaim, GradientMomentsClaim, SampledClaim


def _format_estimator(claim: SampledClaim) -> str:
    noise = (
        f"any zero-mean reward noise of size at most {format_number(claim.noise)}"
        if claim.noise
        else "exact rewards"
    )
    return f"REINFORCE with baseline {format_number(claim.baseline)} and {noise}"


@dataclass(frozen=True)
class GradientMoments(Conclusion):
    """The mean and covariance of the estimator. `optimal_baseline` is None if the estimator is always 0."""

    verdict = "proved"

    mean: tuple[Interval, ...]
    covariance: tuple[tuple[Interval, ...], ...]
    optimal_baseline: Interval | None

    def format_statement(self, problem: Any, claim: GradientMomentsClaim) -> str:
        rewards = (
            f"zero-mean reward noise of variance {format_number(claim.noise**2)}"
            if claim.noise
            else "exact rewards"
        )
        return (
            f"At {format_theta(claim.theta or ())}, the REINFORCE estimator (reward − b)·∇log π with "
            f"b = {format_number(claim.baseline)} and {rewards} has its mean, which is the gradient, and its "
            "covariance inside these enclosures. The optimal baseline is the b of least total variance."
        )

    def get_values(self, problem: Any, claim: GradientMomentsClaim) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class ConstantReward(Convergence):
    """Every policy is optimal."""

    def format_statement(self, problem: Any, claim: ConvergesClaim) -> str:
        return "All mean rewards are equal, so REINFORCE converges from every start, with any step size."

    def get_values(self, problem: Any, claim: ConvergesClaim) -> dict[str, Any]:
        return {"probability": fmpq(1)}


@dataclass(frozen=True)
class SampledCapture(Convergence):
    """With at least `probability`, the gap stays at most `max_gap` and tends to 0."""

    probability: fmpq
    max_gap: fmpq
    max_step: fmpq

    def format_statement(self, problem: Any, claim: ConvergesClaim) -> str:
        return (
            f"{_format_estimator(claim)} converges from {format_theta(claim.theta or ())} with probability "
            f"at least {format_decimal(self.probability)}, for each step size up to "
            f"{format_number(self.max_step)}. With that probability its gap also stays at most "
            f"{format_decimal(self.max_gap)}."
        )

    def get_values(self, problem: Any, claim: ConvergesClaim) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class SampledTrap(MarginTrap):
    """The sampled run stays in the margin trap too, with a probability arbitrarily near 1."""

    def format_statement(self, problem: Any, claim: Any) -> str:
        copies = (label for label, row in zip(problem.labels, problem.X) if row == problem.X[self.action])
        scope = "almost surely" if claim.probability == 1 else f"with probability {claim.probability} or more"
        return (
            f"{_format_estimator(claim)} does not converge {scope} from every start, nor from almost every "
            "start: for each step size and each p < 1, there is an open set of starts from which it stays on "
            f"{join_truncated(copies)} for ever with probability at least p."
        )
