"""One system's results in one trial."""

from functools import partial

import attrs

from crossrank.core.comparing.details import Details, by_threshold
from crossrank.core.comparing.trials import System, timed
from crossrank.core.errors import CrossrankError
from crossrank.core.retrieval.fitted import Fitted
from crossrank.core.retrieval.matching import prepare_matching
from crossrank.core.retrieval.measuring import Exam, Measures, RankMetrics
from crossrank.core.retrieval.metrics import percentage_score
from crossrank.core.retrieval.pairing import Pair, judge_words
from crossrank.core.retrieval.scoring import image_blocks

PERCENTS = range(10, 101, 10)
CURVE: RankMetrics = {f"{p}%": partial(percentage_score, percent=p) for p in PERCENTS}


@attrs.frozen(eq=False)
class Run:
    measures: Measures
    fit_seconds: float | None = None
    query_ms: float | None = None
    details: Details | None = None

    @classmethod
    def of(cls, system: System, exam: Exam, matches: bool, detailed: bool) -> "Run":
        """Matching ignores a verifier, so it is measured without one only."""
        fitted, details = system.fitted, None
        measures, seconds = _measure(exam, fitted, matches and not system.verifier)
        if detailed and exam.answerable:
            details = Details.of(exam, fitted)
            measures |= by_threshold(exam, fitted.ranker) if isinstance(fitted.ranker, Pair) else {}
        return cls(measures, system.fit_seconds, 1000 * seconds / len(exam.rows), details)


def _measure(exam: Exam, fitted: Fitted, matches: bool) -> tuple[Measures, float]:
    """The figures, and the seconds that answering for every test image takes."""
    measures: Measures = {}
    images, ranker = exam.dataset.images[exam.rows], fitted.ranker
    if not (matches or exam.answerable):
        raise CrossrankError(f"The held-out rows of {exam.dataset.name} have no words to judge by.")
    if matches:
        matching, seconds = timed(lambda: prepare_matching(fitted, exam.dataset, exam.rows))
        measures = exam.match(matching, more=CURVE)
    if exam.answerable:
        _, seconds = timed(
            lambda: all(
                judge_words(ranker, images[part], exam.words) for part in image_blocks(len(images))
            )
        )
        measures = exam.annotation(ranker) | exam.search(ranker) | measures
    return measures, seconds


def chance(exam: Exam, fitted: Fitted, matches: bool) -> Measures:
    """A random order; for annotation, the commonest words."""
    measures = exam.annotation_by_frequency(fitted) | exam.search(None) if exam.answerable else {}
    if matches:
        measures |= exam.match(prepare_matching(fitted, exam.dataset, exam.rows), True, CURVE)
    return measures
