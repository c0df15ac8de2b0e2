import json
import shlex
import shutil
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossrank.core import word_key
from crossrank.plugins.library.files.marks import Marks, revise
from crossrank.plugins.library.files.record import clean_tag
from crossrank.plugins.library.files.xmp import Packet
from crossrank.plugins.library.library import Library
from crossrank.registry import import_dataset
from tests.library.support import contents, exiftool, readings, xmp

TAG = st.text(min_size=1, max_size=6).filter(lambda tag: clean_tag(tag) == tag and word_key(tag))
TAGS = st.lists(TAG, max_size=4, unique_by=word_key)
REST = '<xmp:Rating>4</xmp:Rating><!-- a note --><dc:title><rdf:Alt><rdf:li xml:lang="x-default">T</rdf:li></rdf:Alt></dc:title>'  # noqa: E501


def revised(data, added, confirmed=(), **options):
    packet = Packet(data)
    packet.update(revise(packet.lists(), added, confirmed, **options))
    return bytes(packet)


def canonical(data):
    return ElementTree.canonicalize(data.decode(), with_comments=True, strip_text=True)


def subjects(data):
    return [entry.text for entry in ElementTree.fromstring(data).iterfind(".//{*}subject//{*}li")]


@given(st.none() | TAGS, st.booleans(), TAGS, TAGS)
def test_adding_and_removing_leaves_the_packet_as_it_was(own, nested, embedded, added):
    branches = [f"top|{tag}" for tag in own or ()] if nested else None
    original = xmp(own, branches, rest=REST)
    written = revised(original, added, keywords=embedded)
    kept = [*(embedded if own is None and added else own or ()), *added]
    assert set(map(word_key, subjects(written))) == set(map(word_key, kept))
    assert revised(written, added, keywords=embedded) == written
    assert canonical(revised(written, [])) == canonical(original)


@pytest.mark.parametrize(
    "data",
    [
        xmp(rest="<dc:subject>bare</dc:subject>"),
        xmp().replace(b'rdf:about=""', b'rdf:about="" dc:subject="bare"'),
    ],
    ids=["element", "attribute"],
)
def test_a_lone_keyword_that_is_no_list_is_kept(data):
    assert subjects(revised(data, ["new"])) == ["bare", "new"]
    assert subjects(revised(revised(data, ["new"]), [])) == ["bare"]


def test_a_tag_goes_to_its_place_in_the_users_hierarchy():
    original = xmp(["Rome"], ["Places|Rome"], ["Places/Rome"])
    written = revised(original, ["tiger"], branches={"tiger": ["Animals", "tiger"]})
    assert Packet(written).lists()["hierarchicalSubject"] == ["Places|Rome", "Animals|tiger"]
    assert Packet(written).lists()["TagsList"] == ["Places/Rome", "Animals/tiger"]
    assert canonical(revised(written, [])) == canonical(original)


def test_write_then_undo_as_exiftool_sees_it(album, folder, cli, results, needs_exiftool):
    rated, shared = album.bare[:2]
    (folder / rated).with_suffix(".xmp").write_bytes(xmp(rest=REST))
    (folder / shared).with_suffix(".psx").touch()
    (folder / shared).with_suffix(".xmp").write_bytes(xmp(rest=REST))
    exiftool("-overwrite_original", "-IPTC:Keywords=2024", folder / album.bare[2])
    before, files = readings(folder), contents(folder)
    suggested = results("tag", folder, "--ignore", "2024")
    assert contents(folder) == files

    assert results("tag", folder, "--write") == suggested
    written = readings(folder)
    for photo in album.bare[:3]:
        sidecar = written[rated.replace("jpg", "xmp") if photo == rated else f"{photo}.xmp"]
        expected = {tag for name, tag in suggested if name == photo}
        assert expected and expected <= set(sidecar["XMP-dc:Subject"])
    assert 2024 in sidecar["XMP-dc:Subject"]
    assert written[rated.replace("jpg", "xmp")]["XMP-xmp:Rating"] == 4
    changed = {name for name, data in contents(folder).items() if files.get(name, data) != data}
    assert changed == {rated.replace("jpg", "xmp")}
    assert "Changed 0 sidecars" in cli("tag", folder, "--write").err

    assert cli("tag", folder, "--undo").code == 0
    assert readings(folder) == before


