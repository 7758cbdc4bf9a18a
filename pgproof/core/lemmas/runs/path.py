"""The witness of a path: segments that carry an enclosure of θ from the start to a later step or time."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from flint import fmpq, fmpz

from pgproof.core.errors import InputError
from pgproof.core.kernel.witness import MAX_BITS, Bits, Witness, expect_integer, expect_vector
from pgproof.core.model.documents import decode_list

MAX_COEFFICIENTS = 400
MAX_STEPS = 100_000
"""The largest count in one segment of single or repeated steps."""

_INTEGER_TEXT = re.compile("-?[0-9]{1,1000}")


def _decode_integers(data: Any, field_path: str, problem: Any) -> list[fmpz]:
    """A path can hold a million integers, so those in plain notation bypass the general parser."""
    if all(type(x) is str and _INTEGER_TEXT.fullmatch(x) for x in decode_list(data, field_path)):
        return list(map(fmpz, data))
    numbers = expect_vector()(data, field_path, problem)
    if any(x.q != 1 for x in numbers):
        raise InputError(f"{field_path}: expected only integers")
    return [x.p for x in numbers]


type Integers = Annotated[Sequence[fmpz], _decode_integers]
type StepCount = Annotated[int, expect_integer(1, MAX_STEPS)]


class SingleSteps(Witness):
    """Steps of the center, with the radius multiplied by a bound on the Jacobian at each."""

    steps: StepCount


class RepeatedSteps(Witness):
    """Steps in ball arithmetic, which needs no Jacobian but loses some bits at each."""

    repeat: StepCount


class CurveSegment(Witness):
    """A polynomial for `length` steps or units of time. Row i of `curve` is 2^−scale Σ_k n_ik T_k(s)."""

    length: fmpq
    bits: Bits
    order: Annotated[int, expect_integer(2, MAX_COEFFICIENTS)]
    """The order of the Taylor models that bound the Jacobian."""
    scale: Annotated[int, expect_integer(0, MAX_BITS)]
    curve: Sequence[Integers]
    evaluation: Sequence[Integers] | None = None
    """For PG on an MDP: approximations of V, d and, with features, ∇V, in the form of `curve`."""
    basis: Sequence[Integers] | None = None
    """The rows of an invertible matrix B. The growth of the error v is bounded in the norm ‖B⁻¹v‖."""
    warp: fmpq | None = None
    """For PG at discount 0: time passes at a rate proportional to exp(warp·s). The next two keys need it."""
    cutoff: Annotated[int, expect_integer(1, MAX_BITS)] | None = None
    """On a bandit: actions that move θ by about 2^−cutoff or less are bounded, not evaluated."""
    gain: Annotated[int, expect_integer(1, 1000)] | None = None
    """The segment is retimed, and errors along the curve decay at this rate in s."""


type PathSegment = SingleSteps | RepeatedSteps | CurveSegment
type Path = Sequence[PathSegment]


class PathWitness(Witness):
    path: Path


class CrossingWitness(PathWitness):
    crossing: Path | None = None
    """For `reaches` on a flow: the continuation of `path` over which the gap falls below the threshold."""
