"""Work in blocks: bounded in memory, on all cores, with a bar when it takes long."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_worker = threading.local()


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
    running: deque[Future[R]] = deque()
    with one_blas_thread():
        try:
            for item in items:
                running.append(_pool(os.getpid()).submit(function, item))
                if len(running) > ahead * thread_count():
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
