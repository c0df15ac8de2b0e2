"""Which tags of ours each photo should have, and a tally of what was changed."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs

from crossrank.core import word_key
from crossrank.plugins.library.files.marks import Branches, Marks
from crossrank.plugins.library.files.record import Record
from crossrank.plugins.library.files.walk import PhotoFiles, list_photos
from crossrank.plugins.library.files.xmp import Lists
from crossrank.plugins.library.gallery import Gallery
from crossrank.plugins.library.index import Index, Status
from crossrank.plugins.library.indexing import current_records
from crossrank.plugins.library.library import Library


class Wanted(NamedTuple):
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

    def __iadd__(self, other: "Outcome") -> "Outcome":
        for name in ("files", "added", "removed", "problems", "embedded"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        return self

    def count(self, before: Lists, after: Lists) -> None:
        old, new = set(before.get("subject", ())), set(after.get("subject", ()))
        self.files += 1
        self.added += len(new - old - set(Marks.of(after).seeded))
        self.removed += len(old - new - set(Marks.of(before).seeded))


def plan(library: Library, undo: bool) -> tuple[list[Wanted], Branches]:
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

    def photos() -> Iterator[Wanted]:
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
                yield Wanted(files, record, list(added.values()), list(sure.values()))

    branches = {word_key(branch[-1]): branch for branch in reversed(gallery.index.branches)}
    return list(photos()), branches


def already_ours(tags: list[str], lists: Lists) -> list[str]:
    marks = Marks.of(lists)
    ours = set(map(word_key, (*marks.added, *marks.confirmed)))
    return [tag for tag in tags if word_key(tag) in ours]
