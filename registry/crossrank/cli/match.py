"""crossrank match"""

from typing import Annotated, Literal

import typer

from crossrank import registry
from crossrank.cli.options import DatasetPath, ModelPath, ResultFormat, Split, Top
from crossrank.cli.output import stream_results


def command(
    model: ModelPath,
    dataset: DatasetPath,
    source: Annotated[
        Literal["image", "text"], typer.Option("--from", help="The side that the queries are on.")
    ],
    top: Top = 10,
    split: Split = None,
    form: ResultFormat = "table",
) -> None:
    """List the best texts for each image, or images for each text."""
    loaded, data = registry.load_model(model), registry.load_dataset(dataset)
    stream_results(loaded.match_batches(data, source, top=top, split=split), form)
