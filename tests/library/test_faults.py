import errno
import json
import os
import random
import shutil
import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from crossrank.plugins.library.decisions import Decision
from crossrank.plugins.library.files.xmp import Packet
from crossrank.plugins.library.index import Status
from crossrank.plugins.library.library import Library
from tests.library.support import contents, serving

FORMAT_1 = Path(__file__).parents[1] / "formats/library-1"


def test_killing_tag_write_leaves_every_file_whole(folder, tmp_path, cli, forked):
    original, rng = contents(folder), random.Random(0)
    reference = shutil.copytree(folder, tmp_path / "reference")
    cli("tag", reference, "--write")
    finished, cut_short = contents(reference), 0
    for round_ in range(12):
        process = forked("tag", folder, "--write")
        if round_ % 3:  # Once some sidecars are there, so that any machine is caught writing.
            enough = 80 + rng.randint(1, 25)
            while process.is_alive() and len(list(folder.glob("[0-9]*.xmp"))) < enough:
                pass
        time.sleep(rng.uniform(0, 0.002 if round_ % 3 else 0.4))
        process.kill()
        process.join()
        now = {name: data for name, data in contents(folder).items() if not name.startswith(".")}
        assert original.items() <= now.items() <= finished.items()
        cut_short += len(original) < len(now) < len(finished)
        assert cli("tag", folder, "--write").code == 0 and contents(folder) == finished
        for name in finished.keys() - original.keys():
            (folder / name).unlink()
        if round_ % 3 == 2:
            (folder / ".crossrank/index.npz").unlink()
    assert cut_short


def test_killing_serve_loses_no_acknowledged_decision(album, folder, forked, free_port):
    rng, acknowledged = random.Random(0), set()
    for round_ in range(12):
        process = forked("serve", folder, "--port", free_port)
        with httpx.Client(
            base_url=f"http://127.0.0.1:{free_port}/api", trust_env=False, timeout=60, verify=False
        ) as api:
            while True:
                assert process.is_alive()
                with suppress(httpx.ConnectError):
                    api.get("/library")
                    break
                time.sleep(0.01)
            threading.Timer(rng.uniform(0.01, 0.15), process.kill).start()
            with suppress(httpx.TransportError):
                while True:
                    decision = Decision(rng.choice(album.bare), f"tag {len(acknowledged)}", False)
                    body = {"photos": [decision.path], "tag": decision.tag, "accepted": False}
                    assert api.post("/decisions", json=body).status_code == 200
                    acknowledged.add(decision)
                    if round_ % 3 == 0:
                        api.post("/retrain")
        process.join()
        assert acknowledged <= set(Library(folder).gallery().decisions)
    assert acknowledged


def test_two_writers_at_once_end_as_one_would(folder, tmp_path, cli, forked):
    reference = shutil.copytree(folder, tmp_path / "reference")
    cli("tag", reference, "--write")
    writers = [forked("tag", folder, "--write") for _ in range(2)]
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0, 0]
    assert contents(folder) == contents(reference)


def test_a_server_and_a_command_share_one_library(folder, results):
    (photo, tag), other = results("tag", folder)[:2]
    with serving(folder) as (_, address), httpx.Client(base_url=address, trust_env=False) as api:
        api.post(
            "api/decisions", json={"photos": [photo], "tag": tag, "accepted": False}, timeout=60
        )
        assert (photo, tag) not in results("tag", folder, "--write")
        Library(folder).decide([other[0]], "From elsewhere", True)
        assert api.get("api/search", params={"q": "from elsewhere"}).json()["accepted"] == 1


@pytest.mark.parametrize("room", [0, 1, 3, 5, 20])
def test_a_full_disk_loses_nothing_and_a_rerun_finishes(folder, tmp_path, cli, monkeypatch, room):
    reference = shutil.copytree(folder, tmp_path / "reference")
    cli("tag", reference, "--write")
    flushes = iter(range(room))

    def flush(descriptor):
        if next(flushes, None) is None:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", flush)
        done = cli("tag", folder, "--write")
    assert done.code == 1 and "No space left" in done.err
    assert contents(folder).items() < contents(reference).items()
    assert Library(folder).index() is not None
    assert cli("tag", folder, "--write").code == 0 and contents(folder) == contents(reference)


def test_a_decision_that_does_not_fit_on_disk_is_refused(album, folder):
    resource = pytest.importorskip("resource")
    library, limits = Library(folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    library.decide(album.bare[:1], "kept", True)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="is unchanged"):
            library.decide(album.bare, "lost", True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert library.decisions.all() == [Decision(album.bare[0], "kept", True)]


def test_a_damaged_index_and_vectors_are_rebuilt(folder, cli, results):
    suggested, state = results("tag", folder), folder / ".crossrank"
    for file in (state / "index.npz", *state.glob("vectors/part-*")):
        file.write_bytes(file.read_bytes()[:-2000])
    assert "is damaged, and is built again" in cli("tag", folder).err
    assert results("tag", folder) == suggested


def test_damaged_and_newer_states_are_named_and_left_alone(folder, cli):
    state = folder / ".crossrank"
    Library(folder).decide(["100.jpg"], "sky", False)
    with closing(sqlite3.connect(state / "decisions.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "has format 2" in cli("find", folder, "sky").err
    (state / "decisions.sqlite").write_bytes(
        cut := (state / "decisions.sqlite").read_bytes()[:5000]
    )
    assert "decisions.sqlite is damaged" in cli("tag", folder).err
    assert (state / "decisions.sqlite").read_bytes() == cut
    (state / "library.json").write_text(json.dumps({"format": 2}))
    assert "has format 2" in cli("tag", folder).err
    (state / "library.json").write_text('{"form')
    assert "library.json is damaged" in cli("tag", folder).err


def test_a_state_of_format_1_opens(tmp_path):
    library = Library(
        shutil.copytree(FORMAT_1, tmp_path / "library") / "photos", tmp_path / "library/state"
    )
    assert (library.state.options().encoder, library.state.options().ignore) == ("grid", ["sun"])
    for gallery in (library.gallery(), library.update()):
        assert len(gallery.index.paths) == 4
        assert gallery.with_status(Status.CONFIRMED) == {2: [("Výlet", 1)]}
        assert gallery.with_status(Status.REJECTED) == {3: [("sky", 0)]}
        assert gallery.search("sky").accepted == 1
    assert Packet.read(library.folder / "002.jpg.xmp").lists()["subject"] == ["Výlet"]
