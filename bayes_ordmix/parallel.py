"""Threads for kernels that release the interpreter lock."""

import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


def count_cores(cores: int | None = None) -> int:
    """Return `cores`, or the number of cores that this process may use."""
    if cores is not None:
        return cores
    from joblib import cpu_count  # respects containers' quotas and the affinity mask

    return cpu_count()


def thread_map[T, R](function: Callable[[T], R], items: Iterable[T], cores: int | None = None) -> list[R]:
    """Apply `function` to each item on `cores` threads, and return the results in order."""
    items = list(items)
    workers = min(count_cores(cores), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(workers)
    try:
        # ArviZ and pandas swap the process's warning filters. Two threads that do so at once can leave
        # every later warning ignored, unless the filters are put back here.
        with warnings.catch_warnings():
            return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for the queue


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 - SciPy has a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Keep BLAS from competing with our threads, and its rounding from depending on the core count."""
    return _thread_pools().limit(limits=1, user_api="blas")
