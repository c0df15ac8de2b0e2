"""crossrank compare"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.options import Cluster, DatasetPath, ReportFormat, spec_option
from crossrank.cli.output import print_records, print_report
from crossrank.core import CrossrankError

log = logging.getLogger("crossrank")


def command(
    dataset: DatasetPath,
    ranker: Annotated[
        list[str] | None,
        spec_option("ranker", "Repeat for each. Default: all rankers and mappers."),
    ] = None,
    mapper: Annotated[
        list[str] | None, spec_option("mapper", "Repeat for each. Adds the match task.")
    ] = None,
    verifier: Annotated[
        list[str] | None,
        spec_option("verifier", "Repeat for each. Default: that of 'fit'."),
    ] = None,
    topics: Annotated[
        str, typer.Option(metavar="N,N", help="Run rankers that have topics at each number.")
    ] = "",
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Fits of each system. Default: 3, or 1 a fold.")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(metavar="N", help="Cross-validate, in place of using the test split."),
    ] = None,
    precision: Annotated[float, typer.Option(metavar="P", help="The verifiers' target.")] = 0.8,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    cluster: Cluster = None,
    form: ReportFormat = "table",
) -> None:
    """Measure several systems on the same rows, with intervals and paired tests."""
    from crossrank.core.comparing.summary import LEGEND, summarise  # Brings in Arrow.

    counts = topics.replace(",", " ").split()
    if not all(count.isdecimal() for count in counts):
        raise CrossrankError(f"--topics takes whole numbers, as in 20,30,40, not {topics!r}.")
    if report:
        from crossrank.core.comparing.report import check_report_target

        check_report_target(report)
    with registry.connect(cluster) as executor:
        comparison = registry.compare(
            dataset,
            ranker or (),
            mapper or (),
            verifier or None,
            topics=[int(count) for count in counts],
            seeds=seeds,
            folds=folds,
            precision=precision,
            executor=executor,
        )
    if report:
        comparison.report(report)
        log.info("Wrote %s.", report)
    log.info("Measured on %s.", comparison.method)
    if form == "table":
        print_records(summarise(comparison.table), form)
        log.info("%s --format csv has every metric.", LEGEND)
    else:
        print_report(comparison.table, form)
