"""Rational functions of a growing set of indeterminates, on FLINT's polynomials.

A denominator is kept as a product of known divisors, so no greatest common divisor is ever needed.
"""

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from itertools import islice
from math import comb, prod

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx
from flint.utils.flint_exceptions import DomainError

from pgproof.core.errors import InputError
from pgproof.core.numerics.deadline import check_deadline

MAX_BYTES = 200_000_000
MAX_BITS = 2_000_000
MAX_POWER = 400
MAX_DIVIDED_DEGREE = 100
MAX_DIVIDED_TERMS = 100_000
_NO_DIVISORS: Counter[str] = Counter()
"""Shared, like every denominator: none is changed in place."""


def multiply_bounded(p: fmpq_mpoly, q: fmpq_mpoly) -> fmpq_mpoly:
    """Return p·q. Sums and products pass through here, which bounds the memory that a certificate can use."""
    check_deadline()
    bits = max(map(fmpq.height_bits, p.coeffs() + q.coeffs()), default=0)
    byte_count = len(p) * len(q) * (p.context().nvars() + bits // 4)
    if byte_count > MAX_BYTES or bits > MAX_BITS:
        raise InputError(
            f"a product exceeds the maximum of {MAX_BYTES:,} bytes, or {MAX_BITS:,} bits a number"
        )
    return p * q


def _should_try_division(p: fmpq_mpoly, divisor: fmpq_mpoly) -> bool:
    """Return whether to try p/divisor. If a failure could exhaust memory, first test it on a line."""
    degree, support = int(max(p.degrees())), [k for k, n in enumerate(divisor.degrees()) if n]
    if len(p) > MAX_DIVIDED_TERMS or degree > MAX_DIVIDED_DEGREE:
        return False
    if comb(degree + len(support), len(support)) <= MAX_DIVIDED_TERMS:
        return True
    line: dict[str | int, int] = {k: k + 2 for k in range(p.context().nvars()) if k != support[0]}
    restricted = divisor.subs(line)
    return bool(restricted) and not p.subs(line) % restricted


class FunctionField:
    """The indeterminates, and the polynomials by which some function has been divided."""

    def __init__(self) -> None:
        self.ring = fmpq_mpoly_ctx.get(("x", 16))
        self.labels: list[str] = []
        self.divisors: dict[str, RationalFunction] = {}

    def make_constant(self, value: fmpq | int) -> RationalFunction:
        return RationalFunction(self, self.ring.constant(value))

    def add_indeterminate(self, label: str) -> RationalFunction:
        if len(self.labels) == self.ring.nvars():
            self.ring = fmpq_mpoly_ctx.get(("x", 2 * len(self.labels)))
        self.labels.append(label)
        return RationalFunction(self, self.ring.gen(len(self.labels) - 1))

    def factorize(self, polynomial: fmpq_mpoly) -> list[tuple[fmpq_mpoly, int]]:
        """Return monic factors with multiplicities: the indeterminates that divide it, and their cofactor."""
        monomial = polynomial.term_content()
        factors = [(self.ring.gen(k), int(n)) for k, n in enumerate(monomial.degrees()) if n]
        if len(polynomial) > 1:
            factors.append((polynomial / monomial / polynomial.leading_coefficient(), 1))
        return factors


class RationalFunction:
    """numerator / Π divisor^power, where `denominator` maps keys of `field.divisors` to powers."""

    def __init__(
        self, field: FunctionField, numerator: fmpq_mpoly, denominator: Counter[str] | None = None
    ) -> None:
        self.field, self._numerator = field, numerator
        self.denominator = denominator if numerator and denominator else _NO_DIVISORS

    @property
    def numerator(self) -> fmpq_mpoly:
        """The numerator in the field's current ring, which grows with the number of indeterminates."""
        ring = self.field.ring
        if self._numerator.context() is not ring:
            zeros = (0,) * (ring.nvars() - self._numerator.context().nvars())
            self._numerator = ring.from_dict({powers + zeros: c for powers, c in self._numerator.terms()})
        return self._numerator

    @cached_property
    def support(self) -> list[int]:
        """The indices of the numerator's indeterminates."""
        return [k for k, degree in enumerate(self._numerator.degrees()) if degree] if self else []

    def scale_numerator(self, denominator: Counter[str]) -> fmpq_mpoly:
        """Return the numerator over `denominator`, which is a multiple of this function's."""
        missing = self.field.ring.constant(1)
        for key, total_power in denominator.items():
            if (power := total_power - self.denominator.get(key, 0)) <= 0:
                continue
            divisor = self.field.divisors[key]
            missing = multiply_bounded(
                missing,
                divisor.numerator**power if len(divisor.numerator) == 1 else (divisor**power).numerator,
            )
        return multiply_bounded(self.numerator, missing)

    def __add__(self, other: RationalFunction | int) -> RationalFunction:
        if not other:
            return self
        other = self.field.make_constant(other) if isinstance(other, int) else other
        if not self:
            return other
        common = self.denominator | other.denominator if other.denominator else self.denominator
        return RationalFunction(
            self.field, self.scale_numerator(common) + other.scale_numerator(common), common
        )

    def __mul__(self, other: RationalFunction | int) -> RationalFunction:
        other = self.field.make_constant(other) if isinstance(other, int) else other
        if not (self and other):
            return other if self else self
        numerator = multiply_bounded(self.numerator, other.numerator)
        left, right = self.denominator, other.denominator
        return RationalFunction(self.field, numerator, left + right if left and right else left or right)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> RationalFunction:
        return RationalFunction(self.field, -self.numerator, self.denominator)

    def __sub__(self, other: RationalFunction | int) -> RationalFunction:
        return self + -other

    def __rsub__(self, other: int) -> RationalFunction:
        return -self + other

    def __rtruediv__(self, other: int) -> RationalFunction:
        """The factors of the numerator become divisors of the field."""
        if not self:
            raise ZeroDivisionError("a denominator is identically 0")
        field = self.field
        factors = field.factorize(self.numerator)
        field.divisors |= {str(factor): RationalFunction(field, factor) for factor, _ in factors}
        scale = field.make_constant(other / self.numerator.leading_coefficient())
        denominator = Counter({str(factor): n for factor, n in factors})
        return RationalFunction(field, scale.scale_numerator(self.denominator), denominator)

    def __truediv__(self, other: RationalFunction | int) -> RationalFunction:
        return self * (self.field.make_constant(fmpq(1, other)) if isinstance(other, int) else 1 / other)

    def __pow__(self, n: int) -> RationalFunction:
        if abs(n) > MAX_POWER:
            raise InputError(f"a power exceeds the maximum of {MAX_POWER}")
        return prod([self if n >= 0 else 1 / self] * abs(n), start=self.field.make_constant(1))

    def __bool__(self) -> bool:
        return not self._numerator.is_zero()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RationalFunction | int) and not self - other

    def cancel(self) -> RationalFunction:
        """Return the same function, with the divisors that cheaply divide the numerator canceled."""
        numerator, denominator = self.numerator, self.denominator.copy()
        for key, power in self.denominator.items():
            divisor = self.field.divisors[key].numerator
            if len(divisor) == 1:
                common = numerator.term_content().gcd(divisor**power)
                numerator, denominator[key] = numerator / common, power - int(common.total_degree())
                continue
            with suppress(DomainError):
                while denominator[key] and _should_try_division(numerator, divisor):
                    check_deadline()
                    numerator, denominator[key] = numerator / divisor, denominator[key] - 1
        return RationalFunction(self.field, numerator, +denominator)

    def get_key(self) -> str:
        """Return a dictionary key. Equal keys mean equal functions."""
        return f"{self.numerator} / {sorted(self.denominator.items())}"

    def __str__(self) -> str:
        """The first 8 terms, for a message."""
        head = self.numerator.context().from_dict(dict(islice(self.numerator.terms(), 8)))
        text = f"{head} + ..." if len(self.numerator) > 8 else str(head)
        if self.denominator:
            text = f"({text})" + "".join(f"/({key[:200]})^{n}" for key, n in self.denominator.items())
        return re.sub(r"x(\d+)", lambda match: self.field.labels[int(match[1])], text)
