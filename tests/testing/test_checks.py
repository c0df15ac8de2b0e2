import itertools
import time
from functools import partial
from importlib.util import find_spec

import attrs
import huggingface_hub
import numpy as np
import pytest

from crossrank.core import (
    CrossrankError,
    Expectation,
    Floats,
    ImageEncoder,
    Mapper,
    MapperModel,
    Ranker,
    RankerModel,
    Reader,
    TextEncoder,
    Verifier,
    VerifierModel,
    setting,
)
from crossrank.registry.building import choose
from crossrank.registry.discovery import installed
from crossrank.registry.specs import format_spec
from crossrank.testing import checks_for, run_checks
from tests.checkpoints import write_checkpoint

# Smaller fits of the same code. Any bundled plugin that is not named here runs at its defaults.
QUICK = {"elm": "elm:nodes=200", "bayes": "bayes:topics=30", "plsa": "plsa:topics=10"}
BUNDLED = [
    (entry.kind, QUICK.get(entry.name, entry.name))
    for entry in installed().entries()
    if entry.distribution == "crossrank" and entry.kind != "command"
]
VARIANTS = [("verifier", "elm:rule=paper"), ("ranker", "knn+cca")]


@pytest.mark.parametrize(("kind", "spec"), BUNDLED + VARIANTS)
def test_every_bundled_plugin_passes(kind, spec, tmp_path, monkeypatch):
    pretrained = spec in ("dinov2", "minilm", "siglip")
    if pretrained:  # Tiny random weights stand in, so that the tests download nothing.
        if not find_spec("onnxruntime"):
            pytest.skip("onnxruntime has no build for this Python")
        in_folder = partial(huggingface_hub.cached_assets_path, assets_dir=tmp_path / "assets")
        monkeypatch.setattr(huggingface_hub, "cached_assets_path", in_folder)
        write_checkpoint(tmp_path / spec, spec)
        spec = format_spec(spec, {"path": str(tmp_path / spec)})
    choice = choose(installed(), kind, spec)
    verifier = choose(installed(), "verifier", QUICK["elm"]).settings
    checks = checks_for(choice.settings, verifier=verifier)
    if pretrained:  # Random weights know no meanings.
        checks = [check for check in checks if check.name != "text better than chance"]
    outcomes = run_checks(checks).to_pylist()
    failed = {outcome["check"]: outcome["why_not"] for outcome in outcomes if not outcome["passed"]}
    assert not failed


def regress(train, fault):
    """Each word's least-squares weights, from the rows on which it is known."""
    points = np.column_stack([train.images.vectors, np.ones(len(train))]).astype(float)
    truth, known = train.labels.yes.toarray(), train.labels.known() | (fault == "unknown is no")
    ridge = np.eye(points.shape[1])
    return np.column_stack(
        [
            np.linalg.solve(points[rows].T @ points[rows] + ridge, points[rows].T @ word[rows])
            for word, rows in zip(truth.T, known.T, strict=True)
        ]
    )


@attrs.frozen
class Faulty(Ranker):
    """Least squares, with one fault."""

    fault: str = setting("none", "What is wrong with it.")

    def fit(self, train):
        weights, fault = regress(train, self.fault), self.fault
        if fault == "unseeded":
            weights += np.random.default_rng().normal(0, 0.01, weights.shape)
        if fault == "divides by the spread":
            weights[:-1] *= np.where(train.images.vectors.std(axis=0) > 0, 1, np.nan)[:, None]
        if fault == "favours rare words":
            weights[-1] += 5 * (train.labels.counts == 0)
        if fault == "writes to the labels":
            train.labels.yes.data *= 2
        if fault == "needs regions" and not train.images.has_regions:
            raise ValueError("no regions")
        if fault == "needs every row" and len(train) < 300:
            raise IndexError("row 299")
        model = FaultyModel(weights, fault, {1} if fault == "holds a set" else None)
        if fault == "hides state":
            model.shift = 1
        return model


