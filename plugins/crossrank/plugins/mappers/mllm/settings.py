"""The ``mllm`` mapper: its settings, and fitting each direction."""

import attrs
import numpy as np

from crossrank.core import (
    Floats,
    Mapper,
    Training,
    kmeans,
    map_parallel,
    nearest_centres,
    run_em,
    setting,
)
from crossrank.plugins.mappers.mllm.mixture import (
    Costs,
    LocalMaps,
    global_map,
    neighbourhoods,
    soften,
    temperature_for,
)
from crossrank.plugins.mappers.mllm.parts import Parts
from crossrank.plugins.mappers.mllm.scoring import MllmModel


@attrs.frozen
class Mllm(Mapper):
    """A mixture of local, non-negative, low-rank linear mappings, in each direction."""

    components: int = setting(20, "The local mappings, the paper's M.", minimum=1, maximum=500)
    rank: int = setting(10, "The concepts of each mapping, the paper's K.", minimum=1, maximum=200)
    smoothness: float = setting(3.0, "The weight of the Frobenius norms of U and W.", minimum=0)
    sparseness: float = setting(0.1, "The weight of the sums of U and W.", minimum=0)
    temperature: float | None = setting(
        None,
        "Softens EM's responsibilities; 1 is the paper's, and auto shares each row among a few.",
        minimum=1,
    )
    floor: float = setting(
        1.0, "The least variance, as a share of the data's mean one.", minimum=1e-4
    )
    iterations: int = setting(30, "The most EM steps in each direction.", minimum=1)

    def fit(self, train: Training) -> MllmModel:
        views = (train.images.vectors, train.texts)
        images, texts = map(Parts.fit, views)
        pairs = [
            (images.inputs(views[0]), texts.outputs(views[1])),
            (texts.inputs(views[1]), images.outputs(views[0])),
        ]
        (forward, _), (backward, _) = map_parallel(
            lambda pair: self.fit_direction(*pair, train.rng()), pairs
        )
        return MllmModel.of(images, texts, forward, backward, train)

    def fit_direction(
        self, x: Floats, y: Floats, rng: np.random.Generator
    ) -> tuple[LocalMaps, list[float]]:
        """EM from k-means (section 2.3), and the history of minus eq. 10 over the rows."""
        count = self.components
        floors = [max(self.floor * float(view.var(axis=0).mean()), 1e-6) for view in (x, y)]
        costs = Costs(self.smoothness, self.sparseness, *floors)
        nearest = nearest_centres(x, kmeans(x, count, rng))
        members = (np.arange(count)[:, None] == nearest).astype(np.float32) + np.float32(1e-6)
        u, w = global_map(x, y, self.rank, rng)
        errors = np.square(y - x @ w.T @ u.T).mean(axis=0).clip(costs.output_floor)
        start = LocalMaps(
            members.mean(axis=1) / members.mean(axis=1).sum(),
            neighbourhoods(x, members, costs),
            *(np.repeat(shared[None], count, axis=0) for shared in (w, u, errors)),
        )
        temperature = self.temperature or temperature_for(start.log_joint(x, y), count / 12)

        def step(maps: LocalMaps) -> tuple[LocalMaps, float]:
            shares, likelihoods = soften(maps.log_joint(x, y), temperature)
            objective = (likelihoods.sum(dtype=np.float64) - maps.cost(costs)) / len(x)
            return maps.maximised(x, y, shares, costs), float(objective)

        return run_em(step, start, self.iterations, 1e-4, "Local mappings")
