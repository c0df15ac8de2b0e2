"""The contract's column names, and the other names that people give them."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

import pyarrow as pa

from crossrank.core.errors import CrossrankError, did_you_mean, first_few

log = logging.getLogger("crossrank")

ROW = "source_row"
_ALIASES = {
    "id": "imageid photoid",
    "path": "file filename filepath image imagefile imagename imagepath img photo sourcefile",
    "tags": "tag keyword keywords label labels",
    "tags_complete": "",
    "rejected_tags": "",
    "captions": "caption",
    "image_vector": "",
    "text_vector": "",
    "regions": "",
    "group": "",
    "category": "",
    "split": "",
}
COLUMNS = tuple(_ALIASES)


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


_MEANINGS = {key: name for name, keys in _ALIASES.items() for key in [_key(name), *keys.split()]}


_named: ContextVar[Mapping[str, str]] = ContextVar("named")


@contextmanager
def naming(columns: Mapping[str, str]) -> Iterator[None]:
    """Within the block, each of the contract's ``columns`` is found under that header alone."""
    for name in columns:
        if name not in COLUMNS and name != "caption":
            raise CrossrankError(f"No column is called {name!r}. Columns: {', '.join(COLUMNS)}.")
    token = _named.set({_key(header): _MEANINGS[_key(name)] for name, header in columns.items()})
    try:
        yield
    finally:
        _named.reset(token)


def column_name(header: str) -> str | None:
    """The contract's name for a header, whatever its case and spacing; None if it has none."""
    named, usual = _named.get({}), _MEANINGS.get(_key(header))
    return named.get(_key(header), None if usual in named.values() else usual)


def contract_columns(table: pa.Table, source: str) -> dict[str, pa.ChunkedArray]:
    """The columns that mean something, under the contract's names."""
    headers = table.column_names
    chosen = {}
    for name in COLUMNS:
        found = [i for i, header in enumerate(headers) if column_name(header) == name]
        found = [i for i in found if _key(headers[i]) == _key(name)] or found
        if len(found) > 1:
            raise CrossrankError(
                f"{source}: the columns {' and '.join(repr(headers[i]) for i in found)} could "
                f"both be {name!r}. Choose with --column {name}=HEADER."
            )
        if found:
            chosen[name] = found[0]
    for name in set(_named.get({}).values()).difference(chosen):
        listed = first_few((h for h in headers if h != ROW), 12)
        raise CrossrankError(f"{source} lacks the column named for {name!r}. It has {listed}.")
    unused = [h for i, h in enumerate(headers) if i not in chosen.values() and h not in ("", ROW)]
    hints = "".join(did_you_mean(header, set(COLUMNS) - set(chosen)) for header in unused)
    if not chosen.keys() & {"path", "image_vector", "regions"}:
        raise CrossrankError(
            f"{source} has no 'path', 'image_vector' or 'regions' column. "
            f"Its columns: {first_few((h for h in headers if h != ROW), 12) or 'none'}.{hints} "
            "Name one with --column path=HEADER."
        )
    if unused:
        log.info("Ignored the columns %s.%s", first_few(map(repr, unused)), hints)
    return {name: table.column(position) for name, position in chosen.items()}
