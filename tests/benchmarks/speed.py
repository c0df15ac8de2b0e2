"""The kernels beside their peers, on the same arrays and threads, and the commands."""

import contextlib
import io
import tempfile
import warnings
from pathlib import Path

import hpelm
import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_info, threadpool_limits

from crossrank.core import BagMixture, Gaussians, Reduction, kmeans, one_blas_thread
from crossrank.core.retrieval.fitted import training_rows, training_set
from crossrank.plugins.verifiers.elm.hidden import HiddenLayer
from crossrank.plugins.verifiers.elm.paper import train_classifiers
from tests.benchmarks.support import SOURCES, command, dataset, print_table, seconds

STEPS = 10


def em_iteration(bags, topics):
    centres = kmeans(bags.values, topics, np.random.default_rng(0))
    mixture = BagMixture(bags, diagonal=False, floor=0.03)

    @one_blas_thread()
    def ours():
        gaussians, weights = Gaussians.around(centres, False), np.ones((topics, len(bags))) / topics
        for _ in range(STEPS):
            expected = mixture.step(gaussians, weights)
            gaussians, weights = expected.gaussians, expected.shares

    def peer(points, steps):
        with warnings.catch_warnings(action="ignore"):
            options = {"tol": 0, "reg_covar": 0.03, "init_params": "random_from_data"}
            GaussianMixture(topics, max_iter=steps, means_init=centres, **options).fit(points)

    # The difference leaves out scikit-learn's start and its last E step.
    theirs = min(
        (seconds(lambda p=points: peer(p, 5), 2) - seconds(lambda p=points: peer(p, 1), 2)) / 4
        for points in (bags.values, bags.values.astype(np.float64))
    )
    return f"EM iteration, {topics} topics", "scikit-learn", seconds(ours) / STEPS, theirs


def word_classifiers(bags, labels, activation, peer_name):
    targets = bags.repeat(labels.yes.toarray())

    def ours():
        layer = HiddenLayer.draw(
            bags.values, 150, "additive", activation, 1, np.random.default_rng(0)
        )
        train_classifiers(layer, bags, labels, 0.0)

    def peer(precision, batch, threads):
        points, targets = inputs[precision]
        with contextlib.redirect_stdout(io.StringIO()), threadpool_limits(threads):
            elm = hpelm.ELM(points.shape[1], labels.words, batch=batch, precision=precision, norm=1)
            elm.add_neurons(150, peer_name)
            elm.train(points, targets, "r")

    inputs = {
        "single": (bags.values, targets),
        "double": (bags.values.astype(np.float64), targets.astype(np.float64)),
    }
    theirs = {
        precision: min(
            seconds(lambda p=precision, b=batch, t=threads: peer(p, b, t), 2)
            for batch in (1000, 10_000, len(targets))
            for threads in (1, None)
        )
        for precision in inputs
    }
    mine = seconds(ours, 9)
    name = f"{labels.words} word classifiers, 150 {activation} nodes"
    return [(name, f"hpelm, {precision}", mine, time) for precision, time in theirs.items()]


def kernels(corel):
    _, train = training_set(corel, training_rows(corel, maps=False), seed=0)
    regions = train.images.regions
    bags = regions.with_values(Reduction.fit(regions.values)(regions.values))
    rows = [em_iteration(bags, 20), em_iteration(bags, 100)]
    rows += word_classifiers(bags, train.labels, "sigmoid", "sigm")
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    print_table(
        f"Kernels: {len(bags.values):,} regions, {blas['num_threads']} threads, "
        f"{blas.get('architecture')} BLAS",
        ["Work", "Peer", "crossrank, ms", "Peer, ms", "Ratio"],
        [
            [work, peer, f"{ours * 1e3:.1f}", f"{theirs * 1e3:.0f}", f"{theirs / ours:.1f}x"]
            for work, peer, ours, theirs in rows
        ],
    )


def commands(data, work):
    corel, model = work / "corel", work / "model"
    lines = {
        "import, 4,999 photos": [
            "import",
            data / SOURCES["corel"],
            "-o",
            corel,
            "--encoder",
            "grid",
        ],
        "fit": ["fit", corel, "-o", model, "--ranker", "plsa:topics=20", "--verifier", "elm"],
        "annotate, 499 photos": ["annotate", model, corel, "--split", "test"],
        "annotate, 4,999 photos": ["annotate", model, corel],
        "search, 499 photos": ["search", model, corel, "tiger water", "--split", "test"],
        "evaluate": ["evaluate", model, corel],
        "demo": ["demo"],
        "--help": ["--help"],
        "plugins list": ["plugins", "list"],
    }
    # A second import would find nothing to encode.
    timed = {
        name: command(*line, repeats=1 if line[0] == "import" else 3)
        for name, line in lines.items()
    }
    rows = [[f"`{name}`", f"{time:.2f}", f"{peak:.0f}"] for name, (time, peak) in timed.items()]
    print_table("Commands, from a cold process", ["Command", "Seconds", "Peak MB"], rows)


def run(data):
    kernels(dataset(data, "corel"))
    with tempfile.TemporaryDirectory() as work:
        commands(data, Path(work))
