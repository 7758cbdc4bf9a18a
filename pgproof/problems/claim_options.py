"""A claim from options as users type them. They are normalised to the certificate format, then decoded."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flint import fmpq

from pgproof.core.errors import InputError
from pgproof.core.model.claim_format import decode_claim
from pgproof.core.model.claims import MAX_PRECISION_DIGITS, MAX_TIME, Claim
from pgproof.core.model.mdp import MDPData
from pgproof.core.numerics.rationals import parse_integer
from pgproof.problems.coercion import coerce_list, convert_scalar
from pgproof.problems.decoder import InputDecoder
from pgproof.problems.policies import parse_policy


def parse_claim(problem: Any, options: Mapping[str, Any]) -> Claim:
    """Return the claim of the kind `options["kind"]` about `problem`. An option that is None is absent."""
    given = {key: convert_scalar(value, key) for key, value in options.items() if value is not None}
    _validate_family(problem, given)
    decoder = InputDecoder()
    if "digits" in given:
        given["digits"] = parse_integer(given["digits"], "digits", 1, MAX_PRECISION_DIGITS)
    if "steps" in given:
        given["steps"] = parse_integer(given["steps"], "steps", 0, MAX_TIME)
    if "start" in given and problem is not None:
        given["start"] = _normalize_start(problem, given["start"], decoder)
    return replace(decode_claim(problem, given), notes=decoder.notes)


def _validate_family(problem: Any, given: Mapping[str, Any]) -> None:
    """Raise InputError if the kind of claim has no meaning for the family of `problem`."""
    kind, has_states = given.get("kind"), isinstance(problem, MDPData)
    if (kind, given.get("name")) == ("condition", "positivity"):
        if not has_states:
            raise InputError(f"{kind}: the problem must be an MDP")
    elif kind == "gradient-moments" and (problem.family == "tabular" or problem.gamma):
        raise InputError("compute-gradient-moments: the problem must be a bandit or a contextual bandit")
    elif kind in ("projection", "condition") and (
        problem is None or problem.family == "tabular" or problem.gamma
    ):
        hint = "; an MDP's one condition is positivity" if kind == "condition" else ""
        raise InputError(f"{kind}: the problem must be a bandit or a contextual bandit{hint}")
    elif kind == "condition" and has_states and given.get("name") in ("feature", "speculated"):
        raise InputError(
            f"condition: {given['name']} is defined only for a bandit; a contextual bandit has order"
        )


def _split_vector(text: str) -> list[str]:
    """Split a vector typed as `6,8`, or as a result prints it: `(6, 8)` or `["6", "8"]`."""
    unquoted = text.replace('"', "").strip()
    return (unquoted[1:-1] if unquoted[:1] + unquoted[-1:] in ("()", "[]") else unquoted).split(",")


def _split_table(text: str) -> list[list[str]]:
    """Split a table with a semicolon between its rows, or with brackets around them."""
    return [_split_vector(row.strip(" \n()[]")) for row in re.split(r";|(?<=[)\]]) *,", text)]


def _is_scalar_zero(start: Any) -> bool:
    return isinstance(start, str | int | float | fmpq) and str(start).strip() in ("0", "0.0")


def _normalize_theta(start: Any, dimension: int) -> list[Any]:
    """Return θ as a list of JSON numbers and texts. The scalar 0 is the zero vector."""
    if _is_scalar_zero(start):
        return [0] * dimension
    entries = coerce_list(_split_vector(start) if isinstance(start, str) else start, "start", dimension)
    converted = [convert_scalar(entry, f"start[{k}]") for k, entry in enumerate(entries)]
    # SymPy prints a sum of logarithms in the grammar of LogSum.
    return [str(entry) if hasattr(entry, "free_symbols") else entry for entry in converted]


def _normalize_start(problem: Any, start: Any, decoder: InputDecoder) -> list[Any]:
    """Return θ as a list or, on a tabular MDP, a policy as an S × A table whose rows sum to 1 exactly."""
    if problem.family != "tabular":
        return _normalize_theta(start, problem.d)
    if _is_scalar_zero(start):
        start = None
    elif isinstance(start, str):
        start = None if start == "uniform" else _split_table(start)
    return list(problem.build_table(parse_policy(problem, start, "start", decoder), 0))
