"""The conclusion that a run on a tabular MDP starts at a maximiser."""

from dataclasses import dataclass
from typing import Any

from flint import fmpq, fmpz

from pgproof.core.conclusions.convergence import Convergence
from pgproof.core.conclusions.phrases import format_run
from pgproof.core.kernel.enclosures import Interval
from pgproof.core.model.claims import RateClaim, ReachesClaim, RunClaim, StateClaim
from pgproof.core.model.mdp import MDPData


@dataclass(frozen=True)
class StationaryStart(Convergence):
    """The gap is 0 at all times. `policy` runs over pairs, and is empty unless the claim is `state`."""

    policy: tuple[Interval, ...]

    def format_statement(self, problem: MDPData, claim: RunClaim) -> str:
        return (
            f"{format_run(problem, claim)} has gap 0 at all times: it starts at a maximiser and never moves."
        )

    def get_values(self, problem: MDPData, claim: RunClaim) -> dict[str, Any]:
        zero = Interval(fmpq(0), fmpq(0))
        match claim:
            case StateClaim():
                return {"policy": problem.build_table(self.policy, zero), "gap": zero}
            case ReachesClaim():
                return {"time": zero} if claim.step is None else {"steps": fmpz(0)}
            case RateClaim():
                return {"kind": "zero", "from_time": fmpq(0)}
        return {}
