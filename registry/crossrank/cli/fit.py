"""crossrank fit"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import DatasetPath
from crossrank.registry import defaults

log = logging.getLogger("crossrank")


def command(
    dataset: DatasetPath,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="MODEL", help="The folder to write.")
    ],
    ranker: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help=f"A ranker or a mapper. Default: {defaults.RANKER}."),
    ] = None,
    mapper: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help=f"Default, on data with no words: {defaults.MAPPER}."),
    ] = None,
    verifier: Annotated[
        str | None,
        typer.Option(
            metavar="SPEC|none", help=f"Default, on data with words: {defaults.VERIFIER}."
        ),
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(metavar="P", help="The rate at which accepted tags are right. Default: 0.8."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Repeats every random choice.")] = 0,
) -> None:
    """Learn a model from every row outside the test split."""
    model = registry.fit(
        dataset,
        output,
        ranker=ranker,
        mapper=mapper,
        verifier=verifier,
        precision=precision,
        seed=seed,
    )
    log.info(
        "Wrote %s: %s, from %d rows and %d words.",
        *(output, model.fingerprint, len(model.rows), len(model.words)),
    )
