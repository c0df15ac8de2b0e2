import os
import shutil
import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import huggingface_hub
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from crossrank.core import CrossrankError
from crossrank.plugins.encoders.pretrained import sessions
from crossrank.plugins.encoders.pretrained.dinov2 import Dinov2
from crossrank.plugins.encoders.pretrained.graph import Graph, quantise
from crossrank.plugins.encoders.pretrained.minilm import MiniLM
from crossrank.plugins.encoders.pretrained.siglip import Siglip
from crossrank.registry import load_dataset
from tests import checkpoints as reference
from tests.checkpoints import unit

pytestmark = pytest.mark.skipif(
    not find_spec("onnxruntime"), reason="onnxruntime has no build here"
)

CLASSES = {"dinov2": Dinov2, "siglip": Siglip, "minilm": MiniLM}
TEXTS = ["a tiger in the sea", "sky", "", "sea", "sky", "zebra", "the sea " * 200]


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """An encoder on random weights, and those weights. The caches start empty."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    in_folder = partial(huggingface_hub.cached_assets_path, assets_dir=tmp_path / "assets")
    monkeypatch.setattr(huggingface_hub, "cached_assets_path", in_folder)

    def make(name):
        weights = reference.write_checkpoint(tmp_path / name, name)
        return CLASSES[name](path=str(tmp_path / name)), weights

    return make


@pytest.fixture(params=["float", "int8"])
def tolerance(request, monkeypatch):
    """Both graphs. The float one is a GPU's, so the CPU is named as one."""
    if request.param == "float":
        monkeypatch.setattr(sessions, "_GPUS", ("CPUExecutionProvider",))
    return 1e-5 if request.param == "float" else 0.02


def noise(width, height):
    pixels = np.random.default_rng(width).integers(0, 256, (6, 6, 3), np.uint8)
    return Image.fromarray(pixels).resize((width, height))


@pytest.mark.filterwarnings("ignore:Duplicate provider")
@pytest.mark.parametrize(("size", "cells"), [((300, 200), (2, 3)), ((200, 300), (3, 2))])
def test_dinov2_is_the_plain_model(tiny, tolerance, size, cells):
    encoder, weights = tiny("dinov2")
    photo = encoder.prepare(noise(*size))
    assert sorted(photo.size) == [168, 252]
    found = encoder.encode_images([photo])
    first, grid = reference.dinov2(weights, photo)
    vector = np.concatenate([unit(first), unit(grid.mean(axis=(0, 1)))])
    regions = unit(grid.reshape(cells[0], 6, cells[1], 6, -1).mean(axis=(1, 3)).reshape(6, -1))
    np.testing.assert_allclose(found["image_vector"], [vector], atol=tolerance)
    np.testing.assert_allclose(found["regions"], [regions], atol=tolerance)
    assert encoder.vector_width() == len(vector)


@pytest.mark.filterwarnings("ignore:Duplicate provider")
def test_siglip_is_the_plain_model(tiny, tolerance, tmp_path):
    encoder, weights = tiny("siglip")
    photo = encoder.prepare(noise(300, 200))
    found = encoder.encode_images([photo])["image_vector"]
    np.testing.assert_allclose(found, [reference.siglip_image(weights, photo)], atol=tolerance)
    assert not list(tmp_path.rglob("text-*.onnx"))
    expected = [reference.siglip_text(weights, text) for text in TEXTS]
    np.testing.assert_allclose(encoder.encode_texts(TEXTS), expected, atol=tolerance)
    assert len(list(tmp_path.rglob("text-*.onnx"))) == 1
    assert encoder.text_part() == (encoder, slice(None))


