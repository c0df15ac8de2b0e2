"""crossrank demo"""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from crossrank import registry
from crossrank.cli.output import print_report, print_results
from crossrank.core import CrossrankError

_SCENES = 400
_NEXT = """
For a folder of your own photos, some of them with keywords:

    crossrank tag FOLDER

Or list them in photos.csv. Leave the tags empty where you want suggestions:

    path,tags
    2024/beach.jpg,sea;sand
    2024/new.jpg,

    crossrank import photos.csv -o photos
    crossrank fit photos -o model
    crossrank annotate model photos --accepted
    crossrank search model photos "sea sand"
    crossrank evaluate model photos"""


def command(
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="DIR", help="Keep the scenes, dataset and model here."
        ),
    ] = None,
) -> None:
    """Run the whole pipeline on generated scenes, offline."""
    from crossrank.cli.scenes import draw_scenes  # Brings in Pillow.

    if output and output.exists() and (output.is_file() or any(output.iterdir())):
        raise CrossrankError(f"{output} exists, so it was left alone. Name a new folder.")
    with ExitStack() as stack:
        folder = output or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        print(f"These {_SCENES} scenes are generated, not photos, and far easier than real ones.")
        table = draw_scenes(folder, _SCENES)
        scenes = registry.import_dataset(table, output and output / "dataset", encoder="grid")
        model = registry.fit(scenes, output and output / "model", ranker="plsa", verifier="elm")

    tests = scenes.table.take(scenes.rows("test")[:3]).select(["id", "tags"]).to_pylist()
    print("\nTags for three scenes that the model never saw:")
    for scene in tests:
        print(f"  {scene['id']} shows {', '.join(scene['tags'])}")
    print()
    print_results(model.annotate(scenes, split="test", top=5).slice(0, 15), "table")
    print('\nSearching for "tiger snow", and for "boat sand", which no scene shows:\n')
    print_results(model.search(scenes, ["tiger snow", "boat sand"], split="test", top=3), "table")
    print("\nOn all the test scenes:\n")
    print_report(model.evaluate(scenes).drop_columns(["rows", "method"]), "table")
    print(_NEXT)
