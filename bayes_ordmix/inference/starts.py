"""Starting points, from rough partitions of the persons' normal scores."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, ndtri, softmax

from ..core.parameterization import Moments
from ..core.patterns import Patterns
from ..core.structure import Structure

_LLOYD_STEPS = 8
_WITHIN_CATEGORIES = 0.1  # the variance that normal scores leave out
_PSEUDO_PERSONS = 20.0  # shrinks small classes' moments towards the pooled ones


def normal_scores(patterns: Patterns, n_categories: Sequence[int]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return each answer's expected latent value if the item were normal, 0 if missing; and its probits."""
    codes = patterns.codes.reshape(len(patterns.codes), -1, len(n_categories))
    scores: np.ndarray = np.zeros(codes.shape)
    probits = []
    for item, size in enumerate(n_categories):
        answers = codes[:, :, item]
        counts = np.bincount(answers.ravel() + 1, patterns.frequencies.repeat(codes.shape[1]), size + 1)
        shares = (counts[1:] + 0.5) / (counts[1:] + 0.5).sum()
        probits.append(ndtri(np.cumsum(shares)[:-1]))
        heights = np.r_[0.0, np.exp(-0.5 * probits[-1] ** 2) / np.sqrt(2 * np.pi), 0.0]
        scores[:, :, item] = np.r_[-np.diff(heights) / shares, 0.0][answers]
    scores, measured = scores.reshape(len(codes), -1), patterns.spans[..., 1] > patterns.spans[..., 0]
    for variable in np.flatnonzero(measured.any(axis=0)):  # its anchors lie one SD apart
        centres = patterns.spans[:, variable, :2].mean(axis=1) - 0.5
        scores[:, variable], probits[variable % len(probits)] = (
            centres.clip(-5, 5) * measured[:, variable],
            np.array([-0.5, 0.5]),
        )
    return scores, probits


