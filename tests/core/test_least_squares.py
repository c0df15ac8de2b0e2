"""Closed-form held-out outputs against refitting scikit-learn's ridge without each group."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from crossrank.core import Labels, regress_words
from crossrank.core.numerics.logistic import fit_logistic


@pytest.mark.parametrize("width", [6, 70])
@pytest.mark.parametrize("partial", [0, 0.5])
@pytest.mark.parametrize("grouped", [False, True])
def test_weights_and_held_out_outputs(width, partial, grouped):
    rng = np.random.default_rng(0)
    features, truth = rng.normal(1, 1, (40, width)), rng.random((40, 4)) < 0.4
    complete = rng.random(40) >= partial
    known = complete[:, None] | (rng.random((40, 4)) < [0, 0.3, 0.3, 0.9])
    cells = (sparse.csr_array(c, dtype=np.float32) for c in (truth & known, ~truth & known))
    groups = rng.integers(15, size=40) if grouped else np.arange(40)

    fit = regress_words(features, Labels(*cells, complete), groups, penalty=2.0)

    for word in range(4):

        def ridge(rows, word=word):
            return Ridge(2.0).fit(
                features[rows & known[:, word]], truth[rows & known[:, word], word]
            )

        whole = ridge(True)
        np.testing.assert_allclose(fit.weights[:, word], whole.coef_, atol=1e-5)
        assert fit.bias[word] == pytest.approx(whole.intercept_, abs=1e-5)
        for row in np.flatnonzero(known[:, word]):
            expected = ridge(groups != groups[row]).predict(features[row : row + 1])[0]
            assert fit.held_out[row, word] == pytest.approx(expected, abs=1e-5)


def test_the_penalty_follows_the_noise():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 30))
    learnable, noise = features[:, :3] > 0, rng.random((200, 3)) < 0.5
    found = [
        regress_words(features, Labels.of(y), np.arange(200)).penalty for y in (learnable, noise)
    ]
    assert 20 * found[0] < found[1]


def test_logistic_regression_is_scikit_learns():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(300, 4)), rng.uniform(1, 5, 300)
    truth = features @ [2, -1, 0, 3] + rng.logistic(size=300) > 0
    peer = LogisticRegression(fit_intercept=False, tol=1e-10).fit(features, truth, weights)
    found = fit_logistic(features.T, truth, weights, np.zeros(4))
    np.testing.assert_allclose(found, peer.coef_[0], atol=1e-2)
