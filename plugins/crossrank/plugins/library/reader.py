"""A folder of photos, as ``import`` reads it."""

import logging
from pathlib import Path

import attrs
import pyarrow as pa

from crossrank.core import Reader
from crossrank.plugins.library.files.walk import list_photos
from crossrank.plugins.library.labels import Known, read_records, shoots

log = logging.getLogger("crossrank")


@attrs.frozen
class Folder(Reader):
    """Every photo in a folder and below it, with the keywords in its files and sidecars."""

    @classmethod
    def claims(cls, source: Path) -> bool:
        return source.is_dir()

    def read(self, source: Path) -> pa.Table:
        listing = list_photos(source)
        records = read_records(source, listing.photos)
        for problem in [*listing.problems, *(p for record in records for p in record.problems)]:
            log.warning("Skipped %s.", problem)
        paths = [photo.path for photo in listing.photos]
        known = list(map(Known.of, records))
        tags = [[*photo.own, *photo.confirmed] for photo in known]
        return pa.table(
            {
                "path": paths,
                "tags": pa.array(tags, pa.list_(pa.string())),
                "tags_complete": pa.array(
                    [
                        k.complete and not k.added if t else None
                        for k, t in zip(known, tags, strict=True)
                    ],
                    pa.bool_(),
                ),
                "group": pa.array(shoots(paths, records, list(map(bool, tags))), pa.string()),
            }
        )
