"""What the benchmarks share: their data, timing, and printing."""

import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from crossrank.registry import import_dataset

SOURCES = {
    "corel": "corel5k/photos.csv",
    "ucm": "ucm-captions/captions.csv",
    "wikipedia": "wikipedia/documents.parquet",
    "blobs": "corel5k-blobs/documents.parquet",
}


@cache
def dataset(data, name, encoder="grid"):
    """``encoder`` applies to the sets that have photos; the others bring their own vectors."""
    if name not in SOURCES:
        return corel_regions(data)
    source = data / SOURCES[name]
    return import_dataset(source, encoder=encoder if source.suffix == ".csv" else None)


def corel_regions(data):
    """Duygulu et al.'s own region vectors for 500 photos; every covariance is singular."""
    folder = data / "corel5k-regions"
    words = (folder / "words").read_text().split()
    counts = np.loadtxt(folder / "test_1_blob_counts", dtype=int).ravel()
    bags = np.split(np.loadtxt(folder / "test_1_blobs"), np.cumsum(counts)[:-1])
    rows = np.loadtxt(folder / "test_1_document_words", dtype=int)
    tags = [[words[number - 1] for number in row if number] for row in rows]
    return import_dataset(pa.table({"regions": [bag.tolist() for bag in bags], "tags": tags}))


def figures(model, data):
    """The model's report, by (task, metric)."""
    return {(row["task"], row["metric"]): row for row in model.evaluate(data).to_pylist()}


def seconds(work, repeats=5):
    """The shortest of several runs, each after the previous one's BLAS threads have gone idle."""
    times = []
    for _ in range(repeats):
        time.sleep(0.2)
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


# The peak that the kernel reports for a child starts from its parent's size, so a small
# process does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments, repeats=3):
    """The shortest wall time in seconds, and the peak memory in MB, of a crossrank command."""
    program = [Path(sys.executable).with_name("crossrank"), *map(str, arguments)]
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    runs = [
        subprocess.check_output([sys.executable, "-c", _MEASURE, *program], env=environment).split()
        for _ in range(repeats)
    ]
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return min(float(run[0]) for run in runs), max(int(run[1]) for run in runs) / unit


def print_table(title, header, rows):
    def cell(value):
        return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
