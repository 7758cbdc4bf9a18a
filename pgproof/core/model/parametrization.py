"""How the parameter θ determines a policy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import batched, chain, combinations_with_replacement, islice
from operator import itemgetter
from typing import Any

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from pgproof.core.numerics.deadline import check_deadline
from pgproof.core.numerics.rationals import ScaledVector, Vector, dot

_BLOCK_ENTRIES = 50_000
_TILE_ROWS = 64
_MAX_SCALE_BITS = 512


@dataclass(frozen=True)
class Tabular:
    """π(a|s) ∝ exp θ(s,a), with one logit for each pair."""

    def select_pairs(self, pairs: Sequence[int]) -> Tabular:
        return self


@dataclass(frozen=True)
class LogLinear:
    """π(a|s) ∝ ρ(s,a)·exp(x(s,a)·θ). `X` has a row of d features for each pair."""

    X: tuple[Vector, ...]
    reference: Vector | None = None
    """The positive weights ρ over pairs, which are not normalized. None is ρ = 1."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Omit the cached FLINT matrices, which cannot be pickled."""
        return LogLinear, (self.X, self.reference)

    @cached_property
    def d(self) -> int:
        return len(self.X[0])

    def select_pairs(self, pairs: Sequence[int]) -> LogLinear:
        reference = self.reference and tuple(self.reference[k] for k in pairs)
        return LogLinear(tuple(self.X[k] for k in pairs), reference)

    @cached_property
    def _blocks(self) -> list[fmpq_mat]:
        batches = batched(self.X, min(_BLOCK_ENTRIES // self.d, len(self.X)), strict=False)
        return [fmpq_mat(len(rows), self.d, list(chain.from_iterable(rows))) for rows in batches]

    def iterate_blocks(self) -> Iterator[fmpq_mat]:
        """Yield X as matrices of consecutive rows, and check the deadline between them."""
        for index, block in enumerate(self._blocks):
            if index:
                check_deadline()
            yield block

    @cached_property
    def _scaled_blocks(self) -> tuple[Sequence[fmpz_mat | fmpq_mat], fmpz]:
        """The blocks of cX, and c > 0. They are integer, unless the common denominator of X is too long."""
        scale = fmpz(1)
        for denominator in {x.q for row in self.X for x in row}:
            if (scale := scale.lcm(denominator)).bit_length() > _MAX_SCALE_BITS:
                return self._blocks, fmpz(1)
        return [(block * scale).numer_denom()[0] for block in self.iterate_blocks()], scale

    def compute_scaled_logits(self, theta: Sequence[fmpq | fmpz]) -> ScaledVector:
        """As `compute_logits`, with no fraction reduced, which is several times faster on long numbers."""
        (column, divisor), (blocks, scale) = (
            fmpq_mat(self.d, 1, list(theta)).numer_denom(),
            self._scaled_blocks,
        )
        numerators: list[Any] = (blocks[0] * column).entries()
        for block in blocks[1:]:
            check_deadline()
            numerators += (block * column).entries()
        return ScaledVector(numerators, fmpq(scale * divisor))

    def compute_logits(self, theta: Sequence[fmpq]) -> list[fmpq]:
        """Return Xθ, without log ρ."""
        column = fmpq_mat(self.d, 1, list(theta))
        return list(chain.from_iterable((block * column).entries() for block in self.iterate_blocks()))

    def compute_normal_equations(self, targets: Sequence[fmpq]) -> tuple[fmpq_mat, fmpq_mat]:
        """Return XᵀX and Xᵀ·`targets`."""
        gram, right_side, remaining = fmpq_mat(self.d, self.d), fmpq_mat(self.d, 1), iter(targets)
        for block in self.iterate_blocks():
            transposed, row_count = block.transpose(), block.nrows()
            gram += transposed * block
            right_side += transposed * fmpq_mat(row_count, 1, list(islice(remaining, row_count)))
        return gram, right_side

    @cached_property
    def diameter_squared(self) -> fmpq:
        """The maximum of ‖x − y‖² = (x, ‖x‖², 1)·(−2y, 1, ‖y‖²) over all rows x and y, of any states.

        The rows are centered and sorted by decreasing norm, so that ‖x − y‖² ≤ 2‖x‖² + 2‖y‖² prunes most
        pairs of tiles.
        """
        sample = self.X[:: len(self.X) // _TILE_ROWS + 1]
        center = [sorted(column)[len(column) // 2] for column in zip(*sample, strict=True)]
        centered = (list(map(fmpq.__sub__, x, center)) for x in self.X)
        rows = sorted(((dot(x, x), x) for x in centered), key=itemgetter(0), reverse=True)
        tiles = list(batched(rows, _TILE_ROWS, strict=False))
        left = cache(lambda i: fmpq_mat([[*x, square, 1] for square, x in tiles[i]]))
        right = cache(lambda i: fmpq_mat([[*(-2 * t for t in x), 1, square] for square, x in tiles[i]]))
        maximum = fmpq(0)
        for i, j in combinations_with_replacement(range(len(tiles)), 2):
            if 2 * (tiles[i][0][0] + tiles[j][0][0]) > maximum:
                check_deadline()
                maximum = max(maximum, *(left(i) * right(j).transpose()).entries())
        return maximum
