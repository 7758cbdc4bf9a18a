"""F47: an upper bound on the objective over a box, which stays sharp where the policy varies much."""

from math import exp, log

from flint import arb, arb_mat

from pgproof.core.lemmas.stationary.box_enclosure import BoxEnclosure
from pgproof.core.numerics.balls import Balls, build_column, build_identity, enclose_max

BISECTION_COUNT = 14


def _choose_multiplier(scores: Balls, lower: Balls, upper: Balls) -> arb:
    """Return a ν at which the numbers exp(score − ν), clamped to their bounds, sum to about 1."""
    shift = enclose_max(scores).mid()
    terms = [(float(x - shift), float(p), float(q)) for x, p, q in zip(scores, lower, upper, strict=True)]
    left, right = min(x for x, _, _ in terms), float(len(terms))
    for _ in range(BISECTION_COUNT):
        middle = (left + right) / 2
        total = sum([min(max(exp(min(x - middle, 0)), p), q) for x, p, q in terms])
        left, right = (middle, right) if total > 1 else (left, middle)
    # The equation is linear in exp(−ν) as long as the same numbers are clamped.
    masses = [(min(max(y := exp(min(x - right, 0)), p), q), y) for x, p, q in terms]
    free_mass = sum([mass for mass, y in masses if mass == y])
    missing_mass = 1 - sum([mass for mass, _ in masses])
    if free_mass > 0 and missing_mass > 0 and (root := right - log(1 + missing_mass / free_mass)) >= left:
        return shift + root
    return shift + right


def bound_soft_mean(scores: Balls, lower: Balls, upper: Balls) -> arb:
    """Bound Σ p·(score − log p) over the distributions p between `lower` and `upper`, by duality."""
    multiplier = _choose_multiplier(scores, lower, upper)
    bound = multiplier - 1
    for score, smallest, largest in zip(scores, lower, upper, strict=True):
        p = (score - multiplier).exp().max(smallest).min(largest)
        bound += p * (score - multiplier + 1 - p.log())
    return bound.upper()


def bound_objective(enclosure: BoxEnclosure) -> arb:
    """Return a number that is at least the objective at every point of the box of `enclosure`."""
    form, (lower, upper) = enclosure.form, enclosure.policy_bounds
    values, weight = [arb(0)] * len(form.states), arb(form.regularize)
    if form.problem.gamma:
        rewards, transitions = enclosure.mean_outcomes
        matrix = build_identity(len(values)) - arb_mat(transitions)
        values = matrix.solve(rewards, nonstop=True, algorithm="approx").mid().entries()
    column, advantages = build_column([arb(1), *(values if form.problem.gamma else ())]), []
    for block, outcomes, value in zip(form.blocks, form.state_outcomes, values, strict=True):
        scores, pair_slice = (outcomes * column / weight).entries(), slice(block.start, block.stop)
        advantages.append(weight * bound_soft_mean(scores, lower[pair_slice], upper[pair_slice]) - value)
    largest = enclose_max(advantages)
    terms = zip(enclosure.frequency_bounds.lower, advantages, strict=True)
    initial_value = (form.initial.transpose() * build_column(values))[0, 0] * (1 - form.problem.gamma)
    return initial_value + largest + sum((d * (advantage - largest) for d, advantage in terms), arb(0))
