"""MLLM's batched steps against Du and Yang's equations, one component at a time."""

import numpy as np
import pytest
from scipy.stats import norm

from crossrank.plugins.mappers.mllm.mixture import Costs, soften
from crossrank.plugins.mappers.mllm.settings import Mllm


def views(seed=0):
    """Two clusters, each with its own non-negative map."""
    rng = np.random.default_rng(seed)
    cluster = np.arange(200) % 2
    x = rng.random((200, 6)) + 2 * np.eye(2, 6)[cluster]
    y = np.einsum("noi,ni->no", rng.random((2, 5, 6))[cluster] ** 3, x) + 0.05 * rng.random(
        (200, 5)
    )
    return x.astype(np.float32), y.astype(np.float32)


def fitted(seed=0, **settings):
    options = {"components": 3, "rank": 4, "floor": 0.01, "smoothness": 0.1} | settings
    return Mllm(**options).fit_direction(*views(seed), np.random.default_rng(seed))


def test_the_e_step_and_the_closed_form_updates_are_the_papers():
    (x, y), (maps, _) = views(), fitted()
    logs = np.array(
        [
            np.log(maps.weights[m])
            + norm.logpdf(
                x, maps.neighbourhoods.means[m], maps.neighbourhoods.covariances[m] ** 0.5
            ).sum(1)
            + norm.logpdf(y, x @ (maps.u[m] @ maps.w[m]).T, maps.errors[m] ** 0.5).sum(1)
            for m in range(3)
        ]
    )
    np.testing.assert_allclose(maps.log_joint(x, y), logs, rtol=1e-3, atol=0.02)
    shares = soften(maps.log_joint(x, y), 1)[0]
    np.testing.assert_allclose(shares, np.exp(logs) / np.exp(logs).sum(axis=0), atol=0.01)
    after = maps.maximised(x, y, shares, Costs(0.1, 0.1, 1e-9, 1e-9))
    for m, share in enumerate(shares):
        mean = np.average(x, 0, share)
        residuals = y - x @ (after.u[m] @ after.w[m]).T
        assert after.weights[m] == pytest.approx(share.mean(), abs=1e-5)
        np.testing.assert_allclose(after.neighbourhoods.means[m], mean, atol=1e-4)
        np.testing.assert_allclose(
            after.neighbourhoods.covariances[m], np.average((x - mean) ** 2, 0, share), atol=1e-4
        )
        np.testing.assert_allclose(after.errors[m], np.average(residuals**2, 0, share), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("temperature", [1, 5, None])
@pytest.mark.parametrize("weight", [0, 10])
def test_the_objective_never_worsens(seed, temperature, weight):
    maps, history = fitted(
        seed, temperature=temperature, smoothness=weight, sparseness=weight, iterations=30
    )
    assert np.diff(history).min() > -1e-3 and history[-1] > history[0]
    assert maps.u.min() >= 0 and maps.w.min() >= 0


def test_local_maps_beat_one_map_and_sparseness_makes_zeros():
    x, y = views()

    def error(maps):
        return np.square(y - maps.predict(x, soften(maps.log_neighbourhoods(x), 1)[0])).mean()

    local, single = (fitted(components=m, iterations=100, temperature=1)[0] for m in (2, 1))
    assert error(local) < error(single) / 2
    loose, tight = (fitted(sparseness=s, iterations=300)[0].w for s in (0, 300))
    assert (tight < 1e-3).mean() > (loose < 1e-3).mean() + 0.1
