"""The paper's rule (section 4): classify regions, and say yes if any region says yes."""

import attrs
import numpy as np

from crossrank.core import (
    Bags,
    Floats,
    Images,
    Labels,
    Targets,
    Training,
    VerifierModel,
    blocks,
    map_bags,
    map_parallel,
    one_blas_thread,
)
from crossrank.plugins.verifiers.elm.hidden import HiddenLayer

_BLOCK_REGIONS = 6144


@attrs.frozen(eq=False)
class RegionClassifiers(VerifierModel):
    """Each word has its own cut: nearly all examples are no, so few outputs ever reach one half."""

    layer: HiddenLayer
    beta: Floats
    cuts: Floats

    @classmethod
    def fit(cls, layer: HiddenLayer, train: Training, penalty: float) -> "RegionClassifiers":
        bags = train.images.regions
        beta = train_classifiers(layer, bags, train.labels, penalty)
        return cls(layer, beta, best_cuts(strongest_outputs(layer, beta, bags), train.labels))

    @property
    def graded(self) -> bool:
        return False

    def probabilities(self, images: Images, ranked: Floats | None) -> Floats:
        return (strongest_outputs(self.layer, self.beta, images.regions) >= self.cuts).astype(float)


@one_blas_thread()
def train_classifiers(layer: HiddenLayer, bags: Bags, labels: Labels, penalty: float) -> Floats:
    """beta (nodes, words) = (H'H + penalty I)^+ H'T, which is eq. 5 at 0 and else solves eq. 6.

    Each region takes its image's words, so H'T is the sum of H over each image times its words,
    and all words share H'H but for the incomplete rows on which they were reviewed.
    """

    def statistics(rows: slice) -> tuple[Floats, Floats]:
        block, complete = bags[rows], labels.complete[rows]
        hidden = layer(block.values)
        shared = hidden if complete.all() else hidden[block.repeat(complete)]
        return shared.T @ shared, block.sum(hidden)

    gram, sums = penalty * np.eye(len(layer)), []
    for block_gram, block_sums in map_parallel(statistics, bags.blocks(_BLOCK_REGIONS)):
        gram += block_gram
        sums.append(block_sums)
    beta = (labels.yes.T @ np.concatenate(sums)).T.astype(np.float64)
    for words, rows in Targets.of_words(labels).patterns():
        own = gram
        if len(rows):
            hidden = layer(np.concatenate([bags[row : row + 1].values for row in rows]))
            own = gram + hidden.T @ hidden
        # H'H was summed in float32, so smaller eigenvalues are rounding.
        beta[:, words] = np.linalg.pinv(own, rtol=1e-7, hermitian=True) @ beta[:, words]
    return np.asarray(beta, np.float32)


def strongest_outputs(layer: HiddenLayer, beta: Floats, bags: Bags) -> Floats:
    """(images, words): the largest output over each image's regions."""
    return map_bags(lambda block: block.max(layer(block.values) @ beta), bags, sum(beta.shape))


def best_cuts(outputs: Floats, labels: Labels) -> Floats:
    """(words,): the output at which yes has the best F1 on each word's known training rows."""
    truth, outputs = labels.yes.T.toarray(), np.where(labels.known(), outputs, -np.inf).T

    def cuts(words: slice) -> Floats:
        order = np.argsort(-outputs[words], axis=1)
        right = np.take_along_axis(truth[words], order, axis=1).cumsum(axis=1)
        f1 = 2 * right / (np.arange(1, len(labels) + 1) + labels.counts[words, None])
        return np.asarray(
            outputs[words][np.arange(len(order)), order[np.arange(len(order)), f1.argmax(axis=1)]]
        )

    found = np.concatenate(list(map_parallel(cuts, blocks(labels.words, 32))))
    # A word never seen as yes, or never as no, has taught its classifier nothing.
    taught = (labels.counts > 0) & (labels.counts < np.isfinite(outputs).sum(axis=1))
    return np.where(taught, found, np.inf)
