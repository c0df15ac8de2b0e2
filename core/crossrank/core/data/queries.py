"""A batch of word queries."""

from collections.abc import Callable

import attrs
import numpy as np

from crossrank.core.arrays import Floats, Sparse


@attrs.frozen(eq=False)
class Queries:
    """``words`` (queries, vocabulary) marks each query's words, of which it has at least one.

    An image should show all of them, or one of them if ``any_word``.
    """

    words: Sparse
    any_word: bool = False

    def __len__(self) -> int:
        return int(self.words.shape[0])

    def __getitem__(self, rows: slice) -> "Queries":
        return Queries(self.words[rows], self.any_word)

    def extreme(self, scores: Floats) -> Floats:
        """(images, words) to (queries, images): the worst word, or the best if any will do."""
        return self._reduce(np.maximum if self.any_word else np.minimum, scores)

    def probability(self, probabilities: Floats) -> Floats:
        """(images, words) to (queries, images): the chance that the whole query holds, taking its
        words as independent given the image."""
        return self._reduce(_either if self.any_word else np.multiply, probabilities)

    def _reduce(self, combine: Callable[[Floats, Floats], Floats], scores: Floats) -> Floats:
        by_word = np.ascontiguousarray(scores.T)
        starts, lengths = self.words.indptr[:-1], np.diff(self.words.indptr)
        result: Floats = by_word[self.words.indices[starts]]
        for position in range(1, lengths.max(initial=0)):
            longer = np.flatnonzero(lengths > position)
            words = self.words.indices[starts[longer] + position]
            result[longer] = combine(result[longer], by_word[words])
        return result


def _either(first: Floats, second: Floats) -> Floats:
    return np.asarray(first + (1 - first) * second)
