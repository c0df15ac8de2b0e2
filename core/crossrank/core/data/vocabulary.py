"""The words that a model knows, and how text is cut into them."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Literal

import attrs

from crossrank.core.data.spelling import plain
from crossrank.core.data.spelling import word_key as word_key
from crossrank.core.errors import CrossrankError, did_you_mean
from crossrank.core.state import State

# Letters and digits, with the combining marks of Latin and Indic scripts that \w leaves out.
_WORD = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]+(?:'\w+)?")
_HAN = r"\u3400-\u9fff\U00020000-\U0003134f"
_IDEOGRAPH = re.compile(f"[{_HAN}]")
# With Thai, Lao, Myanmar, Khmer and kana.
_UNSPACED = re.compile(rf"[{_HAN}\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3\u3041-\u30fa\u30fc]+")
_TOKEN = re.compile(r"[;,]|[^\s;,]+")
_STOP_WORDS = frozenset(
    _WORD.findall(
        "a an and are as at be been but by for from had has have he her here his in into is it "
        "it's its of on onto or she so some than that the their them then there these they this "
        "those to very was were which while who with"
    )
)
MAX_QUERY_CHARACTERS = 2000


class UnknownWordError(CrossrankError):
    """A query has a word that is not in the vocabulary."""


def caption_words(caption: str) -> list[str]:
    """A sentence's words in lower case, less the commonest English function words.

    In scripts without spaces, each ideograph and each pair of characters counts as a word.
    """
    text = plain(caption).lower()
    words = [word for word in _WORD.findall(_UNSPACED.sub(" ", text)) if word not in _STOP_WORDS]
    for run in _UNSPACED.findall(text):
        pairs = [first + second for first, second in pairwise(run)]
        words += dict.fromkeys([*_IDEOGRAPH.findall(run), *(pairs or [run])])
    return words


@attrs.frozen
class Vocabulary(State):
    """Words in column order. ``source`` says whether they are tags or come from captions."""

    words: tuple[str, ...]
    source: Literal["tags", "captions"] = "tags"

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {word_key(word): column for column, word in enumerate(self.words)}

    def column(self, word: str) -> int | None:
        return self._columns.get(word_key(word))

    def including(self, words: Iterable[str]) -> "Vocabulary":
        """This vocabulary, then those of ``words`` that it lacks, sorted."""
        new = {word_key(word): word for word in sorted(set(words)) if self.column(word) is None}
        return attrs.evolve(self, words=(*self.words, *(new[key] for key in sorted(new))))

    def parse(self, query: str) -> list[int]:
        """The columns of a query's words. A tag with spaces beats the words within it."""
        if len(query) > MAX_QUERY_CHARACTERS:
            raise CrossrankError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters at most.")
        if self.source == "captions":
            columns = [self._known(word) for word in caption_words(query)]
        else:
            columns = self._cut(query)
        if not columns:
            raise CrossrankError(f"The query {query!r} has no words to search for.")
        return sorted(set(columns))

    @cached_property
    def _phrases(self) -> dict[tuple[str, ...], list[int]]:
        tags = {tuple(_TOKEN.findall(key)): [column] for key, column in self._columns.items()}
        return {(",",): [], (";",): [], **tags}

    def _cut(self, query: str) -> list[int]:
        """The fewest tags that spell the query."""
        tokens = tuple(_TOKEN.findall(word_key(query)))
        longest = max(map(len, self._phrases))
        spelled: dict[int, list[int]] = {0: []}
        for end in range(1, len(tokens) + 1):
            ways = [
                spelled[start] + self._phrases[tokens[start:end]]
                for start in range(max(0, end - longest), end)
                if start in spelled and tokens[start:end] in self._phrases
            ]
            if ways:
                spelled[end] = min(ways, key=len)
        if len(tokens) not in spelled:
            rest = tokens[max(spelled) :]
            raise self._unknown(rest[0], " ".join(rest))
        return spelled[len(tokens)]

    def _known(self, word: str) -> int:
        column = self.column(word)
        if column is None:
            raise self._unknown(word, word)
        return column

    def _unknown(self, word: str, phrase: str) -> CrossrankError:
        near = did_you_mean(word, self.words) or did_you_mean(phrase, self.words)
        return UnknownWordError(
            f"The model does not know the word {word!r}.{near} "
            f"'crossrank info MODEL --words' lists its {len(self):,} words."
        )
