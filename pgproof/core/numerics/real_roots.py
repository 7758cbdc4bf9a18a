"""Whether a rational polynomial has a root in an open interval, exactly and within the deadline."""

from itertools import pairwise

from flint import fmpq, fmpq_poly, fmpz_poly

from pgproof.core.numerics.deadline import check_deadline


def _reverse_coefficients(poly: fmpz_poly) -> fmpz_poly:
    """Return xⁿ·poly(1/x), for the degree n."""
    return fmpz_poly(poly.coeffs()[::-1])


def _has_root_in_unit_interval(poly: fmpz_poly) -> bool:
    """Bisect (0, 1) by Descartes' rule of signs, which terminates as no root is left multiple.

    The roots of p in (0, 1) are those of (1 + x)ⁿ·p(1/(1 + x)) with x > 0. Their number is at most the
    number of sign changes among its coefficients, and has the same parity.
    """
    pending = [poly // poly.gcd(poly.derivative())]
    while pending:
        check_deadline()
        part = pending.pop()
        signs = [x > 0 for x in _reverse_coefficients(part)(fmpz_poly([1, 1])).coeffs() if x]
        change_count = sum(x != y for x, y in pairwise(signs))
        if change_count % 2 or not part(fmpq(1, 2)):
            return True
        if change_count:
            left_half = fmpz_poly([x << (part.degree() - k) for k, x in enumerate(part.coeffs())])
            pending += [left_half, left_half(fmpz_poly([1, 1]))]
    return False


def has_root_between(poly: fmpq_poly, lower: fmpq | None, upper: fmpq | None) -> bool:
    """Return whether `poly` has a root in (`lower`, `upper`). None is an infinite end; one end is finite."""
    if poly.degree() < 1:
        return poly.is_zero()
    if lower is None:
        assert upper is not None
        return has_root_between(poly(fmpq_poly([0, -1])), -upper, None)
    if upper is None:  # z = lower − 1 + 1/x maps (0, 1) onto the half-line.
        return _has_root_in_unit_interval(_reverse_coefficients(poly(fmpq_poly([lower - 1, 1])).numer()))
    return lower < upper and _has_root_in_unit_interval(poly(fmpq_poly([lower, upper - lower])).numer())
