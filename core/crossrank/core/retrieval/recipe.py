"""What to fit: a ranker or mapper, a verifier, and the plugins that they came from."""

from typing import Generic, TypeVar

import attrs

from crossrank.core.arrays import Floats
from crossrank.core.data.training import Training
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Mapper, Ranker, RankerModel, Verifier
from crossrank.core.retrieval.fitting import fit_held_out, fit_ranker
from crossrank.core.retrieval.mapped import as_ranker
from crossrank.core.retrieval.pairing import Pair
from crossrank.core.settings import Settings
from crossrank.core.state import State

S = TypeVar("S", bound=Settings, covariant=True)

DEFAULT_PRECISION = 0.8


def check_precision(precision: float) -> None:
    if not 0 < precision < 1:
        raise CrossrankError(f"precision must lie between 0 and 1, as 0.8 does, not {precision}.")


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
        check_precision(precision)

    @seed.validator
    def _is_a_seed(self, _: object, seed: int) -> None:
        if seed < 0:
            raise CrossrankError(f"seed must be 0 or more, not {seed}.")

    @property
    def maps(self) -> bool:
        return isinstance(self.ranker.settings, Mapper)

    def fit(self, train: Training) -> RankerModel:
        verifier = self.verifier.settings if self.verifier else None
        ranker = as_ranker(self.ranker.settings)
        if verifier and verifier.needs_ranker:
            model, ranked = fit_held_out(ranker, train)
            return pair(model, verifier, train, ranked, self.precision)
        model = fit_ranker(ranker, train)
        return pair(model, verifier, train, None, self.precision) if verifier else model


def pair(
    model: RankerModel, verifier: Verifier, train: Training, ranked: Floats | None, precision: float
) -> Pair:
    fitted = verifier.fit(train, ranked, precision)
    return Pair(model, fitted, train.labels.words, verifier.depth, verifier.image_depth)
