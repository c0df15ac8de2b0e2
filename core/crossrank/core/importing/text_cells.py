"""Columns of text, choices and word lists, as people type them."""

import ast
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crossrank.core.data.vocabulary import word_key
from crossrank.core.importing.origin import Origin

log = logging.getLogger("crossrank")

WordLists = list[list[str] | None]
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
TRUTH_NAMES = {
    **dict.fromkeys(["true", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "no", "n", "0"], False),
}
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:{_QUOTED}\s*(?:,\s*)?)*\]")


def texts(column: pa.ChunkedArray, name: str, origin: Origin) -> list[str | None]:
    """Trimmed text, and None for an empty cell."""
    try:
        cells = pc.utf8_trim_whitespace(column.cast(pa.string())).to_pylist()
    except pa.ArrowException:
        raise origin.wrong_type(name, column.type, "text") from None
    return [cell or None for cell in cells]


def choices(
    column: pa.ChunkedArray, name: str, origin: Origin, meanings: Mapping[str, object]
) -> list[Any]:
    cells = texts(column, name, origin)
    for row, cell in enumerate(cells):
        if cell is not None and cell.lower() not in meanings:
            allowed = ", ".join(dict.fromkeys(str(value).lower() for value in meanings.values()))
            raise origin.error(row, f"{name} is {cell!r}; it may be {allowed} or empty.")
    return [cell and meanings[cell.lower()] for cell in cells]


def captions(column: pa.ChunkedArray, origin: Origin) -> WordLists:
    if column.type.num_fields:
        return _lists(column, "captions", origin)
    cells = texts(column, "captions", origin)
    return [None if cell is None else _tidy(_written_list(cell) or [cell]) for cell in cells]


def tags(column: pa.ChunkedArray, name: str, origin: Origin, separator: str | None) -> WordLists:
    """From lists, or from text with a separator between the tags."""
    if column.type.num_fields:
        return _lists(column, name, origin)
    cells = texts(column, name, origin)
    plain = "\n".join(cell for cell in cells if cell and _written_list(cell) is None)
    mark = separator or next((mark for mark in ";|," if mark in plain), ";")
    if not separator and mark != ";":
        log.info("Took %r to separate the %s; --tag-separator changes that.", mark, name)
    lists: WordLists = []
    for cell in cells:
        written = None if cell is None else _written_list(cell)
        lists.append(_tidy((cell or "").split(mark) if written is None else written))
    if not separator:
        _refuse_mixed_separators(lists, mark, origin)
    return lists


def respell(*columns: WordLists) -> None:
    """Give each tag the spelling that was typed most often, once in a row."""
    typed = Counter(tag for column in columns for row in column for tag in row or ())
    commonest: dict[str, str] = {}
    for tag in sorted(typed, key=lambda tag: (-typed[tag], tag.swapcase())):
        commonest.setdefault(word_key(tag), unicodedata.normalize("NFC", " ".join(tag.split())))
    spelling = {tag: commonest[word_key(tag)] for tag in typed}
    for column in columns:
        column[:] = [row and list(dict.fromkeys(spelling[tag] for tag in row)) for row in column]


def _lists(column: pa.ChunkedArray, name: str, origin: Origin) -> WordLists:
    try:
        rows = column.cast(pa.list_(pa.string())).to_pylist()
    except pa.ArrowException:
        raise origin.wrong_type(name, column.type, "lists of text") from None
    return [_tidy(row or []) for row in rows]


def _tidy(items: list[str]) -> list[str] | None:
    return [trimmed for item in items if item and (trimmed := item.strip())] or None


def _written_list(cell: str) -> list[str] | None:
    """A list as pandas or JSON wrote it into a cell: ``['sky', 'sea']``."""
    if not cell.startswith("[") or not _WRITTEN_LIST.fullmatch(cell):
        return None
    try:
        return [ast.literal_eval(item) for item in re.findall(_QUOTED, cell)]
    except (SyntaxError, ValueError):
        return None


def _refuse_mixed_separators(lists: WordLists, mark: str, origin: Origin) -> None:
    """``sky, sea`` among ``sky;sea`` rows is as likely two tags as one."""
    typed = {tag for row in lists for tag in row or ()}
    known = {word_key(tag) for tag in typed}
    doubtful = {
        tag
        for tag in typed
        if len(parts := re.split("[,|]", tag)) > 1 and all(word_key(p) in known for p in parts)
    }
    for row, cell in enumerate(lists if doubtful else []):
        for tag in doubtful.intersection(cell or ()):
            raise origin.error(
                row,
                f"{tag!r} may be one tag or several, as other rows separate tags by {mark!r}. "
                f"Use {mark!r} throughout, or pass --tag-separator {mark!r} to keep it whole.",
            )
