"""Tables as text: for people, and as JSON, CSV and TREC runs. Users' text stays text in each."""

from __future__ import annotations

import csv
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TextIO

from crossrank.core.errors import CrossrankError, printable

if TYPE_CHECKING:
    import pyarrow as pa

Row = tuple[Any, ...]
_PAGE = 50_000

# A spreadsheet runs a cell that starts so. Leading quotes count too, so the escape can be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
ESCAPED_FORMULA = f"^'({_FORMULA.pattern})"
_NOT_IN_TREC = re.compile(r"[\s%]")


def write_table(table: pa.Table, form: str, out: TextIO) -> None:
    """Write as ``table``, ``json``, ``jsonl``, ``csv``, ``trec`` (results) or ``qrels``."""
    write_batches(table.column_names, table.to_batches(max_chunksize=8192), form, out)


def write_batches(
    names: Sequence[str], batches: Iterable[pa.RecordBatch], form: str, out: TextIO
) -> None:
    rows = (zip(*(batch[name].to_pylist() for name in names), strict=True) for batch in batches)
    write_records(names, rows, form, out)


def write_records(
    names: Sequence[str], batches: Iterable[Iterable[Row]], form: str, out: TextIO
) -> None:
    def records(rows: Iterable[Row]) -> list[dict[str, Any]]:
        return [dict(zip(names, row, strict=True)) for row in rows]

    match form:
        case "table":
            # Columns are aligned a page at a time, so that long results stream.
            waiting = chain.from_iterable(batches)
            _write_aligned(names, list(islice(waiting, _PAGE)), out)
            while page := list(islice(waiting, _PAGE)):
                _write_aligned(names, page, out, header=False)
        case "json":
            everything = records(chain.from_iterable(batches))
            out.write(json.dumps(everything, indent=1, ensure_ascii=False) + "\n")
        case "jsonl":
            from msgspec.json import Encoder  # Unused by --help, which must start quickly.

            for rows in batches:
                out.write(Encoder().encode_lines(records(rows)).decode())
        case "csv":
            for rows in chain([[tuple(names)]], batches):
                out.write(_csv_text(rows))
        case "trec" | "qrels":
            line = _trec_line if form == "trec" else _qrels_line
            for rows in batches:
                out.write("".join(map(line, records(rows))))
        case _:
            raise CrossrankError(f"No format named {form!r}. Use table, json, jsonl, csv or trec.")


def trec_token(text: str) -> str:
    """White space and % percent-encoded, since TREC files are split at white space."""
    return _NOT_IN_TREC.sub(lambda m: "".join(f"%{byte:02X}" for byte in m[0].encode()), text)


def _trec_line(result: dict[str, Any]) -> str:
    query, item, ranker = (trec_token(result[name]) for name in ("query", "item", "ranker"))
    return f"{query} Q0 {item} {result['rank']} {result['score']!r} {ranker}\n"


def _qrels_line(pair: dict[str, Any]) -> str:
    return f"{trec_token(pair['query'])} 0 {trec_token(pair['item'])} {pair['relevance']}\n"


def _csv_text(rows: Iterable[Row]) -> str:
    # Before Python 3.13, a cell with a carriage return is quoted only if lines end in one.
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(map(_csv_cell, row) for row in rows)
    return "".join(line[:-2] + "\n" for line in lines)


def _csv_cell(cell: object) -> object:
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def shown(cell: object) -> str:
    """A value as a person reads it."""
    match cell:
        case None:
            return "-"
        case bool():
            return "yes" if cell else "no"
        case float():
            return f"{cell:.3f}" if cell == 0 or abs(cell) >= 0.001 else f"{cell:.1e}"
    return printable(str(cell))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def _write_aligned(names: Sequence[str], rows: list[Row], out: TextIO, header: bool = True) -> None:
    columns = []
    for position, name in enumerate(names):
        values = [row[position] for row in rows]
        cells = [name.replace("_", " "), *map(shown, values)]
        widths = list(map(_width, cells))
        widest = max(widths)
        numeric = any(type(value) in (int, float) for value in values[:100])
        padding = (" " * (widest - width) for width in widths)
        columns.append([p + c if numeric else c + p for c, p in zip(cells, padding, strict=True)])
    lines = islice(zip(*columns, strict=True), 0 if header else 1, None)
    out.write("".join("  ".join(row).rstrip() + "\n" for row in lines))
