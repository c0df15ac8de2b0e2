"""Specs: ``name`` or ``name:key=value,key=value``, and several of those joined by ``+``.

A value may be in single or double quotes.
"""

import re
from collections.abc import Mapping
from itertools import pairwise

from crossrank.core import CrossrankError

NAME = re.compile(r"[a-z0-9][a-z0-9_.-]*", re.IGNORECASE)
# A quote is doubled inside its own kind. A bare value ends at a comma or at + before a name.
_BARE = r"""(?:[^,'"+]|\+(?=\d))+"""
_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
_SETTING = re.compile(rf"\s*(\w[\w-]*)\s*=\s*({_QUOTED}|{_BARE})\s*")
_VALUE_OR_PLUS = re.compile(rf"=\s*(?:{_QUOTED}|{_BARE})|\+")


def split_spec(spec: str) -> list[str]:
    """The specs that ``+`` joins, or the one that it is. A ``+`` within a value joins nothing."""
    cuts = [match.start() for match in _VALUE_OR_PLUS.finditer(spec) if match[0] == "+"]
    parts = [spec[start + 1 : end].strip() for start, end in pairwise([-1, *cuts, len(spec)])]
    if cuts and "" in parts:
        raise CrossrankError(f"Cannot read the spec {spec!r}: + needs a name on each side.")
    return parts


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """The plugin's name and its settings, as typed."""
    name, _, rest = spec.partition(":")
    if not NAME.fullmatch(name.strip()):
        raise _malformed(spec, name)
    settings: dict[str, str] = {}
    while rest.strip():
        match = _SETTING.match(rest)
        if not match or rest[match.end() :][:1] not in ("", ","):
            raise _malformed(spec, rest)
        key, value = match[1].lower().replace("-", "_"), match[2].strip()
        if key in settings:
            raise CrossrankError(f"{spec!r} sets {key} twice.")
        quote = value[:1]
        settings[key] = value[1:-1].replace(quote * 2, quote) if quote in ("'", '"') else value
        rest = rest[match.end() + 1 :]
    return name.strip().lower(), settings


def format_spec(name: str, settings: Mapping[str, str]) -> str:
    """The inverse of ``parse_spec``."""
    pairs = ",".join(f"{key}={_quoted(value)}" for key, value in settings.items())
    return f"{name}:{pairs}" if pairs else name


def _quoted(value: str) -> str:
    bare = re.fullmatch(_BARE, value) and value == value.strip()
    return value if bare else "'" + value.replace("'", "''") + "'"


def _malformed(spec: str, where: str) -> CrossrankError:
    return CrossrankError(
        f"Cannot read the spec {spec!r} at {where!r}. Write name or name:key=value,key=value."
    )
