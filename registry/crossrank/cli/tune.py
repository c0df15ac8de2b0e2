"""crossrank tune"""

import logging
import sys
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import DatasetPath, ReportFormat, plugin_names, spec_option
from crossrank.cli.output import print_report
from crossrank.core import CrossrankError
from crossrank.core.formats import write_table

log = logging.getLogger("crossrank")


def command(
    dataset: DatasetPath,
    grid: Annotated[
        list[str],
        typer.Option(
            metavar="KEY=A,B", help="Repeat for each setting; elm.nodes is the verifier's."
        ),
    ],
    ranker: Annotated[
        str,
        typer.Option(
            "--ranker",
            "--mapper",
            metavar="SPEC",
            help="What to tune.",
            autocompletion=plugin_names("ranker", "mapper"),
        ),
    ],
    verifier: Annotated[
        str | None, spec_option("verifier", "Tune it paired with this verifier.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: word mAP, or percentage score@20.")
    ] = None,
    folds: Annotated[int, typer.Option(metavar="N", help="Folds of the training rows.")] = 5,
    seed: Annotated[int, typer.Option(metavar="N", help="Repeats every random choice.")] = 0,
    form: ReportFormat = "table",
) -> None:
    """Cross-validate settings on the training rows, and print the winning spec."""
    values: dict[str, list[str]] = {}
    for typed in grid:
        key, _, listed = typed.partition("=")
        if not listed.strip():
            raise CrossrankError(f"Cannot read --grid {typed!r}. Write key=a,b.")
        values.setdefault(key.strip().lower(), []).extend(v.strip() for v in listed.split(","))
    found = registry.tune(
        dataset, ranker, values, verifier=verifier, metric=metric, folds=folds, seed=seed
    )
    if form != "table":
        print_report(found, form)
        return
    # Only the winner goes to standard output, so that a shell can hand it to 'fit'.
    best = found.to_pylist()[0]
    write_table(found if best["verifier"] else found.drop_columns("verifier"), form, sys.stderr)
    print(*filter(None, [best["ranker"], best["verifier"]]), sep="\n")
