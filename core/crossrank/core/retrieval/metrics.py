"""The metrics. ``hits`` (queries, ranks) says whether each ranked item is relevant."""

from collections.abc import Callable

import attrs
import numpy as np

from crossrank.core.arrays import Bools, Floats


def hit_rate(hits: Bools, k: int) -> Floats:
    """1 if any of the first k is relevant. Cross-modal papers call its mean recall@k."""
    return np.asarray(hits[:, :k].any(axis=1), float)


def precision_at(hits: Bools, k: int) -> Floats:
    """The share of the first k that is relevant, or of all if they are fewer."""
    return np.asarray(hits[:, :k].mean(axis=1))


def recall_at(hits: Bools, k: int) -> Floats:
    """The share of all relevant items that is among the first k."""
    return np.asarray(hits[:, :k].sum(axis=1) / hits.sum(axis=1).clip(1))


def ndcg(hits: Bools, k: int) -> Floats:
    """The sum of 1 / log2(1 + i) over the relevant ranks i <= k, over that of the best order."""
    top = hits[:, :k]
    gains = 1 / np.log2(np.arange(top.shape[1]) + 2)
    return np.asarray(top @ gains / np.cumsum(gains)[hits.sum(axis=1).clip(1, len(gains)) - 1])


def percentage_score(hits: Bools, percent: float) -> Floats:
    """1 if a query's own partner is in the first ``percent`` of the list (Du and Yang)."""
    return hit_rate(hits, max(1, int(hits.shape[1] * percent / 100)))


def average_precision(hits: Bools, k: int | None = None, *, within: bool = False) -> Floats:
    """The sum of precision@i over the relevant ranks i <= k, over the number of relevant items.

    trec_eval counts all relevant items; cross-modal papers count those ``within`` the first k.
    """
    top = hits[:, :k]
    precisions = np.cumsum(top, axis=1) / np.arange(1, top.shape[1] + 1)
    relevant = (top if within else hits).sum(axis=1)
    return np.asarray((precisions * top).sum(axis=1) / relevant.clip(1))


def reliability(probabilities: Floats, truth: Bools) -> Floats:
    """(bins, 2): the mean probability and the share right, in each tenth that has ten cells."""
    bins = (probabilities * 10).clip(0, 9).astype(int)
    counts = np.bincount(bins)
    sums = np.column_stack(
        [np.bincount(bins, weights) for weights in (probabilities.clip(0), truth)]
    )
    return np.asarray(sums[counts >= 10] / counts[counts >= 10, None])


def calibration_gaps(probabilities: Floats, truth: Bools) -> Floats:
    """(rows, 10): each row's mean of probability less truth, within each tenth of probability."""
    bins = (probabilities * 10).clip(0, 9).astype(int)[:, :, None] == np.arange(10)
    return np.asarray(((probabilities - truth)[:, :, None] * bins).mean(axis=1))


def calibration_error(means: Floats) -> Floats:
    """Expected calibration error: the sum of the mean gaps' sizes. Lower is better."""
    return np.asarray(np.abs(means).sum(axis=-1))


def f1_of_means(means: Floats) -> Floats:
    """2PR / (P + R), from the mean precision and mean recall on the last axis."""
    precision, recall = np.moveaxis(means, -1, 0)
    return np.asarray(2 * precision * recall / np.maximum(precision + recall, 1e-300))


def ratio_of_means(means: Floats) -> Floats:
    """The first mean over the second; NaN where that is zero."""
    part, whole = np.moveaxis(means, -1, 0)
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def _as_columns(parts: Floats) -> Floats:
    return parts[:, None] if parts.ndim == 1 else parts


def _only_mean(means: Floats) -> Floats:
    return means[..., 0]


@attrs.frozen(eq=False)
class Measure:
    """A figure, kept as ``parts`` (units, k) for each query, photo or word so that it can be
    resampled. ``combine`` makes it from their means."""

    parts: Floats = attrs.field(converter=_as_columns)
    combine: Callable[[Floats], Floats] = _only_mean

    @property
    def value(self) -> float:
        return float(self.combine(self.parts.mean(axis=0)))
