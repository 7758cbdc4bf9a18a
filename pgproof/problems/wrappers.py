"""The transition table, initial distribution and time limit of a wrapped Gymnasium environment."""

from collections.abc import Mapping
from inspect import getattr_static
from typing import Any

from pgproof.core.errors import InputError, format_value

_TRANSPARENT_WRAPPERS = {
    "Wrapper",
    "ObservationWrapper",
    "TimeLimit",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "HumanRendering",
}
"""Gymnasium classes whose `step` and `reset` preserve the rewards and the dynamics."""


def _is_transparent(wrapper: Any) -> bool:
    return all(
        getattr(method, "__module__", "").partition(".")[0] in ("gym", "gymnasium")
        and getattr(method, "__qualname__", "").partition(".")[0] in _TRANSPARENT_WRAPPERS
        for method in (getattr(wrapper, name, None) for name in ("step", "reset"))
    )


def read_environment(env: Any) -> tuple[Any, Any, tuple[str, ...]]:
    """The outermost table `P`, the outermost initial distribution or None, and notes on time limits."""
    if isinstance(env, Mapping | list):
        return env, None, ()
    layers = [env]
    while getattr(layers[-1], "unwrapped", layers[-1]) is not layers[-1] and hasattr(layers[-1], "env"):
        layers.append(layers[-1].env)
    table_layer = next(
        (layer for layer in layers if getattr_static(layer, "P", None) is not None), layers[-1]
    )
    table = getattr(table_layer, "P", None)
    if not isinstance(table, Mapping | list) or getattr(table_layer, "fickle_passenger", False):
        raise InputError(f"env: {format_value(table_layer)} has no table P that lists all its transitions")
    for wrapper in layers[: layers.index(table_layer)]:
        if not _is_transparent(wrapper):
            raise InputError(
                f"env: the wrapper {type(wrapper).__name__} may change the rewards or dynamics in P; "
                "pass env.unwrapped to ignore it, or give the wrapper its own table P"
            )
    distributions = (
        getattr(layer, name)
        for layer in layers
        for name in ("initial_state_distrib", "isd")
        if getattr_static(layer, name, None) is not None
    )
    notes = tuple(
        f"The time limit of {step_limit} steps is ignored: the horizon is infinite."
        for layer in layers
        if (step_limit := getattr_static(layer, "_max_episode_steps", None))
    )
    return table, next(distributions, None), notes
