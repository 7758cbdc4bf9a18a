"""Every rule, by name. The imports are lazy, so checking a certificate loads only the rule that it names."""

from collections.abc import Callable
from typing import Any

from pgproof.core.kernel.rule import Rule
lazy from pgproof.core.rules.asymptotics import (
    bad_start,
    capture,
    cone,
    drift,
    equal_rewards,
    monotone_ascent,
    npg,
    npg_crossing,
    policy_cone,
    ratios,
    start_out_of_reach,
    stationary_point,
    zero_gradient,
)
lazy from pgproof.core.rules.every_start import (
    elimination,
    escape,
    fisher_escape,
    least_squares,
    natural_traps,
    orthogonal_features,
    traps,
    unattainable_optimum,
)
lazy from pgproof.core.rules.flows import boundary as flow_boundary
lazy from pgproof.core.rules.flows import convergence as flow_convergence
lazy from pgproof.core.rules.flows import rates as flow_rates
lazy from pgproof.core.rules.flows import states as flow_states
lazy from pgproof.core.rules.identities import catalog, equality
lazy from pgproof.core.rules.iterations import (
    ascent,
    contraction,
    entropic,
    kakade,
    overshoot,
    vanilla,
    vanilla_eventual,
)
lazy from pgproof.core.rules.iterations import errata as newton_errata
lazy from pgproof.core.rules.iterations import run as mdp_run
lazy from pgproof.core.rules.iterations import stationary_start as mdp_stationary_start
lazy from pgproof.core.rules.iterations import tail as mdp_tail
lazy from pgproof.core.rules.one_dimension import signs
lazy from pgproof.core.rules.optimum import bellman
lazy from pgproof.core.rules.optimum import geometry as polytope_geometry
lazy from pgproof.core.rules.plateaus import escape as ray_escape
lazy from pgproof.core.rules.plateaus import trap as ray_trap
lazy from pgproof.core.rules.regularized import convergence as regularized_convergence
lazy from pgproof.core.rules.regularized import finite_limit as regularized_finite_limit
lazy from pgproof.core.rules.regularized import fixed_points as regularized_fixed_points
lazy from pgproof.core.rules.regularized import optimum as regularized_optimum
lazy from pgproof.core.rules.regularized import run as regularized_run
lazy from pgproof.core.rules.representation import conditions, projection
lazy from pgproof.core.rules.runs import run
lazy from pgproof.core.rules.sampling import capture as sampled_capture
lazy from pgproof.core.rules.sampling import moments
lazy from pgproof.core.rules.sampling import trap as sampled_trap

