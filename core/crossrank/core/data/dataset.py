"""A dataset: one Arrow row for each document, and the encoder behind each view."""

import importlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crossrank.core import store
from crossrank.core.arrays import Bools, Floats, Ints, Sparse
from crossrank.core.data.exporting import METADATA_KEY, export_parquet
from crossrank.core.data.images import IMAGE_VIEWS, Images
from crossrank.core.data.labels import Labels, indicator
from crossrank.core.data.stored import Stored
from crossrank.core.data.training import Training
from crossrank.core.data.vectors import column_vectors, gather
from crossrank.core.data.vocabulary import Vocabulary, caption_words
from crossrank.core.errors import CrossrankError
from crossrank.core.parallel import blocks
from crossrank.core.state import State

VIEWS = (*IMAGE_VIEWS, "text_vector")
SPLITS = ("train", "val", "test")
PART_ROWS = 8192


@attrs.frozen
class View(State):
    """A vector column's width and maker. ``encoder`` is a spec, or None for the user's own."""

    dimensions: int
    encoder: str | None = None
    fingerprint: str | None = None

    def __str__(self) -> str:
        maker = f"from {self.encoder} ({self.fingerprint})" if self.encoder else "supplied"
        return f"{self.dimensions} numbers, {maker}"


@attrs.frozen(eq=False, repr=False)
class Dataset:
    """``table`` has the columns of the contract, already checked."""

    table: pa.Table
    views: dict[str, View]
    name: str = "the dataset"
    # Turns a view's spec back into its encoder. The registry supplies it.
    build_encoder: Callable[[str], Any] | None = None
    source: Stored | None = None

    @classmethod
    def open(cls, path: str | Path) -> "Dataset":
        """Map a dataset folder into memory."""
        stored = Stored.open(Path(path))
        views = {name: View(**view) for name, view in stored.manifest["views"].items()}
        return cls(stored.table, views, str(path), source=stored)

    @property
    def stored(self) -> Stored | None:
        """The folder that holds exactly these rows, if one does."""
        return self.source if self.source and self.source.table is self.table else None

    def __reduce__(self) -> tuple[Any, ...]:
        rows = self.stored or self.table
        return _rebuild, (rows, self.views, self.name, self.build_encoder)

    @classmethod
    def from_frame(cls, frame: Any, *, like: "Dataset | None" = None) -> "Dataset":
        """From a pyarrow, pandas or polars table that brings its vectors, checked as by ``import``.

        Data frames forget which encoder made the vectors: ``like`` is the dataset they came from.
        """
        from crossrank.core.importing.frames import frame_table
        from crossrank.core.importing.rows import check_rows  # It builds on this module.

        table = frame_table(frame)
        if like is not None:
            table = table.replace_schema_metadata(like.to_arrow().schema.metadata)
        dataset, _ = check_rows(table, "the table", Path.cwd())
        if not any(dataset.has(view) for view in IMAGE_VIEWS):
            raise CrossrankError(
                "The table has no 'image_vector' or 'regions'. import_dataset encodes its photos."
            )
        if like is None:
            return dataset
        return attrs.evolve(like, table=dataset.table, views=dataset.views, name=dataset.name)

    def to_arrow(self) -> pa.Table:
        """The rows without a copy. The schema's metadata names the encoders."""
        views = json.dumps({name: attrs.asdict(view) for name, view in self.views.items()})
        return self.table.replace_schema_metadata({METADATA_KEY: views})

    def to_pandas(self) -> Any:
        return self.table.to_pandas()

    def to_polars(self) -> Any:
        return importlib.import_module("polars").from_arrow(self.table, rechunk=False)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets any library that speaks Arrow read the rows."""
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def save(self, path: str | Path) -> "Dataset":
        parts = (
            attrs.evolve(self, table=self.table[rows]) for rows in blocks(len(self), PART_ROWS)
        )
        return write_dataset(parts, Path(path))

    def export(self, path: str | Path) -> None:
        """Write a Parquet file that ``import`` reads back whole, encoders included."""
        export_parquet(self.to_arrow(), Path(path))

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self):,} rows of {', '.join(self.table.column_names)}>"

    def has(self, column: str) -> bool:
        return column in self.table.column_names

    @cached_property
    def ids(self) -> pa.Array:
        return self.table["id"].combine_chunks()

    @cached_property
    def images(self) -> Images:
        return Images.among(self.stored or self.table, np.arange(len(self)))

    def text_vectors(self, rows: Ints) -> Floats:
        return column_vectors(gather(self.table["text_vector"], rows))

    def codes(self, column: str) -> Ints:
        """(rows,): a number for each distinct value of a text column, and -1 for none."""
        if not self.has(column):
            return np.full(len(self), -1)
        encoded = self.table[column].combine_chunks().dictionary_encode()
        return np.asarray(encoded.indices.fill_null(-1))

    def in_split(self, split: str) -> Bools:
        if not self.has("split"):
            return np.zeros(len(self), bool)
        return np.asarray(pc.equal(self.table["split"], split).fill_null(False))

    def rows(self, split: str | None = None) -> Ints:
        """The positions of a split's rows, or of all."""
        if split is None:
            return np.arange(len(self))
        rows = np.flatnonzero(self.in_split(split.lower()))
        if not len(rows):
            present = [name for name in SPLITS if self.in_split(name).any()]
            raise CrossrankError(
                f"{self.name} has no rows in split {split!r}. "
                f"Its splits: {', '.join(present) or 'none'}."
            )
        return rows

    @property
    def has_words(self) -> bool:
        return self.has("tags") or self.has("captions")

    @property
    def word_source(self) -> Literal["tags", "captions"]:
        """Captions give the words only where no row has tags."""
        return "captions" if self.has("captions") and not self.has("tags") else "tags"

    @cached_property
    def word_lists(self) -> pa.Array:
        """Each row's words, or null for a row that is not tagged yet."""
        if self.word_source == "tags":
            return self._lists("tags")
        captions = self.table["captions"].to_pylist()
        words = [row and sorted(set(caption_words(" ".join(row)))) for row in captions]
        return pa.array(words, pa.list_(pa.string()))

    def vocabulary(self, rows: Ints) -> Vocabulary:
        """The words that are yes on any of ``rows``."""
        words = self.word_lists.take(rows).flatten().unique().to_pylist()
        return Vocabulary((), self.word_source).including(words)

    def labels(self, vocabulary: Vocabulary) -> Labels:
        """Every row's words, matched to ``vocabulary`` by name. Other words are left out."""
        complete = np.asarray(self.word_lists.is_valid())
        if self.has("tags_complete"):
            complete = complete & np.asarray(self.table["tags_complete"].fill_null(True))
        rejected = word_cells(self._lists("rejected_tags"), vocabulary)
        return Labels(word_cells(self.word_lists, vocabulary), rejected, complete)

    def training(self, rows: Ints, vocabulary: Vocabulary, seed: int) -> Training:
        texts = self.text_vectors(rows) if self.has("text_vector") else None
        labels = self.labels(vocabulary)[rows]
        return Training(self.images[rows], labels, seed, texts, self.codes("group")[rows])

    def info(self) -> dict[str, object]:
        words = self.vocabulary(self.rows())
        facts: dict[str, object] = {
            "rows": len(self),
            "columns": ", ".join(self.table.column_names),
            "rows with words": int((np.diff(self.labels(words).yes.indptr) > 0).sum()),
            "words": len(words),
        }
        if self.has("split"):
            splits = Counter(self.table["split"].to_pylist())
            facts |= {f"{name} rows": splits[name] for name in SPLITS if splits[name]}
        for column, label in (("category", "categories"), ("group", "groups")):
            if self.has(column):
                facts[label] = int(self.codes(column).max()) + 1
        return facts | {name: str(view) for name, view in self.views.items()}

    def word_info(self) -> pa.Table:
        """Each word and the rows that have it, commonest first."""
        vocabulary = self.vocabulary(self.rows())
        return word_table(vocabulary, self.labels(vocabulary).counts)

    def _lists(self, column: str) -> pa.Array:
        if self.has(column):
            return self.table[column].combine_chunks()
        return pa.nulls(len(self), pa.list_(pa.string()))


