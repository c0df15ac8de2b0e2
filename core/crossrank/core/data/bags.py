"""Any number of region vectors for each image, in one flat array."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise

import attrs
import numpy as np
from scipy import sparse

from crossrank.core.arrays import Floats, Ints, Sparse
from crossrank.core.parallel import map_parallel

# A block's intermediate arrays should stay within a core's cache.
_BLOCK_CELLS = 1 << 19


@attrs.frozen(eq=False)
class Bags:
    """Bag i is ``values[offsets[i]:offsets[i + 1]]``. No bag is empty."""

    values: Floats
    offsets: Ints

    @classmethod
    def of(cls, bags: Iterable[Floats]) -> "Bags":
        """From one (regions, dimensions) array a bag."""
        listed = list(bags)
        return cls(np.concatenate(listed), np.cumsum([0, *map(len, listed)]))

    @classmethod
    def singletons(cls, vectors: Floats) -> "Bags":
        return cls(vectors, np.arange(len(vectors) + 1))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice) -> "Bags":
        start, stop, _ = rows.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        return Bags(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def common_size(self) -> int | None:
        """The size of every bag, if they have one size: sums are then much quicker."""
        return int(self.sizes[0]) if len(self) and (self.sizes == self.sizes[0]).all() else None

    @cached_property
    def _members(self) -> Sparse:
        count = len(self.values)
        return sparse.csr_array((np.ones(count, np.float32), np.arange(count), self.offsets))

    def with_values(self, values: Floats) -> "Bags":
        return Bags(values, self.offsets)

    def blocks(self, regions: int) -> list[slice]:
        """Runs of whole bags, each of about ``regions`` regions."""
        ends = np.searchsorted(self.offsets, np.arange(0, self.offsets[-1], max(1, regions)))
        return [slice(*pair) for pair in pairwise(np.union1d(ends, [len(self)]).tolist())]

    def sum(self, per_region: Floats) -> Floats:
        """(regions, k) to (bags, k)."""
        size = self.common_size
        total: Floats = (
            np.ones(size, per_region.dtype) @ per_region.reshape(len(self), size, -1)
            if size and size > 1
            else self._members @ per_region
        )
        return total

    def mean(self, per_region: Floats) -> Floats:
        """(regions, k) to (bags, k)."""
        return self.sum(per_region) / self.sizes[:, None].astype(np.float32)

    def max(self, per_region: Floats) -> Floats:
        """(regions, k) to (bags, k)."""
        size = self.common_size
        largest: Floats = (
            per_region.reshape(len(self), size, -1).max(axis=1)
            if size
            else np.maximum.reduceat(per_region, self.offsets[:-1])
        )
        return largest

    def repeat(self, per_bag: Floats) -> Floats:
        """(bags, k) to (regions, k)."""
        return np.repeat(per_bag, self.sizes, axis=0)

    def spread(self, per_bag: Floats) -> Floats:
        """``repeat`` along columns: (k, bags) to (k, regions)."""
        return np.repeat(per_bag, self.common_size or self.sizes, axis=1)

    def collect(self, per_region: Floats) -> Floats:
        """``mean`` along columns: (k, regions) to (k, bags)."""
        if size := self.common_size:
            means = per_region.reshape(-1, size) @ np.full(size, 1 / size, per_region.dtype)
            return means.reshape(len(per_region), len(self))
        sums: Floats = np.add.reduceat(per_region, self.offsets[:-1], axis=1)
        return sums / self.sizes.astype(np.float32)


def map_bags(function: Callable[[Bags], Floats], bags: Bags, width: int) -> Floats:
    """Stack ``function``'s row for each bag. It makes about ``width`` numbers for each region."""
    blocks = bags.blocks(max(512, _BLOCK_CELLS // width))
    return np.concatenate(list(map_parallel(lambda rows: function(bags[rows]), blocks)))
