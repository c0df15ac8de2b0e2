"""Comparing systems, and searching for settings."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from itertools import product
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core import CrossrankError, Dataset, Mapper, Ranker, Settings, Verifier, did_you_mean
from crossrank.core.comparing.comparison import Comparison
from crossrank.core.comparing.trials import plan_trials
from crossrank.core.data.training import FOLDS
from crossrank.core.parallel import spreading
from crossrank.core.retrieval.measuring import CALIBRATION
from crossrank.core.retrieval.recipe import DEFAULT_PRECISION, check_precision
from crossrank.registry import defaults
from crossrank.registry.building import choose, settings_class
from crossrank.registry.datasets import load_dataset
from crossrank.registry.discovery import Registry, installed
from crossrank.registry.specs import format_spec, parse_spec, split_spec

MAX_CANDIDATES = 2000


def compare(
    dataset: Dataset | str | Path,
    rankers: Sequence[str | Ranker | Mapper] = (),
    mappers: Sequence[str | Mapper] = (),
    verifiers: Sequence[str | Verifier] | None = None,
    *,
    topics: Sequence[int] = (),
    seeds: int | None = None,
    folds: int | None = None,
    precision: float = DEFAULT_PRECISION,
    executor: Executor | None = None,
    registry: Registry | None = None,
) -> Comparison:
    """Every ranker and mapper, alone and with each verifier, on the same held-out rows.

    With none named, all that are installed and suit the data. Those with a ``topics`` setting
    run at each of ``topics``. The test split is used, with three seeds; with ``folds`` or no test
    split, folds of the other rows, with one.
    """
    registry = registry or installed()
    data = load_dataset(dataset, registry=registry)
    check_precision(precision)
    if not rankers and not mappers:
        rankers = [entry.name for entry in registry.entries("ranker") if data.has_words]
        mappers = [entry.name for entry in registry.entries("mapper")]
    sized = [size for wanted in rankers for size in _sized(registry, wanted, topics)]
    systems = _named(registry, "ranker", sized) | _named(registry, "mapper", mappers)
    judges = _verifiers(
        registry, [defaults.VERIFIER] * data.has_words if verifiers is None else verifiers, data
    )
    maps = all(isinstance(settings, Mapper) for settings in systems.values())
    if seeds is None:
        seeds = 3 if data.in_split("test").any() and not folds else 1
    trials = plan_trials(data, maps, range(seeds), folds)
    matches = bool(mappers) or not data.has_words or data.word_source == "captions"
    with spreading(executor):
        return Comparison.run(data, trials, systems, judges, precision, matches)


def tune(
    dataset: Dataset | str | Path,
    ranker: str,
    grid: Mapping[str, Sequence[object]],
    *,
    verifier: str | None = None,
    metric: str | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    registry: Registry | None = None,
) -> pa.Table:
    """Cross-validate each combination of settings on the rows outside the test split, best first.

    A ``grid`` key is a setting of the ranker or mapper, or ``plugin.setting``. The default metric
    is word mAP, or with no words the percentage score, which needs no categories.
    """
    registry = registry or installed()
    data = load_dataset(dataset, registry=registry)
    verifier = None if (verifier or "none").lower() == "none" else verifier
    owners = [parse_spec(part)[0] for part in [*split_spec(ranker), *filter(None, [verifier])]]
    keys = [key if "." in key else f"{owners[0]}.{key}" for key in grid]
    for owner in {key.rpartition(".")[0] for key in keys}.difference(owners):
        raise CrossrankError(f"The grid names {owner!r}, which is not one of {', '.join(owners)}.")
    if (
        not grid
        or not 0 < np.prod([len(values) for values in grid.values()], dtype=float) <= MAX_CANDIDATES
    ):
        raise CrossrankError(
            f"A grid, such as --grid topics=20,40, may have 1 to {MAX_CANDIDATES:,} combinations."
        )
    points = [dict(zip(keys, values, strict=True)) for values in product(*grid.values())]
    systems = _named(registry, "ranker", [_with(ranker, point) for point in points])
    judges = _verifiers(
        registry, [_with(verifier, point) for point in points] if verifier else [], data
    )
    metric = metric or ("word mAP" if data.has_words else "percentage score@20")
    trials = plan_trials(data, all(isinstance(s, Mapper) for s in systems.values()), [seed], folds)
    matches = not data.has_words or not any(
        word in metric.lower()
        for word in ("word", "hit", "f1", "caption", "accepted", "calibration")
    )

    def run(chosen: Any, rankers: dict[str, Any]) -> Comparison:
        return Comparison.run(data, chosen, rankers, judges, DEFAULT_PRECISION, matches, False)

    # One fit finds a misspelt metric before the whole grid is spent.
    offered = {
        key
        for own in run(trials[:1], dict([*systems.items()][:1])).runs.values()
        for key in own[0].measures
    }
    wanted = sorted(key for key in offered if key[1].lower() == metric.lower())
    if not wanted:
        names = sorted({name for _, name in offered if not name.endswith("%")})
        raise CrossrankError(
            f"No metric named {metric!r}.{did_you_mean(metric, names)} Here: {', '.join(names)}."
        )
    comparison, rows = run(trials, systems), []
    for name in product(systems, judges or [None]):
        # Matching ignores the verifier, and its two directions are averaged.
        found = [
            comparison.measure(name, key) or comparison.measure((name[0], None), key)
            for key in wanted
        ]
        value = float(
            np.nan_to_num(np.mean([measure.value if measure else 0 for measure in found]))
        )
        rows.append(
            {"ranker": name[0], "verifier": name[1], "metric": wanted[0][1], "value": value}
        )
    return pa.Table.from_pylist(
        sorted(rows, key=lambda row: row["value"], reverse=wanted[0][1] != CALIBRATION)
    )


def _named(registry: Registry, kind: str, wanted: Sequence[str | Settings]) -> dict[str, Any]:
    """Settings under the spec that was typed, or that spells an object."""
    choices = [(one, choose(registry, kind, one)) for one in wanted]
    return {
        one if isinstance(one, str) else choice.spec: choice.settings for one, choice in choices
    }


def _verifiers(
    registry: Registry, wanted: Sequence[str | Verifier], data: Dataset
) -> dict[str, Verifier]:
    judges = _named(registry, "verifier", [one for one in wanted if str(one).lower() != "none"])
    if judges and not data.has_words:
        raise CrossrankError(f"{data.name} has no tags or captions, so there is nothing to verify.")
    return judges


def _sized(
    registry: Registry, wanted: str | Ranker | Mapper, topics: Sequence[int]
) -> list[str | Ranker | Mapper]:
    if not topics or not isinstance(wanted, str):
        return [wanted]
    names = [parse_spec(part)[0] for part in split_spec(wanted)]
    sized = [
        n
        for n in names
        if "topics" in attrs.fields_dict(settings_class(registry.find("ranker", n)))
    ]
    return [_with(wanted, {f"{name}.topics": count for name in sized}) for count in topics]


def _with(spec: str, values: Mapping[str, object]) -> str:
    """The spec with the ``plugin.setting`` values that concern it."""
    parts = []
    for name, typed in map(parse_spec, split_spec(spec)):
        own = {
            key[len(name) + 1 :]: str(value)
            for key, value in values.items()
            if key.rpartition(".")[0] == name
        }
        parts.append(format_spec(name, typed | own))
    return "+".join(parts)
