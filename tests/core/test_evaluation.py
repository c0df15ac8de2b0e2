"""The report against trec_eval and plain loops over the printed results."""

from collections import defaultdict

import ir_measures
import numpy as np
import pytest
from ir_measures import AP, P, Success

from crossrank.registry import fit
from tests.planted import WORDS, dataset_of, figure, paired_rows, planted_rows

SMALL = {"ranker": "plsa:topics=4", "verifier": "elm:nodes=100"}


def trec(results, relevant, *measures):
    run = defaultdict(dict)
    for result in results.to_pylist():
        run[result["query"]][result["item"]] = -float(result["rank"])
    qrels = {query: dict.fromkeys(items, 1) for query, items in relevant.items()}
    found = ir_measures.calc_aggregate(measures, qrels, run)
    return [pytest.approx(found[measure]) for measure in measures]


@pytest.fixture(scope="module")
def hard():
    rows = planted_rows(noise=3)
    dataset = dataset_of(rows)
    model = fit(dataset, **SMALL, precision=0.6)
    tags = {row["id"]: set(row["tags"]) for row in rows if row["split"] == "test"}
    return dataset, model, model.evaluate(dataset), tags


def test_annotation_figures(hard):
    dataset, model, report, tags = hard
    results = model.annotate(dataset, split="test", top=5)
    assert [figure(report, "HitRate@3")] == trec(results, tags, Success @ 3)
    given = {(r["query"], r["item"]) for r in results.to_pylist()}
    true = {(photo, word) for photo in tags for word in tags[photo]}

    def mean_share(cells):
        counts = [[sum(w == word for _, w in c) for c in (given & true, cells)] for word in WORDS]
        return np.mean([right / max(total, 1) for right, total in counts])

    precision, recall = mean_share(given), mean_share(true)
    assert figure(report, "F1@5") == pytest.approx(2 * precision * recall / (precision + recall))
    accepted = model.annotate(dataset, split="test", top=6, accepted=True).to_pylist()
    right = sum(r["item"] in tags[r["query"]] for r in accepted)
    assert figure(report, "accepted precision") == pytest.approx(right / len(accepted))
    assert figure(report, "accepted recall") == pytest.approx(right / len(true))


def test_search_figures(hard):
    dataset, model, report, tags = hard
    by_word = {word: [photo for photo in tags if word in tags[photo]] for word in WORDS}
    results = model.search(dataset, WORDS, split="test", top=999)
    assert [figure(report, "word mAP")] == trec(results, by_word, AP)

    precisions, chances = [], []
    for own in tags.values():
        query, sharing = " ".join(own), [photo for photo in tags if tags[photo] & own]
        results = model.search(dataset, query, split="test", any_word=True)
        precisions.append(trec(results, {query: sharing}, P @ 10)[0].expected)
        chances.append(len(sharing) / len(tags))
    assert figure(report, "caption precision@10") == pytest.approx(np.mean(precisions))
    chance = figure(report, "caption precision@10", "baseline")
    assert chance == pytest.approx(np.mean(chances), abs=0.005)


def test_every_figure_has_a_baseline(hard):
    assert hard[2]["baseline"].null_count == 0
    assert set(hard[2]["baseline_is"].to_pylist()) == {"frequency", "chance"}


@pytest.mark.parametrize("source", ["image", "text"])
def test_match_figures(source):
    dataset = dataset_of(paired_rows(500))
    model, task = fit(dataset, mapper="cca:components=1"), f"match from {source}"
    report, results = model.evaluate(dataset), model.match(dataset, source, split="test", top=50)
    tests = dataset.table.take(dataset.rows("test")).to_pylist()
    alike = {a["id"]: [b["id"] for b in tests if a["category"] == b["category"]] for a in tests}
    found = set(zip(results["query"].to_pylist(), results["item"].to_pylist(), strict=True))
    within = {query: [item for item in alike[query] if (query, item) in found] for query in alike}
    assert [figure(report, "trec mAP@50", task=task)] == trec(results, alike, AP @ 50)
    assert [figure(report, "mAP@50", task=task)] == trec(results, within, AP @ 50)
    assert [figure(report, "recall@10", task=task)] == trec(
        results, {query: [query] for query in alike}, Success @ 10
    )


def test_unknown_cells_are_never_counted_wrong(model):
    rows = planted_rows(200, seed=3)
    hidden = [row | {"tags": row["tags"][:1], "tags_complete": False} for row in rows[100:]]
    report = model.evaluate(dataset_of(rows[:100] + hidden, without=["split"]))
    assert figure(report, "accepted precision") > 0.9
    assert figure(report, "word mAP") > 0.95


def test_a_word_that_the_model_lacks_counts_against_it(model, planted):
    rows = planted_rows()
    rows[0]["tags"].append("aardvark")
    known = figure(model.evaluate(planted), "word mAP")
    assert figure(model.evaluate(dataset_of(rows)), "word mAP") == pytest.approx(known * 6 / 7)


@pytest.mark.parametrize(
    "change",
    [
        lambda row: row,
        lambda row: row | {"id": "moved/" + row["id"]},
        lambda row: row | {"tags": ["sky", *row["tags"]]},
        lambda row: row | {"split": "test"},
    ],
)
def test_a_model_is_never_scored_on_its_own_rows(model, change):
    fitted = [change(row) for row in planted_rows() if row["split"] == "train"]
    assert model.evaluate(dataset_of(fitted))["method"][0].as_py() == "5-fold cross-validation"
    fresh = [row | {"split": fitted[0]["split"]} for row in planted_rows(30, seed=4)]
    assert model.evaluate(dataset_of(fitted + fresh))["rows"][0].as_py() == 30


def test_test_rows_do_not_reach_the_model(model):
    rows = [r | {"tags": ["leak"]} if r["split"] == "test" else r for r in planted_rows()]
    other = fit(dataset_of(rows), ranker="plsa:topics=8", verifier="elm:nodes=200")
    assert other.fingerprint == model.fingerprint
