"""A model's report: its figures on rows that it never saw, each beside a baseline."""

import logging
import math

import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Bools, Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.data.splits import assign_folds, choose_probes, find_groups
from crossrank.core.data.training import FOLDS
from crossrank.core.errors import CrossrankError
from crossrank.core.parallel import progress
from crossrank.core.retrieval.fitted import Fitted, usable_rows
from crossrank.core.retrieval.matching import prepare_matching
from crossrank.core.retrieval.measuring import MAX_EXAM_ROWS, Exam, Measures, exam_rows
from crossrank.core.retrieval.metrics import Measure, ratio_of_means
from crossrank.core.retrieval.pairing import Pair, unverified
from crossrank.core.retrieval.recipe import Recipe

log = logging.getLogger("crossrank")

_SYSTEMS = ("value", "ranker_alone", "verifier_alone", "baseline")
REPORT = pa.schema(
    {
        "task": pa.string(),
        "metric": pa.string(),
        **dict.fromkeys(_SYSTEMS, pa.float64()),
        "baseline_is": pa.string(),
        "rows": pa.int64(),
        "method": pa.string(),
    }
)


def evaluate(fitted: Fitted, recipe: Recipe, seen: Bools, dataset: Dataset) -> pa.Table:
    """On the unseen test rows; else on any unseen rows; else by cross-validating the recipe."""
    rows = usable_rows(dataset, dataset.rows(), recipe.maps)
    if not len(rows):
        raise CrossrankError(f"{dataset.name} has no tags or captions to judge the model by.")
    tests = rows[dataset.in_split("test")[rows]]
    unseen, method = tests[~seen[tests]], "test split"
    if len(unseen) < len(tests):
        log.info("Left out %d test rows that the model was fitted on.", len(tests) - len(unseen))
    if not len(unseen):
        unseen, method = rows[~seen[rows]], "unseen rows"
    if len(unseen):
        method += f", a sample of {len(unseen):,}" * (len(unseen) > MAX_EXAM_ROWS)
        unseen = exam_rows(unseen)
        return _report([_systems(fitted, recipe, dataset, unseen)], len(unseen), method)
    parts = split_folds(dataset, rows, FOLDS, recipe.seed)
    log.info(
        "The model was fitted on every usable row, so these figures are its settings "
        "cross-validated in %d folds.",
        len(parts),
    )
    folds = [
        _systems(Fitted.of(recipe, dataset, train), recipe, dataset, held)
        for train, held in progress(parts, "Cross-validating")
    ]
    return _report(
        folds, sum(len(held) for _, held in parts), f"{len(parts)}-fold cross-validation"
    )


def split_folds(dataset: Dataset, rows: Ints, folds: int, seed: int) -> list[tuple[Ints, Ints]]:
    """(training rows, held-out rows) for each fold. A large set has one: a sample."""
    given, everything = dataset.codes("group")[rows], np.arange(len(rows))
    if len(rows) > folds * MAX_EXAM_ROWS:
        probes = choose_probes(everything, given, MAX_EXAM_ROWS // 2, seed)
        groups = find_groups(dataset.images[rows], given, probes)
        return [(rows[~np.isin(groups, groups[probes])], rows[probes])]
    chosen = assign_folds(find_groups(dataset.images[rows], given), folds, seed)
    return [(rows[chosen != fold], rows[chosen == fold]) for fold in np.unique(chosen)]


def _systems(fitted: Fitted, recipe: Recipe, dataset: Dataset, rows: Ints) -> dict[str, Measures]:
    exam, ranker = Exam.of(fitted, dataset, rows), fitted.ranker
    systems: dict[str, Measures] = {name: {} for name in _SYSTEMS}
    if exam.answerable:
        rankers = {"value": ranker}
        if isinstance(ranker, Pair):
            rankers["ranker_alone"] = unverified(ranker)
            if ranker.verifier.graded:
                rankers["verifier_alone"] = ranker.alone()
        for name, system in rankers.items():
            systems[name] = exam.annotation(system) | exam.search(system)
        systems["baseline"] = exam.annotation_by_frequency(fitted) | exam.search(None)
        systems["baseline"] |= _accepting_by_frequency(exam, fitted, systems["value"])
    if recipe.maps or dataset.word_source == "captions":
        matching = prepare_matching(fitted, dataset, rows)
        systems["value"] |= exam.match(matching)
        systems["baseline"] |= exam.match(matching, chance=True)
    if not systems["value"]:
        raise CrossrankError(f"The held-out rows of {dataset.name} have no words to judge by.")
    return systems


def _accepting_by_frequency(exam: Exam, fitted: Fitted, model: Measures) -> Measures:
    """The baseline for accepted tags: as many tags as the model gave, commonest words first."""
    precision, recall = ("annotate", "accepted precision"), ("annotate", "accepted recall")
    if precision not in model:
        return {}
    accepted, labels = model[precision].parts[:, 1].sum(), exam.labels[exam.labels.complete]
    shares = (accepted / len(labels) - np.arange(exam.words)).clip(0, 1)
    right = shares @ labels.counts[np.argsort(-fitted.counts, kind="stable")]
    return {
        precision: Measure(np.array([[right, accepted]]), ratio_of_means),
        recall: Measure(np.array([[right, labels.counts.sum()]]), ratio_of_means),
    }


def _report(folds: list[dict[str, Measures]], rows: int, method: str) -> pa.Table:
    def mean(system: str, key: tuple[str, str]) -> float | None:
        values = [fold[system][key].value for fold in folds if key in fold[system]]
        values = [value for value in values if not math.isnan(value)]
        return sum(values) / len(values) if values else None

    records = [
        {
            "task": key[0],
            "metric": key[1],
            **{system: mean(system, key) for system in _SYSTEMS},
            "baseline_is": "frequency" if key[0] == "annotate" else "chance",
            "rows": rows,
            "method": method,
        }
        for key in dict.fromkeys(key for fold in folds for key in fold["value"])
    ]
    return pa.Table.from_pylist(records, REPORT)
