"""A comparison's headline figures for people: a row for each system."""

from typing import Any

import pyarrow as pa

_HEADLINES = {
    ("annotate", "HitRate@3"): "HitRate@3",
    ("annotate", "F1@5"): "F1@5",
    ("search", "word mAP"): "word mAP",
    ("search", "caption precision@10"): "caption P@10",
    ("match from image", "mAP@50"): "mAP@50 I>T",
    ("match from text", "mAP@50"): "mAP@50 T>I",
    ("match from image", "recall@10"): "R@10 I>T",
    ("match from text", "recall@10"): "R@10 T>I",
}
LEGEND = (
    "± is half the 95% interval. * is the best, or not significantly below it (p >= 0.05). "
    "For HitRate@3 and F1@5, chance gives the commonest words."
)


def summarise(table: pa.Table) -> list[dict[str, Any]]:
    rows = [row for row in table.to_pylist() if (row["task"], row["metric"]) in _HEADLINES]
    present = {(row["task"], row["metric"]) for row in rows}
    blank = dict.fromkeys(title for key, title in _HEADLINES.items() if key in present)
    systems: dict[tuple[str, str | None], dict[str, Any]] = {}
    for row in rows:
        times = {"fit s": row["fit_seconds"], "query ms": row["query_ms"]}
        names = {"ranker": row["ranker"], "verifier": row["verifier"]}
        system = systems.setdefault((row["ranker"], row["verifier"]), names | blank | times)
        mark = "*" if row["p_best"] is None or row["p_best"] >= 0.05 else ""
        half = (row["high"] - row["low"]) / 2
        system[_HEADLINES[row["task"], row["metric"]]] = f"{row['value']:.3f} ±{half:.3f}{mark}"
    return list(systems.values())
