"""What to fit: a ranker or mapper, a verifier, and the plugins that they came from."""

from typing import Generic, TypeVar

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.data.splits import assign_folds
from crossrank.core.data.training import Training
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Mapper, Ranker, RankerModel, ScoresHeldOut, Verifier
from crossrank.core.parallel import progress
from crossrank.core.retrieval.mapped import Mapping
from crossrank.core.retrieval.pairing import Pair
from crossrank.core.retrieval.scoring import checked, word_scores
from crossrank.core.settings import Settings
from crossrank.core.state import State

S = TypeVar("S", bound=Settings, covariant=True)

DEFAULT_PRECISION = 0.8
FOLDS = 5


@attrs.frozen
class Provider(State):
    """A plugin, and the distribution that offered it; None for one defined in a program."""

    kind: str
    name: str
    distribution: str | None = None
    version: str | None = None


@attrs.frozen
class Choice(State, Generic[S]):
    """Settings, the ``spec`` that spells them, and the plugins needed to load what they fit."""

    settings: S
    spec: str
    providers: tuple[Provider, ...]

    @property
    def name(self) -> str:
        return "+".join(provider.name for provider in self.providers)


@attrs.frozen
class Recipe(State):
    ranker: Choice[Ranker | Mapper]
    verifier: Choice[Verifier] | None = None
    precision: float = attrs.field(default=DEFAULT_PRECISION)
    seed: int = attrs.field(default=0)

    @precision.validator
    def _is_a_rate(self, _: object, precision: float) -> None:
        if not 0 < precision < 1:
            raise CrossrankError(
                f"precision must lie between 0 and 1, as 0.8 does, not {precision}."
            )

    @seed.validator
    def _is_a_seed(self, _: object, seed: int) -> None:
        if seed < 0:
            raise CrossrankError(f"seed must be 0 or more, not {seed}.")

    @property
    def maps(self) -> bool:
        return isinstance(self.ranker.settings, Mapper)

    def fit(self, train: Training) -> RankerModel:
        ranker = as_ranker(self.ranker.settings)
        model = fit_ranker(ranker, train)
        if self.verifier is None:
            return model
        verifier = self.verifier.settings
        ranked = held_out_scores(ranker, model, train) if verifier.needs_ranker else None
        return pair(model, verifier, train, ranked, self.precision)


def as_ranker(settings: Ranker | Mapper) -> Ranker:
    return Mapping(settings) if isinstance(settings, Mapper) else settings


def fit_ranker(ranker: Ranker, train: Training) -> RankerModel:
    model: object = ranker.fit(train)
    if not isinstance(model, RankerModel):
        raise CrossrankError(
            f"{type(ranker).__name__}.fit returned a {type(model).__name__}, not a RankerModel."
        )
    return model


def pair(
    model: RankerModel, verifier: Verifier, train: Training, ranked: Floats | None, precision: float
) -> Pair:
    fitted = verifier.fit(train, ranked, precision)
    return Pair(model, fitted, train.labels.words, verifier.depth, verifier.image_depth)


def held_out_scores(ranker: Ranker, model: RankerModel, train: Training) -> Floats:
    """(rows, words): each training row's scores from a fit that did not see its group.

    A ranker that memorises would be trusted blindly on its own training rows.
    """
    folds = assign_folds(train.groups, FOLDS, train.seed)
    shape = (len(train), train.labels.words)
    if isinstance(model, ScoresHeldOut):
        return checked(model.held_out_scores(train, folds), shape, model)
    scores = np.empty(shape)
    for fold in progress(np.unique(folds), "Holding out"):
        held = folds == fold
        scores[held] = word_scores(fit_ranker(ranker, train[~held]), train.images[held], shape[1])
    return scores
