"""Exchanging results, judgements and rankers with other systems."""

import filecmp
from pathlib import Path
from typing import Any, Literal, TextIO

import pyarrow as pa

from crossrank.core import CrossrankError, store
from crossrank.core.formats import write_table
from crossrank.core.retrieval.classifiers import from_sklearn as from_sklearn
from crossrank.core.retrieval.relevance import qrels as qrels
from crossrank.core.retrieval.run_files import as_results
from crossrank.core.retrieval.run_files import read_results as read_results
from crossrank.core.retrieval.run_scoring import score_results as score_results


def write_results(results: Any, out: TextIO, form: Literal["jsonl", "csv", "trec"]) -> None:
    """Write a table of results as ``--format`` prints it and ``read_results`` reads it."""
    write_table(as_results(results), form, out)


def write_qrels(judgements: pa.Table, path: str | Path) -> None:
    """Write what ``qrels`` returns for trec_eval. A file with other content is never replaced."""
    target = Path(path)
    with store.replacing(target) as scratch:
        with scratch.open("w", encoding="utf-8", newline="\n") as out:
            write_table(judgements, "qrels", out)
        if target.exists() and not filecmp.cmp(scratch, target, shallow=False):
            raise CrossrankError(
                f"{target} exists with other content, so it was left alone. Choose another name."
            )
