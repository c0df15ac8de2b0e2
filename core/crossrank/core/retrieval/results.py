"""The one result record, and building it from blocks of scores."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Floats, Ints
from crossrank.core.errors import CrossrankError
from crossrank.core.parallel import map_parts, progress
from crossrank.core.retrieval.pairing import Verdicts
from crossrank.core.retrieval.ranking import top_ranked

log = logging.getLogger("crossrank")

RESULTS = pa.schema(
    {
        "task": pa.string(),
        "ranker": pa.string(),
        "query": pa.string(),
        "item": pa.string(),
        "rank": pa.int64(),
        "score": pa.float64(),
        "accepted": pa.bool_(),
    }
)


def result_batches(
    task: str,
    ranker: str,
    queries: pa.Array,
    items: pa.Array,
    judge: Callable[[slice], Verdicts],
    parts: Sequence[slice],
    top: int,
    here: Callable[..., Iterator[Any]] = map,
) -> Iterator[pa.RecordBatch]:
    """The ``top`` items of each query, judging one of ``parts`` of the queries at a time."""
    check_top(top)

    def best_of(part: slice) -> tuple[Ints, Floats, pa.Array]:
        verdicts = judge(part)
        best = top_ranked(verdicts.scores, top)
        cells = (np.repeat(np.arange(len(best)), best.shape[1]), best.ravel())
        return best, verdicts.scores[cells].astype(np.float64), _accepted(verdicts, *cells)

    def batch(part: slice, found: tuple[Ints, Floats, pa.Array]) -> pa.RecordBatch:
        best, scores, accepted = found
        rows, ranks = np.indices(best.shape).reshape(2, -1)
        named = [pa.repeat(text, len(rows)) for text in (task, ranker)]
        named += [queries.take(rows + part.start), items.take(best.ravel())]
        return pa.record_batch([*named, ranks + 1, scores, accepted], schema=RESULTS)

    return map(batch, parts, progress(map_parts(best_of, parts, here), "Ranking", len(parts)))


def check_top(top: int) -> None:
    if top < 1:
        raise CrossrankError(f"top must be at least 1, not {top}.")


def collect(batches: Iterable[pa.RecordBatch]) -> pa.Table:
    return pa.Table.from_batches(batches, RESULTS)


def _accepted(verdicts: Verdicts, rows: Ints, columns: Ints) -> pa.Array:
    if verdicts.accepted is None:
        return pa.nulls(len(rows), pa.bool_())
    last = verdicts.accepted.shape[1] - 1
    return pa.array(verdicts.accepted[rows, columns.clip(max=last)], mask=columns > last)


def only_accepted(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The accepted results. How many were withheld, the unverified among them, is logged."""
    withheld = total = 0
    for batch in batches:
        kept = batch.filter(batch["accepted"])
        withheld, total = withheld + len(batch) - len(kept), total + len(batch)
        yield kept
    log.info("Withheld %s of %s results.", f"{withheld:,}", f"{total:,}")
