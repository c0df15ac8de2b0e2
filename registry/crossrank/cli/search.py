"""crossrank search"""

from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import Accepted, DatasetPath, ModelPath, ResultFormat, Split, Top
from crossrank.cli.output import print_results


def command(
    model: ModelPath,
    dataset: DatasetPath,
    queries: Annotated[
        list[str], typer.Argument(metavar="QUERY...", help='Each is one query: "tiger water".')
    ],
    top: Top = 10,
    split: Split = None,
    accepted: Accepted = False,
    any_word: Annotated[
        bool, typer.Option("--any", help="Any of a query's words will do, in place of all.")
    ] = False,
    form: ResultFormat = "table",
) -> None:
    """List the best images for each query."""
    loaded, data = registry.load_model(model), registry.load_dataset(dataset)
    found = loaded.search(data, queries, top=top, split=split, accepted=accepted, any_word=any_word)
    print_results(found, form)
