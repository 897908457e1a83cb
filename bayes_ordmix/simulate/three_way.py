"""Persons × items × occasions data from Ranalli and Rocci's model."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.spatial.distance import pdist
from scipy.special import expit, ndtri

from bayes_ordmix.limits import MAX_CATEGORIES, MAX_COMPONENTS, MAX_VARIABLES
from bayes_ordmix.options import check_between, check_count, check_share
from bayes_ordmix.simulate.mixture import Mixture, falling_weights
from bayes_ordmix.simulate.sampling import (
    Seed,
    as_styled,
    check_style,
    cut,
    draw_persons,
    item_names,
    skip_at_random,
)
from bayes_ordmix.simulate.simulation import Simulation, answer_table

SCORE_CANDIDATES = 200
DROPOUT_SLOPE = 1.5  # log odds of leaving, per standard deviation of the last occasion's mean answer


def three_way_mixture(
    n_persons: int = 1000,
    n_items: int = 6,
    n_occasions: int = 4,
    n_categories: int = 5,
    n_components: int = 3,
    item_rank: int = 2,
    occasion_rank: int = 2,
    *,
    separation: float = 4.0,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    response_style: float = 0.0,
    missing: float = 0.0,
    dropout: float = 0.0,
    design_seed: int = 0,
    random_seed: Seed = None,
) -> Simulation:
    """Simulate a panel with Tucker2 means, Kronecker covariances and thresholds shared over occasions.

    Each component has its own one-factor item correlations, autoregressive occasion correlations and
    (unless the items are binary) variances. Classes are drawn at random.

    Parameters
    ----------
    n_persons, n_items, n_occasions, n_categories, n_components : int
    item_rank, occasion_rank : int
        The numbers of latent items and latent occasions in the means.
    separation : float
        The Mahalanobis distance between the two closest components, under their average covariance.
    intercept : bool
        Add an item × occasion mean common to all components, and centre the scores.
    weights : array_like, optional
        Relative class sizes; sorted, largest first. Equal by default.
    response_style : float
        As in `from_mixture`. A person keeps one style over the occasions.
    missing : float
        The probability that an answer is skipped, completely at random.
    dropout : float
        The share of the remaining persons who leave for good after each occasion. Those who gave
        higher answers on that occasion are likelier to leave.
    design_seed : int
        Chooses the true parameters.
    random_seed : int, SeedSequence or Generator, optional
        Chooses the persons.
    """
    check_count("n_items", n_items, 2, MAX_VARIABLES // 2)
    check_count("n_occasions", n_occasions, 2, MAX_VARIABLES // n_items)
    check_count("n_categories", n_categories, 2, MAX_CATEGORIES)
    check_count("n_components", n_components, 1, MAX_COMPONENTS)
    check_count("item_rank", item_rank, 1, n_items)
    check_count("occasion_rank", occasion_rank, 1, n_occasions)
    check_between("separation", separation, 0, np.inf)
    check_style(response_style, 0.0, n_categories)
    check_share("missing", missing)
    check_share("dropout", dropout)

    design = np.random.default_rng(design_seed)
    shares = falling_weights(weights, n_components)
    covariances = np.array([_covariance(n_items, n_occasions, n_categories > 2, design) for _ in shares])
    loadings = _loadings(n_items, item_rank, design), _loadings(n_occasions, occasion_rank, design)
    means = _tucker_means(*loadings, shares, covariances, separation, intercept, design)
    mixture = Mixture(shares, means, covariances, None, *loadings)
    thresholds = spread_thresholds(mixture, n_categories, design)

    rng = np.random.default_rng(random_seed)
    classes, latent = draw_persons(mixture, n_persons, True, rng)
    truth, styles = replace(mixture, thresholds=thresholds), None
    if response_style:
        styles = rng.standard_normal(n_persons)
        latent = as_styled(latent, truth, classes, response_style * styles, np.zeros(n_persons))
    table = panel_table(cut(latent, thresholds), n_occasions, missing, dropout, rng)
    return Simulation(table, classes, truth, styles=styles)


def panel_table(
    answers: np.ndarray, n_occasions: int, missing: float, dropout: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Blank some of the answers (person, variable), and give them (item, occasion) columns."""
    n_persons, n_items = len(answers), answers.shape[1] // n_occasions
    skip_at_random(answers, missing, rng)
    panel = answers.reshape(n_persons, n_occasions, n_items)
    if dropout:
        _drop_out(panel, dropout, rng)
    columns = pd.MultiIndex.from_product(
        [item_names(n_items), range(1, n_occasions + 1)], names=["item", "occasion"]
    )
    return answer_table(panel.swapaxes(1, 2).reshape(n_persons, -1), columns)


