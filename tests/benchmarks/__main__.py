"""python -m tests.benchmarks DATA [NAME...] prints the tables of docs/benchmarks.md."""

import argparse
import importlib
from pathlib import Path

NAMES = [
    "quality",
    "speed",
    "papers",
    "pretrained",
    "promise",
    "encoders",
    "composing",
    "library",
    "scale",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder of public data sets")
parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; all by default")
arguments = parser.parse_args()
for name in arguments.names or NAMES:
    importlib.import_module(f"tests.benchmarks.{name}").run(arguments.data.resolve())