def test_our_tags_are_no_labels_even_with_the_state_lost(folder, cli, results):
    files, labels = contents(folder), import_dataset(folder, encoder="grid").table["tags"]
    suggested = results("tag", folder, "--write")
    shutil.rmtree(folder / ".crossrank")
    assert import_dataset(folder, encoder="grid").table["tags"] == labels
    assert results("tag", folder, "--encoder", "grid") == suggested
    shutil.rmtree(folder / ".crossrank")
    cli("tag", folder, "--undo")
    assert contents(folder) == files and not (folder / ".crossrank/vectors").exists()


def test_undo_keeps_what_the_user_confirmed_or_added(folder, cli, results):
    suggested = dict(results("tag", folder, "--write"))
    confirmed, edited, rejected = list(suggested)[:3]
    Library(folder).decide([confirmed], suggested[confirmed], True)
    Library(folder).decide([rejected], suggested[rejected], False)
    sidecar = folder / f"{edited}.xmp"
    sidecar.write_bytes(
        sidecar.read_bytes().replace(b"<rdf:li>", b"<rdf:li>mine</rdf:li><rdf:li>", 1)
    )
    cli("tag", folder, "--write")
    assert suggested[rejected] not in subjects((folder / f"{rejected}.xmp").read_bytes())
    cli("tag", folder, "--undo")
    assert subjects((folder / f"{confirmed}.xmp").read_bytes()) == [suggested[confirmed]]
    assert subjects(sidecar.read_bytes()) == ["mine"] and b"crossrank" not in sidecar.read_bytes()
    assert not (folder / f"{rejected}.xmp").exists()
    shutil.rmtree(folder / ".crossrank")
    table = import_dataset(folder, encoder="grid").table.to_pylist()
    (row,) = [row for row in table if row["id"] == confirmed]
    assert (row["tags"], row["tags_complete"]) == ([suggested[confirmed]], False)


def test_a_tag_deleted_in_a_photo_manager_does_not_come_back(folder, cli, results):
    photo, tag = results("tag", folder, "--write")[0]
    sidecar = folder / f"{photo}.xmp"
    sidecar.write_bytes(sidecar.read_bytes().replace(f"<rdf:li>{tag}</rdf:li>".encode(), b""))
    for option in ("--write", "--undo", "--write"):
        assert (photo, tag) not in results("tag", folder, option)
        assert tag not in subjects(sidecar.read_bytes())
    assert tag in Marks.of(Packet.read(sidecar).lists()).added


def test_damaged_and_linked_sidecars_are_left_alone(album, folder, cli, tmp_path):
    damaged, linked = (folder / f"{photo}.xmp" for photo in album.bare[:2])
    damaged.write_bytes(b"<x:xmp")
    (tmp_path / "other.xmp").write_bytes(xmp())
    linked.symlink_to(tmp_path / "other.xmp")
    done = cli("tag", folder, "--write")
    assert done.code == 1 and "2 files could not be changed" in done.err
    assert (damaged.read_bytes(), linked.read_bytes()) == (b"<x:xmp", xmp())
    assert (folder / f"{album.bare[2]}.xmp").exists()


def test_exiftool_applies_the_table_and_its_undoing(album, folder, cli, results, needs_exiftool):
    def apply(*options):
        done = cli("tag", folder, "--exiftool", "table.csv", *options)
        exiftool("-overwrite_original", *shlex.split(done.err.split(": exiftool ")[1]))

    def embedded():
        found = json.loads(exiftool("-j", "-struct", "-Subject", "-Relation", folder / photo))[0]
        return sorted(found["Subject"]), found.get("Relation")

    photo, own = album.bare[0], ["=1+1", "a;b, Výlet"]
    exiftool("-overwrite_original", *(f"-Subject={tag}" for tag in own), folder / photo)
    suggested = results("tag", folder, "--ignore", own[0], "--ignore", own[1])
    apply()
    assert ',"=' not in (table := (folder.parent / "table.csv").read_text()) and ",=" not in table
    assert embedded()[0] == sorted(own + [t for name, t in suggested if name == photo]) != own
    assert results("tag", folder) == suggested
    assert "also inside" in cli("tag", folder, "--undo").err
    apply("--undo")
    assert embedded() == (own, None)


def test_the_table_never_replaces_another_file(folder, cli, tmp_path):
    (tmp_path / "mine.csv").write_text("path,tags\n")
    assert "left alone" in cli("tag", folder, "--exiftool", "mine.csv").err
    assert (tmp_path / "mine.csv").read_text() == "path,tags\n"
