"""How each typed query is answered: by the model's words, or else from its text, unverified."""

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
from crossrank.core.errors import first_few
from crossrank.core.retrieval.fitted import Fitted
from crossrank.core.retrieval.mapped import mapper_of
from crossrank.core.retrieval.pairing import Verdicts, judge_images, unverified
from crossrank.core.retrieval.scoring import over_images

log = logging.getLogger("crossrank")


@attrs.frozen(eq=False)
class Route:
    """Queries that are answered in one way. ``judge`` takes a slice of them and the ``images``."""

    texts: list[str]
    judge: Callable[..., Verdicts]


def route_queries(
    fitted: Fitted, dataset: Dataset, texts: Sequence[str], any_word: bool
) -> list[Route]:
    vocabulary = fitted.vocabulary
    captions = vocabulary.source == "captions"
    sentences = _sentence_scorer(fitted, dataset) if captions and not any_word else None
    free = sentences or text_scorer(fitted, dataset)
    known: dict[str, list[int]] = {}
    for text in texts:
        try:
            columns = vocabulary.parse(text)
            if not (sentences and len(columns) > 1):
                known[text] = columns
        except UnknownWordError:
            words = {word: vocabulary.column(word) for word in caption_words(text)}
            columns = [column for column in words.values() if column is not None]
            if free:
                continue
            if not (captions and columns):
                raise
            known[text] = columns
            log.warning(
                "Searched without %s, which no caption has.",
                first_few(w for w in words if words[w] is None),
            )
    asked = Queries(word_matrix(list(known.values()), len(vocabulary)), any_word)
    routes = [
        Route(list(known), lambda part, images: judge_images(fitted.ranker, asked[part], images))
    ]
    if free and (rest := [text for text in texts if text not in known]):
        log.info("Unverified, as ranked from the text alone: %s.", first_few(map(repr, rest)))
        routes.append(Route(rest, lambda part, images: Verdicts(free(rest[part])(images).T)))
    return [route for route in routes if route.texts]


# Texts to a function that gives their (images, texts) scores.
TextScorer = Callable[[Sequence[str]], Callable[[Images], Floats]]


def text_scorer(fitted: Fitted, dataset: Dataset) -> TextScorer | None:
    """Probabilities for any text, where the photos' encoder also encodes text."""
    prompts = fitted.prompts
    if prompts is None or (side := text_side(dataset)) is None:
        return None

    def scorer(texts: Sequence[str]) -> Callable[[Images], Floats]:
        vectors = prompt_vectors(side.embed, texts)
        return lambda images: over_images(
            lambda block: prompts.unknown(block.vectors, vectors), images
        )

    return scorer


def _sentence_scorer(fitted: Fitted, dataset: Dataset) -> TextScorer | None:
    """A mapper's similarities, where it learned from encoded captions."""
    mapper, view = mapper_of(unverified(fitted.ranker)), fitted.views.get("text_vector")
    embed = view and caption_encoder(attrs.evolve(dataset, views={"text_vector": view}))
    if not (mapper and embed):
        return None

    def scorer(texts: Sequence[str]) -> Callable[[Images], Floats]:
        mapped = mapper.map_texts(np.asarray(embed(texts)))
        return lambda images: over_images(
            lambda block: mapper.compare(mapper.map_images(block.vectors), mapped), images
        )

    return scorer
