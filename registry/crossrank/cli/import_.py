"""crossrank import"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import Cluster, spec_option
from crossrank.core import CrossrankError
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
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADER", help="The header of a column, such as path=Datei."),
    ] = None,
    cluster: Cluster = None,
) -> None:
    """Make a dataset from a table or a folder of photos.

    Run it again to bring DATASET up to date: only new and edited photos are encoded, and an
    interrupted run carries on where it stopped.
    """
    pairs = [typed.partition("=") for typed in column or []]
    if not all(header for _, _, header in pairs):
        raise CrossrankError("Write --column NAME=HEADER, as in --column path=Datei.")
    with registry.connect(cluster) as executor:
        dataset = registry.import_dataset(
            source,
            output,
            encoder=encoder,
            text_encoder=text_encoder,
            reader=reader,
            tag_separator=tag_separator,
            columns={name.strip().lower(): header for name, _, header in pairs},
            executor=executor,
        )
    facts = dataset.info()
    log.info("%s has %s rows, %s with words.", output, facts["rows"], facts["rows with words"])
