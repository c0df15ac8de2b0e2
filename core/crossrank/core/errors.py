"""The one exception that users are meant to read."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class CrossrankError(Exception):
    """A fault in the input or the request. The message says what, where and what to do."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known names, after a space; empty if none is near."""
    names = {name.casefold(): name for name in known}
    near = get_close_matches(typed.casefold(), names, n=3, cutoff=0.7)
    return f" Did you mean {' or '.join(repr(names[name]) for name in near)}?" if near else ""


def first_few(names: Iterable[str], limit: int = 5) -> str:
    """The names joined by commas, with a count in place of those past the limit."""
    listed = list(names)
    rest = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


def printable(text: str) -> str:
    """Control characters spelled out, so that text can neither steer a terminal nor add a line."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
