"""crossrank score"""

import logging
from pathlib import Path

from crossrank import registry
from crossrank.cli.options import DatasetPath, JudgedSplit, ReportFormat, ResultsPath, Task
from crossrank.cli.output import file_or_input, print_report

log = logging.getLogger("crossrank")


def command(
    dataset: DatasetPath,
    results: ResultsPath = Path("-"),
    task: Task = None,
    split: JudgedSplit = None,
    form: ReportFormat = "table",
) -> None:
    """Measure any system's results against a dataset's tags."""
    data = registry.load_dataset(dataset)
    report = registry.score_results(data, file_or_input(results), task=task, split=split)
    if form == "table":
        log.info("Measured on %s rows.", report["rows"][0])
        if any(report["truncated"].to_pylist()):
            log.info("A truncated figure needs longer lists: rank with a larger --top.")
        report = report.drop_columns(["rows"])
    print_report(report, form)
