"""What the report shows of one system beyond its figures."""

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.retrieval import metrics
from crossrank.core.retrieval.fitted import Fitted
from crossrank.core.retrieval.measuring import Exam, Measures
from crossrank.core.retrieval.pairing import Pair, Verdicts
from crossrank.core.retrieval.ranking import top_ranked
from crossrank.core.retrieval.scoring import word_scores

THRESHOLDS = (3, 5, 10, 15, 20, 30, 50)
_ROWS, _MISTAKES = 5000, 12


def by_threshold(exam: Exam, pair: Pair) -> Measures:
    """HitRate@3 when the verifier judges the ranker's first few words, the paper's threshold."""
    sample = exam.first(_ROWS)
    images = exam.dataset.images[sample.rows]
    ranked = pair.ranked(images)
    probabilities = pair.probabilities(images, ranked)
    found = {}
    for depth in THRESHOLDS:
        scores = pair.verdicts(probabilities, pair.trusted(probabilities), ranked, depth).scores
        measures = sample.annotation_by(lambda part, scores=scores: Verdicts(scores[part]))  # type: ignore[misc]
        if hit_rate := measures.get(("annotate", "HitRate@3")):
            found["threshold", str(depth)] = hit_rate
    return found


@attrs.frozen
class WordResult:
    word: str
    training_rows: int
    test_rows: int
    average_precision: float


@attrs.frozen
class Mistake:
    """A photo whose best word is wrong."""

    id: str
    path: str | None
    word: str
    score: float
    tags: list[str]


@attrs.frozen(eq=False)
class Details:
    """``reliability`` (bins, 2) is the mean probability and the share right, if there are any."""

    words: list[WordResult]
    mistakes: list[Mistake]
    reliability: Floats | None

    @classmethod
    def of(cls, exam: Exam, fitted: Fitted) -> "Details":
        exam, ranker = exam.first(_ROWS), fitted.ranker
        dataset, words = exam.dataset, fitted.vocabulary.words
        scores = word_scores(ranker, dataset.images[exam.rows], exam.words)
        truth, known = (
            exam.labels.yes[:, : exam.words].toarray() > 0,
            exam.labels.known()[:, : exam.words],
        )
        order = top_ranked(np.where(known, scores, -np.inf).T)
        precisions = metrics.average_precision(np.take_along_axis(truth.T, order, axis=1))
        results = [
            WordResult(words[i], int(fitted.counts[i]), int(truth[:, i].sum()), precisions[i])
            for i in np.flatnonzero(truth.any(axis=0))
        ]
        best = np.arange(len(scores)), top_ranked(scores, 1)[:, 0]
        wrong = np.flatnonzero((known & ~truth)[best])
        mistakes = []
        for i in wrong[np.argsort(-scores[best][wrong], kind="stable")[:_MISTAKES]]:
            row = int(exam.rows[i])
            path = dataset.table["path"][row].as_py() if dataset.has("path") else None
            tags = dataset.word_lists[row].as_py() or []
            mistakes.append(
                Mistake(dataset.ids[row].as_py(), path, words[best[1][i]], scores[best][i], tags)
            )
        graded = isinstance(ranker, Pair) and ranker.verifier.graded
        return cls(
            results, mistakes, metrics.reliability(scores[known], truth[known]) if graded else None
        )
