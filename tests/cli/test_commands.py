import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.planted import dataset_of, paired_rows, planted_rows


def records(run):
    assert run.code == 0, run.err
    return [json.loads(line) for line in run.out.splitlines()]


def test_from_a_table_to_results(cli, scenes):
    assert cli("import", scenes.table, "-o", "d", "--encoder", "grid").out == ""
    fitted = cli("fit", "d", "-o", "m", "--ranker", "plsa:topics=8", "--verifier", "elm")
    assert "expect accepted tags to have precision" in fitted.err

    tags = {row["path"]: row["tags"].split(";") for row in csv.DictReader(scenes.table.open())}
    found = records(cli("annotate", "m", "d", "--split", "test", "--top", 3, "--format", "jsonl"))
    assert list(found[0]) == ["task", "ranker", "query", "item", "rank", "score", "accepted"]
    assert [result["rank"] for result in found] == [1, 2, 3] * 30
    assert all(
        1 >= a["score"] >= b["score"] >= 0 for a, b in zip(found[::3], found[1::3], strict=True)
    )
    assert all(result["item"] in tags[result["query"]] for result in found[::3])

    found = records(cli("search", "m", "d", "night snow", "boat", "--top", 1, "--format", "jsonl"))
    assert [set(r["query"].split()) <= set(tags[r["item"]]) for r in found] == [True, True]
    nothing = cli("search", "m", "d", "night sunset", "--accepted", "--format", "jsonl")
    assert (nothing.out, nothing.err) == ("", "Withheld 10 of 10 results.\n")
    assert records(
        cli("search", "m", "d", "night sunset", "--accepted", "--any", "--format", "jsonl")
    )

    report = json.loads(cli("evaluate", "m", "d", "--format", "json").out)
    assert all(row["value"] > row["baseline"] for row in report if "error" not in row["metric"])
    assert json.loads(cli("info", "m", "--format", "json").out)["rows"] == 120
    assert "test rows" in cli("info", "d").out
    assert "tiger" in cli("info", "m", "--words").out
    assert cli("export", "d", "-o", "d.parquet").code == 0
    assert pq.read_table("d.parquet").num_rows == 150


def test_photo_files_are_annotated_as_their_rows_are(cli, scenes):
    photos = [scenes.folder / f"scenes/00{n}.jpg" for n in (0, 1)]
    rows = records(cli("annotate", scenes.model, scenes.dataset, "--format", "jsonl"))
    for sources in (photos, [scenes.folder / "scenes"]):
        found = records(cli("annotate", scenes.model, *sources, "--format", "jsonl"))
        assert found[0]["query"] == str(photos[0])
        assert [r["score"] for r in found[:10]] == pytest.approx(
            [r["score"] for r in rows[:10]], abs=1e-4
        )


def test_data_without_words_is_matched(cli):
    dataset_of(paired_rows(), "d")
    assert cli("fit", "d", "-o", "m").code == 0
    found = records(
        cli("match", "m", "d", "--from", "text", "--split", "test", "--format", "jsonl")
    )
    assert len(found) == 750
    assert {(r["task"], r["accepted"]) for r in found} == {("match-text", None)}
    assert "Use 'match'" in cli("annotate", "m", "d").err


@pytest.mark.parametrize("ranker", ["plsa:topics=8", "cca"])
def test_each_caption_is_a_query(cli, ranker):
    rows = planted_rows()
    captions = [row | {"captions": [f"A {' and a '.join(row['tags'])}.", "Nice"]} for row in rows]
    dataset_of(captions, "d", without=["tags"])
    cli("fit", "d", "-o", "m", "--ranker", ranker, "--verifier", "none")
    found = records(cli("match", "m", "d", "--from", "text", "--top", 1, "--format", "jsonl"))
    assert [r["query"] for r in found[:2]] == ["row 0.0#0", "row 0.0#1"]
    tags = {row["id"]: set(row["tags"]) for row in rows}
    assert sum(bool(tags[r["query"][:-2]] & tags[r["item"]]) for r in found[::2]) > 200
    assert len(records(cli("search", "m", "d", "The tiger, in a boat!", "--format", "jsonl"))) == 10


