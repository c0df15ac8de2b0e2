"""The photos that are like one photo, and how sure it is that they share a tag with it."""

from functools import cached_property
from pathlib import Path

import attrs
import numpy as np
import pyarrow as pa

from crossrank import registry
from crossrank.core import CrossrankError, Dataset, Floats, fit_logistic, sigmoid
from crossrank.plugins.library.gallery import PLAUSIBLE, Matches, ranked
from crossrank.plugins.library.index import Index, Status
from crossrank.plugins.library.indexing import paths_of
from crossrank.plugins.library.learning import FEWEST_TAGGED
from crossrank.plugins.library.library import Library
from crossrank.plugins.library.likeness import Likeness

_MOST_TAGGED = 600
# A tag on more of the tagged photos than this, such as a year, does not make two of them alike.
_TELLING_SHARE = 0.5
# Near-copies and other frames of one scene are accepted, with or without tags to calibrate on.
_SAME_SCENE = 0.8


@attrs.frozen(eq=False)
class Similar:
    index: Index
    dataset: Dataset
    folder: Path

    @classmethod
    def of(cls, library: Library, index: Index) -> "Similar":
        dataset = Dataset.open(library.state.path / "vectors")
        if paths_of(dataset) != index.paths:
            raise CrossrankError("The index is being rebuilt. Try again when that has ended.")
        return cls(index, dataset, library.folder)

    def to_file(self, photo: Path) -> Matches:
        """``photo`` may lie outside the library, or be named relative to it."""
        file = (photo if photo.exists() else self.folder / photo).absolute()
        if not file.is_file():
            raise CrossrankError(f"There is no photo at {photo}.")
        file = file.parent.resolve() / file.name
        name = file.relative_to(self.folder).as_posix() if file.is_relative_to(self.folder) else ""
        if name in self.index.paths:
            return self.to_row(self.index.paths.index(name))
        encoder = next(view.encoder for view in self.dataset.views.values())
        example = registry.import_dataset(pa.table({"path": [str(file)]}), encoder=encoder)
        return self._matches(self._likeness.cosines(example.images.vectors[0]), None)

    def to_row(self, row: int) -> Matches:
        return self._matches(self._likeness.unit @ self._likeness.unit[row], row)

    def _matches(self, cosines: Floats, own_row: int | None) -> Matches:
        others = np.arange(len(cosines)) != own_row
        same = others & (cosines >= _SAME_SCENE)
        if self._curve is None:
            return ranked(cosines, same, others & (cosines > 0))
        probability = sigmoid(self._curve[0] + self._curve[1] * cosines.astype(np.float64))
        # Photos that are no nearer than average share a common tag by chance alone.
        plausible = others & (probability >= PLAUSIBLE) & (cosines > 0.1)
        return ranked(
            probability, same | (plausible & (probability >= self.index.target)), plausible
        )

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness.of(self.dataset)

    @cached_property
    def _curve(self) -> Floats | None:
        """The log-odds that two tagged photos share a tag, as a line in their cosine."""
        own = self.index.facts[self.index.facts["status"] == Status.OWN]
        rows = np.unique(own["row"])
        if len(rows) < FEWEST_TAGGED:
            return None
        rows = rows[:: -(-len(rows) // _MOST_TAGGED)]
        own = own[np.isin(own["row"], rows)]
        tags = np.zeros((len(rows), len(self.index.words)), np.float32)
        tags[np.searchsorted(rows, own["row"]), own["word"]] = 1
        tags = tags[:, tags.mean(axis=0) <= _TELLING_SHARE]
        pairs, unit = np.triu_indices(len(rows), 1), self._likeness.unit[rows]
        shared, cosines = (tags @ tags.T)[pairs] > 0, (unit @ unit.T)[pairs]
        features = np.stack([np.ones(len(cosines)), cosines])
        curve = fit_logistic(features, shared, np.ones(len(cosines)), np.array([-2.0, 6.0]))
        return curve if shared.any() and curve[1] > 0 else None
