"""B23: the first time that least-squares NPG has a gap below G, by the sign of a sum of exponentials."""

from collections.abc import Sequence
from functools import reduce
from typing import Literal

from flint import arb, fmpq, fmpz

from pgproof.core.conclusions.npg_limits import NoCrossing
from pgproof.core.conclusions.runs import FirstCrossing
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import Conclusion, define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import Numbers, get_required
from pgproof.core.lemmas.fit import FitWitness
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ReachesClaim
from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.logarithms import LogSum
from pgproof.core.rules.asymptotics.npg import NpgRun

type ExponentialSum = Sequence[tuple[arb, fmpq]]
"""Σ c·exp(−rate·t) over pairs (c, rate), with every c > 0."""


class NpgCrossingWitness(FitWitness):
    cuts: Numbers
    """The ends of consecutive spans of steps, or of time, on which the gap is at least G."""
    outcome: Literal["below", "never"]
    width: fmpq | None = None


def _evaluate_sum(terms: ExponentialSum, t: fmpq) -> arb:
    return sum((c * arb(-rate * t).exp() for c, rate in terms), arb(0))


class GapExcess:
    """P(t) − N(t), a lower bound on a positive multiple of Σ (r* − r_a − G)·exp(z_a − rate_a·t)."""

    def __init__(self, run: NpgRun, gap_threshold: fmpq) -> None:
        weights: dict[tuple[fmpq, LogSum], fmpq] = {}
        for rate, z, regret in zip(run.decay_rates, run.start_logits, run.regrets, strict=True):
            weights[rate, z] = weights.get((rate, z), 0) + regret - gap_threshold
        denominator = reduce(fmpz.lcm, (weight.q for weight in weights.values()))
        coefficients: dict[fmpq, arb] = {}
        for (rate, z), weight in weights.items():
            coefficients[rate] = coefficients.get(rate, 0) + z.to_ball().exp() * (weight * denominator)
        lower_bounds = [(c.lower(), rate) for rate, c in coefficients.items()]
        self.positive = [(c, rate) for c, rate in lower_bounds if c > 0]
        self.negative = [(-c, rate) for c, rate in lower_bounds if not c >= 0]

    def bound_on_interval(self, s: fmpq, t: fmpq) -> arb:
        """Return a number whose being nonnegative shows P ≥ N on [s, t], by the tangent of log P at s."""
        value = _evaluate_sum(self.positive, s)
        slope = _evaluate_sum([(c * rate, rate) for c, rate in self.positive], s)
        tangent = value * (slope / value * (s - t)).exp() if self.positive else value
        return (value - _evaluate_sum(self.negative, s)).min(tangent - _evaluate_sum(self.negative, t))

    def bound_on_tail(self, s: fmpq) -> arb:
        """Return a number whose being nonnegative shows P ≥ N from s on, by the slowest terms of P."""
        slowest_rate = min((rate for _, rate in self.negative), default=fmpq(0))
        slow_terms = [(c, rate) for c, rate in self.positive if rate <= slowest_rate]
        return _evaluate_sum(slow_terms, s) - _evaluate_sum(self.negative, s)


@define_rule("npg-reaches", families={"bandit"}, methods={"npg"})
def check_npg_crossing(bandit: BanditData, claim: ReachesClaim, witness: NpgCrossingWitness) -> Conclusion:
    run = NpgRun(bandit, claim, witness)
    cite_lemmas("B23")
    excess, unit, earliest = GapExcess(run, claim.gap), claim.step or 1, fmpq(0)
    for cut in witness.cuts:
        check_deadline()
        is_ordered = cut >= earliest and (claim.step is None or cut.q == 1)
        require("crossing.order", is_ordered, "==", True, "the cuts are increasing steps or times", cut=cut)
        bound = excess.bound_on_interval(earliest * unit, cut * unit)
        require("crossing.earlier", bound, ">=", 0, "the gap is at least G up to the cut", cut=cut)
        earliest = cut + (claim.step is not None)
    if witness.outcome == "never":
        bound = excess.bound_on_tail(earliest * unit)
        require("crossing.never", bound, ">=", 0, "the gap is at least G afterwards")
        return NoCrossing()
    width = abs(get_required(witness.width, "width")) if claim.step is None else fmpq(0)
    require("crossing.width", width, "<=", fmpq(1, 10**claim.digits), "the time has its digits")
    final_gap = run.compute_gap((earliest + width) * unit)
    require("crossing.below", final_gap, "<", claim.gap, "the gap is below G at the end")
    return FirstCrossing(earliest, earliest + width)
