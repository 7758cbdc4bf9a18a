"""L16 and L28: at a maximiser every method's velocity is 0, so the run is constant at any step size."""

from pgproof.core.conclusions.stationary_start import StationaryStart
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import Witness
from pgproof.core.lemmas.flows.stationary_start import verify_stationary_start
from pgproof.core.lemmas.iterations.steps import TABULAR_METHODS
from pgproof.core.model.claims import ConvergesClaim, RateClaim, ReachesClaim, StateClaim
from pgproof.core.model.mdp import MDPData


class StationaryStartWitness(Witness):
    """The rule needs no data."""


@define_rule("mdp-rest", families={"tabular"}, methods=TABULAR_METHODS, modifiers={"regularize"})
def check_stationary_start(
    mdp: MDPData,
    claim: StateClaim | ReachesClaim | ConvergesClaim | RateClaim,
    witness: StationaryStartWitness,
) -> StationaryStart:
    conclusion = verify_stationary_start(mdp, claim)
    cite_lemmas("L28")
    return conclusion
