"""Putting accepted tags into sidecars or a table for exiftool, and taking them out again."""

import csv
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import attrs

from crossrank.core import RAW_SUFFIXES, CrossrankError, progress, replacing, word_key
from crossrank.plugins.library.files.embedded import read_embedded
from crossrank.plugins.library.files.marks import Branches, Marks, revise, same_lists
from crossrank.plugins.library.files.record import Record
from crossrank.plugins.library.files.walk import PhotoFiles, list_photos
from crossrank.plugins.library.files.xmp import BLANK, Lists, Packet
from crossrank.plugins.library.gallery import Gallery
from crossrank.plugins.library.index import Index, Status
from crossrank.plugins.library.indexing import current_records
from crossrank.plugins.library.library import Library

_COLUMNS = {"subject": "XMP-dc:Subject", "relation": "XMP-dc:Relation"}
_HEADER = ["SourceFile", *_COLUMNS.values()]
_SEPARATORS = (";", ";;", "##", "~~~")
_NOT_FOR_EXIFTOOL = (*RAW_SUFFIXES, ".bmp", ".gif")


class _Wanted(NamedTuple):
    """The tags of ours that a photo should have."""

    files: PhotoFiles
    record: Record
    added: list[str]
    confirmed: list[str]


@attrs.define
class Outcome:
    files: int = 0
    added: int = 0
    removed: int = 0
    problems: list[str] = attrs.Factory(list)
    # Photos that have tags of ours inside them, which only exiftool can take out.
    embedded: int = 0
    separator: str = ""

    def count(self, before: Lists, after: Lists) -> None:
        old, new = set(before.get("subject", ())), set(after.get("subject", ()))
        self.files += 1
        self.added += len(new - old - set(Marks.of(after).seeded))
        self.removed += len(old - new - set(Marks.of(before).seeded))


def write_sidecars(library: Library, *, undo: bool = False) -> Outcome:
    """Add the suggested and confirmed tags, and remove those rejected since. With ``undo``, add
    none and remove all that are not confirmed. Each sidecar is replaced in one step."""
    outcome = Outcome()
    with library.state.locked():
        wanted, branches = _plan(library, undo)
        for photo in progress(wanted, "Writing sidecars"):
            names = dict.fromkeys([*photo.files.sidecars, photo.files.own_sidecar])
            unplaced = {word_key(tag) for tag in (*photo.record.added, *photo.record.confirmed)}
            for name in names:
                try:
                    unplaced -= _write(library.folder, name, photo, branches, undo, outcome)
                except (CrossrankError, OSError) as error:
                    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
                        raise CrossrankError(
                            f"{name} cannot be written: {error.args[1]}. It is unchanged, and "
                            f"{outcome.files:,} sidecars are done. Run this again to finish."
                        ) from None
                    cause = error.strerror if isinstance(error, OSError) else error
                    outcome.problems.append(f"{name}: {cause}")
            outcome.embedded += bool(unplaced - set(map(word_key, photo.confirmed)))
    return outcome


def write_exiftool_table(library: Library, target: Path, *, undo: bool = False) -> Outcome:
    """A table that puts the same tags and marks inside the photos. It lists each photo's whole
    keyword list, since exiftool replaces a list that a table gives."""
    if target.exists() and not _is_our_table(target):
        raise CrossrankError(
            f"{target} exists and is not a table that crossrank wrote, so it was left alone. "
            "Choose another name."
        )
    outcome, rows = Outcome(), {}
    with library.state.locked():
        wanted, _ = _plan(library, undo)
    for files, record, added, confirmed in progress(wanted, "Reading keywords"):
        if files.path.lower().endswith(_NOT_FOR_EXIFTOOL):
            continue
        try:
            before = Packet(read_embedded(library.folder / files.path).xmp or BLANK).lists()
        except CrossrankError as error:
            outcome.problems.append(f"{files.path}: {error}")
            continue
        before = {name: before[name] for name in _COLUMNS if name in before}
        confirmed = _already_ours(confirmed, before) if undo else confirmed
        after = revise(before, added, confirmed, keywords=record.keywords)
        # A spreadsheet would run a cell that starts as a formula, and exiftool undoes no escape.
        # These lists have no order, so another entry goes first.
        lists = [sorted(after.get(name, []), key=_is_formula) for name in _COLUMNS]
        if same_lists(before, after):
            continue
        if any(entries and _is_formula(entries[0]) for entries in lists):
            outcome.problems.append(f"{files.path}: each of its keywords starts as a formula does")
        else:
            rows[str(library.folder / files.path)] = lists
            outcome.count(before, after)
    values = {value for lists in rows.values() for entries in lists for value in entries}
    usable = (mark for mark in _SEPARATORS if not any(mark in value + mark[1:] for value in values))
    outcome.separator = next(usable, "\t\t")
    with replacing(target) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        table.writerow(_HEADER)
        for path, lists in rows.items():
            # With -f, a dash deletes a list.
            table.writerow([path, *(outcome.separator.join(entries) or "-" for entries in lists)])
    return outcome


