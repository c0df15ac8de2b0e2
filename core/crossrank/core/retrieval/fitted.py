"""Everything that fitting on a dataset's rows yields, and the rows that it may use."""

import attrs
import numpy as np

from crossrank.core.arrays import Floats, Ints
from crossrank.core.data.dataset import Dataset, View
from crossrank.core.data.encoders import text_side
from crossrank.core.data.images import IMAGE_VIEWS
from crossrank.core.data.prompts import Prompts, prompt_vectors
from crossrank.core.data.training import Training
from crossrank.core.data.vocabulary import Vocabulary
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import RankerModel
from crossrank.core.retrieval.recipe import Recipe
from crossrank.core.state import State

MAX_WORDS = 100_000
_UNTAGGED = 2000


@attrs.frozen(eq=False)
class Fitted(State):
    """A ranker with what gives its columns meaning. ``counts`` of its ``rows`` had each word."""

    ranker: RankerModel
    vocabulary: Vocabulary
    counts: Floats
    rows: int
    views: dict[str, View]
    prompts: Prompts | None = None

    @classmethod
    def of(cls, recipe: Recipe, dataset: Dataset, rows: Ints) -> "Fitted":
        vocabulary, train = training_set(dataset, rows, recipe.seed)
        return cls(
            recipe.fit(train),
            vocabulary,
            train.labels.counts,
            len(train),
            dataset.views,
            train.prompts,
        )

    def check(self, dataset: Dataset, views: tuple[str, ...] = IMAGE_VIEWS) -> None:
        """Refuse a dataset whose vectors are not of the kind that was fitted."""
        for name in views:
            ours, theirs = self.views.get(name), dataset.views.get(name)
            if ours != theirs:
                encoder = next((v.encoder for v in self.views.values() if v.encoder), None)
                remedy = (
                    f"Import it with --encoder {encoder}" if encoder else "Supply the same kind"
                )
                raise CrossrankError(
                    f"The model and {dataset.name} have different features: {name} is "
                    f"{ours or 'absent'} in the model, but {theirs or 'absent'} there. "
                    f"{remedy}, or fit a model on it."
                )

    def need_words(self, task: str) -> None:
        if not len(self.vocabulary):
            raise CrossrankError(
                f"This model was fitted on data with no words, so it cannot {task}. Use 'match'."
            )


def usable_rows(dataset: Dataset, rows: Ints, maps: bool) -> Ints:
    """Those of ``rows`` that can teach or test: any with a word known or, to a mapper, a text."""
    if maps and dataset.has("text_vector"):
        return rows
    return rows[dataset.labels(dataset.vocabulary(rows)).labelled[rows]]


def training_rows(dataset: Dataset, maps: bool) -> Ints:
    """The usable rows outside the test split."""
    rows = usable_rows(dataset, np.flatnonzero(~dataset.in_split("test")), maps)
    if not len(dataset.vocabulary(rows)) and not (maps and dataset.has("text_vector")):
        remedy = (
            "Its text vectors suit a mapper: pass --mapper."
            if dataset.has("text_vector") and not maps
            else "Import a table with a 'tags' or 'caption' column."
        )
        raise CrossrankError(
            f"{dataset.name} has no tags or captions to learn from outside its test split. {remedy}"
        )
    if len(rows) < 2:
        raise CrossrankError(f"{dataset.name} needs at least two rows to learn from.")
    return rows


def training_set(dataset: Dataset, rows: Ints, seed: int) -> tuple[Vocabulary, Training]:
    vocabulary = dataset.vocabulary(rows)
    if len(vocabulary) > MAX_WORDS:
        raise CrossrankError(
            f"{dataset.name} has {len(vocabulary):,} distinct words; the limit is {MAX_WORDS:,}."
        )
    train = dataset.training(rows, vocabulary, seed)
    if not len(vocabulary):
        return vocabulary, train
    bare = np.flatnonzero(~dataset.labels(vocabulary).labelled & ~dataset.in_split("test"))
    untagged = dataset.images[np.sort(train.rng().permutation(bare)[:_UNTAGGED])]
    prompts = None
    if side := text_side(dataset):
        words = prompt_vectors(side.embed, vocabulary.words)
        prompts = Prompts.fit(words, side.columns, train.images, train.labels)
    return vocabulary, attrs.evolve(
        train, untagged=untagged if len(bare) else None, prompts=prompts
    )
