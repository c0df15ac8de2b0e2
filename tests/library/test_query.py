import itertools

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossrank.core import CrossrankError, word_key
from crossrank.plugins.library.gallery import Gallery
from crossrank.plugins.library.index import Index, Status, by_word, cells
from crossrank.plugins.library.query import Operation, parse_query

NAMES = ["black", "white", "black and white", "New York", "york", "Paris (TX)", "or", "a, b"]
TAGS = {word_key(name): name for name in NAMES}


def both(*operands):
    return Operation("AND", operands)


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("new  YORK", "new york"),
        ("black and white", "black and white"),
        ("black AND white", both("black", "white")),
        ("white and black", both("white", "black")),
        ("black, white", both("black", "white")),
        ("new york york", both("new york", "york")),
        ("(Paris (TX)) a, b", both("paris (tx)", "a, b")),
        ('"black" or', both("black", "or")),
        ("black not york", both("black", Operation("NOT", ("york",)))),
        ("black white OR york", Operation("OR", (both("black", "white"), "york"))),
    ],
)
def test_queries_as_people_type_them(text, parsed):
    assert parse_query(text, TAGS) == parsed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blak", "Did you mean 'black'"),
        ('""', "has the tag ''"),
        ("black AND", "needs a tag at its end"),
        ("OR black", "needs a tag before 'OR'"),
        ("(black", "never closes"),
        ("black)", "never opened"),
        ("(" * 33 + "black" + ")" * 33, "32 deep"),
        ("NOT " * 400 + "black", "32 deep"),
        ("black " * 400, "2,000 characters"),
    ],
    ids=range(9),
)
def test_bad_queries_say_why(text, message):
    with pytest.raises(CrossrankError, match=message):
        parse_query(text, TAGS)


@given(st.lists(st.sampled_from([*NAMES, "AND", "OR", "NOT", *'()",; ']) | st.text(max_size=3)))
def test_any_text_parses_or_is_refused(parts):
    def leaves(query):
        return [query] if isinstance(query, str) else [t for q in query.operands for t in leaves(q)]

    try:
        assert set(leaves(parse_query(" ".join(parts), TAGS))) <= TAGS.keys()
    except CrossrankError as error:
        assert "query" in str(error) or "tag" in str(error)


@given(st.text(min_size=1, max_size=12).filter(word_key))
def test_any_tag_is_found_as_typed_and_in_quotes(tag):
    tags = TAGS | {word_key(tag): tag}
    assert parse_query(tag, tags) == word_key(tag)
    assert parse_query(f"NOT {quoted(tag)}", tags) == Operation("NOT", (word_key(tag),))


def gallery(facts=(), guesses=(), branches=()):
    def table(rows):
        return by_word([cells(word, [row], chance, status) for word, row, chance, status in rows])

    index = Index(paths=list("01234567"), words=list("xyz"), branches=branches)
    return Gallery(attrs.evolve(index, guesses=table(guesses), facts=table(facts)), [])


TRUTHS = list(itertools.product([False, True], repeat=3))
CERTAIN = [(w, row, 1, Status.OWN) for row, has in enumerate(TRUTHS) for w in range(3) if has[w]]
EXPRESSIONS = st.recursive(
    st.sampled_from("xyz"),
    lambda inner: (
        st.builds("NOT {}".format, inner)
        | st.builds("({})".format, inner)
        | st.builds("{} {} {}".format, inner, st.sampled_from(["AND", "OR"]), inner)
    ),
    max_leaves=8,
)


@given(EXPRESSIONS)
def test_on_own_tags_a_query_means_what_python_takes_it_to(text):
    found = gallery(CERTAIN).search(text)
    holds = [eval(text.lower(), dict(zip("xyz", has, strict=True))) for has in TRUTHS]
    assert found.rows.tolist() == np.flatnonzero(holds).tolist()
    assert found.accepted == len(found.rows) and (found.scores == 1).all()


def test_an_unsure_tag_is_neither_so_nor_not_so():
    guesses = [
        (0, 0, 0.85, Status.SUGGESTED),
        (0, 1, 0.5, Status.UNSURE),
        (1, 0, 0.85, Status.SUGGESTED),
    ]
    search = gallery(guesses=guesses).search
    assert (search("x").rows.tolist(), search("x").accepted) == ([0, 1], 1)
    assert search("NOT x").rows[: search("NOT x").accepted].tolist() == [2, 3, 4, 5, 6, 7]
    assert search("x y").accepted == 0 and search("x y").scores == pytest.approx([0.85**2])


def test_a_parent_finds_the_tags_under_it():
    search = gallery(CERTAIN, branches=[["Top", "Middle", "x"], ["Top", "y"]]).search
    assert search("top").rows.tolist() == search("x OR y").rows.tolist()
    assert search("middle").rows.tolist() == search("x").rows.tolist()


def quoted(tag):
    return '"' + tag.replace('"', '""') + '"'
