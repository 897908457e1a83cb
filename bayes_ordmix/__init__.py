"""Bayesian latent Gaussian mixtures for ordinal data."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Public names load on first use, so that the command line starts at once.
_HOMES = {
    "ConvergenceWarning": "errors",
    "DataWarning": "errors",
    "EMBaseline": "baseline",
    "InputError": "errors",
    "LatentGMM": "api",
    "OrdinalData": "data",
    "Priors": "parts.priors",
    "ThreeWayGMM": "api",
    "TransitionGMM": "api",
    "compare": "results.comparison",
    "from_pymc": "api",
    "load": "api.loading",
    "read": "data",
    "select": "api.selecting",
}
_SUBMODULES = ("blocks", "data", "datasets", "plots", "simulate", "study")
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBMODULES]
