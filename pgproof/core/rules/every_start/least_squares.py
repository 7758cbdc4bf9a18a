"""For γ = 0, the fit r̂ alone decides the limit of least-squares NPG, for every start and step size (B4)."""

from flint import fmpq

from pgproof.core.conclusions.every_start import NpgConvergence, NpgNonConvergence
from pgproof.core.kernel.rule import define_rule
from pgproof.core.kernel.theorem import cite_lemmas
from pgproof.core.lemmas.feature_geometry import require_every_start
from pgproof.core.lemmas.fit import FitWitness, verify_fit
from pgproof.core.model.claims import ConvergesClaim
from pgproof.core.model.problem import Problem


@define_rule("npg", families={"bandit", "log-linear"}, methods={"npg"})
def check_npg(
    problem: Problem, claim: ConvergesClaim, witness: FitWitness
) -> NpgConvergence | NpgNonConvergence:
    """Each conclusion covers every start. On a problem other than a plain bandit, `claim` may name one."""
    cite_lemmas("B4")
    if problem.family == "bandit":
        require_every_start(claim)
    else:
        cite_lemmas("F10")
    fitted = verify_fit(problem, witness).projection
    maximizers: list[int] = []
    decay_rates: dict[int, fmpq] = {}
    for block in (block for block, mass in zip(problem.of_state, problem.mu, strict=True) if mass):
        max_fitted, best_reward = max(fitted[k] for k in block), max(problem.r[k] for k in block)
        maximizers += [k for k in block if fitted[k] == max_fitted]
        decay_rates |= {k: max_fitted - fitted[k] for k in block if problem.r[k] < best_reward}
    if suboptimal := [k for k in maximizers if k in decay_rates]:
        return NpgNonConvergence(tuple(maximizers), suboptimal[0])
    return NpgConvergence(tuple(maximizers), min(decay_rates.values(), default=None))
