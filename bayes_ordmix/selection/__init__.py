"""Choosing the number of components."""

from .outcome import Selection
from .search import select

__all__ = ["Selection", "select"]
