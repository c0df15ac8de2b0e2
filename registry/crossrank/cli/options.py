"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that 'fit' wrote.")]
DatasetPath = Annotated[
    Path, typer.Argument(metavar="DATASET", help="A folder that 'import' wrote.")
]
Top = Annotated[int, typer.Option(metavar="N", help="Results for each query.")]
Split = Annotated[
    str | None, typer.Option(metavar="S", help="Only the rows of train, val or test.")
]
Accepted = Annotated[
    bool, typer.Option("--accepted", help="Keep only the results that the verifier accepts.")
]
ResultFormat = Annotated[
    Literal["table", "jsonl", "csv", "trec"], typer.Option("--format", help="How to print them.")
]
ReportFormat = Annotated[
    Literal["table", "json", "csv"], typer.Option("--format", help="How to print it.")
]
