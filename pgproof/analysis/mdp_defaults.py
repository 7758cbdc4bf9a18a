"""Step sizes and a λ on the scale of an MDP, so that its runs soon reach their asymptotic regime."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from flint import fmpq

from pgproof.core.kernel.enclosures import Interval
from pgproof.core.lemmas.bellman import Optimum
from pgproof.core.model.mdp import MDPData
from pgproof.core.model.reachability import restrict_to_reachable


class ProblemScales(NamedTuple):
    """The range of the positive V* − Q* on reachable pairs."""

    min_slack: fmpq = fmpq(1)
    max_slack: fmpq = fmpq(1)


def compute_scales(mdp: MDPData, optimum_values: Mapping[str, Any]) -> ProblemScales:
    """`optimum_values` are those of the claim `optimum`, exact or enclosed."""
    reachable, values = restrict_to_reachable(mdp), optimum_values["values"]
    if isinstance(gap := optimum_values["advantage_gap"], Interval):
        approximation = Optimum(reachable.mdp, tuple(values[s].lower for s in reachable.states))
        return ProblemScales(gap.lower, max(approximation.max_delta, gap.lower))
    if gap is None:
        return ProblemScales()
    optimum = Optimum(reachable.mdp, tuple(values[s] for s in reachable.states))
    if optimum.advantage_gap is None:
        return ProblemScales()
    return ProblemScales(optimum.advantage_gap, optimum.max_delta)
