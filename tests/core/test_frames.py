import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from crossrank.core import CrossrankError, Dataset
from crossrank.registry import import_dataset, load_dataset


@pytest.mark.parametrize(
    "convert", [Dataset.to_arrow, Dataset.to_pandas, Dataset.to_polars, pl.DataFrame]
)
def test_a_dataset_comes_back_from_a_frame_with_its_encoder(scenes, convert):
    dataset = load_dataset(scenes.dataset)
    back = Dataset.from_frame(convert(dataset), like=dataset)
    assert back.table.to_pylist() == dataset.table.to_pylist()
    assert back.views == dataset.views


def test_only_arrow_remembers_the_encoder_unaided(scenes):
    dataset = load_dataset(scenes.dataset)
    assert Dataset.from_frame(pa.table(dataset)).views == dataset.views
    assert Dataset.from_frame(dataset.to_polars()).views["regions"].encoder is None


def test_pandas_as_people_fill_it():
    frame = pd.DataFrame(
        {
            "image_vector": list(np.eye(3)),
            "regions": [np.ones((count, 2)) for count in (1, 3, 2)],
            "tags": [["sky", "sea"], np.nan, ["sky"]],
            "split": pd.Categorical(["train", "train", "test"]),
            0: [object(), 1, "x"],
        },
        index=pd.Index([10, 11, 12], name="id"),
    )
    dataset = Dataset.from_frame(frame)
    assert dataset.ids.to_pylist() == ["10", "11", "12"]
    assert dataset.table["tags"].to_pylist() == [["sky", "sea"], None, ["sky"]]
    assert dataset.images.regions.sizes.tolist() == [1, 3, 2]
    assert dataset.rows("test").tolist() == [2]


def test_polars_categories_and_plain_matrices():
    tags = pl.Series([["sky"], None], dtype=pl.List(pl.Categorical))
    frame = pl.DataFrame({"image_vector": np.eye(2), "tags": tags})
    for source in (frame, {"image_vector": np.eye(2), "tags": [["sky"], None]}):
        dataset = Dataset.from_frame(source)
        assert dataset.table["tags"].to_pylist() == [["sky"], None]
        np.testing.assert_array_equal(dataset.images.vectors, np.eye(2))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_of_photos_is_encoded_by_import(scenes, library):
    frame = library.DataFrame({"path": [str(scenes.folder / "scenes/000.jpg")], "tags": ["a;b"]})
    assert import_dataset(frame, encoder="grid").table["tags"].to_pylist() == [["a", "b"]]
    with pytest.raises(CrossrankError, match="import_dataset encodes"):
        Dataset.from_frame(frame)
