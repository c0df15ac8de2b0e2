"""Search by example."""

import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.numerics.kernels import Sphere
from crossrank.core.retrieval.pairing import Verdicts
from crossrank.core.retrieval.ranking import score_blocks
from crossrank.core.retrieval.results import collect_results
from crossrank.core.retrieval.scoring import over_images


def similar_images(
    dataset: Dataset, rows: Ints, examples: Dataset, ranker: str, top: int
) -> pa.Table:
    sphere = Sphere.fit(dataset.images[:: -(-len(dataset) // 4000)].vectors)
    asked, gallery = sphere(examples.images.vectors), dataset.images[rows]

    def judge(part: slice) -> Verdicts:
        return Verdicts(
            np.asarray(over_images(lambda block: asked[part] @ sphere(block.vectors).T, gallery, 1))
        )

    parts = score_blocks(len(asked), len(rows))
    return collect_results("like", ranker, examples.ids, dataset.ids.take(rows), judge, parts, top)
