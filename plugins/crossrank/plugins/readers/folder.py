"""A folder of photos."""

import logging
import os
from pathlib import Path

import attrs
import pyarrow as pa

from crossrank.core import CrossrankError, Reader

log = logging.getLogger("crossrank")

_PHOTOS = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


@attrs.frozen
class Folder(Reader):
    """Every photo in a folder and below it, untagged. Hidden files and folders are skipped."""

    @classmethod
    def claims(cls, source: Path) -> bool:
        return source.is_dir()

    def read(self, source: Path) -> pa.Table:
        paths = []
        for folder, folders, files in os.walk(source, onerror=_report):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in files:
                if name.lower().endswith(_PHOTOS) and not name.startswith("."):
                    paths.append(Path(folder, name).relative_to(source).as_posix())
        # Bytes of a name that are not UTF-8 arrive as surrogates, which Arrow cannot hold.
        garbled = {path for path in paths if path.encode(errors="replace").decode() != path}
        for path in sorted(garbled):
            log.warning("Skipped %a: its name is not valid UTF-8.", path)
        if len(paths) == len(garbled):
            raise CrossrankError(f"{source} holds no photos ({', '.join(_PHOTOS)}).")
        return pa.table({"path": sorted(set(paths) - garbled)})


def _report(error: OSError) -> None:
    log.warning("Skipped %s: %s.", error.filename, error.strerror)
