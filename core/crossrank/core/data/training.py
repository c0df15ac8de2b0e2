"""What ``fit`` is given."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import attrs
import numpy as np

from crossrank.core.arrays import Bools, Floats, Ints, Sparse
from crossrank.core.data.images import Images
from crossrank.core.data.labels import Labels
from crossrank.core.data.novelty import novelty
from crossrank.core.data.prompts import Prompts
from crossrank.core.data.splits import assign_folds, choose_probes, find_groups
from crossrank.core.numerics.reduction import unit_rows
from crossrank.core.parallel import progress

T = TypeVar("T")

FOLDS = 5
# Calibration needs no more held-out (row, word) cells than this, and no more rows than these.
_HELD_CELLS, _HELD_ROWS = 4_000_000, (1500, 8000)


@attrs.frozen(eq=False)
class Training:
    """Training rows: their images, what is known of their words, and the seed to use."""

    images: Images
    labels: Labels
    seed: int = 0
    text_vectors: Floats | None = None
    # The numbered ``group`` column, negative where a row has none.
    given_groups: Ints | None = None
    # A sample of the dataset's rows that are not tagged yet: what the model will be used on.
    untagged: Images | None = None
    # With an encoder of both photos and text, the words in the images' space.
    prompts: Prompts | None = None
    # Those of the set that these rows were taken from, so that texts stay comparable.
    _word_weights: Floats | None = None
    _shared: dict[Hashable, Any] = attrs.field(init=False, factory=dict)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: slice | Ints | Bools) -> "Training":
        return Training(
            self.images[rows],
            self.labels[rows],
            self.seed,
            None if self.text_vectors is None else self.text_vectors[rows],
            None if self.given_groups is None else self.given_groups[rows],
            self.untagged,
            self.prompts,
            self.word_weights,
        )

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """``compute()``, kept under ``key``: ``compare`` fits one verifier for many rankers."""
        if key not in self._shared:
            self._shared[key] = compute()
        kept: T = self._shared[key]
        return kept

    def rng(self) -> np.random.Generator:
        """A new generator, which repeats for the same seed."""
        return np.random.default_rng(self.seed)

    @cached_property
    def groups(self) -> Ints:
        """(rows,): rows with one number must be held out together."""
        sampled = len(self.held_rows) < len(self) and len(self) > 2 * self._held_limit
        return find_groups(self.images, self.given_groups, self.held_rows if sampled else None)

    @cached_property
    def novelty(self) -> float:
        """0 if these rows are a fair sample of the untagged ones, and up to 1 if not."""
        return 0.0 if self.untagged is None else novelty(self.images, self.untagged, self.groups)

    @cached_property
    def held_rows(self) -> Ints:
        """The rows for which held-out scores are given: the labelled ones, or a sample of many."""
        rows = np.flatnonzero(self.labels.labelled) if self.labels.words else np.arange(len(self))
        given = np.full(len(self), -1) if self.given_groups is None else self.given_groups
        return choose_probes(rows, given, self._held_limit, self.seed)

    @property
    def _held_limit(self) -> int:
        return int(np.clip(_HELD_CELLS // max(1, self.labels.words), *_HELD_ROWS))

    def hold_out(self, score: Callable[[Bools, Bools], Floats]) -> Floats:
        """(held rows, words) from ``score(rows to learn from, rows to score)`` on each fold."""
        held = self.held_rows
        # A small sample of a large set is held out all at once.
        once = len(held) <= np.count_nonzero(self.labels.labelled) / FOLDS
        folds = np.zeros(len(held)) if once else assign_folds(self.groups[held], FOLDS, self.seed)
        scores = np.empty((len(held), self.labels.words))
        for fold in progress(np.unique(folds), "Holding out"):
            scored = np.isin(np.arange(len(self)), held[folds == fold])
            scores[folds == fold] = score(~np.isin(self.groups, self.groups[scored]), scored)
        return scores

    @cached_property
    def word_weights(self) -> Floats:
        inherited = self._word_weights
        return word_weights(self.labels.counts, len(self)) if inherited is None else inherited

    @cached_property
    def texts(self) -> Floats:
        """(rows, dimensions): the dataset's text vectors, or else its weighted words."""
        if self.text_vectors is not None:
            return self.text_vectors
        return word_vectors(self.labels.yes, self.word_weights)


def word_weights(counts: Floats, rows: int) -> Floats:
    """(words,): the square root of the inverse document frequency."""
    return np.asarray(np.sqrt(np.log((1 + rows) / (1 + counts)) + 1), np.float32)


def word_vectors(words: Sparse, weights: Floats) -> Floats:
    """(texts, words): each text's weighted words, at unit length."""
    return unit_rows(words.toarray() * weights)
