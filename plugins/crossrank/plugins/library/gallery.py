"""The index with the latest decisions laid over it, and the questions that it answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np

from crossrank.core import CrossrankError, did_you_mean, word_key
from crossrank.plugins.library.decisions import Decision
from crossrank.plugins.library.index import Cells, Index, Status
from crossrank.plugins.library.query import Query, parse_query

if TYPE_CHECKING:
    from crossrank.core import Bools, Floats, Ints

# A match that is not accepted counts as withheld from this probability up.
PLAUSIBLE = 0.1
FEW_EXAMPLES = 5


class Belief(NamedTuple):
    """For each photo: the probability, and whether it is surely so, or surely not."""

    probability: Floats
    yes: Bools
    no: Bools


class Matches(NamedTuple):
    """Rows, likeliest first. The first ``accepted`` of them are accepted, and the rest withheld."""

    rows: Ints
    scores: Floats
    accepted: int


class TagCounts(NamedTuple):
    tag: str
    examples: int
    suggested: int
    unsure: int
    rejected: int
    precision: float | None
    ignored: bool


@attrs.frozen(eq=False)
class Gallery:
    index: Index
    decisions: Sequence[Decision]

    @cached_property
    def rows(self) -> dict[str, int]:
        return {path: row for row, path in enumerate(self.index.paths)}

    def row(self, path: str) -> int:
        if path not in self.rows:
            raise CrossrankError(f"{path!r} is not a photo of this library.")
        return self.rows[path]

    @cached_property
    def tags(self) -> dict[str, str]:
        """Each tag's spelling, by its key."""
        spellings = [*(decision.tag for decision in self.decisions), *self.index.words]
        return dict(sorted({word_key(tag): tag for tag in dict.fromkeys(spellings)}.items()))

    def key(self, tag: str) -> str:
        if word_key(tag) not in self.tags:
            near = did_you_mean(tag, self.tags.values())
            raise CrossrankError(f"No photo in this folder has the tag {tag!r}.{near}")
        return word_key(tag)

    def column(self, key: str) -> tuple[Floats, Ints]:
        """(photos,) twice: a tag's probability and its ``Status``. A photo's keyword overrules a
        decision, which overrules the model."""
        count = len(self.index.paths)
        probability, status = np.zeros(count, np.float32), np.full(count, Status.UNSURE, np.int8)
        for part in self._cells.get(key, ()):
            probability[part["row"]], status[part["row"]] = part["probability"], part["status"]
        if answers := self._answers.get(key):
            rows, accepted = np.array(list(answers)), np.array(list(answers.values()))
            free = status[rows] != Status.OWN
            probability[rows[free]] = accepted[free]
            status[rows[free]] = np.where(accepted[free], Status.CONFIRMED, Status.REJECTED)
        return probability, status

    def with_status(self, wanted: Status) -> dict[int, list[tuple[str, float]]]:
        """By row, the tags that stand so and their probabilities, likeliest first."""
        found = defaultdict(list)
        for key, tag in self.tags.items():
            probability, status = self.column(key)
            rows = np.flatnonzero(status == wanted)
            for row, chance in zip(rows.tolist(), probability[rows].tolist(), strict=True):
                found[row].append((tag, chance))
        return {row: sorted(found[row], key=lambda pair: -pair[1]) for row in sorted(found)}

    def photo(self, row: int) -> list[tuple[str, float, Status]]:
        """A photo's known and plausible tags, surest first."""
        found = []
        for key, tag in self.tags.items():
            probability, status = self.column(key)
            if status[row] != Status.UNSURE or probability[row] >= PLAUSIBLE:
                found.append((tag, float(probability[row]), Status(status[row])))
        return sorted(found, key=lambda cell: (-cell[2], -cell[1]))

    @cached_property
    def counts(self) -> list[TagCounts]:
        counted = []
        for key, tag in self.tags.items():
            probability, status = self.column(key)
            unsure = (status == Status.UNSURE) & (probability >= PLAUSIBLE)
            kinds = status >= Status.CONFIRMED, status == Status.SUGGESTED, unsure, status == 0
            yes, suggested, doubtful, no = map(int, map(np.count_nonzero, kinds))
            precision, ignored = self.index.fit.word_precision.get(key), key in self.index.ignored
            counted.append(TagCounts(tag, yes, suggested, doubtful, no, precision, ignored))
        return counted

    def queue(self, tag: str) -> Matches:
        """The photos that await a decision on a tag: the suggested, then the unsure."""
        probability, status = self.column(self.key(tag))
        unsure = (status == Status.UNSURE) & (probability > 0)
        return ranked(probability, status == Status.SUGGESTED, unsure)

    def search(self, text: str) -> Matches:
        """A match is accepted if each tag that it rests on is, and the whole query is as probable
        as the least accepted tag. Tags are taken as independent given the photo."""
        belief = self._believe(parse_query(text, self._names))
        accepted = belief.yes & (belief.probability >= self._cut)
        return ranked(belief.probability, accepted, belief.probability >= PLAUSIBLE)

    def _believe(self, query: Query) -> Belief:
        if isinstance(query, str):
            return reduce(_either, map(self._tag_belief, self._below.get(query, [query])))
        beliefs = map(self._believe, query.operands)
        if query.operator == "NOT":
            return _negated(next(beliefs))
        return reduce(_both if query.operator == "AND" else _either, beliefs)

    def _tag_belief(self, key: str) -> Belief:
        probability, status = self.column(key)
        yes = status >= Status.SUGGESTED
        return Belief(probability, yes, ~yes & (1 - probability >= self.index.target))

    @cached_property
    def _cut(self) -> float:
        guesses = self.index.guesses
        accepted = guesses["probability"][guesses["status"] == Status.SUGGESTED]
        return float(accepted.min(initial=self.index.target))

    @cached_property
    def _cells(self) -> dict[str, list[Cells]]:
        words = np.arange(len(self.index.words) + 1)
        layers = [
            np.split(part, np.searchsorted(part["word"], words[1:-1]))
            for part in (self.index.guesses, self.index.facts)
        ]
        return {word_key(word): parts for word, *parts in zip(self.index.words, *layers)}  # noqa: B905

    @cached_property
    def _answers(self) -> dict[str, dict[int, bool]]:
        answers: dict[str, dict[int, bool]] = defaultdict(dict)
        keys = {tag: word_key(tag) for tag in {decision.tag for decision in self.decisions}}
        for path, tag, accepted in self.decisions:
            if path in self.rows:
                answers[keys[tag]][self.rows[path]] = accepted
        return answers

    @cached_property
    def _names(self) -> dict[str, str]:
        """What a query may name: the tags, and the steps above them in the user's hierarchy."""
        steps = {step for branch in self.index.branches for step in branch}
        return {word_key(step): step for step in sorted(steps)} | self.tags

    @cached_property
    def _below(self) -> dict[str, list[str]]:
        below: dict[str, dict[str, None]] = defaultdict(dict)
        for branch in self.index.branches:
            keys = list(map(word_key, branch))
            for depth, key in enumerate(keys):
                below[key] |= dict.fromkeys(keys[depth:])
        return {key: list(keys) for key, keys in below.items()}


def ranked(scores: Floats, accepted: Bools, withheld: Bools) -> Matches:
    rows = np.flatnonzero(accepted | withheld)
    rows = rows[np.lexsort((-scores[rows], ~accepted[rows]))]
    return Matches(rows, scores[rows], int(accepted.sum()))


def _negated(belief: Belief) -> Belief:
    return Belief(1 - belief.probability, belief.no, belief.yes)


def _both(first: Belief, second: Belief) -> Belief:
    probability = first.probability * second.probability
    return Belief(probability, first.yes & second.yes, first.no | second.no)


def _either(first: Belief, second: Belief) -> Belief:
    # The maximum keeps rounding from taking an accepted tag under the cut.
    joint = 1 - (1 - first.probability) * (1 - second.probability)
    probability = np.maximum(joint, np.maximum(first.probability, second.probability))
    return Belief(probability, first.yes | second.yes, first.no & second.no)
