"""Standard input and output."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from crossrank.core import CrossrankError
from crossrank.core.formats import shown, write_batches, write_records, write_table

if TYPE_CHECKING:
    import pyarrow as pa


def file_or_input(path: Path) -> Path | BinaryIO:
    """Where to read results from: ``-`` is standard input."""
    if str(path) != "-":
        return path
    if sys.stdin.isatty():
        raise CrossrankError("Name a file of results, or pipe them in.")
    return sys.stdin.buffer


def print_results(results: pa.Table, form: str) -> None:
    print_report(results.drop_columns(["task", "ranker"]) if form == "table" else results, form)


def stream_results(batches: Iterator[pa.RecordBatch], form: str) -> None:
    """Print each batch as it comes. There is at least one."""
    first = next(batches)
    names = first.schema.names
    if form == "table":
        unverified = 0 < first["accepted"].null_count == len(first)
        names = [n for n in names if n not in ("task", "ranker", "accepted" * unverified)]
    write_batches(names, chain([first], batches), form, sys.stdout)


def print_report(report: pa.Table, form: str) -> None:
    """For people, columns with nothing in them are left out."""
    if form == "table":
        empty = [n for n in report.column_names if 0 < report[n].null_count == len(report)]
        report = report.drop_columns(empty)
    write_table(report, form, sys.stdout)


def print_records(records: Sequence[Mapping[str, object]], form: str) -> None:
    names = list(records[0]) if records else []
    write_records(names, [[tuple(record.values()) for record in records]], form, sys.stdout)


def print_facts(facts: Mapping[str, object], form: str) -> None:
    if form == "json":
        print(json.dumps(facts, indent=1, ensure_ascii=False))
    elif form == "csv":
        print_records([facts], form)
    else:
        width = max(map(len, facts))
        for name, value in facts.items():
            print(f"{name:<{width}}  {shown(value)}")
