"""How each query is answered: by the model's words, or else by vectors, unverified."""

import logging
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.data.dataset import Dataset
from crossrank.core.data.encoders import caption_encoder, text_side
from crossrank.core.data.images import Images
from crossrank.core.data.labels import word_matrix
from crossrank.core.data.prompts import prompt_vectors
from crossrank.core.data.queries import Queries
from crossrank.core.data.vocabulary import UnknownWordError, caption_words
from crossrank.core.errors import CrossrankError, first_few
from crossrank.core.interfaces import MapperModel, RankerModel
from crossrank.core.numerics.kernels import Sphere
from crossrank.core.retrieval.fitted import Fitted
from crossrank.core.retrieval.mapped import mapper_of
from crossrank.core.retrieval.pairing import Verdicts, judge_images, unverified
from crossrank.core.retrieval.scoring import over_images

log = logging.getLogger("crossrank")


@attrs.frozen(eq=False)
class WordRoute:
    texts: Sequence[str]
    queries: Queries
    ranker: RankerModel

    def judge(self, part: slice, images: Images) -> Verdicts:
        """(queries, images)."""
        return judge_images(self.ranker, self.queries[part], images)


@attrs.frozen(eq=False)
class VectorRoute:
    """Queries as ``vectors``, to ``compare`` with images that ``project`` puts in their space.

    The space has a ``name`` if scores rise with the dot product there, so that it can be indexed.
    """

    texts: Sequence[str]
    vectors: Floats
    project: Callable[[Floats], Floats]
    compare: Callable[[Floats, Floats], Floats]
    name: str | None

    def judge(self, part: slice, images: Images) -> Verdicts:
        """(queries, images)."""
        asked = self.vectors[part]
        return Verdicts(
            over_images(lambda b: self.compare(self.project(b.vectors), asked), images).T
        )


Route = WordRoute | VectorRoute


def route_queries(
    fitted: Fitted, dataset: Dataset, texts: Sequence[str], any_word: bool
) -> list[Route]:
    vocabulary = fitted.vocabulary
    captions = vocabulary.source == "captions"
    sentences = captions and not any_word and _reads_sentences(fitted)
    known: dict[str, list[int]] = {}
    unknown = None
    for text in texts:
        try:
            columns = vocabulary.parse(text)
            if not (sentences and len(columns) > 1):
                known[text] = columns
        except UnknownWordError as error:
            unknown = unknown or error
            words = {word: vocabulary.column(word) for word in caption_words(text)}
            columns = [column for column in words.values() if column is not None]
            if sentences or fitted.prompts:
                continue
            if not (captions and columns):
                raise
            known[text] = columns
            log.warning(
                "Searched without %s, which no caption has.",
                first_few(word for word in words if words[word] is None),
            )
    asked = Queries(word_matrix(list(known.values()), len(vocabulary)), any_word)
    routes: list[Route] = [WordRoute(list(known), asked, fitted.ranker)] if known else []
    if rest := [text for text in texts if text not in known]:
        free = (_sentence_space if sentences else text_space)(fitted, dataset, rest)
        if free is None:
            raise unknown or CrossrankError(f"The encoder of {dataset.name} is not installed.")
        log.info("Unverified, as ranked from the text alone: %s.", first_few(map(repr, rest)))
        routes.append(free)
    return routes


def text_space(fitted: Fitted, dataset: Dataset, texts: Sequence[str]) -> VectorRoute | None:
    """Probabilities for any text, where the photos' encoder also encodes text."""
    prompts = fitted.prompts
    if prompts is None or (side := text_side(dataset)) is None:
        return None
    return VectorRoute(
        texts, prompt_vectors(side.embed, texts), prompts.shared, prompts.unknown, "text"
    )


def example_space(dataset: Dataset, examples: Dataset) -> VectorRoute:
    """The cosine of vectors centred on the gallery."""

    def fit() -> Sphere:
        return Sphere.fit(dataset.images[:: -(-len(dataset) // 4000)].vectors)

    sphere = dataset.stored.remember("sphere", fit) if dataset.stored else fit()
    asked = sphere(examples.images.vectors)
    return VectorRoute(examples.ids.to_pylist(), asked, sphere, lambda a, b: a @ b.T, "example")


def _reads_sentences(fitted: Fitted) -> bool:
    view = fitted.views.get("text_vector")
    return bool(view and view.encoder and mapper_of(unverified(fitted.ranker)))


def _sentence_space(fitted: Fitted, dataset: Dataset, texts: Sequence[str]) -> VectorRoute | None:
    """A mapper's similarities, where it learned from encoded captions."""
    mapper = mapper_of(unverified(fitted.ranker))
    embed = caption_encoder(attrs.evolve(dataset, views=fitted.views))
    if not (mapper and embed):
        return None
    name = "sentence" if type(mapper).compare is MapperModel.compare else None
    asked = mapper.map_texts(np.asarray(embed(texts)))
    return VectorRoute(texts, asked, mapper.map_images, mapper.compare, name)
