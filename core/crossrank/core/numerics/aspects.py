"""Discrete pLSA (Hofmann 2001), touching only the counts that are not zero."""

import attrs
import numpy as np
from scipy import sparse

from crossrank.core.arrays import Floats, Sparse
from crossrank.core.numerics.em import run_em
from crossrank.core.parallel import blocks, map_parallel

_TINY = 1e-12
_BLOCK_ROWS = 2500


def _normalise(rows: Floats) -> Floats:
    """Rows that sum to one. The floor keeps an empty row uniform, and every word possible."""
    floored = rows + _TINY
    return np.asarray(floored / floored.sum(axis=1, keepdims=True))


@attrs.frozen(eq=False)
class Aspects:
    """``mixtures`` P(z | d), (documents, topics); ``words`` P(w | z), (topics, words)."""

    mixtures: Floats
    words: Floats

    def step(
        self, counts: Sparse, *, mixtures: bool = True, words: bool = True
    ) -> tuple["Aspects", float]:
        """One EM step on the parts named, and the mean log-likelihood of a word before it.

        The E step (Zhang et al., eq. 17 and 21) is folded into n(d, w) / P(w | d), which both
        M steps (eq. 19, 23 and 24) then take through one sparse product.
        """
        by_word = np.ascontiguousarray(self.words.T)

        def block_step(rows: slice) -> tuple[Floats, Floats, float]:
            own, block = self.mixtures[rows], counts[rows]
            repeated = np.repeat(own, np.diff(block.indptr), axis=0)
            fitted = np.einsum("ck,ck->c", repeated, by_word.take(block.indices, 0)).clip(1e-300)
            ratios = sparse.csr_array(
                (block.data / fitted, block.indices, block.indptr), block.shape
            )
            following = _normalise(own * (ratios @ by_word)) if mixtures else own
            return following, ratios.T @ own if words else by_word, block.data @ np.log(fitted)

        found = np.empty_like(self.mixtures) if mixtures else self.mixtures
        parts, sums, likelihood = blocks(len(found), _BLOCK_ROWS), np.zeros_like(by_word), 0.0
        for rows, (following, statistics, part) in zip(
            parts, map_parallel(block_step, parts), strict=True
        ):
            if mixtures:
                found[rows] = following
            sums += statistics
            likelihood += part
        topic_words = _normalise(self.words * sums.T) if words else self.words
        return Aspects(found, topic_words), likelihood / max(counts.data.sum(), 1)


def fit_aspects(
    counts: Sparse, topics: int, rng: np.random.Generator, iterations: int, tolerance: float
) -> tuple[Aspects, list[float]]:
    """Both distributions from (documents, words) counts, and the likelihood's history."""
    start = Aspects(
        _normalise(1 + rng.random((counts.shape[0], topics))),
        _normalise(rng.random((topics, counts.shape[1]))),
    )
    return run_em(lambda now: now.step(counts), start, iterations, tolerance, "Word topics")


def fit_topic_words(
    counts: Sparse, mixtures: Floats, iterations: int, tolerance: float
) -> tuple[Floats, list[float]]:
    """P(w | z) with the (documents, topics) mixtures fixed, and the likelihood's history."""
    start = Aspects(mixtures, _normalise(np.ones((mixtures.shape[1], counts.shape[1]))))
    fitted, history = run_em(
        lambda now: now.step(counts, mixtures=False), start, iterations, tolerance, "Topic words"
    )
    return fitted.words, history


def fold_in_words(
    counts: Sparse, words: Floats, iterations: int, prior: Floats | None = None
) -> Floats:
    """P(z | d) for new documents. The steps are counted, so no document affects another."""
    start = np.ones((counts.shape[0], len(words))) * (1 if prior is None else prior)
    aspects = Aspects(_normalise(start), words)
    for _ in range(iterations):
        aspects, _ = aspects.step(counts, words=False)
    return aspects.mixtures
