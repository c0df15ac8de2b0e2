"""Results on standard output, and what the user should know on standard error."""

from __future__ import annotations

import logging
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crossrank.core import first_few, printable, write_records
from crossrank.plugins.library.gallery import FEW_EXAMPLES, Gallery, Matches
from crossrank.plugins.library.index import Status
from crossrank.plugins.library.state import Options

if TYPE_CHECKING:
    from crossrank.plugins.library.writing.plan import Outcome

log = logging.getLogger("crossrank")

_FIELDS = ("task", "ranker", "query", "item", "rank", "score", "accepted")
_LISTED = 20


def print_suggestions(gallery: Gallery, form: str) -> None:
    paths, ranker = gallery.index.paths, gallery.index.fit.ranker
    results = [
        ("annotate", ranker, paths[row], tag, rank, round(probability, 6), True)
        for row, tags in gallery.with_status(Status.SUGGESTED).items()
        for rank, (tag, probability) in enumerate(tags, 1)
    ]
    _print(results, {"photo": 2, "tag": 3, "probability": 5}, form)


def print_matches(
    gallery: Gallery, matches: Matches, shown: int, task: str, query: str, form: str
) -> None:
    paths, ranker = gallery.index.paths, gallery.index.fit.ranker
    found = zip(matches.rows[:shown].tolist(), matches.scores[:shown].tolist(), strict=True)
    # A withheld match may be likelier than an accepted one, and scores never rise with rank.
    ordered = sorted(enumerate(found), key=lambda pair: -pair[1][1])
    results = [
        (task, ranker, query, paths[row], rank, round(score, 6), position < matches.accepted)
        for rank, (position, (row, score)) in enumerate(ordered, 1)
    ]
    columns = {"photo": 3, "score": 5} | ({"accepted": 6} if shown > matches.accepted else {})
    _print(results, columns, form)


def print_paths(gallery: Gallery, matches: Matches, shown: int, folder: Path, null: bool) -> None:
    """Each path starts with the folder as it was typed, and never with a dash."""
    start = os.path.join(folder if not str(folder).startswith("-") else f"./{folder}", "")  # noqa: PTH118
    paths = [start + gallery.index.paths[row] for row in matches.rows[:shown].tolist()]
    sys.stdout.write("".join(path + "\0" if null else printable(path) + "\n" for path in paths))


def _print(results: Sequence[tuple[object, ...]], columns: dict[str, int], form: str) -> None:
    """People see only ``columns`` of each result record."""
    if form != "table":
        write_records(_FIELDS, [results], form, sys.stdout)
    elif results:
        rows = [tuple(result[field] for field in columns.values()) for result in results]
        write_records(list(columns), [rows], form, sys.stdout)
    sys.stdout.flush()


def report_matches(gallery: Gallery, matches: Matches, shown: int) -> None:
    found = f"Found {_count(matches.accepted, 'photo')}" if matches.accepted else "Nothing matches"
    found += f", of which {shown:,} are shown" if shown < matches.accepted else ""
    rest = len(matches.rows) - max(shown, matches.accepted)
    hint = "; --withheld shows them" if rest and shown <= matches.accepted else ""
    log.info("%s. Withheld %s less certain%s.", found, f"{rest:,}", hint)
    if problems := gallery.index.problems:
        log.info("Skipped %s, which 'crossrank tag' names.", _count(len(problems), "file"))


def report_library(gallery: Gallery, options: Options) -> None:
    index = gallery.index
    _report_problems(index.problems, "could not be read")
    used = [counts for counts in gallery.counts if counts.examples and not counts.ignored]
    tagged = gallery.with_status(Status.OWN).keys() | gallery.with_status(Status.CONFIRMED).keys()
    log.info(
        "%s, %s of them tagged, with %s.",
        *(_count(len(index.paths), "photo"), f"{len(tagged):,}", _count(len(used), "tag")),
    )
    if options.labels:
        log.info("With the labels in %s.", options.labels)
    if ignored := [counts.tag for counts in gallery.counts if counts.ignored]:
        log.info("Ignored: %s.", first_few(ignored, 10))
    few = [c for c in used if c.examples < FEW_EXAMPLES and not c.suggested]
    if few:
        listed = (f"{c.tag} ({c.examples})" for c in sorted(few, key=lambda c: -c.examples))
        log.info("Too few examples, under %d: %s.", FEW_EXAMPLES, first_few(listed, 12))
    if unsure := [c.tag for c in used if c.examples >= FEW_EXAMPLES and not c.suggested]:
        log.info("Never sure enough to suggest: %s.", first_few(unsure, 12))
    for note in index.fit.notes:
        log.warning("%s", note)
    suggested = sum(counts.suggested for counts in used)
    expected = ""
    if suggested and index.fit.precision is not None:
        expected = (
            f" Expected precision {index.fit.precision:.2f} and recall {index.fit.recall:.2f}, "
            "as on held-out tagged photos."
        )
    log.info("%s.%s", _count(suggested, "suggestion"), expected)


def report_next_steps(gallery: Gallery) -> None:
    if any(counts.suggested for counts in gallery.counts):
        log.info("Nothing was changed. Review them with 'crossrank serve', or keep them: --write.")


def report_sidecars(outcome: Outcome, hint: bool) -> None:
    _report_problems(outcome.problems, "could not be changed")
    log.info("Changed %s: %s.", _count(outcome.files, "sidecar"), _changes(outcome))
    if hint and outcome.embedded:
        log.info(
            "Our tags are also inside %s. Add --exiftool TABLE.csv to take those out.",
            _count(outcome.embedded, "photo"),
        )


def report_table(outcome: Outcome, table: Path, folder: Path) -> None:
    _report_problems(outcome.problems, "had to be left out")
    log.info("Wrote %s, for %s: %s.", table, _count(outcome.files, "photo"), _changes(outcome))
    if outcome.files:
        command = ["exiftool", "-f", "-sep", outcome.separator, f"-csv={table}", "-r", str(folder)]
        log.info("Apply it before you edit their keywords again: %s", shlex.join(command))


def _changes(outcome: Outcome) -> str:
    return f"{_count(outcome.added, 'tag')} added, {outcome.removed:,} removed"


def _report_problems(problems: Sequence[str], what: str) -> None:
    for problem in problems[:_LISTED]:
        log.warning("Skipped %s.", problem)
    if problems:
        log.warning("In all, %s %s.", _count(len(problems), "file"), what)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
