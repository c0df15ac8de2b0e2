"""Fusion beside its parts, and 'score' beside trec_eval's Python port."""

import tempfile
from pathlib import Path

import ir_measures
from ir_measures import AP, P, nDCG

from crossrank.core import Dataset
from crossrank.registry import (
    fit,
    qrels,
    score_results,
    write_qrels,
    write_results,
)
from tests.benchmarks.support import dataset, figures, print_table, seconds

SPECS = ["plsa", "knn", "mlr", "plsa+knn", "plsa+knn+mlr"]
METRICS = [("annotate", "HitRate@3"), ("annotate", "F1@5"), ("search", "word mAP")]


def run(data):
    corel = dataset(data, "corel")
    fusion(corel)
    scoring(corel)


def fusion(corel):
    rows = []
    for spec in SPECS:
        report = figures(fit(corel, ranker=spec, verifier="none"), corel)
        rows.append([f"`{spec}`", *(report[metric]["value"] for metric in METRICS)])
    print_table("Fusion on Corel, unverified", ["Ranker", *(name for _, name in METRICS)], rows)


def scoring(corel):
    """Every tagged photo for every word, from a TREC file to three figures."""
    corel = Dataset.from_frame(corel.table.filter(corel.word_lists.is_valid()), like=corel)
    model = fit(corel, ranker="cca", verifier="none")
    results, measures = model.search(corel, model.words, top=len(corel)), [AP, P @ 10, nDCG @ 10]
    with tempfile.TemporaryDirectory() as folder:
        run, truth = Path(folder, "run.trec"), Path(folder, "truth.qrels")
        with run.open("w") as out:
            write_results(results, out, "trec")
        write_qrels(qrels(corel, "search", split="all"), truth)
        found = {}

        def ours():
            report = score_results(corel, run, task="search", split="all")
            found["crossrank"] = report["value"].to_pylist()

        def theirs():
            files = ir_measures.read_trec_qrels(str(truth)), ir_measures.read_trec_run(str(run))
            report = ir_measures.pytrec_eval.calc_aggregate(measures, *files)
            found["ir-measures"] = [report[measure] for measure in measures]

        times = [seconds(work, 3) for work in (ours, theirs)]
    rows = [
        [name, time, *values] for time, (name, values) in zip(times, found.items(), strict=True)
    ]
    print_table(f"Scoring {len(results):,} results", ["", "Seconds", *map(str, measures)], rows)
