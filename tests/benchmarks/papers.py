"""Every table and figure of both papers, and the mappers' speed beside their peers."""

import tempfile
import warnings
from pathlib import Path

import attrs
import numpy as np
from cca_zoo.linear import CCA, RidgeCCA
from cca_zoo.nonparametric import KCCA
from sklearn import cross_decomposition

from crossrank.core import Sphere, unit_rows
from crossrank.core.comparing.comparison import CHANCE
from crossrank.core.comparing.details import THRESHOLDS
from crossrank.core.comparing.measured import PERCENTS
from crossrank.core.retrieval import metrics
from crossrank.core.retrieval.fitted import training_rows, training_set
from crossrank.core.retrieval.ranking import top_ranked
from crossrank.plugins.mappers.cca import Cca
from crossrank.plugins.mappers.kcca import Kcca
from crossrank.registry import compare, fit
from tests.benchmarks.support import command, dataset, print_table, seconds

HIT, CAPTION = ("annotate", "HitRate@3"), ("search", "caption precision@10")
F1, MAP = ("annotate", "F1@5"), ("search", "word mAP")
PAPER, TOPICS = "elm:rule=paper", (20, 30, 40)
MLLM = {"wikipedia": "mllm:components=15,rank=8", "blobs": "mllm:components=50,rank=15"}
SIDES = ("match from image", "match from text")


def values(comparison, ranker, verifiers, keys):
    found = [comparison.measure((ranker, verifier), key) for key in keys for verifier in verifiers]
    return [measure and measure.value for measure in found]


def annotation(corel):
    rankers = ["plsa", "bayes", "latent", "latent:method=plsa", "mlr", "knn", "ridge", "frequency"]
    found = compare(corel, rankers, verifiers=["elm"], seeds=3)
    print_table(
        "Default settings, alone and with `elm`",
        ["Ranker", "HitRate@3", "with `elm`", "F1@5", "with `elm`", "word mAP", "with `elm`"],
        [[f"`{r}`", *values(found, r, [None, "elm"], [HIT, F1, MAP])] for r in rankers],
    )
    found = compare(
        corel, ["plsa", "bayes", "latent", "mlr"], verifiers=[PAPER], topics=TOPICS, seeds=3
    )
    print_table(
        f"By topics, alone and with `{PAPER}`",
        ["Ranker", "HitRate@3", "verified", "caption precision@10", "verified"],
        [[f"`{r}`", *values(found, r, [None, PAPER], [HIT, CAPTION])] for r in found.settings],
    )
    depths = [("threshold", str(depth)) for depth in THRESHOLDS]
    print_table(
        f"HitRate@3 by threshold, with `{PAPER}`",
        ["Ranker", *THRESHOLDS],
        [
            [f"`{r}`", *values(found, r, [PAPER], depths)]
            for r in found.settings
            if r.startswith(("plsa", "bayes"))
        ],
    )


def matching(data, name):
    mappers = ["cca", "kcca", MLLM[name], "ridge"]
    found = compare(dataset(data, name), mappers=mappers, verifiers=[], seeds=10)
    rows = {(r["ranker"], r["task"]): r for r in found.table.to_pylist() if r["metric"] == "mAP@50"}
    names = [*mappers, CHANCE[0]]

    def cell(row):
        return f"{row['value']:.3f} ({row['low']:.3f}-{row['high']:.3f})"

    print_table(
        f"{name}: mAP@50 over ten runs (95% interval)",
        ["Mapper", "Image to text", "Text to image"],
        [[f"`{m}`", *(cell(rows[m, side]) for side in SIDES)] for m in names],
    )
    print_table(
        f"{name}: percentage score over ten runs",
        ["Mapper", "From", *(f"{p}%" for p in PERCENTS[:-1])],
        [
            [
                f"`{m}`",
                side.split()[-1],
                *values(found, m, [None], [(side, f"{p}%") for p in PERCENTS[:-1]]),
            ]
            for side in SIDES
            for m in mappers
        ],
    )


