"""The one place where scores become ranks. Of equal scores, the earlier column ranks first."""

import numpy as np

from crossrank.core.arrays import Floats, Ints
from crossrank.core.parallel import blocks

_BLOCK_CELLS = 1 << 23
_STRIDE = 16


def score_blocks(rows: int, columns: int) -> list[slice]:
    """Blocks of rows whose scores take bounded memory."""
    return blocks(rows, _BLOCK_CELLS // max(1, columns))


def top_ranked(scores: Floats, top: int | None = None) -> Ints:
    """(rows, top): each row's best columns, best first. All of them if ``top`` is None."""
    width = scores.shape[1]
    if top is None or 4 * top >= width:
        return np.argsort(-scores, axis=1, kind="stable")[:, :top]
    if len(scores) and width >= 8 * _STRIDE * top and width > 3000:
        return np.stack([_top_of_wide(row, top) for row in scores]).reshape(-1, top)
    least = np.partition(scores, width - top, axis=1)[:, width - top, None]
    chosen = scores >= least
    for row in np.flatnonzero(np.count_nonzero(chosen, axis=1) > top):
        tied = np.flatnonzero(scores[row] == least[row])
        chosen[row, tied[top - np.count_nonzero(chosen[row]) :]] = False
    columns = (np.flatnonzero(chosen) % width).reshape(-1, top)
    order = top_ranked(np.take_along_axis(scores, columns, axis=1))
    return np.take_along_axis(columns, order, axis=1)


def _top_of_wide(row: Floats, top: int) -> Ints:
    """The best of a sample bound the best of all from below, which leaves few to sort."""
    least = np.partition(row[::_STRIDE], -top)[-top]
    better = np.flatnonzero(row > least)
    if len(better) < top:
        better = np.append(better, np.flatnonzero(row == least)[:top])
    found = row[better]
    kept = np.flatnonzero(found >= np.partition(found, -top)[-top])
    return better[kept[np.argsort(-found[kept], kind="stable")[:top]]]
