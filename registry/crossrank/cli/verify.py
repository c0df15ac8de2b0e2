"""crossrank verify"""

from pathlib import Path

from crossrank import registry
from crossrank.cli.options import Accepted, DatasetPath, ModelPath, ResultFormat, ResultsPath, Task
from crossrank.cli.output import file_or_input, print_results


def command(
    model: ModelPath,
    dataset: DatasetPath,
    results: ResultsPath = Path("-"),
    task: Task = None,
    accepted: Accepted = False,
    form: ResultFormat = "table",
) -> None:
    """Re-judge any system's candidates with a model's verifier."""
    loaded, data = registry.load_model(model), registry.load_dataset(dataset)
    print_results(loaded.verify(data, file_or_input(results), task=task, accepted=accepted), form)
