"""crossrank export"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import DatasetPath, JudgedSplit, TaskName
from crossrank.core import CrossrankError

log = logging.getLogger("crossrank")


def command(
    dataset: DatasetPath,
    output: Annotated[
        Path,
        typer.Option(
            "-o", "--output", metavar="FILE.parquet|FILE.qrels", help="The file to write."
        ),
    ],
    task: Annotated[
        TaskName | None, typer.Option(help="What the qrels judge. Default: annotate.")
    ] = None,
    split: JudgedSplit = None,
    queries: Annotated[
        list[str] | None,
        typer.Option("--query", metavar="TEXT", help="A search to judge. Default: each word."),
    ] = None,
    by_category: Annotated[
        bool, typer.Option("--by-category", help="A match is right if it has the same category.")
    ] = False,
) -> None:
    """Write a dataset as Parquet, or its truth as TREC qrels."""
    data, suffix = registry.load_dataset(dataset), output.suffix.lower()
    if suffix == ".parquet":
        if task or split or queries or by_category:
            raise CrossrankError("Those options are for FILE.qrels: Parquet holds every row.")
        data.export(output)
        log.info("Wrote %s: %d rows.", output, len(data))
    elif suffix == ".qrels":
        task = task or ("search" if queries else "annotate")
        pairs = registry.qrels(
            data, task, split=split, queries=queries or (), by_category=by_category
        )
        registry.write_qrels(pairs, output)
        log.info("Wrote %s: %d judgements for %s.", output, len(pairs), task)
    else:
        raise CrossrankError(f"Cannot export to {output}: the name must end in .parquet or .qrels.")