def test_minilm_is_the_plain_model(tiny):
    encoder, weights = tiny("minilm")
    expected = [reference.minilm(weights, text) for text in TEXTS]
    np.testing.assert_allclose(encoder.encode_texts(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["dinov2", "siglip"])
def test_a_photo_of_any_shape_has_the_same_vector_in_any_batch(tiny, name):
    encoder, _ = tiny(name)
    photos = [encoder.prepare(noise(*size)) for size in [(1, 1), (5000, 2), (3, 900), (400, 300)]]
    together = encoder.encode_images(photos)
    for row, photo in enumerate(photos):
        for view, alone in encoder.encode_images([photo]).items():
            assert np.isfinite(alone).all()
            np.testing.assert_array_equal(alone[0], together[view][row])


@given(arrays(np.float32, (7, 3), elements=st.floats(-100, 100, width=32)))
def test_neighbouring_weights_cannot_overflow_16_bits(weight):
    rounded, scale = quantise(weight)
    assert 255 * np.abs(rounded[:6].astype(int).reshape(3, 2, 3).sum(axis=1)).max() < 2**15
    assert (np.abs(rounded * scale - weight) <= 0.501 * scale).all()


def test_the_worst_case_for_saturation_is_exact_on_this_processor():
    import onnxruntime  # Only after the encoders have switched its telemetry off.

    graph, weight = Graph(None, {}, quantised=True), np.ones((16, 64), np.float32)
    weight[8:, 1::2] = 0
    output = graph.affine(graph.input("x", np.float32), weight, np.zeros(16, np.float32))
    session = onnxruntime.InferenceSession(graph.serialise([output]))
    (found,) = session.run(None, {"x": np.ones((5, 64), np.float32)})
    np.testing.assert_allclose(found, np.ones((5, 64)) @ weight.T, rtol=0.01)


def test_a_fingerprint_follows_the_weights_and_not_their_place(tiny, tmp_path):
    encoder, _ = tiny("dinov2")
    copy = Dinov2(path=str(shutil.copytree(encoder.path, tmp_path / "copy")))
    assert copy.fingerprint() == encoder.fingerprint() != Dinov2().fingerprint()
    with (tmp_path / "copy/model.safetensors").open("ab") as file:
        file.write(b"0")
    assert copy.fingerprint() != encoder.fingerprint()


def test_import_from_a_folder_of_weights_and_again_with_no_session(
    tiny, cli, tmp_path, monkeypatch
):
    tiny("dinov2"), tiny("minilm")
    noise(90, 60).save("a.jpg")
    (tmp_path / "t.csv").write_text("path,caption\na.jpg,a tiger\n")
    line = "import t.csv -o d --encoder dinov2:path=dinov2 --text-encoder minilm:path=minilm"
    assert cli(*line.split()).code == 0
    views = load_dataset("d").views
    assert [views[name].dimensions for name in ("image_vector", "regions")] == [64, 32]
    assert str(tmp_path / "minilm") in views["text_vector"].encoder
    monkeypatch.setattr(sessions, "_session", None)
    (tmp_path / "a.jpg").rename("b.jpg")
    (tmp_path / "t.csv").write_text("path,caption\nb.jpg,a tiger\n")
    assert cli(*line.split()).code == 0
    assert load_dataset("d").ids.to_pylist() == ["b.jpg"]


def test_with_no_network_and_no_weights_the_message_names_grid(tiny, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    noise(90, 60).save("a.jpg")
    run = cli("import", ".", "-o", "d")
    assert run.code == 1
    assert "facebook/dinov2-small" in run.err
    assert "--encoder grid" in run.err
    assert [path.name for path in tmp_path.iterdir()] == ["a.jpg"]


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_damaged_or_missing_file_is_named(tiny, tmp_path, file):
    encoder, _ = tiny("minilm")
    path = tmp_path / "minilm" / file
    whole = path.read_bytes()
    path.unlink()
    with pytest.raises(CrossrankError, match=f"No {file} in"):
        encoder.encode_texts(["sky"])
    path.write_bytes(whole[:-20])
    with pytest.raises(CrossrankError, match=f"{file} is damaged"):
        encoder.encode_texts(["sky"])


def test_another_kind_of_model_is_refused(tiny):
    encoder = Dinov2(path=tiny("minilm")[0].path)
    with pytest.raises(CrossrankError, match="not from a model like facebook/dinov2-small"):
        encoder.encode_images([encoder.prepare(noise(9, 9))])


def test_a_cached_graph_is_used_and_a_damaged_one_built_again(tiny, tmp_path, monkeypatch):
    encoder, _ = tiny("minilm")
    expected = encoder.encode_texts(["sky"])
    sessions._session.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(sessions, "build", None)
        np.testing.assert_array_equal(encoder.encode_texts(["sky"]), expected)
    sessions._session.cache_clear()
    next(tmp_path.rglob("*.onnx")).write_text("damaged")
    np.testing.assert_array_equal(encoder.encode_texts(["sky"]), expected)


def test_encoding_leaves_no_telemetry_in_the_home_folder(tiny, tmp_path):
    encoder, _ = tiny("minilm")
    (home := tmp_path / "home").mkdir()
    code = f"from {MiniLM.__module__} import MiniLM; {encoder!r}.encode_texts(['sky'])"
    variables = {"HOME": str(home), "HF_HOME": str(tmp_path / "hf"), "PATH": os.environ["PATH"]}
    subprocess.run([sys.executable, "-c", code], env=variables, check=True)
    assert list((tmp_path / "hf").rglob("*.onnx"))
    assert not list(home.iterdir())
