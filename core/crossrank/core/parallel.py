"""Work in blocks: bounded in memory, on all cores, with a bar when it takes long."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_worker = threading.local()
_executor: ContextVar[Executor | None] = ContextVar("executor", default=None)
_IN_FLIGHT = 256


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices that cover ``range(count)``, none longer than ``size``."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


@cache
def thread_count() -> int:
    """The cores that this process may use, or ``CROSSRANK_THREADS``."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return int(os.environ.get("CROSSRANK_THREADS") or cores or 1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # Keyed by process: a forked child inherits the pool but none of its threads.
    return ThreadPoolExecutor(thread_count(), initializer=lambda: setattr(_worker, "busy", True))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small linear algebra between parallel steps: BLAS's own threads gain nothing there, and
    then spin on the cores that the next step needs."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


def map_parallel(function: Callable[[T], R], items: Iterable[T], ahead: int = 4) -> Iterator[R]:
    """``map`` on a thread a core, in order, each thread ``ahead`` items before the consumer.

    BLAS is held to one thread meanwhile, so the steps between matrix products run in parallel too.
    """
    if getattr(_worker, "busy", False):
        yield from map(function, items)
        return
    with one_blas_thread():
        yield from _in_order(_pool(os.getpid()), function, items, ahead * thread_count())


@contextmanager
def spreading(executor: Executor | None) -> Iterator[None]:
    """Within the block, ``map_parts`` sends its work to ``executor``."""
    token = _executor.set(executor or _executor.get())
    try:
        yield
    finally:
        _executor.reset(token)


def map_parts(
    function: Callable[[T], R], parts: Iterable[T], here: Callable[..., Iterator[R]] = map
) -> Iterator[R]:
    """``map`` over coarse parts of a job: on other machines if an executor is in use, or else by
    ``here``. ``function`` must return all that it finds, and change nothing."""
    executor = _executor.get()
    return _in_order(executor, function, parts, _IN_FLIGHT) if executor else here(function, parts)


def _in_order(
    executor: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int
) -> Iterator[R]:
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(executor.submit(function, item))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """``items``, with a bar on standard error if that is a terminal and they take long."""
    if not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm  # Slow to import, and unused in pipes.

    layout = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed}, {remaining} left"
    return tqdm(items, desc=label, total=total, leave=False, delay=0.3, bar_format=layout)
