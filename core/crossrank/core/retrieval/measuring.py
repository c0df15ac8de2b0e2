"""One system's figures on held-out rows. Unknown cells are neither right nor wrong."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import attrs
import numpy as np
from scipy import sparse

from crossrank.core.arrays import Bools, Floats, Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.data.images import Images
from crossrank.core.data.labels import Labels
from crossrank.core.data.queries import Queries
from crossrank.core.interfaces import RankerModel
from crossrank.core.retrieval import metrics
from crossrank.core.retrieval.fitted import Fitted
from crossrank.core.retrieval.matching import Matching
from crossrank.core.retrieval.metrics import Measure
from crossrank.core.retrieval.pairing import (
    Verdicts,
    gives_probabilities,
    judge_images,
    judge_words,
)
from crossrank.core.retrieval.ranking import score_blocks, top_ranked
from crossrank.core.retrieval.scoring import image_blocks

# Keyed by (task, metric).
Measures = dict[tuple[str, str], Measure]
RankMetrics = dict[str, Callable[[Bools], Floats]]

# Every row is a query against every other, so large sets are asked an even sample.
MAX_QUERIES = 5000
MAX_EXAM_ROWS = 10_000
# The one metric where lower is better.
CALIBRATION = "calibration error@5"
_CHANCE_CELLS = 3_000_000
_BY_CATEGORY: RankMetrics = {
    "mAP@50": partial(metrics.average_precision, k=50, within=True),
    "trec mAP@50": partial(metrics.average_precision, k=50),
    "nDCG@10": partial(metrics.ndcg, k=10),
}
_BY_PAIR: RankMetrics = {f"recall@{k}": partial(metrics.hit_rate, k=k) for k in (1, 5, 10)} | {
    "percentage score@20": partial(metrics.percentage_score, percent=20)
}
_BY_WORD: RankMetrics = {
    "word mAP": metrics.average_precision,
    "word nDCG@10": partial(metrics.ndcg, k=10),
    "word recall@10": partial(metrics.recall_at, k=10),
}


@attrs.frozen(eq=False)
class Exam:
    """Held-out rows, with labels over the model's words and then any that only they have."""

    dataset: Dataset
    rows: Ints
    labels: Labels
    words: int

    @classmethod
    def of(cls, fitted: Fitted, dataset: Dataset, rows: Ints) -> "Exam":
        vocabulary = fitted.vocabulary.including(dataset.vocabulary(rows).words)
        return cls(dataset, rows, dataset.labels(vocabulary)[rows], len(fitted.vocabulary))

    @property
    def answerable(self) -> bool:
        """Whether the model has words, and the rows have some to judge them by."""
        return bool(self.words and self.labels.counts.any())

    def first(self, count: int) -> "Exam":
        return Exam(self.dataset, self.rows[:count], self.labels[:count], self.words)

    def annotation(self, ranker: RankerModel) -> Measures:
        images = self.dataset.images[self.rows]
        graded = gives_probabilities(ranker)
        return self.annotation_by(
            lambda part: judge_words(ranker, images[part], self.words), graded
        )

    def annotation_by_frequency(self, fitted: Fitted) -> Measures:
        return self.annotation_by(
            lambda part: Verdicts(
                np.tile(fitted.counts / fitted.rows, (part.stop - part.start, 1))
            ),
            True,
        )

    def annotation_by(
        self, judge: Callable[[slice], Verdicts], probabilities: bool = False
    ) -> Measures:
        """HitRate@3 and accepted tags on complete rows; the figures at five on known cells."""
        given, right = np.zeros((2, self.labels.words))
        hits, accepted, gaps = [], [], []
        for part in image_blocks(len(self.rows)):
            verdicts, labels = judge(part), self.labels[part]
            truth = labels.yes.toarray() > 0
            best = top_ranked(verdicts.scores, 5)
            found = np.take_along_axis(truth, best, axis=1)
            known = np.take_along_axis(labels.known(), best, axis=1)
            given += np.bincount(best[known], minlength=labels.words)
            right += np.bincount(best[found], minlength=labels.words)
            hits.append(metrics.hit_rate(found[labels.complete & truth.any(axis=1)], 3))
            if probabilities:
                said = np.take_along_axis(verdicts.scores, best, axis=1)
                gaps.append(metrics.calibration_gaps(said, found)[labels.complete])
            if verdicts.accepted is not None:
                cells = (verdicts.accepted & truth[:, : self.words], verdicts.accepted, truth)
                accepted.append(np.column_stack([c.sum(axis=1) for c in cells])[labels.complete])
        occurs = self.labels.counts > 0
        precision = (right / given.clip(1))[occurs]
        recall = right[occurs] / self.labels.counts[occurs]
        measures = {
            "precision@5": Measure(precision),
            "recall@5": Measure(recall),
            "F1@5": Measure(np.column_stack([precision, recall]), metrics.f1_of_means),
            "N+": Measure((recall > 0) * float(len(recall))),
        }
        if len(hit := np.concatenate(hits)):
            measures = {"HitRate@3": Measure(hit)} | measures
        if accepted and len(counts := np.concatenate(accepted)):
            measures["accepted precision"] = Measure(counts[:, [0, 1]], metrics.ratio_of_means)
            measures["accepted recall"] = Measure(counts[:, [0, 2]], metrics.ratio_of_means)
        if gaps and len(gap := np.concatenate(gaps)):
            measures[CALIBRATION] = Measure(gap, metrics.calibration_error)
        return {("annotate", name): measure for name, measure in measures.items()}

    def search(self, ranker: RankerModel | None) -> Measures:
        """Word mAP and caption precision@10. With no ranker, those of a random order."""
        images, yes = self.dataset.images[self.rows], self.labels.yes
        occurs = np.flatnonzero(self.labels.counts[: self.words] > 0)
        singles = sparse.eye_array(self.words, dtype=np.float32, format="csr")[occurs]
        truth, reviewed = yes.T.tocsr()[occurs], self.labels.reviewed.T.tocsr()[occurs]
        found = _rank_and_measure(
            _searcher(ranker, Queries(singles), images),
            (len(occurs), len(images)),
            [(lambda part: truth[part].toarray() > 0, _BY_WORD)],
            lambda part: self.labels.complete | (reviewed[part].toarray() > 0),
        )
        # A word that the model never saw cannot be searched for.
        unseen = np.zeros(np.count_nonzero(self.labels.counts[self.words :]))
        found = {name: np.append(found.get(name, []), unseen) for name in _BY_WORD}

        complete = np.flatnonzero(self.labels.complete)
        gallery, tags = images[complete], yes[complete]
        asked = tags[_sample(np.flatnonzero(tags[:, : self.words].sum(axis=1) > 0))]
        queries = Queries(asked[:, : self.words], any_word=True)
        precision: RankMetrics = {"caption precision@10": partial(metrics.precision_at, k=10)}
        found |= _rank_and_measure(
            _searcher(ranker, queries, gallery),
            (len(queries), len(gallery)),
            [(lambda part: (asked[part] @ tags.T).toarray() > 0, precision)],
        )
        return {("search", name): Measure(values) for name, values in found.items()}

    def match(
        self, matching: Matching, chance: bool = False, more: RankMetrics | None = None
    ) -> Measures:
        """In both directions: finding the same row, and the same category where there is one.

        ``more`` adds metrics of finding the same row.
        """
        return {
            (f"match from {source}", name): Measure(values)
            for source in ("image", "text")
            for name, values in self._match_from(source, matching, chance, more or {}).items()
        }

    def _match_from(
        self, source: str, matching: Matching, chance: bool, more: RankMetrics
    ) -> dict[str, Floats]:
        queries, gallery = matching.sides(source)
        asked = _sample(np.flatnonzero(np.isin(queries.rows, gallery.rows)))
        rows, categories = queries.rows[asked], self.dataset.codes("category")
        rules = [(lambda part: rows[part, None] == gallery.rows, _BY_PAIR | more)]
        if (categories[self.rows] >= 0).all():
            theirs = categories[gallery.rows]
            rules.insert(0, (lambda part: categories[rows[part], None] == theirs, _BY_CATEGORY))
        return _rank_and_measure(
            None if chance else lambda part: matching.scores(source, asked[part]),
            (len(asked), len(gallery)),
            rules,
        )


