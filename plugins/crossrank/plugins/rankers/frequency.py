"""The baseline that ignores the image."""

import attrs
import numpy as np

from crossrank.core import Floats, Images, Ranker, RankerModel, Training


@attrs.frozen
class Frequency(Ranker):
    """A baseline: every image gets the commonest words."""

    def fit(self, train: Training) -> "FrequencyModel":
        return FrequencyModel(train.labels.frequencies)

    def fit_held_out(self, train: Training) -> tuple["FrequencyModel", Floats]:
        """Refitted on folds, a word would score lowest just where it is held out, and a verifier
        would learn from that artefact. The verifier knows the overall frequencies anyway."""
        model = self.fit(train)
        return model, model.score_words(train.images[train.held_rows])


@attrs.frozen(eq=False)
class FrequencyModel(RankerModel):
    frequencies: Floats

    def score_words(self, images: Images) -> Floats:
        return np.tile(self.frequencies, (len(images), 1))
