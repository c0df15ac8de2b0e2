"""A Dask cluster as the executor that ``import``, ``fit``, ``annotate`` and ``compare`` take."""

import importlib
import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from crossrank.core import CrossrankError

_CONNECT_SECONDS, _WORKER_SECONDS = 5, 20


@contextmanager
def connect(address: str | None) -> Iterator[Executor | None]:
    """An executor on the scheduler at ``address``, such as ``tcp://host:8786``; None for None.

    Workers need the same crossrank and plugins, and must see the data at the same paths.
    """
    if address is None:
        yield None
        return
    try:
        distributed: Any = importlib.import_module("distributed")
    except ImportError:
        raise CrossrankError(
            'A cluster needs the dask extra. In crossrank\'s checkout: pip install ".[dask]"'
        ) from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CrossrankError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        deadline = time.monotonic() + _WORKER_SECONDS
        while not client.nthreads():
            if time.monotonic() > deadline:
                raise CrossrankError(f"{address} has no workers. Start one: dask worker {address}")
            time.sleep(0.2)
        try:
            yield _Cluster(client)
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise CrossrankError(f"The cluster at {address} lost the work: {error}") from None


class _Cluster(Executor):
    """Sends each function once, as a task that Dask can run again if a worker is lost."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: tuple[object, object] = (None, None)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        import cloudpickle

        if self._sent[0] is not fn:
            with warnings.catch_warnings(action="ignore"):  # A model is large; it must travel.
                self._sent = (
                    fn,
                    self._client.submit(cloudpickle.loads, cloudpickle.dumps(fn), pure=False),
                )
        return self._client.submit(
            _call, self._sent[1], cloudpickle.dumps((args, kwargs)), pure=False
        )


def _call(function: Callable[..., Any], packed: bytes) -> Any:
    args, kwargs = pickle.loads(packed)
    return function(*args, **kwargs)
