"""Which rows a model was fitted on, told again under another id or with other tags."""

from functools import cache
from hashlib import sha256
from itertools import pairwise

import attrs
import numpy as np

from crossrank.core.arrays import Bools, Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.data.vocabulary import word_key
from crossrank.core.retrieval.scoring import image_blocks
from crossrank.core.state import State


@attrs.frozen(eq=False)
class FittedRows(State):
    """A 64-bit digest of each row's ``names`` (its id and text) and of its image ``features``."""

    names: Ints
    features: Ints

    @classmethod
    def of(cls, dataset: Dataset, rows: Ints) -> "FittedRows":
        names, features, key = [], [], cache(word_key)
        for block in image_blocks(len(rows)):
            chosen = rows[block]
            words = dataset.word_lists.take(chosen).to_pylist()
            ids = dataset.ids.take(chosen).to_pylist()
            texts = dataset.text_vectors(chosen) if dataset.has("text_vector") else None
            for row, (name, own) in enumerate(zip(ids, words, strict=True)):
                text = "\0".join([name, *sorted(map(key, own or ()))]).encode()
                names.append(_digest(text if texts is None else text + texts[row].tobytes()))
            bags = dataset.images[chosen].regions
            features += [_digest(bags.values[a:b].data) for a, b in pairwise(bags.offsets.tolist())]
        return cls(*(np.frombuffer(b"".join(column), "<u8") for column in (names, features)))

    def __len__(self) -> int:
        return len(self.names)

    def among(self, dataset: Dataset) -> Bools:
        """(rows,): those with a fitted row's id and text, or the features of one that is absent.

        A row that shares features with a fitted row beside it is another document.
        """
        here = FittedRows.of(dataset, dataset.rows())
        absent = ~np.isin(self.names, here.names)
        return np.isin(here.names, self.names) | np.isin(here.features, self.features[absent])


def _digest(data: bytes | memoryview) -> bytes:
    return sha256(data).digest()[:8]
