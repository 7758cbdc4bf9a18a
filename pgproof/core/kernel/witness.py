"""Typed witnesses, with the one decoder from untrusted JSON and the one encoder to it.

The field names of a witness class are its JSON keys, and each annotation selects a decoder:

    fmpq, str, Literal[...]      an exact number; any text; one of the listed strings
    Sequence[T], tuple[T, U]     a list of any length; a list with one entry for each type
    a Witness class              an object
    T | None                     T, or null
    A | B, of Witness classes    the first class whose first key is present, or else the last
    Annotated[T, decoder]        decoder(data, field_path, problem)
    Any                          JSON data, which the rule validates
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, fields
from types import NoneType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    TypeAliasType,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

from flint import fmpq, fmpz

from pgproof.core.errors import InputError, format_value
from pgproof.core.model.documents import decode_integer, decode_list
from pgproof.core.numerics.rationals import Vector, parse_rational

MAX_WITNESS_DIGITS = 1_000_000
MAX_BITS = 100_000

type Decoder = Callable[[Any, str, Any], Any]
type Size = Callable[[Any], int]
"""A size that the claim's problem determines."""


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class Witness:
    """The base class of witnesses. A subclass is a frozen dataclass with keyword-only fields.

    A decoded witness decodes each field on first access, since the format ignores keys that are not read.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False)(cls)
        for name in vars(cls).keys() & cls.__dataclass_fields__.keys():
            delattr(cls, name)  # A default left on the class would bypass __getattr__.

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in self.__dataclass_fields__ or "_source" not in vars(self):
                raise AttributeError(name)
            field, (data, field_path, problem) = self.__dataclass_fields__[name], self._source
            if name in data:
                value = decode_value(field.type, data[name], f"{field_path}.{name}", problem)
            elif (value := field.default) is MISSING:
                raise InputError(f"{field_path}: expected an object with the key {name!r}")
            vars(self)[name] = value
            return value


def decode_value(annotation: Any, data: Any, field_path: str, problem: Any) -> Any:
    """Return `data` as a value of the type `annotation`, or raise InputError that names `field_path`."""
    if annotation is fmpq:
        return parse_rational(data, field_path, MAX_WITNESS_DIGITS)
    if isinstance(annotation, TypeAliasType):
        return decode_value(annotation.__value__, data, field_path, problem)
    if (origin := get_origin(annotation)) is Annotated:
        return annotation.__metadata__[0](data, field_path, problem)
    arguments = get_args(annotation)
    if origin is Union:
        if data is None and NoneType in arguments:
            return None
        *candidates, last = (option for option in arguments if option is not NoneType)
        matches = (c for c in candidates if isinstance(data, Mapping) and fields(c)[0].name in data)
        return decode_value(next(matches, last), data, field_path, problem)
    if origin is Sequence or origin is tuple:
        is_variadic = origin is Sequence or arguments[-1] is Ellipsis
        entries = decode_list(data, field_path, None if is_variadic else len(arguments))
        return tuple(
            decode_value(arguments[0 if is_variadic else k], entry, f"{field_path}[{k}]", problem)
            for k, entry in enumerate(entries)
        )
    if origin is Literal or annotation is str:
        return decode_choice(data, field_path, arguments or None)
    if annotation is Any:
        return data
    if not issubclass(annotation, Witness):
        raise TypeError(f"{field_path}: no decoder for the annotation {annotation}")
    witness = object.__new__(annotation)
    vars(witness)["_source"] = data if isinstance(data, Mapping) else {}, field_path, problem
    return witness


def encode_witness(value: Any) -> Any:
    """Return `value` as JSON data. Exact numbers become text, and a field equal to None is omitted."""
    if type(value) is fmpq and value.height_bits() < 1000:  # Python formats short integers faster.
        return f"{int(value.p)}/{int(value.q)}".removesuffix("/1")
    if isinstance(value, (int, str)):
        return value
    if isinstance(value, (fmpq, fmpz)):
        return str(value)
    if isinstance(value, (list, tuple)):
        return list(map(encode_witness, value))
    if isinstance(value, Witness):
        entries = ((field.name, getattr(value, field.name)) for field in fields(value))
        return {name: encode_witness(entry) for name, entry in entries if entry is not None}
    if isinstance(value, Mapping):
        if value and all(isinstance(key, str) for key in value):
            return {key: encode_witness(entry) for key, entry in value.items()}
        return [[index, encode_witness(entry)] for index, entry in value.items()]
    return value


def decode_choice(data: Any, field_path: str, choices: Sequence[str] | None) -> str:
    """Return `data` if it is text and, unless `choices` is None, one of `choices`."""
    if isinstance(data, str) and (choices is None or data in choices):
        return data
    expected = "text" if choices is None else f"one of {', '.join(choices)}"
    raise InputError(f"{field_path}: expected {expected}, got {format_value(data)}")


def expect_integer(minimum: int, maximum: int) -> Decoder:
    """Return the decoder of a JSON integer in [minimum, maximum]."""
    return lambda data, field_path, problem: decode_integer(data, field_path, minimum, maximum)


def expect_index(size: Size) -> Decoder:
    """Return the decoder of an index below size(problem)."""
    return lambda data, field_path, problem: decode_integer(data, field_path, 0, size(problem) - 1)


def expect_vector(size: Size | None = None) -> Decoder:
    """Return the decoder of size(problem) exact numbers, or of any count if `size` is None."""

    def decode_vector(data: Any, field_path: str, problem: Any) -> Vector:
        entries = decode_list(data, field_path, size(problem) if size else None)
        return tuple([parse_rational(x, field_path, MAX_WITNESS_DIGITS, k) for k, x in enumerate(entries)])

    return decode_vector


def expect_sparse_vector(size: Size) -> Decoder:
    """Return the decoder of pairs [index, number] whose indices are distinct and below size(problem)."""

    def decode_sparse_vector(data: Any, field_path: str, problem: Any) -> Mapping[int, fmpq]:
        weights, last_index = {}, size(problem) - 1
        for k, entry in enumerate(decode_list(data, field_path)):
            index, weight = decode_list(entry, entry_path := f"{field_path}[{k}]", 2)
            index = decode_integer(index, f"{entry_path}[0]", 0, last_index)
            weights[index] = parse_rational(weight, entry_path, MAX_WITNESS_DIGITS, 1)
        if len(weights) != len(data):
            raise InputError(f"{field_path}: an index appears twice")
        return weights

    return decode_sparse_vector


def validate_length[T](entries: Sequence[T], length: int, key: str) -> Sequence[T]:
    """Return the `entries` of the witness's `key`, whose count only the rule knows, if there are `length`."""
    return decode_list(entries, f"witness.{key}", length)


def get_required[T](value: T | None, key: str) -> T:
    """Return the `value` of the optional witness field `key`, in a case that needs it."""
    if value is None:
        raise InputError(f"witness: expected an object with the key {key!r}")
    return value


type Bits = Annotated[int, expect_integer(32, MAX_BITS)]
type Numbers = Annotated[Vector, expect_vector()]
type FeatureVector = Annotated[Vector, expect_vector(lambda problem: problem.d)]
type StateIndex = Annotated[int, expect_index(lambda problem: problem.S)]
type ActionIndex = Annotated[int, expect_index(lambda problem: problem.A)]
type PairIndex = Annotated[int, expect_index(lambda problem: len(problem.r))]
"""The index of a state-action pair. On a bandit the pairs are the actions."""
type PairWeights = Annotated[Mapping[int, fmpq], expect_sparse_vector(lambda problem: len(problem.r))]
