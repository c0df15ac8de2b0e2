"""The diagonal blocks, one for each group, that leaving groups out in closed form needs."""

import attrs
import numpy as np

from crossrank.core.arrays import Floats, Ints


@attrs.frozen(eq=False)
class GroupBlocks:
    """A block-diagonal matrix. Groups of one size share a (groups, size) array of ``members``
    and a (groups, size, size) array of ``blocks``."""

    members: list[Ints]
    blocks: list[Floats]

    @classmethod
    def zero(cls, groups: Ints) -> "GroupBlocks":
        order = np.argsort(groups, kind="stable")
        _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
        members: list[Ints] = [
            order[starts[sizes == n, None] + np.arange(n)] for n in np.unique(sizes)
        ]
        return cls(members, [np.zeros((*rows.shape, rows.shape[1])) for rows in members])

    def plus_outer(self, factor: Floats, sign: float = 1) -> "GroupBlocks":
        """Plus the blocks of ``sign`` * factor factor'."""
        squares = np.einsum("ij,ij->i", factor, factor)

        def outer(rows: Ints) -> Floats:
            if rows.shape[1] == 1:
                return np.asarray(squares[rows, None])
            gathered = factor[rows]
            return np.asarray(gathered @ gathered.transpose(0, 2, 1))

        return self._with([block + sign * outer(rows) for rows, block in self._pairs()])

    def plus_diagonal(self, values: Floats) -> "GroupBlocks":
        return self._with([b + values[r, None] * np.eye(r.shape[1]) for r, b in self._pairs()])

    def masked(self, kept: Floats) -> "GroupBlocks":
        """Zero in the rows and columns that are not ``kept``."""
        return self._with([b * (kept[r][:, None] & kept[r, None]) for r, b in self._pairs()])

    def solve(self, right: Floats) -> Floats:
        solved = np.empty_like(right)
        for rows, block in self._pairs():
            size = rows.shape[1]
            solved[rows] = (
                right[rows] / block.clip(1e-12)
                if size == 1
                else np.linalg.solve(block + 1e-12 * np.eye(size), right[rows])
            )
        return solved

    def _pairs(self) -> list[tuple[Ints, Floats]]:
        return list(zip(self.members, self.blocks, strict=True))

    def _with(self, blocks: list[Floats]) -> "GroupBlocks":
        return GroupBlocks(self.members, blocks)
