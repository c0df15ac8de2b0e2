"""crossrank import"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import spec_option
from crossrank.registry import defaults

log = logging.getLogger("crossrank")


def command(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A table or a photo folder.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DATASET", help="The folder to write.")
    ],
    encoder: Annotated[
        str | None,
        spec_option(
            "encoder",
            f"Encodes the photos. Default: {defaults.ENCODER}, unless the table has vectors.",
        ),
    ] = None,
    text_encoder: Annotated[str | None, spec_option("encoder", "Encodes the captions.")] = None,
    reader: Annotated[
        str | None, spec_option("reader", "Reads SOURCE. Default: by its suffix.")
    ] = None,
    tag_separator: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Between a cell's tags. Default: ; or else | or ,"),
    ] = None,
) -> None:
    """Make a dataset from a table or a folder of photos.

    Run it again to bring DATASET up to date: only new and edited photos are encoded, and an
    interrupted run carries on where it stopped.
    """
    dataset = registry.import_dataset(
        source,
        output,
        encoder=encoder,
        text_encoder=text_encoder,
        reader=reader,
        tag_separator=tag_separator,
    )
    facts = dataset.info()
    log.info("%s has %s rows, %s with words.", output, facts["rows"], facts["rows with words"])