def _rebuild(rows: Stored | pa.Table, *fields: Any) -> Dataset:
    stored = rows if isinstance(rows, Stored) else None
    return attrs.evolve(Dataset(stored.table if stored else rows, *fields), source=stored)


def word_table(vocabulary: Vocabulary, counts: Floats, **more: pa.Array) -> pa.Table:
    words = pa.array(vocabulary.words, pa.string())
    table = pa.table({"word": words, "rows": counts.astype(np.int64), **more})
    return table.sort_by([("rows", "descending")])


def word_cells(lists: pa.Array, vocabulary: Vocabulary) -> Sparse:
    """(rows, words) from an Arrow list of words for each row."""
    words = lists.flatten().dictionary_encode()
    found = [vocabulary.column(word) for word in words.dictionary.to_pylist()]
    lookup = np.array([-1 if column is None else column for column in found], np.int64)
    columns = lookup[words.indices.to_numpy()]
    rows = np.repeat(np.arange(len(lists)), lists.value_lengths().fill_null(0).to_numpy())
    return indicator(rows[columns >= 0], columns[columns >= 0], (len(lists), len(vocabulary)))


def write_dataset(parts: Iterable[Dataset], path: Path) -> Dataset:
    """Store parts as they come, so that only one is in memory, and open the result."""
    with store.writing(path, "dataset") as staging:
        stage_parts(parts, staging)
    return Dataset.open(path)


def stage_parts(parts: Iterable[Dataset], staging: store.Staging) -> None:
    for part in parts:
        views = {name: attrs.asdict(view) for name, view in part.views.items()}
        staging.manifest = {"rows": staging.manifest.get("rows", 0) + len(part), "views": views}
        write_arrow(part.table, staging.new_file("part", ".arrow"))
        del part  # Else it lives on while the next is gathered.


def write_arrow(table: pa.Table, file: Path) -> None:
    with pa.ipc.new_file(str(file), table.schema) as writer:
        writer.write_table(table.combine_chunks())
