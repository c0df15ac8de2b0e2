"""pLSA and the ELM verifier on the Corel test split, and with the same defaults elsewhere."""

import numpy as np

from crossrank.registry import fit
from tests.benchmarks.support import dataset, figures, print_table

METRICS = [
    ("annotate", "HitRate@3"),
    ("annotate", "F1@5"),
    ("search", "word mAP"),
    ("search", "caption precision@10"),
    ("annotate", "accepted precision"),
    ("annotate", "accepted recall"),
]
HEADER = ["System", *(metric for _, metric in METRICS)]
SEEDS = range(5)


def row(name, reports, column):
    """Seed 0's figure, and the range over all seeds."""
    cells = []
    for key in METRICS:
        values = [report[key][column] if key in report else None for report in reports]
        spread = None not in values and np.ptp(values) > 0
        cells.append(
            f"{values[0]:.3f} ({min(values):.3f}-{max(values):.3f})" if spread else values[0]
        )
    return [name, *cells]


def run(data):
    corel = dataset(data, "corel")

    def reports(**recipe):
        return [figures(fit(corel, seed=seed, **recipe), corel) for seed in SEEDS]

    default = reports(ranker="plsa:topics=20", verifier="elm")
    paper = reports(ranker="plsa:topics=20", verifier="elm:rule=paper")
    literal = reports(ranker="plsa:topics=20,score=paper", verifier="elm:rule=paper")
    rows = [
        row("frequency, or chance", default, "baseline"),
        row("`plsa`", default, "ranker_alone"),
        row("`plsa` with `elm`", default, "value"),
        row("`elm` alone", default, "verifier_alone"),
        row("`cca` with `elm`", reports(mapper="cca", verifier="elm"), "value"),
        row("`plsa` with `elm:rule=paper`", paper, "value"),
        row("`plsa:score=paper`", literal, "ranker_alone"),
        row("`plsa:score=paper` with `elm:rule=paper`", literal, "value"),
    ]
    print_table("Corel test split: seed 0 (range over five seeds)", HEADER, rows)

    rows = []
    for name in ("ucm", "blobs", "regions"):
        other = dataset(data, name)
        report = [figures(fit(other, ranker="plsa", verifier="elm"), other)]
        for system, column in (
            ("baseline",) * 2,
            ("`plsa`", "ranker_alone"),
            ("with `elm`", "value"),
        ):
            rows.append(row(f"{name}: {system}", report, column))
    print_table("The same defaults on other collections", HEADER, rows)
