"""Fitting and measuring every system of a comparison on one division of the rows."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import attrs
import numpy as np

from crossrank.core.arrays import Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.data.training import FOLDS
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Mapper, Ranker, Verifier
from crossrank.core.retrieval.evaluation import split_folds
from crossrank.core.retrieval.fitted import Fitted, training_rows, training_set, usable_rows
from crossrank.core.retrieval.fitting import fit_held_out, fit_ranker
from crossrank.core.retrieval.mapped import as_ranker
from crossrank.core.retrieval.measuring import exam_rows
from crossrank.core.retrieval.recipe import pair

T = TypeVar("T")


@attrs.frozen(eq=False)
class Trial:
    """Rows to fit on and rows to measure on. Trials of one ``fold`` differ only in their seed."""

    fold: int
    seed: int
    train: Ints
    test: Ints


def plan_trials(
    dataset: Dataset, maps: bool, seeds: Sequence[int], folds: int | None
) -> list[Trial]:
    """The test split; or, with ``folds`` or no test split, folds of the rows outside it."""
    train = training_rows(dataset, maps)
    test = usable_rows(dataset, np.flatnonzero(dataset.in_split("test")), maps)
    if not seeds or (folds is not None and folds < 2):
        raise CrossrankError("A comparison needs at least one seed, and two folds if any.")
    parts = (
        [(train, exam_rows(test))]
        if len(test) and not folds
        else split_folds(dataset, train, folds or FOLDS, seeds[0])
    )
    return [Trial(fold, seed, *part) for fold, part in enumerate(parts) for seed in seeds]


@attrs.frozen(eq=False)
class System:
    """A fitted ranker, alone or with a verifier, under the names that the user gave them."""

    ranker: str
    verifier: str | None
    fitted: Fitted
    fit_seconds: float


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def fit_systems(
    dataset: Dataset,
    trial: Trial,
    rankers: dict[str, Ranker | Mapper],
    verifiers: dict[str, Verifier],
    precision: float,
) -> Iterator[System]:
    """Each ranker is fitted once, and so is whatever a verifier shares between rankers.

    Every pair is charged the verifier's first fit, which shared nothing.
    """
    vocabulary, train = training_set(dataset, trial.train, trial.seed)
    facts = (vocabulary, train.labels.counts, len(train), dataset.views, train.prompts)
    first_fits: dict[str, float] = {}
    for name, settings in rankers.items():
        ranker, ranked = as_ranker(settings), None
        if any(verifier.needs_ranker for verifier in verifiers.values()):
            (model, ranked), seconds = timed(partial(fit_held_out, ranker, train))
        else:
            model, seconds = timed(partial(fit_ranker, ranker, train))
        yield System(name, None, Fitted(model, *facts), seconds)
        for label, verifier in verifiers.items():
            scores = ranked if verifier.needs_ranker else None
            paired, own = timed(partial(pair, model, verifier, train, scores, precision))
            yield System(
                name, label, Fitted(paired, *facts), seconds + first_fits.setdefault(label, own)
            )
