"""What the benchmarks share: their data, timing, and printing."""

import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import psutil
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
    if source.suffix != ".csv":
        return import_dataset(source)
    return import_dataset(source, store_for(f"{name}-{encoder}"), encoder=encoder)


def store_for(name):
    """Encoded photos are kept between runs, since encoding takes longest."""
    return Path(os.environ.get("CROSSRANK_BENCHMARK_STORE") or ".benchmarks", name)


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


def command(*arguments, repeats=3, output=None):
    """The shortest wall time in seconds of a crossrank command, and its peak memory in MB beyond
    mapped files, sampled every 10 ms."""
    program = [Path(sys.executable).with_name("crossrank"), *map(str, arguments)]
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    times, peak = [], 0
    for _ in range(repeats):
        with Path(output or os.devnull).open("wb") as out, tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            process = psutil.Popen(program, stdout=out, stderr=errors, env=environment)
            while process.poll() is None:
                memory = process.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
                time.sleep(0.01)
            times.append(time.perf_counter() - start)
            errors.seek(0)
            assert process.returncode == 0, errors.read().decode()
    return min(times), peak / 2**20


def print_table(title, header, rows):
    def cell(value):
        return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
