"""What a plugin sees of images: their features, and nothing that could give the answer away."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Bools, Floats, Ints
from crossrank.core.data.bags import Bags
from crossrank.core.data.stored import Stored
from crossrank.core.data.vectors import (
    column_regions,
    column_vectors,
    gather,
    region_column,
    vector_column,
)

IMAGE_VIEWS = ("image_vector", "regions")


@attrs.frozen(eq=False)
class Images:
    """A choice of rows from a dataset. Features are read when first used, and are read-only."""

    _table: pa.Table
    _rows: Ints
    _stored: Stored | None = None

    @classmethod
    def among(cls, source: Stored | pa.Table, rows: Ints) -> "Images":
        table = source.table if isinstance(source, Stored) else source
        views = table.select([view for view in IMAGE_VIEWS if view in table.column_names])
        return cls(views, rows, source if isinstance(source, Stored) else None)

    def __reduce__(self) -> tuple[Any, ...]:
        """Stored rows reach another process as a reference to their folder."""
        return Images.among, (self._stored or self._table, self._rows)

    @classmethod
    def of(
        cls, vectors: Floats | None = None, regions: Bags | Iterable[Floats] | None = None
    ) -> "Images":
        """From (images, dimensions) vectors, an array of regions for each image, or both."""
        columns = {}
        if vectors is not None:
            columns["image_vector"] = vector_column(vectors)
        if regions is not None:
            bags = regions if isinstance(regions, Bags) else Bags.of(regions)
            columns["regions"] = region_column(bags)
        table = pa.table(columns)
        return cls(table, np.arange(table.num_rows))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Images":
        return Images(self._table, self._rows[rows], self._stored)

    @property
    def has_vectors(self) -> bool:
        return "image_vector" in self._table.column_names

    @property
    def has_regions(self) -> bool:
        return "regions" in self._table.column_names

    @cached_property
    def vectors(self) -> Floats:
        """(images, dimensions). With only regions: their mean joined to their spread."""
        if self.has_vectors:
            return column_vectors(gather(self._table["image_vector"], self._rows))
        bags = self.regions
        mean = bags.mean(bags.values)
        return np.hstack([mean, np.sqrt(bags.mean((bags.values - bags.repeat(mean)) ** 2))])

    @cached_property
    def regions(self) -> Bags:
        """With only vectors: a bag of one region for each image."""
        if self.has_regions:
            return column_regions(gather(self._table["regions"], self._rows))
        return Bags.singletons(self.vectors)
