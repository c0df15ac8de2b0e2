import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

CROSSRANK = [sys.executable, "-m", "crossrank.cli"]


def test_a_pipe_of_three_scores_as_the_paired_model_does(cli, scenes):
    cli("fit", scenes.dataset, "-o", "bare", "--ranker", "plsa:topics=8", "--verifier", "none")
    steps = [
        ["annotate", "bare", scenes.dataset, "--split", "test", "--top", 30, "--format", "trec"],
        ["verify", scenes.model, scenes.dataset, "-", "--task", "annotate", "--format", "csv"],
        ["score", scenes.dataset, "--format", "json"],
    ]
    line = " | ".join(shlex.join(map(str, CROSSRANK + step)) for step in steps)
    scored = json.loads(subprocess.run(line, shell=True, capture_output=True, check=True).stdout)
    report = json.loads(cli("evaluate", scenes.model, scenes.dataset, "--format", "json").out)
    expected = {row["metric"]: row["value"] for row in report}
    assert len(scored) == 10
    assert [row["value"] for row in scored] == pytest.approx(
        [expected[r["metric"]] for r in scored]
    )


def test_a_pipe_closed_before_a_short_output_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    buffered = {key: value for key, value in os.environ.items() if key != "PYTHONUNBUFFERED"}
    line = [*CROSSRANK, "plugins", "list"]
    run = subprocess.run(line, stdout=writing, stderr=subprocess.PIPE, env=buffered, check=False)
    os.close(writing)
    assert run.stderr == b""


def test_qrels_are_exported(cli, scenes):
    assert cli("export", scenes.dataset, "-o", "a.qrels", "--query", "tiger snow").code == 0
    assert Path("a.qrels").read_text().startswith("tiger%20snow 0 scenes/")
    assert (
        "are for FILE.qrels"
        in cli("export", scenes.dataset, "-o", "a.parquet", "--split", "test").err
    )


def test_one_file_keeps_an_experiment(cli, scenes):
    Path("trial").mkdir()
    Path("trial/a.toml").write_text(
        f"""\ufeff
        dataset = '{scenes.dataset}'
        model = "model"
        top = 7
        folder = "photos"  # For a command that a plugin adds.
        [fit]
        output = "model"
        ranker = "knn+cca"
        verifier = "none"
        [search]
        query = ["tiger boat", "snow"]
        any = true
        top = 2
        format = "jsonl"
        [plugins.list]
        format = "json"
        """,
        "utf-8",
    )
    config = ("--config", "trial/a.toml")
    assert "Shares in the fusion: knn" in cli("fit", *config).err
    typed = (
        "search",
        "trial/model",
        scenes.dataset,
        "tiger boat",
        "snow",
        "--any",
        "--format",
        "jsonl",
    )
    assert cli("search", *config).out == cli(*typed, "--top", 2).out != ""
    assert cli("search", "--top", 1, *config).out == cli(*typed, "--top", 1).out
    assert len(cli("annotate", *config).out.splitlines()) == 1 + 7 * 150
    assert json.loads(cli("plugins", "list", *config).out)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rankr = 'knn'", "no command takes 'rankr'. Did you mean 'ranker'"),
        ("[fit]\ntop = 3", "[fit] takes no 'top'"),
        ("[fitt]\nseed = 3", "[fitt] is not a command. Did you mean 'fit'"),
        ("ranker = knn", "not TOML in UTF-8: Invalid value (at line 1"),
        ("ranker = ['knn', 'cca']", "ranker takes one value"),
        ("seed = 2.5", "--seed"),
    ],
)
def test_a_fault_in_a_config_is_named(cli, scenes, text, message):
    Path("a.toml").write_text(text)
    run = cli("fit", scenes.dataset, "-o", "m", "--config", "a.toml")
    assert run.code and message in run.err
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("fit d --ranker pl", ["plsa"]),
        ("fit d --ranker plsa+k", ["plsa+knn", "plsa+kcca"]),
        ("fit d --verifier n", ["none"]),
        ("plugins show gr", ["grid"]),
    ],
)
def test_the_shell_completes_plugin_names(cli, monkeypatch, line, offered):
    monkeypatch.setenv("_CROSSRANK_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"crossrank {line}")
    monkeypatch.setenv("COMP_CWORD", str(len(line.split())))
    assert cli().out.split() == offered
