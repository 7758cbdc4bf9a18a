"""A claim as a certificate stores it. The decoder accepts the specified format and nothing else."""

from collections.abc import Mapping
from typing import Any

from flint import fmpq

from pgproof.core.errors import InputError, Rejected, format_value
from pgproof.core.model import claims
from pgproof.core.model.claims import DEFAULT_DIGITS, MAX_PRECISION_DIGITS, MAX_TIME, Claim
from pgproof.core.model.documents import decode_integer, decode_list, validate_keys
from pgproof.core.model.problem import Problem
from pgproof.core.model.updates import METHODS
from pgproof.core.numerics.logarithms import LogSum
from pgproof.core.numerics.rationals import Vector, parse_integer, parse_positive, parse_rational
lazy from pgproof.core.model.expressions import decode_equation

_RUN_KEYS = ("method", "step", "start", "sigma", "regularize", "digits")
_KEYS: dict[type[Claim], tuple[str, ...]] = {
    claims.ProjectionClaim: (),
    claims.OptimumClaim: ("regularize", "digits"),
    claims.ConditionClaim: ("name",),
    claims.DeriveClaim: ("name", "options"),
    claims.StatementClaim: ("name", "options"),
    claims.IdentityClaim: ("nodes", "left", "right"),
    claims.GradientMomentsClaim: ("start", "digits", "baseline", "noise"),
    claims.ConvergesClaim: (*_RUN_KEYS, "almost_all", "sampled", "baseline", "noise", "probability"),
    claims.LimitClaim: _RUN_KEYS,
    claims.RateClaim: _RUN_KEYS,
    claims.StateClaim: (*_RUN_KEYS, "steps", "time"),
    claims.ReachesClaim: (*_RUN_KEYS, "gap"),
}
_CLAIM_TYPES = {claim_type.kind: claim_type for claim_type in _KEYS}


def decode_claim(problem: Problem | None, data: Any) -> Claim:
    """Return the claim that the JSON object `data` states. A key whose value is null is absent."""
    kind = data.get("kind") if isinstance(data, Mapping) else None
    if not isinstance(kind, str) or kind not in _CLAIM_TYPES:
        raise InputError(
            f"claim: the kind must be one of {', '.join(_CLAIM_TYPES)}, got {format_value(kind)}"
        )
    claim_type = _CLAIM_TYPES[kind]
    given = {key: value for key, value in data.items() if value is not None and key != "kind"}
    validate_keys(given, kind, (), _KEYS[claim_type])
    if not isinstance(given.get("name", ""), str) or not isinstance(given.get("options", {}), Mapping):
        raise InputError(f"{kind}: the name must be text and the options an object")
    if "name" in _KEYS[claim_type]:
        return claim_type(**dict[str, Any](name="") | given)
    if claim_type is claims.IdentityClaim:
        return claim_type(**decode_equation(*map(given.get, _KEYS[claim_type])))
    if problem is None:
        raise InputError(f"{kind}: the problem is missing")
    if "start" in _KEYS[claim_type]:
        return claim_type(**_decode_run(problem, kind, given))
    return claim_type(**_decode_objective(given) if "regularize" in _KEYS[claim_type] else {})


def _decode_objective(given: dict[str, Any]) -> dict[str, Any]:
    regularize = parse_rational(given.get("regularize", 0), "regularize")
    if regularize < 0:
        raise InputError(f"regularize: cannot be negative, got {format_value(regularize)}")
    digits = decode_integer(given.get("digits", DEFAULT_DIGITS), "digits", 1, MAX_PRECISION_DIGITS)
    return {"regularize": regularize, "digits": digits}


def _decode_run(problem: Problem, kind: str, given: dict[str, Any]) -> dict[str, Any]:
    run = _decode_objective(given) | _decode_update(problem, kind, given)
    if "start" in given or kind != "converges":
        run |= _decode_start(problem, given.get("start"))
    if kind == "state":
        run["until"] = _decode_until(given)
    if kind == "reaches":
        run["gap"] = parse_positive(given.get("gap"), "gap")
    return run | _decode_modifiers(kind, given)


def _decode_modifiers(kind: str, given: dict[str, Any]) -> dict[str, Any]:
    flags: dict[str, Any] = {key: given[key] for key in ("almost_all", "sampled") if key in given}
    numbers: dict[str, Any] = {
        key: parse_rational(given[key], key) for key in ("baseline", "noise", "probability") if key in given
    }
    for key, flag in flags.items():
        if type(flag) is not bool:
            raise InputError(f"{key}: expected true or false, got {format_value(flag)}")
    if flags.get("almost_all") and "start" in given:
        raise InputError("almost_all: it asks about almost every start, so it takes no `start`")
    if numbers and kind == "converges" and not flags.get("sampled"):
        raise InputError(f"{next(iter(numbers))}: it applies only with `sampled`")
    if numbers.get("noise", 0) < 0:
        raise InputError(f"noise: cannot be negative, got {format_value(numbers['noise'])}")
    if not 0 < numbers.get("probability", 1) <= 1:
        raise InputError(
            f"probability: must be above 0 and at most 1, got {format_value(numbers['probability'])}"
        )
    return flags | numbers


