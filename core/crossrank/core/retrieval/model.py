"""A fitted model, and what it can be asked. Every answer is an Arrow table."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core import store
from crossrank.core.arrays import Floats
from crossrank.core.data.dataset import Dataset, word_table
from crossrank.core.data.labels import word_matrix
from crossrank.core.data.queries import Queries
from crossrank.core.retrieval.evaluation import evaluate
from crossrank.core.retrieval.fitted import Fitted, training_rows
from crossrank.core.retrieval.matching import prepare_matching
from crossrank.core.retrieval.memory import FittedRows
from crossrank.core.retrieval.pairing import Pair, Verdicts, judge_images, judge_words
from crossrank.core.retrieval.ranking import score_blocks
from crossrank.core.retrieval.recipe import Provider, Recipe
from crossrank.core.retrieval.results import collect_results, only_accepted
from crossrank.core.retrieval.scoring import image_blocks
from crossrank.core.retrieval.topics import describe_topics
from crossrank.core.state import State, pack, unpack


@attrs.frozen(eq=False, repr=False)
class Model(State):
    recipe: Recipe
    fitted: Fitted
    rows: FittedRows

    @classmethod
    def fit(cls, recipe: Recipe, dataset: Dataset) -> "Model":
        """Fit on every usable row outside the test split."""
        rows = training_rows(dataset, recipe.maps)
        return cls(recipe, Fitted.of(recipe, dataset, rows), FittedRows.of(dataset, rows))

    @classmethod
    def open(cls, path: str | Path, load: Callable[[Provider], object]) -> "Model":
        """Read a model folder, once ``load`` has made each of its plugins available."""
        manifest = store.read_manifest(Path(path), "model")
        for plugin in manifest["plugins"]:
            load(Provider(**plugin))
        with np.load(Path(path, manifest["files"][0]["name"]), allow_pickle=False) as stored:
            arrays = [stored[f"arr_{position}"] for position in range(len(stored))]
        model: Model = unpack(manifest["model"], arrays)
        return model

    def save(self, path: str | Path) -> None:
        arrays: list[Floats] = []
        choices = filter(None, [self.recipe.ranker, self.recipe.verifier])
        plugins = [attrs.asdict(plugin) for choice in choices for plugin in choice.providers]
        with store.writing(Path(path), "model") as staging:
            staging.manifest = {"plugins": plugins, "model": pack(self, arrays)}
            np.savez(staging.new_file("arrays", ".npz"), *arrays)

    def __repr__(self) -> str:
        return f"<Model {self.fingerprint}: {len(self.words):,} words, {len(self.rows):,} rows>"

    @property
    def words(self) -> tuple[str, ...]:
        return self.fitted.vocabulary.words

    @cached_property
    def fingerprint(self) -> str:
        """The ``ranker`` field of results: the plugins' names, and a digest of their state."""
        choices = filter(None, [self.recipe.ranker, self.recipe.verifier])
        return fingerprint("/".join(choice.name for choice in choices), self.fitted)

    def annotate(
        self, dataset: Dataset, *, top: int = 5, split: str | None = None, accepted: bool = False
    ) -> pa.Table:
        """The ``top`` words for each image; with ``accepted``, those of them that are accepted."""
        self.fitted.need_words("annotate")
        self.fitted.check(dataset)
        rows = dataset.rows(split)
        images = dataset.images[rows]
        results = collect_results(
            "annotate",
            self.fingerprint,
            dataset.ids.take(rows),
            pa.array(self.words),
            lambda part: judge_words(self.fitted.ranker, images[part], len(self.words)),
            image_blocks(len(rows)),
            top,
        )
        return only_accepted(results) if accepted else results

    def search(
        self,
        dataset: Dataset,
        queries: str | Sequence[str],
        *,
        top: int = 10,
        split: str | None = None,
        accepted: bool = False,
        any_word: bool = False,
    ) -> pa.Table:
        """The ``top`` images for each query: with all of its words, or with ``any_word``."""
        self.fitted.need_words("search")
        self.fitted.check(dataset)
        texts = [queries] if isinstance(queries, str) else list(dict.fromkeys(queries))
        columns = [self.fitted.vocabulary.parse(text) for text in texts]
        asked = Queries(word_matrix(columns, len(self.words)), any_word)
        rows = dataset.rows(split)
        results = collect_results(
            "search",
            self.fingerprint,
            pa.array(texts, pa.string()),
            dataset.ids.take(rows),
            lambda part: judge_images(self.fitted.ranker, asked[part], dataset.images[rows]),
            score_blocks(len(texts), len(rows)),
            top,
        )
        return only_accepted(results) if accepted else results

    def match(
        self, dataset: Dataset, source: str, *, top: int = 10, split: str | None = None
    ) -> pa.Table:
        """From ``"image"``, the ``top`` texts for each image; from ``"text"``, the reverse."""
        self.fitted.check(dataset)
        matching = prepare_matching(self.fitted, dataset, dataset.rows(split))
        queries, gallery = matching.sides(source)
        return collect_results(
            f"match-{source}",
            self.fingerprint,
            queries.ids,
            gallery.ids,
            lambda part: Verdicts(matching.scores(source, part)),
            score_blocks(len(queries), len(gallery)),
            top,
        )

    def evaluate(self, dataset: Dataset) -> pa.Table:
        """Each metric on rows that the model was not fitted on, beside its baseline."""
        self.fitted.check(dataset)
        return evaluate(self.fitted, self.recipe, self.rows.among(dataset), dataset)

    def info(self) -> dict[str, object]:
        recipe, ranker = self.recipe, self.fitted.ranker
        facts: dict[str, object] = {
            "fingerprint": self.fingerprint,
            "mapper" if recipe.maps else "ranker": recipe.ranker.spec,
            "verifier": recipe.verifier.spec if recipe.verifier else "none",
            "seed": recipe.seed,
            "rows": len(self.rows),
            "words": len(self.words),
        }
        if isinstance(ranker, Pair) and (expected := ranker.verifier.expectation):
            facts["target precision"] = recipe.precision
            facts["held-out precision"] = expected.precision
            facts["held-out recall"] = expected.recall
        return facts | {name: str(view) for name, view in self.fitted.views.items()}

    def topics(self, top: int = 8) -> pa.Table:
        """The ``top`` words of each topic or component; no rows if the model has none."""
        return describe_topics(self.fitted, top)

    def word_info(self) -> pa.Table:
        """Each word and the training rows that have it, commonest first."""
        return word_table(self.fitted.vocabulary, self.fitted.counts)


def fingerprint(name: str, fitted: Fitted) -> str:
    arrays: list[Floats] = []
    digest = blake2b(json.dumps(pack(fitted, arrays)).encode(), digest_size=4)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return f"{name}@{digest.hexdigest()}"