@attrs.define(slots=False)
class FaultyModel(RankerModel):
    weights: Floats
    fault: str
    extra: object = None
    shift = 0

    def score_words(self, images):
        scores = images.vectors @ self.weights[:-1] + self.weights[-1] + self.shift
        return {
            "transposed": scores.T,
            "squeezed": scores.squeeze(),
            "centres the batch": scores - scores.mean(axis=0),
            "sorts the batch": scores[np.argsort(scores[:, 0])],
            "distances": -scores,
            "incomparable": scores + 50 * np.sin(1e3 * images.vectors[:, :1].astype(float)),
        }.get(self.fault, scores)

    def score_images(self, queries, images):
        scores = super().score_images(queries, images)
        return -scores if self.fault == "searches backwards" else scores


@attrs.frozen
class HeldOut(Faulty):
    """Gives its own held-out scores."""

    def fit_held_out(self, train):
        model = self.fit(train)
        if self.fault == "leaves out rows but not groups":
            distances = np.square(train.images.vectors[:, None] - train.images.vectors).sum(axis=2)
            np.fill_diagonal(distances, np.inf)
            return model, train.labels.yes.toarray()[distances.argmin(axis=1)]
        held = train.hold_out(lambda fit, out: self.fit(train[fit]).score_words(train.images[out]))
        return self.fit(
            train[np.arange(len(train)) % 5 > 0]
        ) if self.fault == "another model" else model, held


@attrs.frozen
class FaultyVerifier(Verifier):
    """Least squares cut at a rate, with one fault."""

    fault: str = setting("none", "What is wrong with it.")

    def fit(self, train, ranked, precision):
        return FaultyVerdicts(Faulty().fit(train), self.fault)


@attrs.frozen
class FaultyVerdicts(VerifierModel):
    scores: FaultyModel
    fault: str
    expectation = Expectation(0.9, 0.5)

    def probabilities(self, images, ranked):
        own = 0 * ranked if self.fault == "needs the ranker" else 0
        own = own + self.scores.score_words(images)
        return own if self.fault == "unbounded" else own.clip(0, 1)

    def cut(self, *, alone=False):
        return 0.1 if self.fault == "accepts too much" else 0.8


@attrs.frozen
class FaultyMapper(Mapper):
    """Least squares from images to texts, with one fault."""

    fault: str = setting("none", "What is wrong with it.")

    def fit(self, train):
        texts = train.labels.yes.toarray() if self.fault == "needs words" else train.texts
        mean = train.images.vectors.mean(axis=0)
        return FaultyMap(mean, np.linalg.lstsq(train.images.vectors - mean, texts, rcond=1e-4)[0])


@attrs.frozen
class FaultyMap(MapperModel):
    mean: Floats
    weights: Floats

    def map_images(self, vectors):
        return (vectors - self.mean) @ self.weights

    def map_texts(self, vectors):
        return vectors


CALLS, SCRATCH = itertools.count(), {}


@attrs.frozen
class FaultyEncoder(ImageEncoder):
    """The mean colour, with one fault."""

    fault: str = setting("none", "What is wrong with it.")

    def fingerprint(self):
        return str(next(CALLS)) if self.fault == "restless fingerprint" else "1"

    def encode_images(self, photos):
        means = np.array([np.asarray(photo).mean(axis=(0, 1)) for photo in photos])
        if self.fault == "shared buffer":
            SCRATCH["means"] = means
            time.sleep(0.05)
            means = SCRATCH["means"]
        if self.fault == "divides by brightness":
            means = np.where(means > 0, means, np.nan)
        vectors = {
            "one row": means[:1],
            "centres the batch": means - means.mean(axis=0),
            "sorts the batch": np.sort(means, axis=0),
            "blind": np.ones_like(means),
        }.get(self.fault, means)
        return {"vector" if self.fault == "wrong key" else "image_vector": vectors}


@attrs.frozen
class Padded(TextEncoder):
    """Letters, padded to the longest text in the batch."""

    def encode_texts(self, texts):
        width = max(map(len, texts))
        return np.array([[ord(letter) for letter in text.ljust(width)] for text in texts], float)


