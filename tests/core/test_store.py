import json

import attrs
import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from crossrank.core import CrossrankError, State, store
from crossrank.core.importing import encoding
from crossrank.core.state import pack, unpack
from crossrank.registry import fit, import_dataset, load_dataset, load_model
from tests.planted import dataset_of, planted_rows


def test_stored_vectors_reach_numpy_without_a_copy(tmp_path, planted):
    planted.save(tmp_path / "d")
    before = pa.total_allocated_bytes()
    values = load_dataset(tmp_path / "d").images.regions.values
    assert pa.total_allocated_bytes() == before
    assert not values.flags.owndata
    np.testing.assert_array_equal(values, planted.images.regions.values)


def test_a_dataset_in_parts_is_the_same_dataset(tmp_path, scenes, monkeypatch):
    monkeypatch.setattr(encoding, "PART_ROWS", 32)
    parted, model = (
        import_dataset(scenes.table, tmp_path / "d", encoder="grid"),
        load_model(scenes.model),
    )
    assert len(list((tmp_path / "d").glob("part-*"))) == 5
    whole = load_dataset(scenes.dataset)
    assert model.annotate(parted, split="test") == model.annotate(whole, split="test")


def test_an_export_imports_whole(tmp_path, scenes):
    dataset = load_dataset(scenes.dataset)
    dataset.export(tmp_path / "d.parquet")
    again = import_dataset(tmp_path / "d.parquet")
    assert again.table.to_pylist() == dataset.table.to_pylist()
    assert again.views == dataset.views


@pytest.mark.parametrize(
    "recipe",
    [
        {"ranker": "plsa:topics=5", "verifier": "elm:nodes=50"},
        {"ranker": "plsa:topics=5,covariance=diagonal", "verifier": "elm:rule=paper"},
        {"mapper": "cca", "verifier": "none"},
    ],
)
def test_a_seed_repeats_and_a_reloaded_model_scores_the_same(tmp_path, planted, recipe):
    model = fit(planted, tmp_path / "m", **recipe)
    for other in (load_model(tmp_path / "m"), fit(planted, **recipe)):
        assert other.annotate(planted) == model.annotate(planted)
        assert other.search(planted, "sky tiger") == model.search(planted, "sky tiger")
    assert fit(planted, seed=1, **recipe).fingerprint != model.fingerprint or "mapper" in recipe


def test_writing_again_replaces_our_files_and_keeps_the_users(tmp_path, planted):
    planted.save(tmp_path / "d")
    (tmp_path / "d/notes.txt").write_text("mine")
    assert len(dataset_of(planted_rows(7), tmp_path / "d")) == 7
    assert sorted(file.suffix for file in (tmp_path / "d").iterdir()) == [".arrow", ".json", ".txt"]
    assert [path.name for path in tmp_path.iterdir()] == ["d"]


def test_a_failed_write_leaves_the_old_state(tmp_path, planted):
    planted.save(tmp_path / "d")
    for name in ("d", "new"):
        with (
            pytest.raises(OSError, match="full"),
            store.writing(tmp_path / name, "dataset") as staging,
        ):
            staging.new_file("part", ".arrow").write_bytes(b"half")
            raise OSError("disk full")
    assert len(load_dataset(tmp_path / "d")) == len(planted)
    assert [path.name for path in tmp_path.iterdir()] == ["d"]


def test_a_second_writer_is_refused(tmp_path, planted):
    with store.writing(tmp_path / "d", "dataset"), pytest.raises(CrossrankError, match="Another"):
        planted.save(tmp_path / "d")


def test_a_path_that_is_not_ours_is_left_alone(tmp_path, planted, model):
    (tmp_path / "mine.parquet").write_text("mine")
    planted.save(tmp_path / "d")
    for write, path in [
        (planted.save, tmp_path),
        (planted.save, tmp_path / "mine.parquet"),
        (planted.export, tmp_path / "mine.parquet"),
        (model.save, tmp_path / "d"),
    ]:
        with pytest.raises(CrossrankError, match="left alone"):
            write(path)
    assert (tmp_path / "mine.parquet").read_text() == "mine"


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("arrays-*", lambda data: data[:-9], "missing, truncated or altered"),
        ("arrays-*", lambda data: data[:999] + b"!!" + data[1001:], "truncated or altered"),
        ("manifest.json", lambda data: data[:-9], "damaged"),
        ("manifest.json", lambda data: data.replace(b"tiger", b"lion"), "altered"),
        ("manifest.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "Upgrade"),
    ],
)
def test_damage_is_named(tmp_path, model, file, change, message):
    model.save(tmp_path / "m")
    (path,) = (tmp_path / "m").glob(file)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(CrossrankError, match=message):
        load_model(tmp_path / "m")


@attrs.frozen
class Holder(State):
    _inside: object


def test_state_survives_json():
    value = Holder({"array": (1, [None, "x"]), 2: Holder(np.float32(0.5))})
    matrix, arrays = sparse.eye_array(3), []
    packed = json.loads(json.dumps(pack([value, matrix], arrays)))
    found, found_matrix = unpack(packed, arrays)
    assert found == value
    np.testing.assert_array_equal(found_matrix.toarray(), np.eye(3))


def test_only_known_state_is_saved_or_rebuilt():
    with pytest.raises(CrossrankError, match="cannot save a ndarray"):
        pack(Holder(np.array([print])), [])
    with pytest.raises(CrossrankError, match="cannot rebuild"):
        unpack({"class": "pathlib.Path", "fields": {}}, [])
