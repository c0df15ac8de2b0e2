"""What ``fit`` is given."""

from functools import cached_property

import attrs
import numpy as np

from crossrank.core.arrays import Bools, Floats, Ints, Sparse
from crossrank.core.data.images import Images
from crossrank.core.data.labels import Labels
from crossrank.core.data.splits import find_groups
from crossrank.core.numerics.reduction import unit_rows


@attrs.frozen(eq=False)
class Training:
    """Training rows: their images, what is known of their words, and the seed to use."""

    images: Images
    labels: Labels
    seed: int = 0
    text_vectors: Floats | None = None
    # The numbered ``group`` column, negative where a row has none.
    given_groups: Ints | None = None

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Ints | Bools) -> "Training":
        return Training(
            self.images[rows],
            self.labels[rows],
            self.seed,
            None if self.text_vectors is None else self.text_vectors[rows],
            None if self.given_groups is None else self.given_groups[rows],
        )

    def rng(self) -> np.random.Generator:
        """A new generator, which repeats for the same seed."""
        return np.random.default_rng(self.seed)

    @cached_property
    def groups(self) -> Ints:
        """(rows,): rows with one number must be held out together."""
        return find_groups(self.images.vectors, self.given_groups)

    @cached_property
    def word_weights(self) -> Floats:
        """(words,): the square root of the inverse document frequency."""
        inverse = np.log((1 + len(self)) / (1 + self.labels.counts)) + 1
        return np.asarray(np.sqrt(inverse), np.float32)

    @cached_property
    def texts(self) -> Floats:
        """(rows, dimensions): the dataset's text vectors, or else its weighted words."""
        if self.text_vectors is not None:
            return self.text_vectors
        return word_vectors(self.labels.yes, self.word_weights)


def word_vectors(words: Sparse, weights: Floats) -> Floats:
    """(texts, words): each text's weighted words, at unit length."""
    return unit_rows(words.toarray() * weights)