class StartMaker:
    """Proposes partitions of the persons, and measures their classes."""

    def __init__(self, patterns: Patterns, structure: Structure) -> None:
        self.patterns = patterns = patterns.stacked(structure.n_waves)
        self.structure = structure
        self.scores, cuts = normal_scores(patterns, structure.n_categories)
        self.probits = np.concatenate(cuts)
        self._answered = (patterns.codes >= 0).astype(float)
        for variable in np.flatnonzero(
            structure.of_variables(structure.nominal)
        ):  # a column for each category
            size, answered = (
                structure.n_categories[variable % structure.n_items],
                self._answered[:, [variable]],
            )
            chosen = patterns.codes[:, [variable]] == np.arange(size)
            self.scores[:, variable] = 0.0
            self.scores = np.hstack([self.scores, np.sqrt(2) * (chosen - chosen.mean(axis=0)) * answered])
            self._answered = np.hstack([self._answered, answered.repeat(size, axis=1)])

    def partition(self, number: int, rng: np.random.Generator) -> np.ndarray:
        """Return class probabilities for a start. Its number sets the view of the persons that is split.

        Classes may differ along the main axis of the answers, across it, or in how extreme they are.
        """
        frequencies, n_components = self.patterns.frequencies, self.structure.n_components
        view = self.scores - np.average(self.scores, axis=0, weights=frequencies)
        kind = number % 4
        if kind == 1:
            variances, axes = np.linalg.eigh(view.T @ (view * frequencies[:, None]) / frequencies.sum())
            view = view @ axes / np.sqrt(np.maximum(variances, np.median(variances)) + 1e-9)
        elif kind == 3:
            extremity = np.sqrt((view**2).sum(axis=1) / np.maximum(self._answered.sum(axis=1), 1))
            view = np.column_stack([view, 3.0 * np.sqrt(view.shape[1]) * extremity])
        squares = (view**2).sum(axis=1)
        centres, nearest = np.empty((n_components, view.shape[1])), np.full(len(view), 1e9)
        for k in range(n_components):  # k-means++
            chance = frequencies * (nearest + 1e-9)
            centres[k] = view[rng.choice(len(view), p=chance / chance.sum())]
            nearest = np.minimum(
                nearest, np.maximum(squares - 2 * view @ centres[k] + centres[k] @ centres[k], 0)
            )
        for _ in range(1 if kind == 2 else _LLOYD_STEPS):
            closeness = view @ centres.T - 0.5 * (centres**2).sum(axis=1)
            members = np.eye(n_components)[closeness.argmax(axis=1)] * frequencies[:, None]
            centres = members.T @ view / (members.sum(axis=0)[:, None] + 1e-9)
        return softmax(3.0 * (view @ centres.T - 0.5 * (centres**2).sum(axis=1)), axis=1)

    def grown(self, probabilities: np.ndarray) -> list[np.ndarray]:
        """Return a partition as it is or, if it is a class short, with either of its widest classes split."""
        if probabilities.shape[1] == self.structure.n_components:
            return [probabilities]
        splits = []
        for k in range(probabilities.shape[1]):
            residuals, scatter = self._residuals(probabilities[:, k])
            spreads, axes = np.linalg.eigh(scatter)
            splits.append((spreads[-1], _split(probabilities, k, residuals @ axes[:, -1])))
        return [split for _, split in sorted(splits, key=lambda pair: -pair[0])[:2]]

    def reshuffled(self, probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Dissolve one class at random, most often a small one, and split another, most often a large one."""
        chances = (self.patterns.frequencies @ probabilities + 1.0) ** -0.5
        rest = np.delete(probabilities, rng.choice(len(chances), p=chances / chances.sum()), axis=1) + 1e-12
        rest /= rest.sum(axis=1, keepdims=True)
        sizes = self.patterns.frequencies @ rest
        k = rng.choice(len(sizes), p=sizes / sizes.sum())
        residuals, scatter = self._residuals(rest[:, k])
        if rng.random() < 0.25:  # by how extreme the answers are
            along = np.sqrt((residuals**2).sum(axis=1) / np.maximum(self._answered.sum(axis=1), 1))
        else:
            along = residuals @ (scatter @ scatter @ rng.standard_normal(len(scatter)))
        members = rest[:, k] * self.patterns.frequencies
        along = along - np.average(along, weights=members)
        along /= np.sqrt(np.average(along**2, weights=members)) + 1e-12
        return _split(rest, k, along + rng.uniform(-1, 1))

    def _residuals(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores less one class's mean, and their scatter within that class."""
        members = shares * self.patterns.frequencies + 1e-12
        residuals = (self.scores - np.average(self.scores, axis=0, weights=members)) * self._answered
        return residuals, residuals.T @ (residuals * members[:, None])

    def moments(self, probabilities: np.ndarray) -> Moments:
        """Return the moments of the classes' normal scores."""
        members = probabilities * self.patterns.frequencies[:, None]
        scores, given = (each[:, : self.structure.n_variables] for each in (self.scores, self._answered))
        answered = members.T @ given
        means = members.T @ scores / (answered + 1.0)
        squares = np.maximum(members.T @ scores**2 - answered * means**2, 0.0)
        pooled = squares.sum(axis=0) / (answered.sum(axis=0) + 1.0) + _WITHIN_CATEGORIES
        squares += _WITHIN_CATEGORIES * answered + _PSEUDO_PERSONS * pooled
        scatters = []
        for mean, persons in zip(means, members.T, strict=True) if self.structure.correlated else ():
            residuals = (scores - mean) * given * np.sqrt(persons[:, None])
            scatters.append(residuals.T @ residuals)
        variances = squares / (answered + _PSEUDO_PERSONS)
        return Moments(self.patterns, members, means, variances, pooled, np.array(scatters), self.probits)


def _split(probabilities: np.ndarray, k: int, along: np.ndarray) -> np.ndarray:
    """Return the partition with class k divided softly, at zero, between two last columns."""
    upper = probabilities[:, k] * expit(3.0 * along)
    return np.column_stack([np.delete(probabilities, k, axis=1), upper, probabilities[:, k] - upper])
