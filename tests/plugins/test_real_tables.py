"""One table in the forms that people bring."""

import openpyxl
import pyarrow as pa
import pytest

from crossrank.core import CrossrankError
from crossrank.core.importing import text_files
from crossrank.registry import fit, import_dataset

CLEAN = "id,image_vector,tags\n007,1 2,2019\n008,3 4,NA;null;Café\n009,5 6,\n"


def rows(path, text=None, **options):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    return import_dataset(path, **options).table.to_pylist()


def workbook(path, second_header):
    book = openpyxl.Workbook()
    book.active.append([second_header])
    sheet = book.create_sheet("photos")
    for row in [
        ["My photos"],
        [],
        ["ID", "Image Vector", "Keywords"],
        [7, "1 2", 2019.0],
        [],
        ["008", "3 4", "NA;null;Café"],
        ["009", "5 6"],
    ]:
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(path)
    return path


def test_a_workbook_is_the_clean_table(tmp_path):
    clean = rows(tmp_path / "a.csv", CLEAN)
    assert rows(workbook(tmp_path / "a.xlsx", "Notes")) == clean
    with pytest.raises(CrossrankError, match="xlsx:sheet=NAME"):
        rows(workbook(tmp_path / "a.xlsx", "path"))
    assert rows(tmp_path / "a.xlsx", reader="xlsx:sheet=photos") == clean
    with pytest.raises(CrossrankError, match="cannot be read as a workbook"):
        rows(tmp_path / "b.xlsx", CLEAN)


def test_headers_named_by_option(tmp_path, cli):
    other = "Fotos,,,\nNr,Merkmale,Stichwörter,label\n" + CLEAN.partition("\n")[2]
    columns = {"id": "nr", "image_vector": "Merkmale", "tags": "Stichwörter"}
    assert rows(tmp_path / "b.csv", other, columns=columns) == rows(tmp_path / "a.csv", CLEAN)
    assert (
        "lacks the column named for 'tags'"
        in cli("import", "a.csv", "-o", "d", "--column", "tags=Themen").err
    )
    assert "--column path=HEADER" in cli("import", "b.csv", "-o", "d").err


@pytest.mark.parametrize(
    ("cat", "dog", "query"),
    [("黒い猫が寝ている", "白い犬が走る", "猫"), ("แมวนอนหลับ", "หมาวิ่งเร็ว", "แมว")],
)
def test_captions_without_spaces_are_searched(cat, dog, query):
    vectors = [[n % 2 * 50.0, n % 7, n % 5] for n in range(40)]
    data = import_dataset(pa.table({"image_vector": vectors, "caption": [cat, dog] * 20}))
    found = fit(data, verifier="none").search(data, query)["item"].to_pylist()
    assert all(int(item) % 2 == 0 for item in found)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_limits_on_text_are_named(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text_files, "MAX_LINE_BYTES", 100)
    monkeypatch.setattr(text_files, "MAX_FILE_BYTES", 500)
    for text, message in [("x" * 300, "a line longer than"), ("x\n" * 300, "Save it as Parquet")]:
        with pytest.raises(CrossrankError, match=message):
            rows(tmp_path / name, text)
