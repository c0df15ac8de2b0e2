import subprocess
import sys

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from crossrank.core import CrossrankError
from crossrank.registry import fit, from_sklearn, fuse, load_model
from crossrank.testing import checks_for
from crossrank.testing import planted as planted_training
from tests.planted import figure


@pytest.mark.parametrize(
    ("classifier", "method"),
    [
        (make_pipeline(StandardScaler(), PCA(8), LogisticRegression()), "decision_function"),
        (make_pipeline(Normalizer(), LogisticRegression()), "decision_function"),
        (RidgeClassifier(), "decision_function"),
        (GaussianNB(), "predict_proba"),
    ],
)
def test_scores_are_those_of_one_against_the_rest(classifier, method):
    train, test = planted_training(), planted_training(40, 1).images
    reference = OneVsRestClassifier(classifier).fit(
        train.images.vectors, train.labels.yes.toarray()
    )
    found = from_sklearn(classifier).fit(train).score_words(test)
    np.testing.assert_allclose(found, getattr(reference, method)(test.vectors), atol=1e-3)


@pytest.mark.parametrize("classifier", [RidgeClassifier(), ExtraTreesClassifier(5)])
def test_a_wrapped_classifier_passes_the_checks(classifier):
    for check in checks_for(from_sklearn(classifier)):
        if check.name != "save and load" or isinstance(classifier, RidgeClassifier):
            check()


def test_a_linear_one_loads_without_scikit_learn(planted, tmp_path):
    ranker = fuse(from_sklearn(RidgeClassifier()), "knn")
    model = fit(planted, tmp_path / "m", ranker=ranker, verifier="elm:nodes=100")
    assert load_model(tmp_path / "m").annotate(planted) == model.annotate(planted)
    command = [sys.executable, "-X", "importtime", "-m", "crossrank.cli", "info", tmp_path / "m"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "sklearn+knn/elm@" in run.stdout
    assert "sklearn" not in run.stderr


def test_any_other_works_in_memory_and_is_refused_a_file(planted, tmp_path):
    model = fit(planted, ranker=from_sklearn(ExtraTreesClassifier(10)), verifier="elm:nodes=100")
    assert figure(model.evaluate(planted), "word mAP", "ranker_alone") > 0.7
    assert model.fingerprint.startswith("sklearn/elm@")
    with pytest.raises(CrossrankError, match="cannot save a ExtraTreesClassifier"):
        model.save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("other", [LinearRegression(), LogisticRegression, "svm"])
def test_only_a_classifier_is_taken(other):
    with pytest.raises(CrossrankError, match="Expected a scikit-learn classifier"):
        from_sklearn(other)
