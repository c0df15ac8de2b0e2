"""EM for Gaussians over bags of regions, where each bag has its own mixing weights."""

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.data.bags import Bags
from crossrank.core.numerics.gaussians import Gaussians, expand, relative_exp
from crossrank.core.parallel import map_parallel

# Expanded regions are kept between iterations up to this size; the rest are expanded each time.
CACHE_BYTES = 256 << 20
_BLOCK_REGIONS = 4096


@attrs.frozen
class Expectations:
    """What an E step gives: the next Gaussians, (topics, bags) mean responsibilities, and each
    bag's log-likelihood summed over its regions."""

    gaussians: Gaussians
    shares: Floats
    log_likelihood: float


class BagMixture:
    """Standardised bags, cut into blocks and expanded once, ready for any number of EM steps."""

    def __init__(self, bags: Bags, diagonal: bool, floor: float) -> None:
        self.bags, self.diagonal, self.floor = bags, diagonal, floor
        self._blocks = [(rows, bags[rows]) for rows in bags.blocks(_BLOCK_REGIONS)]
        block_bytes = expand(bags.values[:1], diagonal).nbytes * _BLOCK_REGIONS
        kept = self._blocks[: CACHE_BYTES // block_bytes]
        self._cache = list(map_parallel(lambda block: expand(block[1].values, diagonal), kept))

    def _expanded(self, index: int) -> Floats:
        if index < len(self._cache):
            return self._cache[index]
        return expand(self._blocks[index][1].values, self.diagonal)

    def step(self, gaussians: Gaussians, weights: Floats) -> Expectations:
        """One E and M step under ``weights`` (topics, bags), the mixing weights of each bag.

        The likelihood returned is the mean over regions of log sum_z P(f | z) P(z | d).
        """
        natural = gaussians.natural
        log_weights = np.log(weights.clip(1e-30), dtype=np.float32)

        def block_step(index: int) -> tuple[Floats, Floats, float]:
            rows, bags = self._blocks[index]
            expanded = self._expanded(index)
            joint = natural @ expanded
            joint += bags.spread(log_weights[:, rows])
            largest = relative_exp(joint)
            total = joint.sum(axis=0)
            joint *= 1 / total
            likelihood = (np.log(total) + largest).sum(dtype=np.float64)
            return joint @ expanded.T, bags.collect(joint), likelihood

        sums = np.zeros(natural.shape)
        shares, likelihood = [], 0.0
        for statistics, share, part in map_parallel(block_step, range(len(self._blocks))):
            sums += statistics
            shares.append(share)
            likelihood += part
        return Expectations(
            self._maximise(sums), np.hstack(shares), likelihood / len(self.bags.values)
        )

    def start(self, weights: Floats) -> Gaussians:
        """The Gaussians that result if each region takes its bag's ``weights`` (topics, bags)."""

        def block_sums(index: int) -> Floats:
            rows, bags = self._blocks[index]
            shares = bags.spread(weights[:, rows].clip(1e-15).astype(np.float32))
            return (shares @ self._expanded(index).T).astype(np.float64)

        return self._maximise(np.sum(list(map_parallel(block_sums, range(len(self._blocks)))), 0))

    def _maximise(self, sums: Floats) -> Gaussians:
        return Gaussians.from_statistics(sums, self.bags.values.shape[1], self.diagonal, self.floor)
