"""crossrank annotate"""

from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import Accepted, Cluster, ModelPath, ResultFormat, Split, Top
from crossrank.cli.output import stream_results
from crossrank.core.store import MANIFEST


def command(
    model: ModelPath,
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="DATASET|PHOTO...", help="A dataset, or photo files and folders."),
    ],
    top: Top = 5,
    split: Split = None,
    accepted: Accepted = False,
    word: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="With siglip, also offer this untrained tag, unverified."
        ),
    ] = None,
    cluster: Cluster = None,
    form: ResultFormat = "table",
) -> None:
    """List the best words for each image."""
    loaded = registry.load_model(model)
    stored = len(sources) == 1 and (sources[0] / MANIFEST).exists()
    data = registry.load_dataset(sources[0]) if stored else registry.load_photos(sources, loaded)
    with registry.connect(cluster) as executor:
        found = loaded.annotate_batches(
            data, top=top, split=split, accepted=accepted, new_words=word or (), executor=executor
        )
        stream_results(found, form)
