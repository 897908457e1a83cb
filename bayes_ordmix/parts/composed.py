"""A parameterization made of parts. It compiles nothing: each part's kernels serve every model."""

from math import prod
from typing import Any, Self

import numpy as np

from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments, Parameterization
from ..core.patterns import NO_COVARIATES, Patterns
from ..core.structure import Structure
from ..core.vectors import slices
from ..kernels.linear import gather, spread
from ..kernels.normal import LOG_ROOT_TWO_PI
from .part import Arrays, Part
from .thresholds import Thresholds

_STEP = 1e-4


class Composed(Parameterization):
    """The free parameters spread out, linearly, into the parts' arrays, and each part does the rest.

    The thresholds come last. All other parameters have normal priors.
    """

    symmetric = True

    def __init__(self, structure: Structure, parts: list[Part], thresholds: Thresholds) -> None:
        self.structure, self.parts, self.thresholds = structure, parts, thresholds
        every = [*parts, thresholds]
        self.charted = any(part.charted for part in parts)
        self.blocks = [block for part in every for block in part.blocks if block.size]
        sizes = [block.size for block in self.blocks]
        self.size, self.places = sum(sizes), slices(sizes)
        self.precision = np.repeat([block.scale**-2.0 for block in self.blocks], sizes)

        self._shapes = {name: shape for part in every for name, shape in part.shapes.items()}
        self._arrays = dict(zip(self._shapes, slices(map(prod, self._shapes.values())), strict=True))
        *values, self._probits = slices([sum(map(prod, part.shapes.values())) for part in every])
        self._steps = list(zip(parts, values, strict=True))
        self._offset = self._joined({name: array for part in parts for name, array in part.offsets.items()})
        links = []
        for block, place in zip(self.blocks, self.places, strict=True):
            targets, sources, factors = block.links()
            links.append((self._arrays[block.target].start + targets, place.start + sources, factors))
        targets, sources, self._factors = map(np.concatenate, zip(*links, strict=True))
        self._links = np.array([targets, sources], np.uint64)

    def forward(self, free: np.ndarray, covariates: np.ndarray = NO_COVARIATES) -> tuple[Mixture, Any]:
        return self._forward(free, covariates, whole=True)

    def _forward(self, free: np.ndarray, covariates: np.ndarray, whole: bool) -> tuple[Mixture, Any]:
        """Unless `whole`, only the parts that the thresholds depend on are run."""
        values, mixture = (
            spread(free, self._offset, self._links, self._factors),
            Mixture(self.thresholds.n_cuts, kinds=self.structure.kinds),
        )
        states = [
            part.forward(values[place], mixture, covariates) if whole or part.marginal else ...
            for part, place in self._steps
        ]
        return mixture, (free, states, self.thresholds.forward(values[self._probits], mixture, covariates))

    def _pull(
        self, state: Any, slopes: Slopes, prior_scale: float, sampled: bool
    ) -> tuple[float, np.ndarray]:
        prior, by_probit = self.thresholds.add_prior(state[2], slopes, prior_scale, sampled)
        by_value = [  # last first, as a part may have changed the fields of those before it
            np.zeros((1, place.stop - place.start)) if kept is ... else part.backward(kept, slopes)
            for (part, place), kept in zip(self._steps[::-1], state[1][::-1], strict=True)
        ][::-1]
        by_value.append(by_probit)
        return prior, gather(np.concatenate(by_value, axis=1), self.size, self._links, self._factors)

    def backward(self, state: Any, slopes: Slopes) -> np.ndarray:
        return self._pull(state, slopes, 0.0, False)[1]

    def add_prior(self, state: Any, slopes: Slopes, sampled: bool) -> tuple[float, np.ndarray]:
        prior, gradient = self._pull(state, slopes, self.thresholds.scale, sampled)
        pull = self.precision * state[0]
        return prior - 0.5 * pull.dot(state[0]), gradient[0] - pull

    def log_prior(self, free: np.ndarray, sampled: bool) -> tuple[float, np.ndarray]:
        mixture, state = self._forward(free, NO_COVARIATES, whole=False)
        return self.add_prior(state, Slopes.zeros(mixture), sampled)

    def ordered_thresholds(self, free: np.ndarray) -> np.ndarray:
        """Return the thresholds on the scale of their prior."""
        return self.thresholds.ordered(self._forward(free, NO_COVARIATES, whole=False)[0])

    def prior_precision(self, free: np.ndarray) -> np.ndarray:
        """The thresholds' share is in Gauss and Newton's form, which is positive."""

        def residuals(point: np.ndarray) -> np.ndarray:
            standard = self.ordered_thresholds(point) / self.thresholds.scale
            return np.append(standard, self.thresholds.unconstrained(standard)[self.thresholds.later])

        unrelated = {block.name for part in self.parts if not part.marginal for block in part.blocks}
        moving = np.r_[
            *(at for block, at in zip(self.blocks, self.places, strict=True) if block.name not in unrelated)
        ]
        steps = (_STEP * (np.arange(self.size) == place) for place in moving)
        base = residuals(free)
        slopes = np.array([residuals(free + step) - base for step in steps]) / _STEP
        precision = np.diag(self.precision)
        precision[np.ix_(moving, moving)] += slopes @ slopes.T
        return precision

    def rough_precision(self, free: np.ndarray) -> np.ndarray:
        return self.precision

    def prior_terms(self, draws: np.ndarray) -> dict[str, np.ndarray]:
        def normal(values: np.ndarray, scale: float) -> np.ndarray:
            return (-0.5 * (values / scale) ** 2 - np.log(scale) - LOG_ROOT_TWO_PI).sum(axis=1)

        terms = {
            block.name: normal(draws[:, place], block.scale)
            for block, place in zip(self.blocks[:-1], self.places, strict=False)
        }
        ordered = np.array([self.ordered_thresholds(free) for free in draws])
        return terms | {"ordered_thresholds": normal(ordered, self.thresholds.scale)}

    def draw_prior(self, rng: np.random.Generator) -> np.ndarray:
        """Draw free parameters from the prior."""
        free, normal = np.zeros(self.size), self.precision > 0
        free[normal] = rng.standard_normal(normal.sum()) / np.sqrt(self.precision[normal])
        free[~normal] = self.thresholds.draw_prior(self.forward(free)[0], rng)
        return free

    def expand(self, free: np.ndarray) -> Arrays:
        """Return the parts' arrays by name."""
        values = spread(free, self._offset, self._links, self._factors)
        return {name: values[place].reshape(self._shapes[name]) for name, place in self._arrays.items()}

    def _joined(self, arrays: Arrays) -> np.ndarray:
        values = np.zeros(self._probits.stop)
        for name, array in arrays.items():
            values[self._arrays[name]] = array.ravel()
        return values

    def project(self, arrays: Arrays) -> np.ndarray:
        """Return the free parameters that come closest to these arrays; absent ones count as zero."""
        along = gather((self._joined(arrays) - self._offset)[None], self.size, self._links, self._factors)[0]
        return along / np.bincount(self._links[1].astype(np.intp), self._factors**2)

    def _centred_on(self, arrays: Arrays) -> tuple[Self, np.ndarray]:
        parts = []
        for part in self.parts:
            part, arrays = part.recentred(arrays)
            parts.append(part)
        centred = type(self)(self.structure, parts, self.thresholds) if parts != self.parts else self
        return centred, centred.project(arrays)

    def start(self, moments: Moments, like: tuple[Any, np.ndarray] | None = None) -> tuple[Self, np.ndarray]:
        parts = *self.parts, self.thresholds
        arrays = {name: array for part in parts for name, array in part.start(moments).items()}
        known = like[0].expand(like[1]) if like else {}
        if like and like[0].structure.n_components != self.structure.n_components:
            known = {name: known[name] for name in ("probits", "style", "loadings", "trait") if name in known}
        for part in parts:
            arrays = part.warmed(arrays, known)
        return self._centred_on(arrays)

    def recentred(self, free: np.ndarray) -> tuple[Self, np.ndarray]:
        return self._centred_on(self.expand(free)) if self.charted else (self, free)

    def adopted(self, other: Self, free: np.ndarray, order: np.ndarray, patterns: Patterns) -> np.ndarray:
        arrays = other.expand(free)
        for part in self.parts:
            arrays = part.adopted(arrays)
        return self.permuted(self.project(arrays), order, patterns)

    def permuted(self, free: np.ndarray, order: np.ndarray, patterns: Patterns) -> np.ndarray:
        arrays = self.expand(free)
        for part in self.parts:
            arrays = part.permuted(arrays, order)
        return self.project(arrays)
