"""The errors that bad input and bad certificates raise."""

from collections.abc import Mapping

lazy from flint import fmpz


class InputError(ValueError):
    """Bad input. The message is one line that names the field and the cause."""


class Rejected(Exception):
    """The certificate does not prove its claim. `condition` names the test that failed."""

    def __init__(self, message: str, condition: str = "format") -> None:
        super().__init__(message)
        self.condition = condition


def format_value(value: object, width: int = 60) -> str:
    """Return `value` for a one-line message: at most `width` characters, with control characters escaped."""
    if isinstance(value, list | tuple | Mapping):
        return f"a {'mapping' if isinstance(value, Mapping) else 'list'} of length {len(value)}"
    text = repr(fmpz(value) if type(value) is int else value)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-width // 4 :]}"
