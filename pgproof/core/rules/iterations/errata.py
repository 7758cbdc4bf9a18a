"""L27: three ways in which the talk's theorem on quadratic convergence fails at every step size."""

from pgproof.core.conclusions.iterations import NEWTON_ERRATA, NewtonErratum
from pgproof.core.kernel.conditions import require
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.kernel.witness import Witness, decode_choice
from pgproof.core.model.claims import StatementClaim
from pgproof.core.model.mdp import MDPData
from pgproof.core.rules.iterations.ascent import count_max_actions


class ErratumWitness(Witness):
    """The rule needs no data."""


@define_rule("newton-erratum", families={"tabular"})
def check_newton_erratum(mdp: MDPData, claim: StatementClaim, witness: ErratumWitness) -> NewtonErratum:
    name = decode_choice(claim.name, "claim.name", list(NEWTON_ERRATA))
    require("erratum.options", len(claim.options), "==", 0, "the statement has no options")
    if name == "newton-plus-sign":
        require("erratum.choice", count_max_actions(mdp), ">", 1, "the polytope is more than a point")
    else:
        shape = (mdp.S, len(mdp.r), len(set(mdp.r)))
        require("erratum.coin", shape, "==", (1, 2, 1), "one state has two actions with the same reward")
    cite_lemmas("L27")
    return NewtonErratum()
