"""crossrank export"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import DatasetPath

log = logging.getLogger("crossrank")


def command(
    dataset: DatasetPath,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE.parquet", help="The file to write.")
    ],
) -> None:
    """Write a dataset as one Parquet file, which 'import' reads back."""
    data = registry.load_dataset(dataset)
    data.export(output)
    log.info("Wrote %s: %d rows.", output, len(data))
