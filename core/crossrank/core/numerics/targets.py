"""What a regression aims at, and where that is known."""

import attrs
import numpy as np
from scipy import sparse

from crossrank.core.arrays import Bools, Floats, Ints, Sparse
from crossrank.core.data.labels import Labels


@attrs.frozen(eq=False)
class Targets:
    """``values`` (rows, columns) are known on ``complete`` rows and at ``reviewed`` cells."""

    values: Sparse | Floats
    complete: Bools
    reviewed: Sparse

    @classmethod
    def of_words(cls, labels: Labels) -> "Targets":
        return cls(labels.yes, labels.complete, labels.reviewed)

    @classmethod
    def of_vectors(cls, vectors: Floats) -> "Targets":
        return cls(vectors, np.ones(len(vectors), bool), sparse.csr_array(vectors.shape))

    def __len__(self) -> int:
        return len(self.complete)

    def __getitem__(self, rows: Ints) -> "Targets":
        return Targets(self.values[rows], self.complete[rows], self.reviewed[rows])

    def dense(self) -> Floats:
        return self.values if isinstance(self.values, np.ndarray) else self.values.toarray()

    def patterns(self) -> list[tuple[Ints, Ints]]:
        """(columns, rows): the columns that are known on exactly these incomplete rows."""
        cells = self.reviewed.tocsc()
        found: dict[tuple[int, ...], list[int]] = {}
        for column, rows in enumerate(np.split(cells.indices, cells.indptr[1:-1])):
            found.setdefault(tuple(rows.tolist()), []).append(column)
        return [(np.array(columns), np.array(rows, np.int64)) for rows, columns in found.items()]
