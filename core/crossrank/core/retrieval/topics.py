"""A model's topics or components, told by their words."""

import pyarrow as pa

from crossrank.core.interfaces import DescribesTopics
from crossrank.core.retrieval.fitted import Fitted
from crossrank.core.retrieval.mapped import mapper_of
from crossrank.core.retrieval.pairing import unverified
from crossrank.core.retrieval.ranking import top_ranked

TOPICS = pa.schema({"topic": pa.int64(), "words": pa.string()})


def describe_topics(fitted: Fitted, top: int) -> pa.Table:
    ranker = unverified(fitted.ranker)
    model = mapper_of(ranker) or ranker
    if not (isinstance(model, DescribesTopics) and len(fitted.vocabulary)):
        return TOPICS.empty_table()
    words = fitted.vocabulary.words
    listed = ["; ".join(words[i] for i in row) for row in top_ranked(model.topic_words(), top)]
    return pa.table([list(range(1, len(listed) + 1)), listed], schema=TOPICS)
