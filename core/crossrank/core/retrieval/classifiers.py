"""Any scikit-learn classifier as a ranker. Only fitting one imports scikit-learn."""

from typing import Any

import attrs
import numpy as np

from crossrank.core.arrays import Bools, Floats, Ints
from crossrank.core.data.images import Images
from crossrank.core.data.training import Training
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Ranker, RankerModel
from crossrank.core.parallel import blocks, progress
from crossrank.core.state import State

# A classifier of the first kind, after any steps of the second, is a matrix and a bias.
_LINEAR = {"LinearDiscriminantAnalysis", "LinearSVC", "LogisticRegression", "LogisticRegressionCV"}
_LINEAR |= {"Perceptron", "RidgeClassifier", "RidgeClassifierCV", "SGDClassifier"}
_AFFINE = {"PCA", "RobustScaler", "StandardScaler", "TruncatedSVD"}
_SAMPLE_ROWS = 200


def from_sklearn(classifier: Any) -> Ranker:
    """A ranker that fits a copy of ``classifier`` for each word, on the rows where it is known.

    A linear classifier, alone or after scalers and PCA, is saved as its weights, and loads without
    scikit-learn. Any other works in memory, and saving it is refused: that would take pickle.
    """
    from sklearn.base import BaseEstimator, clone, is_classifier

    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        raise CrossrankError(f"Expected a scikit-learn classifier, not {classifier!r}.")
    steps = [step for _, step in getattr(classifier, "steps", [("", classifier)])]
    names = [type(s).__name__ if type(s).__module__.startswith("sklearn.") else "" for s in steps]
    linear = names[-1] in _LINEAR and _AFFINE.issuperset(names[:-1])
    description, copy = " ".join(repr(classifier).split()), clone(classifier)
    return Sklearn(description, InMemory.of(copy), None if linear else steps[-1])


@attrs.define(slots=False, eq=False)
class InMemory(State):
    """Holds a ``value`` that is no field, and so is neither saved nor fingerprinted."""

    value = None

    @classmethod
    def of(cls, value: Any) -> "InMemory":
        holder = cls()
        holder.value = value
        return holder


@attrs.frozen(eq=False)
class Sklearn(Ranker):
    """``nonlinear`` holds a classifier that cannot be saved, so that saving stops at it."""

    description: str
    classifier: InMemory
    nonlinear: object = None

    def typed(self) -> dict[str, str]:
        return {"classifier": self.description}

    def fit(self, train: Training) -> RankerModel:
        vectors, labels = train.images.vectors, train.labels
        truth, known = labels.yes.toarray() > 0, labels.known()
        taught = np.flatnonzero(truth.any(axis=0) & (known & ~truth).any(axis=0))
        if not len(taught):
            raise CrossrankError("A classifier needs a word that some rows have and others lack.")
        if len(taught) > 1 and known.all() and self._is_multilabel():
            fitted = [self._fit(vectors, truth[:, taught], train.seed)]
        else:
            fitted = [
                self._fit(vectors[known[:, word]], truth[known[:, word], word], train.seed)
                for word in progress(taught, "Fitting each word")
            ]
        sample = _scores(fitted, vectors[:: -(-len(vectors) // _SAMPLE_ROWS)])
        # A word that was never yes, or never no, scores as low or as high as any was seen to.
        bias = np.where(truth.any(axis=0), sample.max(), sample.min())
        if self.nonlinear is not None:
            return Classifiers(InMemory.of(fitted), taught, bias, sample)
        width = vectors.shape[1]
        weights = np.zeros((width, labels.words))
        bias[taught] = _scores(fitted, np.zeros((1, width)))[0]
        for rows in blocks(width, 512):
            axes = np.eye(rows.stop - rows.start, width, rows.start)
            weights[rows, taught] = _scores(fitted, axes) - bias[taught]
        return LinearScores(weights, bias)

    def _copy(self) -> Any:
        from sklearn.base import clone

        if self.classifier.value is None:
            raise CrossrankError(
                f"A saved model keeps the weights of {self.description}, but cannot fit it again. "
                "Evaluate it on rows that it has not seen."
            )
        return clone(self.classifier.value)

    def _is_multilabel(self) -> bool:
        from sklearn.utils import get_tags

        return bool(get_tags(self._copy()).classifier_tags.multi_label)

    def _fit(self, vectors: Floats, truth: Bools, seed: int) -> Any:
        classifier = self._copy()
        unseeded = [
            name
            for name, value in classifier.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        try:
            classifier.set_params(**dict.fromkeys(unseeded, seed))
            return classifier.fit(vectors, truth.astype(np.int64))
        except ValueError as error:
            cause = " ".join(str(error).split())
            raise CrossrankError(f"{self.description} could not be fitted: {cause}") from error


@attrs.frozen(eq=False)
class LinearScores(RankerModel):
    weights: Floats
    bias: Floats

    def score_words(self, images: Images) -> Floats:
        return np.asarray(images.vectors @ self.weights + self.bias)


@attrs.frozen(eq=False)
class Classifiers(RankerModel):
    """``sample`` is their scores on some training rows, which gives the model its fingerprint."""

    fitted: InMemory
    taught: Ints
    bias: Floats
    sample: Floats

    def score_words(self, images: Images) -> Floats:
        scores = np.tile(self.bias, (len(images), 1))
        scores[:, self.taught] = _scores(self.fitted.value, images.vectors)
        return scores


def _scores(classifiers: Any, vectors: Floats) -> Floats:
    """(images, words): the margin, else the probability of yes, else the prediction."""
    columns = []
    for classifier in classifiers:
        if hasattr(classifier, "decision_function"):
            columns.append(classifier.decision_function(vectors))
        elif not hasattr(classifier, "predict_proba"):
            columns.append(classifier.predict(vectors))
        elif isinstance(chances := classifier.predict_proba(vectors), list):
            columns += [word[:, 1] for word in chances]
        else:
            joint = len(classifiers) == 1 and np.ndim(classifier.predict(vectors[:1])) == 2
            columns.append(chances if joint else chances[:, 1])
    return np.column_stack(columns).astype(np.float64)
