"""Reading results from JSON Lines, CSV and TREC runs: the inverse of ``core.formats``."""

import csv
import io
import json
import re
from itertools import chain, islice, product
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from crossrank.core.arrays import Ints
from crossrank.core.errors import CrossrankError
from crossrank.core.formats import ESCAPED_FORMULA
from crossrank.core.importing.origin import Origin
from crossrank.core.importing.text_files import read_text
from crossrank.core.retrieval.results import RESULTS
from crossrank.core.retrieval.runs import field_name, settle_results

_HEADER_WITHIN_LINES = 50
_TREC_FIELDS = {"query": 0, "item": 2, "rank": 3, "score": 4, "ranker": 5}
_TREC_LINE = re.compile(r"\s*\S+[ \t]+(Q?0)([ \t]+\S+){4}[ \t\r]*(\n|$)", re.IGNORECASE)


def as_results(source: Any, task: str | None = None) -> pa.Table:
    """From what ``read_results`` takes, or from a pyarrow, pandas or polars table with ``query``,
    ``item``, and ``score`` or ``rank``."""
    if isinstance(source, str | Path | io.IOBase):
        return read_results(cast("str | Path | BinaryIO", source), task=task)
    table = pa.table(source)
    return settle_results(table, Origin("the results", np.arange(1, len(table) + 1)), task)


def read_results(source: str | Path | BinaryIO, *, task: str | None = None) -> pa.Table:
    """Results from a file or a UTF-8 stream, in a format told from the content.

    ``task`` is for results that do not name their own, as TREC runs do not.
    """
    if isinstance(source, str | Path):
        # Runs are large and nearly always ASCII, and detecting that would take a third of the time.
        plain = (data := Path(source).read_bytes()).isascii() and b"\0" not in data
        name, text = str(source), read_text(Path(source), "ascii" if plain else None)
    else:
        name = "the input"
        try:
            text = source.read().decode("utf-8-sig")
        except UnicodeError as error:
            raise CrossrankError(f"The input is not UTF-8 ({error}). Name it as a file.") from None
    if not text or text.isspace():
        raise CrossrankError(f"There are no results in {name}.")
    if re.match(r'\s*\{\s*"', text) and not _TREC_LINE.match(text):
        table, rows = _json_lines(text, name)
    elif header := _csv_header(text):
        table, rows = _csv(text, name, *header)
    else:
        table, rows = _trec(text, name)
    return settle_results(table, Origin(name, rows), task)


def _lines(text: str) -> tuple[pa.Array, Ints]:
    """The lines that are not blank, and their numbers."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    lines = pc.ascii_trim_whitespace(lines)
    filled = np.flatnonzero(pc.binary_length(lines))
    return lines.take(filled), filled + 1


def _json_lines(text: str, name: str) -> tuple[pa.Table, Ints]:
    lines, rows = _lines(text)
    options = pyarrow.json.ParseOptions(explicit_schema=RESULTS, unexpected_field_behavior="error")
    try:
        table = pyarrow.json.read_json(pa.BufferReader(text.encode()), parse_options=options)
        if len(table) == len(rows):
            return table, rows
    except pa.ArrowInvalid:
        pass  # Other fields, ids written as numbers, or a fault whose row is found below.
    records = []
    for row, line in zip(rows, lines.to_pylist(), strict=True):
        try:
            records.append(dict(json.loads(line, parse_int=str, parse_float=str).items()))
        except (ValueError, AttributeError, RecursionError):
            raise CrossrankError(f"{name}, row {row}: each line must be one JSON object.") from None
    keys = dict.fromkeys(key for record in records for key in record if field_name(key))
    cells = {key: [record.get(key) for record in records] for key in keys}
    return pa.table({k: [c if c is None else str(c) for c in v] for k, v in cells.items()}), rows


def _csv_header(text: str) -> tuple[int, str] | None:
    """The number of lines above the header, and the delimiter."""
    lines = text[: 1 << 16].split("\n")[:_HEADER_WITHIN_LINES]
    for (above, line), delimiter in product(enumerate(lines), ",;\t|"):
        if {"query", "item"} <= set(map(field_name, line.split(delimiter))):
            return above, delimiter
    return None


def _csv(text: str, name: str, above: int, delimiter: str) -> tuple[pa.Table, Ints]:
    lines = islice(io.StringIO(text, newline="\n"), above, None)
    # An id may start with a space, so spaces are padding only where the header has them too.
    padded = f"{delimiter} " in (first := next(lines))
    reader = csv.reader(
        chain([first], lines), delimiter=delimiter, skipinitialspace=padded, strict=True
    )
    records, rows = [], []
    try:
        header = next(reader)
        for record in reader:
            if "".join(record).strip() and record != header:
                if "".join(record[len(header) :]).strip():
                    raise csv.Error(f"{len(record)} cells under {len(header)} headers")
                records.append(record + [""] * (len(header) - len(record)))
                rows.append(above + reader.line_num)
    except csv.Error as error:
        raise CrossrankError(f"{name}, row {above + reader.line_num}: {error}.") from None
    columns = []
    for position, title in enumerate(header):
        cells = pa.array([record[position] for record in records], pa.string())
        if field_name(title) == "score" and delimiter == ";":
            cells = pc.replace_substring(cells, ",", ".")
        columns.append(pc.replace_substring_regex(cells, ESCAPED_FORMULA, r"\1"))
    return pa.table(columns, header), np.array(rows)


def _trec(text: str, name: str) -> tuple[pa.Table, Ints]:
    lines, rows = _lines(text)
    fields = pc.ascii_split_whitespace(lines)
    for line in np.flatnonzero(pc.not_equal(pc.list_value_length(fields), 6))[:1]:
        raise CrossrankError(
            f"{name}, row {rows[line]}: cannot read {lines[line].as_py()[:60]!r}. Results are JSON "
            "Lines, CSV with 'query' and 'item' columns, or a TREC run (query Q0 item rank score "
            "name). Print them with --format jsonl."
        )
    columns = {key: pc.list_element(fields, position) for key, position in _TREC_FIELDS.items()}
    for key in ("query", "item", "ranker"):
        names = columns[key].dictionary_encode()
        columns[key] = pa.array(map(unquote, names.dictionary.to_pylist())).take(names.indices)
    return pa.table(columns), rows
