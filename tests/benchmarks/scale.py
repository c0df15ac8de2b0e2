"""Every plugin and command on generated documents of three sizes, beside the fastest peers."""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import faiss
import numpy as np
import pyarrow as pa
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

from crossrank.core import Dataset, Sphere, blocks
from crossrank.core.data.dataset import View
from crossrank.core.data.vectors import vector_column
from crossrank.core.retrieval.fitted import training_rows, training_set
from crossrank.core.retrieval.fitting import fit_ranker
from crossrank.core.retrieval.mapped import as_ranker
from crossrank.core.retrieval.scoring import word_scores
from crossrank.plugins.mappers.ridge import Ridge
from crossrank.plugins.rankers.knn import Knn
from crossrank.plugins.rankers.mlr import Mlr
from crossrank.registry import fit, load_dataset, load_model
from crossrank.registry.building import choose
from crossrank.registry.discovery import installed
from tests.benchmarks.support import command, dataset, print_table, seconds
from tests.generated import write_documents

PARTS = os.environ.get("CROSSRANK_SCALE", "kernels plugins commands million examples").split()


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def training_of(data):
    return training_set(data, training_rows(data, maps=False), 0)[1]


def cell(measured):
    return "{:.2f} s, {:.0f} MB".format(*measured)


def kernels(data, work):
    """On Corel's DINOv2 vectors, with the same settings on both sides."""
    square = np.ones((3000, 3000), np.float32)
    peak = 2 * 3000**3 / seconds(lambda: square @ square.copy(), 3)
    corel = dataset(data, "corel", "dinov2")
    train = training_of(corel)
    points = Sphere.fit(train.images.vectors)(train.images.vectors)
    truth, pairs, (n, d) = train.labels.yes.toarray(), train.labels.yes.tocoo(), points.shape
    ridge, knn = Ridge(gamma=2.0, penalty=0.2), Knn().fit(train)
    model, peer = (
        ridge.fit(train),
        KernelRidge(alpha=0.2, kernel="rbf", gamma=1.0).fit(points, truth),
    )
    voters = KNeighborsRegressor(50, weights="distance").fit(points, truth)
    words = truth.shape[1]
    cases = {
        "`ridge` fit, with leave-one-out; the peer without": (
            lambda: ridge.fit(train),
            lambda: peer.fit(points, truth),
            2 * n * n * d + 2 * n**3 / 3 + 4 * n * n * words,
        ),
        "`ridge` scoring": (
            lambda: model.score_words(train.images),
            lambda: peer.predict(points),
            2 * n * n * (d + words),
        ),
        "`knn` scoring": (
            lambda: knn.score_words(train.images),
            lambda: voters.predict(points),
            2 * n * n * d,
        ),
        "`mlr` fit": (
            lambda: Mlr().fit(train),
            lambda: LogisticRegression(C=10, max_iter=60).fit(points[pairs.row], pairs.col),
            None,
        ),
    }
    rows = []
    for name, (ours, theirs, operations) in cases.items():
        mine, other = seconds(ours, 2), seconds(theirs, 2 if operations else 1)
        rows.append(
            [
                name,
                mine,
                other,
                f"{other / mine:.1f}x",
                operations and f"{operations / mine / peak:.0%}",
            ]
        )
    print_table(
        f"Beside scikit-learn; matrix products reach {peak / 1e9:.0f} GFLOP/s",
        ["Work", "Seconds", "Peer", "Ratio", "Share of that rate"],
        rows,
    )

    real = np.vstack(
        [dataset(data, name, "dinov2").images.regions.values for name in ("corel", "ucm")]
    )
    order = np.random.default_rng(0).permutation(len(real))
    table = pa.table(
        {
            "id": order.astype(str),
            "image_vector": vector_column(real[order]),
            "tags": [["a"]] * len(real),
        }
    )
    views = {"image_vector": View(real.shape[1])}
    gallery = Dataset(table[200:], views).save(work / "real")
    model = fit(Dataset(table[:50], views), ranker="frequency", verifier="none")
    by_example(
        f"{len(gallery):,} DINOv2 region vectors", model, gallery, Dataset(table[:200], views)
    )


