"""The runs that a plot shows, and their simulation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import arb, fmpq

from pgproof.api.decision import decide_within_fraction
from pgproof.core.conclusions.phrases import format_number
from pgproof.core.errors import InputError
from pgproof.core.model.claims import MAX_TIME, RunClaim, StateClaim
from pgproof.core.numerics.balls import use_precision
from pgproof.core.numerics.deadline import DeadlineExceeded, get_remaining_seconds, limit_time
from pgproof.problems.claim_options import parse_claim
from pgproof.results import Result
from pgproof.solvers.integrator.segments import StepSegment
from pgproof.solvers.integrator.stepper import IntegrationStalled, Integrator

DEFAULT_SIGMAS = ("-1/2", "0", "1/2", "1", "3/2", "2", "3", "4")
"""The exponents in the second talk's figures."""
MAX_RUNS = 20
MAX_POINTS = 4_000
POINTS_PER_SEGMENT = 10
_METHOD_TITLES = {"pg": "PG", "npg": "least-squares NPG", "kakade": "Kakade", "morimura": "Morimura"}


@dataclass(frozen=True)
class Run:
    problem: Any
    options: dict[str, Any]
    claim: RunClaim
    until: fmpq | None
    """The option `steps` or `time`, if given."""

    @property
    def title(self) -> str:
        claim = self.claim
        parts = [_METHOD_TITLES.get(claim.method, f"σ = {claim.sigma}")]
        parts += [f"step {format_number(claim.step)}"] if claim.step else []
        return ", ".join(parts + ([f"λ = {format_number(claim.regularize)}"] if claim.regularize else []))

    @property
    def time_unit(self) -> fmpq:
        """The t of one step, or 1 for a flow."""
        return self.claim.step or fmpq(1)

    @property
    def can_reach_boundary(self) -> bool:
        """Whether this is a flow that can reach the boundary of the polytope in finite time."""
        return self.claim.sigma is not None and self.claim.sigma < 1 and self.claim.step is None

    def decide_claim(self, kind: str, time_fraction: float, **options: Any) -> Result:
        """Decide a claim about this run within `time_fraction` of the remaining time."""
        default_start = {} if self.claim.theta is None else {"start": [0] * len(self.claim.theta)}
        return decide_within_fraction(
            self.problem, kind, time_fraction, **(default_start | self.options | options)
        )

    def estimate_settling_time(self) -> fmpq:
        """Return a t well after the transient of a run with features, from the scale of the problem."""
        problem, weight = self.problem, self.claim.regularize
        reward_scale = max(max(problem.r) - min(problem.r), weight) or fmpq(1)
        if self.claim.method != "pg":
            return max(
                30 / weight if weight else 100 / reward_scale, 100 * self.time_unit * bool(self.claim.step)
            )
        width = max(max(column) - min(column) for column in zip(*problem.X)) or fmpq(1)
        return 10**7 / (reward_scale * width**2)

    def get_horizon(self, default_time: fmpq) -> fmpq:
        """Return the end of the run, in steps or time: `until` if given, and otherwise t = `default_time`."""
        horizon = fmpq((default_time / self.time_unit).ceil()) if self.claim.step else default_time
        return min(horizon, fmpq(MAX_TIME)) if self.until is None else self.until


def _split_values(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [entry.strip() for entry in value.split(",")]
    return list(value) if isinstance(value, Sequence) else [value]


def _select_default_methods(problem: Any, options: dict[str, Any]) -> str:
    """A tabular MDP as small as the second talk's gets the ten methods of that talk's figures."""
    if "sigma" in options:
        return "sigma"
    if problem.family != "tabular":
        return "pg,npg" if problem.family == "bandit" and "regularize" not in options else "pg,npg,kakade"
    uses_talk_methods = len(problem.pairs) <= 4 and not options.keys() & {"step", "regularize"}
    return "pg,kakade,sigma" if uses_talk_methods else "pg,kakade,morimura"


def parse_runs(problem: Any, options: dict[str, Any]) -> list[Run]:
    """Return a run for each method and each σ in `options`, which holds no None."""
    methods = _split_values(options.get("method", _select_default_methods(problem, options)))
    if "sigma" in options and "sigma" not in methods:
        raise InputError("sigma: only the method `sigma` takes it")
    updates = [
        {"method": "morimura"}
        if sigma == "1" and "sigma" not in options
        else {"method": method, "sigma": sigma}
        for method in methods
        for sigma in (_split_values(options.get("sigma", DEFAULT_SIGMAS)) if method == "sigma" else [None])
    ]
    if not 0 < len(updates) <= MAX_RUNS:
        raise InputError(f"method: a plot shows 1 to {MAX_RUNS} methods, got {len(updates)}")
    end = {name: options[name] for name in ("steps", "time") if name in options}
    shared = {name: value for name, value in options.items() if name not in ("method", "sigma", *end)}
    runs = []
    for update in updates:
        claim = parse_claim(problem, {"kind": "state" if end else "rate"} | update | shared | end)
        assert isinstance(claim, RunClaim)
        runs.append(
            Run(problem, update | shared, claim, claim.until if isinstance(claim, StateClaim) else None)
        )
    return runs


def run_with_shared_deadline[T](tasks: Sequence[T], process_task: Callable[[T], None]) -> None:
    """Give each of `tasks` a fraction of the remaining time, so that a slow one leaves time for the rest."""
    for index, task in enumerate(tasks):
        with limit_time(get_remaining_seconds() / (len(tasks) - index) ** 0.6):
            process_task(task)


class Point(NamedTuple):
    t: fmpq
    theta: list[arb]


def _generate_points(run: Run, until: fmpq, digits: int) -> Iterator[Point]:
    if run.problem.family != "tabular":  # `digits` applies to θ, and large features magnify its error.
        digits += max(abs(x) for row in run.problem.X for x in row).floor().bit_length() * 3 // 10
    integrator = Integrator(run.problem, run.claim, digits)
    yield Point(fmpq(0), [arb(x) for x in integrator.theta])
    for segment in integrator.generate_segments(until):
        shows_every_step = isinstance(segment, StepSegment) and segment.start_time < 500
        count = int(segment.length.p) if shows_every_step else POINTS_PER_SEGMENT
        times = (segment.start_time + segment.length * fmpq(k + 1, count) for k in range(count))
        for time in dict.fromkeys(fmpq(x.ceil()) if run.claim.step else x for x in times):
            yield Point(time * run.time_unit, [arb(x) for x in segment(time)])


def simulate_run[T](
    run: Run, until: fmpq, measure: Callable[[Point], T], is_final: Callable[[T], bool], digits: int = 8
) -> tuple[list[T], bool]:
    """Return measurements along the integrator's trajectory, and whether the trajectory was truncated.

    Unless `run.until` is set, it stops at the first measurement that `is_final`. A flow with σ < 1 stalls
    where it reaches the boundary, which is not a truncation.
    """
    samples: list[T] = []
    with use_precision(256):
        try:
            for point in _generate_points(run, until, digits):
                samples.append(measure(point))
                can_stop = run.until is None and len(samples) > 2
                if len(samples) >= MAX_POINTS or can_stop and is_final(samples[-1]):
                    break
        except DeadlineExceeded:
            return samples, True
        except IntegrationStalled:
            return samples, not run.can_reach_boundary or len(samples) < 2
    return samples, len(samples) >= MAX_POINTS
