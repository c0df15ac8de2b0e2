"""From what is known to a probability and a verdict for each photo's likely tags."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crossrank import registry
from crossrank.core import CrossrankError, Dataset, word_key
from crossrank.plugins.library.decisions import Decision
from crossrank.plugins.library.index import Cells, Fit, Status, by_word, cells
from crossrank.plugins.library.labels import Known
from crossrank.plugins.library.likeness import Likeness

log = logging.getLogger("crossrank")

TAGS_A_PHOTO = 32
FEWEST_TAGGED = 10
_LEAST_PROBABILITY = 0.002


@attrs.frozen
class Lessons:
    """Each photo's yeses and noes, as tag keys.

    ``new`` has the rows reviewed for each tag that only review has brought. They are kept apart,
    since a ``complete`` photo was tagged before that tag existed, and so says nothing of it.
    """

    tags: list[list[str]]
    rejected: list[list[str]]
    complete: list[bool]
    new: dict[str, dict[int, bool]]


def lessons(
    known: Sequence[Known],
    rows: Mapping[str, int],
    decided: Sequence[Decision],
    ignored: Collection[str],
) -> Lessons:
    answers: list[dict[str, bool]] = [
        dict.fromkeys(map(word_key, photo.confirmed), True)
        | dict.fromkeys(map(word_key, photo.rejected), False)
        for photo in known
    ]
    for path, tag, accepted in decided:
        if path in rows:
            answers[rows[path]][word_key(tag)] = accepted
    own = [[key for key in map(word_key, photo.own) if key not in ignored] for photo in known]
    vocabulary = {key for keys in own for key in keys}
    taught = Lessons([], [], [], {})
    for row, (photo, keys, answered) in enumerate(zip(known, own, answers, strict=True)):
        for key in sorted(answered.keys() - vocabulary - set(ignored)):
            taught.new.setdefault(key, {})[row] = answered[key]
        answered |= dict.fromkeys(keys, True)
        old = sorted(answered.keys() & vocabulary)
        taught.tags.append([key for key in old if answered[key]])
        taught.rejected.append([key for key in old if not answered[key]])
        # The user may have left a tag out because we had put it there already.
        unsure = vocabulary.intersection(map(word_key, photo.added)) - answered.keys()
        taught.complete.append(photo.complete and bool(keys or not photo.own) and not unsure)
    return taught


def learn(
    dataset: Dataset,
    taught: Lessons,
    groups: Sequence[str | None],
    words: Sequence[str],
    precision: float,
) -> tuple[Fit, Cells]:
    keys = list(map(word_key, words))
    fit, parts = Fit(), []
    if sum(taught.complete) >= FEWEST_TAGGED:
        try:
            fit, guesses = _verified(dataset, taught, groups, keys, precision)
            parts.append(guesses)
        except CrossrankError as error:
            fit = Fit(notes=[f"Nothing could be learned from the tagged photos. {error}"])
    elif any(taught.tags):
        note = f"It takes {FEWEST_TAGGED} tagged photos to learn, and a hundred to learn well."
        fit = Fit(notes=[note])
    likeness = Likeness.of(dataset) if taught.new else None
    for key, answers in taught.new.items():
        if likeness and any(answers.values()):
            rows, probabilities, accepted = likeness.teach(answers, precision)
            statuses = np.where(accepted, Status.SUGGESTED, Status.UNSURE)
            parts.append(cells(keys.index(key), rows, probabilities, statuses))
    return fit, by_word(parts)


def _verified(
    dataset: Dataset,
    taught: Lessons,
    groups: Sequence[str | None],
    keys: list[str],
    precision: float,
) -> tuple[Fit, Cells]:
    lists = pa.list_(pa.string())
    tags = [
        t if t or whole else None for t, whole in zip(taught.tags, taught.complete, strict=True)
    ]
    table = dataset.table
    for name, column in {
        "tags": pa.array(tags, lists),
        "rejected_tags": pa.array([rejected or None for rejected in taught.rejected], lists),
        "tags_complete": pa.array(taught.complete, pa.bool_()),
        "group": pa.array(groups, pa.string()),
    }.items():
        table = table.append_column(name, column)
    labelled = Dataset(table, dataset.views, "The folder")
    with held_messages("") as said:
        model = registry.fit(labelled, precision=precision)
    # 'tag' gives these two in its own words, with the user's spelling.
    notes = [note for note in said if not note.startswith(("From held-out", "Never accepted"))]
    results = model.annotate(labelled, top=TAGS_A_PHOTO)
    results = results.filter(pc.field("accepted") | (pc.field("score") >= _LEAST_PROBABILITY))
    guesses = cells(
        pc.index_in(results["item"], pa.array(keys)).to_numpy(),
        pc.index_in(results["query"], dataset.ids).to_numpy(),
        results["score"].to_numpy(),
        np.where(results["accepted"].to_numpy(), Status.SUGGESTED, Status.UNSURE),
    )
    facts = model.info()
    held = [facts.get(f"held-out {name}") for name in ("precision", "recall")]
    expected, recall = (value if isinstance(value, float) else None for value in held)
    each = {row["word"]: row.get("precision") for row in model.word_info().to_pylist()}
    fit = Fit("", model.fingerprint, expected, recall, each, notes)
    # The model has learned a complete photo's other tags as no, so it has no opinion of its own.
    return fit, guesses[~np.array(taught.complete)[guesses["row"]]]


@contextmanager
def held_messages(start: str) -> Iterator[list[str]]:
    """List the messages that start so, in place of showing them. The index keeps what has to be
    said, so that it is said on every run and not just the first."""
    held: list[str] = []

    def passes(record: logging.LogRecord) -> bool:
        wanted = record.getMessage().startswith(start)
        held.extend([record.getMessage()] * wanted)
        return not wanted

    log.addFilter(passes)
    try:
        yield held
    finally:
        log.removeFilter(passes)
