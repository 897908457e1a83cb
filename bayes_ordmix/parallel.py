"""Threads for kernels that release the interpreter lock."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


def count_cores(cores: int | None = None) -> int:
    """Return `cores`, or the number of cores that this process may use."""
    return _available_cores() if cores is None else cores


@cache
def _available_cores() -> int:
    from joblib import cpu_count  # respects containers' quotas and the affinity mask

    return cpu_count()


class _Helpers:
    """Counts the threads that work beside the first, over all nested maps."""

    def __init__(self) -> None:
        self._count, self._lock = 0, threading.Lock()

    def hire(self, wanted: int, cores: int) -> int:
        """Return how many of the wanted helpers have a core."""
        with self._lock:
            hired = max(min(wanted, cores - 1 - self._count), 0)
            self._count += hired
        return hired

    def change(self, by: int) -> None:
        with self._lock:
            self._count += by


_HELPERS = _Helpers()


def thread_map[T, R](function: Callable[[T], R], items: Iterable[T], cores: int | None = None) -> list[R]:
    """Apply `function` to each item on up to `cores` threads, and return the results in order.

    A map within a map takes only the cores that are idle, so every level of a job may ask for all of them.
    """
    waiting, cores = deque(enumerate(items)), count_cores(cores)
    results: dict[int, R] = {}

    def work(hiring: bool) -> None:
        try:
            while True:
                try:
                    number, item = waiting.popleft()
                except IndexError:
                    return
                for _ in range(_HELPERS.hire(len(waiting), cores) if hiring else 0):
                    helping.append(pool.submit(help_out))
                results[number] = function(item)
        finally:
            waiting.clear()  # after a failure, or Ctrl-C, nobody starts another item

    def help_out() -> None:
        try:
            work(hiring=False)
        finally:
            _HELPERS.change(-1)

    if cores == 1 or len(waiting) < 2:
        return [function(item) for _, item in waiting]
    pool, helping = ThreadPoolExecutor(cores - 1), list[Future[None]]()
    # ArviZ and pandas swap the process's warning filters. Two threads that do so at once can leave
    # every later warning ignored, unless the filters are put back here.
    with warnings.catch_warnings(), ExitStack() as stack:
        stack.callback(pool.shutdown, wait=False)
        work(hiring=True)
        _HELPERS.change(-1)  # this thread only waits now, so its core is free
        stack.callback(_HELPERS.change, 1)
        for helper in helping:
            helper.result()
    return [results[number] for number in range(len(results))]


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 - SciPy has a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Keep BLAS from competing with our threads, and its rounding from depending on the core count."""
    return _thread_pools().limit(limits=1, user_api="blas")
