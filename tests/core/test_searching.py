"""Queries beyond the vocabulary, on an encoder that knows colours by name."""

import attrs
import numpy as np
import pyarrow as pa
import pytest
from PIL import Image, ImageColor

from crossrank.core import CrossrankError, ImageEncoder, TextEncoder, unit_rows
from crossrank.registry import Registry, fit, import_dataset, load_photos

COLOURS = ["red", "lime", "blue", "yellow"]


@attrs.frozen
class Colours(ImageEncoder, TextEncoder):
    def encode_images(self, photos):
        return {"image_vector": unit_rows(np.array([p.getpixel((0, 0)) for p in photos]) - 127.0)}

    def encode_texts(self, texts):
        named = [next((c for c in COLOURS if c in text), "grey") for text in texts]
        return unit_rows(np.array([ImageColor.getrgb(name) for name in named]) - 127.0)


@pytest.fixture(scope="module")
def swatches(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("swatches"), np.random.default_rng(0)
    names = COLOURS * 25
    paths = [str(folder / f"{name}{n}.png") for n, name in enumerate(names)]
    for name, path in zip(names, paths, strict=True):
        colour = np.abs(ImageColor.getrgb(name) - rng.integers(60, size=3))
        Image.new("RGB", (4, 4), tuple(colour)).save(path)
    registry = Registry.discover()
    registry.register("encoder", "colours", Colours)

    def build(encoder="colours", text_encoder=None, **columns):
        table = pa.table({"path": paths, **{k: list(map(f, names)) for k, f in columns.items()}})
        data = import_dataset(table, encoder=encoder, text_encoder=text_encoder, registry=registry)
        return data, fit(data, verifier="elm:nodes=30", registry=registry), registry

    return build


def shows(results, colour):
    return all(colour in item.rpartition("/")[2] for item in results["item"].to_pylist())


def test_an_untrained_word_works_from_its_text_unverified(swatches):
    data, model, registry = swatches(tags=lambda name: None if name == "yellow" else [name])
    found = model.search(data, ["yellow", "red"], top=5)
    assert shows(found[:5], "yellow") and shows(found[5:], "red")
    assert found["accepted"].to_pylist()[:5] == [None] * 5 and found[5:]["accepted"].null_count == 0
    assert not len(model.search(data, "yellow", accepted=True))
    tags = model.annotate(data, top=4, new_words=["yellow"]).to_pylist()
    assert {row["accepted"] for row in tags if row["item"] == "yellow"} == {None}
    best = max((row for row in tags if row["item"] == "yellow"), key=lambda row: row["score"])
    assert "yellow" in best["query"].rpartition("/")[2] and best["score"] > 0.5
    example = load_photos([data.ids[2].as_py()], model, registry=registry)
    assert shows(model.similar(data, example), "blue")


def test_sentences_with_a_text_encoder_and_without(swatches):
    data, model, _ = swatches("grid", "colours", caption=lambda name: f"a {name} square")
    assert shows(model.search(data, "something blue, I suppose"), "blue")
    assert model.match(data, "text")["query"][0].as_py().endswith("#0")
    data, model, _ = swatches("grid", caption=lambda name: f"a {name} square")
    assert shows(model.search(data, "something blue, I suppose"), "blue")
    with pytest.raises(CrossrankError, match="does not know"):
        model.search(data, "something else")
    with pytest.raises(CrossrankError, match="needs an encoder that reads text"):
        model.annotate(data, new_words=["pink"])
