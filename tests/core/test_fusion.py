from collections import Counter

import attrs
import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from crossrank.core import Floats, Images, Labels, Ranker, RankerModel, Training
from crossrank.core.retrieval.fusion import Fusion
from crossrank.plugins.rankers.knn import Knn
from crossrank.registry import fit, load_model

WORDS = 6
FITS = Counter()


@attrs.frozen
class Witness(Ranker, RankerModel):
    """Reads one block of the vector as its scores, in a unit of its own."""

    block: int
    unit: float = 1.0
    shift: float = 0.0

    def fit(self, train):
        FITS[self] += 1
        return self

    def score_words(self, images):
        return (
            images.vectors.reshape(len(images), -1, WORDS)[:, self.block].astype(float) * self.unit
            + self.shift
        )


@attrs.frozen
class Memoriser(Ranker):
    def fit(self, train):
        return Memory(train.images.vectors, train.labels.yes.toarray())


@attrs.frozen
class Memory(RankerModel):
    vectors: Floats
    tags: Floats

    def score_words(self, images):
        return (images.vectors[:, None, 0] == self.vectors[:, 0]) @ self.tags


def witnesses(seed, rows=600):
    """Two independent noisy copies of the truth, and one block of noise."""
    rng = np.random.default_rng(seed)
    truth = rng.random((rows, WORDS)) < 0.25
    blocks = [truth * strength + rng.normal(size=truth.shape) for strength in (1.5, 1.5, 0)]
    return Training(Images.of(np.hstack(blocks)), Labels.of(truth)), truth


def precision(model):
    test, truth = witnesses(1)
    return average_precision_score(truth.ravel(), model.score_words(test.images).ravel())


def test_independent_evidence_adds_up_and_noise_gets_no_weight():
    fused = Fusion([Witness(0), Witness(1), Witness(2)]).fit(witnesses(0)[0])
    assert precision(fused) > max(precision(Witness(0)), precision(Witness(1))) + 0.1
    assert fused.shares == pytest.approx([0.5, 0.5, 0], abs=0.06)


def test_scores_may_come_in_any_unit():
    train, test = witnesses(0)[0], witnesses(1)[0].images
    plain = Fusion([Witness(0), Witness(1)]).fit(train)
    odd = Fusion([Witness(0, 1e-9), Witness(1, 1e6, -3e7)]).fit(train)
    np.testing.assert_allclose(odd.score_words(test), plain.score_words(test), atol=1e-6)


def test_a_ranker_that_memorises_or_ranks_backwards_is_not_trusted():
    fused = Fusion([Witness(0), Memoriser(), Witness(1, -1.0)]).fit(witnesses(0)[0])
    assert fused.shares == pytest.approx([1, 0, 0])


def test_held_out_scores_cost_no_further_fits():
    FITS.clear()
    Fusion([Witness(0), Witness(1)]).fit_held_out(witnesses(0)[0])
    assert set(FITS.values()) == {6}  # Five folds, and all the rows.


def test_a_fusion_is_named_saved_and_verified_like_any_ranker(planted, tmp_path):
    model = fit(planted, tmp_path / "m", ranker="knn:neighbours=9 + cca", verifier="elm:nodes=99")
    assert model.fingerprint.startswith("knn+cca/elm@")
    assert load_model(tmp_path / "m").annotate(planted) == model.annotate(planted)
    again = fit(planted, ranker=model.info()["ranker"], verifier="elm:nodes=99")
    assert again.fingerprint == model.fingerprint
    nested = Fusion([Knn(), Fusion([Knn(3), Knn(9)])])
    assert fit(planted, ranker=nested, verifier="none").fingerprint.startswith("knn+knn+knn@")
