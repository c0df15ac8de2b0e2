"""Every system's figures on the same rows, with their uncertainty."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core.comparing.measured import CURVE, Run, chance
from crossrank.core.comparing.statistics import holm, interval, paired_p, pooled
from crossrank.core.comparing.trials import Trial, fit_systems
from crossrank.core.data.dataset import Dataset
from crossrank.core.interfaces import Mapper, Ranker, Verifier
from crossrank.core.parallel import map_parts, progress
from crossrank.core.retrieval.measuring import CALIBRATION, Exam
from crossrank.core.retrieval.metrics import Measure

Name = tuple[str, str | None]
CHANCE: Name = ("chance", None)
_FIGURES = ("value", "low", "high", "seed_sd", "p_best", "p_verifier", "fit_seconds", "query_ms")
COMPARISON = pa.schema(
    dict.fromkeys(("ranker", "verifier", "task", "metric"), pa.string())
    | dict.fromkeys(_FIGURES, pa.float64())
)


@attrs.frozen(eq=False, repr=False)
class Comparison:
    """``table`` has a row for each system and metric. ``method`` says how rows were held out."""

    dataset: str
    method: str
    trials: Sequence[Trial]
    settings: dict[str, Ranker | Mapper]
    runs: dict[Name, list[Run]]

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

        def run_trial(trial: Trial) -> dict[Name, Run]:
            found = {}
            systems = fit_systems(dataset, trial, rankers, verifiers, precision)
            for system in progress(systems, "Systems", len(rankers) * (1 + len(verifiers))):
                exam = Exam.of(system.fitted, dataset, trial.test)
                found[system.ranker, system.verifier] = Run.of(system, exam, matches, details)
            return found | {CHANCE: Run(chance(exam, system.fitted, matches))}

        results = list(progress(map_parts(run_trial, trials), "Trials", len(trials)))
        runs = {name: [result[name] for result in results] for name in results[0]}
        folds = len({trial.fold for trial in trials})
        seeds = len(trials) // folds
        rows = sum(len(trial.test) for trial in trials) // seeds
        method = f"{folds} folds of {rows:,} training rows" if folds > 1 else f"{rows:,} test rows"
        return cls(
            dataset.name, f"{method}, {seeds} seed{'s' * (seeds > 1)}", trials, rankers, runs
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
            key for own in self.runs.values() for run in own for key in run.measures
        )
        figures = [key for key in keys if key[0] != "threshold" and key[1] not in CURVE]
        return pa.Table.from_pylist([row for key in figures for row in self._rows(key)], COMPARISON)

    def report(self, path: str | Path) -> None:
        """Write one self-contained HTML page."""
        from crossrank.core.comparing.report import write_report  # Brings in matplotlib.

        write_report(self, Path(path))

    def _by_fold(self, name: Name, key: tuple[str, str]) -> list[list[Measure]]:
        folds: dict[int, list[Measure]] = defaultdict(list)
        for trial, run in zip(self.trials, self.runs[name], strict=True):
            if key in run.measures:
                folds[trial.fold].append(run.measures[key])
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
                _median([run.fit_seconds for run in own]),
                _median([run.query_ms for run in own]),
            ]
            rows.append(dict(zip(COMPARISON.names, [*name, *key, *figures], strict=True)))
        return rows


def _median(times: list[float | None]) -> float | None:
    return None if None in times else float(np.median(np.array(times)))
