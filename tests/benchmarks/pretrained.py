"""The default pipeline on pretrained features, its peers, and how the default was chosen."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from crossrank.registry import compare, fit, from_sklearn, import_dataset
from tests.benchmarks.support import SOURCES, dataset, figures, print_table, store_for

KEYS = [
    ("annotate", "F1@5"),
    ("search", "word mAP"),
    ("annotate", "HitRate@3"),
    ("annotate", "accepted precision"),
    ("annotate", "accepted recall"),
]
CANDIDATES = ["ridge", "knn", "mlr", "kcca", "plsa", "bayes", "latent"]


def run(data):
    def row(name, corel, **recipe):
        report = figures(fit(corel, **recipe), corel)
        return [name, *(report[key]["value"] if key in report else None for key in KEYS)]

    dinov2 = dataset(data, "corel", "dinov2")
    rows = [row(f"`{e}`, default", dataset(data, "corel", e)) for e in ("dinov2", "siglip")]
    rows += [row("`dinov2`, low rank forced", dinov2, ranker="ridge:exact=0")]
    rows += [row(f"`dinov2`, `{r}` alone", dinov2, ranker=r, verifier="none") for r in CANDIDATES]
    peers = {
        "scikit-learn logistic regression": make_pipeline(
            StandardScaler(), LogisticRegression(C=0.1)
        ),
        "scikit-learn kNN": make_pipeline(
            StandardScaler(),
            KNeighborsClassifier(10, weights=lambda d: np.exp(-10 * d), metric="cosine"),
        ),
    }
    rows += [
        row(f"`dinov2`, {name}", dinov2, ranker=from_sklearn(peer), verifier="none")
        for name, peer in peers.items()
    ]
    print_table("Corel test split", ["System", *(metric for _, metric in KEYS)], rows)

    ucm = import_dataset(
        data / SOURCES["ucm"], store_for("ucm-dinov2"), encoder="dinov2", text_encoder="minilm"
    )
    found = figures(fit(ucm), ucm)["match from text", "recall@10"]["value"]
    print(
        "\nucm-captions, `dinov2` and `minilm`: a test caption's photo is in its top ten for "
        f"{found:.3f}."
    )

    sets = {
        "Corel, `dinov2`": dinov2,
        "Corel, `grid`": dataset(data, "corel"),
        "ucm, `dinov2`": ucm,
        "Corel blobs": dataset(data, "blobs"),
        "Corel regions": dataset(data, "regions"),
        "birds": import_dataset(data / "miml-birds/miml_birds_random_80train.arff"),
    }
    results = [compare(each, CANDIDATES, verifiers=[], folds=2) for each in sets.values()]
    table = np.array(
        [[r.measure((name, None), KEYS[1]).value for r in results] for name in CANDIDATES]
    )
    print_table(
        "Word mAP of each ranker, cross-validated on training rows",
        ["Ranker", *sets, "Mean"],
        [
            [f"`{name}`", *values, values.mean()]
            for name, values in zip(CANDIDATES, table, strict=True)
        ],
    )
