"""The metrics of ``evaluate``, for results that any system made and may have cut short."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
from scipy import sparse

from crossrank.core.arrays import Bools, Floats, Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.data.labels import Labels
from crossrank.core.data.queries import Queries
from crossrank.core.errors import CrossrankError, first_few
from crossrank.core.retrieval import metrics, relevance
from crossrank.core.retrieval.measuring import Exam
from crossrank.core.retrieval.pairing import Verdicts
from crossrank.core.retrieval.ranking import score_blocks
from crossrank.core.retrieval.run_files import as_results
from crossrank.core.retrieval.runs import (
    look_up,
    positions,
    rank_within,
    repeats,
    rows_of,
    split_by,
)
from crossrank.core.retrieval.verifying import parse_queries

log = logging.getLogger("crossrank")

SCORES = pa.schema(
    {
        **dict.fromkeys(("task", "ranker", "metric"), pa.string()),
        "value": pa.float64(),
        "truncated": pa.bool_(),
        "rows": pa.int64(),
    }
)
# Each metric's value, and whether the run lacks results that could change it.
Figures = dict[str, tuple[float, bool]]
# The ranks that a metric reads, if not all; and its value from the hits and the relevant counts.
Metric = tuple[int | None, Callable[[Bools, Ints], Floats]]
_WORDS_GIVEN = 5


def _trec_precision(hits: Bools, relevant: Ints) -> Floats:
    return np.asarray(metrics.average_precision(hits, within=True) * hits.sum(axis=1) / relevant)


def _ndcg(hits: Bools, relevant: Ints) -> Floats:
    """The relevant items that were not found go below the cut, where the best order sees them."""
    unfound = np.arange(hits.shape[1]) < (relevant - hits.sum(axis=1))[:, None]
    return metrics.ndcg(np.hstack([hits, unfound]), hits.shape[1])


_BY_WORD: dict[str, Metric] = {
    "word mAP": (None, _trec_precision),
    "word nDCG@10": (10, _ndcg),
    "word recall@10": (10, lambda hits, relevant: hits.sum(axis=1) / relevant),
}
_SEARCH: dict[str, Metric] = {
    "mAP": (None, _trec_precision),
    "precision@10": (10, lambda hits, _: metrics.precision_at(hits, 10)),
    "nDCG@10": (10, _ndcg),
}
_BY_CATEGORY: dict[str, Metric] = {
    "mAP@50": (50, lambda hits, _: metrics.average_precision(hits, within=True)),
    "trec mAP@50": (50, _trec_precision),
    "nDCG@10": (10, _ndcg),
}
_BY_PAIR: dict[str, Metric] = {
    f"recall@{k}": (k, lambda hits, _: metrics.hit_rate(hits, hits.shape[1])) for k in (1, 5, 10)
}


def score_results(
    dataset: Dataset, results: Any, *, task: str | None = None, split: str | None = None
) -> pa.Table:
    """Each metric of each ranker in ``results``, on the rows of ``split``, which may be ``all``.

    By default those are the test rows, since a system has usually seen the others. ``truncated``
    marks a figure that results missing from the run could change; they count as never found.
    """
    rows, records = relevance.judged_rows(dataset, split), []
    for run in split_by(as_results(results, task), "task", "ranker"):
        named = {key: run[key][0].as_py() for key in ("task", "ranker")}
        measure = {"annotate": _annotation, "search": _search, "match": _match}
        if named["task"] == "like":
            raise CrossrankError("Nothing says which rows are like an example, so none is scored.")
        figures = measure[named["task"].partition("-")[0]](run, dataset, rows)
        if not figures:
            raise CrossrankError(f"No chosen row of {dataset.name} is relevant to these queries.")
        for metric, (value, truncated) in figures.items():
            found = {"value": None if math.isnan(value) else value, "truncated": truncated}
            records.append(named | {"metric": metric, "rows": len(rows)} | found)
    if split is None and len(rows) == len(dataset):
        log.info("Every row was scored. Any that the system learned from will flatter it.")
    return pa.Table.from_pylist(records, SCORES)


@attrs.frozen(eq=False)
class _Cells:
    """The run's ``results`` that are judged, as (line, column) by line and then in rank order."""

    results: Ints
    lines: Ints
    columns: Ints

    @classmethod
    def of(cls, lines: Ints, columns: Ints) -> "_Cells":
        kept = np.flatnonzero((lines >= 0) & (columns >= 0))
        kept = np.delete(kept, repeats(lines[kept], columns[kept]))  # As 'Sky' after 'sky'.
        kept = kept[np.argsort(lines[kept], kind="stable")]
        return cls(kept, lines[kept], columns[kept])

    def within(self, part: slice) -> "_Cells":
        own = slice(*np.searchsorted(self.lines, [part.start, part.stop]))
        return _Cells(self.results[own], self.lines[own] - part.start, self.columns[own])


def _judged(found: Ints, dataset: Dataset) -> Ints:
    """``found`` is -1 for a result on a row that is not being scored."""
    if (found < 0).all():
        raise CrossrankError(
            f"None of these results is on the rows of {dataset.name} that are being scored. "
            "Name theirs with --split train, val, test or all."
        )
    if outside := np.count_nonzero(found < 0):
        log.info("Left out %s results on the rows of other splits.", f"{outside:,}")
    return found


def _images(ids: pa.ChunkedArray, dataset: Dataset, rows: Ints) -> Ints:
    rows_of(ids, dataset)
    return _judged(positions(ids, dataset.ids.take(rows)), dataset)


