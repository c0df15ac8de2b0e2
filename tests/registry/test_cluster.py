"""A real scheduler and two workers on loopback give the local result, even if one is killed."""

import io
import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import distributed
import numpy as np
import pandas as pd
import pytest

from crossrank.core.data import training
from crossrank.core.numerics import least_squares
from crossrank.registry import connect, fit, load_dataset
from tests.generated import write_documents

DASK = [sys.executable, "-m", "dask"]
RECIPE = {"ranker": "ridge:exact=0,anchors=100", "verifier": "elm:nodes=100"}


@contextmanager
def running(*line):
    with subprocess.Popen([*DASK, *line], stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    worker = ["worker", *local, "--no-nanny", "--nthreads", "1"]
    with (
        running("scheduler", *local, "--port", "0"),
        running(*worker),
        running(*worker) as victim,
        distributed.Client(scheduler_file=file, timeout=120, set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(
            address=json.loads(file.read_text())["address"], victim=victim, client=client
        )


@pytest.fixture
def documents(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_HELD_ROWS", (500, 500))
    monkeypatch.setattr(least_squares, "_PART_ROWS", 250)
    return write_documents(tmp_path / "data", 6000, words=12, dimensions=16)


def assert_alike(found, expected):
    np.testing.assert_allclose(found["score"], expected["score"], atol=2e-3)
    assert (np.array(found["item"]) == np.array(expected["item"])).mean() > 0.995


def test_the_commands_give_the_local_results(cli, cluster, documents, scenes, tmp_path):
    def both(*line):
        with distributed.get_task_stream(cluster.client) as tasks:
            spread = cli(*line, "--cluster", cluster.address)
            time.sleep(0.1)
        assert spread.code == 0 and tasks.data, spread.err
        return [pd.read_csv(io.StringIO(out)) for out in (spread.out, cli(*line).out)]

    spread = ["--cluster", cluster.address]
    assert not cli("import", scenes.table, "-o", "photos", "--encoder", "grid", *spread).code
    np.testing.assert_allclose(
        load_dataset("photos").images.vectors,
        load_dataset(scenes.dataset).images.vectors,
        atol=1e-4,
    )
    assert not cli(
        "fit",
        "data",
        "-o",
        "model",
        "--ranker",
        RECIPE["ranker"],
        "--verifier",
        RECIPE["verifier"],
        *spread,
    ).code
    found, here = both("annotate", "model", "data", "--format", "csv")
    assert_alike(found, here)
    assert_alike(found, fit(documents, **RECIPE).annotate(documents).to_pandas())
    found, here = both(
        "compare",
        "photos",
        "--ranker",
        "knn",
        "--verifier",
        "none",
        "--folds",
        "3",
        "--format",
        "csv",
    )
    np.testing.assert_allclose(found["value"], here["value"], atol=1e-3)


def test_a_worker_killed_midway_changes_nothing(cluster, documents):
    with connect(cluster.address) as executor:
        submit, sent = executor.submit, []

        def submit_and_kill(*arguments):
            sent.append(submit(*arguments))
            if len(sent) == 15:
                sent[5].result()
                cluster.victim.kill()
            return sent[-1]

        executor.submit = submit_and_kill
        found = fit(documents, **RECIPE, executor=executor).annotate(documents, executor=executor)
    assert cluster.victim.wait(5) < 0 and len(sent) > 40
    assert_alike(found.to_pandas(), fit(documents, **RECIPE).annotate(documents).to_pandas())


def test_an_unreachable_scheduler_is_named(cli, scenes):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        failed = cli("annotate", scenes.model, scenes.dataset, "--cluster", address)
    assert failed.code == 1 and f"No Dask scheduler answers at {address}" in failed.err
