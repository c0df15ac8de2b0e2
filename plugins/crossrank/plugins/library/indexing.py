"""Building a library's index: read what changed, encode what is new, and learn."""

import json
import logging
import shutil
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import attrs
import numpy as np
import pyarrow as pa

from crossrank import registry
from crossrank.core import CrossrankError, Dataset, did_you_mean, open_photo, respell, word_key
from crossrank.plugins.library.decisions import Decision, Decisions
from crossrank.plugins.library.files.record import Record
from crossrank.plugins.library.files.walk import Listing, PhotoFiles
from crossrank.plugins.library.index import (
    CELL,
    Cells,
    Index,
    Status,
    by_word,
    digest,
    installation,
)
from crossrank.plugins.library.labels import Known, add_table, read_records, shoots
from crossrank.plugins.library.learning import held_messages, learn, lessons
from crossrank.plugins.library.state import Options, StateFolder

log = logging.getLogger("crossrank")

NO_TAGS = (
    "has no tagged photos to learn from. Tag a hundred or so in your photo manager, pass --labels "
    "TABLE, or teach tags from examples with 'crossrank serve'. Lightroom keeps keywords in its "
    "catalogue until you select the photos and choose Metadata > Save Metadata to Files; digiKam "
    "needs Settings > Metadata > Write Image tags."
)


def build_index(
    state: StateFolder,
    options: Options,
    listing: Listing,
    decisions: Decisions,
    old: Index | None,
    inputs: str,
    need_tags: bool,
) -> Index:
    """Only the steps whose input differs from that of ``old`` are done again."""
    folder, photos = state.photos, listing.photos
    records, changed = current_records(folder, photos, old)
    decisions.follow(photos, changed)
    known = list(map(Known.of, records))
    problems = [*listing.problems, *(problem for r in records for problem in r.problems)]
    if options.labels:
        problems += add_table(known, photos, folder, folder / options.labels)
    decided = decisions.all()
    if need_tags and not decided and not any(k.own or k.confirmed for k in known):
        raise CrossrankError(f"{folder} {NO_TAGS}")

    vectors = digest(
        [(photo.path, photo.stamp) for photo in photos], options.encoder, installation()
    )
    reusable = old.paths if old and old.vectors == vectors else None
    dataset = _encoded(state, photos, options.encoder, reusable)
    row_of = {photo.path: row for row, photo in enumerate(photos)}
    paths = paths_of(dataset)
    rows = [row_of[path] for path in paths]
    problems += [_why_unreadable(folder, path) for path in sorted(row_of.keys() - set(paths))]
    known, kept = [known[row] for row in rows], [records[row] for row in rows]

    words = _settle_words(known, decided)
    branches = Counter(tuple(branch) for record in kept for branch in record.branches)
    ignored = _ignored(options.ignore, words, list(branches))
    taught = lessons(known, dict(zip(paths, range(len(paths)), strict=True)), decided, ignored)
    groups = shoots(paths, kept, [bool(tags) for tags in taught.tags])
    learned = digest(
        vectors, words, attrs.astuple(taught, recurse=False), groups, options.precision
    )
    if old and old.fit.digest == learned:
        fit, guesses = old.fit, old.guesses
    else:
        fit, guesses = learn(dataset, taught, groups, words, options.precision)
    stored = {p.path: [p.stamp, p.others_stamp, r] for p, r in zip(photos, records, strict=True)}
    return Index(
        inputs=inputs,
        vectors=vectors,
        paths=paths,
        words=words,
        ignored=sorted(ignored),
        branches=[list(branch) for branch, _ in branches.most_common()],
        target=options.precision,
        problems=problems,
        fit=attrs.evolve(fit, digest=learned),
        guesses=guesses,
        facts=by_word([_facts(known, words)]),
        records=json.dumps(stored, separators=(",", ":")).encode(),
    )


def current_records(
    folder: Path, photos: Sequence[PhotoFiles], old: Index | None
) -> tuple[list[Record], list[str]]:
    """What each photo's files say, and the photos whose own file is new or has changed."""
    stored = json.loads(old.records) if old else {}
    records, stale, changed = {}, [], []
    for photo in photos:
        stamp, others_stamp, record = stored.get(photo.path, (None, None, None))
        if (stamp, others_stamp) == (photo.stamp, photo.others_stamp):
            records[photo.path] = Record(*record)
        else:
            stale.append(photo)
        if stamp != photo.stamp:
            changed.append(photo.path)
    records |= zip((photo.path for photo in stale), read_records(folder, stale), strict=True)
    return [records[photo.path] for photo in photos], changed


def paths_of(vectors: Dataset) -> list[str]:
    return [name.removeprefix("./") for name in vectors.ids.to_pylist()]


def _encoded(
    state: StateFolder,
    photos: Sequence[PhotoFiles],
    encoder: str | None,
    reusable: list[str] | None,
) -> Dataset:
    """The stored vectors if they are of the ``reusable`` paths; else new photos are encoded."""
    path = state.path / "vectors"
    try:
        if path.exists():
            stored = Dataset.open(path)
            if paths_of(stored) == reusable:
                return stored
    except CrossrankError as error:
        log.warning("%s The photos are encoded again.", error)
        shutil.rmtree(path)
    # Ids are trimmed on import, and a file's name may start with a space.
    names = [f"./{photo.path}" for photo in photos]
    table = pa.table({"id": names, "path": [str(state.photos / name) for name in names]})
    with held_messages("Skipped"):
        return registry.import_dataset(table, path, encoder=encoder)


def _why_unreadable(folder: Path, path: str) -> str:
    try:
        open_photo(str(folder / path), 64)
    except CrossrankError as error:
        return f"{path}: {error}"
    return f"{path}: cannot be read under this name"


def _settle_words(known: Sequence[Known], decided: Sequence[Decision]) -> list[str]:
    """Give each tag its commonest spelling, and return them all."""
    lists = [tags for k in known for tags in (k.own, k.confirmed, k.rejected, k.deleted) if tags]
    spelled: list[list[str] | None] = [*lists]
    respell(spelled)
    for tags, respelled in zip(lists, spelled, strict=True):
        tags[:] = respelled or []
    words = {word_key(decision.tag): decision.tag for decision in decided}
    words |= {word_key(tag): tag for tag in {tag for tags in lists for tag in tags}}
    return [words[key] for key in sorted(words)]


def _ignored(
    patterns: Sequence[str], words: Sequence[str], branches: Sequence[Sequence[str]]
) -> set[str]:
    """The keys of the tags that a pattern names, or that lie under one that it names."""
    names = [(word_key(word), word_key(word)) for word in words]
    names += {(word_key(step), word_key(branch[-1])) for branch in branches for step in branch}
    ignored = set()
    for pattern in patterns:
        key = word_key(pattern)
        found = {tag for name, tag in names if name == key or fnmatchcase(name, key)}
        if not found:
            log.warning("No tag matches --ignore %r.%s", pattern, did_you_mean(pattern, words))
        ignored |= found
    return ignored


def _facts(known: Sequence[Known], words: Sequence[str]) -> Cells:
    """Where a photo has two cells for a word, the later one counts."""
    column = {word: position for position, word in enumerate(words)}
    found = [
        (column[tag], row, status > Status.UNSURE, status)
        for row, photo in enumerate(known)
        for tags, status in (
            (photo.deleted, Status.REJECTED),
            (photo.confirmed, Status.CONFIRMED),
            (photo.rejected, Status.REJECTED),
            (photo.own, Status.OWN),
        )
        for tag in tags
    ]
    return np.array(found, CELL)
