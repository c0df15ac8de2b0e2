"""Large generated datasets, written a part at a time."""

import numpy as np
import pyarrow as pa

from crossrank.core import Bags, Dataset, blocks
from crossrank.core.data.dataset import View, write_dataset
from crossrank.core.data.vectors import region_column, vector_column


def write_documents(path, count, words=1000, dimensions=768, regions=0):
    """Each document has up to four words, by Zipf's law. Its vector is the sum of their directions
    plus noise, whose variance falls from axis to axis as an encoder's does. With ``regions``, it
    has that many in place of a vector, each near one of its words."""
    fixed = np.random.default_rng(0)
    spread = (np.arange(dimensions, dtype=np.float32) + 8) ** -0.75
    directions = fixed.standard_normal((words, dimensions), np.float32) * spread
    shares, names = 1 / (np.arange(words) + 10), pa.array([f"w{n}" for n in range(words)])

    def part(rows):
        rng, size = np.random.default_rng(rows.start + 1), rows.stop - rows.start
        chosen = np.sort(rng.choice(words, (size, 4), p=shares / shares.sum()))
        fresh = np.diff(chosen, prepend=-1) > 0
        offsets = np.cumsum([0, *fresh.sum(axis=1)], dtype=np.int32)
        columns = {
            "id": [f"d{n}" for n in range(rows.start, rows.stop)],
            "tags": pa.ListArray.from_arrays(offsets, names.take(chosen[fresh])),
        }
        if regions:
            centres = directions[chosen[:, np.arange(regions) % 4].ravel()]
            values = centres + 0.7 * spread * rng.standard_normal(centres.shape, np.float32)
            columns["regions"] = region_column(Bags(values, np.arange(size + 1) * regions))
        else:
            noise = 2 * spread * rng.standard_normal((size, dimensions), np.float32)
            columns["image_vector"] = vector_column(directions[chosen].sum(axis=1) + noise)
        return Dataset(pa.table(columns), {list(columns)[-1]: View(dimensions)})

    return write_dataset(map(part, blocks(count, 8192)), path)
