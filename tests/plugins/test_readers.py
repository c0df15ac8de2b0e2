import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from crossrank.core import CrossrankError
from crossrank.registry import import_dataset

ROWS = [
    {"id": "007", "tags": ["café", "NA"], "split": "train", "image_vector": [1.0, 2.5]},
    {"id": "b", "tags": None, "split": None, "image_vector": [0.0, -1.0]},
    {"id": "c", "tags": ["2019", "new york"], "split": "test", "image_vector": [3.0, 4.0]},
]
CLEAN = "id,tags,split,image_vector\n007,café;NA,train,1 2.5\nb,,,0 -1\nc,2019;new york,test,3 4\n"


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return import_dataset(tmp_path / name, **options).table.to_pylist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(";", "|").replace(",", ";"),
        CLEAN.replace("café;NA", '"café, NA"').replace("2019;new york", '"2019,new york"'),
        CLEAN.replace("café;NA", "\"['café', 'NA']\"").replace("1 2.5", '"[1.0, 2.5]"'),
        CLEAN.replace("id,tags,split,image_vector", "ID , Keywords,Split,Image Vector,,"),
        CLEAN.replace("café;NA,train", " cafe\u0301 ; NA;na;,TRAINING"),
        "My photos, with tags\n\n" + CLEAN.replace("\nb", "\n,,,\n\nb"),
        "sep=,\n" + CLEAN + CLEAN,
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    rows = read(tmp_path, content)
    for row in rows:
        row["tags"] = row["tags"] and [tag.replace("na", "NA") for tag in row["tags"]]
    assert rows == ROWS


def test_json_lines_with_numbers_for_text_and_missing_keys(tmp_path):
    lines = [{k: v for k, v in row.items() if v} for row in ROWS]
    text = "\n\n".join(map(json.dumps, lines)).replace('"2019"', "2019").replace("3.0", "3")
    assert read(tmp_path, text, "table.JSONL") == ROWS


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.arrows"])
def test_binary_tables(tmp_path, name):
    table = pa.Table.from_pylist(ROWS)
    writers = {"t.parquet": pq.ParquetWriter, "t.arrow": pa.ipc.new_file}
    with writers.get(name, pa.ipc.new_stream)(str(tmp_path / name), table.schema) as writer:
        writer.write_table(table.slice(0, 1))
        writer.write_table(table.slice(1))
    assert import_dataset(tmp_path / name).table.to_pylist() == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", CLEAN + "d,sky,sea,train,1 2\n", "row 5: 5 cells under 4 headers"),
        ("t.csv", CLEAN + 'd,"sky,train,1 2\n', "row 5: a quote is never closed"),
        ("t.csv", CLEAN + "d,sky,exam,1 2\n", "row 5: split is 'exam'"),
        ("t.csv", CLEAN + "d,sky,,1 nan\n", "row 5: image_vector holds NaN"),
        ("t.csv", CLEAN + "d,sky,,1 1e39\n", "row 5: image_vector holds inf"),
        (
            "t.csv",
            CLEAN + "d,sky,,1 2 3\n",
            "row 5: image_vector has 3 numbers, but other rows have 2",
        ),
        ("t.csv", CLEAN + 'd,sky,,"1,5 2,5"\n', "row 5: cannot read image_vector"),
        ("t.csv", CLEAN + "d,sky,,\n", "row 5: image_vector is empty"),
        ("t.csv", CLEAN + ",sky,,1 2\n", "row 5: it has no id"),
        ("t.csv", CLEAN + "c,sky,,9 9\n", "row 5: 'c' is also row 4, with another image_vector"),
        ("t.csv", CLEAN + 'd,"café, 2019",,1 2\n', "row 5: 'café, 2019' may be one tag or several"),
        ("t.csv", "paths,tags\na.jpg,sky\n", "Did you mean 'path'?"),
        ("t.csv", "path,labels,keywords\na.jpg,a,b\n", "could both be 'tags'"),
        ("t.csv", "path,tags\na.jpg,sky\n", "Paths are read relative to the table's folder"),
        ("t.csv", "", "has no rows"),
        ("t.jsonl", '{"regions": [[1, 2]]}\n{"regions": [[1, 2], [3]]}', "row 2: regions has 1"),
        ("t.jsonl", '{"regions": [[1, 2]]}\n{"regions": [[1, NaN]]}', "row 2: regions holds NaN"),
        ("t.jsonl", '{"regions": [1, 2]}', "not lists of vectors"),
        ("t.jsonl", '{"path": "a"}\n{"path": ', "row 2: not JSON"),
        ("t.jsonl", '{"tags": ["a"]}\n{"tags": "b"}', "row 2: tags is"),
        (
            "t.jsonl",
            '{"regions": [[1]], "tags": ["a"], "rejected_tags": ["A"]}',
            "in both tags and",
        ),
        ("t.parquet", CLEAN, "damaged or in another format"),
        ("t.doc", CLEAN, "No reader takes"),
    ],
)
def test_a_fault_is_named(tmp_path, name, content, message):
    with pytest.raises(CrossrankError, match=re.escape(message)):
        read(tmp_path, content, name)


def test_a_named_separator_keeps_commas_in_tags(tmp_path):
    rows = read(tmp_path, 'tags,image_vector\n"Paris, France",1\n', tag_separator=";")
    assert rows[0]["tags"] == ["Paris, France"]


def test_captions_merge_and_tags_take_their_commonest_spelling(tmp_path):
    text = "id,caption,tags,image_vector\na,One.,sky,1\nb,Two.,Sky,2\na,Three.,Sky;sea,1\n"
    rows = read(tmp_path, text)
    assert [row["captions"] for row in rows] == [["One.", "Three."], ["Two."]]
    assert [row["tags"] for row in rows] == [["Sky", "sea"], ["Sky"]]


def test_a_folder_lists_its_photos_and_names_the_unreadable(tmp_path, caplog):
    for name in ("b.JPG", "trip/a.png", ".thumbs/c.png", "._b.JPG"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (9, 9)).save(tmp_path / name)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "b.JPG").read_bytes()[:200])
    (tmp_path / "notes.txt").write_text("not a photo")
    assert import_dataset(tmp_path, encoder="grid").ids.to_pylist() == ["b.JPG", "trip/a.png"]
    assert "cut.jpg: cannot be decoded" in caplog.text


def test_paths_are_relative_to_the_table_and_may_come_from_windows(tmp_path):
    (tmp_path / "img").mkdir()
    Image.new("RGB", (9, 9)).save(tmp_path / "img/a.png")
    (row,) = read(tmp_path, "Filename,tags\nimg\\a.png,sky\n", encoder="grid")
    assert (row["id"], row["path"]) == ("img/a.png", str(tmp_path / "img/a.png"))
