import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from crossrank.core import CrossrankError
from crossrank.registry import fit
from tests.planted import WORDS

QUERIES = ["tiger", "new york sky"]


def cells(results):
    return {(row["query"], row["item"]): row for row in results.to_pylist()}


def assert_ordered_as(verified, candidates, whole):
    offered = cells(candidates)
    expected = [row for key, row in cells(whole).items() if key in offered]
    assert list(cells(verified)) == [(row["query"], row["item"]) for row in expected]
    assert verified["accepted"].to_pylist() == [row["accepted"] for row in expected]
    assert verified["score"].to_pylist() == pytest.approx([r["score"] for r in expected], abs=1e-5)


@pytest.mark.parametrize(
    ("ranker", "verifier"),
    [
        ("plsa:topics=8", "elm:nodes=100"),
        ("cca", "elm:nodes=100,depth=2,image_depth=5"),
        ("knn+cca", "elm:nodes=100"),
        ("knn", "elm:rule=paper,depth=3,image_depth=8"),
    ],
)
def test_a_bare_rankers_candidates_are_ordered_as_the_paired_model_would(planted, ranker, verifier):
    bare, paired = (fit(planted, ranker=ranker, verifier=v) for v in ("none", verifier))
    candidates = bare.annotate(planted, split="test", top=4)
    verified = paired.verify(planted, candidates)
    assert_ordered_as(verified, candidates, paired.annotate(planted, split="test", top=6))
    assert set(verified["ranker"].to_pylist()) == {paired.fingerprint}
    assert verified["rank"].to_pylist() == [1, 2, 3, 4] * 60
    assert paired.verify(planted, verified) == verified

    candidates = bare.search(planted, QUERIES, split="test", top=12)
    whole = paired.search(planted, QUERIES, split="test", top=60)
    assert_ordered_as(paired.verify(planted, candidates), candidates, whole)


def test_another_rankers_scores_are_not_believed(planted, model):
    other = fit(planted, ranker="plsa:topics=8", verifier="none", seed=1)
    candidates = other.annotate(planted, split="test", top=6)
    verified = model.verify(planted, candidates)
    assert verified["ranker"][0].as_py().startswith("elm@")
    rows, verifier = planted.rows("test"), model.fitted.ranker.verifier
    alone = verifier.probabilities(planted.images[rows], None)
    np.testing.assert_allclose(verified["score"], -np.sort(-alone).ravel())
    assert verified["accepted"].to_pylist() == list(
        verified["score"].to_numpy() >= verifier.cut(alone=True)
    )
    pooled = pa.concat_tables([candidates, model.annotate(planted, split="test")])
    assert model.verify(planted, pooled) == verified == model.verify(planted, verified)


def test_a_query_of_any_word_is_judged_as_one(planted, model):
    found = model.search(planted, "tiger boat", top=20, any_word=True)
    assert_ordered_as(model.verify(planted, found, task="search-any"), found, found)


def test_a_plain_yes_or_no_keeps_each_side_in_order(planted):
    model = fit(planted, ranker="frequency", verifier="elm:rule=paper")
    candidates = {"query": ["row 0.0"] * 6, "item": WORDS[::-1], "rank": range(6)}
    rows = model.verify(planted, candidates, task="annotate").to_pylist()
    verdicts = {row["item"]: row["accepted"] for row in rows}
    assert len(set(verdicts.values())) == 2
    assert list(verdicts) == sorted(candidates["item"], key=lambda word: not verdicts[word])
    assert len({row["score"] for row in rows}) == 6


def test_an_unknown_word_comes_last_and_is_never_accepted(planted, model):
    candidates = {"query": ["row 0.0"] * 3, "item": ["unicorn", "SKY", "boat"], "rank": [1, 2, 3]}
    last = model.verify(planted, candidates, task="annotate").to_pylist()[-1]
    assert (last["item"], last["rank"], last["accepted"]) == ("unicorn", 3, None)
    kept = model.verify(planted, model.annotate(planted), accepted=True)
    assert len(kept) and pc.all(kept["accepted"]).as_py()


@pytest.mark.parametrize(
    ("query", "item", "task", "message"),
    [
        ("row 9.9", "sky", "annotate", "has no id 'row 9.9'"),
        ("row 0.0", "sky", "search", "task is right"),
        ("301", "row 0.0", "search", "knows none of the candidates' words"),
        ("row 0.0", "row 0.1", "match-text", "cannot judge the results of match-text"),
    ],
)
def test_what_cannot_be_verified_is_named(planted, model, query, item, task, message):
    with pytest.raises(CrossrankError, match=message):
        model.verify(planted, {"query": [query], "item": [item], "rank": [1]}, task=task)
