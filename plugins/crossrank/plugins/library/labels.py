"""What is known of each photo's tags, from its files and a table, and which photos are a shoot."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import attrs

from crossrank import registry
from crossrank.core import CrossrankError, check_rows, map_parallel, progress, word_key
from crossrank.plugins.library.files.keywords import read_record
from crossrank.plugins.library.files.record import Record, clean_tag
from crossrank.plugins.library.files.walk import PhotoFiles

_SHOOT_GAP_SECONDS = 3 * 3600
_ENOUGH_SHOOTS = 10


@attrs.define
class Known:
    """If ``complete``, the photo lacks the other tags that the user had when tagging it."""

    own: list[str]
    confirmed: list[str]
    rejected: list[str]
    # Tags that we wrote, whether they are still there or were deleted: neither yes nor no.
    added: list[str]
    deleted: list[str]
    complete: bool

    @classmethod
    def of(cls, record: Record) -> "Known":
        own, added, deleted = list(record.keywords), list(record.added), list(record.deleted)
        return cls(own, list(record.confirmed), [], added, deleted, complete=bool(own))


def read_records(folder: Path, photos: Sequence[PhotoFiles]) -> list[Record]:
    records = map_parallel(partial(read_record, folder), photos)
    return list(progress(records, "Reading keywords", len(photos)))


def shoots(paths: Sequence[str], records: Sequence[Record], tagged: list[bool]) -> list[str | None]:
    """A name for each photo's shoot: the photos of one folder with no long pause between them.

    A photo with no capture time has none. Nor has any if the tagged photos span few shoots, since
    holding those out would leave too little to calibrate on.
    """
    names: list[str | None] = [None] * len(paths)
    timed = sorted(
        (path.rpartition("/")[0], record.taken, row)
        for row, (path, record) in enumerate(zip(paths, records, strict=True))
        if record.taken is not None
    )
    last_folder, last_time, name = None, 0.0, ""
    for folder, taken, row in timed:
        if folder != last_folder or taken - last_time > _SHOOT_GAP_SECONDS:
            name = paths[row]
        names[row], last_folder, last_time = name, folder, taken
    groups = {name or paths[row] for row, name in enumerate(names) if tagged[row]}
    return names if len(groups) >= _ENOUGH_SHOOTS else [None] * len(paths)


def add_table(
    known: Sequence[Known], photos: Sequence[PhotoFiles], folder: Path, source: Path
) -> list[str]:
    """Add a table's tags to the photos that it names, and return a problem for each other row.

    Its paths may be relative to the table or to the photo folder.
    """
    readers = (entry.load() for entry in registry.Registry.discover().entries("reader"))
    reader = next((reader for reader in readers if reader.claims(source)), None)
    if reader is None or source.is_dir():
        raise CrossrankError(f"No reader takes {source}. Save the labels as CSV or Parquet.")
    labels, origin = check_rows(reader().read(source), str(source), source.parent)
    if not labels.has("path") or not (labels.has("tags") or labels.has("rejected_tags")):
        raise CrossrankError(f"{source} needs a 'path' and a 'tags' column.")
    rows = {
        str(folder / name): row
        for row, photo in enumerate(photos)
        for name in (photo.path, *photo.twins)
    }
    problems = []
    for number, cells in enumerate(labels.table.to_pylist()):
        path = Path(cells["path"] or "")
        written = [path, path.parent.resolve() / path.name]
        if path.is_relative_to(base := source.parent.resolve()):
            written.append(folder / path.relative_to(base))
        row = next((rows[str(name)] for name in written if str(name) in rows), None)
        if row is None:
            problems.append(str(origin.error(number, f"{cells['id']!r} is no photo of the folder")))
            continue
        photo, tags = known[row], cells.get("tags")
        photo.own += filter(None, map(clean_tag, tags or ()))
        own = set(map(word_key, photo.own))
        rejected = map(clean_tag, cells.get("rejected_tags") or ())
        photo.rejected += [tag for tag in rejected if tag and word_key(tag) not in own]
        photo.complete |= tags is not None and cells.get("tags_complete") is not False
    if len(problems) > len(labels) / 2:
        raise CrossrankError(
            f"{problems[0]} ({len(problems):,} of {len(labels):,} rows are not). "
            f"Paths are read relative to the table's folder or to {folder}."
        )
    return problems
