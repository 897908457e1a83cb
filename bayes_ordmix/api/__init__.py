"""The public models and their fit, which call down into everything else."""

from .custom import from_pymc
from .latent import LatentGMM
from .three_way import ThreeWayGMM
from .transition import TransitionGMM

__all__ = ["LatentGMM", "ThreeWayGMM", "TransitionGMM", "from_pymc"]
