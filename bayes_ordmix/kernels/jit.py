"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Fused multiply-adds only: reassociation would undo the range reduction in `exp`.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_INLINED: dict[str, Any] = _INTERNAL | {"forceinline": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: cached on disk, and free of the interpreter lock."""
    return njit(cache=True, nogil=True, **_OPTIONS)(function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return njit(**_INTERNAL)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into its callers, so that its lanes stay in registers. It cannot allocate."""
    return njit(**_INLINED)(function)
