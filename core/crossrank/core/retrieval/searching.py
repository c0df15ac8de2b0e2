"""Images for queries."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.parallel import blocks
from crossrank.core.retrieval.ranking import score_blocks
from crossrank.core.retrieval.results import check_top, result_batches
from crossrank.core.retrieval.routes import Route, WordRoute
from crossrank.core.retrieval.shortlists import shortlists

# A larger gallery is narrowed to a shortlist first, and a smaller one if words are many.
SMALL_GALLERY = 10_000


def search_results(
    task: str, name: str, digest: str, route: Route, dataset: Dataset, rows: Ints, top: int
) -> Iterator[pa.RecordBatch]:
    check_top(top)
    texts = pa.array(route.texts, pa.string())

    def among(chosen: Ints, parts: list[slice]) -> Iterator[pa.RecordBatch]:
        judge = partial(route.judge, images=dataset.images[chosen])
        return result_batches(task, name, texts, dataset.ids.take(chosen), judge, parts, top)

    words = route.queries.words.shape[1] if isinstance(route, WordRoute) else 0
    if len(rows) <= max(SMALL_GALLERY * 250 // max(words, 250), 20 * top):
        yield from among(rows, score_blocks(len(texts), len(rows)))
        return
    found = shortlists(route, dataset, rows, digest, top)
    for part in blocks(len(texts), 32):
        chosen = np.unique(np.concatenate(list(islice(found, 32))))
        yield from among(rows[chosen], [part])
