"""Choosing the number of components."""

from .choice import Selection
from .search import select

__all__ = ["Selection", "select"]
