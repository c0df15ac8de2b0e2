"""What a dataset says is relevant to each query: the truth behind ``score`` and behind qrels."""

import logging
from collections.abc import Callable, Sequence

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Floats, Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.data.labels import Labels, word_matrix
from crossrank.core.data.queries import Queries
from crossrank.core.errors import CrossrankError
from crossrank.core.retrieval.matching import each_caption
from crossrank.core.retrieval.ranking import score_blocks
from crossrank.core.retrieval.runs import TASKS

log = logging.getLogger("crossrank")

# In this order, the least of several is "all of them" and the greatest is "any of them".
NO, UNKNOWN, YES = -1, 0, 1
MAX_QRELS = 50_000_000
QRELS = pa.schema({"query": pa.string(), "item": pa.string(), "relevance": pa.int64()})


@attrs.frozen(eq=False)
class Relevance:
    """``answers`` of some queries is (queries, items), each NO, UNKNOWN or YES."""

    shape: tuple[int, int]
    answers: Callable[[slice], Floats]


def judged_rows(dataset: Dataset, split: str | None) -> Ints:
    """The rows of ``split``, which may be ``all``. By default the test rows, if there are any."""
    if split is None and dataset.in_split("test").any():
        split = "test"
    return dataset.rows(None if split == "all" else split)


def answers(labels: Labels, words: Ints | slice = slice(None)) -> Floats:
    """(rows, words)."""
    known = labels.complete[:, None] | (labels.reviewed[:, words].toarray() > 0)
    return np.where(labels.yes[:, words].toarray() > 0, YES, NO * known).astype(np.int8)


def of_queries(queries: Queries, labels: Labels) -> Relevance:
    """Rows are relevant if they have all of a query's words, or any if that will do."""

    def answer(part: slice) -> Floats:
        words = queries.words[part]
        used = np.unique(words.indices)
        return Queries(words[:, used], queries.any_word).extreme(answers(labels, used))

    return Relevance((len(queries), len(labels)), answer)


def of_equals(asked: Ints, gallery: Ints) -> Relevance:
    """Items are relevant if they have the query's number: its row, or its category."""
    return Relevance(
        (len(asked), len(gallery)), lambda part: np.where(asked[part, None] == gallery, YES, NO)
    )


def match_sides(
    dataset: Dataset, rows: Ints, task: str, captions: bool
) -> list[tuple[pa.Array, Ints]]:
    """The ids and rows of the queries, and of the gallery. Texts are ``captions``, or rows."""
    images = texts = (dataset.ids.take(rows), rows)
    if captions:
        texts = each_caption(dataset, rows)[:2]
    elif not dataset.has("text_vector"):
        worded = rows[np.asarray(dataset.word_lists.is_valid())[rows]]
        texts = (dataset.ids.take(worded), worded)
    (ids, owners), gallery = (images, texts) if task == "match-image" else (texts, images)
    paired = np.isin(owners, gallery[1])
    return [(ids.filter(paired), owners[paired]), gallery]


def qrels(
    dataset: Dataset,
    task: str = "annotate",
    *,
    split: str | None = None,
    queries: Sequence[str] = (),
    by_category: bool = False,
) -> pa.Table:
    """The ``query``, ``item`` and ``relevance`` of each relevant pair, on the rows that ``score``
    judges. If some pairs are unknown, those known to be irrelevant are listed too, with 0.

    A search has the given ``queries``, or else each word. A match finds the same row, or with
    ``by_category`` the same category.
    """
    if task not in (judged := [name for name in TASKS if name != "like"]):
        raise CrossrankError(f"There are qrels for {', '.join(judged)}, but not for {task!r}.")
    if queries and not task.startswith("search"):
        raise CrossrankError(f"Queries are for the task 'search', not {task!r}.")
    if by_category and not task.startswith("match"):
        raise CrossrankError(f"Categories judge the tasks of 'match', not {task!r}.")
    rows = judged_rows(dataset, split)
    if task.startswith("match"):
        view = dataset.views.get("text_vector")
        captions = bool(view.encoder) if view else dataset.word_source == "captions"
        (names, asked), (items, gallery) = match_sides(dataset, rows, task, captions)
        keys = dataset.codes("category") if by_category else dataset.rows()
        if (keys[rows] < 0).any():
            raise CrossrankError(f"Some of the rows of {dataset.name} have no category.")
        return _listed(of_equals(keys[asked], keys[gallery]), names, items, zeros=False)
    vocabulary = dataset.vocabulary(dataset.rows())
    labels, ids = dataset.labels(vocabulary)[rows], dataset.ids.take(rows)
    if not labels.counts.any():
        raise CrossrankError(f"The chosen rows of {dataset.name} have no words to judge by.")
    words, zeros = pa.array(vocabulary.words), not labels.complete.all()
    if task == "annotate":
        truth = Relevance((len(rows), len(words)), lambda part: answers(labels[part]))
        return _listed(truth, ids, words, zeros)
    texts = list(dict.fromkeys(queries))
    columns = [vocabulary.parse(text) for text in texts] or [[n] for n in range(len(words))]
    truth = of_queries(Queries(word_matrix(columns, len(words)), task == "search-any"), labels)
    return _listed(truth, pa.array(texts) if texts else words, ids, zeros)


def _listed(truth: Relevance, queries: pa.Array, items: pa.Array, zeros: bool) -> pa.Table:
    batches, count = [], 0
    for part in score_blocks(*truth.shape):
        found = truth.answers(part)
        relevant = found == YES
        listed = (found != UNKNOWN) & relevant.any(axis=1)[:, None] if zeros else relevant
        lines, columns = np.nonzero(listed)
        if (count := count + len(lines)) > MAX_QRELS:
            raise CrossrankError(f"That is over {MAX_QRELS:,} judgements. Choose a smaller split.")
        grades = relevant[lines, columns].astype(np.int64)
        batch = [queries.take(lines + part.start), items.take(columns), grades]
        batches.append(pa.record_batch(batch, schema=QRELS))
    if zeros:
        log.warning(
            "Some rows are not fully tagged, so unlisted pairs are unknown, not wrong. "
            "Score judged items only, as trec_eval -J does."
        )
    return pa.Table.from_batches(batches, QRELS)
