"""A model's verifier, turned on candidates that any system proposed."""

import logging
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Bools, Floats, Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.data.labels import word_matrix
from crossrank.core.data.queries import Queries
from crossrank.core.data.vocabulary import Vocabulary
from crossrank.core.errors import CrossrankError, first_few
from crossrank.core.parallel import progress
from crossrank.core.retrieval.pairing import Pair, Verdicts
from crossrank.core.retrieval.ranking import score_blocks
from crossrank.core.retrieval.results import RESULTS
from crossrank.core.retrieval.runs import codes, look_up, rank_within, repeats, rows_of
from crossrank.core.retrieval.scoring import image_blocks

log = logging.getLogger("crossrank")


def verify_candidates(
    pair: Pair, name: str, vocabulary: Vocabulary, dataset: Dataset, candidates: pa.Table
) -> pa.Table:
    """One task's candidates in ``pair``'s order, with its scores and verdicts under ``name``.

    Several systems' candidates are pooled. Those with a word that the model lacks come last,
    with no verdict.
    """
    task = candidates["task"][0].as_py()
    lists, items = (codes(candidates[key].combine_chunks()) for key in ("query", "item"))
    candidates = candidates.take(np.delete(np.arange(len(lists)), repeats(lists, items)))
    if task == "annotate":
        words, ids = candidates["item"], candidates["query"]
    elif task.startswith("search"):
        words, ids = candidates["query"], candidates["item"]
    else:
        raise CrossrankError(f"A verifier judges words, so it cannot judge the results of {task}.")
    rows, image = np.unique(rows_of(ids, dataset), return_inverse=True)
    images = dataset.images[rows]

    if task == "annotate":
        column = look_up(words, vocabulary.column)
        known = _known(column, words)
        scores, accepted = _cells(
            lambda part: pair.judge_words(images[part]),
            image_blocks(len(rows)),
            np.where(known, image, -1),
            column,
        )
    else:
        # These images hold each query's best by the ranker, so a depth cuts where it would in all.
        asked, line = parse_queries(words, vocabulary, any_word=task == "search-any")
        known = _known(line, words)
        column = image
        scores, accepted = _cells(
            lambda part: pair.judge_images(asked[part], images),
            score_blocks(len(asked), len(rows)),
            line,
            column,
        )

    if pair.ranker is None:
        log.info("Another ranker chose these candidates, so the verifier judged them alone.")
    ranks = candidates["rank"].to_numpy()
    if pair.ranker is None and not pair.verifier.graded:
        scores = scores + 1 / (1 + ranks)  # A plain yes or no leaves each side in its old order.
    lists = codes(candidates["query"].combine_chunks())
    order, places = rank_within(
        lists, scores, np.where(known & (pair.ranker is not None), column, ranks)
    )
    ordered = candidates.take(order)
    named = [ordered["task"], pa.repeat(name, len(order)), ordered["query"], ordered["item"]]
    verdicts = pa.array(accepted[order], mask=~known[order])
    return pa.table([*named, places, scores[order], verdicts], schema=RESULTS)


def parse_queries(
    texts: pa.ChunkedArray, vocabulary: Vocabulary, any_word: bool
) -> tuple[Queries, Ints]:
    """The distinct queries, and which of them each text is; -1 if it has an unknown word."""
    parsed: list[list[int]] = []

    def parse(text: str) -> int | None:
        try:
            parsed.append(vocabulary.parse(text))
        except CrossrankError:
            return None
        return len(parsed) - 1

    lines = look_up(texts, parse)
    return Queries(word_matrix(parsed, len(vocabulary)), any_word), lines


def _known(found: Ints, words: pa.ChunkedArray) -> Bools:
    unknown = first_few(map(repr, words.filter(found < 0).unique().to_pylist()))
    if (found < 0).all():
        raise CrossrankError(
            f"The model knows none of the candidates' words: {unknown}. "
            "'crossrank info MODEL --words' lists its own."
        )
    if unknown:
        log.warning("Left unverified, since the model does not know their words: %s.", unknown)
    return found >= 0


def _cells(
    judge: Callable[[slice], Verdicts], parts: Iterable[slice], lines: Ints, columns: Ints
) -> tuple[Floats, Bools]:
    """The score and verdict at each (line, column), judging a part of the lines at a time."""
    scores, accepted = np.zeros(len(lines)), np.zeros(len(lines), bool)
    order = np.argsort(lines, kind="stable")
    ordered = lines[order]
    for part in progress(parts, "Verifying"):
        chosen = order[slice(*np.searchsorted(ordered, [part.start, part.stop]))]
        verdicts, cells = judge(part), (lines[chosen] - part.start, columns[chosen])
        scores[chosen] = verdicts.scores[cells]
        accepted[chosen] = np.asarray(verdicts.accepted)[cells]
    return scores, accepted
