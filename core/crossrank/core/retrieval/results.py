"""The one result record, and building it from blocks of scores."""

import logging
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crossrank.core.arrays import Ints
from crossrank.core.errors import CrossrankError
from crossrank.core.parallel import progress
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


def collect_results(
    task: str,
    ranker: str,
    queries: pa.Array,
    items: pa.Array,
    judge: Callable[[slice], Verdicts],
    parts: Iterable[slice],
    top: int,
) -> pa.Table:
    """The ``top`` items of each query, judging one of ``parts`` of the queries at a time."""
    if top < 1:
        raise CrossrankError(f"top must be at least 1, not {top}.")
    batches = []
    for part in progress(parts, "Ranking"):
        verdicts = judge(part)
        best = top_ranked(verdicts.scores, top)
        rows, ranks = np.indices(best.shape).reshape(2, -1)
        cells = (rows, best.ravel())
        columns = [
            pa.repeat(task, len(rows)),
            pa.repeat(ranker, len(rows)),
            queries.take(rows + part.start),
            items.take(cells[1]),
            ranks + 1,
            verdicts.scores[cells].astype(np.float64),
            _accepted(verdicts, *cells),
        ]
        batches.append(pa.record_batch(columns, schema=RESULTS))
    return pa.Table.from_batches(batches, RESULTS)


def _accepted(verdicts: Verdicts, rows: Ints, columns: Ints) -> pa.Array:
    if verdicts.accepted is None:
        return pa.nulls(len(rows), pa.bool_())
    last = verdicts.accepted.shape[1] - 1
    return pa.array(verdicts.accepted[rows, columns.clip(max=last)], mask=columns > last)


def only_accepted(results: pa.Table) -> pa.Table:
    """The accepted results. How many were withheld, the unverified among them, is logged."""
    kept = results.filter(pc.field("accepted"))
    log.info("Withheld %s of %s results.", f"{len(results) - len(kept):,}", f"{len(results):,}")
    return kept
