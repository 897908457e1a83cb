"""Which engine computes a likelihood."""

from ..core.engine import Engine
from ..core.patterns import Patterns
from ..core.structure import Structure
from .full import full_engine
from .measured import MeasuredPairwiseEngine
from .pairwise import PairwiseEngine


def choose_engine(
    name: str, patterns: Patterns, structure: Structure, cores: int | None = 1, single: bool = False
) -> Engine:
    """Return the "full" or "pairwise" likelihood; `single` allows single precision."""
    if name == "pairwise":
        return (MeasuredPairwiseEngine if structure.continuous else PairwiseEngine)(patterns, structure)
    return full_engine(patterns, structure, cores, single)
