"""The options that functions and commands share. Each is declared once, with its help text and default."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any, NamedTuple, TypedDict, get_args


class Option(NamedTuple):
    """The metadata of an option."""

    help: str
    default: Any = None
    metavar: str | None = None


Digits = Annotated[int, Option("Enclosures are at most 10^-digits wide.", 12)]


class ProblemOptions(TypedDict, total=False):
    """The arguments of `load`. Every command that takes a problem has them."""

    discount: Annotated[Any, Option("The discount of an MDP, if its file has none or to replace it.")]
    feature_columns: Annotated[Any, Option("The feature columns of a table, as x1,x2.", metavar="TITLES")]
    reward_column: Annotated[Any, Option("The reward column of a table.", metavar="TITLE")]


class TimeoutOptions(TypedDict, total=False):
    budget: Annotated[Any, Option("The time limit, after which the result is undecided.", metavar="SECONDS")]


class OptimumOptions(TimeoutOptions, total=False):
    regularize: Annotated[
        Any, Option("λ, the weight of the entropy, or of the KL divergence from `reference`.")
    ]
    digits: Digits


class RunOptions(TimeoutOptions, total=False):
    method: Annotated[
        str, Option("pg, npg or kakade with features; pg, kakade, morimura or sigma without.", "pg", "NAME")
    ]
    step: Annotated[Any, Option("The step size. Without it the run is the flow.")]
    start: Annotated[Any, Option("θ, as 6,-log(2) or 0; on a tabular MDP a policy, as '1/2,1/2;1/4,3/4'.")]
    sigma: Annotated[Any, Option("The exponent of the method sigma, as 3/2.")]
    regularize: Annotated[
        Any,
        Option("λ, the weight of the entropy or KL term; on a tabular MDP, of the method's own potential."),
    ]
    digits: Digits


class EstimatorOptions(TypedDict, total=False):
    baseline: Annotated[Any, Option("The constant that REINFORCE subtracts from each reward; by default 0.")]
    noise: Annotated[Any, Option("Sampled rewards lie within this distance of their means; by default 0.")]


class ConvergesOptions(RunOptions, EstimatorOptions, total=False):
    almost_all: Annotated[bool, Option("Ask about almost every start.", False)]
    sampled: Annotated[bool, Option("Ask about REINFORCE, which samples one action for each step.", False)]
    probability: Annotated[
        Any, Option("The least probability of convergence of a sampled run; by default 1.")
    ]


class MomentsOptions(TimeoutOptions, EstimatorOptions, total=False):
    start: Annotated[Any, Option("The θ at which the estimator is taken; by default 0.")]
    digits: Digits


class StateOptions(RunOptions, total=False):
    steps: Annotated[Any, Option("The number of updates, as 1e12.")]
    time: Annotated[Any, Option("The time of the flow.")]


EXCLUDED_FROM_SURVEY = ("sigma", "digits", "sampled", "baseline", "noise", "probability")
"""The ConvergesOptions that `survey` does not take."""


def list_options(options_type: type) -> dict[str, tuple[Any, Option]]:
    """Return the type and the metadata of each option of the TypedDict `options_type`, by name."""
    return {name: get_args(annotation) for name, annotation in options_type.__annotations__.items()}


def drop_default_options(options_type: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `options` whose values are neither None nor the defaults of `options_type`."""
    defaults = {name: option.default for name, (_, option) in list_options(options_type).items()}
    return {
        name: value
        for name, value in options.items()
        if value is not None and (type(value), str(value)) != (type(defaults[name]), str(defaults[name]))
    }


def replace_keywords[**P, R](function: Callable[P, R], parameters: list[inspect.Parameter]) -> Callable[P, R]:
    """Return `function` with `parameters` in place of its `**options`, in its signature and in calls."""
    signature = inspect.signature(function)
    declared = [entry for entry in signature.parameters.values() if entry.kind != entry.VAR_KEYWORD]
    signature = signature.replace(parameters=declared + parameters)

    @wraps(function)
    def call_with_known_keywords(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in keywords.keys() - signature.parameters.keys():
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}")
        return function(*arguments, **keywords)

    vars(call_with_known_keywords)["__signature__"] = signature
    return call_with_known_keywords


def expand_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """List the keys of `**options: Unpack[...]` in the signature, for `help` and for completion."""
    return select_options()(function)


def select_options[**P, R](
    excluded: tuple[str, ...] = (), **defaults: Any
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """As `expand_options`, without the options `excluded`, and with `defaults` in place of their own."""

    def decorate_function(function: Callable[P, R]) -> Callable[P, R]:
        (options_type,) = get_args(function.__annotations__["options"])
        parameters = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=defaults.get(name, option.default),
                annotation=hint,
            )
            for name, (hint, option) in list_options(options_type).items()
            if name not in excluded
        ]
        return replace_keywords(function, parameters)

    return decorate_function
