"""The usual practice, as a baseline: a Gaussian mixture on the numeric codes, by EM, chosen by BIC."""

from .fit import BaselineFit
from .model import EMBaseline

__all__ = ["BaselineFit", "EMBaseline"]
