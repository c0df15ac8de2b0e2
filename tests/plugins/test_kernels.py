"""Kernel ridge and kernel CCA against scikit-learn and the dual eigenproblem."""

import numpy as np
import pytest
from scipy import linalg
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from crossrank.plugins.mappers.kcca import Kcca
from crossrank.plugins.mappers.ridge import Ridge
from crossrank.registry import fit
from tests.planted import dataset_of, figure, paired_rows, planted_rows, training_of


def test_ridge_and_its_leave_one_out_are_scikit_learns():
    rows = [row | {"group": f"g{n // 3}"} for n, row in enumerate(planted_rows(80))]
    train = training_of(dataset_of(rows))
    model, held_out = Ridge(gamma=3.0, penalty=0.5).fit_held_out(train)
    kernel = rbf_kernel(model.words.kernel.sphere(train.images.vectors), gamma=1.5) + 1
    truth = train.labels.yes.toarray()

    def predict(kept):
        peer = KernelRidge(alpha=0.5, kernel="precomputed").fit(kernel[kept][:, kept], truth[kept])
        return peer.predict(kernel[:, kept])

    np.testing.assert_allclose(
        model.score_words(train.images), predict(train.groups >= 0), atol=1e-4
    )
    expected = [predict(train.groups != group)[row] for row, group in enumerate(train.groups)]
    np.testing.assert_allclose(held_out, expected, atol=1e-4)


def test_the_low_rank_path_nears_the_exact_one(planted):
    train = training_of(planted)
    exact, full, few = (
        Ridge(gamma=2.0, penalty=0.5, **more).fit_held_out(train)[1]
        for more in ({}, {"exact": 0}, {"exact": 0, "anchors": 90})
    )
    assert np.abs(full - exact).mean() < 0.005 < np.abs(few - exact).mean() < 0.05


def test_kcca_solves_the_dual_eigenproblem():
    train = training_of(dataset_of(paired_rows(120)))
    model = Kcca(components=2, penalty=1.0, power=0).fit(train)
    kx, ky = model.image_kernel(train.images.vectors), model.text_kernel(train.texts)
    cx, cy = (k - k.mean(axis=0, dtype=float) for k in (kx, ky))
    between = np.block([[0 * kx, cx.T @ cy], [cy.T @ cx, 0 * ky]])
    within = linalg.block_diag(cx.T @ cx + kx, cy.T @ cy + ky) + 1e-3 * np.eye(2 * len(kx))
    directions = linalg.eigh(between, within)[1][: len(kx), ::-1]
    for k in range(2):
        assert abs(np.corrcoef(cx @ directions[:, k], model.images(kx)[:, k])[0, 1]) > 0.999


@pytest.mark.parametrize(
    "spec",
    ["kcca", "kcca:anchors=40", "ridge", "ridge:exact=0,anchors=40", "mllm:components=4,rank=5"],
)
def test_signed_vectors_are_matched_both_ways(spec):
    dataset = dataset_of(paired_rows())
    report = fit(dataset, mapper=spec).evaluate(dataset)
    for task in ("match from image", "match from text"):
        assert figure(report, "mAP@50", task=task) > 0.8
