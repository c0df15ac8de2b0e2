"""What a photo's files say of it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# What XML cannot hold, and other control characters.
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Record(NamedTuple):
    keywords: Sequence[str] = ()  # The user's own.
    added: Sequence[str] = ()  # Suggestions that we wrote, which are never labels.
    confirmed: Sequence[str] = ()  # Tags that we wrote once the user had accepted them.
    deleted: Sequence[str] = ()  # Tags that we wrote and the user took out again.
    branches: Sequence[Sequence[str]] = ()
    taken: float | None = None  # In seconds, by the camera's clock.
    problems: Sequence[str] = ()


def clean_tag(tag: str) -> str:
    """The tag as typed, less control characters and the white space around it."""
    return _NOT_TEXT.sub(" ", tag).strip()
