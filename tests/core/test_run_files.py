import io
import re

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossrank.core import CrossrankError
from crossrank.core.formats import write_table
from crossrank.core.retrieval.results import RESULTS
from crossrank.registry import read_results, write_results

NAMES = st.one_of(
    st.text(" \t\r\n%20\"',;|=+-@{}#\\é東\u2028\x85a", min_size=1, max_size=6),
    st.text(st.characters(codec="utf-8"), min_size=1, max_size=4),
    st.sampled_from(["007", "2024-01-01", "null", "NaN", "true", "query", "item", "1e5"]),
)
SCORES = st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def results(draw):
    lists = draw(st.dictionaries(NAMES, st.dictionaries(NAMES, SCORES, min_size=1), min_size=1))
    verdicts = draw(st.sampled_from([st.none(), st.booleans()]))
    rows = [
        ("search", "=my run@1", query, item, rank, items[item], draw(verdicts))
        for query, items in lists.items()
        for rank, item in enumerate(sorted(items, key=items.get, reverse=True), 1)
    ]
    return pa.table(list(zip(*rows, strict=True)), schema=RESULTS)


def read(text, task=None):
    return read_results(io.BytesIO(text.encode()), task=task)


@given(results(), st.sampled_from(["jsonl", "csv", "trec"]))
def test_results_survive_every_format(table, form):
    write_table(table, form, out := io.StringIO())
    kept = [name for name in RESULTS.names if (name, form) != ("accepted", "trec")]
    assert read(out.getvalue(), "search" if form == "trec" else None).select(kept) == table.select(
        kept
    )


@pytest.mark.parametrize(
    "text",
    [
        "7 Q0 b 0 0.5 run\n\n7\tQ0\ta 0 1.5 run\r\n",
        '{"qid": 7, "docno": "b", "score": 0.5, "note": [1]}\n'
        '{"qid": 7, "docno": "a", "score": "1.5"}',
        "Scores of my run\n\nQuery;Item;Score;\r\n7;a;1,5;\r\n;;;\r\n7;b;0,5\r\n",
        "query, item, score\n7, a, 1.5\n7, b, 0.5\n",
        "query_id\tdoc_id\trank\tscore\n7\ta\t0\t1.5\n7\tb\t1\t 5e-1\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_systems_files_are_read(tmp_path, text, encoding):
    (tmp_path / "run").write_bytes(text.encode(encoding))
    found = read_results(tmp_path / "run", task="annotate").to_pylist()
    assert [tuple(row.values()) for row in found] == [
        ("annotate", "run", "7", "a", 1, 1.5, None),
        ("annotate", "run", "7", "b", 2, 0.5, None),
    ]


def test_a_data_frame_of_ranks_is_written_as_results():
    frame = pd.DataFrame({"task": "search", "query": "q", "item": ["b c", "a"], "rank": [2, 1]})
    write_results(frame, out := io.StringIO(), "trec")
    assert out.getvalue() == "q Q0 a 1 -1.0 run\nq Q0 b%20c 2 -2.0 run\n"


@pytest.mark.parametrize(
    ("text", "task", "message"),
    [
        ("\n", None, "no results in the input"),
        ("query,item,score\n", None, "no results in the input"),
        ("q Q0 a 1 0.5 run", None, "Pass --task"),
        ("q Q0 a 1 0.5 run\nq Q0 new york 2 0.4 run", "search", "row 2: cannot read"),
        ("query  item  rank  score\nq  a  1  0.5", "search", "--format jsonl"),
        ("q Q0 a 1 0.5 run\n\nq Q0 b 2 nan run", "search", "row 3: its score is 'nan'"),
        ("q Q0 a 1 0.5 run\nq Q0 a 2 0.4 run", "search", "row 2: 'a' is listed twice"),
        ("q Q0 a 1 0.1 run\nq Q0 b 2 0.9 run", "search", "negate distances"),
        (
            '{"query": "q", "item": "a", "score": 1}\n{"query": "q", "it',
            "search",
            "row 2: each line",
        ),
        ('{"query": "q", "score": 1}', "search", "row 1: it has no item"),
        ('{"query": "q", "item": "a"}', "search", "needs a 'score' or a 'rank'"),
        ("task,query,item,rank\nsearch,q,a,1", "annotate", "its task is 'search', not 'annotate'"),
        ("task,query,item,rank\ntag,q,a,1", None, "its task is 'tag', not one of annotate"),
        ('query,item,score\nq,a,"0,5"', "search", "row 2: its score is '0,5'"),
        ("query,item,score\nq,a,0,5", "search", "row 2: 4 cells under 3 headers"),
        ("query,item,rank,accepted\nq,a,1,maybe", "search", "accepted is 'maybe'"),
    ],
)
def test_a_fault_names_its_row(text, task, message):
    with pytest.raises(CrossrankError, match=re.escape(message)):
        read(text, task)
