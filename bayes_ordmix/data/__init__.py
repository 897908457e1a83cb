"""Ordinal answers, from a user's table or file to integer codes."""

from .files import read, read_table
from .ordinal import OrdinalData

__all__ = ["OrdinalData", "read", "read_table"]
