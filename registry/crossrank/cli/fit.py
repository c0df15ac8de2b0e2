"""crossrank fit"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import Cluster, DatasetPath, MapperSpec, RankerSpec, VerifierSpec

log = logging.getLogger("crossrank")


def command(
    dataset: DatasetPath,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="MODEL", help="The folder to write.")
    ],
    ranker: RankerSpec = None,
    mapper: MapperSpec = None,
    verifier: VerifierSpec = None,
    precision: Annotated[
        float | None,
        typer.Option(metavar="P", help="The rate at which accepted tags are right. Default: 0.8."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Repeats every random choice.")] = 0,
    cluster: Cluster = None,
) -> None:
    """Learn a model from every row outside the test split."""
    with registry.connect(cluster) as executor:
        model = registry.fit(
            dataset,
            output,
            ranker=ranker,
            mapper=mapper,
            verifier=verifier,
            precision=precision,
            seed=seed,
            executor=executor,
        )
    if shares := model.ranker_shares():
        log.info("Shares in the fusion: %s.", ", ".join(f"{n} {s:.0%}" for n, s in shares))
    log.info(
        "Wrote %s: %s, from %d rows and %d words.",
        *(output, model.fingerprint, len(model.rows), len(model.words)),
    )
