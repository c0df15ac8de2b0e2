"""Weighted tag propagation from the nearest training images."""

import attrs

from crossrank.core import (
    Floats,
    Images,
    Neighbours,
    Ranker,
    RankerModel,
    Sphere,
    Training,
    setting,
)


@attrs.frozen
class Knn(Ranker):
    """A baseline: the words of the nearest training images, weighted by their distance."""

    neighbours: int = setting(50, "The training images that vote.", minimum=1)
    sharpness: float = setting(
        4.0, "The last of them weighs exp(-sharpness) of the first.", minimum=0, maximum=50
    )

    def fit(self, train: Training) -> "KnnModel":
        sphere = Sphere.fit(train.images.vectors)
        points = sphere(train.images.vectors)
        return KnnModel(sphere, Neighbours(points, train.labels, self.neighbours, self.sharpness))

    def fit_held_out(self, train: Training) -> tuple["KnnModel", Floats]:
        model, held = self.fit(train), train.held_rows
        groups = (train.groups[held], train.groups)
        return model, model.neighbours.words(model.neighbours.points[held], groups)


@attrs.frozen(eq=False)
class KnnModel(RankerModel):
    sphere: Sphere
    neighbours: Neighbours

    def score_words(self, images: Images) -> Floats:
        return self.neighbours.words(self.sphere(images.vectors))
