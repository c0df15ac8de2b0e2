"""A text file's bytes as text."""

import logging
from pathlib import Path

import chardet

from crossrank.core.errors import CrossrankError

log = logging.getLogger("crossrank")

MAX_FILE_BYTES, MAX_LINE_BYTES = 2 << 30, 16 << 20
# What spreadsheets write. With rarer code pages as candidates, one accent is easily misread.
_SAVED_AS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp932",
    "cp949",
    "gb18030",
]


def read_text(source: Path, encoding: str | None = None) -> str:
    """Decode a file, in ``encoding`` or else the one that chardet finds. Lines end in LF."""
    if source.stat().st_size > MAX_FILE_BYTES:
        raise CrossrankError(f"{source} is past the limit of 2 GB for text. Save it as Parquet.")
    data = source.read_bytes()
    name = encoding or str(
        chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_SAVED_AS)["encoding"]
        or "utf-8"
    )
    try:
        text = data.decode(name)
    except (UnicodeError, LookupError) as error:
        raise CrossrankError(
            f"{source} cannot be read as {name} text ({error}). Save it as UTF-8."
        ) from None
    if not encoding and not name.lower().startswith(("utf", "ascii")) and not text.isascii():
        log.info("Read %s as %s. If letters look wrong, save it as UTF-8.", source, name)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_lines(source: Path, encoding: str | None = None) -> str:
    """``read_text`` for a format with a row to a line. An endless line is refused unread."""
    with source.open("rb") as file:
        while len(chunk := file.read(MAX_LINE_BYTES)) == MAX_LINE_BYTES:
            if b"\n" not in chunk and b"\r" not in chunk:
                raise CrossrankError(f"{source} has a line longer than the limit of 16 MB.")
    return read_text(source, encoding)
