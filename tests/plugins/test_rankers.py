"""The comparison rankers against plain transcriptions and scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

from crossrank.core import Images, Labels, Queries, Training
from crossrank.plugins.rankers.bayes import Bayes
from crossrank.plugins.rankers.knn import Knn
from crossrank.plugins.rankers.latent import Latent
from crossrank.plugins.rankers.mlr import Mlr
from crossrank.registry import fit
from tests.planted import dataset_of, figure, planted_rows, training_of

SPECS = [
    "bayes:topics=20",
    "latent:topics=8",
    "latent:method=plsa,topics=8",
    "mlr",
    "knn",
    "ridge",
    "kcca",
    "mllm:components=4,rank=6",
]


@pytest.mark.parametrize("spec", SPECS)
def test_each_learns_both_directions_and_pairs_with_the_verifier(planted, spec):
    model = fit(planted, ranker=spec, verifier="elm:nodes=100")
    report = model.evaluate(planted)
    chance = figure(report, "word mAP", "baseline")
    assert figure(report, "word mAP", "ranker_alone") > chance + 0.2
    assert figure(report, "HitRate@3", "ranker_alone") > 0.9
    assert figure(report, "word mAP") > 0.9
    assert bool(len(model.topics())) == (spec not in ("mlr", "knn", "ridge"))


def test_bayes_is_the_mixture_of_its_equations(planted):
    train = training_of(planted)
    model, history = Bayes(topics=4, floor=0.05, tolerance=0).fit_with_history(train)
    assert np.diff(history).min() > -1e-4 and history[-1] > history[0] + 1
    images = train.images[:20]
    points, gaussians = model.reduction(images.vectors), model.gaussians
    densities = [
        multivariate_normal(m, c).pdf(points)
        for m, c in zip(gaussians.means, gaussians.covariances, strict=True)
    ]
    pairs = np.transpose(densities) @ model.joint
    np.testing.assert_allclose(
        model.score_words(images), pairs / pairs.sum(1, keepdims=True), atol=1e-3
    )
    ratio = pairs[:, 2] / model.joint[:, 2].sum() / pairs.sum(axis=1)
    query = Queries(sparse.csr_array(np.eye(6)[[2]]))
    np.testing.assert_allclose(
        np.exp(model.score_images(query, images)[0]), ratio, rtol=0.01, atol=1e-3
    )


def test_mlr_is_scikit_learns_when_each_image_has_one_word():
    rng = np.random.default_rng(0)
    classes = np.arange(200) % 4
    vectors = rng.normal(size=(200, 6)) + np.eye(4, 6)[classes]
    model = Mlr(penalty=2.0).fit(Training(Images.of(vectors), Labels.of(np.eye(4)[classes])))
    points = np.column_stack([model.sphere(vectors), np.ones(200)])
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(points, classes)
    np.testing.assert_allclose(
        model.score_words(Images.of(vectors)), peer.predict_proba(points), atol=0.01
    )


def test_knn_without_weights_is_scikit_learns(planted):
    train, images = training_of(planted), planted.images[planted.rows("test")]
    model = Knn(neighbours=7, sharpness=0).fit(train)
    peer = KNeighborsRegressor(7, metric="cosine").fit(
        model.neighbours.points, train.labels.yes.toarray()
    )
    np.testing.assert_allclose(
        model.score_words(images), peer.predict(model.sphere(images.vectors)), atol=0.01
    )


def test_lsa_spans_scikit_learns_space(planted):
    train = training_of(planted)
    model = Latent(topics=5).fit(train)
    joined = sparse.hstack([train.labels.yes, model.terms(train.images).sqrt()])
    peer = TruncatedSVD(5, algorithm="arpack").fit(joined).components_
    overlap = peer @ np.vstack([model.word_axes, model.visual_axes])
    np.testing.assert_allclose(np.abs(overlap), np.eye(5), atol=1e-2)


@pytest.mark.parametrize("spec", ["knn", "ridge", "mlr"])
def test_a_word_that_was_not_reviewed_is_not_learned_as_no(spec):
    def tiger_score(complete):
        rows = planted_rows()
        for row in rows[60:]:
            if "tiger" in row["tags"] and len(row["tags"]) > 1 and row["split"] == "train":
                row["tags"].remove("tiger")
                row["tags_complete"] = complete
        dataset = dataset_of(rows)
        found = fit(dataset, ranker=spec, verifier="none").annotate(dataset, top=6, split="test")
        return np.mean([r["score"] for r in found.to_pylist() if r["item"] == "tiger"])

    assert tiger_score(complete=False) > 1.1 * tiger_score(complete=True)
