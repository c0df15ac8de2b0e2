"""The fast EM against the paper's equations, written out with loops."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from crossrank.core import BagMixture, Bags, Gaussians, Queries, fit_aspects, fit_topic_words
from crossrank.core.numerics import mixtures
from crossrank.core.numerics.aspects import Aspects
from crossrank.plugins.rankers.plsa import Plsa
from crossrank.registry import fit
from tests.planted import dataset_of, figure, planted_rows, training_of


def density(gaussians, points):
    """Eq. 8: (points, topics)."""
    pairs = zip(gaussians.means, gaussians.covariances, strict=True)
    return np.column_stack([multivariate_normal(m, c).pdf(points) for m, c in pairs])


def plain_step(bags, gaussians, weights):
    """Eq. 10, 11 and 13 to 15."""
    joint = [density(gaussians, bag) * mixture for bag, mixture in zip(bags, weights, strict=True)]
    shares = [each / each.sum(axis=1, keepdims=True) for each in joint]
    points, stacked = np.vstack(bags), np.vstack(shares)
    means, covariances = [], []
    for share in stacked.T:
        means.append(sum(p * f for p, f in zip(share, points, strict=True)) / share.sum())
        outer = (
            p * np.outer(f - means[-1], f - means[-1]) for p, f in zip(share, points, strict=True)
        )
        covariances.append(sum(outer) / share.sum())
    likelihood = np.log(np.vstack(joint).sum(axis=1)).mean()
    return np.array(means), np.array(covariances), [s.mean(axis=0) for s in shares], likelihood


def plain_word_step(counts, mixtures, words):
    """Eq. 21, 23 and 24."""
    shares = mixtures[:, None, :] * words.T[None]
    weighted = counts[:, :, None] * shares / shares.sum(axis=2, keepdims=True)
    by_word = weighted.sum(axis=0).T
    return weighted.sum(axis=1) / counts.sum(axis=1)[:, None], by_word / by_word.sum(axis=1)[
        :, None
    ]


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("sizes", [(1, 9), (6, 7), (1, 2)])
@pytest.mark.parametrize("cache", [0, 1 << 20])
def test_an_em_step_is_the_papers(diagonal, sizes, cache, monkeypatch):
    monkeypatch.setattr(mixtures, "CACHE_BYTES", cache)
    monkeypatch.setattr(mixtures, "_BLOCK_REGIONS", 32)
    rng = np.random.default_rng(0)
    bags = [rng.normal(size=(rng.integers(*sizes), 4)) for _ in range(60)]
    spread = rng.normal(size=(3, 4, 9))
    full = spread @ spread.transpose(0, 2, 1) / 9
    start = Gaussians(rng.normal(size=(3, 4)), full.diagonal(0, 1, 2) if diagonal else full)
    weights = rng.dirichlet(np.ones(3), 60)

    found = BagMixture(Bags.of(bags), diagonal, 1e-6).step(start, weights.T)

    means, covariances, shares, likelihood = plain_step(bags, start, weights)
    expected = covariances.diagonal(0, 1, 2) if diagonal else covariances
    np.testing.assert_allclose(found.gaussians.means, means, atol=1e-4)
    np.testing.assert_allclose(found.gaussians.covariances, expected, atol=1e-4)
    np.testing.assert_allclose(found.shares.T, shares, atol=1e-4)
    assert found.log_likelihood == pytest.approx(likelihood, abs=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_bag_is_scikit_learns_gaussian_mixture():
    points = np.random.default_rng(1).normal(size=(500, 3))
    gaussians, weights = Gaussians.around(points[:4], False), np.full((4, 1), 0.25)
    start = {"means_init": points[:4], "precisions_init": gaussians.covariances}
    peer = GaussianMixture(4, max_iter=8, tol=0, weights_init=weights[:, 0], **start).fit(points)
    mixture = BagMixture(Bags.of([points]), False, 1e-6)
    for _ in range(8):
        expected = mixture.step(gaussians, weights)
        gaussians, weights = expected.gaussians, expected.shares
    np.testing.assert_allclose(gaussians.covariances, peer.covariances_, atol=1e-3)
    np.testing.assert_allclose(weights[:, 0], peer.weights_, atol=1e-4)


def test_a_word_step_is_the_papers():
    rng = np.random.default_rng(2)
    counts = rng.poisson(0.7, (30, 8)) + np.eye(8)[rng.integers(8, size=30)]
    start = Aspects(rng.dirichlet(np.ones(3), 30), rng.dirichlet(np.ones(8), 3))
    found, _ = start.step(sparse.csr_array(counts))
    mixtures, words = plain_word_step(counts, start.mixtures, start.words)
    np.testing.assert_allclose(found.mixtures, mixtures, atol=1e-9)
    np.testing.assert_allclose(found.words, words, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("diagonal", "floor"), [(False, 1e-3), (False, 0.5), (True, 0.5)])
def test_the_likelihood_never_falls(planted, seed, diagonal, floor):
    train, plsa = training_of(planted, seed), Plsa(topics=7, iterations=25, tolerance=0)
    mixture = BagMixture(train.images.regions, diagonal, floor)
    text, word_history = fit_aspects(train.labels.yes, 7, train.rng(), 25, 0)
    histories = [
        plsa.fit_image_topics(mixture, train.rng())[1],
        fit_topic_words(train.labels.yes, text.mixtures, 25, 0)[1],
        word_history,
        plsa.fit_text_gaussians(mixture, text.mixtures)[1],
    ]
    for history in histories:
        assert np.diff(history).min() > -1e-5
        assert history[-1] > history[0]


@pytest.mark.parametrize("score", ["ratio", "paper"])
def test_new_images_and_queries_are_folded_in(score):
    planted = dataset_of(planted_rows(noise=2))
    model = Plsa(topics=5, fold_in=4, score=score).fit(training_of(planted))
    images = planted.images[planted.rows("test")[:6]]
    bags = np.split(model.reduction(images.regions.values), images.regions.offsets[1:-1])

    weights = np.full((6, 5), 0.2)
    query, asked = np.array([[1.0, 0, 0, 1, 0, 0]]), np.full((1, 5), 0.2)
    for _ in range(4):
        weights = np.array(plain_step(bags, model.image_gaussians, weights)[2])
        asked = plain_word_step(query, asked, model.text_words)[0]
    np.testing.assert_allclose(model.score_words(images), weights @ model.image_words, atol=1e-4)

    asked = 0.7 * asked + 0.3 * model.text_prior if score == "ratio" else asked
    densities = [density(model.text_gaussians, bag) for bag in bags]
    expected = np.array([np.log(each @ asked[0]).mean() for each in densities])
    if score == "ratio":
        expected -= [np.log(each @ model.text_prior).mean() for each in densities]
    found = model.score_images(Queries(sparse.csr_array(query)), images)
    np.testing.assert_allclose(found[0], expected, atol=2e-3)


def awkward_rows(kind):
    rows = planted_rows(120)
    for number, row in enumerate(rows):
        regions = np.array(row["regions"])
        match kind:
            case "singular":
                regions = np.hstack([regions, 300 * regions[:, :3], 1e-4 * regions[:, 3:]])
            case "constant":
                regions = np.hstack([regions, np.full((len(regions), 2), 7.3)])
            case "wide":
                regions = regions @ np.random.default_rng(0).normal(size=(5, 400))
            case "words seen once":
                row["tags"] += [f"once{number}"] * (number % 20 == 1)
        row["regions"] = regions.tolist()
    return rows


@pytest.mark.parametrize("kind", ["singular", "constant", "wide", "words seen once"])
def test_awkward_data_is_learned(kind):
    dataset = dataset_of(awkward_rows(kind))
    report = fit(dataset, ranker="plsa:topics=8", verifier="elm:nodes=200").evaluate(dataset)
    assert figure(report, "word mAP", "ranker_alone") > 0.7
    assert figure(report, "word mAP") > 0.85


def test_more_topics_than_regions():
    dataset = dataset_of(planted_rows(8))
    model = fit(dataset, ranker="plsa:topics=100", verifier="none")
    best = model.annotate(dataset, top=1, split="train")["item"].to_pylist()
    tags = dataset.table["tags"].take(dataset.rows("train")).to_pylist()
    assert all(word in own for word, own in zip(best, tags, strict=True))


def test_identical_regions_give_the_word_frequencies():
    rows = [{"image_vector": [1.0, 2.0], "tags": ["sky", "sea"][: 1 + n % 2]} for n in range(10)]
    dataset = dataset_of(rows)
    found = fit(dataset, ranker="plsa", verifier="none").annotate(dataset)["score"].to_numpy()
    np.testing.assert_allclose(found[:2], [2 / 3, 1 / 3], atol=1e-4)
