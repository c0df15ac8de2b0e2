"""``import`` and ``fit`` killed, short of disk and racing: the old or the new state opens."""

import multiprocessing
import random
import resource
import time
from itertools import cycle, islice

import pyarrow as pa
import pytest

from crossrank.core import CrossrankError
from crossrank.registry import fit, import_dataset, load_dataset, load_model

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["crossrank.registry.models", "crossrank.registry.datasets"])


def write(command, scenes, target, version):
    if command == "fit":
        return fit(
            scenes / "dataset", target, ranker=f"knn:neighbours={version + 1}", verifier="none"
        ).fingerprint
    paths = [str(scenes / f"scenes/{n + 6 * version:03}.jpg") for n in range(12)]
    return import_dataset(pa.table({"path": paths}), target, encoder="grid").table


def read(command, target):
    return load_model(target).fingerprint if command == "fit" else load_dataset(target).table


def keep_writing(command, scenes, target, started, rounds=None):
    for version in islice(cycle([1, 0]), rounds):
        try:
            write(command, scenes, target, version)
        except CrossrankError as error:
            assert "Another process is writing" in str(error)
        started.set()


def write_without_room(command, scenes, target):
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
    with pytest.raises(OSError, match="too large"):
        write(command, scenes, target, 1)


@pytest.fixture(params=["import", "fit"])
def job(request, scenes, tmp_path):
    """The arguments of ``write``, and its two results. The target holds the first."""
    arguments = (request.param, scenes.folder, tmp_path / "target")
    return arguments, [write(*arguments, version) for version in (1, 0)][::-1]


def test_a_kill_leaves_the_old_or_the_new(job, tmp_path):
    (command, _, target), versions = job
    rng = random.Random(0)
    for _ in range(13):
        writer = PROCESSES.Process(
            target=keep_writing, args=(*job[0], started := PROCESSES.Event())
        )
        writer.start()
        assert started.wait(60)
        time.sleep(rng.uniform(0, 0.06))
        writer.kill()
        writer.join()
        assert read(command, target) in versions
        assert write(*job[0], 0) == read(command, target) == versions[0]
    write(*job[0], 1)
    assert [path.name for path in tmp_path.iterdir()] == ["target"]


def test_a_full_disk_leaves_the_old(job):
    (command, _, target), versions = job
    writer = PROCESSES.Process(target=write_without_room, args=job[0])
    writer.start()
    writer.join()
    assert writer.exitcode == 0 and read(command, target) == versions[0]
    assert write(*job[0], 1) == versions[1]


def test_two_writers_leave_one_whole(job):
    (command, _, target), versions = job
    started = PROCESSES.Event()
    writers = [
        PROCESSES.Process(target=keep_writing, args=(*job[0], started, 40)) for _ in range(2)
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0, 0] and read(command, target) in versions
