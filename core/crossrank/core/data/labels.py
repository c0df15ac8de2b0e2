"""Which words belong to which rows: yes, no or unknown."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np
from scipy import sparse

from crossrank.core.arrays import Bools, Floats, Ints, Sparse
from crossrank.core.state import State


def word_matrix(rows: Sequence[Sequence[int]], words: int) -> Sparse:
    """(rows, words) with a one at each listed column."""
    owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    columns = np.array([column for row in rows for column in row], dtype=np.int64)
    return indicator(owners, columns, (len(rows), words))


def indicator(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Sparse:
    """A one at each (row, column), however often it is given."""
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


@attrs.frozen(eq=False)
class Labels(State):
    """``yes`` and ``rejected`` are (rows, words). A ``complete`` row's other words are all no;
    on any other row they are unknown, and must not be learned or scored as no."""

    yes: Sparse
    rejected: Sparse
    complete: Bools

    @classmethod
    def of(cls, yes: Floats | Sparse) -> "Labels":
        """Complete rows from a (rows, words) matrix of zeros and ones."""
        matrix = sparse.csr_array(yes, dtype=np.float32)
        empty = sparse.csr_array(matrix.shape, dtype=np.float32)
        return cls(matrix, empty, np.ones(matrix.shape[0], bool))

    def __len__(self) -> int:
        return len(self.complete)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Labels":
        return Labels(self.yes[rows], self.rejected[rows], self.complete[rows])

    @property
    def words(self) -> int:
        return int(self.yes.shape[1])

    @property
    def labelled(self) -> Bools:
        """(rows,): whether anything is known of the row."""
        return np.asarray(self.complete | (np.diff(self.reviewed.indptr) > 0))

    @cached_property
    def reviewed(self) -> Sparse:
        """(rows, words): the known cells of the rows that are not complete."""
        cells = sparse.diags_array(~self.complete, dtype=np.float32) @ (self.yes + self.rejected)
        cells.eliminate_zeros()
        return sparse.csr_array(cells)

    def known(self) -> Bools:
        """(rows, words), dense: where the answer is yes or no."""
        return np.asarray(self.complete[:, None] | (self.reviewed.toarray() > 0))

    def known_shares(self, mixtures: Floats) -> Floats:
        """(topics, words): the share of each topic's rows on which a word is known, from (rows,
        topics) weights. A model that counts yeses divides by it, or takes unknown for no."""
        known = (self.complete @ mixtures)[:, None] + (self.reviewed.T @ mixtures).T
        return np.asarray((known + 1) / (mixtures.sum(axis=0)[:, None] + 1))

    @cached_property
    def counts(self) -> Floats:
        """(words,): the rows where each word is yes."""
        return np.asarray(self.yes.sum(axis=0), dtype=np.float64)

    @cached_property
    def frequencies(self) -> Floats:
        """(words,): the share of yes among each word's known rows, smoothed to lie in (0, 1)."""
        known = self.complete.sum() + self.reviewed.sum(axis=0)
        return np.asarray((self.counts + 0.5) / (known + 1))
