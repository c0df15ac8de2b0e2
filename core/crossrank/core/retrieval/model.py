"""A fitted model, and what it can be asked. Every answer is an Arrow table."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crossrank.core import store
from crossrank.core.arrays import Floats
from crossrank.core.data.dataset import Dataset, word_table
from crossrank.core.errors import CrossrankError
from crossrank.core.parallel import spreading
from crossrank.core.retrieval.annotating import annotations
from crossrank.core.retrieval.evaluation import evaluate
from crossrank.core.retrieval.fitted import Fitted, training_rows
from crossrank.core.retrieval.fusion import FusedRanker
from crossrank.core.retrieval.matching import prepare_matching
from crossrank.core.retrieval.memory import FittedRows
from crossrank.core.retrieval.pairing import Pair, Verdicts, unverified
from crossrank.core.retrieval.ranking import score_blocks
from crossrank.core.retrieval.recipe import Provider, Recipe
from crossrank.core.retrieval.results import collect, only_accepted, result_batches
from crossrank.core.retrieval.routes import example_space, route_queries
from crossrank.core.retrieval.run_files import as_results
from crossrank.core.retrieval.runs import split_by
from crossrank.core.retrieval.searching import search_results
from crossrank.core.retrieval.topics import describe_topics
from crossrank.core.retrieval.verifying import verify_candidates
from crossrank.core.state import State, digest, pack, unpack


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

        def read(manifest: dict[str, Any]) -> Model:
            for plugin in manifest["plugins"]:
                load(Provider(**plugin))
            with np.load(Path(path, manifest["files"][0]["name"]), allow_pickle=False) as stored:
                arrays = [stored[f"arr_{position}"] for position in range(len(stored))]
            model: Model = unpack(manifest["model"], arrays)
            return model

        return store.reading(Path(path), "model", read)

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
    def _digest(self) -> str:
        return digest(self.fitted)

    @property
    def fingerprint(self) -> str:
        """The ``ranker`` field of results: the plugins' names, and a digest of their state."""
        choices = filter(None, [self.recipe.ranker, self.recipe.verifier])
        return f"{'/'.join(choice.name for choice in choices)}@{self._digest[:8]}"

    def annotate(
        self,
        dataset: Dataset,
        *,
        top: int = 5,
        split: str | None = None,
        accepted: bool = False,
        new_words: Sequence[str] = (),
        executor: Executor | None = None,
    ) -> pa.Table:
        """The ``top`` words for each image; with ``accepted``, those of them that are accepted.

        ``new_words`` compete from their text alone, unverified, if the encoder reads text.
        """
        return collect(
            self.annotate_batches(
                dataset,
                top=top,
                split=split,
                accepted=accepted,
                new_words=new_words,
                executor=executor,
            )
        )

    def annotate_batches(
        self,
        dataset: Dataset,
        *,
        top: int = 5,
        split: str | None = None,
        accepted: bool = False,
        new_words: Sequence[str] = (),
        executor: Executor | None = None,
    ) -> Iterator[pa.RecordBatch]:
        """``annotate``, a few hundred images at a time."""
        self.fitted.need_words("annotate")
        self.fitted.check(dataset)
        with spreading(executor):
            found = annotations(
                self.fitted, self.fingerprint, dataset, dataset.rows(split), top, new_words
            )
        return self._accepted(found) if accepted else found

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
        """The ``top`` images for each query: with all of its words, or with ``any_word``.

        Where an encoder reads text, other words and whole sentences work too, unverified.
        """
        self.fitted.need_words("search")
        self.fitted.check(dataset)
        texts = [queries] if isinstance(queries, str) else list(dict.fromkeys(queries))
        task, rows = "search-any" if any_word else "search", dataset.rows(split)
        found: Iterator[pa.RecordBatch] = chain.from_iterable(
            search_results(task, self.fingerprint, self._digest, route, dataset, rows, top)
            for route in route_queries(self.fitted, dataset, texts, any_word)
        )
        results = collect(self._accepted(found) if accepted else found)
        asked = pc.index_in(results["query"], pa.array(texts, pa.string()))
        return results.take(pc.sort_indices(asked))

    def similar(
        self, dataset: Dataset, examples: Dataset, *, top: int = 10, split: str | None = None
    ) -> pa.Table:
        """The ``top`` images most like each of ``examples``, by the cosine of centred vectors."""
        self.fitted.check(dataset)
        self.fitted.check(examples)
        route, rows = example_space(dataset, examples), dataset.rows(split)
        return collect(
            search_results("like", self.fingerprint, self._digest, route, dataset, rows, top)
        )

    def _accepted(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if not isinstance(self.fitted.ranker, Pair):
            raise CrossrankError(
                "This model has no verifier, so nothing is accepted or withheld. "
                "Fit it with a verifier, or leave out --accepted."
            )
        return only_accepted(batches)

    def match(
        self, dataset: Dataset, source: str, *, top: int = 10, split: str | None = None
    ) -> pa.Table:
        """From ``"image"``, the ``top`` texts for each image; from ``"text"``, the reverse."""
        return collect(self.match_batches(dataset, source, top=top, split=split))

    def match_batches(
        self, dataset: Dataset, source: str, *, top: int = 10, split: str | None = None
    ) -> Iterator[pa.RecordBatch]:
        """``match``, a block of queries at a time."""
        self.fitted.check(dataset)
        matching = prepare_matching(self.fitted, dataset, dataset.rows(split))
        queries, gallery = matching.sides(source)
        return result_batches(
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
        """Each word's training rows, commonest first. With a calibrated verifier, also the
        held-out precision and recall of its accepted tags, and whether it is always withheld."""
        ranker, more = self.fitted.ranker, {}
        if isinstance(ranker, Pair) and (expected := ranker.verifier.expectation):
            nothing = np.tile([np.nan, 0], (len(self.words), 1))
            rates = nothing if expected.by_word is None else expected.by_word
            more = {
                name: pa.array(column, from_pandas=True)
                for name, column in zip(("precision", "recall"), rates.T, strict=True)
            }
            more["withheld"] = ranker.trusted(np.ones(len(self.words))) == 0
        return word_table(self.fitted.vocabulary, self.fitted.counts, **more)

    def verify(
        self, dataset: Dataset, results: object, *, task: str | None = None, accepted: bool = False
    ) -> pa.Table:
        """Any system's candidates, in a table or a file, ordered and judged by the verifier.

        It weighs the ranker's score only if they came from this model, or from its ranker fitted
        alike without a verifier. Any others it judges by its own evidence alone.
        """
        pair, recipe = self.fitted.ranker, self.recipe
        if not isinstance(pair, Pair) or recipe.verifier is None:
            raise CrossrankError("This model has no verifier. Fit it without --verifier none.")
        self.fitted.check(dataset)
        bare = fingerprint(recipe.ranker.name, attrs.evolve(self.fitted, ranker=unverified(pair)))
        alone = fingerprint(recipe.verifier.name, attrs.evolve(self.fitted, ranker=pair.alone()))
        verified = []
        for run in split_by(as_results(results, task), "task"):
            ours = set(run["ranker"].unique().to_pylist()) <= {self.fingerprint, bare}
            judge, name = (pair, self.fingerprint) if ours else (pair.alone(), alone)
            verified.append(verify_candidates(judge, name, self.fitted.vocabulary, dataset, run))
        judged = pa.concat_tables(verified)
        return collect(only_accepted(judged.to_batches())) if accepted else judged

    def ranker_shares(self) -> list[tuple[str, float]]:
        """Each fused ranker's name and how much it moves the result; empty if none is fused."""
        ranker = unverified(self.fitted.ranker)
        if not isinstance(ranker, FusedRanker):
            return []
        names = (provider.name for provider in self.recipe.ranker.providers)
        return list(zip(names, ranker.shares.tolist(), strict=True))


def fingerprint(name: str, fitted: Fitted) -> str:
    return f"{name}@{digest(fitted)[:8]}"
