import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossrank.core import Bags, CrossrankError, Images, Vocabulary, assign_folds
from crossrank.core.data.splits import find_groups
from crossrank.core.data.vectors import gather
from tests.planted import dataset_of


@given(st.lists(st.integers(1, 4), min_size=1, max_size=9), st.integers(1, 9))
def test_bags_against_lists(sizes, block):
    lists = [np.random.default_rng(n).normal(size=(size, 3)) for n, size in enumerate(sizes)]
    bags = Bags.of(lists)
    means = [bag.mean(axis=0) for bag in lists]
    np.testing.assert_allclose(bags.mean(bags.values), means)
    np.testing.assert_allclose(bags.collect(bags.values.T.copy()).T, means)
    np.testing.assert_allclose(bags.max(bags.values), [bag.max(axis=0) for bag in lists])
    parts = [bags[rows].values for rows in bags.blocks(block)]
    np.testing.assert_array_equal(np.concatenate(parts), bags.values)


@given(st.lists(st.integers(0, 9)))
def test_gathering_rows_from_parts(rows):
    column = pa.chunked_array([[0, 1, 2], [], [3], [4, 5, 6, 7, 8, 9]], pa.int64())
    assert gather(column, np.array(rows, int)).to_pylist() == rows


def test_each_view_stands_in_for_the_other():
    assert Images.of(np.eye(3)).regions.sizes.tolist() == [1, 1, 1]
    assert Images.of(regions=[np.array([[1.0], [5.0]])]).vectors.tolist() == [[3, 2]]


def test_yes_no_and_unknown():
    rows = [
        {"tags": ["a"]},
        {"tags": None},
        {"tags": []},
        {"tags": ["b"], "tags_complete": False, "rejected_tags": ["c"]},
        {"rejected_tags": ["a"]},
        {"tags_complete": True},
    ]
    dataset = dataset_of([row | {"image_vector": [1.0]} for row in rows])
    labels = dataset.labels(Vocabulary(("C", "B", "A")))
    cells = np.where(labels.known(), np.where(labels.yes.toarray(), "y", "n"), "?")
    assert ["".join(row) for row in cells] == ["nny", "???", "???", "ny?", "??n", "nnn"]


def test_captions_give_the_words_only_where_there_are_no_tags():
    rows = [{"image_vector": [1.0], "captions": ["The Dog's ball.", "A café"]}]
    rows.append({"image_vector": [2.0]})
    assert dataset_of(rows).vocabulary(np.arange(2)).words == ("ball", "café", "dog's")
    rows[1]["tags"] = ["sky"]
    assert dataset_of(rows).vocabulary(np.arange(2)).words == ("sky",)


VOCABULARY = Vocabulary(("New York", "new", "york", "york minster", "Paris, France", "C++", "sky"))


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("new  YORK", ["New York"]),
        ("sky new york", ["New York", "sky"]),
        ("new york minster", ["new", "york minster"]),
        ("new, york", ["new", "york"]),
        ("paris, france", ["Paris, France"]),
        ("paris, france; sky", ["Paris, France", "sky"]),
        ("c++ sky sky", ["C++", "sky"]),
    ],
)
def test_queries_find_tags_as_typed(query, words):
    assert [VOCABULARY.words[column] for column in VOCABULARY.parse(query)] == words


@pytest.mark.parametrize(
    ("query", "message"),
    [("new skyy", "'skyy'. Did you mean 'sky'"), (" ", "no words"), ("sky " * 999, "at most")],
)
def test_a_bad_query_is_named(query, message):
    with pytest.raises(CrossrankError, match=message):
        VOCABULARY.parse(query)


@given(
    st.lists(st.integers(0, 12), min_size=2).filter(lambda g: len(set(g)) > 1), st.integers(0, 9)
)
def test_folds_hold_whole_groups(groups, seed):
    folds = assign_folds(np.array(groups), 5, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == min(5, len(set(groups)))


def test_bursts_and_given_groups_join():
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(50, 30)), 3, axis=0) + 0.05 * rng.normal(size=(150, 30))
    given = np.full(150, -1)
    given[[0, 149]] = 7
    expected = np.arange(150) // 3 % 49
    np.testing.assert_array_equal(find_groups(Images.of(vectors), given), expected)


def test_few_dimensions_do_not_chain_everything_together():
    assert (
        np.bincount(find_groups(Images.of(np.random.default_rng(0).normal(size=(400, 2))))).max()
        <= 20
    )
