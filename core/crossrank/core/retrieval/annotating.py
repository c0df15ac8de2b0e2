"""Words for images, a block at a time."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from crossrank.core.arrays import Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.errors import CrossrankError
from crossrank.core.parallel import map_parallel
from crossrank.core.retrieval.fitted import Fitted
from crossrank.core.retrieval.pairing import Verdicts, gives_probabilities, judge_words
from crossrank.core.retrieval.results import result_batches
from crossrank.core.retrieval.routes import text_space
from crossrank.core.retrieval.scoring import image_blocks


def annotations(
    fitted: Fitted, name: str, dataset: Dataset, rows: Ints, top: int, new_words: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    known, ranker = len(fitted.vocabulary), fitted.ranker
    images, words = dataset.images[rows], fitted.vocabulary.including(new_words).words
    new = text_space(fitted, dataset, words[known:]) if words[known:] else None
    if words[known:] and not (new and gives_probabilities(ranker)):
        raise CrossrankError(
            f"The model does not know {words[known]!r}. A new word needs an encoder that reads "
            "text, such as siglip, and a verifier that gives probabilities."
        )

    def judge(part: slice) -> Verdicts:
        block = images[part]
        verdicts = judge_words(ranker, block, known)
        return verdicts.beside(new.judge(slice(None), block).scores.T) if new else verdicts

    ids, parts = dataset.ids.take(rows), image_blocks(len(rows), known)
    here = partial(map_parallel, ahead=2)
    return result_batches("annotate", name, ids, pa.array(words), judge, parts, top, here)
