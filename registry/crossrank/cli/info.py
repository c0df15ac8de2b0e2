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
        bool,
        typer.Option(
            "--words", help="List each word's rows, and its expected precision and recall."
        ),
    ] = False,
    form: ReportFormat = "table",
) -> None:
    """Describe a dataset, or a model and the top words of its topics."""
    model = registry.load_model(path) if stored_kind(path) == "model" else None
    stored = model or registry.load_dataset(path)
    topics = model.topics() if model else []
    if words:
        print_report(stored.word_info(), form)
    elif model and len(topics) and form == "json":
        print_facts({**model.info(), "topics": model.topics()["words"].to_pylist()}, form)
    else:
        print_facts(stored.info(), form)
        if len(topics) and form == "table":
            print()
            print_report(topics, form)