def _decode_update(problem: Problem, kind: str, given: dict[str, Any]) -> dict[str, Any]:
    methods = [name for name, method in METHODS.items() if problem.family in method.families]
    method = given.get("method", "pg")
    if method not in methods:
        expected = f"for {problem.family_title} it is one of {', '.join(methods)}"
        raise InputError(f"method: {expected}, got {format_value(method)}")
    if ("sigma" in given) != (method == "sigma"):
        raise InputError("sigma: the method `sigma` needs it, and no other method takes it")
    sigma = parse_rational(given.get("sigma", 1), "sigma") if method in ("sigma", "morimura") else None
    if sigma is not None and (abs(sigma) > 100 or sigma.q > 10**20):
        raise InputError(
            f"sigma: must lie within ±100 and have at most 20 decimals, got {format_value(sigma)}"
        )
    any_step = isinstance(given.get("step"), str) and given["step"] == "any"
    if any_step and kind != "converges":
        raise InputError(f"step: `any` applies to `converges`; `{kind}` needs one step size")
    step = parse_positive(given["step"], "step") if "step" in given and not any_step else None
    return {"method": method, "sigma": sigma, "step": step, "any_step": any_step}


def _decode_until(given: dict[str, Any]) -> fmpq:
    if ("steps" in given) == ("time" in given) or ("steps" in given) != ("step" in given):
        raise InputError("state: give `steps` with a `step` size, or else `time` alone for the flow")
    if "steps" in given:
        if not str(given["steps"]).isdigit():
            raise InputError(
                f"steps: expected an integer in decimal digits, got {format_value(given['steps'])}"
            )
        return fmpq(parse_integer(given["steps"], "steps", 0, MAX_TIME))
    time = parse_rational(given["time"], "time")
    if not 0 <= time <= MAX_TIME:
        raise InputError(f"time: must be from 0 to {MAX_TIME:.0e}, got {format_value(time)}")
    return time


def _decode_start(problem: Any, start: Any) -> dict[str, Any]:
    """Decode θ or, on a tabular MDP, a policy. None is θ = 0 or the uniform policy."""
    if problem.family == "tabular":
        return {"policy": decode_interior_policy(problem, start, "start")}
    entries = decode_list([0] * problem.d if start is None else start, "start", problem.d)
    return {"theta": tuple(LogSum.parse(entry, f"start[{k}]") for k, entry in enumerate(entries))}


def decode_interior_policy(mdp: Any, rows: Any, field_path: str) -> Vector:
    """Return an S × A table of probabilities, positive just on the available actions, as a vector over pairs.

    None is the uniform policy.
    """
    if rows is None:
        return tuple(fmpq(1, len(block)) for block in mdp.of_state for _ in block)
    policy: list[fmpq] = []
    for s, row in enumerate(decode_list(rows, field_path, mdp.S)):
        available = {mdp.pairs[k][1] for k in mdp.of_state[s]}
        for a, entry in enumerate(decode_list(row, f"{field_path}[{s}]", mdp.A)):
            entry_path = f"{field_path}[{s}][{a}]"
            probability = parse_rational(0 if entry is None else entry, entry_path)
            if a in available and probability > 0:
                policy.append(probability)
            elif a in available:
                raise InputError(f"{entry_path}: a softmax policy gives every available action more than 0")
            elif probability:
                raise InputError(f"{entry_path}: the action is unavailable, so it must have 0")
        if sum(policy[-len(available) :]) != 1:
            raise Rejected(f"{field_path}[{s}]: the probabilities do not sum to 1 exactly", "problem.exact")
    return tuple(policy)


def encode_claim(problem: Any, claim: Claim) -> dict[str, Any]:
    """Return the JSON object from which `decode_claim` gives `claim`."""
    defaults = vars(claims.ConvergesClaim())
    data = {key: x for key, x in vars(claim).items() if key in _RUN_KEYS or x != defaults.get(key)}
    if isinstance(claim, claims.RunClaim):
        start = problem.build_table(map(str, claim.policy), "0") if claim.policy else claim.theta
        data = data | {
            "step": "any" if claim.any_step else claim.step,
            "start": list(map(str, claim.theta)) if claim.theta else start,
            "sigma": claim.sigma if claim.method == "sigma" else None,
            "regularize": claim.regularize or None,
            "digits": None if (claim.kind, claim.digits) == ("converges", DEFAULT_DIGITS) else claim.digits,
            "time" if claim.step is None else "steps": data.get("until"),
        }
    elif isinstance(claim, claims.OptimumClaim) and not claim.regularize:
        data = {}
    elif isinstance(claim, claims.NamedClaim):
        data = data | {"options": dict(claim.options)}
    present = {key: data[key] for key in _KEYS[type(claim)] if data.get(key) is not None}
    return {"kind": claim.kind} | {key: str(x) if isinstance(x, fmpq) else x for key, x in present.items()}
