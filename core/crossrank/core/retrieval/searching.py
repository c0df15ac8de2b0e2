"""Images for queries."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.retrieval.ranking import score_blocks
from crossrank.core.retrieval.results import check_top, result_batches
from crossrank.core.retrieval.routes import Route
from crossrank.core.retrieval.shortlists import shortlists

# A larger gallery is narrowed to a shortlist first.
SMALL_GALLERY = 10_000


def search_results(
    task: str, name: str, digest: str, route: Route, dataset: Dataset, rows: Ints, top: int
) -> Iterator[pa.RecordBatch]:
    check_top(top)
    texts = pa.array(route.texts, pa.string())

    def among(chosen: Ints, parts: list[slice]) -> Iterator[pa.RecordBatch]:
        judge = partial(route.judge, images=dataset.images[chosen])
        return result_batches(task, name, texts, dataset.ids.take(chosen), judge, parts, top)

    if len(rows) <= max(SMALL_GALLERY, 20 * top):
        yield from among(rows, score_blocks(len(texts), len(rows)))
        return
    for query, chosen in enumerate(shortlists(route, dataset, rows, digest, top)):
        yield from among(rows[np.sort(chosen)], [slice(query, query + 1)])
