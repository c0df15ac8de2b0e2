import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from crossrank import registry
from crossrank.plugins.encoders.grid import Grid
from crossrank.plugins.library.decisions import Decision
from crossrank.plugins.library.labels import Known
from crossrank.plugins.library.learning import lessons
from crossrank.plugins.library.library import Library
from crossrank.plugins.library.likeness import Likeness
from tests.library.support import contents, xmp


def test_tag_suggests_mostly_right_tags_for_the_bare_photos(album, folder, cli, results):
    (folder / "000.jpg.xmp").write_bytes(xmp([*album.truth["000.jpg"], "Rare one"]))
    (folder / "cut.jpg").write_bytes((folder / "000.jpg").read_bytes()[:700])
    suggested = results("tag", folder)
    assert {photo for photo, _ in suggested} <= set(album.bare) and len(suggested) > 80
    assert np.mean([tag in album.truth[photo] for photo, tag in suggested]) > 0.8
    again = cli("tag", folder)
    assert again.out.split()[:3] == ["photo", "tag", "probability"]
    for said in ("Skipped cut.jpg", "130 photos, 80 of them", "Rare one (1)", "Expected precision"):
        assert said in again.err
    assert len(results("tag", folder, "--precision", 0.95)) < len(suggested)


def test_with_nothing_changed_no_model_or_decoder_is_loaded(album):
    program = f"""
import atexit, sys
from crossrank.cli.app import main
atexit.register(lambda: print(sorted({{"PIL", "pyarrow", "scipy", "lxml"}} & sys.modules.keys())))
main(["find", {str(album.folder)!r}, "sky"])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("\n[]\n")


def test_a_moved_folder_encodes_only_what_is_new(folder, tmp_path, results, monkeypatch):
    suggested, encoded, encode = results("tag", folder), [], Grid.encode_images
    monkeypatch.setattr(Grid, "encode_images", lambda s, p: encoded.extend(p) or encode(s, p))
    moved = folder.rename(tmp_path / "moved")
    assert results("tag", moved) == suggested
    Image.new("RGB", (30, 20), "red").save(moved / " new.png")
    assert " new.png" in [
        photo for _, photo in results("find", moved, "sky OR NOT sky", "--withheld")
    ]
    assert len(encoded) == 1


def test_a_read_only_folder_works_and_may_move(album, folder, tmp_path, results, monkeypatch):
    photo, tag = results("tag", folder)[0]
    Library(folder).decide([photo], tag, False)
    # Permissions do not bind the superuser, so the answer is given here.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    monkeypatch.setattr(
        "crossrank.plugins.library.state.user_data_path", lambda _: tmp_path / "data"
    )
    inside = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    other = results("tag", folder)[0]
    Library(folder).decide([other[0]], other[1], False)
    assert other != (photo, tag) and other not in results("tag", folder)
    assert inside == {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    assert not {other, (photo, tag)} & set(results("tag", folder.rename(tmp_path / "moved")))


def test_state_lives_where_told_but_never_in_somebody_elses_folder(folder, tmp_path, cli, results):
    suggested = results("tag", folder)
    (folder / ".crossrank").rename(tmp_path / "state")
    assert results("tag", folder, "--state", "state") == suggested
    assert not (folder / ".crossrank").exists()
    assert "not a crossrank library state" in cli("tag", folder, "--state", folder).err


def test_a_folder_with_no_tags_is_told_how_to_start(tmp_path, cli):
    Image.new("RGB", (9, 9)).save(tmp_path / "a.jpg")
    done = cli("tag", tmp_path, "--encoder", "grid")
    assert done.code == 1 and "Save Metadata to Files" in done.err
    assert not (tmp_path / ".crossrank/vectors").exists()
    (tmp_path / "a.xmp").write_bytes(xmp(["one"]))
    assert "It takes 10 tagged photos" in cli("tag", tmp_path, "--encoder", "grid").err
    assert cli("find", tmp_path, "one", "--paths").out == f"{tmp_path}/a.jpg\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tag", "nowhere"], "does not exist"),
        (["tag", "photos/000.jpg"], "is not a folder"),
        (["tag", "photos", "--precision", 80], "between 0 and 1"),
        (["tag", "photos", "--encoder", "gird"], "Did you mean 'grid'"),
        (["tag", "photos", "--labels", "none.csv"], "does not exist"),
        (["tag", "photos", "--write", "--undo"], "not both"),
        (["find", "photos"], "Give a QUERY"),
        (["find", "photos", "tigre"], "Did you mean 'tiger'"),
        (["find", "photos", "--like", "none.jpg"], "no photo at"),
    ],
)
def test_mistakes_get_one_line_and_are_not_remembered(folder, cli, arguments, message):
    Library(folder).update()
    options, done = Library(folder).state.options(), cli(*arguments)
    assert done.code == 1 and message in done.err and done.err.count("\n") == 1
    assert Library(folder).state.options() == options


@pytest.mark.parametrize("prefix", ["photos/", ""])
def test_a_labels_table_does_what_sidecars_do(album, folder, tmp_path, cli, results, prefix):
    suggested = results("tag", folder)
    rows = [
        f"{prefix}{s.stem},{';'.join(sorted(album.truth[s.stem]))}" for s in folder.glob("*.xmp")
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["Filename,Keywords", *rows, "gone.jpg,sky"]))
    for sidecar in folder.glob("*.xmp"):
        sidecar.unlink()
    assert results("tag", folder, "--labels", "labels.csv") == suggested
    assert "row 82: 'gone.jpg' is no photo" in cli("tag", folder).err
    assert "no tagged photos" in cli("tag", folder, "--labels", "").err


def test_ignored_tags_stay_ignored_and_can_still_be_found(album, folder, results):
    (folder / "000.jpg.xmp").write_bytes(xmp(["grass"], ["Ground|grass"]))
    results("tag", folder, "--ignore", "s*", "--ignore", "ground")
    tags = {tag for _, tag in results("tag", folder)}
    assert "water" in tags and not tags & {"sky", "sand", "snow", "grass"}
    assert results("find", folder, "snow")
    assert "sky" in {tag for _, tag in results("tag", folder, "--ignore", "")}


def test_find_shows_own_tags_first_and_may_show_nothing(album, folder, cli, results):
    done = cli("find", folder, "night AND (snow OR sand) NOT tree", "--format", "jsonl")
    found = list(map(json.loads, done.out.splitlines()))
    truth = {
        p
        for p, t in album.truth.items()
        if "night" in t and t & {"snow", "sand"} and "tree" not in t
    }
    assert {row["item"] for row in found if row["score"] == 1} - set(album.bare) == truth - set(
        album.bare
    )
    assert all(row["accepted"] for row in found) and "Withheld" in done.err
    assert [row["score"] for row in found] == sorted((row["score"] for row in found), reverse=True)
    nothing = cli("find", folder, "night", "sunset")
    assert (nothing.code, nothing.out) == (0, "") and "Nothing matches" in nothing.err
    paths = cli("find", "photos", "night", "-0", "--top", 3).out.split("\0")
    assert paths == [f"photos/{p}" for _, p in results("find", folder, "night")[:3]] + [""]


def test_find_sees_a_keyword_added_a_moment_ago(folder, results):
    results("find", folder, "sky")
    (folder / "129.xmp").write_bytes(xmp(["just now"]))
    assert results("find", folder, "just now") == [("just now", "129.jpg")]


def test_find_like_a_photo_inside_or_outside(album, folder, tmp_path, results):
    shutil.copy(folder / "100.jpg", tmp_path / "outside.jpg")
    inside = [photo for _, photo in results("find", folder, "--like", "100.jpg")]
    assert [photo for _, photo in results("find", folder, "--like", "outside.jpg")] == [
        "100.jpg",
        *inside,
    ]
    assert 0 < len(inside) < 65
    assert np.mean([bool(album.truth[photo] & album.truth["100.jpg"]) for photo in inside]) >= 0.8


def test_a_rejection_survives_a_rename_an_edit_and_a_new_index(folder, results):
    photo, tag = results("tag", folder)[0]
    Library(folder).decide([photo], tag, False)
    data = (folder / photo).read_bytes()
    (folder / "trip").mkdir()
    (folder / "trip/renamed.jpg").write_bytes(data[:2] + b"\xff\xfe\0\6note" + data[2:])
    Image.open(folder / photo).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(folder / photo)
    for _ in range(2):
        assert ("trip/renamed.jpg", tag) not in results("tag", folder)
        assert Library(folder).decisions.all() == [Decision("trip/renamed.jpg", tag, False)]
        (folder / ".crossrank/index.npz").unlink()
        shutil.rmtree(folder / ".crossrank/vectors")


def test_a_decision_says_nothing_of_other_tags_and_a_new_tag_nothing_of_old_photos():
    known = [Known(own, [], [], [], [], bool(own)) for own in (["sky", "sea"], ["sky"], [], [], [])]
    decided = [("c", "Sky", True), ("d", "sea", True), ("d", "sea", False), ("e", "Rex", True)]
    taught = lessons(known, {"c": 2, "d": 3, "e": 4}, decided, ())
    assert taught.tags == [["sea", "sky"], ["sky"], ["sky"], [], []]
    assert taught.rejected == [[], [], [], ["sea"], []]
    assert taught.complete == [True, True, False, False, False]
    assert taught.new == {"rex": {4: True}}


def test_decisions_reach_the_fit(album, folder, monkeypatch):
    fitted, fit = [], registry.fit
    monkeypatch.setattr(
        registry, "fit", lambda data, **how: fitted.append(data) or fit(data, **how)
    )
    library, files = Library(folder), contents(folder)
    library.decide(["100.jpg"], "SKY", True)
    library.decide(["100.jpg"], "boat", False)
    library.update()
    rows = fitted[0].table.select(["tags", "rejected_tags", "tags_complete"]).to_pylist()
    assert rows[100] == {"tags": ["sky"], "rejected_tags": ["boat"], "tags_complete": False}
    assert rows[101]["tags"] is None and contents(folder) == files


def test_a_new_tag_is_learned_from_five_examples_on_old_photos_too(album, folder):
    wanted = [photo for photo, tags in album.truth.items() if {"night", "snow"} <= tags]
    library = Library(folder)
    library.decide(wanted[-5:], "Winter night", True)
    gallery = library.update()
    queue = gallery.queue("winter night")
    first = {gallery.index.paths[row] for row in queue.rows[: len(wanted)]}
    assert first >= set(wanted[:-5]) and first - set(album.bare)
    assert queue.accepted == 0


def test_a_taught_tag_is_accepted_only_after_yeses_and_noes():
    rng = np.random.default_rng(0)
    kinds = np.arange(600) % 6
    vectors = rng.normal(size=(6, 32))[kinds] + 0.4 * rng.normal(size=(600, 32))
    likeness = Likeness(np.zeros(32), vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    answers = {row: bool(kinds[row] == 0) for row in range(120)}
    assert not likeness.teach({row: True for row in answers if answers[row]}, 0.8)[2].any()
    rows, _, accepted = likeness.teach(answers, 0.8)
    assert accepted.sum() > 70 and (kinds[rows[accepted]] == 0).all()
