"""The paths that large sets take, forced on small ones and held to the plain path's answers."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossrank.core import Dataset, Images
from crossrank.core.data import splits, training
from crossrank.core.parallel import thread_count
from crossrank.core.retrieval import searching
from crossrank.core.retrieval.ranking import top_ranked
from crossrank.registry import fit, load_dataset
from tests.generated import write_documents
from tests.planted import dataset_of, figure, planted_rows

QUERIES = ["tiger", "sky water", "boat tree new york"]


@given(st.integers(0, 99), st.integers(1, 3), st.sampled_from([2, 50, 10**6]))
def test_wide_rows_rank_as_a_stable_sort(seed, top, levels):
    scores = np.random.default_rng(seed).integers(levels, size=(2, 4000))
    np.testing.assert_array_equal(
        top_ranked(scores, top), np.argsort(-scores, kind="stable")[:, :top]
    )


@pytest.mark.parametrize("verifier", ["elm:nodes=50", "elm:rule=paper,image_depth=9", "none"])
@pytest.mark.parametrize("options", [{}, {"any_word": True}, {"split": "train"}])
def test_shortlists_change_no_result(tmp_path, monkeypatch, verifier, options):
    data = dataset_of(planted_rows(noise=2), tmp_path / "data")
    model = fit(data, ranker="knn", verifier=verifier)
    plain = model.search(data, QUERIES, top=4, **options)
    monkeypatch.setattr(searching, "SMALL_GALLERY", 0)
    narrowed = model.search(data, QUERIES, top=4, **options)
    assert narrowed.drop_columns("score") == plain.drop_columns("score")
    np.testing.assert_allclose(narrowed["score"], plain["score"], atol=1e-5)
    assert bool(list(tmp_path.glob("data/.kept/*.npy"))) == (verifier == "elm:nodes=50")


def test_the_kept_scores_are_reused_and_never_stale(tmp_path, monkeypatch, model):
    monkeypatch.setattr(searching, "SMALL_GALLERY", 0)
    path = tmp_path / "data"

    def search(model):
        data = load_dataset(path)
        found = model.search(data, QUERIES, top=3)["item"]
        assert found == model.search(Dataset(data.table, data.views), QUERIES, top=3)["item"]
        return {file.name: file.stat().st_mtime_ns for file in path.glob(".kept/*.npy")}

    data = dataset_of(planted_rows(), path)
    first = search(model)
    assert search(model) == first
    assert len(search(fit(data, ranker="frequency", verifier="elm:nodes=5"))) == 2
    dataset_of(planted_rows(seed=5), path)
    (name,) = search(model)
    assert name not in first
    (path / ".kept" / name).write_bytes(b"cut short")
    assert search(model).keys() == {name}


def test_search_by_example_on_leading_axes_finds_the_exact_neighbours(tmp_path, monkeypatch):
    data = write_documents(tmp_path / "data", 3000, words=20, dimensions=256)
    model = fit(Dataset(data.table[:100], data.views), ranker="frequency", verifier="none")
    examples = Dataset(data.table[:30], data.views)
    plain = model.similar(data, examples)["item"]
    monkeypatch.setattr(searching, "SMALL_GALLERY", 0)
    assert model.similar(data, examples)["item"] == plain
    assert len(list(tmp_path.glob("data/.kept/*.npy"))) == 2


def test_the_bursts_of_sampled_rows_are_found_among_all(monkeypatch):
    monkeypatch.setattr(splits, "_SKETCH_ROWS", 0)
    rng = np.random.default_rng(0)
    copies = np.tile(rng.normal(size=(300, 200)), (3, 1)) + 0.2 * rng.normal(size=(900, 200))
    groups = splits.find_groups(Images.of(copies), probes=np.arange(100)).reshape(3, 300)
    assert (groups[:, :100] == groups[0, :100]).all() and len(np.unique(groups)) == 700


@pytest.mark.parametrize("ranker", ["ridge:exact=0,anchors=150", "plsa:topics=8,sample=300", "mlr"])
def test_calibrating_on_a_sample_keeps_the_promise(monkeypatch, ranker):
    monkeypatch.setattr(training, "_HELD_ROWS", (250, 250))
    data = dataset_of(planted_rows(2400, noise=2))
    report = fit(data, ranker=ranker, verifier="elm:nodes=150").evaluate(data)
    assert figure(report, "accepted precision") > 0.77 and figure(report, "accepted recall") > 0.3


def test_annotations_stream_in_bounded_memory(tmp_path):
    data = write_documents(tmp_path / "data", 30_000, words=400, dimensions=8)
    model = fit(Dataset(data.table[:500], data.views), ranker="cca", verifier="none")
    tracemalloc.start()
    assert sum(map(len, model.annotate_batches(data))) == 5 * len(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(data) * len(model.words) * thread_count() / 4
    assert len(pickle.dumps(data)) < 2000 and len(pickle.dumps(data.images[:10])) < 2000
