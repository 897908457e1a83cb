"""Simulation studies of mixture recovery: a design grid, estimators, resumable runs and figures."""

from importlib import import_module
from typing import Any

# Public names load on first use, so that the command line starts at once.
_HOMES = {
    "Design": "design",
    "Results": "results",
    "load": "results",
    "plot_accuracy": "figures",
    "plot_components": "figures",
    "plot_error_by_size": "figures",
    "plot_heat_map": "figures",
    "run": "runner",
    "save_figures": "figures",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