def sparseness(blobs):
    """Whether a test text's predicted image lies in a few visual words, and in the right ones."""
    fitted = fit(blobs, mapper=MLLM["blobs"], verifier="none").fitted
    mapper, rows = fitted.ranker.mapper, blobs.rows("test")
    texts = fitted.ranker.texts(blobs.labels(fitted.vocabulary)[rows].yes)
    predicted, truth = mapper.to_image(mapper.texts.inputs(texts)), blobs.images[rows].vectors

    def row(name, vectors):
        shares = -np.sort(-vectors / vectors.sum(axis=1, keepdims=True), axis=1)
        right = np.take_along_axis(truth > 0, top_ranked(vectors, 10), axis=1).mean()
        return [name, float((shares.cumsum(axis=1) < 0.5).sum(axis=1).mean() + 1), float(right)]

    mean = np.tile(blobs.images[blobs.rows("train")].vectors.mean(axis=0), (len(rows), 1))
    print_table(
        "Sparseness of the images that `mllm` predicts from Corel test texts",
        ["Visual words", "Words with half of the mass, of 498", "Of the top ten, in the image"],
        [row("predicted", predicted), row("the mean image", mean), row("the true image", truth)],
    )


def against_peers(data, name):
    documents = dataset(data, name)
    vocabulary, train = training_set(documents, training_rows(documents, maps=True), 0)
    test = documents.training(documents.rows("test"), vocabulary, 0)
    categories = documents.codes("category")[documents.rows("test")]
    views, held = ([t.images.vectors.astype(float), t.texts.astype(float)] for t in (train, test))
    spheres = [Sphere.fit(view) for view in views]
    round_views, round_held = (
        [s(v).astype(float) for s, v in zip(spheres, vs, strict=True)] for vs in (views, held)
    )
    count = min(32, views[1].shape[1] - 1)

    def quality(images, texts):
        scores = unit_rows(np.asarray(images)) @ unit_rows(np.asarray(texts)).T
        hits = [categories[top_ranked(s, 50)] == categories[:, None] for s in (scores, scores.T)]
        return "/".join(f"{metrics.average_precision(h, 50, within=True).mean():.3f}" for h in hits)

    def ours(mapper):
        model = mapper.fit(train)
        mapped = model.map_images(test.images.vectors), model.map_texts(test.texts)
        return seconds(lambda: mapper.fit(attrs.evolve(train)), 3), quality(*mapped)

    def zoo(model, fit_on, held, repeats=3):
        time = seconds(lambda: model.fit(fit_on), repeats)
        # The peer gets our correlation weights too.
        weights = [
            np.corrcoef(a, b)[0, 1]
            for a, b in zip(*(v.T for v in model.transform(fit_on)), strict=True)
        ]
        return time, quality(*(view * np.nan_to_num(weights) for view in model.transform(held)))

    sklearn = cross_decomposition.CCA(count)
    with warnings.catch_warnings(action="ignore"):
        rows = {
            "`cca`": ours(Cca()),
            "cca-zoo CCA": zoo(CCA(count), views, held),
            "cca-zoo RidgeCCA": zoo(
                RidgeCCA(count, shrinkage=1e-4 if name == "wikipedia" else 0.05), views, held
            ),
            "scikit-learn CCA": (
                seconds(lambda: sklearn.fit(*views), 1),
                quality(*sklearn.transform(*held)),
            ),
            "`kcca`": ours(Kcca()),
            "cca-zoo KCCA": zoo(
                KCCA(count, kernel="rbf", gamma=[1.0, 0.25], shrinkage=1e-3),
                round_views,
                round_held,
                1,
            ),
        }
    return [[name, system, time, score] for system, (time, score) in rows.items()]


def run(data):
    annotation(dataset(data, "corel"))
    for name in MLLM:
        matching(data, name)
    sparseness(dataset(data, "blobs"))
    speed(data)


def speed(data):
    rows = [row for name in MLLM for row in against_peers(data, name)]
    print_table("Fitting beside the peers", ["Data", "System", "Seconds", "mAP@50"], rows)
    with tempfile.TemporaryDirectory() as work:
        dataset(data, "blobs").save(blobs := Path(work, "blobs"))
        line = [
            "fit",
            blobs,
            "-o",
            Path(work, "m"),
            "--mapper",
            MLLM["blobs"],
            "--verifier",
            "none",
        ]
        time, peak = command(*line, repeats=1)
    print(
        f"\n`crossrank fit` of `{MLLM['blobs']}` on the Corel blobs: {time:.1f} s, {peak:.0f} MB."
    )
