"""The precision of accepted tags where held-out figures would flatter."""

import numpy as np
import pyarrow as pa
import pytest

from crossrank.core import Images
from crossrank.core.data.splits import find_groups
from crossrank.registry import fit, import_dataset
from tests.planted import figure

WIDTH = 48


def photos(count, seed, places=range(30)):
    """Vectors near one of 30 places. Three words follow the vector, with noise."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    vectors = fixed.normal(size=(30, WIDTH))[rng.choice(places, count)] + rng.normal(
        size=(count, WIDTH)
    )
    present = vectors @ fixed.normal(size=(WIDTH, 3)) + 6 * rng.normal(size=(count, 3)) > 2
    return vectors, [[f"w{word}" for word in np.flatnonzero(row)] for row in present]


def dataset(vectors, tags):
    complete = [row is not None for row in tags]
    return import_dataset(
        pa.table({"image_vector": list(vectors), "tags": tags, "tags_complete": complete})
    )


def test_copies_far_below_the_fixed_cosine_are_grouped():
    rng = np.random.default_rng(0)
    copies = np.repeat(rng.normal(size=(60, 200)), 3, axis=0) + 0.4 * rng.normal(size=(180, 200))
    np.testing.assert_array_equal(find_groups(Images.of(copies)), np.repeat(np.arange(60), 3))


@pytest.mark.parametrize("target", [0.7, 0.85])
def test_bursts_do_not_break_the_promise(target):
    vectors, tags = photos(250, 0)
    copies = np.repeat(vectors, 3, axis=0) + 0.4 * np.random.default_rng(1).normal(
        size=(750, WIDTH)
    )
    model = fit(
        dataset(copies, [row for row in tags for _ in range(3)]),
        verifier="elm:nodes=100",
        precision=target,
    )
    report = model.evaluate(dataset(*photos(1500, 2)))
    assert figure(report, "accepted precision") >= target - 0.03
    assert figure(report, "accepted recall") > 0.2
    assert figure(report, "calibration error@5") < 0.06


def test_novel_untagged_photos_make_the_model_more_careful():
    def expected(places):
        (known, tags), (bare, _) = photos(300, 0, range(6)), photos(400, 1, places)
        model = fit(
            dataset(np.vstack([known, bare]), tags + [None] * 400), verifier="elm:nodes=100"
        )
        return model.fitted.ranker.verifier.expectation

    fair, unfair = expected(range(6)), expected(range(30))
    assert fair.novelty < 0.05 and unfair.novelty > 0.5
    assert unfair.recall < fair.recall - 0.05


def test_tags_that_pixels_cannot_predict_are_withheld():
    (vectors, tags), rng = photos(400, 0), np.random.default_rng(1)
    tags = [[*row, "canon", *["2019"] * (rng.random() < 0.9)] for row in tags]
    model, new = fit(dataset(vectors, tags), verifier="elm:nodes=100"), dataset(*photos(200, 2))
    assert set(model.annotate(new, accepted=True)["item"].to_pylist()) == {"w0", "w1", "w2"}
    assert not len(model.search(new, ["2019", "2019 w0"], accepted=True))
    words = {row["word"]: row for row in model.word_info().to_pylist()}
    assert words["2019"]["withheld"] and words["2019"]["recall"] == 0
    assert not words["w0"]["withheld"] and words["w0"]["precision"] > 0.7
