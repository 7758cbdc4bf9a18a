"""F5: the linear combinations of the gradient's entries on which the tests of a box are made."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from flint import arb, arb_mat, fmpq_mat

from pgproof.core.conclusions.regularized import PointKind
from pgproof.core.lemmas.stationary.box_enclosure import BoxEnclosure
from pgproof.core.lemmas.stationary.coordinates import build_exact_matrix
from pgproof.core.lemmas.stationary.pair_form import PairForm
from pgproof.core.numerics.balls import Balls, build_identity, build_matrix


@dataclass(frozen=True)
class DualBasis:
    """A matrix Y whose rows are dual to a basis of the z_e."""

    inverse: arb_mat
    """Yᵀ, the inverse of the matrix whose rows are the basis."""
    products: arb_mat
    """YZᵀ, which maps the c_e to Yg."""

    @cached_property
    def signed_products(self) -> arb_mat:
        """Maps the lower and then the upper bounds of the c_e to lower bounds of Yg and then of −Yg."""
        rows, zero = self.products.tolist() + (-self.products).tolist(), arb(0)
        return arb_mat([[*map(zero.max, row), *map(zero.min, row)] for row in rows])


class Preconditioner:
    """Chooses the matrices Y of F5. Every choice is valid, and a poor one only makes a test fail."""

    def __init__(self, form: PairForm) -> None:
        self._form, self._rows = form, form.exact_differences.tolist()
        self._is_independent, self._get_dual_basis = (
            cache(self._test_independence),
            cache(self._build_dual_basis),
        )

    def _test_independence(self, pairs: tuple[int, ...]) -> bool:
        return bool(fmpq_mat([self._rows[e] for e in pairs]).rank() == len(pairs))

    def _build_dual_basis(self, pairs: tuple[int, ...]) -> DualBasis:
        inverse = build_exact_matrix([self._rows[e] for e in pairs], len(pairs)).inv()
        products = (self._form.exact_differences * inverse).transpose()
        return DualBasis(arb_mat(inverse), arb_mat(products))

    def select_dual_basis(self, priorities: Balls) -> DualBasis:
        """Return the dual of the basis that takes the pairs greedily, in order of decreasing `priorities`."""
        pairs: tuple[int, ...] = ()
        for e in sorted(range(len(priorities)), key=[x.mid() for x in priorities].__getitem__, reverse=True):
            if len(pairs) == self._form.dimension:
                break
            if self._is_independent((*pairs, e)):
                pairs += (e,)
        return self._get_dual_basis(tuple(sorted(pairs)))

    def scale_equations(self, enclosure: BoxEnclosure, jacobian: arb_mat) -> tuple[arb_mat, arb_mat]:
        """Return DYZᵀ and Yᵀ, for the dual Y of a maximum-weight basis and a positive diagonal matrix D.

        D gives the rows of DYZᵀ·`jacobian` the norm 1, which removes the ill-conditioning that the ω_e cause.
        """
        basis = self.select_dual_basis(enclosure.weight_bounds.upper)
        norms = (sum(map(abs, row), arb(0)) for row in (basis.products * jacobian.mid()).tolist())
        scale = build_matrix(
            [{i: (1 / norm.upper()).upper()} for i, norm in enumerate(norms)], self._form.dimension
        )
        return scale * basis.products, basis.inverse

    def invert_jacobian(self, enclosure: BoxEnclosure, jacobian: arb_mat) -> arb_mat:
        """Return YZᵀ for a Y near the inverse of Zᵀ·`jacobian`, which is H for the Jacobian of the c_e."""
        equations, _ = self.scale_equations(enclosure, jacobian)
        matrix, identity = equations * jacobian.mid(), build_identity(self._form.dimension)
        return matrix.solve(identity, nonstop=True, algorithm="approx").mid() * equations

    def classify_hessian(self, enclosure: BoxEnclosure) -> PointKind | None:
        """Return the kind of a stationary point with this Hessian, if that is certain.

        The eigenvalues of DYHYᵀ are real, and have the signs of those of H.
        """
        equations, inverse = self.scale_equations(enclosure, enclosure.coefficient_jacobian)
        matrix = equations * enclosure.coefficient_jacobian * inverse
        coefficients, negated = matrix.charpoly().coeffs(), (-matrix).charpoly().coeffs()
        if all(x > 0 for x in coefficients):
            return "maximum"
        if all(x > 0 for x in negated):
            return "minimum"
        return "saddle" if any(x < 0 for x in coefficients) and any(x < 0 for x in negated) else None


@lru_cache(maxsize=1)
def get_preconditioner(form: PairForm) -> Preconditioner:
    """Return the preconditioner of `form`. Successive calls share its exact dual bases."""
    return Preconditioner(form)
