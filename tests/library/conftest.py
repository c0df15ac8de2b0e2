import csv
import json
import multiprocessing
import shutil
import socket
from types import SimpleNamespace

import pytest

from crossrank.cli.app import main
from crossrank.cli.scenes import draw_scenes
from crossrank.plugins.library.library import Library
from tests.library.support import xmp

TAGGED = 80


@pytest.fixture(scope="session")
def album(tmp_path_factory):
    """Drawn photos, the first 80 tagged through sidecars, and indexed. Tests must not change it."""
    root = tmp_path_factory.mktemp("album")
    with draw_scenes(root, 130).open() as file:
        truth = {
            row["path"].split("/")[1]: set(row["tags"].split(";")) for row in csv.DictReader(file)
        }
    folder = root / "scenes"
    for name in sorted(truth)[:TAGGED]:
        (folder / f"{name}.xmp").write_bytes(xmp(sorted(truth[name])))
    Library(folder).update(encoder="grid")
    return SimpleNamespace(folder=folder, truth=truth, bare=sorted(truth)[TAGGED:])


@pytest.fixture
def folder(album, tmp_path):
    """A copy of the album to change."""
    return shutil.copytree(album.folder, tmp_path / "photos")


@pytest.fixture
def results(cli):
    """The (query, item) pairs that a command prints."""

    def run(*arguments):
        done = cli(*arguments, "--format", "jsonl")
        assert done.code == 0, done.err
        return [(row["query"], row["item"]) for row in map(json.loads, done.out.splitlines())]

    return run


@pytest.fixture
def needs_exiftool():
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")


@pytest.fixture
def forked():
    """Start a command in a process of its own, forked from one that has done the imports."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        pytest.skip("this system cannot fork")
    context, started = multiprocessing.get_context("forkserver"), []
    modules = ["cli.app", "plugins.library.writing.sidecars", "plugins.web.app", "registry.models"]
    context.set_forkserver_preload(["uvicorn", *(f"crossrank.{name}" for name in modules)])

    def start(*arguments):
        started.append(context.Process(target=main, args=(list(map(str, arguments)),)))
        started[-1].start()
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
