"""What inference asks of a likelihood."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from .mixture import Mixture, Slopes
from .patterns import Patterns

WORTH_THREADS = 8e-5  # nominal seconds a gradient; with less, threads only queue for the interpreter


class Engine(ABC):
    """A log-likelihood that is a weighted sum of one term for each pattern.

    Attributes
    ----------
    name : {"full", "pairwise"}
    composite : bool
        Whether a term is a sum over margins, and so no log probability.
    approximate : bool
        Whether the terms have an error, which `correction` measures.
    single : bool
        Whether it computes in single precision.
    cores : int or None
        The threads that a slow call may use.
    """

    name: str
    composite = False
    approximate = False
    single = False
    cores: int | None = 1
    patterns: Patterns

    @abstractmethod
    def total(self, mixture: Mixture) -> tuple[float, Slopes]:
        """Return the log-likelihood and its slopes."""

    @abstractmethod
    def terms(self, mixture: Mixture) -> np.ndarray:
        """Return each pattern's unweighted term."""

    @abstractmethod
    def term_slopes(self, mixture: Mixture) -> Slopes:
        """Return the slopes of each of those."""

    @abstractmethod
    def classify(self, mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
        """Return the log probability of each whole pattern, and its class probabilities."""

    @abstractmethod
    def on(self, patterns: Patterns) -> Self:
        """Return the same kind of engine for other persons."""

    @property
    @abstractmethod
    def seconds(self) -> float:
        """Roughly what `total` costs. A formula, not a timing, so that seeds reproduce."""

    @property
    def effort(self) -> float:
        """The factor on `seconds` for an approximate engine's sweeps and precision."""
        return 1.0

    def with_effort(self, sweeps: int, single: bool = True) -> Self:
        """Return an approximate engine with this many sweeps, in single or double precision."""
        return self

    def correction(self, mixture: Mixture, cores: int | None, for_total: bool = False) -> Correction:
        """Measure an approximate engine's error; `for_total` takes more care with common patterns."""
        raise NotImplementedError


class Correction(ABC):
    """An approximate engine's error at one mixture. Its `bias` is what the total misses."""

    bias: float

    @abstractmethod
    def classify(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `Engine.classify` without the error."""

    @abstractmethod
    def slopes(self) -> Slopes:
        """Return the slopes of `Engine.total` without the error."""

    @abstractmethod
    def engine(self) -> Engine:
        """Return an engine that takes this same error out of nearby mixtures."""
