"""Closed-form held-out outputs against refitting scikit-learn's ridge without each group."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from crossrank.core import Images, Labels, Targets, Training, regress
from crossrank.core.data import training
from crossrank.core.numerics.logistic import fit_logistic


def regressed(features, labels, groups, penalty=None):
    apart = np.eye(len(groups))
    train = Training(Images.of(apart), labels, given_groups=groups)
    return regress(lambda rows: features[rows], Targets.of_words(labels), train, penalty), train


@pytest.mark.parametrize(("width", "sampled"), [(6, False), (70, False), (6, True)])
@pytest.mark.parametrize("partial", [0, 0.5])
@pytest.mark.parametrize("grouped", [False, True])
def test_weights_and_held_out_outputs(width, sampled, partial, grouped, monkeypatch):
    if sampled:
        monkeypatch.setattr(training, "_HELD_ROWS", (12, 12))
    rng = np.random.default_rng(0)
    features, truth = rng.normal(1, 1, (40, width)), rng.random((40, 4)) < 0.4
    complete = rng.random(40) >= partial
    known = complete[:, None] | (rng.random((40, 4)) < [0, 0.3, 0.3, 0.9])
    cells = (sparse.csr_array(c, dtype=np.float32) for c in (truth & known, ~truth & known))
    groups = rng.integers(15, size=40) if grouped else np.arange(40)

    fit, train = regressed(features, Labels(*cells, complete), groups, penalty=2.0)

    assert (len(train.held_rows) < 20) == sampled
    kept = np.union1d(train.held_rows, np.flatnonzero(known.any(axis=1) & ~complete))
    centred = features - features[kept].mean(axis=0)
    design = np.column_stack([centred, np.full(40, np.sqrt((centred[kept] ** 2).sum(1).mean()))])
    for word in range(4):

        def predict(rows, word=word):
            rows = rows & known[:, word]
            return (
                Ridge(2.0, fit_intercept=False).fit(design[rows], truth[rows, word]).predict(design)
            )

        outputs = features @ fit.weights[:, word] + fit.bias[word]
        np.testing.assert_allclose(outputs, predict(True), atol=1e-4)
        for row, held_out in zip(train.held_rows, fit.held_out[:, word], strict=True):
            expected = predict(groups != groups[row] if known[row, word] else True)[row]
            assert held_out == pytest.approx(expected, abs=1e-4)


def test_the_penalty_follows_the_noise():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 30))
    learnable, noise = features[:, :3] > 0, rng.random((200, 3)) < 0.5
    found = [
        regressed(features, Labels.of(y), np.arange(200))[0].penalty for y in (learnable, noise)
    ]
    assert 10 * found[0] < found[1]


def test_logistic_regression_is_scikit_learns():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(300, 4)), rng.uniform(1, 5, 300)
    truth = features @ [2, -1, 0, 3] + rng.logistic(size=300) > 0
    peer = LogisticRegression(fit_intercept=False, tol=1e-10).fit(features, truth, weights)
    found = fit_logistic(features.T, truth, weights, np.zeros(4))
    np.testing.assert_allclose(found, peer.coef_[0], atol=1e-2)