def _covariance(n_items: int, n_occasions: int, own_variances: bool, rng: np.random.Generator) -> np.ndarray:
    factor = rng.uniform(0.4, 0.75, n_items)
    items = np.outer(factor, factor) + np.diag(1 - factor**2)
    lags = np.abs(np.subtract.outer(np.arange(n_occasions), np.arange(n_occasions)))
    occasions = rng.uniform(0.25, 0.6) ** lags
    log_deviations = np.add.outer(rng.normal(0, 0.08, n_occasions), rng.normal(0, 0.12, n_items)).ravel()
    deviations = np.exp(own_variances * log_deviations)
    return np.kron(occasions, items) * np.outer(deviations, deviations)


def _loadings(size: int, rank: int, rng: np.random.Generator) -> np.ndarray:
    return np.linalg.qr(rng.standard_normal((size, rank)))[0]


def _tucker_means(
    item_loadings: np.ndarray,
    occasion_loadings: np.ndarray,
    weights: np.ndarray,
    covariances: np.ndarray,
    separation: float,
    intercept: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Means (component, item, occasion), from scores in which no latent dimension is negligible."""
    shape = (SCORE_CANDIDATES, len(weights), item_loadings.shape[1], occasion_loadings.shape[1])
    candidates = rng.standard_normal(shape)
    if intercept:
        candidates -= np.einsum("k,nkqs->nqs", weights, candidates)[:, None]
    scores = candidates[0]
    if len(weights) > 1:
        basis = np.kron(occasion_loadings, item_loadings)
        metric = basis.T @ np.linalg.solve(np.tensordot(weights, covariances, 1), basis)

        def distances(scores: np.ndarray) -> np.ndarray:
            return pdist(scores.swapaxes(1, 2).reshape(len(scores), -1), "mahalanobis", VI=metric)

        def balance(scores: np.ndarray) -> float:
            unfoldings = (np.moveaxis(scores, axis, 0).reshape(scores.shape[axis], -1) for axis in (1, 2))
            spreads = [distances(scores), *(np.linalg.svdvals(unfolding) for unfolding in unfoldings)]
            return min(spread.min() / spread.max() for spread in spreads)

        scores = max(candidates, key=balance)
        scores = scores * separation / distances(scores).min()
    means = item_loadings @ scores @ occasion_loadings.T
    return means + intercept * rng.normal(0, 0.25, means.shape[1:])


def spread_thresholds(mixture: Mixture, n_categories: int, rng: np.random.Generator) -> np.ndarray:
    """Thresholds that use every category, with the middle ones a little fuller and items a little apart."""
    centre, deviation = mixture.item_moments()
    probits = 1.2 * ndtri(np.arange(1, n_categories) / n_categories)
    return centre[:, None] + deviation[:, None] * (probits + rng.uniform(-0.25, 0.25, (mixture.n_items, 1)))


def _drop_out(panel: np.ndarray, share: float, rng: np.random.Generator) -> None:
    """Blank the later occasions of leavers, in place. Leaving depends on observed answers alone."""
    remaining = np.arange(len(panel))
    for occasion in range(1, panel.shape[1]):
        level = pd.DataFrame(panel[remaining, occasion - 1]).mean(axis=1)
        log_odds = DROPOUT_SLOPE * ((level - level.mean()) / level.std()).fillna(0).to_numpy()
        offset = brentq(lambda shift, odds: expit(shift + odds).mean() - share, -700, 700, args=(log_odds,))
        leaves = rng.random(len(remaining)) < expit(offset + log_odds)
        panel[remaining[leaves], occasion:] = np.nan
        remaining = remaining[~leaves]
        if not remaining.size:
            return
