"""Which engine gives the probability of whole patterns."""

from ..core.patterns import Patterns
from ..core.structure import Structure
from .base import KernelEngine
from .dense import DenseEngine
from .product import ProductEngine


def full_engine(patterns: Patterns, structure: Structure, cores: int | None, single: bool) -> KernelEngine:
    if structure.correlated:
        return DenseEngine(patterns, structure, cores=cores, single=single)
    return ProductEngine(patterns, structure)
