"""Fitting any ranker, and getting its scores on rows that it did not see."""

from crossrank.core.arrays import Bools, Floats
from crossrank.core.data.training import Training
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Ranker, RankerModel, ScoresHeldOut
from crossrank.core.retrieval.scoring import checked, word_scores


def fit_ranker(ranker: Ranker, train: Training) -> RankerModel:
    model: object = ranker.fit(train)
    if not isinstance(model, RankerModel):
        raise CrossrankError(
            f"{type(ranker).__name__}.fit returned a {type(model).__name__}, not a RankerModel."
        )
    return model


def fit_held_out(ranker: Ranker, train: Training) -> tuple[RankerModel, Floats]:
    """The model, and (held rows, words) scores from fits that did not see each row's group.

    A ranker that memorises would be trusted blindly on its own training rows.
    """
    words = train.labels.words
    if isinstance(ranker, ScoresHeldOut):
        model, scores = ranker.fit_held_out(train)
        return model, checked(scores, (len(train.held_rows), words), model)

    def refit(learn: Bools, held: Bools) -> Floats:
        return word_scores(fit_ranker(ranker, train[learn]), train.images[held], words)

    return fit_ranker(ranker, train), train.hold_out(refit)