def test_users_text_stays_text(cli):
    rows = planted_rows(40)
    rows[0]["id"] = "=1+1 %\x1b[31m\nx"
    dataset_of(rows, "d")
    cli("fit", "d", "-o", "m", "--verifier", "none")
    printed = {
        form: cli("annotate", "m", "d", "--format", form).out for form in ("csv", "trec", "table")
    }
    assert next(csv.DictReader(io.StringIO(printed["csv"])))["query"] == "'" + rows[0]["id"]
    assert {len(line.split()) for line in printed["trec"].splitlines()} == {6}
    assert printed["trec"].startswith("=1+1%20%25")
    assert "\x1b" not in printed["table"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("import nan.jsonl -o out", "row 1: image_vector holds NaN"),
        ("import mixed.jsonl -o out", "row 2: image_vector has 1 numbers"),
        ("import absent.csv -o out", "does not exist"),
        ("import TABLE -o out --encoder gird", "Did you mean 'grid'?"),
        ("fit DATA -o out --ranker pls", "Did you mean 'plsa'?"),
        ("fit DATA -o out --verifier elm:node=3", "Did you mean 'nodes'?"),
        ("fit DATA -o out --mapper plsa", "It is a ranker."),
        ("fit DATA -o out --precision 80", "between 0 and 1"),
        ("fit DATA -o out --verifier elm:rule=paper --precision 0.9", "not calibrated"),
        ("fit TABLE -o out", "is not a dataset"),
        ("annotate DATA MODEL", "is a dataset, not a model"),
        ("annotate MODEL other", "from grid (1) in the model, but absent there"),
        ("annotate MODEL DATA --split val", "Its splits: train, test."),
        ("annotate MODEL DATA --top 0", "top must be at least 1"),
        ("annotate MODEL nan.jsonl", "not a photo"),
        ("search MODEL DATA tigre", "Did you mean 'tiger'"),
        ("export DATA -o out", "must end in .parquet"),
        ("plugins show elk", "No plugin named"),
    ],
)
def test_a_fault_is_one_line_and_leaves_nothing(cli, scenes, line, message):
    Path("nan.jsonl").write_text('{"image_vector": [NaN]}')
    Path("mixed.jsonl").write_text('{"image_vector": [1, 2]}\n{"image_vector": [1]}')
    dataset_of(planted_rows(5), "other")
    before = set(Path().iterdir())
    names = {"TABLE": scenes.table, "DATA": scenes.dataset, "MODEL": scenes.model}
    run = cli(*(names.get(word, word) for word in line.split()))
    assert (run.code, run.out, run.err.count("\n")) == (1, "", 1)
    assert message in run.err
    assert set(Path().iterdir()) == before


def test_plugins_are_listed_and_described(cli):
    listed = json.loads(cli("plugins", "list", "--format", "json").out)
    assert {"plsa", "elm", "cca", "grid", "csv"} <= {plugin["name"] for plugin in listed}
    for plugin in listed:
        shown = json.loads(cli("plugins", "show", plugin["name"], "--format", "json").out)
        assert plugin["summary"]
        assert all(setting["meaning"] for setting in shown["settings"])


def test_the_demo_says_what_it_is_and_leaves_nothing(cli):
    run = cli("demo")
    for text in ("generated", "HitRate@3", "crossrank import photos.csv"):
        assert text in run.out
    assert not list(Path().iterdir())


def test_a_closed_pipe_ends_quietly(scenes):
    line = ["annotate", scenes.model, scenes.dataset, "--top", "15", "--format", "jsonl"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "crossrank.cli", *line], **pipes) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
