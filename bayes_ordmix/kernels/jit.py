"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Fused multiply-adds only: reassociation would undo the range reduction in `exp`.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: cached on disk, and free of the interpreter lock."""
    return njit(cache=True, nogil=True, **_OPTIONS)(function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into its callers, so that its lanes stay in registers. It cannot allocate."""
    return njit(no_cpython_wrapper=True, forceinline=True, _nrt=False, **_OPTIONS)(function)
