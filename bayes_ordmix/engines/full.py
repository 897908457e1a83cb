"""Which engine gives the probability of whole patterns."""

from ..core.patterns import Patterns
from ..core.structure import Structure
from .base import KernelEngine
from .dense import DenseEngine
from .factor import FactorEngine, OneFactorEngine
from .markov import MarkovEngine
from .product import MeasuredProductEngine, ProductEngine


def full_engine(
    patterns: Patterns, structure: Structure, cores: int | None, single: bool
) -> KernelEngine | MarkovEngine:
    engine = _of_one_wave(patterns, structure, cores, single)
    return MarkovEngine.over(engine, patterns) if structure.n_waves > 1 else engine


def _of_one_wave(patterns: Patterns, structure: Structure, cores: int | None, single: bool) -> KernelEngine:
    if structure.n_factors == 1 and not (structure.kronecker or structure.continuous):
        return OneFactorEngine(patterns, structure, cores)
    if structure.n_factors and not structure.kronecker:
        return FactorEngine(patterns, structure, cores, sweeps=2, single=single)
    if structure.correlated:
        return DenseEngine(patterns, structure, cores=cores, single=single)
    return (MeasuredProductEngine if structure.continuous else ProductEngine)(patterns, structure, cores)
