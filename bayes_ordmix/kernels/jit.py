"""How kernels are compiled."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from numba import njit

from .disk_cache import KernelCache

# Fused multiply-adds only: reassociation would undo the range reduction in `exp`.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_ALLOCATING: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": True}
_INTERNAL: dict[str, Any] = _ALLOCATING | {"_nrt": False}  # no reference counting, which is atomic and slow
_INLINED: dict[str, Any] = _INTERNAL | {"forceinline": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: cached on disk, and free of the interpreter lock."""
    return _cached(function, nogil=True)


def brief_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that keeps the lock, as it takes less time than handing that over would."""
    return _cached(function, nogil=False)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Numba makes millions of objects, and looking for cycles among them is a quarter of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _cached(function: Callable[..., Any], nogil: bool) -> Any:
    dispatcher: Any = njit(nogil=nogil, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written, so every process compiles for itself
        dispatcher._cache = KernelCache(function)
    dispatcher.compile = _without_collection()(dispatcher.compile)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It cannot allocate."""
    return njit(**_INTERNAL)(function)


def allocating_helper(function: Callable[..., Any]) -> Any:
    """Compile a helper that makes arrays."""
    return njit(**_ALLOCATING)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into its callers, so that its lanes stay in registers. It cannot allocate."""
    return njit(**_INLINED)(function)
