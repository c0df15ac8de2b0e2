import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import binomtest, norm

from crossrank.core import CrossrankError, Images, Queries, RankerModel, VerifierModel
from crossrank.core.data.labels import word_matrix
from crossrank.core.numerics.calibration import precision_cut
from crossrank.core.retrieval.pairing import Pair, judge_words
from crossrank.core.retrieval.ranking import top_ranked

TIED = arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=40), elements=st.integers(-2, 2))


@given(TIED, st.integers(1, 8))
def test_ties_go_to_the_earlier_column(scores, top):
    expected = [
        sorted(range(len(row)), key=lambda c, row=row: (-row[c], c))[:top] for row in scores
    ]
    assert top_ranked(scores, top).tolist() == expected


@attrs.frozen
class Given(RankerModel):
    """The scores are the image vectors themselves."""

    def score_words(self, images):
        return images.vectors


@attrs.frozen
class Says(VerifierModel):
    answers: tuple
    graded: bool = True

    def probabilities(self, images, ranked):
        return np.resize(self.answers, images.vectors.shape)


IMAGE = Images.of(np.array([[50, 4, 3, -2, -90.0]]))


def test_the_papers_rule_verifies_to_a_depth_and_fills_from_the_ranking():
    found = Pair(Given(), Says((0, 1, 0, 1, 1), graded=False), 5, depth=4).judge_words(IMAGE)
    assert top_ranked(found.scores).tolist() == [[1, 3, 0, 2, 4]]
    assert found.accepted.tolist() == [[False, True, False, True, False]]


def test_probabilities_reorder_only_the_candidates_within_the_depth():
    found = Pair(Given(), Says((0.1, 0.3, 0.7, 0.8, 0.9)), 5, depth=3).judge_words(IMAGE)
    assert top_ranked(found.scores).tolist() == [[2, 1, 0, 3, 4]]
    assert found.accepted.tolist() == [[False, False, True, False, False]]


def test_images_are_verified_to_their_own_depth():
    gallery, query = Images.of(np.array([[4], [3], [2], [1.0]])), Queries(word_matrix([[0]], 1))
    pair = Pair(Given(), Says((0, 0, 1, 1), graded=False), 1, image_depth=3)
    assert top_ranked(pair.score_images(query, gallery)).tolist() == [[2, 0, 1, 3]]


@pytest.mark.parametrize(("any_word", "expected"), [(False, [0.9, 0.09]), (True, [0.9, 0.96])])
def test_a_probability_is_the_whole_querys(any_word, expected):
    queries = Queries(word_matrix([[0], [0, 1, 4]], 5), any_word)
    found = Pair(Given(), Says((0.9, 0.5, 0, 0, 0.2)), 5).judge_images(queries, IMAGE)
    np.testing.assert_allclose(found.scores[:, 0], expected)
    assert found.accepted[:, 0].tolist() == [True, any_word]


@pytest.mark.parametrize(("vector", "message"), [([1, np.nan], "NaN"), ([1, 2, 3], "shape")])
def test_a_plugins_bad_scores_are_refused(vector, message):
    with pytest.raises(CrossrankError, match=f"Given gave .*{message}"):
        judge_words(Given(), Images.of(np.array([vector])), 2)


def test_the_cut_is_the_last_with_a_wilson_bound_above_the_target():
    rng = np.random.default_rng(0)
    probabilities = np.linspace(1, 0.4, 200)
    truth = rng.random(200) < probabilities**0.5

    def bounds(z):
        tests = (binomtest(truth[:n].sum(), n) for n in range(1, 201))
        return np.array([test.proportion_ci(2 * norm.cdf(z) - 1, "wilson").low for test in tests])

    last = np.flatnonzero((bounds(1) >= 0.8) & (bounds(2.5) >= 0.77))[-1]
    cut, expected = precision_cut(probabilities[:, None], truth[:, None], 0.8)
    assert cut == probabilities[last]
    assert expected.precision == pytest.approx(truth[: last + 1].mean())


def test_easy_data_is_not_padded_with_wrong_tags():
    probabilities = np.append(np.full(100, 0.99), np.linspace(0.1, 0, 100))[:, None]
    assert precision_cut(probabilities, probabilities > 0.5, 0.8)[0] == 0.99
