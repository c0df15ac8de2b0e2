"""Generated data whose right answers are known."""

import numpy as np
import pyarrow as pa

from crossrank.core.retrieval.fitted import training_rows, training_set
from crossrank.registry import import_dataset

WORDS = ["boat", "new york", "sky", "tiger", "tree", "water"]


def planted_rows(count=240, dimensions=5, noise=0.6, seed=0):
    """Each word puts two regions near its own centre into the bag. A quarter are test rows."""
    centres = 2 * np.random.default_rng(99).normal(size=(len(WORDS), dimensions))
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        words = rng.choice(len(WORDS), rng.integers(1, 4), replace=False)
        means = np.vstack([centres[words], centres[words], np.zeros((rng.integers(3), dimensions))])
        rows.append(
            {
                "id": f"row {seed}.{number}",
                "regions": (means + noise * rng.normal(size=means.shape)).tolist(),
                "tags": [WORDS[word] for word in words],
                "split": "train" if number % 4 else "test",
            }
        )
    return rows


def paired_rows(count=300, seed=0):
    """Two views of one hidden vector, near one of four categories, and no words."""
    rng = np.random.default_rng(seed)
    categories = rng.integers(4, size=count)
    hidden = 2 * np.eye(4)[categories] + 0.4 * rng.normal(size=(count, 4))
    views = [hidden @ rng.normal(size=(4, d)) + 0.3 * rng.normal(size=(count, d)) for d in (12, 7)]
    return [
        {
            "image_vector": views[0][n].tolist(),
            "text_vector": views[1][n].tolist(),
            "category": f"c{categories[n]}",
            "split": "train" if n % 4 else "test",
        }
        for n in range(count)
    ]


def dataset_of(rows, output=None, without=()):
    names = [name for name in dict.fromkeys(k for row in rows for k in row) if name not in without]
    return import_dataset(pa.table({n: [row.get(n) for row in rows] for n in names}), output)


def training_of(dataset, seed=0):
    return training_set(dataset, training_rows(dataset, maps=True), seed)[1]


def figure(report, metric, column="value", task=None):
    rows = report.to_pylist()
    return next(r[column] for r in rows if r["metric"] == metric and task in (None, r["task"]))
