"""B22: least-squares NPG on a bandit, in closed form. The logits at t = step × steps are z + t·r̂."""

from collections.abc import Iterable, Sequence

from flint import arb, fmpq

from pgproof.core.conclusions.limit_behaviors import enclose_policy
from pgproof.core.conclusions.npg_limits import NpgRunConvergence, NpgRunNonConvergence
from pgproof.core.conclusions.rates import RateBound, RateBounds, is_representable, round_magnitude
from pgproof.core.conclusions.run_rates import SharpExponentialRate
from pgproof.core.conclusions.runs import RunState
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.enclosures import enclose_absolute, enclose_gap, enclose_probability, round_outward
from pgproof.core.kernel.rule import Conclusion, define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import get_required
from pgproof.core.lemmas.fit import FitWitness, verify_fit
from pgproof.core.model.bandit import BanditData
from pgproof.core.model.claims import ConvergesClaim, RateClaim, RunClaim, StateClaim
from pgproof.core.numerics.arithmetic import BALLS, compute_softmax
from pgproof.core.rules.asymptotics.start_logits import compute_start_logits
from pgproof.core.rules.asymptotics.tails import BOUND_DIGITS


class NpgLimitWitness(FitWitness):
    from_time: fmpq | None = None


class NpgRun:
    """θ = θ₀ + t·`velocity`, where `velocity` is X⁺r."""

    def __init__(self, bandit: BanditData, claim: RunClaim, witness: FitWitness) -> None:
        self.velocity, fitted = verify_fit(bandit, witness)
        cite_lemmas("B4", "B22")
        self.start_logits = compute_start_logits(bandit, claim)
        self._start_balls = [z.to_ball() for z in self.start_logits]
        best_fit, best_reward = max(fitted), max(bandit.r)
        self.decay_rates = [best_fit - x for x in fitted]
        """max r̂ − r̂_a for each action."""
        self.argmax_actions = [a for a, rate in enumerate(self.decay_rates) if rate == 0]
        self.regrets = [best_reward - r for r in bandit.r]
        self.exponent = min((rate for rate, x in zip(self.decay_rates, self.regrets) if x), default=fmpq(0))
        """The least decay rate of a suboptimal action."""

    def compute_logits(self, t: fmpq) -> list[arb]:
        return [z - rate * t for z, rate in zip(self._start_balls, self.decay_rates, strict=True)]

    def compute_policy(self, t: fmpq) -> list[arb]:
        return compute_softmax(self.compute_logits(t), BALLS)

    def compute_gap(self, t: fmpq) -> arb:
        return self.sum_regrets(self.compute_policy(t), range(len(self.regrets)))

    def compute_odds(self, t: fmpq) -> list[arb]:
        """Return each action's probability at `t`, divided by the total probability of `argmax_actions`."""
        logits = self.compute_logits(t)
        offset = max(logits[a].mid() for a in self.argmax_actions)
        odds = [(z - offset).exp() for z in logits]
        total = sum((odds[a] for a in self.argmax_actions), arb(0))
        return [x / total for x in odds]

    def sum_regrets(self, weights: Sequence[arb], actions: Iterable[int]) -> arb:
        return sum((weights[a] * self.regrets[a] for a in actions if self.regrets[a]), arb(0))

    def bound_scaled_gap(self, t: fmpq) -> tuple[arb, arb, arb]:
        """Return the limit of exp(exponent·s)·gap(s), and its lower and upper bounds for all s ≥ `t`."""
        slowest = (a for a, rate in enumerate(self.decay_rates) if rate == self.exponent)
        constant, odds = self.sum_regrets(self.compute_odds(fmpq(0)), slowest), self.compute_odds(t)
        upper = self.sum_regrets(odds, range(len(odds))) * arb(self.exponent * t).exp()
        return constant, constant / sum(odds, arb(0)), upper


@define_rule("npg-state", families={"bandit"}, methods={"npg"})
def check_npg_state(bandit: BanditData, claim: StateClaim, witness: FitWitness) -> RunState:
    run, t, digits = NpgRun(bandit, claim, witness), claim.until * (claim.step or 1), claim.digits
    return RunState(
        theta=tuple(
            enclose_absolute(x.to_ball() + t * v, digits) for x, v in zip(claim.theta or (), run.velocity)
        ),
        policy=tuple(enclose_probability(p, digits) for p in run.compute_policy(t)),
        scalars=enclose_gap(run.compute_gap(t), digits),
    )


def _verify_rate(run: NpgRun, time: fmpq, digits: int) -> SharpExponentialRate:
    require("npg.time", time, ">=", 0, "the bounds begin after the start")
    constant, lower, upper = run.bound_scaled_gap(time)
    if is_representable(constant):
        enclosure = {"constant": enclose_gap(constant, digits)["gap"]}
    else:
        enclosure = {"log_constant": enclose_absolute(constant.log(), digits)}
    bounds = RateBounds(
        time,
        RateBound(round_magnitude(upper, upward=True, digits=BOUND_DIGITS), run.exponent),
        RateBound(round_magnitude(lower, upward=False, digits=BOUND_DIGITS), run.exponent),
    )
    return SharpExponentialRate(bounds, run.exponent, enclosure)


@define_rule("npg-limit", families={"bandit"}, methods={"npg"})
def check_npg_limit(
    bandit: BanditData, claim: ConvergesClaim | RateClaim, witness: NpgLimitWitness
) -> Conclusion:
    run = NpgRun(bandit, claim, witness)
    regrets = {run.regrets[a] for a in run.argmax_actions}
    odds = run.compute_odds(fmpq(0))
    policy = enclose_policy((fmpq(0) if rate else x for x, rate in zip(odds, run.decay_rates)), claim.digits)
    if len(regrets) > 1:
        limit_gap = run.sum_regrets(odds, run.argmax_actions)
        return NpgRunNonConvergence(run.argmax_actions, round_outward(limit_gap, claim.digits), policy)
    if any(regrets):
        return NpgRunNonConvergence(run.argmax_actions, min(regrets), policy)
    if isinstance(claim, RateClaim):
        return _verify_rate(run, get_required(witness.from_time, "from_time"), claim.digits)
    return NpgRunConvergence(run.argmax_actions, run.exponent, policy)
