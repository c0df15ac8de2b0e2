"""Confidence intervals and paired tests over a measure's units: photos, words or queries."""

from collections.abc import Sequence

import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.parallel import blocks
from crossrank.core.retrieval.metrics import Measure

DRAWS = 2000


def pooled(folds: Sequence[Sequence[Measure]]) -> Measure:
    """Each unit's mean over a fold's seeds, and the folds' units together."""
    parts = [np.mean([seed.parts for seed in fold], axis=0) for fold in folds]
    return Measure(np.concatenate(parts), folds[0][0].combine)


def interval(measure: Measure) -> tuple[float, float]:
    """The central 95% of the figure when its units are drawn again with replacement."""
    rng, units = np.random.default_rng(0), len(measure.parts)
    draws = np.concatenate(
        [
            measure.combine(measure.parts[rng.integers(units, size=shape)].mean(axis=1))
            for shape in _shapes(units)
        ]
    )
    finite = draws[np.isfinite(draws)]
    low, high = np.quantile(finite, [0.025, 0.975]) if len(finite) else (np.nan, np.nan)
    return float(low), float(high)


def paired_p(first: Measure, second: Measure) -> float:
    """Two-sided randomisation test: how often swapping the systems on random units gives as
    large a difference."""
    rng, units = np.random.default_rng(0), len(first.parts)
    means, gaps = [m.parts.mean(axis=0) for m in (first, second)], second.parts - first.parts
    moved = np.concatenate([(rng.random(shape) < 0.5) @ gaps / units for shape in _shapes(units)])
    differences = np.abs(first.combine(means[0] + moved) - first.combine(means[1] - moved))
    smaller = differences < abs(first.value - second.value) - 1e-12
    return float((1 + np.count_nonzero(~smaller)) / (1 + DRAWS))


def holm(p_values: Sequence[float]) -> Floats:
    """Holm's correction for testing several systems against one."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(
        np.array(p_values)[order] * np.arange(len(order), 0, -1)
    )
    return adjusted.clip(max=1)


def _shapes(units: int) -> list[tuple[int, int]]:
    return [(part.stop - part.start, units) for part in blocks(DRAWS, (1 << 21) // units)]