@attrs.frozen
class Undescribed(Faulty):
    """A setting with no meaning."""

    depth: int = 3


@attrs.frozen
class Careless(Reader):
    """Lets a decoding error out."""

    suffixes = (".notes",)

    def read(self, source):
        return source.read_text("utf-8")


@pytest.mark.parametrize("sound", [Faulty, HeldOut, FaultyVerifier, FaultyMapper, FaultyEncoder])
def test_without_its_fault_each_passes(sound):
    for check in checks_for(sound()):
        check()


FAULTS = [
    (Undescribed(), "settings", "Declare depth"),
    (Faulty("transposed"), "shapes", "shape (7, 150)"),
    (Faulty("squeezed"), "shapes", "shape (7,)"),
    (Faulty("divides by the spread"), "finite scores", "NaN"),
    (Faulty("needs regions"), "vectors or regions", "ValueError: no regions (test_checks.py, line"),
    (Faulty("unseeded"), "repeatable seed", "train.rng()"),
    (Faulty("writes to the labels"), "leaves training alone", "changed train.labels"),
    (Faulty("holds a set"), "save and load", "cannot save a set"),
    (Faulty("hides state"), "save and load", "once saved and loaded"),
    (Faulty("centres the batch"), "batch independence", "others in its batch"),
    (Faulty("sorts the batch"), "row order", "place in the batch"),
    (Faulty("favours rare words"), "unseen words", "ranks first for 100%"),
    (Faulty("unknown is no"), "untagged rows", "learned as no"),
    (Faulty("distances"), "better than chance", "right words"),
    (Faulty("incomparable"), "better than chance", "right images"),
    (Faulty("searches backwards"), "better than chance", "right images"),
    (HeldOut("leaves out rows but not groups"), "held out scores", "train.groups"),
    (HeldOut("another model"), "held out scores", "different models"),
    (Faulty("needs every row"), "pairs with a verifier", "IndexError"),
    (FaultyMapper("needs words"), "matches without words", "Error"),
    (FaultyVerifier(fault="unbounded"), "probabilities", "between 0 and 1"),
    (FaultyVerifier(fault="needs the ranker"), "judges alone", "TypeError"),
    (
        FaultyVerifier(fault="accepts too much"),
        "keeps its precision",
        "Asked for a precision of 0.8",
    ),
    (FaultyEncoder("wrong key"), "shapes", "keys"),
    (FaultyEncoder("one row"), "shapes", "a row for each input"),
    (FaultyEncoder("divides by brightness"), "awkward inputs", "NaN"),
    (FaultyEncoder("restless fingerprint"), "repeatable", "fingerprint"),
    (FaultyEncoder("centres the batch"), "batch independence", "its batch"),
    (FaultyEncoder("sorts the batch"), "row order", "its place"),
    (FaultyEncoder("shared buffer"), "threads", "several threads"),
    (FaultyEncoder("blind"), "better than chance", "Look-alikes"),
    (Padded(), "text shapes", "width depends on the batch"),
    (Careless(), "damaged files", "pa.Table"),
]


@pytest.mark.parametrize(("plugin", "name", "complaint"), FAULTS, ids=str)
def test_each_check_catches_its_fault(plugin, name, complaint):
    (outcome,) = run_checks(c for c in checks_for(plugin) if c.name == name).to_pylist()
    assert not outcome["passed"]
    assert complaint in outcome["why_not"]


def test_no_check_lacks_a_fault_to_catch():
    plugins = [FaultyMapper(), FaultyVerifier(), FaultyEncoder(), Careless()]
    names = {check.name for plugin in plugins for check in checks_for(plugin)}
    assert names <= {name for _, name, _ in FAULTS}


def test_a_class_is_not_mistaken_for_its_settings():
    with pytest.raises(CrossrankError, match=r"such as MyRanker\(\)"):
        checks_for(Faulty)
