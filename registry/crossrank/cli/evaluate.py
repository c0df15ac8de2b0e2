"""crossrank evaluate"""

import logging

from crossrank import registry
from crossrank.cli.options import DatasetPath, ModelPath, ReportFormat
from crossrank.cli.output import print_report

log = logging.getLogger("crossrank")


def command(model: ModelPath, dataset: DatasetPath, form: ReportFormat = "table") -> None:
    """Measure a model on rows that it was not fitted on, beside baselines."""
    report = registry.load_model(model).evaluate(registry.load_dataset(dataset))
    if form == "table":
        log.info("Measured on %s rows (%s).", report["rows"][0], report["method"][0])
        report = report.drop_columns(["rows", "method"])
    print_report(report, form)
