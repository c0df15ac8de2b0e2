"""Every system's figures on the same rows, with their uncertainty."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core.comparing.details import Details, by_threshold
from crossrank.core.comparing.statistics import holm, interval, paired_p, pooled
from crossrank.core.comparing.trials import Trial, fit_systems, timed
from crossrank.core.data.dataset import Dataset
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Mapper, Ranker, Verifier
from crossrank.core.parallel import progress
from crossrank.core.retrieval.fitted import Fitted
from crossrank.core.retrieval.matching import prepare_matching
from crossrank.core.retrieval.measuring import CALIBRATION, Exam, Measures, RankMetrics
from crossrank.core.retrieval.metrics import Measure, percentage_score
from crossrank.core.retrieval.pairing import Pair, judge_words
from crossrank.core.retrieval.scoring import image_blocks

Name = tuple[str, str | None]
CHANCE: Name = ("chance", None)
PERCENTS = range(10, 101, 10)
_CURVE: RankMetrics = {f"{p}%": partial(percentage_score, percent=p) for p in PERCENTS}
_FIGURES = ("value", "low", "high", "seed_sd", "p_best", "p_verifier", "fit_seconds", "query_ms")
COMPARISON = pa.schema(
    dict.fromkeys(("ranker", "verifier", "task", "metric"), pa.string())
    | dict.fromkeys(_FIGURES, pa.float64())
)


@attrs.define
class Runs:
    """One system's results in each trial."""

    measures: list[Measures] = attrs.Factory(list)
    fit_seconds: list[float] = attrs.Factory(list)
    query_ms: list[float] = attrs.Factory(list)
    details: Details | None = None


@attrs.frozen(eq=False, repr=False)
class Comparison:
    """``table`` has a row for each system and metric. ``method`` says how rows were held out."""

    dataset: str
    method: str
    trials: Sequence[Trial]
    settings: dict[str, Ranker | Mapper]
    runs: dict[Name, Runs]

    @classmethod
    def run(
        cls,
        dataset: Dataset,
        trials: Sequence[Trial],
        rankers: dict[str, Ranker | Mapper],
        verifiers: dict[str, Verifier],
        precision: float,
        matches: bool,
        details: bool = True,
    ) -> "Comparison":
        """With ``matches``, images and texts are matched too. ``details`` feed the report."""
        runs: dict[Name, Runs] = defaultdict(Runs)
        systems = (
            (trial, system)
            for trial in trials
            for system in fit_systems(dataset, trial, rankers, verifiers, precision)
        )
        chance: dict[int, Measures] = {}
        for trial, system in progress(
            systems, "Comparing", len(trials) * len(rankers) * (1 + len(verifiers))
        ):
            own, fitted = runs[system.ranker, system.verifier], system.fitted
            exam = Exam.of(fitted, dataset, trial.test)
            measures, seconds = _measure(exam, fitted, matches and not system.verifier)
            if details and exam.answerable:
                own.details = own.details or Details.of(exam, fitted)
                measures |= (
                    by_threshold(exam, fitted.ranker) if isinstance(fitted.ranker, Pair) else {}
                )
            own.measures.append(measures)
            own.fit_seconds.append(system.fit_seconds)
            own.query_ms.append(1000 * seconds / len(trial.test))
            if trial.fold not in chance:
                chance[trial.fold] = _chance(exam, fitted, matches)
        runs[CHANCE] = Runs([chance[trial.fold] for trial in trials])
        folds, seeds = len(chance), len(trials) // len(chance)
        rows = sum(len(trial.test) for trial in trials) // seeds
        method = f"{folds} folds of {rows:,} training rows" if folds > 1 else f"{rows:,} test rows"
        return cls(
            dataset.name, f"{method}, {seeds} seed{'s' * (seeds > 1)}", trials, rankers, dict(runs)
        )

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.runs) - 1} systems on {self.method}>"

    def measure(self, name: Name, key: tuple[str, str]) -> Measure | None:
        """A system's (task, metric) over all trials."""
        folds = self._by_fold(name, key)
        return pooled(folds) if folds else None

    @cached_property
    def table(self) -> pa.Table:
        """``low`` and ``high`` bound the 95% interval. ``p_best`` tests a system against the best,
        with Holm's correction, and ``p_verifier`` a pair against its ranker alone."""
        keys = dict.fromkeys(
            key for own in self.runs.values() for trial in own.measures for key in trial
        )
        figures = [key for key in keys if key[0] != "threshold" and key[1] not in _CURVE]
        return pa.Table.from_pylist([row for key in figures for row in self._rows(key)], COMPARISON)

    def report(self, path: str | Path) -> None:
        """Write one self-contained HTML page."""
        from crossrank.core.comparing.report import write_report  # Brings in matplotlib.

        write_report(self, Path(path))

    def _by_fold(self, name: Name, key: tuple[str, str]) -> list[list[Measure]]:
        folds: dict[int, list[Measure]] = defaultdict(list)
        for trial, measures in zip(self.trials, self.runs[name].measures, strict=True):
            if key in measures:
                folds[trial.fold].append(measures[key])
        return list(folds.values())

    def _rows(self, key: tuple[str, str]) -> list[dict[str, Any]]:
        found = {
            name: measure
            for name in self.runs
            if (measure := self.measure(name, key)) and not math.isnan(measure.value)
        }
        if not found:
            return []
        best, *others = sorted(
            found, key=lambda name: found[name].value, reverse=key[1] != CALIBRATION
        )
        against_best = dict(
            zip(others, holm([paired_p(found[best], found[name]) for name in others]), strict=True)
        )
        rows = []
        for name, measure in found.items():
            own, alone = self.runs[name], found.get((name[0], None)) if name[1] else None
            seeds = [
                pooled([[m] for m in seed]).value
                for seed in zip(*self._by_fold(name, key), strict=True)
            ]
            figures = [
                measure.value,
                *interval(measure),
                np.std(seeds, ddof=1) if len(seeds) > 1 and np.isfinite(seeds).all() else None,
                against_best.get(name),
                alone and paired_p(alone, measure),
                *(np.median(times) if times else None for times in (own.fit_seconds, own.query_ms)),
            ]
            rows.append(dict(zip(COMPARISON.names, [*name, *key, *figures], strict=True)))
        return rows


def _measure(exam: Exam, fitted: Fitted, matches: bool) -> tuple[Measures, float]:
    """The figures, and the seconds that answering for every test image takes."""
    measures: Measures = {}
    images, ranker = exam.dataset.images[exam.rows], fitted.ranker
    if not (matches or exam.answerable):
        raise CrossrankError(f"The held-out rows of {exam.dataset.name} have no words to judge by.")
    if matches:
        matching, seconds = timed(lambda: prepare_matching(fitted, exam.dataset, exam.rows))
        measures = exam.match(matching, more=_CURVE)
    if exam.answerable:
        _, seconds = timed(
            lambda: all(
                judge_words(ranker, images[part], exam.words) for part in image_blocks(len(images))
            )
        )
        measures = exam.annotation(ranker) | exam.search(ranker) | measures
    return measures, seconds


def _chance(exam: Exam, fitted: Fitted, matches: bool) -> Measures:
    """A random order; for annotation, the commonest words."""
    measures = exam.annotation_by_frequency(fitted) | exam.search(None) if exam.answerable else {}
    if matches:
        measures |= exam.match(prepare_matching(fitted, exam.dataset, exam.rows), True, _CURVE)
    return measures
