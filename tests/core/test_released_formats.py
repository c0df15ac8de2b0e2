"""What was stored in format 1 must open, whole, for ever. Never regenerate these files."""

import json
from pathlib import Path

import numpy as np
import pytest

from crossrank.registry import load_dataset, load_model

FOLDER = Path(__file__).parents[1] / "formats"
EXPECTED = json.loads((FOLDER / "expected-1.json").read_text())


def test_a_dataset_of_format_1():
    dataset = load_dataset(FOLDER / "dataset-1")
    assert dataset.table[:2].to_pylist() == EXPECTED["rows"] and len(dataset) == 40


@pytest.mark.parametrize("name", EXPECTED["scores"])
def test_a_model_of_format_1(name):
    model = load_model(FOLDER / "models-1" / name)
    found = model.annotate(load_dataset(FOLDER / "dataset-1"), top=2)[:6]
    np.testing.assert_allclose(found["score"], EXPECTED["scores"][name], atol=1e-3)
