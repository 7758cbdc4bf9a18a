"""Exact reals of the form q + Σ c·log(a), with rational q, c and a > 0: the entries of a start θ."""

import re
from dataclasses import dataclass

from flint import arb, fmpq

from pgproof.core.errors import InputError, format_value
from pgproof.core.numerics.rationals import MAX_DIGITS, parse_positive, parse_rational

_UNSIGNED = r"[\d.]+(?:[eE][+-]?\d+)?(?:/\d+)?"
_TERM = re.compile(
    rf"([+-]|^)(?:(?:({_UNSIGNED})\*?)?(?:log|ln)\(({_UNSIGNED})\)(?:/(\d+))?|({_UNSIGNED}))", re.ASCII
)


@dataclass(frozen=True)
class LogSum:
    """rational + Σ c·log(a) over the pairs (c, a) of `logs`."""

    rational: fmpq
    logs: tuple[tuple[fmpq, fmpq], ...] = ()

    @classmethod
    def parse(cls, value: object, field_path: str) -> LogSum:
        """Parse a number, or text such as `-log(2)` or `1/2 + 3*ln(5)/4`."""
        if isinstance(value, LogSum):
            return value
        text = value if isinstance(value, str) else ""
        if ("log" not in text and "ln" not in text) or len(text) > MAX_DIGITS:
            return cls(parse_rational(value, field_path))
        text = re.sub(r" *([-+*/()]) *", r"\1", text.strip().replace("−", "-"))
        rational, logs, position = fmpq(0), [], 0
        while position < len(text):
            term = _TERM.match(text, position)
            if not term:
                raise InputError(
                    f"{field_path}: {format_value(value)} is not a sum of terms such as 1/2 and -3*log(2)"
                )
            sign, factor, argument, divisor, number = term.groups()
            if number:
                rational += parse_rational(sign + number, field_path)
            else:
                weight = parse_rational(sign + (factor or "1"), field_path) / parse_positive(
                    divisor or 1, field_path
                )
                logs.append((weight, parse_positive(argument, f"{field_path}, under the logarithm")))
            position = term.end()
        total = cls(rational, tuple(logs))
        if len(str(total)) > MAX_DIGITS:
            raise InputError(
                f"{field_path}: in fractions, the sum exceeds the limit of {MAX_DIGITS:,} characters"
            )
        return total

    def to_ball(self) -> arb:
        """Return an enclosure at the current precision."""
        return sum((arb(a).log() * c for c, a in self.logs), arb(self.rational))

    def __str__(self) -> str:
        terms = [str(self.rational)] if self.rational != 0 or not self.logs else []
        terms += [f"{'-' * (c < 0)}{'' if abs(c) == 1 else f'{abs(c)}*'}log({a})" for c, a in self.logs]
        return "+".join(terms).replace("+-", "-")
