"""compare and tune, their statistics against scipy, and the metrics against ir-measures."""

import csv
import io
import json

import attrs
import ir_measures
import numpy as np
import pytest
from scipy import stats

from crossrank.core.comparing.statistics import holm, interval, paired_p
from crossrank.core.retrieval import metrics
from crossrank.core.retrieval.metrics import Measure
from crossrank.plugins.rankers.knn import Knn
from crossrank.plugins.verifiers.elm import settings as elm
from crossrank.registry import compare, fit, tune
from tests.planted import dataset_of, figure, paired_rows, planted_rows


@pytest.mark.parametrize(("ours", "theirs"), [(metrics.ndcg, "nDCG"), (metrics.recall_at, "R")])
@pytest.mark.parametrize("k", [1, 10, 50])
def test_ndcg_and_recall_are_trec_evals(ours, theirs, k):
    hits = np.random.default_rng(k).random((12, 30)) < 0.2
    qrels = {str(q): {str(d): int(hit) for d, hit in enumerate(row)} for q, row in enumerate(hits)}
    run = {q: {d: -float(d) for d in items} for q, items in qrels.items()}
    found = ir_measures.iter_calc([getattr(ir_measures, theirs) @ k], qrels, run)
    expected = {int(m.query_id): m.value for m in found}
    np.testing.assert_allclose(ours(hits, k), [expected[q] for q in range(12)], atol=1e-6)


def test_the_percentage_score_of_every_rank_in_turn_is_the_percentage():
    assert metrics.percentage_score(np.eye(50, dtype=bool), 20).mean() == 0.2


def test_statistics_agree_with_scipy():
    rng = np.random.default_rng(0)
    first = rng.random(300)
    second = first + rng.normal(0.01, 0.1, 300)
    assert paired_p(Measure(first), Measure(second)) == pytest.approx(
        stats.ttest_rel(first, second).pvalue, abs=0.03
    )
    assert paired_p(Measure(first), Measure(first)) == 1
    expected = stats.norm.interval(0.95, first.mean(), stats.sem(first))
    np.testing.assert_allclose(interval(Measure(first)), expected, atol=0.004)
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03]), [0.06, 0.03, 0.06])


def test_compare_gives_evaluates_figures_and_fits_each_thing_once(planted, monkeypatch):
    fits = []

    @attrs.frozen
    class Counted(Knn):
        def fit(self, train):
            fits.append("ranker")
            return Knn.fit(self, train)

    real = elm.train_photo_classifiers
    monkeypatch.setattr(elm, "train_photo_classifiers", lambda *a: fits.append("elm") or real(*a))
    verifiers = ["elm:nodes=50", "elm:rule=paper"]
    table = compare(planted, [Counted(), "frequency"], verifiers=verifiers, seeds=1).table
    assert fits == ["ranker", "elm"]
    rows = {
        (r["ranker"][:7], r["verifier"]): r for r in table.to_pylist() if r["metric"] == "word mAP"
    }
    report = fit(planted, ranker="knn", verifier=verifiers[0]).evaluate(planted)
    paired = rows["counted", verifiers[0]]
    assert paired["low"] <= paired["value"] == pytest.approx(figure(report, "word mAP"))
    assert rows["counted", None]["value"] == pytest.approx(
        figure(report, "word mAP", "ranker_alone")
    )
    assert rows["chance", None]["value"] == pytest.approx(figure(report, "word mAP", "baseline"))
    assert rows["frequen", verifiers[0]]["p_verifier"] < 0.05


def test_the_command_writes_every_form_and_a_page(cli, scenes, tmp_path):
    line = [
        "compare",
        scenes.dataset,
        "--ranker",
        "plsa",
        "--topics",
        "3,6",
        "--mapper",
        "cca",
        "--verifier",
        "elm:nodes=60",
        "--seeds",
        "1",
    ]
    assert "plsa:topics=6" in cli(*line, "--report", "page.html").out
    page = (tmp_path / "page.html").read_text()
    assert page.count("data:image/svg+xml") == 6 and "http" not in page.replace("http-equiv", "")
    short = ["compare", scenes.dataset, "--ranker", "knn", "--verifier", "none", "--folds", "2"]
    listed = list(csv.DictReader(io.StringIO(cli(*short, "--format", "csv").out)))
    assert [float(r["value"]) for r in listed] == [
        r["value"] for r in json.loads(cli(*short, "--format", "json").out)
    ]
    (tmp_path / "mine.html").write_text("mine")
    assert "left alone" in cli(*short, "--report", "mine.html").err


def test_tags_stay_text_in_the_page(tmp_path):
    rows = [row | {"tags": [f"<script>{tag}" for tag in row["tags"]]} for row in planted_rows(80)]
    compare(dataset_of(rows), ["frequency"], verifiers=[], seeds=1).report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;sky" in page and "<script" not in page


def test_tune_never_reads_the_test_rows(cli, tmp_path):
    rows = paired_rows()
    grid = {"components": [1, 4], "power": [0, 1]}
    before = tune(dataset_of(rows, tmp_path / "data"), "cca", grid)
    scrambled = [
        row | {"text_vector": [1.0] * 7} if row["split"] == "test" else row for row in rows
    ]
    assert tune(dataset_of(scrambled), "cca", grid) == before
    assert (
        cli("tune", "data", "--mapper", "cca", "--grid", "components=1,4").out
        == "cca:components=4\n"
    )
    assert (
        "no setting named 'rank'" in cli("tune", "data", "--mapper", "cca", "--grid", "rank=1").err
    )
    assert (
        "Did you mean 'mAP@50'"
        in cli("tune", "data", "--mapper", "cca", "--grid", "power=1", "--metric", "map50").err
    )
