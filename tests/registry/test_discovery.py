import subprocess
import sys

import attrs
import numpy as np
import pyarrow as pa
import pytest

from crossrank.core import CrossrankError, TextEncoder
from crossrank.registry import Registry, fit, import_dataset, list_plugins, load_model
from tests.planted import figure

CENTROID = '''
import attrs

from crossrank.core import Floats, Ranker, RankerModel, hookimpl, setting, unit_rows


@attrs.frozen
class Centroid(Ranker):
    """Cosine with the mean image of each word."""

    prior: float = setting(0.0, "Weight of a word's frequency.", minimum=0)

    def fit(self, train):
        mean = train.images.vectors.mean(axis=0)
        centroids = unit_rows(train.labels.yes.T @ (train.images.vectors - mean))
        return CentroidModel(mean, centroids, self.prior * train.labels.frequencies)


@attrs.frozen
class CentroidModel(RankerModel):
    mean: Floats
    centroids: Floats
    bias: Floats

    def score_words(self, images):
        return unit_rows(images.vectors - self.mean) @ self.centroids.T + self.bias
'''


def hook(*registrations):
    body = "".join(f"    register({arguments})\n" for arguments in registrations)
    return (
        f"from crossrank.core import hookimpl\n@hookimpl\ndef register_rankers(register):\n{body}"
    )


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a one-module distribution on the path, as an installer would."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        info = tmp_path / f"{name}-2.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 2.0\n")
        (info / "entry_points.txt").write_text(f"[crossrank]\n{name} = {name}\n")
        return Registry.discover()

    return write


def test_a_short_ranker_gets_settings_help_a_verifier_and_saving(install, planted, tmp_path):
    without = Registry.discover()
    registry = install("centroid", CENTROID + hook('"centroid", Centroid'))
    listed = next(p for p in list_plugins(registry=registry) if p["name"] == "centroid")
    assert listed["summary"] == "Cosine with the mean image of each word."
    model = fit(planted, tmp_path / "m", ranker="centroid:prior=0.1", registry=registry)
    assert figure(model.evaluate(planted), "word mAP", "ranker_alone") > 0.7
    assert load_model(tmp_path / "m", registry=registry).annotate(planted) == model.annotate(
        planted
    )
    with pytest.raises(CrossrankError, match="Install centroid"):
        load_model(tmp_path / "m", registry=without)


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("crashes", "import absent_module", "No module named 'absent_module'"),
        ("exits", "raise SystemExit('no licence')", "no licence"),
        ("a_clash", hook('"cca", "x:Y"'), "its name is taken by a mapper from crossrank"),
        ("future", hook('"new", "x:Y", api=2'), "needs plugin API 2"),
        ("typo", hook('"new", "x:Y"').replace("rankers", "ranker"), "unknown hook"),
    ],
)
def test_a_broken_plugin_is_named_and_the_rest_work(install, planted, name, source, cause):
    registry = install(name, source)
    (problem,) = registry.problems
    assert name in problem
    assert cause in problem
    assert fit(planted, ranker="cca", verifier="none", registry=registry).recipe.maps


@pytest.mark.parametrize(
    ("target", "cause"), [("absent:Thing", "No module named"), ("pathlib:Path", "not a subclass")]
)
def test_a_broken_target_is_named_when_used(planted, target, cause):
    registry = Registry.discover()
    registry.register("ranker", "mine", target)
    with pytest.raises(CrossrankError, match=f"'mine' is broken: .*{cause}"):
        fit(planted, ranker="mine", registry=registry)


@attrs.frozen
class Lengths(TextEncoder):
    def encode_texts(self, texts):
        return np.array([[len(text), 1.0] for text in texts])


def test_a_text_encoder_averages_a_rows_captions():
    table = pa.table({"image_vector": [[1.0], [2.0]], "captions": [["ab", "abcd"], ["a"]]})
    dataset = import_dataset(table, text_encoder=Lengths())
    assert dataset.table["text_vector"].to_pylist() == [[3, 1], [1, 1]]
    assert dataset.views["text_vector"].encoder == "lengths"
    with pytest.raises(CrossrankError, match="does not encode photos"):
        import_dataset(table, encoder=Lengths())


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"], ["plugins", "list"]])
def test_starting_imports_no_numerical_code(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "crossrank.cli", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pyarrow", "PIL", "rich"}
