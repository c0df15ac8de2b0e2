"""The fast ELM against the paper's equations, and what the verifier promises."""

from typing import get_args

import attrs
import numpy as np
import pytest

from crossrank.core import Ranker, RankerModel
from crossrank.plugins.verifiers.elm.hidden import Activation, HiddenLayer
from crossrank.plugins.verifiers.elm.paper import RegionClassifiers, train_classifiers
from crossrank.registry import fit
from tests.planted import WORDS, dataset_of, figure, planted_rows, training_of

PLAIN = {
    "relu": lambda x: max(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "sine": np.sin,
    "hardlim": lambda x: float(x >= 0),
    "tribas": lambda x: max(1 - abs(x), 0),
    "radbas": lambda x: np.exp(-x * x),
}


def draw(points, kind="additive", activation="tribas", nodes=20):
    return HiddenLayer.draw(points, nodes, kind, activation, 1.0, np.random.default_rng(0))


@pytest.mark.parametrize("kind", ["additive", "rbf"])
@pytest.mark.parametrize("activation", get_args(Activation))
def test_hidden_nodes_are_eq_1_and_2(kind, activation):
    seen, points = np.random.default_rng(0).normal(3, 2, size=(2, 40, 4)).astype(np.float32)
    layer, g = draw(seen, kind, activation), PLAIN[activation]
    expected = [
        [
            g(a @ x + b if kind == "additive" else b * np.linalg.norm(x - a))
            for a, b in zip(layer.a.T, layer.b, strict=True)
        ]
        for x in (points - seen.mean(axis=0)) / seen.std(axis=0)
    ]
    np.testing.assert_allclose(layer(points), expected, atol=1e-4)


@pytest.mark.parametrize("penalty", [0.0, 3.0])
@pytest.mark.parametrize("partial", [False, True])
def test_each_word_gets_its_own_least_squares_solution(penalty, partial):
    rows = planted_rows(120)
    for row in rows[::3] if partial else []:
        rejected = [word for word in WORDS[:2] if word not in row["tags"]]
        row |= {"tags_complete": False, "rejected_tags": rejected}
    train = training_of(dataset_of(rows))
    bags, layer = train.images.regions, draw(train.images.regions.values)
    hidden = layer(bags.values).astype(float)

    beta = train_classifiers(layer, bags, train.labels, penalty)

    for word in range(len(WORDS)):
        known = bags.repeat(train.labels.known()[:, word])
        h, t = hidden[known], bags.repeat(train.labels.yes.toarray()[:, word])[known]
        plain = (
            np.linalg.solve(h.T @ h + penalty * np.eye(20), h.T @ t)
            if penalty
            else np.linalg.pinv(h) @ t
        )
        np.testing.assert_allclose(beta[:, word], plain, atol=2e-3)


def test_the_pseudo_inverse_takes_more_nodes_than_regions():
    train = training_of(dataset_of(planted_rows(8)))
    bags, layer = train.images.regions, draw(train.images.regions.values, nodes=150)
    outputs = layer(bags.values) @ train_classifiers(layer, bags, train.labels, 0.0)
    np.testing.assert_allclose(outputs, bags.repeat(train.labels.yes.toarray()), atol=1e-2)


def test_a_word_is_yes_if_any_region_says_so(planted):
    train = training_of(planted)
    model = RegionClassifiers.fit(draw(train.images.regions.values), train, 0.0)
    images = planted.images[planted.rows("test")]
    bags = np.split(images.regions.values, images.regions.offsets[1:-1])
    expected = np.array([(model.layer(bag) @ model.beta >= model.cuts).any(axis=0) for bag in bags])
    np.testing.assert_array_equal(model.probabilities(images, None), expected)
    assert 0.1 < expected.mean() < 0.6


@pytest.mark.parametrize(
    "spec", ["elm", "elm:rule=paper,depth=5", "elm:kind=rbf,activation=radbas"]
)
def test_it_improves_a_weak_ranker_in_both_directions(planted, spec):
    report = fit(planted, ranker="plsa:topics=2", verifier=spec).evaluate(planted)
    for metric in ("HitRate@3", "word mAP"):
        assert figure(report, metric) > figure(report, metric, "ranker_alone") + 0.03


def noisy(count, copies=1):
    """Training rows, each perhaps as a burst, and many test rows."""
    rng = np.random.default_rng(1)
    train = [
        row
        | {"id": f"{row['id']}/{copy}", "split": "train"}
        | {"regions": (row["regions"] + rng.normal(0, 0.02, np.shape(row["regions"]))).tolist()}
        for row in planted_rows(count, noise=2.5, seed=1)
        for copy in range(copies)
    ]
    return train + [row | {"split": "test"} for row in planted_rows(1500, noise=2.5, seed=2)]


@pytest.mark.parametrize(("precision", "copies"), [(0.7, 1), (0.8, 1), (0.85, 1), (0.8, 3)])
def test_accepted_tags_are_right_at_the_rate_asked(precision, copies):
    dataset = dataset_of(noisy(400, copies))
    model = fit(dataset, ranker="plsa:topics=6", verifier="elm:nodes=600", precision=precision)
    report = model.evaluate(dataset)
    assert precision - 0.04 < figure(report, "accepted precision") < precision + 0.08
    assert figure(report, "accepted recall") > 0.05


@attrs.frozen
class MemoryModel(RankerModel):
    vectors: np.ndarray
    tags: np.ndarray

    def score_words(self, images):
        return self.tags[((images.vectors[:, None] - self.vectors) ** 2).sum(axis=2).argmin(axis=1)]


@attrs.frozen
class Memorised(Ranker):
    def fit(self, train):
        return MemoryModel(train.images.vectors, train.labels.yes.toarray())


def test_a_ranker_that_memorises_is_not_trusted():
    dataset = dataset_of(noisy(400))
    report = fit(dataset, ranker=Memorised(), verifier="elm:nodes=300").evaluate(dataset)
    assert figure(report, "accepted precision") > 0.76
    assert figure(report, "word mAP") > figure(report, "word mAP", "verifier_alone") - 0.01


def test_unknown_is_not_learned_as_no():
    rows = planted_rows(400)
    for number, row in enumerate(rows):
        if row["split"] == "train" and number % 8 > 1:
            row["tags"] = [tag for tag in row["tags"] if tag != "tiger"] or None
            row["tags_complete"] = False
    dataset = dataset_of(rows)
    model = fit(dataset, ranker="plsa:topics=8", verifier="elm:nodes=300")
    found = model.search(dataset, "tiger", split="test", top=100, accepted=True)["item"].to_pylist()
    tigers = {row["id"] for row in rows if row["split"] == "test" and "tiger" in row["tags"]}
    assert len(tigers & set(found)) > 0.8 * max(len(tigers), len(found))


def test_nothing_is_accepted_where_tags_are_noise(caplog):
    rows, others = planted_rows(300), planted_rows(300, seed=5)
    dataset = dataset_of([a | {"tags": b["tags"]} for a, b in zip(rows, others, strict=True)])
    model = fit(dataset, ranker="plsa:topics=4", verifier="elm:nodes=200")
    assert not any(model.annotate(dataset, split="test")["accepted"].to_pylist())
    assert "Nothing will be accepted" in caplog.text


def test_words_that_each_lie_in_one_group_are_ranked_but_not_accepted():
    rows = planted_rows(200)
    rows = [row | {"group": row["tags"][0]} for row in rows if len(row["tags"]) == 1]
    dataset = dataset_of(rows)
    report = fit(dataset, ranker="plsa:topics=8", verifier="elm:nodes=200").evaluate(dataset)
    assert figure(report, "word mAP") > 0.9
    assert figure(report, "accepted recall") == 0
