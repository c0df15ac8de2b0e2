"""Fitting and loading models."""

import logging
from concurrent.futures import Executor
from pathlib import Path

import pyarrow.compute as pc

from crossrank.core import (
    CrossrankError,
    Dataset,
    Mapper,
    Model,
    Ranker,
    Verifier,
    first_few,
    store,
)
from crossrank.core.parallel import spreading
from crossrank.core.retrieval.pairing import Pair
from crossrank.core.retrieval.recipe import DEFAULT_PRECISION, Provider, Recipe
from crossrank.registry import defaults
from crossrank.registry.building import choose, settings_class
from crossrank.registry.datasets import load_dataset
from crossrank.registry.discovery import Registry, installed

log = logging.getLogger("crossrank")


def fit(
    dataset: Dataset | str | Path,
    output: str | Path | None = None,
    *,
    ranker: str | Ranker | Mapper | None = None,
    mapper: str | Mapper | None = None,
    verifier: str | Verifier | None = None,
    precision: float | None = None,
    seed: int = 0,
    executor: Executor | None = None,
    registry: Registry | None = None,
) -> Model:
    """Fit on every usable row outside the test split, and store the model at ``output`` if given.

    The default verifier is on unless ``verifier="none"`` or the data has no words. Its accepted
    tags are right at the rate ``precision``, 0.8 by default.
    """
    registry = registry or installed()
    data = load_dataset(dataset, registry=registry)
    if ranker and mapper:
        raise CrossrankError("Give a ranker or a mapper, not both.")
    if not ranker and not data.has_words:
        mapper = mapper or defaults.MAPPER
    kind, wanted = ("mapper", mapper) if mapper else ("ranker", ranker or defaults.RANKER)
    chosen = choose(registry, kind, wanted)
    verifier = verifier or (defaults.VERIFIER if data.has_words else "none")
    judge = None if str(verifier).lower() == "none" else choose(registry, "verifier", verifier)
    if judge and not data.has_words:
        raise CrossrankError(f"{data.name} has no tags or captions, so there is nothing to verify.")
    if precision is not None and not judge:
        raise CrossrankError("A precision needs a verifier, and this model would have none.")
    recipe = Recipe(chosen, judge, DEFAULT_PRECISION if precision is None else precision, seed)
    if output is not None:
        store.check_target(Path(output), "model")
    with spreading(executor):
        model = Model.fit(recipe, data)
    _report_verifier(model, asked=precision is not None)
    if output is not None:
        model.save(output)
    return model


def load_model(path: str | Path, *, registry: Registry | None = None) -> Model:
    """Open a model folder. Its plugins come from the registry; the file names no module."""
    plugins = registry or installed()

    def load(provider: Provider) -> None:
        entry = plugins.get(provider.kind, provider.name)
        if provider.distribution and not entry:
            raise CrossrankError(
                f"{path} needs the {provider.kind} {provider.name!r} from {provider.distribution} "
                f"{provider.version}. Install {provider.distribution} beside crossrank."
            )
        if entry:
            settings_class(entry)

    return Model.open(path, load)


def _report_verifier(model: Model, asked: bool) -> None:
    ranker, target = model.fitted.ranker, model.recipe.precision
    if not isinstance(ranker, Pair):
        return
    expected = ranker.verifier.expectation
    if expected is None:
        if asked:
            raise CrossrankError("This verifier is not calibrated, so it cannot keep a precision.")
        return
    if expected.novelty > 0.1:
        log.info(
            "Many untagged photos are unlike any tagged one, so fewer tags are accepted. "
            "Tag a wider choice of photos to raise that."
        )
    if expected.precision is None:
        log.warning(
            "Nothing will be accepted: on held-out, fully tagged rows, no cut was reliably right "
            "at the rate %g. Tag more photos, or lower --precision.",
            target,
        )
        return
    log.info(
        "From held-out rows, expect accepted tags to have precision %.2f and recall %.2f.",
        expected.precision,
        expected.recall,
    )
    if withheld := model.word_info().filter(pc.field("withheld"))["word"].to_pylist():
        log.info(
            "Never accepted, as the photos do not predict them: %s.",
            first_few(withheld),
        )
