"""crossrank info"""

from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import ReportFormat
from crossrank.cli.output import print_facts, print_report
from crossrank.core.store import stored_kind


def command(
    path: Annotated[Path, typer.Argument(metavar="DATASET|MODEL", help="The folder to describe.")],
    words: Annotated[
        bool, typer.Option("--words", help="List the words, and the rows that have each.")
    ] = False,
    form: ReportFormat = "table",
) -> None:
    """Describe a dataset or a model."""
    stored = (
        registry.load_model(path) if stored_kind(path) == "model" else registry.load_dataset(path)
    )
    if words:
        print_report(stored.word_info(), form)
    else:
        print_facts(stored.info(), form)
