"""crossrank search"""

from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import Accepted, DatasetPath, ModelPath, ResultFormat, Split, Top
from crossrank.cli.output import print_results
from crossrank.core import CrossrankError


def command(
    model: ModelPath,
    dataset: DatasetPath,
    queries: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUERY...", help='Each is one query: "tiger water".'),
    ] = None,
    like: Annotated[
        list[Path] | None,
        typer.Option(metavar="PHOTO", help="Search by an example, in place of words."),
    ] = None,
    top: Top = 10,
    split: Split = None,
    accepted: Accepted = False,
    any_word: Annotated[
        bool, typer.Option("--any", help="Any of a query's words will do, in place of all.")
    ] = False,
    form: ResultFormat = "table",
) -> None:
    """List the best images for each query."""
    if bool(queries) == bool(like):
        raise CrossrankError("Give queries or --like PHOTO: one of the two.")
    if like and (accepted or any_word):
        raise CrossrankError("--like has no words and no verdicts, so no --any or --accepted.")
    loaded, data = registry.load_model(model), registry.load_dataset(dataset)
    if like:
        found = loaded.similar(data, registry.load_photos(like, loaded), top=top, split=split)
    else:
        found = loaded.search(
            data, queries or [], top=top, split=split, accepted=accepted, any_word=any_word
        )
    print_results(found, form)