def exam_rows(rows: Ints) -> Ints:
    """The rows, or a seeded sample of very many."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:MAX_EXAM_ROWS])


def _searcher(
    ranker: RankerModel | None, queries: Queries, images: Images
) -> Callable[[slice], Floats] | None:
    if ranker is None:
        return None
    return lambda part: judge_images(ranker, queries[part], images).scores


def _sample(queries: Ints) -> Ints:
    return queries[:: max(1, -(-len(queries) // MAX_QUERIES))]


def _rank_and_measure(
    score: Callable[[slice], Floats] | None,
    shape: tuple[int, int],
    rules: list[tuple[Callable[[slice], Bools], RankMetrics]],
    known: Callable[[slice], Bools] | None = None,
) -> dict[str, Floats]:
    """Each metric for each query, under each rule of relevance. Unknown items rank last.

    With no ``score``, the mean over seeded random orders.
    """
    rng = np.random.default_rng(0)

    def draws(part: slice) -> Iterator[Floats]:
        if score:
            yield score(part)
            return
        for _ in range(min(200, -(-_CHANCE_CELLS // (shape[0] * shape[1])))):
            yield rng.random((part.stop - part.start, shape[1]), np.float32)

    found: dict[str, list[Floats]] = defaultdict(list)
    for part in score_blocks(*shape):
        relevance = [(relevant(part), chosen) for relevant, chosen in rules]
        drawn: dict[str, list[Floats]] = defaultdict(list)
        for scores in draws(part):
            order = top_ranked(np.where(known(part), scores, -np.inf) if known else scores)
            for relevant, chosen in relevance:
                hits = np.take_along_axis(relevant, order, axis=1)
                for name, metric in chosen.items():
                    drawn[name].append(metric(hits))
        for name, values in drawn.items():
            found[name].append(np.mean(values, axis=0))
    return {name: np.concatenate(values) for name, values in found.items()}