def _plan(library: Library, undo: bool) -> tuple[list[_Wanted], Branches]:
    index, listing = library.index(), list_photos(library.folder)
    gallery = Gallery(index or Index(), library.decisions.all())
    for leftover in listing.leftovers:
        (library.folder / leftover).unlink(missing_ok=True)
    labelled = bool(library.state.options().labels)
    records, _ = current_records(library.folder, listing.photos, index)
    suggested, confirmed, rejected, own = (
        {row: [tag for tag, _ in tags] for row, tags in gallery.with_status(status).items()}
        for status in (Status.SUGGESTED, Status.CONFIRMED, Status.REJECTED, Status.OWN)
    )

    def photos() -> Iterator[_Wanted]:
        for files, record in zip(listing.photos, records, strict=True):
            row = gallery.rows.get(files.path, -1)
            # A tag that we wrote is confirmed too once a labels table gives it.
            listed = set(map(word_key, own.get(row, ()) if labelled else ()))
            vouched = [tag for tag in record.added if word_key(tag) in listed]
            taken = set(map(word_key, [*rejected.get(row, ()), *record.keywords]))
            claimed = (*record.confirmed, *confirmed.get(row, ()), *vouched)
            sure = {word_key(tag): tag for tag in claimed if word_key(tag) not in taken}
            taken.update(sure, gallery.index.ignored)
            candidates = () if undo else (*suggested.get(row, ()), *record.added)
            added = {word_key(tag): tag for tag in candidates if word_key(tag) not in taken}
            if added or sure or record.added or record.confirmed or record.deleted:
                yield _Wanted(files, record, list(added.values()), list(sure.values()))

    branches = {word_key(branch[-1]): branch for branch in reversed(gallery.index.branches)}
    return list(photos()), branches


def _write(
    folder: Path, name: str, photo: _Wanted, branches: Branches, undo: bool, outcome: Outcome
) -> set[str]:
    """Revise one sidecar, and return the keys of the tags that were marked in it.

    Only the photo's own sidecar gains tags. Another loses ours, if it has any: it was the photo's
    own when we wrote them.
    """
    file = folder / name
    new = not os.path.lexists(file)
    packet = Packet(BLANK) if new else Packet.read(file)
    before = packet.lists()
    added, confirmed = photo.added, photo.confirmed
    if undo or name != photo.files.own_sidecar:
        added, confirmed = _already_ours(added, before), _already_ours(confirmed, before)
    places = {**branches, **{word_key(branch[-1]): branch for branch in photo.record.branches}}
    after = revise(
        before, added, confirmed, keywords=photo.record.keywords, branches=places, new_file=new
    )
    marks = Marks.of(before)
    if not same_lists(before, after):
        if file.is_symlink() or not (new or os.access(file, os.W_OK)):
            raise CrossrankError("it is read-only or a link, so it was left alone")
        packet.update(after)
        if packet.is_blank and "file" in marks.made:
            file.unlink()
        else:
            with replacing(file) as scratch:
                scratch.write_bytes(bytes(packet))
                if not new:
                    shutil.copymode(file, scratch)
        outcome.count(before, after)
    return set(map(word_key, (*marks.added, *marks.confirmed)))


def _already_ours(tags: list[str], lists: Lists) -> list[str]:
    marks = Marks.of(lists)
    ours = set(map(word_key, (*marks.added, *marks.confirmed)))
    return [tag for tag in tags if word_key(tag) in ours]


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))


def _is_our_table(path: Path) -> bool:
    header = ",".join(f'"{name}"' for name in _HEADER).encode() + b"\n"
    with path.open("rb") as file:
        return file.read(len(header)) == header