def _annotation(run: pa.Table, dataset: Dataset, rows: Ints) -> Figures:
    own = dataset.vocabulary(dataset.rows())
    vocabulary = own.including(run["item"].unique().to_pylist())
    cells = _Cells.of(_images(run["query"], dataset, rows), look_up(run["item"], vocabulary.column))
    everywhere = dataset.labels(vocabulary)
    labels, words = everywhere[rows], len(vocabulary)
    if not labels.counts.any():
        raise CrossrankError(f"The chosen rows of {dataset.name} have no words to judge by.")
    if (cells.columns >= len(own)).all():
        some = first_few(map(repr, vocabulary.words[len(own) :]))
        raise CrossrankError(f"{dataset.name} has none of the results' words: {some}.")
    verified = run["accepted"].null_count < len(run)
    accepted = np.asarray(run["accepted"].fill_null(False))

    # Blank words fill a short list, where the exam would otherwise take words that were not given.
    def judge(part: slice) -> Verdicts:
        block = cells.within(part)
        scores = np.full((part.stop - part.start, words + _WORDS_GIVEN), -np.inf)
        scores[:, words:], scores[block.lines, block.columns] = -len(run), -block.results
        verdicts = np.zeros(scores.shape, bool)
        verdicts[block.lines, block.columns] = accepted[block.results]
        return Verdicts(scores, verdicts if verified else None)

    blanks = sparse.csr_array((len(rows), _WORDS_GIVEN), dtype=np.float32)
    yes, rejected = (sparse.hstack([m, blanks], "csr") for m in (labels.yes, labels.rejected))
    exam = Exam(dataset, rows, Labels(yes, rejected, labels.complete), words + _WORDS_GIVEN)

    # No system is expected to list a word that only the scored rows have.
    expected = (everywhere.counts > labels.counts) | (len(rows) == len(dataset))
    expected[cells.columns] = True
    listed = np.bincount(cells.lines, minlength=len(rows))[labels.labelled]
    taken = np.bincount(cells.lines, accepted[cells.results], len(rows))[labels.labelled]
    more = listed < expected.sum()
    short = {"HitRate@3": listed < 3}
    short |= dict.fromkeys(("accepted precision", "accepted recall"), taken == listed)
    figures = {
        name: (measure.value, bool((more & short.get(name, listed < _WORDS_GIVEN)).any()))
        for (_, name), measure in exam.annotation_by(judge).items()
    }

    order, _ = rank_within(cells.columns, run["score"].to_numpy()[cells.results], cells.lines)
    by_word = _Cells.of(cells.columns[order], cells.lines[order])
    each_word = Queries(sparse.eye_array(words, dtype=np.float32, format="csr"))
    searched = _ranking(by_word, relevance.of_queries(each_word, labels), _BY_WORD)
    return figures | {name: (value, bool(more.any())) for name, (value, _) in searched.items()}


def _search(run: pa.Table, dataset: Dataset, rows: Ints) -> Figures:
    vocabulary = dataset.vocabulary(dataset.rows())
    any_word = run["task"][0].as_py() == "search-any"
    images = _images(run["item"], dataset, rows)
    queries, lines = parse_queries(run["query"], vocabulary, any_word)
    if unknown := run["query"].filter(lines < 0).unique().to_pylist():
        log.warning(
            "Left out queries with words that no row has: %s.", first_few(map(repr, unknown))
        )
    truth = relevance.of_queries(queries, dataset.labels(vocabulary)[rows])
    return _ranking(_Cells.of(lines, images), truth, _SEARCH)


def _match(run: pa.Table, dataset: Dataset, rows: Ints) -> Figures:
    task = run["task"][0].as_py()
    texts, images = ("item", "query") if task == "match-image" else ("query", "item")
    _images(run[images], dataset, rows)
    captions = dataset.has("captions") and -1 in positions(run[texts], dataset.ids)
    every_text = relevance.match_sides(dataset, dataset.rows(), "match-text", captions)[0][0]
    rows_of(run[texts], dataset, every_text if captions else None)
    (names, asked), (items, gallery) = relevance.match_sides(dataset, rows, task, captions)
    cells = _Cells.of(positions(run["query"], names), positions(run["item"], items))
    figures, categories = {}, dataset.codes("category")
    if (categories[rows] >= 0).all():
        truth = relevance.of_equals(categories[asked], categories[gallery])
        figures = _ranking(cells, truth, _BY_CATEGORY)
    return figures | _ranking(cells, relevance.of_equals(asked, gallery), _BY_PAIR)


def _ranking(cells: _Cells, truth: relevance.Relevance, chosen: dict[str, Metric]) -> Figures:
    """Means over the queries that have a relevant item. Unknown items are passed over."""
    values, truncated = defaultdict(list), dict.fromkeys(chosen, False)
    deepest = max(depth or 1 for depth, _ in chosen.values())
    for part in score_blocks(*truth.shape):
        block, answers = cells.within(part), truth.answers(part)
        found = answers[block.lines, block.columns]
        lines, found = block.lines[found != relevance.UNKNOWN], found[found != relevance.UNKNOWN]
        listed = np.bincount(lines, minlength=len(answers))
        hits = np.zeros((len(answers), min(max(listed.max(), deepest), truth.shape[1])), bool)
        hits[lines, np.arange(len(lines)) - (np.cumsum(listed) - listed)[lines]] = found > 0
        relevant = np.count_nonzero(answers == relevance.YES, axis=1)
        if not (asked := relevant > 0).any():
            continue
        unfound = hits.sum(axis=1) < relevant
        for name, (depth, metric) in chosen.items():
            values[name].append(metric(hits[asked, :depth], relevant[asked]))
            truncated[name] |= bool((unfound & (listed < (depth or math.inf))).any())
    return {name: (float(np.concatenate(v).mean()), truncated[name]) for name, v in values.items()}