def by_example(title, model, gallery, examples):
    sphere, index = (
        Sphere.fit(gallery.images[:: -(-len(gallery) // 4000)].vectors),
        faiss.IndexFlatIP(gallery.views["image_vector"].dimensions),
    )
    for rows in blocks(len(gallery), 8192):
        index.add(sphere(gallery.images[rows].vectors))
    asked = sphere(examples.images.vectors)
    found = np.array(model.similar(gallery, examples)["item"]).reshape(-1, 10)
    exact = np.array(gallery.ids)[index.search(asked, 10)[1]]
    recall = np.mean([np.isin(a, b).mean() for a, b in zip(found, exact, strict=True)])
    rows = []
    for count in (1, len(examples)):
        some = Dataset(examples.table[:count], examples.views)
        ours = seconds(lambda some=some: model.similar(gallery, some), 3)
        theirs = seconds(lambda count=count: index.search(asked[:count], 10), 3)
        rows.append([count, 1000 * ours, 1000 * theirs, f"{theirs / ours:.1f}x"])
    print_table(
        f"Search by example in {title}: recall@10 {recall:.3f}",
        ["Queries", "ms", "faiss IndexFlatIP, ms", "Ratio"],
        rows,
    )


def plugins(data, work):
    sizes = [(300, 260), (3000, 260), (30_000, 260), (3000, 5000)]
    trains = [
        training_of(write_documents(work / f"p{i}", n, words, 128))
        for i, (n, words) in enumerate(sizes)
    ]
    rows = []
    for entry in [*installed().entries("ranker"), *installed().entries("mapper")]:
        ranker, cells = as_ranker(choose(installed(), "ranker", entry.name).settings), []
        for train in trains:
            model, fitting = timed(lambda train=train, ranker=ranker: fit_ranker(ranker, train))
            _, scoring = timed(
                lambda train=train, model=model: word_scores(
                    model, train.images[:300], train.labels.words
                )
            )
            cells.append(f"{fitting:.2f}; {1000 * scoring:.0f}")
        rows.append([f"`{entry.name}`", *cells])
    header = [f"{n:,} rows, {words:,} words" for n, words in sizes]
    print_table(
        "Python: seconds to fit; ms to score 300 images (128 dimensions)", ["Plugin", *header], rows
    )


def commands(data, work):
    sizes, columns = [(500, 260), (5000, 260), (50_000, 260), (5000, 5000)], []
    for count, words in sizes:
        documents, model, file, run = (work / name for name in ("c", "m", "c.parquet", "run.jsonl"))
        write_documents(documents, count, words)
        lines = {
            "export": ["export", documents, "-o", file],
            "import": ["import", file, "-o", documents],
            "fit": ["fit", documents, "-o", model],
            "annotate": ["annotate", model, documents, "--format", "jsonl"],
            "search, first": ["search", model, documents, "w3 w9"],
            "search, again": ["search", model, documents, "w4 w20"],
            "score": ["score", documents, run],
            "info": ["info", model],
        }
        columns.append(
            [
                cell(command(*line, repeats=1, output=run if name == "annotate" else None))
                for name, line in lines.items()
            ]
        )
    header = [f"{n:,} rows, {words:,} words" for n, words in sizes]
    print_table(
        "Commands with default settings (768 dimensions)",
        ["Command", *header],
        zip(lines, *columns, strict=True),
    )


def million(data, work):
    documents, model, columns = work / "documents", work / "model", []
    pipelines = {
        "`plsa` with `elm`": ({"dimensions": 18, "regions": 24}, ["--ranker", "plsa"]),
        "default": ({}, []),
    }
    for count in (100_000, 1_000_000):
        column = {}
        for name, (shape, recipe) in pipelines.items():
            shutil.rmtree(documents, ignore_errors=True)
            write_documents(documents, count, **shape)
            column[f"fit, {name}"] = cell(
                command("fit", documents, "-o", model, *recipe, repeats=1)
            )
            column[f"annotate, {name}"] = cell(
                command("annotate", model, documents, "--format", "jsonl", repeats=1)
            )
        column["search, first"] = cell(command("search", model, documents, "w3", repeats=1))
        column["search, cold command"] = cell(command("search", model, documents, "w3 w40"))
        loaded, gallery = load_model(model), load_dataset(documents)
        for query in ("w7", "w7 w90"):
            times = [
                timed(lambda q=query, m=loaded, g=gallery: m.search(g, q))[1] for _ in range(21)
            ]
            column[f"search `{query}`, warm"] = f"{1000 * np.median(times):.1f} ms"
        print(count, column, file=sys.stderr, flush=True)
        columns.append(column.values())
    print_table(
        "1,000 words; memory beyond mapped files",
        ["Work", "100,000", "1,000,000"],
        zip(column, *columns, strict=True),
    )


def examples(data, work):
    gallery = write_documents(work / "documents", 1_000_000)
    first = Dataset(gallery.table[:200], gallery.views)
    by_example(
        "1,000,000 generated vectors",
        fit(first, ranker="frequency", verifier="none"),
        gallery,
        first,
    )


def run(data):
    for part in PARTS:
        with tempfile.TemporaryDirectory() as work:
            globals()[part](data, Path(work))
