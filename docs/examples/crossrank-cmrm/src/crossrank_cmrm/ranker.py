"""A cross-media relevance model: an image takes the words of those likeliest to have made it."""

import attrs
import numpy as np

from crossrank.core import (
    Bags,
    Floats,
    Images,
    Labels,
    Ranker,
    RankerModel,
    Reduction,
    Sparse,
    Training,
    indicator,
    kmeans,
    nearest_centres,
    setting,
)


@attrs.frozen
class CmrmRanker(Ranker):
    """A cross-media relevance model over regions that are quantised into blobs."""

    blobs: int = setting(500, "The size of the visual vocabulary.", minimum=2)
    smoothing: float = setting(
        0.9, "The collection's share in an image's blobs.", minimum=0.01, maximum=0.99
    )

    def fit(self, train: Training) -> "CmrmModel":
        regions = train.images.regions
        reduction = Reduction.fit(regions.values, 32)
        points = reduction(regions.values)
        centres = kmeans(points, min(self.blobs, len(points) // 10 + 1), train.rng())
        counts = blob_counts(regions.with_values(points), centres)

        # P(b | J) = (1 - s) own + s common. Its log, less what every J shares, stays sparse.
        common = counts.sum(axis=0) / len(points)
        lift = counts.copy()
        own = counts.data / np.repeat(regions.sizes, np.diff(counts.indptr))
        lift.data = np.log1p((1 / self.smoothing - 1) * own / common[counts.indices])
        return CmrmModel(reduction, centres, lift, train.labels)


@attrs.frozen(eq=False)
class CmrmModel(RankerModel):
    reduction: Reduction
    centres: Floats  # (blobs, dimensions)
    lift: Sparse  # (training images, blobs)
    labels: Labels

    def score_words(self, images: Images) -> Floats:
        """P(w | I): the sum over training images J of P(w | J) P(J | the blobs of I)."""
        regions = images.regions.with_values(self.reduction(images.regions.values))
        likelihood = self.lift @ blob_counts(regions, self.centres).T.toarray()
        weights = np.exp(likelihood - likelihood.max(axis=0))
        # An image votes only on the words that are known on it: unknown is not no.
        voters = self.labels.complete @ weights + self.labels.reviewed.T @ weights
        votes = self.labels.yes.T @ weights + 0.01 * self.labels.frequencies[:, None]
        return np.asarray((votes / (voters + 0.01)).T)


def blob_counts(regions: Bags, centres: Floats) -> Sparse:
    """(images, blobs): how many of each image's regions lie nearest to each centre."""
    blobs = nearest_centres(regions.values, centres)
    each, images = np.arange(len(blobs)), regions.repeat(np.arange(len(regions)))
    owners = indicator(images, each, (len(regions), len(blobs)))
    return owners @ indicator(each, blobs, (len(blobs), len(centres)))
