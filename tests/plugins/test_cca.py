import numpy as np
from sklearn.cross_decomposition import CCA

from crossrank.plugins.mappers.cca import Cca
from crossrank.registry import fit
from tests.planted import dataset_of, figure, paired_rows, training_of


def test_without_shrinkage_it_is_scikit_learns():
    train = training_of(dataset_of(paired_rows()))
    x, y = train.images.vectors, train.texts
    model = Cca(components=3, shrinkage=0, power=0).fit(train)
    peer = CCA(3, max_iter=5000, tol=1e-12).fit(x, y).transform(x, y)

    def correlations(a, b):
        return [np.corrcoef(a[:, k], b[:, k])[0, 1] for k in range(3)]

    ours = model.images(x), model.texts(y)
    np.testing.assert_allclose(correlations(*ours), correlations(*peer), atol=1e-4)
    np.testing.assert_allclose(np.abs(correlations(ours[0], peer[0])), 1, atol=1e-3)


def test_views_that_sum_to_one_are_matched():
    rows = paired_rows()
    for row in rows:
        for view in ("image_vector", "text_vector"):
            shares = np.exp(np.array(row[view]) / 4)
            row[view] = (shares / shares.sum()).tolist()
    dataset = dataset_of(rows)
    report = fit(dataset, mapper="cca").evaluate(dataset)
    for task in ("match from image", "match from text"):
        assert figure(report, "mAP@50", task=task) > 0.8
        assert figure(report, "mAP@50", "baseline", task=task) < 0.4


def test_words_are_found_through_their_rows_text_vectors():
    dataset = dataset_of([row | {"tags": [row["category"]]} for row in paired_rows()])
    report = fit(dataset, mapper="cca", verifier="none").evaluate(dataset)
    assert figure(report, "word mAP") > 0.9