RULES: dict[str, Callable[[], Rule[Any]]] = {
    # sampling
    "gradient-moments": lambda: moments.check_moments,
    "sampled-capture": lambda: sampled_capture.check_capture,
    "sampled-constant": lambda: sampled_capture.check_constant_reward,
    "sampled-trap": lambda: sampled_trap.check_sampled_trap,
    # every_start
    "escape": lambda: escape.check_escape,
    "out-of-reach": lambda: traps.check_out_of_reach,
    "margin-trap": lambda: traps.check_margin_trap,
    "npg": lambda: least_squares.check_npg,
    "unattainable-optimum": lambda: unattainable_optimum.check_unattainable_optimum,
    "orthogonal-features": lambda: orthogonal_features.check_orthogonal_features,
    "exact-fit": lambda: elimination.check_exact_fit,
    "elimination": lambda: elimination.check_elimination,
    "repelling-optimum": lambda: elimination.check_repelling_optimum,
    "greedy-trap": lambda: natural_traps.check_greedy_trap,
    "basis-trap": lambda: natural_traps.check_basis_trap,
    "fisher-escape": lambda: fisher_escape.check_fisher_escape,
    # one_dimension
    "one-dimension": lambda: signs.check_signs,
    # plateaus
    "ray-escape": lambda: ray_escape.check_ray_escape,
    "ray-trap": lambda: ray_trap.check_ray_trap,
    # representation
    "projection": lambda: projection.check_projection,
    "order": lambda: conditions.check_order,
    "order-conflict": lambda: conditions.check_order_conflict,
    "feature": lambda: conditions.check_feature,
    "feature-conflict": lambda: conditions.check_feature_conflict,
    "speculated": lambda: conditions.check_speculated,
    "speculated-conflict": lambda: conditions.check_speculated_conflict,
    # runs
    "run": lambda: run.check_run,
    # asymptotics
    "capture": lambda: capture.check_capture,
    "deep-capture": lambda: capture.check_deep_capture,
    "climb": lambda: monotone_ascent.check_monotone_ascent,
    "cone": lambda: cone.check_cone,
    "policy-cone": lambda: policy_cone.check_policy_cone,
    "drift": lambda: drift.check_drift,
    "ratios": lambda: ratios.check_ratios,
    "at-rest": lambda: zero_gradient.check_stationary_start,
    "start-out-of-reach": lambda: start_out_of_reach.check_start_out_of_reach,
    "bad-start": lambda: bad_start.check_bad_start,
    "stationary-point": lambda: stationary_point.check_stationary_point,
    "flat": lambda: equal_rewards.check_equal_rewards,
    "npg-state": lambda: npg.check_npg_state,
    "npg-reaches": lambda: npg_crossing.check_npg_crossing,
    "npg-limit": lambda: npg.check_npg_limit,
    # optimum
    "bellman": lambda: bellman.check_optimum,
    "vertices": lambda: polytope_geometry.check_vertices,
    "unavoidable": lambda: polytope_geometry.check_unavoidable,
    "avoided": lambda: polytope_geometry.check_avoided,
    # regularized
    "regularized-optimum": lambda: regularized_optimum.check_regularized_optimum,
    "soft-bellman": lambda: regularized_optimum.check_soft_bellman,
    "regularized-convergence": lambda: regularized_convergence.check_regularized_convergence,
    "unstable-step": lambda: regularized_convergence.check_unstable_step,
    "suboptimal-point": lambda: regularized_fixed_points.check_suboptimal_point,
    "suboptimal-limit": lambda: regularized_fixed_points.check_suboptimal_limit,
    "stationary-origin": lambda: regularized_fixed_points.check_stationary_origin,
    "finite-limit": lambda: regularized_finite_limit.check_finite_limit,
    "regularized-run": lambda: regularized_run.check_regularized_run,
    # flows
    "flow-state": lambda: flow_states.check_flow_state,
    "flow-reaches": lambda: flow_states.check_flow_crossing,
    "flow-converges": lambda: flow_convergence.check_legendre_convergence,
    "flow-inside": lambda: flow_convergence.check_interior_convergence,
    "flow-rest": lambda: flow_convergence.check_stationary_flow,
    "flow-rate": lambda: flow_rates.check_unregularized_rate,
    "flow-regularised-rate": lambda: flow_rates.check_regularized_rate,
    "flow-boundary": lambda: flow_boundary.check_boundary_hit,
    # iterations
    "mdp-run": lambda: mdp_run.check_mdp_run,
    "mdp-tail": lambda: mdp_tail.check_mdp_tail,
    "mdp-rest": lambda: mdp_stationary_start.check_stationary_start,
    "ascent": lambda: ascent.check_ascent,
    "overshoot": lambda: overshoot.check_overshoot,
    "kakade-steps": lambda: kakade.check_kakade_rate,
    "vanilla": lambda: vanilla.check_vanilla_rate,
    "vanilla-eventual": lambda: vanilla_eventual.check_eventual_vanilla_rate,
    "vanilla-entropic": lambda: entropic.check_entropic,
    "contraction": lambda: contraction.check_contraction,
    "newton-erratum": lambda: newton_errata.check_newton_erratum,
    # identities
    "identity": lambda: catalog.check_identity,
    "point": lambda: catalog.check_point,
    "equality": lambda: equality.check_equality,
    "equality-counterexample": lambda: equality.check_counterexample,
}
