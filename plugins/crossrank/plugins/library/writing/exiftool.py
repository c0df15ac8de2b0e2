"""The table with which exiftool puts the same tags inside the photos."""

import csv
from pathlib import Path

from crossrank.core import RAW_SUFFIXES, CrossrankError, progress, replacing
from crossrank.plugins.library.files.embedded import read_embedded
from crossrank.plugins.library.files.marks import revise, same_lists
from crossrank.plugins.library.files.xmp import BLANK, Packet
from crossrank.plugins.library.library import Library
from crossrank.plugins.library.writing.plan import Outcome, already_ours, plan

_COLUMNS = {"subject": "XMP-dc:Subject", "relation": "XMP-dc:Relation"}
_HEADER = ["SourceFile", *_COLUMNS.values()]
_SEPARATORS = (";", ";;", "##", "~~~")
_NOT_FOR_EXIFTOOL = (*RAW_SUFFIXES, ".bmp", ".gif")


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
        wanted, _ = plan(library, undo)
    for files, record, added, confirmed in progress(wanted, "Reading keywords"):
        if files.path.lower().endswith(_NOT_FOR_EXIFTOOL):
            continue
        try:
            before = Packet(read_embedded(library.folder / files.path).xmp or BLANK).lists()
        except CrossrankError as error:
            outcome.problems.append(f"{files.path}: {error}")
            continue
        before = {name: before[name] for name in _COLUMNS if name in before}
        confirmed = already_ours(confirmed, before) if undo else confirmed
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


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))


def _is_our_table(path: Path) -> bool:
    header = ",".join(f'"{name}"' for name in _HEADER).encode() + b"\n"
    with path.open("rb") as file:
        return file.read(len(header)) == header
