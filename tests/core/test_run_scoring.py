import io

import ir_measures
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from ir_measures import AP, P, Success, nDCG

from crossrank.core import CrossrankError
from crossrank.registry import fit, qrels, score_results, write_qrels, write_results
from tests.planted import WORDS, dataset_of, paired_rows, planted_rows

WORD_TASKS = pc.field("task").isin(["annotate", "search"])


def figures(report, column="value", task=None):
    return {r["metric"]: r[column] for r in report.to_pylist() if task in (None, r["task"])}


def trec_eval(measures, judgements, results, folder):
    """Through files, as someone with trec_eval would."""
    write_qrels(judgements, folder / "truth.qrels")
    write_results(results, run := io.StringIO(), "trec")
    truth = list(ir_measures.read_trec_qrels(str(folder / "truth.qrels")))
    found = ir_measures.calc_aggregate(measures, truth, ir_measures.read_trec_run(run.getvalue()))
    return pytest.approx([found[measure] for measure in measures])


@pytest.fixture(scope="module")
def noisy():
    """Hard enough that no figure is 1, with partly tagged rows and a word only a test row has."""
    rows = planted_rows(noise=3)
    rows[0]["tags"].append("unicorn")
    for row in rows[8::12]:
        rejected = [word for word in WORDS if word not in row["tags"]][:2]
        row |= {"tags": row["tags"][:1], "tags_complete": False, "rejected_tags": rejected}
    dataset = dataset_of(rows)
    return dataset, fit(dataset, ranker="cca", verifier="elm:nodes=100", precision=0.6)


@pytest.fixture(scope="module")
def plain():
    dataset = dataset_of(planted_rows(noise=3))
    return dataset, fit(dataset, ranker="cca", verifier="none")


def test_a_whole_run_scores_as_evaluate_does(noisy):
    dataset, model = noisy
    report = score_results(dataset, model.annotate(dataset, top=99))  # Training rows are left out.
    found, expected = figures(report), figures(model.evaluate(dataset).filter(WORD_TASKS))
    assert found == pytest.approx({name: expected[name] for name in found})
    assert {"HitRate@3", "F1@5", "accepted recall", "word mAP"} <= set(found)
    assert not any(report["truncated"].to_pylist())


def test_a_short_run_is_marked_and_not_filled_in(plain, tmp_path):
    dataset, model = plain
    marks = figures(score_results(dataset, model.annotate(dataset, top=3)), "truncated")
    assert (marks["HitRate@3"], marks["F1@5"], marks["word mAP"]) == (False, True, True)
    run = model.annotate(dataset, split="test", top=1).slice(10)
    found = figures(score_results(dataset, run))
    assert [found["HitRate@3"]] == trec_eval([Success @ 3], qrels(dataset), run, tmp_path)


@pytest.mark.parametrize("top", [4, 15, 60])
@pytest.mark.parametrize("task", ["search", "search-any"])
def test_searches_score_as_in_trec_eval(plain, tmp_path, top, task):
    dataset, model = plain
    queries = ["tiger", "new york sky", "boat water"]
    run = model.search(dataset, queries, split="test", top=top, any_word=task == "search-any")
    report = score_results(dataset, run, task=task)
    truth = qrels(dataset, task, queries=queries)
    assert report["value"].to_pylist() == trec_eval([AP, P @ 10, nDCG @ 10], truth, run, tmp_path)
    assert report["truncated"].to_pylist() == [top < 60, top < 10, top < 10]


def test_unknown_cells_are_not_counted_wrong(noisy, tmp_path):
    dataset, model = noisy
    run = model.search(dataset, WORDS, split="test", top=60)
    found, truth = (
        figures(score_results(dataset, run))["mAP"],
        qrels(dataset, "search", queries=WORDS),
    )
    assert [found] == trec_eval([AP(judged_only=True)], truth, run, tmp_path)
    assert [found] != trec_eval([AP], truth, run, tmp_path)


@pytest.mark.parametrize("source", ["image", "text"])
def test_matches_score_as_evaluate_and_trec_eval_do(source, tmp_path):
    dataset = dataset_of(paired_rows())
    model, task = fit(dataset, mapper="cca"), f"match-{source}"
    run = model.match(dataset, source, split="test", top=50)
    found = figures(score_results(dataset, run))
    expected = figures(model.evaluate(dataset), task=f"match from {source}")
    assert found == pytest.approx({name: expected[name] for name in found})
    by_category = qrels(dataset, task, by_category=True)
    assert [found["trec mAP@50"]] == trec_eval([AP @ 50], by_category, run, tmp_path / "a")
    assert [found["recall@5"]] == trec_eval([Success @ 5], qrels(dataset, task), run, tmp_path)


@pytest.mark.parametrize("source", ["image", "text"])
def test_each_caption_is_scored_as_a_text(source):
    rows = [row | {"captions": [" ".join(row["tags"]), row["tags"][0]]} for row in planted_rows()]
    dataset = dataset_of(rows, without=["tags"])
    model = fit(dataset, ranker="cca", verifier="none")
    found = figures(score_results(dataset, model.match(dataset, source, split="test")))
    expected = figures(model.evaluate(dataset), task=f"match from {source}")
    assert found == pytest.approx({name: expected[name] for name in found})
    assert len(qrels(dataset, f"match-{source}")) == 120


def test_each_ranker_in_a_file_gets_its_own_figures(planted, model):
    runs = [m.annotate(planted) for m in (model, fit(planted, ranker="frequency", verifier="none"))]
    apart = pa.concat_tables(score_results(planted, run) for run in runs)
    assert score_results(planted, pa.concat_tables(runs)) == apart


def test_training_rows_are_scored_only_when_asked_for(planted, model):
    run = model.annotate(planted, split="train")
    with pytest.raises(CrossrankError, match="--split train"):
        score_results(planted, run)
    assert score_results(planted, run, split="train")["rows"][0].as_py() == 180


def test_qrels_never_replace_another_file(planted, tmp_path):
    for _ in range(2):
        write_qrels(qrels(planted), tmp_path / "a.qrels")
    before = (tmp_path / "a.qrels").read_text()
    with pytest.raises(CrossrankError, match="left alone"):
        write_qrels(qrels(planted, "search"), tmp_path / "a.qrels")
    assert [file.read_text() for file in tmp_path.iterdir()] == [before]
