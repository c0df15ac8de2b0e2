"""Queries such as ``beach AND (dog OR "big cat") NOT night``, parsed against the user's tags."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from crossrank.core import CrossrankError, did_you_mean, word_key

MAX_CHARACTERS = 2000
MAX_NESTING = 32
_TOKEN = re.compile(r'"(?:[^"]|"")*"|[(),;]|[^\s(),;]+')
_OPERATORS = ("AND", "OR", "NOT")


class Operation(NamedTuple):
    operator: Literal["AND", "OR", "NOT"]
    operands: tuple["Query", ...]


# A plain string is a tag's key.
Query: TypeAlias = str | Operation


class _Token(NamedTuple):
    kind: str  # "tag", an operator, or a bracket.
    text: str


def parse_query(text: str, tags: Mapping[str, str]) -> Query:
    """``tags`` has each tag's spelling by its key. NOT binds tightest, then AND, then OR.

    Tags side by side mean AND. The longest run of words that spells a tag is that tag.
    """
    if len(text) > MAX_CHARACTERS:
        raise CrossrankError(f"A query may have {MAX_CHARACTERS:,} characters at most.")
    tokens = _tokens(text, tags)[::-1]

    def take(kind: str) -> bool:
        return bool(tokens and tokens[-1].kind == kind and tokens.pop())

    def either(depth: int) -> Query:
        operands = [both(depth)]
        while take("OR"):
            operands.append(both(depth))
        return operands[0] if len(operands) == 1 else Operation("OR", tuple(operands))

    def both(depth: int) -> Query:
        operands = [single(depth)]
        while take("AND") or (tokens and tokens[-1].kind not in ("OR", ")")):
            operands.append(single(depth))
        return operands[0] if len(operands) == 1 else Operation("AND", tuple(operands))

    def single(depth: int) -> Query:
        if depth > MAX_NESTING:
            raise CrossrankError(f"A query may nest brackets and NOT {MAX_NESTING} deep at most.")
        if take("NOT"):
            return Operation("NOT", (single(depth + 1),))
        if take("("):
            inner = either(depth + 1)
            if not take(")"):
                raise CrossrankError("The query opens a bracket that it never closes.")
            return inner
        if not tokens or tokens[-1].kind != "tag":
            place = f"before {tokens[-1].text!r}" if tokens else "at its end"
            raise CrossrankError(f"The query needs a tag {place}, as in: sea AND NOT boat.")
        return tokens.pop().text

    query = either(0)
    if tokens:
        raise CrossrankError("The query closes a bracket that it never opened.")
    return query


def _tokens(text: str, tags: Mapping[str, str]) -> list[_Token]:
    if (whole := _spelled(text, tags)) is not None:
        return [_Token("tag", whole)]
    words = list(_TOKEN.finditer(text))
    longest = max(map(len, tags), default=0)
    tokens, start = [], 0
    while start < len(words):
        word, end = words[start][0], start + 1
        key = None
        if len(word) > 1 and word[0] == word[-1] == '"':
            word = word[1:-1].replace('""', '"')
            key = word_key(word)
        else:
            for last in range(start, len(words)):
                run = text[words[start].start() : words[last].end()]
                if len(word_key(run)) > longest:
                    break
                if run not in (*_OPERATORS, *"(),;") and (found := _spelled(run, tags)):
                    key, end = found, last + 1
        if key in tags:
            tokens.append(_Token("tag", str(key)))
        elif key is None and word.upper() in (*_OPERATORS, "(", ")"):
            tokens.append(_Token(word.upper(), word))
        elif key is not None or word not in ",;":
            rest = " ".join(match[0] for match in words[start : start + 2])
            near = did_you_mean(word, tags.values()) or did_you_mean(rest, tags.values())
            raise CrossrankError(f"No photo in this folder has the tag {word!r}.{near}")
        start = end
    return tokens


def _spelled(run: str, tags: Mapping[str, str]) -> str | None:
    """``black and white`` may be a tag; ``black AND white`` is one only if it is spelled so."""
    key, words = word_key(run), run.split()
    if key not in tags or (set(words) & set(_OPERATORS) and words != tags[key].split()):
        return None
    return key
